"""Listed start states: shuffled passes, `order: listed`, coverage, and sessions of rule version 1."""

import random
from collections import Counter
from itertools import product

import pytest

from cellconsole import api
from cellconsole.session.schedule import Schedule
from cellconsole.session.store import Session
from cellconsole.spec.protocol import PassRule, Protocol
from cellconsole.stats import SequentialAcceptance
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.questions.acceptance.rule import EarlyAcceptanceRule
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally
from tests.sessions import cli, new_session, pairings, play, write_protocol

TWENTY = [f"L{number}" for number in range(1, 21)]


def task(name="tray", states=TWENTY, **keys):
    return {"name": name, "start_states": states} | keys


def protocol(*tasks, trials=60, **keys):
    given = {"name": "s", "policies": ["a", "b"], "tasks": tasks, "trials_per_task_per_condition": trials}
    return Protocol.model_validate(given | keys)


def scenes(schedule, scenario=0):
    return [schedule.start_state(scenario, index)[0] for index in range(schedule.depth)]


def opposites(plan, shuffle, candidate_does):
    """The comparison, where the candidate can do just these start states and the baseline the others."""
    study = Study(plan, Schedule(plan, shuffle=shuffle))
    while needed := study.needed:
        number, at = min((study.schedule.number(at, study.spent[at]), at) for at in needed)
        won = study.schedule.start_state(at, study.spent[at])[0] in candidate_does
        study.add(Block(number, at, {0: Trial(not won), 1: Trial(won)}))
    return pairings(study)[0]


def candidate_wins(order):
    return order.policy.name == "candidate"


def gate(session, **options):
    opened = api.open_session(session.folder.path)
    if not Session(session.folder).state.unblindings:
        opened.unblind(by="qa", reason="done")
    return opened.gate(allow_simulated=True, **options)


def test_each_pass_has_every_state_once_in_an_order_of_its_own():
    plan = protocol(task(), task("cable"), conditions=[{"light": "dim"}, {"light": "bright"}])
    schedule = Schedule(plan, shuffle="one")
    passes = [tuple(scenes(schedule)[at : at + 20]) for at in (0, 20, 40)]
    assert all(sorted(found) == list(range(1, 21)) for found in passes) and len(set(passes)) == 3
    assert scenes(schedule, 2) == scenes(schedule, 0) != scenes(schedule, 1)
    assert scenes(Schedule(plan, shuffle="two")) != scenes(schedule)
    # Stored sessions rest on this order.
    assert passes[0][:6] == (7, 14, 11, 19, 16, 2)
    assert schedule.start_state(0, 0)[1] == {"name": f"L{passes[0][0]}"}


def test_every_order_is_as_likely():
    plan = protocol(task(states=["a", "b", "c"]), trials=3)
    orders = Counter(tuple(scenes(Schedule(plan, shuffle=str(seed)))) for seed in range(1200))
    assert len(orders) == 6 and all(160 < times < 240 for times in orders.values())


def test_nominal_keeps_the_first_state_and_perturbed_shuffles_the_others():
    conditions = [{"start_state": "nominal"}, {"start_state": "perturbed"}]
    schedule = Schedule(protocol(task(), trials=19, conditions=conditions))
    assert set(scenes(schedule, 0)) == {1}
    assert sorted(scenes(schedule, 1)) == list(range(2, 21)) != scenes(schedule, 1)


def test_a_candidate_that_does_only_the_top_of_the_list_no_longer_ships():
    plan, top = protocol(task(), trials=20), range(1, 8)
    stored = opposites(plan, None, top)
    assert (stored.winner, stored.closed_at) == (1, 7)
    assert not any(opposites(plan, str(seed), top).winner == 1 for seed in range(200))
    assert opposites(protocol(task(order="listed"), trials=20), "", top).winner != 1


@pytest.mark.slow
def test_opposites_that_are_equal_on_average_rarely_give_a_winner():
    plan = protocol(task())
    assert sum(opposites(plan, str(seed), range(1, 11)).winner is not None for seed in range(400)) <= 20


@pytest.mark.parametrize(
    ("lengths", "visit", "stops_at"), [([20], 1, 20), ([7, 7], 7, 14), ([3, 3], 6, 12), ([4, 6], 6, 24)]
)
def test_in_listed_order_the_rule_looks_only_where_every_pass_ends(lengths, visit, stops_at):
    plan = protocol(*(task(f"t{at}", TWENTY[:n], order="listed") for at, n in enumerate(lengths)), trials=84)
    schedule = Schedule(plan)
    assert scenes(schedule)[: lengths[0]] == list(range(1, lengths[0] + 1))
    assert (schedule.visit, schedule.round_ends(0)[0]) == (visit, stops_at)
    assert pairings(Study(plan))[0].wins_needed() == opposites(plan, "", range(21)).closed_at == stops_at


