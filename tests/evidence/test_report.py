"""What the validation report says, as a page and as JSON."""

import html
import json
import re

import pytest
from scipy.stats import binomtest

from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import page, write_report
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.util.errors import InputError
from tests.evidence.evidence_sessions import (
    RUBRIC,
    at_rates,
    filming,
    finish,
    grade,
    graded_session,
    trials_of,
)
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.slow

PLANTED = [
    {"name": "zq-walrus", "slot": 31337, "checkpoint": "zq-step-9"},
    {"name": "zq-heron", "slot": 27183},
    {"name": "zq-newt", "slot": 16180},
]


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def passages(session):
    """The text of every row and paragraph of the page."""
    found = re.findall(r"<(tr|p)\b[^>]*>(.*?)</\1>", page(session_report(session)), re.DOTALL)
    return [words(inside) for _, inside in found]


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    """The operator scores 47 of 50, a grader agrees, and a second grader agrees on 13."""
    session = new_session(
        tmp_path_factory.mktemp("accepted"),
        rubric=RUBRIC,
        policies=[{"name": "vendor", "slot": 1}],
        trials_per_task_per_condition=50,
        pass_rule={"statistic": "wilson_lower_bound", "confidence": 0.95, "threshold": 0.8},
        scoring={"grader": "independent", "qa_rescore_fraction": 0.25, "max_grader_discrepancy": 0.05},
    )
    outcomes = iter([False] * 3 + [True] * 47)
    play(session, lambda order: next(outcomes), clips=filming(session))
    grade(session, "first", "grader-1", trials_of(session))
    grade(session, "second", "grader-2", trials_of(session)[::4])
    unblind(session, "engineer-1", "graded")
    return session


def test_the_verdict_comes_first_and_then_the_auditors_line(accepted):
    said = passages(accepted)
    line = said.index("tray vendor 47 of 50 83.8% rubric v3 13 of 50 0 of 13 (0.0% to 22.8%) 80% pass")
    assert "95% lower bound" in said[line - 1]
    assert any(each.startswith("vendor passes acceptance") for each in said[:line])
    assert "SIMULATED" in said[2]


def test_the_json_has_the_same_line_and_the_head(accepted, tmp_path):
    done = cli("report", accepted.folder.path, "--json", "--out", tmp_path / "report.json")
    report = json.loads(done.stdout)
    assert report == json.loads((tmp_path / "report.json").read_bytes())
    (line,) = report["lines"]
    assert (line["successes"], line["trials"], line["standing"]) == (47, 50, "pass")
    assert line["lower_bound"] == pytest.approx(binomtest(47, 50).proportion_ci(method="wilson").low)
    assert (line["scored_twice"]["count"], line["discrepancy"]["count"]) == (13, 0)
    last = json.loads(accepted.folder.events.read_bytes().splitlines()[-1])
    assert (report["format"], report["simulated"], report["record"]["head"]) == (1, True, last["hash"])


@pytest.mark.parametrize("unblinded", [False, True])
def test_no_rate_stands_without_its_count_and_interval(tmp_path, unblinded):
    keys = {"policies": PLANTED, "tasks": ["tray", "bin"], "scoring": {"qa_rescore_fraction": 0.25}}
    session = new_session(tmp_path, trials_per_task_per_condition=8, **keys)
    play(session, at_rates(session, [0.4, 0.6, 0.8]), clips=filming(session))
    grade(session, "second", "grader-2", trials_of(session)[::3], flipping=trials_of(session)[:1])
    if unblinded:
        unblind(session, "engineer-1", "ended")
    said = passages(session)
    # The auditor's lines give a count and a lower bound. Settings, such as 95%, have no decimal.
    rated = [each for each in said if re.search(r"\d\.\d%", each) and "no rubric written" not in each]
    assert len(rated) > 5
    for each in rated:
        intervals = re.findall(r"\d\.\d% to \d+\.\d%", each)
        rates = len(re.findall(r"\d\.\d%", each)) - 2 * len(intervals)
        assert len(re.findall(r"\d of \d", each)) >= len(intervals) >= max(rates, 1), each


