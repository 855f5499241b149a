"""A race and its confirmation as one study, in a session and in a fleet."""

import json
import random
from collections import Counter

import pytest

from cellconsole import api
from cellconsole.pages.text import results_lines
from cellconsole.runner import commands
from cellconsole.runner.trial_log import TrialLog
from cellconsole.session import events as ev
from cellconsole.session.measured import record_measurements
from cellconsole.session.store import Session
from cellconsole.spec.plan import load_plan
from cellconsole.study.outcomes import policy_of
from cellconsole.study.questions.race.figures import training_steps
from cellconsole.util.errors import InputError
from tests.benchmarks.bench_race import false_winners
from tests.fleet.cells import Fleet
from tests.measurements.measured_sessions import FORCE, play_measured
from tests.sessions import new_session, play, write_protocol

pytestmark = pytest.mark.usefixtures("unsynced")
NAMES = ["prod", "ck10", "ck20", "ck30", "ck40"]
POLICIES = [{"name": name, "slot": slot, "checkpoint": f"out/{name}"} for slot, name in enumerate(NAMES, 1)]
RACE = {"policies": POLICIES, "race": {"trials": 40}}


def only(*winners):
    return lambda order: order.policy.name in winners


def raced(folder, judge=None, most=None, **keys):
    session = new_session(folder, **RACE | keys)
    return session, play(session, judge or only("ck30"), most)


def unblinded(session):
    opened = api.open_session(session.folder.path)
    opened.unblind(by="qa", reason="finished")
    return opened


def status(session):
    return json.loads(session.folder.status.read_text())


def name_of(attempt, session):
    return NAMES[policy_of(attempt, session.allocation)]


def exits(found):
    return {entry.name: entry.left for entry in found.race.ranking}


def test_the_pick_is_judged_on_fresh_blocks_at_the_full_alpha(tmp_path):
    session, _ = raced(tmp_path, tasks=[{"name": "tray", "start_states": {"x": [0, 100]}}], warm_up=1)
    opened = unblinded(session)
    found, gate = opened.results(), opened.gate(allow_simulated=True)
    assert (found.race.pick, found.race.trials, found.race.blocks) == ("ck30", 8, 2)
    assert [(p.name, p.successes, p.trials) for p in found.policies] == [("prod", 0, 7), ("ck30", 7, 7)]
    assert [(c.alpha, c.winner, c.pairs) for c in found.comparisons] == [(0.05, "ck30", 7)]
    assert (gate.result, gate.candidate, gate.checkpoint) == ("pass", "ck30", "out/ck30")
    assert found.deviations == [] and not api.verify(session.folder.path).problems
    assert found.attempts == {"total": 28, "counted": 14, "for_one_question": 8, "warm_up": 6}
    assert [run.opened.block for run in session.state.completed] == [1, 2, *range(21, 28)]
    assert len({run.opened.start_state["x"] for run in session.state.completed}) == 9
    printed = " ".join(" ".join(results_lines(found, 80)).split())
    assert "is not shown to be the best" in printed and "could not tell ck30 from" in printed
    with pytest.raises(InputError, match="ck10 is not the pick"):
        opened.gate("ck10")


def test_the_other_questions_and_the_task_guard_are_asked_of_the_pick(tmp_path):
    tasks = ["tray", "lid", "peg", "cup"]

    def judge(order):
        return order.policy.name == ("prod" if order.task == "cup" else "ck20")

    session, _ = raced(tmp_path, judge, tasks=tasks, blocks_per_visit=1, no_worse={"margin": 0.1})
    found = unblinded(session).results()
    assert [(test.candidate, test.alpha, test.standing) for test in found.no_worse] == [
        ("ck20", 0.05, "no_worse")
    ]
    assert [guard.candidate for guard in found.task_guard] == ["ck20"]
    assert found.gate[0].result == "fail" and any("cup" in reason for reason in found.gate[0].reasons)


def test_the_race_visits_every_scenario_before_any_comes_again(tmp_path):
    session, _ = raced(tmp_path, lambda order: True, 36, tasks=["tray", "lid", "peg"])
    visited = [run.opened.scenario for run in session.state.completed]
    assert [sorted(visited[at : at + 3]) for at in (0, 3, 6)] == [[0, 1, 2]] * 3


