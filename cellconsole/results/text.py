"""Named results as plain text."""

from collections import Counter
from collections.abc import Iterator

from cellconsole.results.grading_text import grading_paragraphs
from cellconsole.results.status_text import bar
from cellconsole.study.shapes import Comparison, Contrast, Exploratory, PolicyResult, Results
from cellconsole.study.wording import figures, verdicts
from cellconsole.util.plain_text import sectioned
from cellconsole.util.text import count, spoken

_MOST_DEVIATIONS = 20


def results_lines(results: Results, width: int = 80) -> list[str]:
    sections = {
        f"Verdict on {results.name}": iter(results.verdict),
        "Policies": policy_paragraphs(results),
        "Comparisons": _comparisons(results),
        "No worse": _no_worse(results),
        "Acceptance": _acceptance(results),
        "Grading": grading_paragraphs(results.grading),
        "Check of the blind": _blind_check(results),
        "Exploratory": exploratory_paragraphs(results.exploratory),
        "Amendments": _amendments(results),
        "Attempts and deviations": _accounts(results),
    }
    return sectioned(sections, width)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{spoken(name)} {number}" for name, number in counts.items() if number) or "none"


def policy_paragraphs(results: Results) -> Iterator[str]:
    for policy in results.policies:
        letters = f" [{policy.letters}]" if policy.letters else ""
        yield f"{policy.name}{letters}: {figures.counted_rate(policy)}"
        yield from (f"  {line}" for line in _details(policy))
    if any(policy.letters for policy in results.policies):
        yield verdicts.LETTERS
    if results.other_interventions:
        yield f"Interventions in practice or between episodes: {_counts(results.other_interventions)}"


def _details(policy: PolicyResult) -> Iterator[str]:
    yield f"0% {bar(policy.successes, policy.trials, policy.wilson, 50)} 100%"
    if identity := figures.identity(policy):
        yield identity
    yield f"Safety interventions: {_counts(policy.interventions)}"
    if policy.failure_modes:
        yield f"Failure modes: {_counts(policy.failure_modes)} (by severity: {_counts(policy.severities)})"
    for question, yes in policy.answers.items():
        yield f"{question} Yes in {figures.counted(yes.count, yes.of, yes.wilson)}"
    if progress := figures.mean_progress(policy):
        yield progress
    if policy.successes_per_hour is not None:
        yield f"Time: {figures.pace(policy)}"
    elif policy.median_seconds_to_success is not None:
        median = figures.seconds(policy.median_seconds_to_success)
        yield f"Median time to success: {median}, over its successes only"
    if policy.voids:
        yield f"Voids after the start: {policy.voids}"


def _comparisons(results: Results) -> Iterator[str]:
    for comparison in results.comparisons:
        yield f"{comparison.a} against {comparison.b}, {count(comparison.pairs, 'pair')}"
        if comparison.pairs:
            yield from (f"  {line}" for line in comparison_paragraphs(comparison, results.endpoint))
    if results.comparisons:
        yield verdicts.DESCRIPTIVE


def comparison_paragraphs(each: Comparison, endpoint: str) -> Iterator[str]:
    if endpoint != "success":
        chance = figures.p_value(each.wins_p)
        yield f"Pairs won on {endpoint}: {each.wins_a} to {each.wins_b}; exact {chance}"
    yield (
        f"Both succeeded {each.both}, only {each.a} {each.only_a}, only {each.b} {each.only_b}, "
        f"neither {each.neither}; exact McNemar {figures.p_value(each.mcnemar_p)}"
    )
    yield verdicts.difference(each)
    for harm, gap in (
        ("Safety interventions", each.interventions),
        ("Major or critical failures", each.grave_failures),
    ):
        if gap:
            yield (
                f"{harm}: {gap.count_a} against {gap.count_b}; "
                f"more in {count(gap.worse_a, 'pair')} against {gap.worse_b}, {figures.p_value(gap.p)}"
            )


def _no_worse(results: Results) -> Iterator[str]:
    for each in results.no_worse:
        yield (
            f"{each.candidate} against {each.baseline}, {count(each.baseline_rate.trials, 'pair')}: only the "
            f"candidate succeeded in {each.only_candidate}, and only the baseline in {each.only_baseline}. "
            "The candidate's gain has the 95% Newcombe interval "
            f"{figures.points_span(each.difference_interval)} points."
        )


def _amendments(results: Results) -> Iterator[str]:
    for each in results.amendments:
        yield (
            f"{each.version}. By {each.by} ({each.reason}), after trial {each.after_trial}; results "
            f"seen: {each.results_seen}."
        )
        yield from (f"  {change}" for change in each.changes)


def _acceptance(results: Results) -> Iterator[str]:
    for policy in results.policies:
        if lines := [line for line in results.acceptance if line.policy == policy.name]:
            needed = sorted({line.needed or 0 for line in lines})
            goal = f"needs {' or '.join(map(str, needed))}" if all(needed) else "no count passes"
            goal = f"passes early, or {goal}" if lines[0].early and all(needed) else goal
            yield f"{policy.name} ({goal} of {lines[0].planned})"
            yield from (f"  {line.scenario}: {verdicts.acceptance_line(line)}" for line in lines)


def _blind_check(results: Results) -> Iterator[str]:
    if check := results.blind_check:
        yield f"The baseline was picked out in {figures.counted_rate(check.all_pairs)}. Chance is 50%."
        yield f"In pairs that tied: {figures.counted_rate(check.tied_pairs)}. No guess: {check.declined}."


def _contrast(what: str, contrast: Contrast | None) -> Iterator[str]:
    if contrast:
        yield f"{what}, all policies together ({figures.p_value(contrast.p)})"
        yield from (
            f"  {part.name}: {figures.counted_rate(part)}" for part in (contrast.first, contrast.second)
        )


def exploratory_paragraphs(found: Exploratory | None) -> Iterator[str]:
    if found is None or not (found.breakdowns or found.drift or found.running_first):
        return
    yield verdicts.EXPLORATORY
    for breakdown in found.breakdowns:
        yield f"By {spoken(breakdown.by)}"
        for part in breakdown.slices:
            rates = (
                f"{r.name} {r.successes}/{r.trials} ({figures.span(r.wilson)})"
                for r in part.policies
                if r.trials
            )
            yield f"  {part.label}: {', '.join(rates)}"
            yield from (f"    {each}" for each in verdicts.reversals(breakdown.by, part.beyond_chance()))
    yield from _contrast("Drift", found.drift)
    yield from _contrast("Running first", found.running_first)
    if harsh := found.voids_as_failures:
        yield "With voids after the start counted as failures"
        yield from (f"  {policy.name}: {figures.counted_rate(policy)}" for policy in harsh.policies)
        yield from (
            f"  {a} against {b}: {f'{won} wins' if won else 'no winner'}" for a, b, won in harsh.winners
        )


def _accounts(results: Results) -> Iterator[str]:
    if not results.attempts:
        return
    yield f"Attempts: {_counts(results.attempts)}"
    # The routine kinds come last, so that a long list of them cannot hide a grave one.
    ordered = sorted(results.deviations, key=lambda each: each.kind in ("void", "correction", "partial_clip"))
    tallied = list(Counter(each.text for each in ordered).items())
    for text, times in tallied[:_MOST_DEVIATIONS]:
        yield f"{text} ({times:,} times)" if times > 1 else text
    if left := sum(times for _, times in tallied[_MOST_DEVIATIONS:]):
        yield f"... and {left:,} more; --json lists them all."
    if not ordered:
        yield "No deviations."
