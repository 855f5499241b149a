import json

import pytest
from typer.testing import CliRunner

from cellconsole.cli.commands import command_line
from cellconsole.stats import forecast, wilson
from cellconsole.study.planning.odds import at_least, exceeds_limit, worse_ties_or_wins
from cellconsole.util.errors import InputError

pytestmark = pytest.mark.slow

TRIALS = "trials_per_task_per_condition"


def run(*arguments):
    return CliRunner().invoke(command_line(), ["plan", *map(str, arguments)], catch_exceptions=False).output


def figures(*arguments):
    return json.loads(run(*arguments, "--json"))


def words(*arguments):
    output = run(*arguments)
    assert max(map(len, output.splitlines())) <= 80
    return " ".join(output.split())


@pytest.fixture
def protocol(tmp_path):
    def write(trials=50, policies=2, **keys):
        keys = {
            "name": "study",
            "policies": list("abcdefgh"[:policies]),
            "tasks": ["load"],
            TRIALS: trials,
        } | keys
        path = tmp_path / "protocol.yaml"
        path.write_text(json.dumps(keys))
        return path

    return write


def test_rates_alone():
    plan = figures("--rates", "0.7,0.6")
    assert plan["fixed_trials_per_policy"] == 356
    rule = plan["sequential"]
    assert 0.8 <= rule["power"] <= 0.82
    assert rule["mean_pairs"] < rule["without_futility"]["mean_pairs"] < 356 < rule["max_pairs"]
    assert plan["trials_for_ten_point_width"] == 320
    rows = {row["trials"]: row for row in plan["by_trials"]}
    misled = [round(100 * rows[trials]["worse_ties_or_wins"], 1) for trials in (10, 20, 50, 100, 200)]
    assert misled == [40.5, 30.7, 17.1, 7.9, 2.0]
    assert rows[50]["interval_width"] == pytest.approx(wilson(35, 50).high - wilson(35, 50).low)
    assert plan["warnings"] == []


def test_rates_with_a_budget_that_is_too_small():
    text = words("--rates", "0.3,0.9", "--max-pairs", 5)
    assert "even winning every one cannot name a winner" in text
    assert "raise --max-pairs to about 1" in text


def test_the_budget_that_a_warning_suggests_is_enough(protocol):
    plan = figures(protocol(25, tasks=["load", "unload"], planning={"minutes_per_trial": 6}))
    assert (plan["max_trials"], plan["floor_hours"]) == (100, 10)
    larger = plan["comparison"]["pairs_for_power"]
    assert plan["warnings"][0].endswith(f"raise {TRIALS} to about {larger // 2}.")
    assert 0.79 < forecast(0.5, 0.7, larger, look_every=10, patterns=400).second_better < 0.83


def test_no_session_is_large_enough(protocol):
    text = words(protocol(2500, policies=8, planning={"rates": [0.7, 0.71]}))
    assert "No session within the limit of 20,000 trials" in text


@pytest.mark.parametrize(
    ("policies", "alpha", "uncorrected"), [(3, 0.0167, 0.143), (4, 0.0083, 0.265), (6, 0.0033, 0.537)]
)
def test_several_policies_share_alpha(protocol, policies, alpha, uncorrected):
    plan = figures(protocol(100, policies, stopping_rule="fixed"), "--rates", "0.2,0.8")
    rule = plan["comparison"]["sequential"]
    assert (round(rule["alpha"], 4), round(plan["uncorrected_false_winner"], 3)) == (alpha, uncorrected)
    assert (rule["mean_pairs"], rule["without_futility"], plan["warnings"]) == (100, None, [])
    assert 0 < rule["other_rates"][0]["power"] < alpha


def test_looks_fall_at_round_ends(protocol):
    text = words(protocol(20, conditions=["dim", "bright", "dark"], blocks_per_visit=7), "--rates", "0.2,0.8")
    assert "after each round of 21" in text
    assert "earliest stop with a winner is at pair 21" in text
    assert "single round" in words(protocol(20, tasks=["a", "b"], blocks_per_visit=30), "--rates", "0.2,0.8")


