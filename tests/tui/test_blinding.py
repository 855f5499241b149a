"""The promises of `masked` and `sealed`, and proof that these tests notice a leak."""

import json
import re
from dataclasses import replace
from itertools import count

import pytest

from cellconsole.results import masking
from cellconsole.runner.presenter import Presenter
from cellconsole.runner.steps import Step
from cellconsole.session.allocation import Allocation
from cellconsole.study.outcomes import policy_of
from cellconsole.tui import cell_screen, panel
from tests.rig import Rig
from tests.screen import console, eventually, text

pytestmark = pytest.mark.slow

ODD = [{"name": "Zanzibar-qx", "slot": 48611}, {"name": "Quokka-zj", "slot": 51977}]
THREE = [*ODD, {"name": "Xylem-vk", "slot": 39419}]
RUBRIC = "---\nmilestones: [reached, grasped]\n---\n"
CLOCKS = ("heartbeat", "seconds_left", "head", "ticket")


def secrets(policies, same, differ):
    """Two secrets whose orders are the same in some blocks, and differ in others."""
    first = Allocation(b"first", policies)
    for other in (str(number).encode() for number in count()):
        agree = {
            block: Allocation(other, policies).order(block, 0) == first.order(block, 0)
            for block in [*same, *differ]
        }
        if all(agree[block] for block in same) and not any(agree[block] for block in differ):
            return b"first", other
    return None


@pytest.fixture(autouse=True)
def tickets_and_clocks_aside(monkeypatch):
    draw = cell_screen.letters
    monkeypatch.setattr(cell_screen, "letters", lambda words, **_: draw(re.sub(r".*:.*", "-", words)))
    monkeypatch.setattr(panel, "progress", lambda status: f"{status['trials_done']}/{status['trials_max']}")


async def transcript(folder, secret, strokes, **protocol):
    """Every screen and status after the same keystrokes."""
    seen = []

    async def note(keys):
        await keys.settle()
        status = json.loads(rig.folder.status.read_text())
        shown = re.sub(r"\b[2-9A-Z]{3}-[2-9A-Z]{2}\b|\d+\.\d s", "", text(keys.app))
        seen.append((shown, {key: value for key, value in status.items() if key not in CLOCKS}))

    with Rig(folder, secret=secret, **protocol) as rig:
        async with console(rig, size=(160, 48)) as keys:
            for stroke in strokes:
                await keys.episode()
                await keys.at(Step.SCORE)
                await note(keys)
                await keys.score(*stroke)
                await keys.at(Step.RESET)
                await note(keys)
            for key in "gh":
                await keys.press(key)
                await note(keys)
                await keys.press("escape")
    return seen


CASES = {
    "masked": ([1], [2], ["s", "f", "1s"], {"policies": ODD}),
    "masked, three with a pass rule": (
        [1],
        [2],
        ["s", "f1", "s", "3f0", "s"],
        {"policies": THREE, "rubric": RUBRIC, "endpoint": "milestones", "pass_rule": {"threshold": 0.8}},
    ),
    "sealed": ([2], [1, 3], ["1s", "f", "s", "f", "f"], {"policies": ODD, "display": "sealed"}),
}


async def twice(folder, case):
    same, differ, strokes, protocol = CASES[case]
    pair = secrets(len(protocol["policies"]), same, differ)
    return [await transcript(folder / each.decode(), each, strokes, **protocol) for each in pair]


@pytest.mark.parametrize("case", CASES)
async def test_nothing_shown_depends_on_the_hidden_order(tmp_path, case):
    first, second = await twice(tmp_path, case)
    assert first == second


@pytest.mark.parametrize("case", ["masked", "sealed"])
async def test_a_planted_leak_of_the_order_is_noticed(tmp_path, monkeypatch, case):
    honest = masking.Mask._panel

    def leaky(mask, seen):
        """Per-policy counts that move after each trial, in no order and under no name."""
        shown, riskier = honest(mask, seen)
        counts = sorted(
            (each.successes, each.trials) for each in masking._with_unfinished(mask._live.study, seen)
        )
        return shown | {"concordant": sum(won * (run + 1) ** 3 * won for won, run in counts)}, riskier

    monkeypatch.setattr(masking.Mask, "_panel", leaky)
    first, second = await twice(tmp_path, case)
    assert first != second


async def leaks(folder, capfd):
    """Where a planted name or slot shows, in a session with faults."""
    places = {}
    with Rig(folder, policies=ODD, cameras=1) as rig:
        async with console(rig, size=(160, 48)) as keys:
            await keys.trial("s")
            rig.inject("policy_crash")
            await keys.trial("f")
            places["a crash"] = await keys.see("The policy failed")
            await keys.leave(Step.CONFIRM, "enter")
            rig.robot.policies = {}  # The controller now refuses the slot, after replies that do not fit.
            rig.sim.plc.only_on_writes = True
            rig.sim.plc.faults.extend(["wrong_function", "exception", "dropped_link"])
            await keys.episode()
            places["a refusal"] = await keys.see("did not accept")
            # A dialog is on the stack before it is drawn, so wait for the words that it draws last.
            dialogs = {"h": "Clips:", "g": "McNemar", "b": "No rubric", "f1": "three keys", "c": "stays in"}
            for key, words in dialogs.items():
                await keys.press(key)
                places[key] = await keys.see(words, "Esc goes back")
                await keys.press("escape")
                await eventually(lambda: len(keys.app.screen_stack) == 1)
    places["output"] = "".join(capfd.readouterr())
    for path in (rig.folder.events, rig.folder.status, *rig.folder.clips.iterdir()):
        places[path.name] = path.name + path.read_bytes().decode("latin-1")
    assert rig.folder.sealed.stat().st_mode & 0o077 == 0
    planted = re.compile(r"zanzibar|quokka|(?<![\w.:])(48611|51977|0xbde3|0xcb09)\b", re.IGNORECASE)
    receipts = re.compile(r'"(boot|epoch)":\d+')  # Random numbers, which can be any.
    return [place for place, content in places.items() if planted.search(receipts.sub("", content))]


async def test_no_name_or_slot_shows_anywhere(tmp_path, capfd):
    assert await leaks(tmp_path, capfd) == []


async def test_a_planted_leak_of_a_name_is_noticed(tmp_path, capfd, monkeypatch):
    honest = Presenter._entry

    def leaky(presenter, attempt):
        name = ODD[policy_of(attempt, presenter._session.allocation)]["name"]
        return replace(honest(presenter, attempt), scenario=name)

    monkeypatch.setattr(Presenter, "_entry", leaky)
    assert await leaks(tmp_path, capfd) == ["h"]


async def test_an_open_display_names_the_policy_and_says_that_it_is_not_blind(tmp_path):
    with Rig(tmp_path, policies=ODD, display="open") as rig:
        async with console(rig) as keys:
            await keys.episode()
            await keys.at(Step.SCORE)
            name = next(each["name"] for each in ODD if each["slot"] == rig.episodes[0].slot)
            await keys.see(f"Policy {name}", "NOT BLIND")
