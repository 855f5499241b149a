"""The report as a document: the gate's answer, the results in full, and where they come from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from cellconsole.pages.report.content import Line, Report
from cellconsole.pages.report.masked import masked_sections, what_is_shown
from cellconsole.pages.report.record_sections import record_sections
from cellconsole.results.answer import StudyResults
from cellconsole.results.document import figure_sections, history_sections, verdict_section
from cellconsole.results.gate_document import gate_sections
from cellconsole.results.grading_text import grading_section, share_entry
from cellconsole.results.measurement_sections import limits_to_sign
from cellconsole.study.questions.acceptance.wording import standing_entry
from cellconsole.study.shapes import rate
from cellconsole.study.wording import figures, verdicts
from cellconsole.util.document import (
    Document,
    Entry,
    Facts,
    Group,
    Heading,
    IntervalChart,
    IntervalRow,
    Link,
    Paragraph,
    Part,
    Section,
    Signatures,
    Table,
    paragraphs,
    sections,
)
from cellconsole.util.text import count, spoken

_CONTRACT = ("customer", "site", "cell_serial", "contract_clause")
_FROM_FILES = (
    "They were read from a file. No session log stands behind them, so the order of the trials, the blinding "
    "and the scores cannot be verified."
)


def report_document(report: Report, review: str | None = None) -> Document:
    results, signed = report.results, list[Section]()
    if report.document:
        source = (
            [] if report.attempts else [Section("Where these results come from", [Paragraph(_FROM_FILES)])]
        )
        body = [*report.document.sections, *source]
    else:
        if isinstance(results, StudyResults):
            signed = _page_to_sign(report, results)
            body = [*([] if signed else gate_sections(results)), *_named(report, results, review)]
        else:
            body = [*masked_sections(report), *sections(grading_section(report.grading))]
        body += history_sections(report.attempts, report.amendments, report.deviations, None)
        body += record_sections(report)
    marks = ["SIMULATED"] if report.simulated else []
    marks += ["Masked until unblinding"] if report.masked else []
    return Document(
        [*signed, *body],
        title=report.name,
        kicker="Acceptance report" if signed else "Validation report",
        opening=list(_opening(report)),
        top_margin=" · ".join(marks),
        bottom_margin=f"Log head {head}" if (head := report_head(report)) else "",
    )


def report_summary(report: Report) -> Document:
    """What the command prints when it has written the report."""
    if isinstance(report.results, StudyResults):
        return Document([*gate_sections(report.results), verdict_section(report.results)])
    return Document(masked_sections(report)[:1])


def report_head(report: Report) -> str | None:
    return report.record.head if report.record else report.results.head if report.results else None


def _opening(report: Report) -> Iterator[Part]:
    if record := report.record:
        last = f" · last episode {record.last_episode}" if record.last_episode else ""
        yield Paragraph(f"Protocol frozen {record.locked}{last} · session {record.session}", "soft")
    else:
        yield Paragraph(f"cellconsole {report.software}", "soft")
    if report.simulated:
        yield Paragraph(verdicts.SIMULATED, "bad")
    if report.masked:
        yield Paragraph(
            "Masked. The session has not been unblinded, so this report names no policy. "
            f"{what_is_shown(report)}"
        )
    terms = [(spoken(key).capitalize(), getattr(report.protocol, key, None)) for key in _CONTRACT]
    if given := [(label, text) for label, text in terms if text]:
        yield Facts(given, "contract")


def _page_to_sign(report: Report, results: StudyResults) -> list[Section]:
    """The gate's answer, with the figures that a contract is about.

    None unless a question has such figures.
    """
    if not any(results.to_sign.values()):
        return []
    parts: list[Part] = []
    ordered = sorted(results.gate, key=lambda judged: judged.result != "pass")
    for section, judged in zip_longest(gate_sections(results), ordered):
        parts += [Heading(section.title, section.tone), *section.parts]
        if judged:
            parts += paragraphs([figures.identity(results.policy(judged.candidate))], "soft")
            parts += results.to_sign[judged.candidate]
            parts += limits_to_sign(results.measurements, judged.candidate)
    limited = [task for task in report.protocol.tasks if task.max_seconds] if report.protocol else []
    limits = [f"In {task.name}, a success must come within {task.max_seconds:g} s." for task in limited[:4]]
    limits += ["The record has the other tasks' limits."] if len(limited) > 4 else []
    listed = (
        f"This report lists {count(len(report.deviations), 'deviation')} from the plan and "
        f"{count(len(report.amendments), 'amendment')}."
    )
    parts += [
        Paragraph(" ".join([*limits, verdicts.safety(results), listed])),
        Signatures(("For the supplier", "For the customer")),
        Paragraph(f"The record's fingerprint, which these signatures cover: {report_head(report)}", "soft"),
    ]
    return [Section("Summary", parts, style="own_page", anchor="summary")]


def _named(report: Report, results: StudyResults, review: str | None) -> list[Section]:
    attempts = report.attempts
    accounts = (
        f"{count(attempts['counted'], 'trial')} counted from {count(attempts['total'], 'attempt')}, with "
        f"{count(len(report.deviations), 'deviation')} from the plan. "
        f"Keep the log's head hash somewhere other than the cell's PC: {report_head(report)}"
    )
    link = [Link("Review the footage: every trial, side by side with its block.", review)] if review else []
    verdict = verdict_section(results)
    policies, *rest = figure_sections(results)
    return sections(
        replace(verdict, parts=[*verdict.parts, *link, Paragraph(accounts, "soft")]),
        Section("Results by policy and scenario", list(_lines(report, results))),
        policies,
        *rest,
        Section("Earlier tries", list(_earlier_tries(report))),
    )


def _lines(report: Report, results: StudyResults) -> Iterator[Part]:
    """The auditor's table, with a line for each policy and scenario, and its intervals drawn."""
    lines, rows = report.lines, list[Sequence[str | Entry] | Group]()
    has_bar = any(line.threshold for line in lines)
    early = any(line.early for line in results.acceptance)
    for condition, own in groupby(lines, lambda line: line.condition):
        rows += [*([Group(condition)] if condition else []), *(_row(line, results, early) for line in own)]
    bound = "Passed at trial" if early else f"{figures.setting(lines[0].confidence)} lower bound"
    head = ["Task", "Policy", "Successes", bound, "Scored under", "Scored twice", "Discrepancy on success"]
    yield Table(
        [*head, "Bar", "Result"] if has_bar else head, "llrrlrrrl" if has_bar else "llrrlrr", rows, "lines"
    )
    if report.grading:
        note = (
            "The trials scored twice, and the discrepancy with its 95% interval, "
            "cover all of a scenario's policies."
        )
        yield Paragraph(note, "soft")
    # Otherwise the policies' own chart, or the one by task or by condition, shows the same.
    if has_bar or all(
        len(set(values)) > 1 for values in zip(*((line.task, line.condition) for line in lines), strict=True)
    ):
        yield from _intervals(lines, has_bar)


