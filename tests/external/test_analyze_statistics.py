"""What `analyze` concludes, against reference values and independent calculations."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import fisher_exact

from cellconsole.external.recorded.ranking import rank
from cellconsole.util.errors import InputError
from tests.importers import result_files as files
from tests.importers.result_files import analysed, as_csv, saved

pytestmark = pytest.mark.slow

SIGNS = {"+": (0, 1), "-": (1, 0), "0": (1, 1)}


def from_signs(folder, signs):
    return saved(folder, as_csv([("old", "new"), *(SIGNS[each] for each in signs)]))


def said(results):
    return " ".join(results.verdict)


def test_a_pair_column_gives_mcnemar(tmp_path):
    results = analysed(
        saved(tmp_path, as_csv(files.one_row_per_trial())), only=["old", "new"], baseline="old"
    )
    (pair,) = results.comparisons
    assert (pair.only_a, pair.only_b, pair.winner) == (6, 19, "new")
    assert pair.mcnemar_p == pytest.approx(0.014633, abs=1e-6)
    assert "with the same round were assumed to be a pair" in said(results)
    assert "not declared in advance" in said(results)


def test_several_policies_share_alpha(tmp_path):
    path = saved(tmp_path, as_csv(files.one_row_per_trial()))
    assert [each.alpha for each in analysed(path).comparisons] == [0.05 / 3] * 3
    assert [each.alpha for each in analysed(path, baseline="OLD").comparisons] == [0.025] * 2
    assert not any(
        each.winner for each in analysed(path, alpha=0.04).comparisons if "newer" not in (each.a, each.b)
    )


@pytest.mark.parametrize("how", ["counts", "an episode number", "the flag"])
def test_without_evidence_nothing_is_paired(tmp_path, how):
    a, b = files.ones(56, 70, 1), files.ones(48, 80, 2)
    rows = [(at, name, won) for name, own in (("a", a), ("b", b)) for at, won in enumerate(own)]
    text = {
        "counts": "policy,successes,trials\na,56,70\nb,48,80\n",
        "an episode number": as_csv([("episode", "policy", "success"), *rows]),
        "the flag": as_csv([("pair", "policy", "success"), *rows]),
    }[how]
    results = analysed(saved(tmp_path, text), unpaired=how == "the flag")
    (each,) = results.unpaired
    assert not results.comparisons
    assert each.fisher_p == pytest.approx(fisher_exact([[56, 14], [48, 32]]).pvalue)
    assert each.difference_interval == pytest.approx(
        (0.0524, 0.3339), abs=1e-4
    )  # Newcombe (1998), example a.
    assert "different days also measure the day" in said(results)


def test_pairs_stay_inside_their_task_and_lone_trials_are_counted(tmp_path):
    text = "task,pair,policy,success\nlid,1,a,1\ncup,1,a,0\ncup,1,b,1\nlid,1,b,0\nlid,2,b,1\n"
    results = analysed(saved(tmp_path, text))
    assert (results.comparisons[0].only_a, results.comparisons[0].only_b) == (1, 1)
    assert "1 trial without a partner" in said(results)


def test_uneven_mixes_and_reversals_are_pointed_out(tmp_path):
    text = "policy,task,successes,trials\na,easy,80,90\na,hard,1,10\nb,easy,10,10\nb,hard,30,90\n"
    results = analysed(saved(tmp_path, text))
    assert "different mixes of tasks" in said(results)
    assert [each.reversed for each in results.exploratory.breakdowns[0].slices] == [[("a", "b")]] * 2


def test_the_replay_stops_where_the_rule_does(tmp_path):
    results = analysed(from_signs(tmp_path, "++0+0+-++0+++0++++0+"), sequential=True, futility=False)
    (pair,) = results.comparisons
    assert (pair.winner, pair.stopped_at, pair.max_pairs, results.trials_saved) == ("new", 13, 20, 14)
    assert "saved 14 of these 40 trials" in said(results)


@pytest.mark.parametrize(("budget", "stop"), [(None, 8), (10, 7), (200, 10)])
def test_the_budget_defaults_to_the_files_pairs(tmp_path, budget, stop):
    results = analysed(from_signs(tmp_path, "-" * 50), sequential=True, max_pairs=budget)
    assert (results.comparisons[0].winner, results.comparisons[0].stopped_at) == ("old", stop)


def test_futility_can_be_switched_off(tmp_path):
    path = from_signs(tmp_path, "+-00" * 15)
    early, late = (analysed(path, sequential=True, futility=each) for each in (True, False))
    assert early.comparisons[0].closed_by == "futility"
    assert early.trials_saved > 0
    assert (late.comparisons[0].closed_at, late.comparisons[0].stopped_at, late.trials_saved) == (60, None, 0)
    assert analysed(path, sequential=True, max_pairs=500).decision == "continue"


def test_a_file_sorted_by_task_does_not_stop_inside_the_first(tmp_path):
    rows = [("lid", 0, 1)] * 20 + [("cup", 1, 0)] * 20
    results = analysed(saved(tmp_path, as_csv([("task", "old", "new"), *rows])), sequential=True)
    assert results.comparisons[0].winner is None


def test_fractions_are_partial_credit(tmp_path):
    results = analysed(saved(tmp_path, as_csv(files.milestones())))
    assert [each.mean_progress for each in results.policies] == pytest.approx([25 / 70, 42 / 70])
    assert (results.comparisons[0].wins_a, results.comparisons[0].wins_b) == (1, 7)
    rows = [("old", "new"), *[(0.25, 0.5)] * 20]
    replayed = analysed(saved(tmp_path, as_csv(rows)), sequential=True)
    assert replayed.comparisons[0].stopped_at == 7
    assert "new gets further in more pairs than old" in said(replayed)


def duels(strengths, tie, rows, seed):
    """Davidson's model, in his own terms: worths p, and a tie in proportion to the root of their product."""
    random, worth = np.random.default_rng(seed), np.exp(strengths)
    a = random.integers(len(worth), size=rows)
    b = (a + random.integers(1, len(worth), size=rows)) % len(worth)
    odds = np.cumsum([worth[a], tie * np.sqrt(worth[a] * worth[b]), worth[b]], axis=0)
    return a, b, (random.random(rows) * odds[2] > odds).sum(axis=0)


