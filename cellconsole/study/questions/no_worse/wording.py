"""The sentences and doubts of a no-worse test. `analyze` and pooled sessions use them too."""

from collections.abc import Iterator

from cellconsole.stats import SequentialNoWorse
from cellconsole.study.doubts import Doubt, doubt
from cellconsole.study.questions.task_guard.wording import lost_slices
from cellconsole.study.risks import Allowance, broken_limits, lesser_harms
from cellconsole.study.shapes import BEYOND_CHANCE, NoWorseResult, Results
from cellconsole.study.wording import figures, voids
from cellconsole.util.document import Claim, Entry, Paragraph, Section, Table, weighed
from cellconsole.util.text import count, spoken

_HARMS = ("safety interventions", "major or critical failures", "critical failures")


def no_worse_claim(test: NoWorseResult, results: Results) -> Claim:
    margin, at = f"{test.margin * 100:g} points", test.stopped_at or 0
    rates = (
        f"{test.candidate} succeeded in {figures.counted_rate(test.candidate_rate)}, and "
        f"{test.baseline} in {figures.counted_rate(test.baseline_rate)}."
    )
    if 0 < at < test.baseline_rate.trials:
        rates = f"Over all {test.baseline_rate.trials:,} pairs, {rates}"
    voided = voids.doubt_on(results, "no_worse", test.baseline, test.candidate)
    if test.standing == "open":
        finding = f"Whether {test.candidate} is within {margin} of {test.baseline} is undecided"
        return weighed(finding, voided.objections, voided.grounds, rates)
    if test.standing == "not_shown":
        why = {
            "futility": f"The rule stopped at pair {at:,}, when that had become unlikely.",
            "policy_left": f"The test ended undecided at pair {at:,}, when one of them left the session.",
        }.get(test.closed_by or "", f"All {count(at, 'pair')} were too few to show it.")
        finding = f"{test.candidate} was not shown to be within {margin} of {test.baseline}"
        caveat = "That does not show that it is worse."
        return weighed(finding, voided.objections, voided.grounds, why, rates, caveat=caveat)
    rule = (
        "The rule" if test.exact else f"The betting rule for over {SequentialNoWorse.MOST_EXACT_PAIRS} pairs"
    )
    basis = (
        f"{rule} showed at pair {at:,} that its success rate is less than {margin} under the baseline's; "
        f"one that is {margin} worse passes at most {test.alpha * 50:.3g}% of the time."
    )
    return qualified_pass(test, results, rates, basis)


def qualified_pass(test: NoWorseResult, results: Results, *grounds: str) -> Claim:
    """A pass, with everything that weighs against it in the same sentence."""
    objections, voided = [], voids.doubt_on(results, "no_worse", test.baseline, test.candidate)
    if _lead_not_held(test, results):
        objections.append("the later pairs do not bear that out")
    if _baseline_too_weak(test):
        objections.append("the baseline itself fails too often for that to mean anything")
    elif test.baseline_rate.wilson.high < 0.5:
        objections.append("the baseline itself mostly fails")
    if test.different_risk:
        gap, harm = min(
            zip(test.harms, _HARMS, strict=True), key=lambda it: (it[0].worse_b <= it[0].worse_a, it[0].p)
        )
        objections.append(f"with a different risk profile ({gap.count_b:,} {harm} against {gap.count_a:,})")
    elif any(doubt.kind == "riskier" and test.candidate in doubt.policies for doubt in results.doubts):
        objections.append("it is riskier")
    objections += broken_limits(results, test.candidate)
    objections += lost_slices(results.task_guard, test.baseline, test.candidate)
    finding = f"{test.candidate} is no worse than {test.baseline} by a margin of {test.margin * 100:g} points"
    return weighed(finding, [*objections, *voided.objections], voided.grounds, *grounds)


def no_worse_doubts(results: Results, allowed: Allowance) -> Iterator[Doubt]:
    for test in (test for test in results.no_worse if test.shown):
        baseline, candidate = results.policy(test.baseline), results.policy(test.candidate)
        counts = test.baseline_rate.successes, test.candidate_rate.successes, test.baseline_rate.trials
        if _baseline_too_weak(test):
            text = (
                f"The baseline {baseline.name} succeeded in {figures.counted_rate(test.baseline_rate)}. "
                "Its lower "
                f"bound is not above the margin of {test.margin * 100:g} points, so a policy that never "
                "succeeds could pass too."
            )
            yield doubt("weak_baseline", text, counts, policies=[candidate.name])
        if _lead_not_held(test, results):
            text = f"The pairs after the rule's stop do not bear out that {candidate.name} is no worse."
            yield doubt("later_trials_disagree", text, counts, policies=[candidate.name])
        if test.harms:
            beyond_chance = [
                gap if gap.worse_b > gap.worse_a and gap.p <= BEYOND_CHANCE else None for gap in test.harms
            ]
            yield from lesser_harms(results, test.candidate, test.baseline, beyond_chance[:2], allowed)


def _baseline_too_weak(test: NoWorseResult) -> bool:
    return test.baseline_rate.wilson.low <= test.margin


def _lead_not_held(test: NoWorseResult, results: Results) -> bool:
    return any(
        (found.question, found.reason, found.policies[-1]) == ("no_worse", "lead_not_held", test.candidate)
        for found in results.qualifications
    )


def no_worse_sections(results: Results) -> list[Section]:
    rows = [
        (
            test.candidate,
            f"{test.baseline_rate.trials:,}",
            f"{test.only_candidate:,}",
            f"{test.only_baseline:,}",
            figures.points_span(test.difference_interval),
            _standing(test, results),
        )
        for test in results.no_worse
    ]
    if not rows:
        return []
    first = results.no_worse[0]
    head = ("Candidate", "Pairs", "Only it", "Only the baseline", "Gain, 95% interval", "Result")
    note = (
        "The interval only describes. The rule is exact for pairs that are independent and alike, and can "
        "pass a candidate that got worse during the session."
    )
    title = f"No worse than {first.baseline}, by {first.margin * 100:g} points"
    return [Section(title, [Table(head, "lrrrrl", rows, "no-worse"), Paragraph(note, "soft")])]


def _standing(test: NoWorseResult, results: Results) -> Entry:
    """The test's result as a table entry. It is not shown in green if a doubt blocks the gate."""
    if not test.shown:
        return Entry(spoken(test.standing), tone="plain" if test.standing == "open" else "bad")
    if results.in_doubt(test.candidate):
        return Entry("in doubt", tone="bad")
    return Entry("no worse", tone="good")
