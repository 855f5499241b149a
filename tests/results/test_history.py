"""The history compares a baseline only with itself, and gives each task its own standing."""

import pytest

from cellconsole import api
from cellconsole.pages.history import history_document
from cellconsole.pages.text import as_text
from tests.sessions import new_session, play
from tests.study.generalist import TASKS

pytestmark = pytest.mark.usefixtures("unsynced")
FIXED = {"stopping_rule": "fixed", "trials_per_task_per_condition": 5}


def week(folder, judge, **keys):
    session = play(new_session(folder, **FIXED | keys), judge).session
    api.open_session(session.folder.path).unblind(by="qa", reason="ended")


def printed(found):
    return " ".join(" ".join(as_text(history_document(found), 400)).split())


def baselines(found):
    return [(row.moved, row.not_compared) for row in found.rows if row.baseline]


def test_a_baseline_that_fell_is_flagged_however_the_conditions_are_written(tmp_path):
    conditions = [{"light": "day", "part": "a"}, {"light": "dim", "part": "a"}]
    week(tmp_path / "1", lambda order: True, conditions=conditions)
    turned = [dict(reversed(condition.items())) for condition in reversed(conditions)]
    week(tmp_path / "2", lambda order: False, conditions=turned)
    week(tmp_path / "3", lambda order: False, conditions=[{"light": "day"}, {"light": "neon"}])
    found = api.history(tmp_path)
    assert baselines(found) == [
        (False, "no earlier session measured it there"),
        (True, None),
        (False, "its earlier sessions had other conditions or settings"),
    ]
    assert "the baseline incumbent could not be compared on tray: its earlier sessions" in printed(found)


@pytest.mark.parametrize("name", ["candidate", "challenger"])
def test_two_policies_that_share_a_name_raise_no_flag(tmp_path, name):
    week(tmp_path / "1", lambda order: True, policies=["incumbent", name], trials_per_task_per_condition=10)
    week(tmp_path / "2", lambda order: False, policies=[name, "next"], trials_per_task_per_condition=10)
    moved, why = baselines(api.history(tmp_path))[1]
    assert not moved and "may stand for several policies" in why


def test_a_promoted_checkpoint_is_compared_with_its_week_as_the_candidate(tmp_path):
    promoted = {"name": "candidate", "checkpoint": "run-8"}
    week(tmp_path / "1", lambda order: True, policies=["incumbent", promoted])
    week(tmp_path / "2", lambda order: False, policies=[promoted, "next"])
    assert baselines(api.history(tmp_path))[1] == (True, None)


def test_each_row_is_named_in_full_by_its_folder_checkpoint_and_hash(tmp_path):
    stem = "pick-and-place-with-the-new-gripper-and-a-long-name-week-"
    for number in "12":
        policy = {"name": "candidate", "checkpoint": stem + number, "sha256": number * 64}
        week(tmp_path / (stem + number), lambda order: True, policies=["incumbent", policy])
    found = api.history(tmp_path)
    assert all(f"candidate ({stem}{number}, {number * 12})" in printed(found) for number in "12")
    assert all(str(tmp_path / (stem + number)) in printed(found) for number in "12")
    narrow = as_text(history_document(found), 80)
    assert max(map(len, narrow)) <= 80 and "…" not in "".join(narrow) and "2" * 12 in "".join(narrow)


def test_a_lost_task_does_not_borrow_the_pooled_pass(tmp_path):
    keys = {"no_worse": {"margin": 0.3}, "comparisons": "none", "trials_per_task_per_condition": 6}
    week(
        tmp_path / "1",
        lambda order: (order.task, order.policy.name) != ("cable", "candidate"),
        tasks=TASKS,
        **keys,
    )
    rows = {row.task: row for row in api.history(tmp_path).rows if not row.baseline}
    assert (rows["cable"].successes, rows["cable"].verdict) == (0, "worse, the gate blocks it")
    assert (
        rows["tray"].verdict == "not flagged, the gate blocks it"
        and rows["tray"].study_verdict == "no worse, the gate blocks it"
    )
