"""What a report says until unblinding.

It is made from the masked status, and so shows what the console shows.
"""

from collections.abc import Iterator
from typing import cast

from cellconsole.pages.report.content import Report
from cellconsole.results.exploratory_sections import slices_chart
from cellconsole.results.policy_sections import counts_table
from cellconsole.session.status import Panel, ShownRate, Standing
from cellconsole.study.questions.comparison.sections import path_chart
from cellconsole.study.shapes import rate
from cellconsole.study.wording import figures, verdicts
from cellconsole.util.document import IntervalChart, Paragraph, Part, Section, Table, paragraphs, sections
from cellconsole.util.text import count, spoken


def what_is_shown(report: Report) -> str:
    rows = report.status["results"]["rows"] if report.status else []
    if report.protocol and len(report.protocol.policies) == 1:
        return "It has only one, so the figures are that policy's."
    return "Policies appear by rank, over complete blocks only." if rows else "Nothing is shown per policy."


def masked_sections(report: Report) -> list[Section]:
    status = cast(Standing, report.status)
    drift: list[Part] = (
        [Paragraph(verdicts.EXPLORATORY), slices_chart("By time", report.drift)]
        if report.drift and not report.drift_mixes_differ
        else []
    )
    return sections(
        Section(f"Verdict: {status['headline']}", paragraphs(report.verdict), style="boxed"),
        Section(
            "Results so far" if report.decision == "continue" else "Results", list(_rates(report, status))
        ),
        Section("Comparisons", list(_comparisons(status["results"]))),
        Section("Safety", list(_safety(status))),
        Section("Drift", drift),
    )


def _rates(report: Report, status: Standing) -> Iterator[Part]:
    rows = status["results"]["rows"]
    most = f", of at most {status['trials_max']:,}" if report.decision == "continue" else ""
    yield Paragraph(
        f"{count(status['trials_done'], 'trial')} done{most}. Each dot is an observed rate, and each bar its "
        f"95% Wilson interval. {verdicts.DESCRIPTIVE}"
    )
    shown: list[tuple[str, ShownRate]] = [
        *((row["label"], row) for row in rows),
        ("all policies", status["pooled"]),
    ]
    drawn = [
        figures.rate_row(label, rate(label, seen["successes"], seen["trials"]), place)
        for place, (label, seen) in enumerate(shown)
    ]
    yield IntervalChart(("Rank" if rows else "", *figures.RATE_COLUMNS), drawn)
    for row in rows:
        said = [
            f"{number} {verdicts.STANDINGS.get(name, spoken(name))}"
            for name, number in row["acceptance"].items()
        ]
        if said := [*said, "it has left the session"] if row["left"] else said:
            yield Paragraph(f"{row['label'].capitalize()}: {', '.join(said)}.")


def _comparisons(panel: Panel) -> Iterator[Part]:
    if panel["comparisons"]:
        yield Paragraph(f"Pairs: {panel['concordant']:,} concordant, {panel['discordant']:,} discordant.")
    if not (pair := panel["pair"]):
        return
    if panel["comparisons"] > 1:
        yield Paragraph(
            f"Of {panel['comparisons']} comparisons, {panel['comparisons_open']} are open, and one is shown."
        )
    a, b = pair["a"], pair["b"]
    counts = [
        (f"{a} succeeded", str(pair["both"]), str(pair["only_a"])),
        (f"{a} failed", str(pair["only_b"]), str(pair["neither"])),
    ]
    yield Table(("Pairs", f"{b} succeeded", f"{b} failed"), "lrr", counts)
    yield Paragraph(
        f"Pairs won on {panel['endpoint']}: {pair['wins_a']} to {pair['wins_b']}; exact "
        f"{figures.p_value(pair['mcnemar_p'])}. Success of {a} less {b}: "
        f"{figures.points(pair['difference'])} "
        f"points (95% Newcombe interval {figures.points_span(pair['interval'])})."
    )
    if pair["path"]:
        pairs = pair["both"] + pair["only_a"] + pair["only_b"] + pair["neither"]
        yield path_chart(pair["path"], ("the policy that led last", "the other"), pairs)


def _safety(status: Standing) -> Iterator[Part]:
    sampled = " The controller's counts were sampled, so a short stop may be missing."
    yield Paragraph(
        f"Interventions in every attempt, and between episodes.{sampled if status['safety_sampled'] else ''}"
    )
    yield counts_table("Interventions", [("all policies", status["safety"])])
    if len(rows := status["results"]["rows"]) > 1:
        by_rank = ", ".join(f"{row['label']} {row['interventions']}" for row in rows)
        yield Paragraph(f"In complete blocks: {by_rank}.")