@pytest.mark.parametrize(("keys", "result"), [({}, "fail"), ({"pass_rule": {"threshold": 0.5}}, "pass")])
def test_with_no_baseline_it_only_picks_unless_there_is_a_pass_rule(tmp_path, keys, result):
    session, _ = raced(tmp_path, only("prod"), race={"trials": 40, "baseline": False}, **keys)
    gate = unblinded(session).gate(allow_simulated=True)
    assert (gate.candidate, gate.result) == ("prod", result)
    assert ("nothing_to_pass" in {doubt.kind for doubt in gate.doubts}) == (not keys)


def test_milestones_give_partial_credit(tmp_path):
    def judge(order):
        return ev.Score(outcome="failure", milestones=2 if order.policy.name == "ck40" else 0)

    session, _ = raced(tmp_path, judge, endpoint="milestones", rubric="---\nmilestones: [a, b, c]\n---\n")
    found = unblinded(session).results()
    assert found.race.pick == "ck40" and found.race.ranking[0].mean_progress == pytest.approx(2 / 3)


@pytest.mark.parametrize("most", [8, 9, None], ids=["at the pick", "in a later block", "at the end"])
def test_corrections_do_not_run_the_race_again(tmp_path, most):
    session, log = raced(tmp_path, most=most)
    for attempt in list(session.state.attempts.values())[:8]:
        scores = {
            "ck30": ev.Score(outcome="failure"),
            "ck10": ev.Score(outcome="success"),
            "ck20": ev.Score(outcome="void", void_reason="fixture_fault"),
        }
        if score := scores.get(name_of(attempt, session)):
            log.file(commands.Correct(attempt.ticket, score, "mis-keyed"))
    play(session, only("ck30"))
    found = unblinded(session).results()
    assert (found.race.pick, found.race.rescored, found.race.would_differ) == ("ck30", 6, True)
    assert found.comparisons[0].winner == "ck30" and len(session.state.attempts) == 22
    assert any("The pick stands" in sentence for sentence in found.verdict)
    assert not api.verify(session.folder.path).problems


def test_grades_do_not_run_the_race_again_and_the_confirmation_decides(tmp_path):
    session, _ = raced(tmp_path, scoring={"grader": "independent"})
    grades = tuple(
        ev.Grade(ticket=attempt.ticket, outcome="failure" if attempt.success else "success")
        for attempt in session.state.attempts.values()
    )
    session.record(
        ev.BundleExported(bundle=1, stage="first", trials=len(grades), key=""),
        ev.Graded(bundle=1, grader="model", grades=grades, counts=True),
    )
    found = unblinded(session).results()
    assert (found.race.pick, found.race.would_differ, found.comparisons[0].winner) == ("ck30", True, "prod")


def test_the_pick_s_measurements_and_robot_time_are_its_own(tmp_path):
    def forces(order):
        return {"peak_force": 50 if order.policy.name == "ck30" and order.attempt <= 4 else order.policy.slot}

    session = new_session(tmp_path, measurements=[FORCE], **RACE)
    play_measured(session, forces, only("ck30"))
    opened = unblinded(session)
    found = opened.results()
    assert [(own.name, own.worst) for own in found.measurements[0].policies] == [("prod", 1), ("ck30", 50)]
    assert [round(own.robot_hours * 3600) for own in found.workload.policies] == [14, 18]
    assert found.workload.floor_time.trials_saved == 80 - 22
    assert "past_limit" in {doubt.kind for doubt in opened.gate().doubts if doubt.blocks}


@pytest.mark.parametrize("dropped", [True, False], ids=["dropped", "deferred"])
def test_the_race_goes_on_without_a_task_that_is_put_aside_in_its_block(tmp_path, dropped):
    tasks = ["tray", "lid"]
    session, _ = raced(tmp_path, most=5, tasks=tasks, blocks_per_visit=1)
    aside = tasks.pop(session.state.runs[2].opened.scenario)
    if not dropped:
        tasks = [{"name": name, "deferred": name == aside} for name in ("tray", "lid")]
    edited = load_plan(write_protocol(tmp_path, **RACE, tasks=tasks, blocks_per_visit=1))
    session.amend(edited, {}, "qa", "its fixture broke", reach=False)
    play(session, only("ck30"), 10)
    found = unblinded(session).results()
    assert (found.race.pick, found.race.blocks, session.state.runs[2].opened.run) == ("ck30", 2, dropped)
    assert " ".join(found.verdict).count("The race picked") == 1


