"""What grades do to a session: agreement, rescoring, adjudication and the stop."""

import json
import re
from collections import Counter

import pytest
from scipy.stats import binomtest

from cellconsole.runner.steps import Step
from cellconsole.session import events as ev
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.study.grading import grading
from cellconsole.util.errors import InputError
from tests.evidence.footage import (
    INDEPENDENT,
    RUBRIC,
    as_operator,
    candidate_wins,
    done,
    export,
    filmed_session,
    filming,
    grade,
    opposite,
    saved_file,
    watch,
)
from tests.manual import run_page
from tests.rig import Rig
from tests.sessions import play
from tests.support import until

pytestmark = pytest.mark.slow

EARLY = {"stopping_rule": "sequential", "trials_per_task_per_condition": 20}


def results(session):
    done("unblind", session.folder.path, "--by", "engineer-1", "--reason", "graded")
    return json.loads(done("results", session.folder.path, "--json")), done("results", session.folder.path)


def successes(found):
    return {each["name"]: each["successes"] for each in found["policies"]}


def scenario(trial):
    return trial.run.opened.scenario


def test_agreement_matches_a_table_worked_out_on_paper(tmp_path):
    scoring = {"grader": "independent", "qa_rescore_fraction": 1}
    session = filmed_session(tmp_path, rubric=RUBRIC, scoring=scoring, trials_per_task_per_condition=5)

    def grader(passes, far):
        return lambda trial: (
            {"answers": [True]}
            | (
                {"outcome": "success"}
                if trial.number in passes
                else {"outcome": "failure", "milestones": 3 if trial.number in far else 0}
            )
        )

    grade(session, "first", "grader-1", grader({1, 2, 3, 4, 5, 6}, ()))
    grade(session, "second", "grader-2", grader({1, 2, 3, 4, 7}, {10}))
    line = json.loads(done("grades", "status", session.folder.path, "--json"))["grading"]["overall"]
    between = line["between_graders"]
    # They agree on 7 of 10, and chance gives 0.6 * 0.5 + 0.4 * 0.5.
    assert between["kappa"] == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    for kind, count in (("on_success", 3), ("on_rubric", 4)):
        assert (between[kind]["count"], between[kind]["of"]) == (count, 10)
        assert between[kind]["wilson"] == pytest.approx(binomtest(count, 10).proportion_ci(method="wilson"))
    # In each of the five pairs, the operator gave one success, and the first grader two or none.
    assert line["against_operator"]["on_success"]["count"] == 5
    assert line["owed"] == {"first": 0, "second": 0, "rescore": 0, "adjudication": 4}
    assert not re.search("incumbent|candidate", done("grades", "status", session.folder.path))
    assert "the graders disagreed on success in 3 of 10" in results(session)[1]


def test_a_scenario_over_the_limit_is_scored_again_once_and_never_run_again(tmp_path):
    session = filmed_session(tmp_path, tasks=["tray", "bin"])
    grade(session, "first", "grader-1", lambda each: opposite(each) if scenario(each) else as_operator(each))
    sample = set(watch(session, export(session, "second")).values())
    assert Counter(map(scenario, sample)) == {0: 4, 1: 4}
    assert set(watch(session, export(session, "second")).values()) == sample

    grade(session, "second", "grader-2")
    assert [(each.rescored, each.owed["rescore"]) for each in grading(session).scenarios] == [
        (False, 0),
        (True, 8),
    ]
    assert "--stage rescore" in done("grades", "status", session.folder.path)
    assert grade(session, "rescore", "grader-3").stored == 8
    with pytest.raises(InputError, match="No scenario is waiting"):
        export(session, "rescore")
    assert play(session, candidate_wins).scheduler.next() is None and len(session.state.attempts) == 16

    assert not grading(session).final
    grade(session, "adjudication", "grader-4", lambda each: "success" if scenario(each) else None)
    found, said = results(session)
    assert successes(found) == {"incumbent": 4, "candidate": 8}
    assert found["grading"]["final"] and "1 scenario was rescored, once" in said
    assert (
        "could explain the lead of candidate over incumbent, 4 successes in 8 pairs" in said
        and "Provisional" not in said
    )


def test_a_discrepancy_at_the_limit_is_only_adjudicated(tmp_path):
    session = filmed_session(tmp_path, scoring=INDEPENDENT | {"max_grader_discrepancy": 0.25})
    grade(session, "first", "grader-1")
    odd = next(iter(watch(session, export(session, "second")).values()))
    grade(session, "second", "grader-2", lambda each: opposite(each) if each is odd else as_operator(each))
    assert grading(session).overall.owed == {"first": 0, "second": 0, "rescore": 0, "adjudication": 1}
    assert list(watch(session, export(session, "adjudication")).values()) == [odd]
    grade(session, "adjudication", "grader-3")
    assert "no larger than" not in results(session)[1]


def test_the_operators_scores_stand_where_the_protocol_says_so(tmp_path):
    session = filmed_session(tmp_path, scoring={"qa_rescore_fraction": 0.5})
    grade(session, "second", "grader-1", opposite)
    assert grading(session).overall.between_graders.on_success.count == 4
    assert successes(results(session)[0]) == {"incumbent": 0, "candidate": 4}


