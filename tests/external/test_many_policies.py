"""More policies than can be compared in all pairs, or analysed."""

import json
from math import comb

import numpy as np
import pytest

from cellconsole.external.recorded.document import analysis_document
from cellconsole.external.recorded.results import PreferenceCounts
from cellconsole.pages.text import as_text
from tests.importers.result_files import analysed, as_csv, saved, tallies
from tests.sessions import cli

pytestmark = pytest.mark.slow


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
    said = " ".join(as_text(analysis_document(analysed(sweep(tmp_path, [74, *[50] * 20]))), 99))
    assert "p = 0.000755: no winner" in said


def test_the_leader_of_equal_policies_is_seldom_a_winner(tmp_path):
    random = np.random.default_rng(1)
    found = [analysed(sweep(tmp_path, random.binomial(100, 0.5, 60))).decision for _ in range(60)]
    assert found.count("difference") <= 6


def test_the_best_thousand_are_analysed_wherever_they_stand(tmp_path):
    results = analysed(sweep(tmp_path, [*[10] * 100, *[60] * 999, 70]))
    assert list(tallies(results)) == ["p1099", *(f"p{at}" for at in range(100, 1099))]
    assert (results.policies_found, results.leader) == (1100, "p1099")
    assert results.unpaired[0].alpha == 0.05 / comb(1100, 2)
    assert "The 100 with the least lower bounds were not analysed" in results.verdict[0]


def test_a_poor_baseline_is_kept_and_every_other_policy_is_paid_for(tmp_path):
    results = analysed(sweep(tmp_path, [0, *[60] * 1099]), baseline="P0")
    assert (len(results.policies), results.leader) == (1000, None)
    assert {(each.a, each.alpha) for each in results.unpaired} == {("p0", 0.05 / 1099)}


def test_a_verdict_groups_its_many_findings(tmp_path):
    results = analysed(sweep(tmp_path, [50, 95, 90, 5, *[50] * 14]), baseline="p0")
    assert results.verdict[:2] == [
        "p1, p2 each succeeded more often than p0.",
        "p0 succeeded more often than p3.",
    ]
    assert "between p0 and any of p4, p5," in results.verdict[2]
    assert "p15 and 2 more." in results.verdict[2]
    assert "p0 against p3, unpaired; Fisher's exact p < 0.001: p0 won" in "".join(
        as_text(analysis_document(results), 99)
    )


def test_the_verdict_warns_of_a_winner_that_lost_every_task(tmp_path):
    def said(hard):
        rows = f"a,easy,1000,900\na,hard,100,10\nb,easy,100,95\nb,hard,1000,{hard}\n"
        return analysed(saved(tmp_path, f"policy,task,trials,successes\n{rows}")).verdict

    assert said(200)[0].endswith("by 55.9 points.")
    assert said(200)[1].startswith("b had a higher rate than a in every task that both ran.")
    assert "in every task" not in " ".join(said(90))


def test_some_can_be_chosen_from_many(tmp_path):
    results = analysed(sweep(tmp_path, [10, *[60] * 299]), only=["p0", "p2"])
    assert (tallies(results), results.policies_found) == ({"p0": (10, 100), "p2": (60, 100)}, 2)


def test_a_replay_against_the_leader_claims_no_saving(tmp_path):
    path = saved(tmp_path, as_csv([[f"p{at}" for at in range(21)], *[[0] * 20 + [1]] * 80]))
    results = analysed(path, sequential=True, alpha=1e-6)
    assert ({each.winner for each in results.comparisons}, results.trials_saved) == ({"p20"}, None)
    assert analysed(path, sequential=True, baseline="p20").trials_saved > 0


def duels(folder, beaten):
    rows = [("champion", f"p{at}", "A") for at in range(beaten)] * 3 + [("new", "champion", "A")] * 2
    return saved(folder, as_csv([("policy_a", "policy_b", "preference"), *rows]))


def test_a_ranking_forgets_no_loss(tmp_path):
    ranking = {each.name: each for each in analysed(duels(tmp_path, 300)).ranking}
    assert (len(ranking), ranking["champion"].losses, ranking["new"].best_rank) == (302, 2, 1)
    results = analysed(duels(tmp_path, 1100))
    assert results.unranked[:2] == [
        PreferenceCounts(name="champion", wins=3300, ties=0, losses=2),
        PreferenceCounts(name="new", wins=2, ties=0, losses=0),
    ]
    assert (results.ranking, len(results.verdict)) == ([], 2)
    assert "too many to rank" in results.verdict[0]


@pytest.mark.parametrize(
    ("flags", "shown"), [([], "Strength"), (["--only", "new", "--only", "champion"], "0 to 2")]
)
def test_a_report_of_preferences_shows_no_empty_rates(tmp_path, flags, shown):
    cli("analyze", duels(tmp_path, 2), *flags, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert shown in page
    assert not any(words in page for words in ("0 of 0", "no trials", "McNemar on success"))


@pytest.mark.parametrize(("flags", "shares"), [([], comb(500, 2)), (["--baseline", "p0"], 499)])
def test_a_screen_gives_each_of_many_a_standing(tmp_path, flags, shares):
    path = sweep(tmp_path, [70, 1, *[80] * 496, 90, 91])
    found = json.loads(cli("screen", path, *flags, "--json", "--report", tmp_path / "report.html").stdout)
    assert found["remaining"] == ["p0"] * bool(flags) + ["p499", "p498"] + ["p2"] * (not flags)
    assert found["candidates"][1]["gain"]["alpha"] == pytest.approx(0.05 / shares)
    assert {"Rejected: p1."} < set(found["verdict"]) and len(found["verdict"]) < 15
    assert "p497 is set aside." in (tmp_path / "report.html").read_text("utf-8")