def test_acceptance(protocol):
    keys = {"policies": 1, "tasks": ["a", "b"], "pass_rule": {"threshold": 0.8}, "display": "sealed"}
    plan = figures(protocol(**keys))
    acceptance = plan["acceptance"]
    chances = {row["rate"]: row for row in acceptance["chance_to_pass"]}
    assert (acceptance["successes_needed"], plan["comparison"], plan["warnings"]) == (46, None, [])
    assert [round(chances[rate]["one_scenario"], 3) for rate in (0.8, 0.9, 0.95)] == [0.018, 0.431, 0.896]
    assert chances[0.9]["session"] == pytest.approx(0.431**2, abs=1e-3)
    assert at_least(46, 50, acceptance["rate_for_likely_pass"]) ** 2 == pytest.approx(0.8)
    assert "planned 90%, the chance to pass is 19%" in words(protocol(**keys), "--rates", "0.8,0.9")
    assert "No policy can pass" in words(protocol(10, **keys))
    assert "needs 45 of 50" in words(protocol(policies=1, pass_rule={"threshold": 0.8, "sided": "one"}))


@pytest.mark.parametrize(
    ("display", "grader", "warned"),
    [("masked", "operator", True), ("open", "operator", True), ("masked", "independent", False)],
)
def test_final_operator_scores_call_for_sealed(protocol, display, grader, warned):
    text = words(
        protocol(
            pass_rule={"threshold": 0.5}, display=display, scoring={"grader": grader}, comparisons="none"
        )
    )
    assert ("Use display: sealed." in text) == warned
    assert ("an attentive operator" in text) == (display == "masked")


def test_screen(protocol):
    screen = figures(protocol(10, screen={"floor": 0.7}))["screen"]
    assert wilson(4, 10).high < 0.7 < wilson(5, 10).high
    assert screen["rejects_up_to"] == 4
    assert screen["chance_to_reject"][-1] == pytest.approx([0.7, 0.0473], abs=1e-4)
    assert "at most 4 of 10" in words(protocol(10, screen={"floor": 0.7}))
    assert "cannot reject even" in words(protocol(3, screen={"floor": 0.3}))


def test_chance_alone_can_exceed_the_graders_limit(protocol):
    scoring = {"qa_rescore_fraction": 0.25, "max_grader_discrepancy": 0.05}
    text = words(protocol(policies=1, scoring=scoring))
    assert "13 clips scored twice" in text
    assert "2.31% 26%" in text
    assert "checks nothing" in words(protocol(policies=1, scoring={"max_grader_discrepancy": 0.05}))
    assert exceeds_limit(100, 0.29, 0.3) == at_least(30, 100, 0.3)


def test_small_samples_mislead():
    assert (round(at_least(9, 10, 0.7), 3), round(at_least(10, 10, 0.8), 3)) == (0.149, 0.107)
    # Voiding half of its failures makes an 80% policy look like 8 in 9.
    assert round(at_least(46, 50, 8 / 9), 2) == 0.33
    assert (worse_ties_or_wins(0, 1, 5), worse_ties_or_wins(0, 0.5, 3)) == (0, pytest.approx(1 / 8))


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([], "Give a protocol"),
        (["--rates", "60,70"], "from 0 to 1"),
        (["--rates", "0.6"], "2 rates"),
        (["--rates", "nan,0.7"], "from 0 to 1"),
        (["--rates", "0.7,0.7"], "two that differ"),
        (["--rates", "0.6,0.7", "--max-pairs", "0"], "1 to 10000"),
        (["--rates", "0.6,0.7", "--alpha", "5"], "such as 0.05"),
        (["--rates", "0.6,0.7", "--correlation", "1"], "under 1"),
        (["protocol.yaml", "--alpha", "0.1"], "in the file"),
        (["no-such-protocol.yaml"], "no-such-protocol"),
    ],
)
def test_bad_input_says_what_to_do(arguments, remedy):
    with pytest.raises(InputError, match=remedy):
        run(*arguments)
