"""A verdict says when voids or later pairs cast doubt on it, and says no more than its counts carry."""

import json
from collections import Counter

import pytest
from scipy.stats import binomtest, fisher_exact

from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import page
from cellconsole.pages.text import results_lines
from cellconsole.results.build import session_results
from cellconsole.results.unblinded import unblind
from cellconsole.runner.commands import Correct
from cellconsole.session.events import Score
from cellconsole.session.status import read_status
from cellconsole.study.outcomes import policy_of
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.slow

VOID = Score(outcome="void", void_reason="fixture_fault")
FIXED = {"stopping_rule": "fixed"}
GOES_ON = {"trials_per_task_per_condition": 30, "pass_rule": {"threshold": 0.01}}


def scripted(**scripts):
    """Each policy's attempts in turn: 1 succeeds, 0 fails and v is void."""
    left = {name: iter(script) for name, script in scripts.items()}
    return lambda order: {"1": True, "0": False, "v": VOID}[next(left[order.policy.name])]


def opened(trial_log):
    unblind(trial_log.session, "engineer", "ended")
    return session_results(trial_log.live)


def reasons(results):
    return [(each.question, each.reason) for each in results.qualifications]


def claim(results):
    """The sentence that the report sets in bold."""
    return results.verdict[1].partition(". ")[0]


def test_lopsided_voids_qualify_a_winner_that_they_could_not_change(tmp_path):
    session = new_session(tmp_path, **FIXED)
    results = opened(play(session, scripted(incumbent="v0" * 14 + "0" * 6, candidate="1" * 20)))
    assert claim(results) == "candidate succeeds in more pairs than incumbent, but voids put that in doubt"
    assert "incumbent had 14 voids after the start and candidate 0" in results.verdict[1]
    assert f"<b>{claim(results)}.</b>" in page(session_report(session))
    printed = json.loads(cli("results", session.folder.path, "--json").stdout)
    assert printed["qualifications"] == [
        {
            "question": "comparison",
            "reason": "lopsided_voids",
            "policies": ["incumbent", "candidate"],
            "scenario": None,
            "voids": [14, 0],
            "p": pytest.approx(binomtest(0, 14).pvalue),
            "winner": None,
        }
    ]


def test_one_void_qualifies_a_stop_that_rests_on_it(tmp_path):
    results = opened(play(new_session(tmp_path), scripted(incumbent="0" * 7, candidate="v" + "1" * 7)))
    assert reasons(results) == [("comparison", "voids_change_verdict")]
    assert claim(results).endswith("but voids put that in doubt")
    assert "these pairs would have given no winner" in results.verdict[1]


def test_voids_that_hide_a_difference_qualify_its_absence(tmp_path):
    judge = scripted(incumbent="1" * 20, candidate="v1" * 14 + "1" * 6)
    results = opened(play(new_session(tmp_path, **FIXED), judge))
    assert [(each.reason, each.winner) for each in results.qualifications] == [
        ("lopsided_voids", None),
        ("voids_change_verdict", "incumbent"),
    ]
    assert claim(results).startswith("No difference was shown") and "in doubt" in claim(results)


@pytest.mark.parametrize("voids", [1, 8], ids=["one each", "one fault that lasted"])
def test_voids_that_could_be_chance_and_change_nothing_are_only_counted(tmp_path, voids):
    judge = scripted(incumbent="v" * voids + "0" * 20, candidate="1v" + "1" * 19)
    results = opened(play(new_session(tmp_path, **FIXED), judge))
    assert (results.qualifications, claim(results)) == ([], "candidate succeeds in more pairs than incumbent")
    assert f"Voids after the start: incumbent {voids}, candidate 1." in results.verdict


def test_only_the_comparisons_of_the_voided_policy_are_qualified(tmp_path):
    session = new_session(tmp_path, policies=["a", "b", "c"], comparisons="all_pairs", **FIXED)
    results = opened(play(session, scripted(a="1" * 20, b="0" * 20, c="v0" * 20)))
    assert [each.policies for each in results.qualifications] == [["a", "c"], ["b", "c"]]
    assert ["in doubt" in each for each in results.verdict[2:5]] == [False, True, True]


