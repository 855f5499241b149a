"""The second grades that `plan` promises, against those that `export` draws."""

import re

import pytest

from cellconsole.grading.bundle.choice import choose
from tests.evidence.evidence_sessions import filming
from tests.evidence.footage import done
from tests.sessions import TWO, new_session, play
from tests.study.generalist import TASKS

pytestmark = pytest.mark.usefixtures("unsynced")
THREE = [*TWO, {"name": "third", "slot": 3}]


def planned_and_drawn(folder, fraction, trials, **keys):
    """Every trial succeeds, so the whole budget is run."""
    keys |= {"trials_per_task_per_condition": trials, "stopping_rule": "fixed"}
    session = new_session(folder, scoring={"qa_rescore_fraction": fraction}, **keys)
    play(session, lambda order: True, clips=filming(session))
    planned = re.search(r"(\d+) second grades", done("plan", folder / "protocol.yaml"))[1]
    return int(planned), len(choose(session, "second", only_new=False))


@pytest.mark.parametrize(
    ("fraction", "trials", "keys", "owed"),
    [
        (0.2, 1, {"tasks": TASKS}, 8),
        (0.28, 25, {"policies": TWO[:1]}, 7),  # 0.28 * 25 is a little over 7 in floating point.
        (0.25, 3, {"policies": THREE, "conditions": [{"light": "day"}, {"light": "dim"}]}, 6),
    ],
)
def test_a_whole_budget_owes_what_was_planned(tmp_path, fraction, trials, keys, owed):
    assert planned_and_drawn(tmp_path, fraction, trials, **keys) == (owed, owed)


def test_a_race_owes_no_more_than_was_planned_though_its_trials_fall_unevenly(tmp_path):
    five = [{"name": f"p{slot}", "slot": slot} for slot in range(1, 6)]
    planned, drawn = planned_and_drawn(tmp_path, 0.2, 1, policies=five, tasks=TASKS[:4], race={"trials": 12})
    assert (planned, drawn) == (7, 7)  # An even spread of its 20 trials would owe 4.
