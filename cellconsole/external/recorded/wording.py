"""The sentences of a verdict on trials that were recorded elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cellconsole.external.recorded.results import Paired, PreferenceCounts, Ranked, RecordedResults, Unpaired
from cellconsole.study.questions.comparison.wording import (
    NO_DIFFERENCE,
    NOT_EQUAL,
    caveat_once,
    comparison_claim,
    pairs_won,
    shared_alpha,
)
from cellconsole.study.questions.no_worse.wording import no_worse_claim
from cellconsole.study.wording.figures import counted_rate, p_value, points, points_span
from cellconsole.study.wording.verdicts import SIMULATED
from cellconsole.util.document import Claim, Paragraph, Statement, paragraphs
from cellconsole.util.tables.cells import fold
from cellconsole.util.text import count, some

EVERY_PAIR = "These figures describe every recorded pair. They did not decide the verdict."
UNCORRECTED = "Intervals are at 95% each, and are not corrected for the number of comparisons."
STRENGTH = (
    "Strength is the log-odds of being preferred to the average policy, ties aside, in a Bradley-Terry model "
    "with ties. The intervals are approximate, and rough for a policy with few comparisons."
)
ONE_BY_ONE = 10  # The most findings that a verdict tells singly.
_NOT_DECLARED = (
    "This analysis was not declared in advance, and the files do not show whether the trials were blind "
    "or in random order."
)
_FIXED = " Its p-values hold only if the number of trials did not depend on the results."


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    forced_unpaired: bool
    lone_trials: int
    uneven_mix: bool
    scenarios: bool
    too_many_slices: bool


def verdict(results: RecordedResults, seen: Circumstances) -> Iterator[Statement]:
    yield from paragraphs([SIMULATED] if results.simulated else [])
    yield from paragraphs(shortened(results))
    if results.leader:
        yield Paragraph(
            f"There are too many policies to compare all pairs, so each met {results.leader}, which has the "
            "highest lower bound. Luck tends to flatter it. --baseline NAME or --only NAME compares others."
        )
    yield from (no_worse_claim(test, results) for test in results.no_worse)
    tests = _tests(results)
    if is_brief(results):
        yield from map(Claim, _in_brief(results))
    else:
        ordered = sorted(tests, key=lambda test: test.winner is None)
        yield from caveat_once([_finding(test, results) for test in ordered])
    yield from map(Claim, _reversed_throughout(results))
    if len(tests) > 1:
        yield Paragraph(shared_alpha(len(tests), tests[0].alpha, results.alpha))
    if results.ranking:
        yield Claim(_ranking(results.ranking))
    elif not tests and not results.unranked:
        yield from (
            Claim(f"{policy.name} succeeded in {counted_rate(policy)}.") for policy in results.policies
        )
    if results.trials_saved is not None:
        yield Paragraph(_saving(results, seen))
    yield from paragraphs(_grounds(results, seen))
    yield Paragraph(_NOT_DECLARED + (_FIXED if tests and results.stopping_rule == "fixed" else ""))


def shortened(results: RecordedResults) -> Iterator[str]:
    for file in (file for file in results.files if file.unread):
        yield " ".join([f"Part of {file.file} is not in this verdict.", *file.unread])
    for file in results.files:
        yield from (f"{file.file}: {caution}" for caution in file.cautions)
    alike: dict[str, list[str]] = {}
    for policy in results.policies:
        alike.setdefault("".join(filter(str.isalnum, fold(policy.name))), []).append(policy.name)
    if twins := [" and ".join(names[:3]) for letters, names in alike.items() if letters and len(names) > 1]:
        yield (
            f"Some names differ only in punctuation, and were taken as different policies: {some(twins)}. "
            "If they are one policy, spell them alike."
        )
    if not (left := results.policies_found - len(results.policies)):
        return
    many = f"There are {results.policies_found:,} policies"
    if results.unranked:
        yield (
            f"{many}, which is too many to rank. The {len(results.unranked):,} with the best records "
            "are listed, but they met different opponents. --only NAME chooses some to rank."
        )
    else:
        yield (
            f"{many}. The {left:,} with the least lower bounds were not analysed, and nothing is said of "
            "them, however badly they did. If there should be fewer, check --policy."
        )


def is_brief(results: RecordedResults) -> bool:
    """Whether the verdict groups its findings. Each of a replay's has its own story."""
    return len(results.comparisons) + len(results.unpaired) > ONE_BY_ONE and results.stopping_rule == "fixed"


def _tests(results: RecordedResults) -> list[Paired | Unpaired]:
    return [*(each for each in results.comparisons if isinstance(each, Paired)), *results.unpaired]


def _in_brief(results: RecordedResults) -> Iterator[str]:
    tests = _tests(results)
    one = tests[0].a if len({each.a for each in tests}) == 1 else None
    wins = "did better than" if results.comparisons else "succeeded more often than"
    beaten: dict[str, list[str]] = {}
    for each in tests:
        if each.winner:
            beaten.setdefault(each.winner, []).append(each.b if each.winner == each.a else each.a)
    if one and (better := [name for name in beaten if name != one]):
        yield f"{some(better)} {'each ' * (len(better) > 1)}{wins} {one}."
    for name, others in sorted(beaten.items(), key=lambda each: -len(each[1])):
        if one in (None, name):
            yield f"{name} {wins} {some(others)}."
    if level := [each.b for each in tests if not each.winner]:
        names = "any of " * (len(level) > 1) + some(level)
        which = f"between {one} and {names}" if one else f"in {count(len(level), 'comparison')}"
        yield f"No difference was shown {which}. {NOT_EQUAL}"


