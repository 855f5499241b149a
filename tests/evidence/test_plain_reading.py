"""The verdict, the report and the grading commands, read as a newcomer reads them."""

import re

import pytest

from cellconsole.grading.bundle.choice import choose
from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import page, write_report
from cellconsole.pages.text import results_lines
from cellconsole.results.deviations import deviations
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.session.state import Correction
from cellconsole.study.shapes import Slice, rate
from cellconsole.study.wording import figures, verdicts
from cellconsole.util.errors import InputError
from cellconsole.util.plain_text import wrapped
from tests.evidence.evidence_sessions import filming, finish, grade, trials_of
from tests.evidence.footage import done, filmed_session
from tests.sessions import cli, new_session, play

THREE = [{"name": name, "slot": slot} for slot, name in enumerate(("alpha", "bravo", "charlie"), 1)]
GRADED = {"grader": "independent", "qa_rescore_fraction": 0.25, "max_grader_discrepancy": 0.05}


def test_a_comparison_gives_its_score_at_the_close_and_over_all_pairs(tmp_path):
    """alpha always fails. bravo and charlie tie for long, and charlie fails the last pairs."""
    rule = {"statistic": "wilson_lower_bound", "threshold": 0.1}
    session = new_session(tmp_path, policies=THREE, trials_per_task_per_condition=30, pass_rule=rule)

    def judge(order):
        name = order.policy.name
        return name == "bravo" or (name == "charlie" and len(session.state.completed) < 28)

    report = session_report(finish(session, judge))
    won, _, tied = report.results.comparisons
    assert won.closed_at < tied.closed_at < 29
    assert (won.wins_at_close, tied.wins_at_close) == ((0, won.closed_at), (0, 0))
    said = " ".join(report.verdict)
    assert f"stood {won.closed_at} to 0. Over all 30 pairs that were run, it stands 30 to 0." in said
    assert f"bravo and charlie (0 pairs won to 0, of {tied.closed_at})." in said
    assert "unlikely. Over all 30 pairs that were run, it stands 2 to 0." in said
    assert f"at pair {tied.closed_at}; the figures cover all 30 pairs" in page(report)


def test_comparisons_are_treated_alike_and_the_caution_stands_once(tmp_path):
    session = new_session(tmp_path, policies=THREE, trials_per_task_per_condition=1)
    report = session_report(finish(session, lambda order: order.policy.name == "alpha"))
    html, text = page(report), " ".join(results_lines(report.results, full=True))
    assert html.count("<b>No difference was shown between") == 3
    assert html.count("not show that") == text.count("not show that") == 1
    assert "(1 pair won to 0, of 1)" in html and not re.search(r"\b1 (pair|trial)s", html + text)
    with pytest.raises(InputError, match="browser and print"):
        write_report(report, tmp_path / "r.PDF")
    assert not (tmp_path / "r.PDF").exists()


def test_a_reversal_has_its_counts_and_no_doubled_word():
    part = {"policies": [rate("a", 1, 4), rate("b", 2, 4)], "reversed": [("a", "b")]}
    assert [*verdicts.reversals("shift", Slice(label="shift 1", reversed_pairs=[(0, 1)], **part))] == [
        "The ranking reverses for shift 1: b leads a there, by 1 pair to 0."
    ]
    assert [*verdicts.reversals("task", Slice(label="peg", **part))] == [
        "The ranking reverses for task peg: b leads a there, by 2 of 4 against 1 of 4."
    ]


def test_times_have_one_form_and_a_p_value_stays_whole():
    assert [figures.seconds(each) for each in (1.5, 1.52, 0.02)] == ["1.5 s", "1.5 s", "under 0.1 s"]
    for width in range(14, 40):
        assert any("p = 1.000" in line for line in wrapped("neither 3; exact McNemar p = 1.000", width))


def test_a_replay_speaks_of_no_plan(tmp_path):
    (path := tmp_path / "trials.csv").write_text("old,new\n" + "1,0\n0,1\n" * 4)
    said = " ".join(cli("analyze", path, "--sequential", "--no-futility").stdout.split())
    assert "(4 pairs won to 4, of 8). The replay reached the last recorded pair." in said


def test_a_crash_and_an_unseen_end_are_deviations(tmp_path):
    session = new_session(tmp_path)
    opened = ev.ConsoleOpened(software="1", simulated=True, blind=True, sampled=False, cameras=())
    session.record(opened, ev.ConsoleClosed(), opened)
    play(session, lambda order: True, 2)
    assert deviations(session) == []
    ticket = trials_of(session)[0].ticket
    session.record(opened, ev.EpisodeEnded(ticket=ticket, ending="finished"))
    crash, unseen = deviations(session)
    assert (crash.kind, crash.event) == ("console_crash", session.state.consoles[2].n)
    assert unseen.text == f"{ticket} counts, although the console did not see its episode end."