def test_the_ranking_agrees_with_a_direct_fit_of_davidsons_model(tmp_path):
    a, b, result = duels([1.0, 0.3, 0, -1.3], 0.6, 4000, 1)

    def loss(point):
        worth = np.exp(np.append(point[:3], -point[:3].sum()))
        odds = np.array([worth[a], np.exp(point[3]) * np.sqrt(worth[a] * worth[b]), worth[b]])
        return -np.log(np.choose(result, odds) / odds.sum(axis=0)).sum()

    best = minimize(loss, np.zeros(4), method="Nelder-Mead", options={"xatol": 1e-6}).x
    steps = np.eye(4) * 1e-3
    bends = [
        [loss(best + i + j) - loss(best + i - j) - loss(best - i + j) + loss(best - i - j) for j in steps]
        for i in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(bends) / 4e-6)))
    rows = [(f"p{i}", f"p{j}", ("A", "tie", "B")[k]) for i, j, k in zip(a, b, result, strict=True)]
    results = analysed(saved(tmp_path, as_csv([("policy_a", "policy_b", "preference"), *rows])))
    assert [each.name for each in results.ranking] == ["p0", "p1", "p2", "p3"]
    for each, strength, error in zip(results.ranking[:3], best, errors, strict=False):
        assert each.interval == pytest.approx((strength - 1.96 * error, strength + 1.96 * error), abs=2e-3)
    assert "p0 ranks above each of the other 3 policies" in said(results)


def test_the_ranking_agrees_with_the_published_baseball_example():
    """The 1987 American League East, from Agresti's Categorical Data Analysis, against Baltimore."""
    wins = np.array(
        [
            [0, 7, 9, 7, 7, 9, 11],
            [6, 0, 7, 5, 11, 9, 9],
            [4, 6, 0, 7, 7, 8, 12],
            [6, 8, 6, 0, 6, 7, 10],
            [6, 2, 6, 7, 0, 7, 12],
            [4, 4, 5, 6, 6, 0, 6],
            [2, 4, 1, 3, 1, 7, 0],
        ]
    )
    # A hundred seasons alike have the same estimates, and leave the prior no weight.
    found = [each.strength for each in rank(list("abcdefg"), wins * 100.0, np.zeros((7, 7)), 0.05)]
    assert np.subtract(found, found[-1]) == pytest.approx(
        [1.581, 1.436, 1.294, 1.248, 1.108, 0.684, 0], abs=2e-3
    )


def test_the_rankings_intervals_cover():
    truth, covered, ranked = np.array([0.8, 0.2, 0.2, -0.4, -0.8]), [], []
    for seed in range(150):
        a, b, result = duels(truth, 0.5, 150, seed)
        counts = np.zeros((3, 5, 5))
        np.add.at(counts, (result, a, b), 1)
        found = sorted(
            rank(list("abcde"), counts[0] + counts[2].T, counts[1] + counts[1].T, 0.05), key=lambda e: e.name
        )
        covered += [
            each.interval.low <= own <= each.interval.high for each, own in zip(found, truth, strict=True)
        ]
        ranked.append(all(each.best_rank <= at <= each.worst_rank for at, each in enumerate(found, 1)))
    assert 0.93 <= np.mean(covered) <= 0.975
    assert np.mean(ranked) >= 0.95


def test_few_preferences_name_no_leader(tmp_path):
    results = analysed(saved(tmp_path, as_csv(files.preferences())))
    records = {each.name: (each.wins, each.ties, each.losses) for each in results.ranking}
    assert records == {"green": (2, 1, 0), "blue": (1, 1, 0), "red": (0, 0, 3)}
    assert "No policy was shown to rank above all others" in said(results)


def test_groups_that_never_met_are_not_ranked(tmp_path):
    with pytest.raises(InputError, match="No chain of comparisons joins p to r"):
        analysed(saved(tmp_path, "policy_a,policy_b,winner\np,q,p\nr,s,s\n"))
