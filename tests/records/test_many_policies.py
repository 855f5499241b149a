"""More policies than can be compared in all pairs, or shown."""

import json
from math import comb

import numpy as np
import pytest

from tests.records.result_files import analysed, as_csv, saved, tallies
from tests.sessions import cli


def sweep(folder, wins, *more):
    rows = [(f"p{at}", 100, won) for at, won in enumerate(wins)]
    return saved(folder, as_csv([("policy", "trials", "successes"), *rows, *more]))


def test_twenty_policies_meet_in_all_pairs(tmp_path):
    results = analysed(sweep(tmp_path, range(20)))
    assert (len(results.unpaired), results.leader) == (190, None)


def test_more_meet_the_leader_and_pay_for_all_pairs(tmp_path):
    results = analysed(sweep(tmp_path, [*[50] * 18, 95, 90], ("lucky", 1, 1)))
    assert {(each.a, each.alpha) for each in results.unpaired} == {("p18", 0.05 / 210)}
    assert [each.b for each in results.unpaired if not each.winner] == ["p19", "lucky"]
    assert "so each met p18, which has the highest lower bound" in results.verdict[0]
    assert any("20 comparisons ran at alpha 0.000238" in sentence for sentence in results.verdict)


def test_a_small_p_that_missed_its_alpha_is_given_in_full(tmp_path):
    said = " ".join(analysed(sweep(tmp_path, [74, *[50] * 20])).verdict)
    assert "p = 0.000755, alpha 0.000238" in said


def test_the_leader_of_equal_policies_is_seldom_a_winner(tmp_path):
    random = np.random.default_rng(1)
    found = [analysed(sweep(tmp_path, random.binomial(100, 0.5, 60))).decision for _ in range(60)]
    assert found.count("difference") <= 6


def test_the_best_200_are_shown_wherever_they_stand(tmp_path):
    results = analysed(sweep(tmp_path, [*[10] * 100, *[60] * 199, 70]))
    assert list(tallies(results)) == [f"p{at}" for at in range(100, 300)]
    assert (results.policies_found, results.leader) == (300, "p299")
    assert results.unpaired[0].alpha == 0.05 / comb(300, 2)
    assert results.verdict[0].startswith("Of 300 policies, this shows only 200: those with the highest")


def test_a_poor_baseline_is_kept_and_every_other_policy_is_paid_for(tmp_path):
    results = analysed(sweep(tmp_path, [0, *[60] * 299]), baseline="P0")
    assert (len(results.policies), results.leader) == (200, None)
    assert {(each.a, each.alpha) for each in results.unpaired} == {("p0", 0.05 / 299)}


def test_some_can_be_chosen_from_many(tmp_path):
    results = analysed(sweep(tmp_path, [10, *[60] * 299]), only=["p0", "p2"])
    assert (tallies(results), results.policies_found) == ({"p0": (10, 100), "p2": (60, 100)}, 2)


def test_a_replay_against_the_leader_claims_no_saving(tmp_path):
    path = saved(tmp_path, as_csv([[f"p{at}" for at in range(21)], *[[0] * 20 + [1]] * 80]))
    results = analysed(path, sequential=True, alpha=1e-6)
    assert ({each.winner for each in results.comparisons}, results.trials_saved) == ({"p20"}, None)
    assert analysed(path, sequential=True, baseline="p20").trials_saved > 0


def test_a_ranking_takes_those_with_the_most_preferences(tmp_path):
    rare = [(f"rare{at}", "p0", "A") for at in range(5)]
    ring = [(f"p{at}", f"p{(at + 1) % 200}", "A") for at in range(200)]
    results = analysed(saved(tmp_path, as_csv([("policy_a", "policy_b", "preference"), *rare, *ring])))
    assert {each.name for each in results.ranking} == {f"p{at}" for at in range(200)}
    assert "Of 205 policies, this shows only 200: those with the most preferences." in results.verdict[0]


@pytest.mark.parametrize(("flags", "shares"), [([], comb(500, 2)), (["--baseline", "p0"], 499)])
def test_a_screen_finds_the_best_of_many(tmp_path, flags, shares):
    path = sweep(tmp_path, [30, *[50] * 497, 90, 91])
    found = json.loads(cli("screen", path, *flags, "--json", "--report", tmp_path / "report.html").stdout)
    assert found["remaining"] == ["p0"] * bool(flags) + ["p499", "p498"]
    assert found["candidates"][1]["gain"]["alpha"] == pytest.approx(0.05 / shares)
    assert "Of 500 policies" in (tmp_path / "report.html").read_text("utf-8")
