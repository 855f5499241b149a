"""No worse, faster and accepted sooner, from the protocol to the gate."""

import json
import random
from xml.etree import ElementTree

import pytest

from cellconsole import api
from cellconsole.runner.commands import Correct
from cellconsole.session.events import Score
from cellconsole.session.status import read_status
from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError
from tests.evidence.footage import done
from tests.sessions import TWO, cli, new_session, play, write_protocol

NO_WORSE = {"no_worse": {"margin": 0.2}, "trials_per_task_per_condition": 50}
ALONE = NO_WORSE | {"comparisons": "none"}
TIMED = {"endpoint": "time", "time_tolerance": 0.5}
EARLY = {
    "policies": TWO[1:],
    "pass_rule": {"threshold": 0.8, "early": True},
    "trials_per_task_per_condition": 50,
}
VOID = Score(outcome="void", void_reason="fixture_fault")
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


def is_new(order):
    return order.policy.slot == 2


def always(order):
    return True


def ended(folder, judge, most=None, seconds=lambda order: 2, **keys):
    play(new_session(folder, **keys), judge, most, seconds=seconds)
    return api.open_session(folder / "session")


def gated(session, **options):
    return session.gate(allow_simulated=True, unblind_by="qa", **options)


def test_equal_policies_pass_and_the_verdict_gives_the_margin_and_both_rates(tmp_path):
    session = ended(tmp_path, always, **ALONE)
    assert gated(session).exit_status == 0
    results = session.results().to_dict()
    (found,) = results["no_worse"]
    pairs = results["policies"][0]["trials"]
    assert [found[key] for key in ("baseline", "candidate", "margin", "standing", "stopped_at")] == [
        *("incumbent", "candidate", 0.2, "no_worse", pairs)
    ]
    assert pairs < 50 and "by a margin of 20 points" in results["verdict"][1]
    assert results["verdict"][1].count(f"{pairs} of {pairs}") == 2
    done("export", session.path, "--archive", "--out", tmp_path / "archive")
    assert api.verify(tmp_path / "archive").ok
    assert 'id="no-worse"' in (tmp_path / "archive/data/report.html").read_text()


def test_candidates_share_alpha(tmp_path):
    session = ended(tmp_path, lambda order: order.policy.name != "c", policies=["a", "b", "c"], **ALONE)
    with pytest.raises(InputError, match="several candidates"):
        gated(session)
    assert [gated(session, candidate=each).exit_status for each in "bc"] == [0, 1]
    with pytest.raises(InputError, match=r"a is the baseline.* one of: b, c\."):
        gated(session, candidate="a")
    assert [(each.alpha, each.standing) for each in session.results().no_worse] == [
        (0.025, "no_worse"),
        (0.025, "not_shown"),
    ]


@pytest.mark.parametrize("keys", [ALONE, NO_WORSE])
def test_the_masked_status_does_not_tell_which_row_is_the_candidate(tmp_path, keys):
    def shown(weaker):
        failed, session, seen = [], new_session(tmp_path / str(weaker), **keys), []

        def judge(order):
            failed.append(order.policy.slot == weaker and order.scene in (2, 5))
            return not failed[-1]

        while not seen or read_status(session.folder)["decision"] == "continue":
            play(session, judge, 2)
            seen.append(
                {key: read_status(session.folder)[key] for key in ("results", "explanation", "trials_max")}
            )
        return seen[:-1]

    leads, trails = shown(1), shown(2)
    assert len(leads) > 12 and leads == trails[: len(leads)]
    away = [gauge["away"] for each in trails for gauge in each["results"]["gauges"]]
    assert away[5:] == sorted(set(away[5:]), reverse=True) and len(away) > 12


def test_a_cell_in_which_both_fail_is_no_plain_pass(tmp_path):
    session = ended(tmp_path, lambda order: False, **ALONE)
    assert "the baseline itself fails too often" in gated(session).verdict[1]


@pytest.mark.parametrize(
    ("keys", "judge", "seconds", "standings"),
    [
        ({}, is_new, None, ["won"]),
        ({}, always, None, ["!no_difference_shown"]),
        (NO_WORSE, always, None, ["no_worse", "no_difference_shown"]),
        (NO_WORSE, lambda order: not is_new(order), None, ["!not_shown", "!lost"]),
        (NO_WORSE | TIMED, always, lambda order: 10 - is_new(order), ["no_worse", "won"]),
        (
            NO_WORSE | TIMED,
            always,
            lambda order: 10 - 0.5 * is_new(order),
            ["no_worse", "!no_difference_shown"],
        ),
        (EARLY, always, None, ["pass"]),
        (EARLY, lambda order: order.attempt % 2 == 0, None, ["!cannot_pass"]),
        (EARLY, lambda order: VOID if order.attempt < 7 else True, None, ["!conditional"]),
    ],
)
def test_the_gate_on_each_question(tmp_path, keys, judge, seconds, standings):
    found = gated(ended(tmp_path, judge, seconds=seconds or (lambda order: 2), **keys))
    assert ["!" * (not each.passed) + each.standing for each in found.questions] == standings
    assert found.exit_status == ("!" in "".join(standings)) == bool(found.reasons)