@pytest.mark.parametrize("display", ["masked", "sealed"])
@pytest.mark.parametrize("most", [0, 20, None])
def test_a_blind_report_gives_away_no_name_or_slot(tmp_path, display, most):
    session = new_session(tmp_path, policies=PLANTED, display=display, drop_beaten=True)
    play(session, at_rates(session, [0.05, 0.5, 1]), most)

    def leaks():
        report = session_report(session)
        both = re.sub("[0-9a-f]{16,}|0\\.\\d+", "", page(report) + json.dumps(report.to_dict()))
        return set(re.findall("zq-[a-z]+|31337|27183|16180", both))

    assert not leaks()
    assert ("leading" in page(session_report(session))) == (display == "masked" and most != 0)
    unblind(session, "engineer-1", "to see")
    assert len(leaks()) == 7


def test_a_sealed_report_does_not_depend_on_the_order(tmp_path):
    def told(secret):
        session = new_session(tmp_path / secret.decode(), secret, display="sealed", stopping_rule="fixed")
        outcomes = iter([True, False, True, True, False] * 5)
        play(session, lambda order: next(outcomes), 25)
        return [re.sub(r"[0-9a-f]{16,}|[\d-]+ [\d:]+ UTC", "", each) for each in passages(session)]

    assert told(b"one") == told(b"other")


def test_every_deviation_is_listed_and_the_attempts_add_up(tmp_path):
    session = new_session(tmp_path, scoring={"grader": "independent"}, void_reasons=["wrong_part"])
    play(session, lambda order: True, 4, clips=filming(session))
    play(session, lambda order: ev.Score(outcome="void", void_reason="wrong_part"), 1)
    first, second, *_, void = session.state.attempts
    session.record(
        ev.Corrected(ticket=first, score=ev.Score(outcome="failure"), reason="wrong key"),
        ev.CameraMoved(camera="front"),
    )
    (session.folder.clips / f"{second}.front.mp4").unlink()
    unblind(session, "engineer-1", "a deadline")
    play(session, lambda order: True, 1)
    said = "\n".join(passages(session))
    for expected in (
        "Unblinded before the end by engineer-1 (a deadline).",
        "1 score came after unblinding.",
        f"{first} was changed from success to failure (wrong key)",
        f"{void} is void: wrong part.",
        f"{second}'s clip from front is no longer there.",
        "The camera front was moved or swapped.",
        "The operator's score stands for 4 trials: not yet graded.",
        "The session has not ended, so this is no final verdict.",
        "Attempts 6\n",
        "Void after the robot had moved − 1\n",
        "In a block that is not complete − 1\nTrials counted 4",
    ):
        assert expected in said


def test_second_grades_and_an_adjudication_reach_the_report(tmp_path):
    said = passages(graded_session(tmp_path))
    assert "Adjudicated 1 trial" in said
    assert "Adjudications by grader-3" in said
    assert any(re.match(r"The two scorers differ on success in 1 of .* kappa", each) for each in said)


def test_a_login_in_a_policys_address_is_withheld(tmp_path):
    policies = [{"name": "served", "url": "ws://robot:zq-password@127.0.0.1:8000"}]
    report = session_report(finish(new_session(tmp_path, policies=policies), lambda order: True, 1))
    assert "127.0.0.1:8000" in page(report)
    assert "zq-password" not in page(report) + json.dumps(report.to_dict())


def test_only_a_report_is_written_over(accepted, tmp_path):
    report, log = session_report(accepted), accepted.folder.events.read_bytes()
    for name in ("report.html", "report.json") * 2:
        write_report(report, tmp_path / name)
    (own := tmp_path / "own.html").write_text("My own page.")
    for out in (accepted.folder.events, own, tmp_path):
        with pytest.raises(InputError, match="Name another"):
            write_report(report, out)
    assert accepted.folder.events.read_bytes() == log