def _row(line: Line, results: StudyResults, early: bool) -> list[str | Entry]:
    twice, discrepancy = (
        line.scored_twice,
        share_entry(line.discrepancy) if line.discrepancy else Entry("not measured"),
    )
    row: list[str | Entry] = [
        line.task,
        line.policy,
        f"{line.successes:,} of {line.trials:,}",
        str(line.passed_at or "–") if early else figures.against(line.lower_bound, line.threshold or 0),
        line.rubric or "",
        f"{twice.count:,} of {twice.of:,}" if twice else "none",
        replace(discrepancy, note=f"{discrepancy.note}; over the limit", tone="bad")
        if line.over_limit
        else discrepancy,
    ]
    if line.threshold and line.standing:
        row += [figures.setting(line.threshold), standing_entry(line.standing, line.policy, results)]
    return row


def _intervals(lines: list[Line], has_bar: bool) -> Iterator[Part]:
    names, rows = list(dict.fromkeys(line.policy for line in lines)), list[IntervalRow | Group]()
    for scenario, own in groupby(lines, lambda line: line.scenario):
        rows += [Group(scenario)] if len(names) > 1 else []
        for line in own:
            label, seen = line.policy if len(names) > 1 else scenario, rate("", line.successes, line.trials)
            rows.append(
                replace(figures.rate_row(label, seen, names.index(line.policy)), threshold=line.threshold)
            )
    note = "Each dot is an observed rate, and each bar its 95% Wilson interval."
    yield Paragraph(
        f"{note} The dashed line is the bar. Only the pass rule decides." if has_bar else note, "soft"
    )
    yield IntervalChart(("Scenario", *figures.RATE_COLUMNS), rows)


def _earlier_tries(report: Report) -> Iterator[Part]:
    for number, tried in enumerate(report.earlier_tries, 1):
        changed = f" The terms changed after it: {' '.join(tried.changed)}" if tried.changed else ""
        yield Heading(f"Try {number}: {tried.name}, {tried.began}, session {tried.session}")
        yield Paragraph(f"{'; '.join(tried.scenarios)}.{changed}")
        yield Paragraph(f"Its log's head: {tried.head}", "soft")
