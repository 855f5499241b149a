"""The JSON that programs read keeps every key and figure that release 0.2.0 gave.

`pinned/` holds what that release printed for these studies, less its sentences, hashes and times.
Keys may be added. Never write those files again.
"""

import json
import random
from pathlib import Path

import pytest

from cellconsole import api
from cellconsole.session import events as ev
from tests.fleet.cells import Fleet
from tests.sessions import new_session, play, write_protocol

pytestmark = pytest.mark.usefixtures("unsynced")
PINNED = Path(__file__).with_name("pinned")
THREE = [{"name": name, "slot": slot} for slot, name in enumerate(("incumbent", "candidate", "third"), 1)]
RUBRIC = "---\nmilestones: [grasp, lift]\n---\nThe part lies in the tray.\n"
QUESTIONS = {
    "comparison": {"tasks": ["tray", "lid"], "blocks_per_visit": 2},
    "fixed": {"stopping_rule": "fixed"},
    "three": {"policies": THREE, "drop_beaten": True, "trials_per_task_per_condition": 30},
    "milestones": {"endpoint": "milestones", "rubric": RUBRIC},
    "time": {"endpoint": "time", "time_tolerance": 0.5},
    "no_worse": {"no_worse": {"margin": 0.2}},
    "acceptance": {"pass_rule": {"threshold": 0.5}, "comparisons": "none"},
    "early_acceptance": {"pass_rule": {"threshold": 0.5, "early": True}, "policies": THREE[1:2]},
    "screen": {"screen": {"floor": 0.8}},
    "canary": {"canary": {"fraction": 0.3}, "trials_per_task_per_condition": 40},
}
RATES = {"incumbent": 0.45, "candidate": 0.9, "third": 0.1}
WORDING = {"verdict", "reason", "reasons", "cautions", "text", "warning", "warnings", "described"}
OF_THIS_RUN = {"head", "folder", "file", "files"}


def judge(order):
    """The same outcome for a policy's nth start state, whatever the order and the cell."""
    draw = random.Random(f"{order.policy.name}/{order.task}/{order.scene}").random()
    return draw < RATES[order.policy.name]


def finished(folder, keys):
    session = new_session(folder, folder.name.encode(), **keys)
    play(session, lambda order: ev.Score(outcome="void", void_reason="fixture_fault"), 1)
    play(session, judge, seconds=lambda order: 9 - 2 * order.policy.slot + order.scene % 3)
    opened = api.open_session(session.folder.path)
    opened.unblind(by="qa", reason="finished")
    return opened


def figures(value):
    if isinstance(value, dict):
        return {key: figures(part) for key, part in value.items() if key not in WORDING | OF_THIS_RUN}
    if isinstance(value, list):
        return list(map(figures, value))
    return float(f"{value:.6g}") if isinstance(value, float) else value


def with_the_keys_of(pinned, found):
    if isinstance(pinned, dict) and isinstance(found, dict):
        return {key: with_the_keys_of(pinned[key], found[key]) for key in pinned if key in found}
    if isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        return list(map(with_the_keys_of, pinned, found))
    return found


def holds(name, found):
    pinned = json.loads((PINNED / f"{name}.json").read_text("utf-8"))
    assert with_the_keys_of(pinned, figures(found)) == pinned


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_session(tmp_path, question):
    opened = finished(tmp_path / "one", QUESTIONS[question])
    status = opened.status().to_dict()
    shown = {key: status[key] for key in ("decision", "headline", "results", "canary", "trials_max")}
    findings = opened.gate("candidate").to_dict()["questions"]
    holds(f"session-{question}", {"results": opened.results().to_dict(), "status": shown, "gate": findings})


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_plan(tmp_path, question):
    holds(f"plan-{question}", api.plan(write_protocol(tmp_path, **QUESTIONS[question])).to_dict())


@pytest.mark.parametrize("question", ["comparison", "no_worse", "acceptance", "screen"])
def test_a_fleet(tmp_path, question):
    fleet = Fleet(tmp_path, str(tmp_path / "fleet.db"), **QUESTIONS[question])
    fleet.join("east"), fleet.join("west")
    fleet.finish(judge)
    holds(f"fleet-{question}", fleet.results().to_dict())


@pytest.mark.parametrize("question", ["comparison", "fixed", "acceptance"])
def test_a_pool(tmp_path, question):
    found = api.analyze([finished(tmp_path / name, QUESTIONS[question]).path for name in ("east", "west")])
    # That release left a pool's deviations and attempts out.
    kept = {key: value for key, value in found.to_dict().items() if key not in ("deviations", "attempts")}
    holds(f"pool-{question}", kept)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("paired", {}),
        ("unpaired", {"unpaired": True}),
        ("replayed", {"sequential": True}),
        ("no_worse", {"baseline": "incumbent", "no_worse": 0.2}),
    ],
)
def test_analyze(name, flags):
    draw = random.Random(1)
    rows = [
        {"policy": policy, "pair": seed, "success": draw.random() < rate}
        for seed in range(30)
        for policy, rate in RATES.items()
    ]
    holds(f"analyze-{name}", api.analyze(rows, **flags).to_dict())
