from copy import copy, deepcopy
from fractions import Fraction
from itertools import product
from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from cellconsole.stats import Decision, SequentialMcNemar, mcnemar_exact
from cellconsole.stats._boundary import NullWalk, normal_tail

pytestmark = pytest.mark.slow

# Who won each pair: + the second policy, - the first, 0 a tie. Each study's authors labelled the outcomes.
# ankile's marker task (Apache-2.0), policy 0 against policy 1, on success.
MARKER = "+++000000-0-0-+0++++0+++0++0+-00++++00+0--00000000"
# Toyota Research Institute, doi:10.5061/dryad.xd2547dxc (CC0): the litter box task, on milestones.
LITTER_BOX = "0+0+-0++++++++0++++0++++++---+0++++++-+0+0+++-0++0"

SCORES = {"+": (0, 1), "-": (1, 0), "0": (1, 1)}
MIRROR = str.maketrans("+-", "-+")
sequences = st.text("+++-0", max_size=40)
alphas = st.sampled_from([0.3, 0.05, 0.05 / 6])


def play(signs, max_pairs, look_every=1, **options):
    test = SequentialMcNemar(max_pairs, **options)
    for pair, sign in enumerate(signs, 1):
        test.update(*SCORES[sign], look=pair % look_every == 0)
    return test


def every_path(pattern):
    """Every way to give winners to the pairs marked x."""
    return map("".join, product(*("+-" if mark == "x" else "0" for mark in pattern)))


def false_winner_rate(pattern, **options):
    stops = [play(signs, len(pattern), **options).stopped_at for signs in every_path(pattern)]
    return sum(stop is not None for stop in stops) / len(stops)


@pytest.mark.parametrize(("max_pairs", "stop"), [(10, 7), (20, 7), (50, 8), (200, 10)])
@pytest.mark.parametrize(("sign", "decision"), [("+", "second_better"), ("-", "first_better")])
def test_one_policy_wins_every_pair(max_pairs, stop, sign, decision):
    test = play(sign * max_pairs, max_pairs, futility=False)
    assert (test.stopped_at, test.decision.value, test.boundary) == (stop, decision, stop)


@pytest.mark.parametrize("futility", [False, True])
@pytest.mark.parametrize(("signs", "stop"), [("++0+0+-++0+++0++++0+", 13), (MARKER, 29), (LITTER_BOX, 16)])
def test_reference_sequences(signs, stop, futility):
    test = play(signs, len(signs), futility=futility)
    assert (test.stopped_at, test.decision) == (stop, Decision.SECOND_BETTER)


def test_false_winners_among_all_65536_sign_patterns():
    def winners(test):
        if test.decision is not Decision.CONTINUE:
            return 2 ** (16 - test.pairs) if test.stopped_at else 0
        other = deepcopy(test)
        test.update(0, 1)
        other.update(1, 0)
        return winners(test) + winners(other)

    # The rule is symmetric (tested below), so half of the tree is enough.
    assert 2 * winners(play("+", 16, futility=False)) / 65_536 == pytest.approx(0.047028, abs=5e-7)


@pytest.mark.parametrize("futility", [False, True])
@pytest.mark.parametrize("look_every", [1, 3])
@pytest.mark.parametrize(
    ("pattern", "alpha"),
    [("xxxxxxxxxx", 0.05), ("xxxxxxxxx0000", 0.2), ("000xxxxxxxxx", 0.05), ("x0xx00xxx0x0xx", 0.3)],
)
def test_false_winners_stay_within_alpha(pattern, alpha, look_every, futility):
    assert 0 < false_winner_rate(pattern, alpha=alpha, look_every=look_every, futility=futility) <= alpha


@given(st.text("xx0", min_size=1, max_size=8), st.floats(0.01, 0.9), st.integers(1, 3))
def test_false_winners_stay_within_any_alpha(pattern, alpha, look_every):
    assert false_winner_rate(pattern, alpha=alpha, look_every=look_every, futility=False) <= alpha