def _reversed_throughout(results: RecordedResults) -> Iterator[str]:
    """Simpson's paradox, which pairs rule out."""
    for breakdown in results.exploratory.breakdowns if results.exploratory else ():
        parts = [{each.name: each for each in part.policies if each.trials} for part in breakdown.slices]
        for each in results.unpaired:
            winner, loser = each.winner, each.b if each.winner == each.a else each.a
            both = [(part[winner], part[loser]) for part in parts if winner in part and loser in part]
            if both and all(w.successes * lo.trials < lo.successes * w.trials for w, lo in both):
                yield (
                    f"{loser} had a higher rate than {winner} in every {breakdown.by} that both ran. "
                    f"Do not rely on the total: it favours {winner} only through their different mixes."
                )


def _finding(each: Paired | Unpaired, results: RecordedResults) -> Claim:
    return _paired(each, results) if isinstance(each, Paired) else _unpaired(each, results)


def _paired(each: Paired, results: RecordedResults) -> Claim:
    if each.winner is None and results.stopping_rule == "fixed":
        return Claim(
            f"{NO_DIFFERENCE} {each.a} and {each.b} ({pairs_won(each.wins_a, each.wins_b, each.pairs)}; "
            f"exact McNemar {p_value(each.wins_p, each.alpha)}, "
            f"alpha {each.alpha:.3g}).",
            caveat=NOT_EQUAL,
        )
    spent = "The replay reached the last recorded pair."
    if each.max_pairs < each.pairs:
        spent = f"The replay reached its budget of {count(each.max_pairs, 'pair')}."
    return comparison_claim(each, replace(results, max_pairs=each.max_pairs), spent)


def _unpaired(each: Unpaired, results: RecordedResults) -> Claim:
    tallies = {policy.name: f"{policy.successes:,} of {policy.trials:,}" for policy in results.policies}
    first, second = (each.b, each.a) if each.winner == each.b else (each.a, each.b)
    basis = (
        f"{tallies[first]} against {tallies[second]}, unpaired; "
        f"Fisher's exact {p_value(each.fisher_p, each.alpha)}, alpha {each.alpha:.3g}"
    )
    if each.winner is None:
        return Claim(f"{NO_DIFFERENCE} {first} and {second} ({basis}).", caveat=NOT_EQUAL)
    return Claim(
        f"{first} succeeded more often than {second} ({basis}), by {points(abs(each.difference))[1:]} points."
    )


def unpaired_difference(each: Unpaired) -> str:
    sign = -1 if each.difference < 0 else 1
    first, second = (each.a, each.b)[::sign]
    ends = points_span(sign * end for end in each.difference_interval[::sign])
    return (
        f"Success of {first} less {second}: {points(sign * each.difference)} points "
        f"(95% Newcombe unpaired interval {ends})."
    )


def _ranking(ranking: list[Ranked]) -> str:
    preferences = count(sum(each.wins + each.ties + each.losses for each in ranking) // 2, "preference")
    leaders = [each.name for each in ranking if each.best_rank == 1]
    if ranking[0].worst_rank == 1:
        others = ranking[1].name if len(ranking) == 2 else f"each of the other {len(ranking) - 1} policies"
        return f"{ranking[0].name} ranks above {others}, on {preferences}."
    who = f"all {len(ranking)} policies" if len(leaders) == len(ranking) else some(leaders)
    return f"No policy was shown to rank above all others, on {preferences}. Not shown to be beaten: {who}."


def ranks(each: Ranked) -> str:
    return f"{each.best_rank}" + (f" to {each.worst_rank}" if each.worst_rank > each.best_rank else "")


def record(each: PreferenceCounts) -> str:
    return f"won {each.wins:,}, tied {each.ties:,}, lost {each.losses:,}"


def _saving(results: RecordedResults, seen: Circumstances) -> str:
    total = sum(policy.trials for policy in results.policies) or 2 * results.comparisons[0].pairs
    saved = f"{results.trials_saved:,}" if results.trials_saved else "none"
    text = f"Replayed in the files' order, the stop rule would have saved {saved} of these {total:,} trials."
    if seen.scenarios:
        text += " It looked only where every task and condition had had its turn."
    return f"{text} The replay means nothing if the rows were sorted by their results."


def pairing(results: RecordedResults) -> str:
    """What made two trials a pair."""
    columns = dict.fromkeys(name for each in results.files for name in each.columns.get("pair", ()))
    return f"with the same {' and '.join(columns)}" if columns else "on one row"


def _grounds(results: RecordedResults, seen: Circumstances) -> Iterator[str]:
    if results.comparisons:
        basis = pairing(results)
        remedy = "" if results.endpoint == "preference" else " If they were not, use --unpaired."
        yield f"Trials {basis} were assumed to be a pair, run from the same start state.{remedy}"
    if seen.lone_trials:
        yield f"{count(seen.lone_trials, 'trial')} without a partner counted in the rates, but in no pair."
    if results.unpaired:
        why = "As asked, trials were not paired."
        if not seen.forced_unpaired:
            which = "some of these policies" if results.comparisons else "the trials"
            counts = all(each.shape == "counts" for each in results.files)
            why = (
                "Counts cannot be paired."
                if counts
                else f"Nothing pairs {which}; --pair names a column that does."
            )
        yield f"{why} Batches run on different days also measure the day: its light, parts and operator."
    if seen.uneven_mix:
        yield "The policies ran different mixes of tasks or conditions. A difference may come from that."
    if results.endpoint == "milestones":
        use = " The higher score wins a pair." if results.comparisons else ""
        use += " The unpaired test counts successes only." if results.unpaired else ""
        yield f"Fractional scores were taken as partial credit, and only 1 as a success.{use}"
    if seen.too_many_slices and results.endpoint != "preference":
        yield "There are too many tasks or conditions to show each."
