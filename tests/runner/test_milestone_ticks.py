"""Milestones that the operator's key or a driver ticks during an episode."""

import pytest

from cellconsole.runner.commands import TickMilestone
from cellconsole.runner.milestones import milestone_number
from cellconsole.runner.steps import Action, Step
from cellconsole.session.store import Session
from tests.rig import ENDLESS, Rig
from tests.support import until

RUBRIC = "---\nmilestones: [reach, Grasp it, lift]\n---\nThe part lies in the tray.\n"


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, rubric=RUBRIC) as rig:
        yield rig


def test_one_key_ticks_the_next_and_the_score_takes_the_count(rig):
    rig.wait(Step.RESET)
    assert rig.send(TickMilestone()) == "Milestones are ticked while the episode runs."
    ticket = rig.start()
    assert rig.send(TickMilestone(back=True)) == "No milestone is ticked."
    said = [rig.send(TickMilestone()) for _ in range(4)]
    assert said[1:] == [
        "Milestone 2 of 3: Grasp it.",
        "Milestone 3 of 3: lift.",
        "Every milestone is ticked.",
    ]
    assert rig.send(TickMilestone(back=True)) == "Taken back: lift."
    rig.press(Action.ABORT)
    rig.score("failure")
    attempt = Session(rig.folder).state.attempts[ticket]
    first, second = attempt.ticks
    assert attempt.score.milestones == 2
    assert 0 < first.after_start <= first.seconds < second.seconds
    assert second.after_start <= attempt.episode.seconds


def test_a_driver_ticks_by_name_number_or_turn_and_only_the_first_tick_counts(rig):
    orders, run = [], rig.runner._cell.run
    rig.runner._cell.run = lambda order, *rest: orders.append(order) or run(order, *rest)
    ticket = rig.ready()
    rig.folder.milestone_notes(ticket).write_text('[1.0, "lift"]\n[2.0, "cut sh\n')  # From before the start.
    rig.press(Action.START)
    attempt, (order,) = rig.state.attempts[ticket], until(lambda: orders)
    for said in (None, "no such", 7, "grasp_it", 1, "Grasp it"):
        order.reached(said)
    until(lambda: attempt.milestones_reached == 2)
    assert rig.send(TickMilestone()) == "Milestone 3 of 3: lift."
    order.reached()
    rig.press(Action.ABORT)
    rig.score("failure", milestones=1)
    assert [(tick.milestone, tick.by) for tick in attempt.ticks] == [
        (1, "cell"),
        (2, "cell"),
        (3, "operator"),
    ]
    assert attempt.score.milestones == 1


def test_a_name_comes_before_a_number():
    assert [milestone_number(said, ["10", "1", "!"]) for said in ("1", "3", "0", "?", "²")] == [
        2,
        3,
        None,
        None,
        None,
    ]