def test_a_conditional_pass_is_a_qualification(tmp_path):
    session = new_session(tmp_path, policies=["p"], pass_rule={"threshold": 0.8})
    (found,) = opened(play(session, scripted(p="vv" + "1" * 20))).qualifications
    assert (found.question, found.policies, found.scenario, found.voids) == ("acceptance", ["p"], "tray", [2])


@pytest.mark.parametrize(("voids", "doubted"), [(1, False), (14, True)])
def test_a_screen_that_only_voids_let_a_policy_survive(tmp_path, voids, doubted):
    session = new_session(tmp_path, policies=["p"], screen={"floor": 0.6})
    results = opened(play(session, scripted(p="v" * voids + "10" * 10)))
    assert results.policies[0].screen == "not_rejected"
    assert reasons(results) == [("screen", "voids_change_verdict")] * doubted
    assert ("in doubt" in claim(results)) == doubted


def test_a_canary_is_qualified_by_its_voids(tmp_path):
    session = new_session(tmp_path, trials_per_task_per_condition=60, canary={"fraction": 0.3})
    results = opened(play(session, scripted(incumbent="1" * 60, candidate="v1" * 60)))
    assert reasons(results) == [("canary", "lopsided_voids"), ("canary", "voids_change_verdict")]
    jobs = results.canary.candidate.trials
    assert results.qualifications[0].p == pytest.approx(fisher_exact([[jobs, 0], [0, 60 - jobs]]).pvalue)
    assert (
        claim(results) == "No regression was detected for candidate in 60 jobs, but voids put that in doubt"
    )


def test_a_rollback_that_the_incumbents_voids_brought_about(tmp_path):
    session = new_session(tmp_path, trials_per_task_per_condition=60, canary={"fraction": 0.3})
    results = opened(play(session, scripted(incumbent="v1" * 60, candidate="0" * 60)))
    assert ("canary", "voids_change_verdict") in reasons(results)
    assert "candidate would not have been rolled back" in results.verdict[1]


@pytest.mark.parametrize("display", ["masked", "sealed"])
def test_the_masked_view_is_the_same_whoever_had_the_voids(tmp_path, display):
    seen = []
    for name, scripts in (("lopsided", ("v0" * 20, "1" * 20)), ("even", ("v00" * 10, "1v1" * 10))):
        session = new_session(tmp_path / name, display=display, **FIXED)
        trial_log = play(session, scripted(incumbent=scripts[0], candidate=scripts[1]))
        report = session_report(session)
        seen.append((report.verdict, report.status))
        assert bool(opened(trial_log).qualifications) == (name == "lopsided")
    assert seen[0] == seen[1]


def test_a_correction_that_moves_the_stop_back_does_not_claim_a_tied_table(tmp_path):
    session = new_session(tmp_path, futility=False)
    trial_log = play(session, scripted(incumbent="0" * 7 + "1" * 7, candidate="1" * 6 + "0" * 8), 28)
    (ticket,) = (
        each.ticket
        for each in session.state.runs[sorted(session.state.runs)[6]].trials
        if policy_of(each, session.allocation) == 1
    )
    trial_log.file(Correct(ticket, Score(outcome="success"), "looked again"))
    play(session, None, 0)
    status = read_status(session.folder)
    assert [(row["successes"], row["trials"]) for row in status["results"]["rows"]] == [(7, 14)] * 2
    assert (status["decision"], status["headline"]) == ("difference", "STOP: THE LEAD DID NOT HOLD")
    assert "wins more pairs" not in status["explanation"]
    assert "Verdict: STOP: THE LEAD DID NOT HOLD" in page(session_report(session))
    assert reasons(opened(trial_log)) == [("comparison", "lead_not_held")]


