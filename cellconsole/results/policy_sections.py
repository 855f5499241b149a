"""Each policy's own figures, as sections of a document. `analyze` and pooling share them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from cellconsole.study.questions.comparison.wording import LETTERS
from cellconsole.study.shapes import PolicyResult, Results, rate, share
from cellconsole.study.wording import figures
from cellconsole.util.document import (
    Curve,
    Group,
    IntervalChart,
    IntervalRow,
    LineChart,
    Paragraph,
    Part,
    Section,
    Table,
    paragraphs,
    sections,
)
from cellconsole.util.text import spoken


def policies_section(results: Results) -> Section:
    """The table of each policy's success rate. With three or more policies, the best comes first."""
    ranked = list(enumerate(results.policies))
    if len(ranked) > 2:
        wins = Counter(comparison.winner for comparison in results.comparisons)
        ranked.sort(key=lambda entry: (-wins[entry[1].name], -_merit(entry[1], results)))
    rows = [
        figures.rate_row(
            f"{policy.name} [{policy.letters}]" if policy.letters else policy.name, policy, place
        )
        for place, policy in ranked
        if policy.trials or results.attempts
    ]
    parts: list[Part] = (
        [IntervalChart(("Policy", *figures.RATE_COLUMNS), rows, anchor="policies")] if rows else []
    )
    notes = [
        *([LETTERS] if any(policy.letters for policy in results.policies) else []),
        *(f"{policy.name}: {figures.identity(policy)}" for _, policy in ranked if figures.identity(policy)),
        *(
            f"{policy.name}: {progress}"
            for _, policy in ranked
            if (progress := figures.mean_progress(policy))
        ),
    ]
    return Section("Policies", [*parts, *paragraphs(notes, "soft")])


def _merit(policy: PolicyResult, results: Results) -> float:
    if results.endpoint == "milestones" and policy.mean_progress is not None:
        return policy.mean_progress
    return policy.successes / policy.trials if policy.trials else -1


def policy_detail_sections(results: Results) -> list[Section]:
    return sections(
        Section("Safety", list(_safety(results)), detail=True),
        Section("How trials failed", list(_failures(results)), detail=True),
        Section("The rubric's questions", list(_answers(results)), detail=True),
        Section("Time", list(_time(results)), detail=True),
    )


def counts_table(what: str, rows: Sequence[tuple[str, Mapping[str, int]]]) -> Table:
    """Counts with a column for each kind that occurred. `rows` pairs each label with its counts by kind."""
    kinds = dict.fromkeys(kind for _, counted in rows for kind, number in counted.items() if number)
    body = [
        [label, *(f"{counted.get(kind, 0):,}" for kind in kinds), f"{sum(counted.values()):,}"]
        for label, counted in rows
    ]
    return Table((what, *map(spoken, kinds), "In all"), "l" + "r" * (len(kinds) + 1), body)


def _safety(results: Results) -> Iterator[Part]:
    counted = [(policy.name, policy.interventions) for policy in results.policies if policy.interventions]
    if results.other_interventions:
        elsewhere = f"{'other candidates, ' if results.race else ''}practice, or between episodes"
        counted.append((elsewhere, results.other_interventions))
    if counted:
        yield Paragraph("Interventions in every attempt, void ones included.")
        yield counts_table("Interventions", counted)


def _failures(results: Results) -> Iterator[Part]:
    if any(policy.failure_modes for policy in results.policies):
        yield counts_table(
            "Failure modes", [(policy.name, policy.failure_modes) for policy in results.policies]
        )
        if any(policy.severities for policy in results.policies):
            yield counts_table(
                "By severity", [(policy.name, policy.severities) for policy in results.policies]
            )


def _answers(results: Results) -> Iterator[Part]:
    """Tasks may ask their own questions, and a policy may have no graded trial in one."""
    rows: list[IntervalRow | Group] = []
    for question in dict.fromkeys(question for policy in results.policies for question in policy.answers):
        rows.append(Group(question))
        for place, policy in enumerate(results.policies):
            yes = policy.answers.get(question) or share(0, 0)
            rows.append(figures.rate_row(policy.name, rate(policy.name, yes.count, yes.of), place))
    if rows:
        yield IntervalChart(("Graders' answers", "Yes", *figures.RATE_COLUMNS[1:]), rows)


def _time(results: Results) -> Iterator[Part]:
    if any(policy.success_seconds for policy in results.policies):
        curves = [Curve(_successes_by_time(policy), "series", policy.name) for policy in results.policies]
        caption = "Success against time. Further left is faster, and higher is more reliable."
        yield LineChart(curves, "seconds from the start", "rate", caption)
    for policy in results.policies:
        if policy.successes_per_hour is not None:
            yield Paragraph(f"{policy.name}: {figures.pace(policy)}.")
        elif policy.median_seconds_to_success is not None:
            median = figures.seconds(policy.median_seconds_to_success)
            yield Paragraph(f"{policy.name}: median time to success {median}, over its successes only.")


def _successes_by_time(policy: PolicyResult) -> list[tuple[float, float]]:
    """The share of its trials that had succeeded by each time."""
    return [
        (0, 0),
        *((seconds, done / policy.trials) for done, seconds in enumerate(policy.success_seconds, 1)),
    ]
