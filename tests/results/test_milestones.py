"""How many trials reached each milestone and how soon, in a session and in a fleet."""

import pytest

from cellconsole import api
from cellconsole.runner.commands import Correct
from cellconsole.session import events as ev
from tests.fleet.cells import Fleet
from tests.sessions import new_session, play

pytestmark = pytest.mark.usefixtures("unsynced")
RUBRIC = "---\nmilestones: [grasp, lift]\n---\nThe part lies in the tray.\n"
KEYS = {"rubric": RUBRIC, "trials_per_task_per_condition": 4, "stopping_rule": "fixed"}
# The incumbent grasps in every other scene. Nobody ticks the candidate's lift in the first.
EXPECTED = [
    ("grasp", "incumbent", 2, 4, 2, 3.0),
    ("grasp", "candidate", 4, 4, 4, 2.5),
    ("lift", "incumbent", 0, 4, 0, None),
    ("lift", "candidate", 4, 4, 3, 6.0),
]


def ticking(session):
    def judge(order):
        candidate = order.policy.slot == 2
        for number in range(1, 1 + ((1 if order.scene == 1 else 2) if candidate else 1 - order.scene % 2)):
            at = number * order.scene
            session.record(
                ev.MilestoneTicked(
                    ticket=order.ticket, milestone=number, by="cell", seconds=at + 9, after_start=at
                )
            )
        return candidate or ev.Score(outcome="failure", milestones=0 if order.scene % 2 else None)

    return judge


def lines_of(results):
    keys = ("milestone", "policy", "reached", "trials", "timed", "median_seconds")
    return [tuple(line[key] for key in keys) for line in results.to_dict()["milestones"]]


def test_the_scores_say_who_reached_each_and_the_ticks_say_when(tmp_path):
    session = new_session(tmp_path, **KEYS)
    trial_log = play(session, ticking(session))
    study = api.open_session(session.folder.path)
    study.unblind(by="qa", reason="finished")
    assert lines_of(study.results()) == EXPECTED
    study.report(tmp_path / "report.html")
    assert "Median time" in (tmp_path / "report.html").read_text()
    last = [one for one in session.state.attempts.values() if one.ticks and not one.success][-1]
    trial_log.file(Correct(last.ticket, ev.Score(outcome="failure", milestones=0), "It was ticked too soon."))
    assert lines_of(study.results())[0] == ("grasp", "incumbent", 1, 4, 1, 2.0)


def test_a_fleet_gives_the_same(tmp_path):
    fleet = Fleet(tmp_path, str(tmp_path / "fleet.db"), **KEYS)
    cells = fleet.join("east"), fleet.join("west")
    while sum([cell.run(ticking(cell.session)) for cell in cells]):
        pass
    assert all(cell.session.state.completed for cell in cells) and lines_of(fleet.results()) == EXPECTED