def test_an_unsafe_candidate_leaves_and_the_others_go_on(tmp_path):
    def judge(order):
        return (True, "shield_veto") if order.policy.name == "ck10" else order.policy.name == "ck20"

    session, _ = raced(tmp_path, judge, safety={"drop_policy_on": {"shield_veto": 2}})
    opened = unblinded(session)
    assert exits(opened.results()) == {"ck20": None, "ck30": "trailed", "ck40": "trailed", "ck10": "unsafe"}
    assert opened.gate(allow_simulated=True) and opened.results().other_interventions == {"shield_veto": 2}


def test_an_intervention_that_is_logged_late_puts_its_candidate_out_from_then_on(tmp_path):
    session, log = raced(tmp_path, lambda order: False, 8, safety={"drop_policy_on": {"human_help": 1}})
    first = next(iter(session.state.attempts.values()))
    log.file(commands.LogSafety("human_help", ticket=first.ticket, reason="seen on the clip"))
    play(session, lambda order: False, 3)
    entry = unblinded(session).results().race.ranking[-1]
    assert (entry.name, entry.left, entry.left_after_blocks) == (name_of(first, session), "unsafe", 2)


def test_a_value_past_its_limit_that_comes_late_does_not_undo_earlier_blocks(tmp_path):
    keys = {"measurements": [FORCE], "safety": {"drop_policy_on": {"measurement_limit": 1}}}
    session, _ = raced(tmp_path, only("ck30"), 10, **keys)
    won = next(attempt for attempt in session.state.attempts.values() if attempt.success)
    record_measurements(session, won.ticket, "episode", {"peak_force": 50})
    found = unblinded(session).results()
    assert (found.race.pick, found.race.ranking[0].trials, found.policies[1].left) == ("ck30", 2, "unsafe")
    assert found.gate[0].result == "fail"


def test_a_race_that_leaves_nobody_fails_the_gate(tmp_path):
    session, _ = raced(tmp_path, lambda order: (True, "shield_veto"), safety={"drop_policy_on": {"any": 1}})
    opened = unblinded(session)
    assert (opened.results().race.pick, opened.gate(allow_simulated=True).result) == (None, "fail")
    assert len(session.state.attempts) == 4


@pytest.mark.parametrize("kind", ["emergency_stop", "shield_veto"])
def test_the_pick_s_safety_events_in_the_race_block_the_gate(tmp_path, kind):
    def judge(order):
        won = order.policy.name == "ck30"
        return (False, kind) if won and order.attempt <= 4 else won

    gate = unblinded(raced(tmp_path, judge)[0]).gate(allow_simulated=True)
    assert (gate.candidate, gate.result) == ("ck30", "fail")
    assert [doubt.kind for doubt in gate.doubts if doubt.blocks] == ["riskier"]


@pytest.mark.parametrize(("withdrawn", "most"), [(["ck30"], 5), (["ck10", "ck30"], 5), (["ck10"], 10)])
def test_an_amendment_withdraws_candidates(tmp_path, withdrawn, most):
    session, _ = raced(tmp_path, only("ck20", "ck30") if most == 5 else only("ck20"), most)
    left = [policy for policy in POLICIES if policy["name"] not in withdrawn]
    session.amend(
        load_plan(write_protocol(tmp_path, **RACE | {"policies": left})), {}, "qa", "bad", reach=False
    )
    play(session, only("ck20", "ck30"))
    found = unblinded(session).results()
    assert found.comparisons[0].winner == found.race.pick == "ck20"
    assert {exits(found)[name] for name in withdrawn} == {"withdrawn" if most == 5 else "trailed"}