@pytest.mark.parametrize(("lost", "held"), [(1, True), (7, False), (22, False)])
def test_a_lead_holds_only_while_all_the_pairs_bear_it_out(tmp_path, lost, held):
    session = new_session(tmp_path, **GOES_ON)
    tied = "1" * (22 - lost)
    judge = scripted(incumbent="0" * 8 + "1" * lost + tied, candidate="1" * 8 + "0" * lost + tied)
    trial_log = play(session, judge)
    assert ("wins more pairs" in read_status(session.folder)["explanation"]) == held
    assert ("do not rely on it" not in claim(opened(trial_log))) == held


def test_a_sealed_status_claims_only_the_decision_whatever_the_later_pairs(tmp_path):
    said = set()
    for name, later in (("held", "01"), ("undone", "10")):
        session = new_session(tmp_path / name, display="sealed", **GOES_ON)
        play(session, scripted(incumbent="0" * 8 + later[0] * 22, candidate="1" * 8 + later[1] * 22))
        status = read_status(session.folder)
        said.add(f"{status['headline']} {status['explanation']}")
    (only,) = said
    assert "wins more pairs" not in only


def test_a_lead_that_came_after_a_stop_for_futility_is_pointed_out(tmp_path):
    session = new_session(tmp_path, **GOES_ON | {"trials_per_task_per_condition": 100})
    trial_log = play(
        session, scripted(incumbent="01" * 5 + "1" * 70 + "0" * 20, candidate="10" * 5 + "1" * 90)
    )
    status, results = read_status(session.folder), opened(trial_log)
    assert (results.comparisons[0].closed_by, reasons(results)) == ("futility", [("comparison", "late_lead")])
    assert "later pairs" in status["explanation"] and "later pairs" in claim(results)


def test_a_winner_on_preference_that_succeeds_less_is_said_to(tmp_path):
    session = new_session(tmp_path, endpoint="preference")
    trial_log = play(
        session,
        lambda order: order.policy.name == "incumbent",
        answer=lambda run: session.allocation.order(run.opened.block, 0).index(1),
    )
    assert claim(opened(trial_log)).endswith("than incumbent, but succeeds in fewer (0 to 7)")


def test_a_question_that_a_departure_left_open_is_not_called_answered(tmp_path):
    keys = {"pass_rule": {"threshold": 0.5}, "safety": {"drop_policy_on": {"any": 1}}}
    session = new_session(tmp_path, policies=["a", "b", "c"], comparisons="none", **keys)
    play(session, lambda order: order.policy.name != "c" or (True, "force_limit"))
    status = read_status(session.folder)
    assert {"incomplete": 1} in [row["acceptance"] for row in status["results"]["rows"]]
    assert "is answered" not in status["explanation"]


@pytest.mark.parametrize(("lost", "said"), [(1, False), (5, False), (6, True)])
def test_a_reversal_is_worded_only_beyond_chance(tmp_path, lost, said):
    session, runs = new_session(tmp_path, tasks=["tray", "peg"], **FIXED), Counter()

    def judge(order):
        runs[key := (order.policy.name, order.task)] += 1
        return key == ("candidate", "tray") or (key == ("incumbent", "peg") and runs[key] <= lost)

    text = " ".join(" ".join(results_lines(opened(play(session, judge)), full=True)).split())
    sentence = f"The ranking reverses for task peg: incumbent leads candidate there, by {lost} pair"
    assert (sentence in text, sentence in page(session_report(session))) == (said, said)


@pytest.mark.parametrize(
    ("hard", "said"), [("a,hard,0,1\nb,hard,1,1", False), ("a,hard,0,9\nb,hard,9,9", True)]
)
def test_so_is_one_in_recorded_trials(tmp_path, hard, said):
    (file := tmp_path / "r.csv").write_text(
        f"policy,task,successes,trials\na,easy,80,90\nb,easy,9,90\n{hard}\n"
    )
    done = cli("analyze", file)
    assert (done.returncode, "ranking reverses" in done.stdout) == (0, said)