def by_the_definition(pattern, alpha, look_every):
    """The rule over whole paths, in fractions: the pair at which each path names a winner."""
    running, stops, spent = set(every_path(pattern)), {}, Fraction(0)
    each, last = Fraction(1, len(running)), len(pattern)
    for pair in [*range(look_every, last, look_every), last]:
        lead = {path: path[:pair].count("+") - path[:pair].count("-") for path in running}
        for level in sorted({level for level in lead.values() if level > 0}, reverse=True):
            tail = [path for path in running if lead[path] == level]
            if spent + each * len(tail) > Fraction(alpha) / 2 * pair / last:
                if pair == last and look_every == 1 and mcnemar_exact(*map(tail[0].count, "+-")) <= alpha:
                    # "+" sorts before "-", so those with the latest wins come first.
                    fit = int((Fraction(alpha) / 2 - spent) / each)
                    stops |= dict.fromkeys(sorted(tail, key=lambda path: path[::-1])[:fit], pair)
                break
            spent += each * len(tail)
            stops |= dict.fromkeys(tail, pair)
            running -= {*tail, *(path.translate(MIRROR) for path in tail)}
    return stops


@pytest.mark.parametrize("look_every", [1, 4])
@pytest.mark.parametrize(
    ("pattern", "alpha"), [("xxxxxxxxx", 0.04), ("xx0xxxx0xxxx0", 0.11), ("0xxxxxxxx", 0.3)]
)
def test_agrees_with_the_definition_on_every_path(pattern, alpha, look_every):
    tests = {
        path: play(path, len(pattern), look_every, alpha=alpha, futility=False)
        for path in every_path(pattern)
    }
    stops = {path: test.stopped_at for path, test in tests.items() if test.decision == "second_better"}
    assert stops == by_the_definition(pattern, alpha, look_every)


def test_the_last_look_spends_what_is_left_on_the_latest_wins():
    options = {"alpha": 0.04, "futility": False}
    late, early = play("-++++++++", 9, **options), play("++++++-++", 9, **options)
    assert (late.lead, late.stopped_at, late.boundary) == (7, 9, 7)
    assert (early.lead, early.stopped_at) == (7, None)
    assert false_winner_rate("x" * 9, **options) == 20 / 512  # all that whole paths allow


@given(sequences.filter(len), alphas)
def test_a_single_look_is_the_exact_mcnemar_test(signs, alpha):
    test = play(signs, len(signs), look_every=len(signs) + 1, alpha=alpha)
    assert (test.stopped_at is not None) == (mcnemar_exact(signs.count("+"), signs.count("-")) <= alpha)


def winners_among(rates, runs, look_every=1):
    """The share of runs with a winner, given each pair's two true success rates."""
    random, found = np.random.default_rng(1), 0
    for _ in range(runs):
        test = SequentialMcNemar(len(rates), futility=False)
        for pair, (a, b) in enumerate((random.random(rates.shape) < rates).tolist(), 1):
            test.update(a, b, look=pair % look_every == 0)
        found += test.stopped_at is not None
    return found / runs


def test_drift_makes_no_false_winners():
    drifting = np.linspace([0.9, 0.9], [0.3, 0.3], 100)
    assert winners_among(drifting, 1500) == pytest.approx(0.049, abs=0.015)


def test_scenarios_that_cancel_need_looks_at_round_ends():
    rates = np.array(([[0.8, 0.4]] * 25 + [[0.4, 0.8]] * 25) * 2)
    assert winners_among(rates, 800) == pytest.approx(0.54, abs=0.04)
    assert winners_among(rates, 800, look_every=50) == pytest.approx(0.014, abs=0.01)


def test_weighting_pairs_by_their_margin_would_name_false_winners():
    """Six milestones of seven, always, against all or nothing with the same mean."""

    def names_a_winner(margins):
        reach, lead, spent = 6 * len(margins), 0, 0
        mass = np.eye(1, 2 * reach + 1, reach)[0]
        for pair, margin in enumerate(margins, 1):
            mass, lead = (np.roll(mass, margin) + np.roll(mass, -margin)) / 2, lead + margin
            tails = mass[:reach].cumsum()
            if removed := tails.searchsorted(0.025 * pair / len(margins) - spent, side="right"):
                spent, mass[:removed], mass[-removed:] = spent + tails[removed - 1], 0, 0
                if abs(lead) > reach - removed:
                    return True
        return False

    runs = np.where(np.random.default_rng(1).random((800, 20)) < 6 / 7, 1, -6).tolist()
    assert np.mean([names_a_winner(each) for each in runs]) == pytest.approx(0.34, abs=0.04)


def test_the_rule_can_stop_where_mcnemar_on_every_pair_would_not_reject():
    signs = ("+0+0+0+0+0++0+" + "-0+0-0+0-0+0-0+").ljust(50, "0")
    assert play(signs, 50).stopped_at == 14
    assert round(mcnemar_exact(signs.count("+"), signs.count("-")), 3) == 0.077