def test_a_study_that_is_closed_in_its_race_has_results_and_fails(tmp_path):
    session, _ = raced(tmp_path, most=5)
    api.open_session(session.folder.path).close(by="qa", reason="no time")
    opened = unblinded(session)
    gate = opened.gate(allow_simulated=True)
    assert "has made no pick" in " ".join(gate.verdict) and gate.result == "fail"
    assert (gate.checkpoint, [doubt.kind for doubt in gate.doubts]) == (None, ["halted"])


@pytest.mark.parametrize(("moved", "result"), [("ck10", "pass"), ("ck30", "fail"), ("prod", "fail")])
def test_a_new_slot_blocks_the_gate_only_for_the_pick_or_the_baseline(tmp_path, moved, result):
    session, _ = raced(tmp_path, most=4)
    policies = [policy | {"slot": 9} if policy["name"] == moved else policy for policy in POLICIES]
    edited = load_plan(write_protocol(tmp_path, **RACE | {"policies": policies}))
    session.amend(edited, {}, "qa", "a wrong slot", reach=True)
    play(session, only("ck30"))
    assert unblinded(session).gate(allow_simulated=True).result == result


def test_withdrawing_the_pick_fails_the_gate_and_lets_no_other_candidate_in(tmp_path):
    session, _ = raced(tmp_path, most=12)
    left = [policy for policy in POLICIES if policy["name"] != "ck30"]
    edited = load_plan(write_protocol(tmp_path, **RACE | {"policies": left}))
    session.amend(edited, {}, "qa", "bad", reach=False)
    play(session, only(*NAMES[1:]))
    assert "was withdrawn" in status(session)["explanation"] and len(session.state.attempts) == 12
    gate = unblinded(session).gate(allow_simulated=True)
    assert (gate.candidate, gate.result) == ("ck30", "fail")


def test_ties_go_by_the_secret_and_not_by_the_list(tmp_path):
    sessions = (
        raced(tmp_path / str(seed), lambda order: True, 8, secret=bytes([seed]), race={"trials": 8})[1]
        for seed in range(16)
    )
    assert {log.live.study.candidates[0] for log in sessions} == set(NAMES[1:])


@pytest.mark.parametrize("display", ["masked", "sealed"])
@pytest.mark.slow
def test_nothing_public_tells_who_left_or_who_was_picked(tmp_path, display):
    """Two studies in which the candidates swap their parts must look the same after every block."""
    seen = []
    for best, second in (("ck10", "ck20"), ("ck40", "ck30")):
        session, shown = new_session(tmp_path / best, best.encode(), display=display, **RACE), []

        def judge(order, best=best, second=second):
            return order.policy.name == best or (order.policy.name == second and order.scene in (21, 22))

        while (place := play(session, judge, 0).scheduler.next()) is not None:
            play(session, judge, place.block.size)
            gate = api.open_session(session.folder.path).gate().to_dict()
            clocks = dict.fromkeys(("head", "heartbeat", "seconds_left", "ticket"))
            shown.append((status(session) | clocks, gate | clocks))
        public = json.dumps(shown) + session.folder.events.read_text()
        assert not [name for name in NAMES if name in public]
        assert api.open_session(session.folder.path).gate(second).result == "no_answer"
        with pytest.raises(api.StillBlindError):
            api.new(tmp_path / "next", source=session.folder.path, promote=True)
        seen.append(shown)
    assert seen[0] == seen[1]
    stages = [(shown["stage"]["name"], shown["stage"]["still_in"]) for shown, _ in seen[0][:-1]]
    assert list(dict.fromkeys(stages)) == [("race", 4), ("race", 2), ("confirmation", 1)]
    assert seen[0][0][0]["explanation"].startswith("Race: 4 of 4 still in, at most 36 trials left.")


def test_a_resumed_session_goes_on_as_an_unbroken_one(tmp_path):
    def judge(order):
        return random.Random(f"{order.policy.name}{order.scene}").random() < order.policy.slot / 6

    whole, _ = raced(tmp_path / "whole", judge)
    broken = new_session(tmp_path / "broken", **RACE)
    while TrialLog(broken).live.decision == "continue":
        play(broken := Session(broken.folder), judge, 7)
    assert unblinded(broken).results().race == unblinded(whole).results().race


