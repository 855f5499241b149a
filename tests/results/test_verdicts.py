"""What results say of whole sessions."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count, cycle

import pytest

from cellconsole.pages.text import results_lines
from cellconsole.results.build import session_results
from cellconsole.results.deviations import deviations
from cellconsole.results.unblinded import unblind
from cellconsole.runner.commands import Correct, LogSafety, SignIn
from cellconsole.session.events import Score
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from tests.sessions import new_session, play

pytestmark = pytest.mark.slow

THREE = [{"name": name, "slot": slot} for slot, name in enumerate(["poor", "good", "as-good"], 1)]
MODES = "---\nfailure_modes: [slip, {name: collision, severity: critical}]\n---\n"


def opened(trial_log):
    unblind(trial_log.session, "engineer", "ended")
    results = session_results(trial_log.live)
    return results, " ".join(" ".join(results_lines(results, full=True)).split())


def second_wins(order):
    return order.policy.slot > 1


def test_results_need_an_unblinding(tmp_path):
    with pytest.raises(InputError, match="still blind"):
        session_results(play(new_session(tmp_path), second_wins).live)


def test_an_early_stop_gives_both_intervals_and_says_why_one_is_wider(tmp_path):
    results, said = opened(play(new_session(tmp_path), second_wins))
    (found,) = results.comparisons
    assert (found.winner, found.stopped_at, found.only_b, found.mcnemar_p) == ("candidate", 7, 7, 2 / 2**7)
    assert found.anytime_interval.high > found.difference_interval.high
    assert "candidate succeeds in more pairs than incumbent. The sequential rule stopped at pair 7" in said
    assert "It is wider because it holds whenever the session stops" in said
    assert "Safety interventions: incumbent 0, candidate 0." in said


def test_no_difference_shown_is_never_worded_as_equal(tmp_path):
    results, said = opened(play(new_session(tmp_path), lambda order: True))
    assert (results.decision, results.comparisons[0].stopped_at) == ("no_difference_shown", None)
    assert said.count("equal") == said.count("That does not show that they are equal.") == 1


@pytest.mark.parametrize(("harmed", "chance"), [(1, "could be chance"), (7, "is itself beyond chance")])
def test_a_winner_with_more_interventions_is_a_different_risk_profile(tmp_path, harmed, chance):
    session = new_session(tmp_path)
    trial_log = play(
        session, lambda o: second_wins(o) and ((True, "force_limit") if o.scene <= harmed else True)
    )
    assert "a different risk profile" in read_status(session.folder)["explanation"]
    said = opened(trial_log)[1]
    assert f"but with a different risk profile. It had {harmed} safety intervention" in said
    assert f"against 0; that gap {chance}" in said


def test_a_winner_with_graver_failures_is_too(tmp_path):
    def judge(order):
        mode = "collision" if second_wins(order) else "slip"
        return (second_wins(order) and order.scene > 1) or Score(outcome="failure", failure_mode=mode)

    assert (
        "It had 1 critical failure against 0" in opened(play(new_session(tmp_path, rubric=MODES), judge))[1]
    )


def test_partial_credit_is_worded_as_getting_further(tmp_path):
    session = new_session(tmp_path, rubric="---\nmilestones: [a, b, c, d]\n---\n", endpoint="milestones")
    results, said = opened(
        play(session, lambda order: Score(outcome="failure", milestones=order.policy.slot))
    )
    assert "candidate gets further in more pairs than incumbent" in said
    assert [each.mean_progress for each in results.policies] == [0.25, 0.5]


def test_a_preference_and_the_check_of_the_blind(tmp_path):
    session = new_session(tmp_path, endpoint="preference", blind_check_fraction=1)

    def knowing(run):
        order = session.allocation.order(run.opened.block, 0)
        return order.index(1 if run.owed_question == "preference" else 0)

    said = opened(play(session, lambda order: True, answer=knowing))[1]
    assert "candidate is preferred in more pairs than incumbent" in said
    assert "In pairs that tied: 7 of 7" in said


def test_a_beaten_policy_leaves_unnamed_and_the_rest_share_a_letter(tmp_path):
    session, slots = new_session(tmp_path, policies=THREE, drop_beaten=True, futility=False), Counter()
    trial_log = play(session, lambda order: slots.update([order.policy.slot]) or second_wins(order))
    assert slots == {1: 9, 2: 20, 3: 20}
    assert "roster_changed" in (record := session.folder.events.read_text()) and "poor" not in record
    results, said = opened(trial_log)
    assert [each.letters for each in results.policies] == ["b", "a", "a"]
    assert "poor left the session after block 9: it had been beaten." in said
    assert "Each of the 3 comparisons ran at alpha 0.0167" in said


def test_a_difference_is_shown_above_a_pair_that_bears_it_out(tmp_path):
    session = new_session(tmp_path, policies=["good", "as good", "bad"], comparisons="all_pairs")
    play(session, lambda order: order.policy.name != "bad")
    status = read_status(session.folder)
    pair = status["results"]["pair"]
    assert (status["decision"], pair["b"], pair["only_b"]) == ("difference", "trailing", 0)
    assert pair["mcnemar_p"] < 0.01


def test_a_ranking_that_reverses_in_one_condition_is_flagged_as_exploratory(tmp_path):
    conditions = [
        {"light": "bright", "part": "a"},
        {"light": "dim", "part": "a"},
        {"light": "bright", "part": "b"},
    ]
    session = new_session(tmp_path, conditions=conditions, trials_per_task_per_condition=5)
    results, said = opened(
        play(session, lambda order: second_wins(order) == (order.condition["light"] != "dim"))
    )
    (light,) = (each for each in results.exploratory.breakdowns if each.by == "light")
    assert [each.reversed for each in light.slices] == [[], [("candidate", "incumbent")]]
    assert "Exploratory: not declared in advance" in said


def test_voids_are_counted_per_policy_and_again_as_failures(tmp_path):
    void = cycle([Score(outcome="void", void_reason="fixture_fault"), True])
    results, said = opened(play(new_session(tmp_path), lambda order: second_wins(order) and next(void)))
    assert [each.voids for each in results.policies] == [0, 7]
    assert results.attempts == {"total": 21, "counted": 14, "void_after_start": 7}
    assert "With voids counted as failures, these pairs would have given no winner." in said


def test_drift_operators_and_running_first(tmp_path):
    session, attempts = new_session(tmp_path, stopping_rule="fixed"), count()
    for operator, most in (("day", 20), ("night", None)):
        play(session, None, 0).file(SignIn(operator))
        trial_log = play(session, lambda order: next(attempts) in range(0, 20, 2), most)
    explored = opened(trial_log)[0].exploratory
    assert (explored.drift.first.successes, explored.drift.second.successes) == (10, 0)
    assert (explored.running_first.first.successes, explored.running_first.p) == (10, 2 / 2**10)
    assert [each.by for each in explored.breakdowns] == ["time", "shift", "operator"]


def test_a_late_correction_and_an_early_unblinding_are_flagged(tmp_path):
    trial_log = play(new_session(tmp_path), second_wins, 4)
    failed = next(each for each in trial_log.state.attempts.values() if not each.success)
    trial_log.file(Correct(failed.ticket, Score(outcome="success"), "looked again"))
    said = opened(trial_log)[1]
    assert "The session has not ended, so this is no final verdict." in said
    assert "Unblinded before the end by engineer (ended)." in said
    late = "changed from failure to success (looked again), after its block's results were shown"
    assert (
        late in deviations(trial_log.session)[0].text and "1 correction came after results were shown" in said
    )


def test_one_policy_against_a_contracts_pass_rule(tmp_path):
    keys = {"policies": ["vendor"], "trials_per_task_per_condition": 50, "pass_rule": {"threshold": 0.8}}
    said = opened(play(new_session(tmp_path, **keys), lambda order: order.scene > 3))[1]
    assert (
        "vendor passes acceptance (a 95% lower bound of at least 80%): 47 of 50, 95% lower bound 83.8%"
        in said
    )


def test_failures_that_reruns_set_aside_make_a_pass_conditional(tmp_path):
    now, keys = [datetime.now(UTC)], {"comparisons": "none", "pass_rule": {"threshold": 0.8}}
    session = Session(new_session(tmp_path, **keys).folder, lambda: now[0])
    for _ in range(3):
        play(session, lambda order: False, 1)
        now[0] += timedelta(minutes=31)
    results = opened(play(session, lambda order: True))[0]
    assert [(each.successes, each.trials) for each in results.acceptance] == [(20, 20)] * 2
    assert sum(each.voids for each in results.acceptance) == 3
    assert "conditional" in [each.standing for each in results.acceptance]


def test_a_lead_that_later_pairs_undid_is_not_left_standing(tmp_path):
    session = new_session(tmp_path, trials_per_task_per_condition=50, pass_rule={"threshold": 0.3})
    said = opened(play(session, lambda order: second_wins(order) == (order.scene <= 9)))[1]
    assert "than incumbent only up to pair 8: the later pairs undid that lead" in said


@pytest.mark.parametrize("rule", ["fixed", "sequential"])
def test_a_policy_that_was_wrongly_out_is_judged_on_the_pairs_that_it_has(tmp_path, rule):
    keys = {"safety": {"drop_policy_on": {"any": 1}}, "stopping_rule": rule, "futility": False}
    session = new_session(tmp_path, policies=THREE, **keys)
    trial_log = play(session, second_wins, 3)
    ticket = next(each.ticket for each in session.state.attempts.values() if each.success)
    for change, most in ((1, 2), (-1, None)):
        trial_log.file(LogSafety("shield_veto", ticket, change, "wrong key"))
        trial_log = play(session, second_wins, most)
    found = opened(trial_log)[0].comparisons
    assert [each.closed_by for each in found] == ["winner", "winner", "pairs_missed"]


def test_a_pass_is_withheld_after_a_safety_halt(tmp_path):
    session = new_session(
        tmp_path, policies=["p"], pass_rule={"threshold": 0.5}, safety={"halt_on": {"any": 1}}
    )
    results, said = opened(play(session, lambda order: (True, "force_limit") if order.scene == 20 else True))
    assert (results.acceptance[0].standing, "it has not passed" in said) == ("withheld", True)
    assert read_status(session.folder)["results"]["rows"][0]["acceptance"] == {"withheld": 1}


def test_comparisons_that_an_unsafe_baseline_ended_are_not_put_down_to_the_rule(tmp_path):
    keys = {"comparisons": "against_baseline", "safety": {"drop_policy_on": {"any": 1}}}
    session = new_session(tmp_path, policies=THREE, **keys)
    play(session, lambda order: second_wins(order) or (False, "force_limit"))
    assert "reached the safety limit or was withdrawn" in read_status(session.folder)["explanation"]


def test_a_correction_after_unblinding_is_named_in_the_verdict(tmp_path):
    trial_log = play(new_session(tmp_path), second_wins)
    opened(trial_log)
    won = next(each for each in trial_log.state.attempts.values() if each.success)
    trial_log.file(Correct(won.ticket, Score(outcome="failure"), "looked again"))
    assert "1 correction came after unblinding" in opened(trial_log)[1]