def test_the_documented_limit_ties_steered_by_the_lead():
    """Someone who sees the lead and chooses whether each next pair ties is outside the guarantee."""

    def best_chances(walk, pairs):
        if pairs == 12:
            return np.zeros(len(walk.mass))
        choices = []
        for has_winner in (False, True):
            after = copy(walk)
            if has_winner:
                after.step()
            size = len(after.mass)
            after.look(pairs + 1)
            chances = np.pad(best_chances(after, pairs + 1), (size - len(after.mass)) // 2, constant_values=1)
            choices.append((chances[1:] + chances[:-1]) / 2 if has_winner else chances)
        return np.maximum(*choices)

    assert best_chances(NullWalk(12, 0.05), 0) == pytest.approx([0.071], abs=5e-4)


def test_only_who_won_counts():
    test = SequentialMcNemar(50)
    for a, b in [(6, 7), (0.0, 0.9), (np.True_, np.False_), ((1, 2), (1, 2)), (False, True)]:
        test.update(a, b)
    assert (test.pairs, test.lead) == (5, 2)


def test_futility_gives_up_early_and_only_at_a_look():
    level = "+-00" * 25
    assert (play(level, 100).futile, play(level, 100).stopped_at) == (True, None)
    assert 40 < play(level, 100).pairs < play(level, 100, look_every=40).pairs == 80
    patient = play(level, 100, futility=False)
    assert (patient.pairs, patient.futile, patient.decision) == (100, False, Decision.NO_DIFFERENCE_SHOWN)


def test_futility_uses_a_true_normal_tail():
    for z in np.linspace(-40, 40, 321):
        assert normal_tail(z) == pytest.approx(norm.sf(z), abs=2e-7)


def test_nothing_changes_after_a_stop():
    test = play("+" * 7 + "-" * 30, 20)
    assert (test.update(1, 0), test.pairs, test.lead, test.wins_needed()) == ("second_better", 7, 7, 0)
    assert play("000", 3).wins_needed() is None


def test_no_boundary_until_a_tail_fits():
    assert play("++++++", 20).boundary is None


@given(sequences, alphas, st.integers(1, 5), st.booleans())
def test_swapping_the_policies_mirrors_everything(signs, alpha, look_every, futility):
    one, other = (
        play(each, 40, look_every, alpha=alpha, futility=futility)
        for each in (signs, signs.translate(MIRROR))
    )
    assert one.lead == -other.lead
    for name in ("pairs", "stopped_at", "futile", "boundary"):
        assert getattr(one, name) == getattr(other, name)
    assert one.wins_needed() == other.wins_needed()


@given(sequences, st.integers(1, 30), alphas, st.sampled_from([1, 1, 4, 25]), st.booleans())
def test_wins_needed_is_what_winning_shows(signs, left, alpha, look_every, futility):
    last, options = len(signs) + left, {"look_every": look_every, "alpha": alpha, "futility": futility}
    test = play(signs, last, **options)
    needed = test.wins_needed(range(0, 2 * last, look_every))
    leaders = "+" if test.lead > 0 else "-" if test.lead else "+-"
    stops = [play(signs + sign * left, last, **options).stopped_at for sign in leaders]
    assert needed == min((stop - test.pairs for stop in stops if stop), default=None)


def test_asking_for_wins_needed_changes_nothing():
    test = SequentialMcNemar(50)
    for sign in MARKER:
        test.wins_needed()
        test.update(*SCORES[sign])
    assert test.stopped_at == 29


def test_a_round_long_enough_for_chances_to_underflow():
    test = play("+-" * 1200 + "+" * 100, 5000, look_every=2500, futility=False)
    # Half of alpha is there to spend: 2.24 standard deviations of 50.
    assert (test.decision, test.boundary, test.wins_needed([2500])) == ("continue", 114, 2500)


@pytest.mark.parametrize("arguments", [(0,), (2.5,), ("9",), (9, 0), (9, 1), (9, nan), (9, "0.05")])
def test_bad_settings(arguments):
    with pytest.raises(ValueError, match="must be"):
        SequentialMcNemar(*arguments)


@pytest.mark.parametrize("scores", [(nan, 1), (None, None), (1, "1")])
def test_a_missing_score_is_no_tie(scores):
    test = SequentialMcNemar(9)
    with pytest.raises(ValueError, match="cannot be compared"):
        test.update(*scores)
    assert test.pairs == 0