def test_in_listed_order_an_early_acceptance_is_judged_at_the_end_of_a_pass():
    """Every sequence of 12 trials, against the test's own boundary."""
    rule, passes = PassRule(threshold=0.3, early=True), 0
    boundary = SequentialAcceptance(12, 0.3).passes_at
    for outcomes in product((True, False), repeat=12):
        early, tally = EarlyAcceptanceRule(rule, 12, 5), Tally()
        for success in outcomes:
            early.add(Trial(success))
            tally.add(Trial(success))
        failures = {end: outcomes[:end].count(False) for end in (5, 10, 12)}
        due = [end for end, failed in failures.items() if failed < len(boundary) and boundary[failed] <= end]
        assert early.passed_at == next(iter(due), None)
        assert (early.standing(tally) == "pass") == bool(due)
        passes += bool(due)
    assert passes and EarlyAcceptanceRule(rule, 12, 5).away(Tally()) == 5


def test_a_blocks_number_gives_back_its_index():
    draw = random.Random(1)
    for _ in range(30):
        first, visit = draw.randint(1, 12), draw.randint(1, 6)
        plan = protocol(
            task(), task("b"), task("c"), trials=first + draw.randint(0, 9), blocks_per_visit=visit
        )
        schedule = Schedule(plan, [first])
        for at, index in product(range(3), range(schedule.depth)):
            assert schedule.index_of(at, schedule.number(at, index)) == index


def test_the_results_and_the_gate_give_the_coverage(tmp_path):
    session = new_session(tmp_path, tasks=[task()])
    play(session, candidate_wins, most=5)
    play(session := Session(session.folder), candidate_wins)
    ran = [run.opened.scene for run in session.state.completed]
    assert ran == scenes(session.schedule)[:7] != list(range(1, 8))
    answer = gate(session)
    assert answer.passed and any("7 of 20 start states" in caution for caution in answer.cautions)
    found = api.open_session(session.folder.path).results().to_dict()["coverage"]
    assert found == [{"task": "tray", "used": 7, "listed": 20, "order": "shuffled", "whole_passes": False}]
    assert "7 of 20 start states" in cli("results", session.folder.path).stdout


def test_a_session_of_rule_version_1_keeps_its_order_and_is_blocked_until_accepted(tmp_path):
    session = new_session(tmp_path, rule_version=1, tasks=[task()])
    play(session, candidate_wins, most=5)
    play(session := Session(session.folder), candidate_wins)
    assert [run.opened.scene for run in session.state.completed] == list(range(1, 8))
    answer = gate(session)
    assert not answer.passed and "7 of 20 start states" in answer.reasons[0]
    accept = ["--accept", "stopped_mid_list", "--by", "lead", "--reason", "all alike", "--allow-simulated"]
    assert cli("gate", session.folder.path, *accept).returncode == 0


@pytest.mark.parametrize(("trials", "doubts"), [(40, []), (12, ["stopped_mid_list"])])
def test_in_listed_order_only_a_budget_that_ends_mid_list_blocks(tmp_path, trials, doubts):
    session = new_session(tmp_path, tasks=[task(order="listed")], trials_per_task_per_condition=trials)
    play(session, candidate_wins)
    answer = gate(session)
    assert [doubt.kind for doubt in answer.doubts] == doubts and answer.passed == (not doubts)
    assert answer.to_dict()["coverage"][0]["used"] == min(trials, 20)
    printed = cli("gate", session.folder.path, "--allow-simulated").stdout
    assert ("Covered: 20 of 20 start states of tray." in printed) == (not doubts)
    warnings = api.plan(tmp_path / "protocol.yaml").warnings
    assert any("a multiple of 20" in warning for warning in warnings) == bool(doubts)


def test_the_plan_warns_of_a_budget_that_cannot_cover_the_list(tmp_path):
    planned = api.plan(write_protocol(tmp_path, tasks=[task()], trials_per_task_per_condition=7))
    assert "The whole budget covers only 7 of 20 start states of tray." in planned.warnings
    assert planned.to_dict()["coverage"][0]["used"] == 7