def test_repeated_deviations_take_one_line_and_hide_no_other(tmp_path):
    session = new_session(tmp_path)
    opened = ev.ConsoleOpened(software="1", simulated=True, blind=True, sampled=False, cameras=())
    session.record(*[opened] * 26)
    play(session, lambda order: True, 2)
    session.record(ev.EpisodeEnded(ticket=trials_of(session)[0].ticket, ending="finished"))
    unblind(session, "engineer-1", "too early")
    text = "\n".join(results_lines(session_report(session).results, 200, full=True))
    assert text.partition("\nDeviations")[2].count("opened again") == 1 and "a power cut. (25 times)" in text
    assert "did not see its episode end" in text and "more; --json" not in text


def test_an_intervention_taken_back_between_episodes_is_worded(tmp_path):
    session = new_session(tmp_path)
    event = ev.SafetyLogged(kind="emergency_stop", source="operator", count=-1, reason="wrong key")
    session.state.corrections.append(Correction(event, None, False))
    assert [each.text for each in deviations(session)] == [
        "An emergency stop was taken off the time between episodes (wrong key)."
    ]


def test_the_rubrics_questions_are_tallied_and_a_wide_disagreement_is_said(tmp_path):
    rubric = "---\nquestions: [Was the tray moved?]\n---\nIn the tray.\n"
    keys = {"trials_per_task_per_condition": 4, "stopping_rule": "fixed"}
    session = new_session(tmp_path, rubric=rubric, scoring={"grader": "independent"}, **keys)
    play(session, lambda order: order.policy.name == "candidate", clips=filming(session))
    grades = [ev.Grade(ticket=t.ticket, outcome="success", answers=(t.success,)) for t in trials_of(session)]
    session.record(
        ev.BundleExported(bundle=1, stage="first", trials=8, key="0" * 64),
        ev.Graded(bundle=1, grader="grader-1", grades=tuple(grades), counts=True),
    )
    unblind(session, "engineer-1", "the end")
    report = session_report(session)
    yeses = [policy.answers["Was the tray moved?"] for policy in report.results.policies]
    assert [(each.count, each.of) for each in yeses] == [(0, 4), (4, 4)]
    text = "\n".join(results_lines(report.results, 200, full=True))
    assert re.search(r"Was the tray moved\?\n.*\n +candidate .* 4 of 4 +100.0% +51.0% to 100.0%", text)
    assert "Grader and operator disagreed on success in 4 of 8, 50.0%" in " ".join(report.verdict)
    assert re.search(r"tray moved\?</th>.*?0 of 4.*?4 of 4", page(report), re.DOTALL)
    assert "<th>Scored twice</th><td>0 of 8 trials</td>" in page(report)


def test_grades_status_is_brief_and_the_rescore_comes_before_adjudication(tmp_path):
    keys = {"tasks": list("abcd"), "trials_per_task_per_condition": 2, "stopping_rule": "fixed"}
    session = new_session(tmp_path, scoring=GRADED, **keys)
    play(session, lambda order: True, clips=filming(session))
    trials = trials_of(session)
    grade(session, "first", "grader-1", trials)
    grade(session, "second", "grader-2", trials, flipping=trials[:1])
    with pytest.raises(InputError, match="4 rescores must come before any adjudication"):
        choose(session, "adjudication", only_new=False)
    (tmp_path / "rescore.zip").touch()
    lines = cli("grades", "status", session.folder.path, cwd=tmp_path).stdout.splitlines()
    assert len(lines) <= 20 and lines[-1].endswith("--stage rescore --out rescore-2.zip")
    assert "    Scored twice: 16 of 16 trials" in lines
    assert "Grader and operator disagreed" not in " ".join(lines)


def test_a_late_bundle_is_warned_of_and_an_import_ends_with_what_it_stored(tmp_path):
    keys = {"trials_per_task_per_condition": 1, "rubric": None, "scoring": {"grader": "independent"}}
    session = filmed_session(tmp_path, **keys)
    unblind(session, "engineer-1", "too early")
    home, sheet = session.folder.path, tmp_path / "late/sheet.csv"
    assert "will list these grades as a deviation" in done("export", home, "--out", sheet.parent)
    sheet.write_text(sheet.read_text("utf-8").replace(",,,,", ",success,,grader-1,"), "utf-8")
    assert cli("grades", "import", home, sheet).stdout.splitlines()[-3:] == [
        "Stored 2 grades by grader-1 for bundle 1 (first).",
        "Next:",
        f"  cellconsole report {home}",
    ]