def test_a_conditional_pass_ships_once_a_person_accepts_its_voids(tmp_path):
    session = ended(tmp_path, lambda order: VOID if order.attempt < 7 else True, **EARLY)
    assert not gated(session)
    asked = ("gate", session.path, "--allow-simulated")
    assert "--accept voids --by" in cli(*asked).stdout
    said = done(*asked, "--accept", "voids", "--by", "lead-1", "--reason", "power cuts")
    assert said.startswith("PASS") and "only conditionally passes" in said
    assert [(found.standing, found.passed) for found in gated(session).questions] == [("conditional", True)]


def test_lopsided_voids_and_a_halt_fail_it(tmp_path):
    voided = set()

    def judge(order):
        again = order.scene in voided
        voided.update([order.scene] * is_new(order))
        return VOID if is_new(order) and not again else True

    assert "lopsided" in " ".join(gated(ended(tmp_path / "a", judge, **ALONE)).reasons)
    halted = ended(
        tmp_path / "b", lambda order: (True, "force_limit"), safety={"halt_on": {"any": 3}}, **ALONE
    )
    assert "Halted" in " ".join(gated(halted).reasons)


def test_the_command_waits_unblinds_and_writes_for_a_pipeline(tmp_path):
    policies = [
        {"name": "old", "checkpoint": "run-7"},
        {"name": "<new>|@team", "slot": 2, "sha256": "ab" * 32},
    ]
    session = new_session(tmp_path, policies=policies)
    play(session, is_new, 4)
    home, opening = session.folder.path, ("--unblind", "--by", "ci")
    running = cli("gate", home, *opening, "--json", "--junit", tmp_path / "j.xml")
    assert (running.returncode, json.loads(running.stdout)["policies"]) == (3, [])
    assert ElementTree.parse(tmp_path / "j.xml").find(".//error") is not None
    play(session, is_new)
    assert [cli("gate", home).returncode, cli("gate", home, "--wait", *opening).returncode] == [3, 1]
    files = ("--junit", tmp_path / "j.xml", "--markdown", tmp_path / "m.md")
    assert cli("gate", home, "--allow-simulated", *files).returncode == 0
    suite, text = ElementTree.parse(tmp_path / "j.xml").find("testsuite"), (tmp_path / "m.md").read_text()
    assert (suite.get("tests"), suite.get("failures"), "run-7" in text) == ("2", "0", True)
    assert "declared, not checked" in text and "<new>" not in text and "@team" not in text
    session.log.catch_up()
    assert [each.event.by for each in session.state.unblindings] == ["ci"]
    session.folder.events.write_bytes(
        session.folder.events.read_bytes().replace(b'"failure"', b'"success"', 1)
    )
    changed = cli("gate", home, "--allow-simulated")
    assert (changed.returncode, "does not verify" in changed.stdout) == (1, True)


def test_faster_but_less_reliable_is_said(tmp_path):
    draw = random.Random(1)
    keys = TIMED | {"trials_per_task_per_condition": 100}
    session = ended(
        tmp_path,
        lambda o: not (is_new(o) and o.scene % 7 == 0),
        seconds=lambda o: 10 - 3 * is_new(o) + draw.random(),
        **keys,
    )
    assert "faster, but succeeds less" in gated(session).verdict[1]
    old, new = session.results().policies
    assert new.median_seconds_interval.high < old.median_seconds_interval.low
    assert old.successes_per_hour == pytest.approx(3600 * old.trials / sum(old.success_seconds))
    done("report", session.path, "--out", tmp_path / "r.html")
    assert "Success against time" in (tmp_path / "r.html").read_text()


def test_simulated_seconds_are_not_waited_out_and_a_slow_success_is_a_failure(tmp_path):
    tasks = [{"name": "tray", "time_limit": 9000, "max_seconds": 2000}]
    protocol = write_protocol(tmp_path, tasks=tasks, trials_per_task_per_condition=3, **TIMED)
    done(
        "simulate",
        protocol,
        "--session",
        tmp_path / "s",
        "--rates",
        "1,1",
        "--seconds",
        "4000,800",
        "--seed",
        1,
    )
    rows = api.open_session(tmp_path / "s").trials()
    assert {(row["seconds"] > 2000, row["too_slow"], row["outcome"]) for row in rows} == {
        (True, True, "failure"),
        (False, False, "success"),
    }