def test_a_fleet_races_block_by_block_and_its_cells_agree_on_a_tie(tmp_path):
    cells = Fleet(tmp_path, str(tmp_path / "fleet.db"), **RACE | {"race": {"trials": 12}})
    east, west = cells.join("east"), cells.join("west")
    assert (east.talk(), west.talk()) == (1, None)
    cells.finish(only(*NAMES[1:]))
    found = cells.results()
    assert (found.race.blocks, found.comparisons[0].winner, found.deviations) == (3, found.race.pick, [])
    for cell in (east, west):
        later = [a for a in cell.session.state.attempts.values() if a.moved and not a.run.opened.stands]
        assert {name_of(attempt, cell.session) for attempt in later} == {"prod", found.race.pick}
    assert cells.opened(verified=True).gate(allow_simulated=True)


def test_a_fleet_keeps_its_pick_when_a_cut_off_cell_s_run_replaces_a_block(tmp_path):
    cells = Fleet(tmp_path, str(tmp_path / "fleet.db"), **RACE)
    east, west = cells.join("east"), cells.join("west")
    east.run(only("ck30"), 3)
    cells.expire(east)
    assert west.talk() == 1
    cells.expire(west)
    east.run(only("ck30"), 1, talks=False)
    east.run(only("ck30"), 8)
    west.run(only("ck10"), 4, talks=False)
    cells.finish(only("ck30"))
    found = cells.results()
    assert found.race.pick == found.comparisons[0].winner == "ck30"
    assert Counter({entry.name: entry.successes for entry in found.race.ranking})["ck10"] == 1


@pytest.mark.slow
def test_whole_studies_name_a_false_winner_within_alpha():
    """Each direction has 0.1 here. A claim that counted the race's own trials would be far over it."""
    assert false_winners(candidates=16, studies=150, seed=1, alpha=0.2, pairs=12) <= 0.1 + 2 * 0.025


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"race": {"trials": 7}}, r":5: race.trials: two blocks of 4 candidates take 8"),
        ({"canary": {"fraction": 0.1}}, r":6: canary: does not go with a race"),
        ({"endpoint": "preference"}, r":6: endpoint: does not go with a race"),
        ({"policies": POLICIES[:2]}, r":5: race: needs two candidates"),
        ({"policies": [f"p{n}" for n in range(34)]}, "33 candidates is over"),
        ({"policies": [f"p{n}" for n in range(9)], "race": None}, "at most 8 policies"),
        ({"planning": {"rates": [0.5, 0.7]}}, "a rate for each of the 5 policies"),
    ],
)
def test_what_cannot_be_raced_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        load_plan(write_protocol(tmp_path, **RACE | keys))


def test_the_largest_race_runs(tmp_path):
    policies = [{"name": f"p{slot}", "slot": slot} for slot in range(1, 34)]
    session, _ = raced(tmp_path, only("p20"), policies=policies, race={"trials": 64})
    assert unblinded(Session(session.folder)).gate(allow_simulated=True).candidate == "p20"


def test_the_plan_follows_the_rates(tmp_path):
    protocol = write_protocol(tmp_path, **RACE | {"planning": {"minutes_per_trial": 6}})
    sure = api.plan(protocol, rates=[0, 0, 1, 0, 0])
    assert (sure.race.picks_best, sure.race.mean_trials, sure.max_trials) == (1, 8, 80)
    assert (sure.race.chance_to_pass, sure.race.hours) == pytest.approx((1, 2.2))
    hopeless = api.plan(protocol, rates=[0.9, 0.5, 0.52, 0.48, 0.5])
    assert hopeless.race.picks_within_5_points == 1 and hopeless.race.chance_to_pass < 0.01
    assert 0.3 < api.plan(protocol).race.picks_best < 0.9
    assert api.plan(write_protocol(tmp_path, tasks=["tray", "lid"], **RACE)).task_guard


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (["step-5k", "step-500"], [5000, 500]),
        (["run2-010000", "run2-020000"], [10_000, 20_000]),
        (["ck10", "fast"], [None, None]),
        (["pi0", "act2"], [None, None]),
    ],
)
def test_a_step_is_read_only_from_names_that_differ_in_nothing_else(names, steps):
    assert training_steps(names) == steps
