"""Results say where a candidate fails, and nothing that the counts cannot carry."""

import pytest

from cellconsole import api
from cellconsole.pages.text import results_lines
from cellconsole.session import events as ev
from tests.sessions import cli, new_session, play
from tests.study.generalist import TASKS

pytestmark = pytest.mark.usefixtures("unsynced")
LAYOUTS = [{"name": f"L{number}", "x": number} for number in range(4)]
RUBRIC = "---\nfailure_modes: [dropped, missed]\n---\nThe part lies in the tray.\n"


def results(folder, judge, **keys):
    keys = {"stopping_rule": "fixed", "trials_per_task_per_condition": 8} | keys
    study = api.open_session(play(new_session(folder, **keys), judge).session.folder.path)
    study.unblind(by="qa", reason="ended")
    return study.results()


def spots(found):
    return [
        (spot.by, spot.label, spot.failures, spot.trials, spot.stands_out)
        for spot in found.exploratory.weak_spots
    ]


def test_a_layout_that_tasks_share_and_a_failure_mode_are_named(tmp_path):
    def judge(order):
        return order.start_state["name"] != "L2" or ev.Score(outcome="failure", failure_mode="dropped")

    found = results(
        tmp_path, judge, tasks=[{"name": name, "start_states": LAYOUTS} for name in TASKS[:3]], rubric=RUBRIC
    )
    assert spots(found) == [("start_state", "L2", 6, 6, True), ("failure_mode", "dropped", 6, 24, False)]
    said = " ".join(" ".join(results_lines(found)).split())
    assert "Where candidate fails (exploratory)" in said and "6 of 6 61% to 100% beyond chance" in said


def test_a_lost_task_does_not_make_its_own_layouts_look_weak(tmp_path):
    tasks = [
        {"name": name, "start_states": [state | {"on": name} for state in LAYOUTS]} for name in TASKS[:3]
    ]
    found = results(tmp_path, lambda order: order.task != "cable", tasks=tasks)
    assert spots(found) == [("task", "cable", 8, 8, True)]


def test_a_condition_and_a_part_of_a_range_are_named(tmp_path):
    def judge(order):
        return order.condition["light"] != "dim" or order.start_state["x"] < 20

    keys = {
        "tasks": [{"name": "tray", "start_states": {"x": [-60, 60]}}],
        "trials_per_task_per_condition": 16,
    }
    found = results(tmp_path, judge, conditions=[{"light": "day"}, {"light": "dim"}], **keys)
    assert [spot[:2] for spot in spots(found)] == [("condition", "light dim"), ("start_state", "x 20 to 60")]


def test_one_failure_is_no_weakness_and_two_may_be_luck(tmp_path):
    failing = {("tray", 1), ("lid", 1), ("lid", 2)}
    found = results(tmp_path, lambda order: (order.task, order.scene) not in failing, tasks=TASKS[:4])
    assert spots(found) == [("task", "lid", 2, 8, False)]


@pytest.mark.parametrize(("depth", "shown"), [(2, False), (8, True)])
def test_the_breakdown_by_time_is_left_out_where_it_shows_only_which_task_ran(tmp_path, depth, shown):
    keys = {"tasks": TASKS[:4], "blocks_per_visit": 2, "trials_per_task_per_condition": depth}
    masked = play(new_session(tmp_path / "masked", stopping_rule="fixed", **keys), lambda order: True).session
    cli("report", masked.folder.path, "--out", tmp_path / "masked.html", check=True)
    assert ("By time" in (tmp_path / "masked.html").read_text()) == shown
    found = results(tmp_path, lambda order: order.task != "cable", **keys)
    assert ("By time" in " ".join(results_lines(found, full=True))) == shown