def test_a_customers_list_of_trials_says_which_failed_by_being_too_slow(tmp_path):
    tasks = [{"name": "tray", "time_limit": 9000, "max_seconds": 2000}]
    protocol = write_protocol(tmp_path, tasks=tasks, **EARLY)
    done("simulate", protocol, "--session", tmp_path / "s", "--rates", "1", "--seconds", "4000", "--seed", 1)
    session = api.open_session(tmp_path / "s")
    session.unblind(by="qa", reason="finished")
    done("report", tmp_path / "s", "--out", tmp_path / "report.html")
    slow = sum(row["seconds"] > 2000 for row in session.trials())
    assert (tmp_path / "report.html").read_text().count("failure, too slow") == slow > 0


def test_an_early_pass_rests_on_its_own_rule_and_each_task_on_its_own_bar(tmp_path):
    (tmp_path / "lid.md").write_text("---\nversion: 3\nmilestones: [open]\n---\nThe lid is shut.")
    tasks = ["tray", {"name": "lid", "threshold": 0.5, "rubric": "lid.md"}]
    session = ended(tmp_path, always, tasks=tasks, blocks_per_visit=1, **EARLY)
    assert gated(session).passed
    tray, lid = session.results().acceptance
    assert (tray.passed_at, tray.trials, lid.threshold) == (24, 24, 0.5) and lid.trials < 15
    done("report", session.path, "--out", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "lower bound" not in page and "rubric v3" in page and "The lid is shut." in page


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"no_worse": {"margin": 0.5}}, ":5: no_worse.margin: must be above 0 and below 0.5"),
        (
            {"no_worse": {"margin": 0.1}, "canary": {"fraction": 0.1}},
            ":5: no_worse: does not apply to a canary",
        ),
        ({"no_worse": {"margin": 0.1}, "policies": ["a"]}, "needs a baseline and a candidate"),
        ({"time_tolerance": 1}, "applies only to `endpoint: time`"),
        ({"endpoint": "time", "comparisons": "none"}, "time decides a comparison"),
        ({"tasks": [{"name": "a", "threshold": 0.5}]}, "tasks[1].threshold: needs a pass_rule"),
    ],
)
def test_what_cannot_be_asked_is_refused_with_its_line(tmp_path, keys, said):
    with pytest.raises(InputError) as raised:
        load_plan(write_protocol(tmp_path, **keys))
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("goal", "asked"),
    [
        ("better", ["better"]),
        ("no-worse", ["no worse"]),
        ("faster", ["no worse", "faster"]),
        ("accept", ["accepted"]),
    ],
)
def test_new_writes_each_goal_and_plan_forecasts_it(tmp_path, goal, asked):
    done("new", tmp_path, "--goal", goal)
    questions = api.plan(tmp_path / "protocol.yaml").questions
    assert [each.question for each in questions] == asked
    assert all(0.3 < each.chance <= 1 and each.hours > 0 for each in questions)


def test_plan_names_the_budget_that_could_show_a_margin(tmp_path):
    keys = ALONE | {"no_worse": {"margin": 0.1}}
    (warning,) = api.plan(write_protocol(tmp_path, **keys)).warnings
    budget = int(warning.partition("to about ")[2].partition(",")[0])
    (larger,) = api.plan(
        write_protocol(tmp_path, **keys | {"trials_per_task_per_condition": budget})
    ).questions
    assert larger.chance == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(("sequential", "early"), [(False, False), (True, True)])
def test_analyze_tests_recorded_pairs(sequential, early):
    rows = [
        {"pair": at, "policy": name, "success": at != 3 or name == "new"}
        for at in range(90)
        for name in ("new", "old")
    ]
    results = api.analyze(rows, baseline="old", no_worse=0.1, sequential=sequential)
    (found,) = results.no_worse
    assert (found.candidate, found.standing, found.stopped_at < 90) == ("new", "no_worse", early)
    with pytest.raises(InputError, match="--baseline"):
        api.analyze(rows, no_worse=0.1)


def test_a_score_that_is_changed_after_unblinding_cannot_pass_the_gate(tmp_path):
    keys = {"policies": TWO[1:], "pass_rule": {"threshold": 0.8}}
    log = play(new_session(tmp_path, **keys), lambda order: order.scene != 20)
    session = api.open_session(tmp_path / "session")
    assert not gated(session).questions[0].passed
    log.session.log.catch_up()
    log.file(Correct(list(log.state.attempts)[-1], Score(outcome="success"), "on second thoughts"))
    found = gated(session)
    assert found.questions[0].passed and found.exit_status == 1 and "after unblinding" in found.reasons[0]


def test_plan_warns_of_an_early_acceptance_that_one_failure_sinks(tmp_path):
    protocol = write_protocol(tmp_path, **EARLY | {"trials_per_task_per_condition": 20})
    said = " ".join(cli("plan", protocol, "--rates", "0.95").stdout.split())
    assert f"At a true 95%, the chance to pass is {0.95**17:.0%}." in said  # It needs 17 in a row.
