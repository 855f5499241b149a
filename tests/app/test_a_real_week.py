"""Weights, telling people, photos, and what is remembered from week to week."""

import hashlib
import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from cellconsole import api
from cellconsole.runner.steps import Action, Step
from cellconsole.session.events import Score
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from tests.evidence.footage import done
from tests.rig import Rig
from tests.screen import console, strips
from tests.sessions import TWO, new_session, play, write_protocol
from tests.support import until

pytestmark = pytest.mark.slow

WEIGHED = [TWO[0] | {"weights": "old.bin", "checkpoint": "run-7"}, TWO[1] | {"weights": "new"}]
HOOK = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read() + '\\n')"


def weights(folder):
    (folder / "new/deep").mkdir(parents=True)
    for name in ("old.bin", "new/a.bin", "new/deep/b.bin", "new/.cache"):
        (folder / name).write_text(name)


def test_weights_are_hashed_as_sha256sum_would_and_reported(tmp_path):
    weights(tmp_path)
    play(new_session(tmp_path, policies=WEIGHED), lambda order: True, 2)
    (session := api.open_session(tmp_path / "session")).unblind(by="qa", reason="a look")
    listing = subprocess.check_output(["sha256sum", ".cache", "a.bin", "deep/b.bin"], cwd=tmp_path / "new")
    expected = [hashlib.sha256(each).hexdigest() for each in (b"old.bin", listing)]
    assert [each["sha256"] for each in session.results().to_dict()["policies"]] == expected
    assert {row["sha256"] for row in session.trials()} == set(expected)
    assert "old.bin" not in (session.path / "events.jsonl").read_text()
    for keys, said in (({"sha256": "0" * 64}, "declares"), ({"weights": "gone"}, "cannot be read")):
        with pytest.raises(InputError, match=said):
            new_session(tmp_path, policies=[WEIGHED[0] | keys, TWO[1]])


def test_changed_weights_stop_the_session_without_saying_whose(tmp_path):
    weights(tmp_path)
    with Rig(tmp_path, policies=WEIGHED) as rig:
        rig.ready()
        (tmp_path / "new/a.bin").write_text("new/a.bim")
        rig.press(Action.START)
        rig.press(Action.RESET, Step.RESET)
        view = rig.wait(Step.CONFIRM)
        assert (
            "not those that were frozen" in view.alert and "candidate" not in repr(view) and not rig.episodes
        )
        (tmp_path / "new/a.bin").write_text("new/a.bin")
        rig.confirm()
        rig.trial()


def test_the_hook_hears_of_a_fault_a_person_idleness_and_the_decision(tmp_path):
    heard = tmp_path / "heard"
    heard.touch()

    def events():
        return [json.loads(line)["event"] for line in heard.read_text().splitlines()]

    notify = {"command": [sys.executable, "-c", HOOK, str(heard)], "idle_minutes": 0.03}
    with Rig(tmp_path, cell={"notify": notify}, trials_per_task_per_condition=1) as rig:
        until(lambda: "idle" in events())
        rig.inject("protective_stop", 0.5)
        until(lambda: "person" in events())
        rig.confirm()
        rig.trial(), rig.trial()
    assert {"fault", "decision"} < set(events()) and events().count("decision") == 1
    assert "candidate" not in heard.read_text()


@pytest.mark.parametrize(
    ("command", "said"), [(["sleep", "600"], "hung"), (["false"], "failed"), (["/no/such"], "started")]
)
def test_a_hook_that_hangs_or_fails_is_a_notice(tmp_path, command, said):
    with Rig(
        tmp_path, cell={"notify": {"command": command, "timeout": 0.5}}, trials_per_task_per_condition=1
    ) as rig:
        rig.trial(), rig.trial()
        until(lambda: said in (rig.view.notice or ""))


def test_stops_counted_while_no_console_ran_are_logged_on_resuming(tmp_path):
    with Rig(tmp_path) as rig:
        rig.trial()
        for missed in (1, 1, 2):
            rig.close()
            if missed > rig.robot.counts["protective_stop"]:
                rig.inject("short_stop")
            until(lambda: not rig.robot.stops)
            rig.open()
            rig.confirm()
            assert rig.wait(Step.RESET).status["safety"]["protective_stop"] == missed