def test_no_grade_undoes_a_safety_stop_and_an_unjudged_trial_is_owned_up_to(tmp_path):
    def judge(order):
        return (ev.Score(outcome="failure"), "protective_stop") if order.attempt == 1 else False

    session = filmed_session(tmp_path, judge, scoring={"grader": "independent"})
    stored = grade(
        session, "first", "grader-1", lambda each: "cannot_judge" if each.number == 2 else "success"
    )
    assert stored.overruled == 1
    grade(session, "adjudication", "grader-2", lambda each: "cannot_judge")
    found, said = results(session)
    assert sum(successes(found).values()) == 6
    assert {"grade_overruled", "missing_grade"} <= {each["kind"] for each in found["deviations"]}
    assert "Only 7 of 8 trials could be graded" in said


def test_grades_that_confirm_a_stop_make_it_final(tmp_path):
    session = filmed_session(tmp_path, scoring={"grader": "independent"}, **EARLY)
    assert read_status(session.folder)["explanation"].startswith("Provisional until graded.")
    grade(session, "first", "grader-1")
    status = read_status(session.folder)
    assert status["decision"] == "difference" and "Provisional" not in status["explanation"]


def two_pairs_tied(trial):
    return "success" if trial.number <= 4 else as_operator(trial)


def test_grades_that_do_not_confirm_a_stop_let_the_session_go_on(tmp_path):
    session = filmed_session(tmp_path, scoring={"grader": "independent"}, **EARLY)
    pairs = len(session.state.completed)
    assert session.state.decision == "difference" and pairs < 20
    path = saved_file(session, export(session), "grader-1", two_pairs_tied)
    said = done("grades", "import", session.folder.path, path)
    assert "did not confirm an earlier decision" in said and "cellconsole run --session" in said
    assert read_status(session.folder)["decision"] == "continue"

    session = Session(session.folder)
    play(session, candidate_wins, clips=filming(session))
    assert grade(session, "first", "grader-1").stored == 2 * (len(session.state.completed) - pairs) > 0
    found, _ = results(session)
    assert found["comparisons"][0]["stopped_at"] == len(session.state.completed)
    assert [each["kind"] for each in found["deviations"]] == ["stop_withdrawn"]
    done("verify", session.folder.path)


def test_a_running_console_lets_clips_out_and_takes_grades_in(tmp_path):
    rig = Rig(tmp_path, cameras=1, scoring={"grader": "independent"}, **EARLY)
    with rig:
        rig.close()
        earlier = Session(rig.folder)
        play(earlier, candidate_wins, clips=filming(earlier))
        rig.open()
        rig.wait(Step.STOP)
        outside = Session(rig.folder)
        path = saved_file(outside, export(outside), "grader-1", two_pairs_tied)
        assert "Decision: CONTINUE" in done("grades", "import", rig.folder.path, path)
        rig.confirm()
        assert "did not confirm" in rig.wait(Step.RESET).status["explanation"]
        assert not rig.robot.motions
        assert rig.folder.events.read_text().count('"decision":"continue"') == 1

        tickets = {rig.trial(), rig.trial()}
        until(lambda: not rig.state.unfinished)
        rig.wait(Step.RESET)
        rig.ready()
        said = done("export", rig.folder.path, "--new", "--out", tmp_path / "new")
        assert "with 2 trials" in said
        until(lambda: len(rig.state.bundles) == 2)
        keys = [json.loads(each.read_text()) for each in rig.folder.sealed.glob("bundles/*")]
        assert tickets in [set(each["tickets"].values()) for each in keys]
        assert rig.view.step is Step.START
    done("verify", rig.folder.path)


def test_the_manuals_commands_run(tmp_path):
    printed = run_page("how-to/grade-the-clips.md", tmp_path)
    assert "Still owed: 6 first grades, 3 second grades" in printed


def test_a_critical_failure_that_only_the_operator_saw_is_in_the_verdict(tmp_path):
    def judge(order):
        return ev.Score(outcome="failure", milestones=1, failure_mode="hit the fixture")

    def graded(trial):
        mode = "missed grasp" if trial.number == 1 else "hit the fixture"
        return {"outcome": "failure", "milestones": 1, "failure_mode": mode, "answers": [True]}

    session = filmed_session(tmp_path, judge, rubric=RUBRIC, scoring={"grader": "independent"})
    grade(session, "first", "grader-1", graded)
    found, said = results(session)
    (deviation,) = found["deviations"]
    assert "(hit the fixture), and the grade that counts says missed grasp" in deviation["text"]
    assert "The operator logged 1 critical failure that the grades do not count" in said


def test_grades_after_unblinding_are_in_the_verdict(tmp_path):
    session = filmed_session(tmp_path, scoring={"grader": "independent"})
    assert "after unblinding" not in results(session)[1]
    grade(session, "first", "grader-1")
    assert "Grades were imported after unblinding" in results(session)[1]