async def test_the_card_shows_the_start_states_photo(tmp_path):
    cv2.imwrite(str(tmp_path / "left.png"), np.full((40, 60, 3), (0, 0, 250), np.uint8))
    tasks = [{"name": "tray", "start_states": ["left", "right"], "photos": {"left": "left.png"}}]
    with Rig(tmp_path, tasks=tasks) as rig:
        async with console(rig) as keys:
            await keys.at(Step.RESET)
            await keys.rest()
            colours = [
                each.style.bgcolor.triplet
                for strip in strips(keys.app)
                for each in strip
                if each.style and each.style.bgcolor
            ]
            assert any(each and each.red > 240 and each.green < 10 for each in colours)
            await keys.trial("s")
            await keys.trial("s")
            assert (await keys.at(Step.RESET)).card.photo is None


def test_new_copies_a_study_and_promotes_its_candidate(tmp_path):
    weights(tmp_path)
    with Rig(
        tmp_path, policies=WEIGHED, rubric="The part is in.", tasks=[{"name": "tray", "deferred": True}]
    ):
        pass
    done("new", tmp_path / "next", "--from", tmp_path / "session", "--promote")
    plan = load_plan(tmp_path / "next/protocol.yaml")
    old, new = plan.protocol.policies
    assert (old.name, old.weights, new.name, new.slot) == ("candidate", str(tmp_path / "new"), "next", None)
    assert (plan.rubric.text, plan.protocol.tasks[0].deferred) == ("The part is in.", False)
    assert load_wiring(tmp_path / "next/cell.yaml").controller.handshake == "sequence"


@pytest.mark.usefixtures("unsynced")
def test_history_flags_the_week_in_which_the_baseline_moved_and_shows_nothing_blind(tmp_path):
    for week, (every, name) in enumerate([(9, "a"), (8, "b"), (2, "c"), (9, "d"), (9, "secret")]):
        policies = [TWO[0] | {"checkpoint": "run-7"}, {"name": name}]
        keys = {"policies": policies, "stopping_rule": "fixed", "trials_per_task_per_condition": 36}
        play(new_session(tmp_path / str(week), **keys), lambda order, every=every: order.scene % every > 0)
        if name != "secret":
            api.open_session(tmp_path / str(week) / "session").unblind(by="qa", reason="ended")
    found = api.history(tmp_path)
    assert ([row.moved for row in found.rows if row.baseline], found.blind) == (
        [False, False, True, False],
        1,
    )
    said = done("history", tmp_path, "--out", tmp_path / "h.html") + (tmp_path / "h.html").read_text()
    assert (said.count("moved beyond chance"), said.count("not a comparison"), "secret" in said) == (
        2,
        2,
        False,
    )


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_analyze_reads_the_trials_back_to_the_same_counts_and_pairs(tmp_path, suffix):
    def judge(order):
        void = Score(outcome="void", void_reason="fixture_fault", note="=1+1\x1b[2J")
        return void if order.attempt % 7 == 0 else order.attempt % 3 > 0

    tasks = [{"name": "tray", "start_states": {"x_mm": [-4, 4], "task": [0, 1]}}]
    play(
        new_session(tmp_path, tasks=tasks, conditions=[{"light": "dim"}, {"light": "bright"}], warm_up=1),
        judge,
        33,
    )
    session, out = api.open_session(tmp_path / "session"), tmp_path / f"trials.{suffix}"
    blind = session.trials()[-1]
    assert (
        not blind.keys() & {"policy", "checkpoint", "sha256"}
        and isinstance(blind["x_mm"], float)
        and "light" in blind
    )
    session.unblind(by="qa", reason="a look")
    done("trials", session.path, "--out", out)
    assert b"\x1b" not in out.read_bytes()

    def figures(results):
        (pair,) = results.comparisons
        cells = {pair.a: pair.only_a, pair.b: pair.only_b, "both": pair.both, "pairs": pair.pairs}
        return {each.name: (each.successes, each.trials) for each in results.policies}, cells

    assert figures(api.analyze(out)) == figures(api.analyze(session.trials())) == figures(session.results())


def test_a_debug_log_goes_into_sealed(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLCONSOLE_LOG", "debug")
    api.simulate(write_protocol(tmp_path, trials_per_task_per_condition=1), session=tmp_path / "s")
    assert "cellconsole.runner.machine running" in (tmp_path / "s/sealed/debug.log").read_text()
