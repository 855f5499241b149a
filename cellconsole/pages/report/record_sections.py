"""The end of a report: what was tested and how, who was there, and how to check it all."""

from collections.abc import Iterator
from typing import Any

from cellconsole.pages.report.content import Report
from cellconsole.pages.report.record import Record
from cellconsole.session.schedule import describe
from cellconsole.spec.protocol import Protocol
from cellconsole.study.wording import figures
from cellconsole.util.document import Facts, Paragraph, Part, Section, Table, Verbatim, paragraphs, sections
from cellconsole.util.text import count, spoken

_DISPLAYS = {
    "masked": "The operator saw results by rank after each complete block. After a discordant pair, "
    "an attentive operator can work out which trial was the leader's, and may learn that policy's habits.",
    "sealed": "The operator saw nothing per policy.",
    "open": "The operator saw everything by name: the session was not blind.",
}


def record_sections(report: Report) -> list[Section]:
    """A fleet's report has the first only. The rest is in each cell's own folder."""
    protocol, record = report.protocol, report.record
    tested = Section("What was tested, and how", [Facts(list(_tested(report, protocol)))] if protocol else [])
    if record is None:
        return sections(tested)
    people = [
        (entry.when, entry.who or "not signed in", entry.what, entry.text or "") for entry in record.entries
    ]
    frozen = {
        "The frozen protocol": record.protocol_text,
        **{
            f"The protocol after amendment {number}": text
            for number, text in enumerate(record.amended_texts, 1)
        },
        **{f"The frozen rubric of {task}": text for task, text in record.task_rubrics.items()},
    }
    return sections(
        Section(
            "People and notes",
            [Table(("When", "Who", "What", "Note or reason"), "llll", people)] if people else [],
        ),
        tested,
        Section("Checking this report", list(_checking(record))),
        *(Section(title, [Verbatim(text)]) for title, text in frozen.items() if text),
        Section("Every trial", [_trials(report.trials)] if report.trials else []),
        Section("The frozen rubric", list(_rubric(record))),
    )


def _tested(report: Report, protocol: Protocol) -> Iterator[tuple[str, str]]:
    yield from _policies(report)
    for place, task in enumerate(protocol.tasks):
        said = [
            f"{task.name}: {task.instruction}" if task.instruction else f"{task.name}.",
            f"Time limit {task.time_limit:g} s.",
        ]
        said += [f"A success must come within {task.max_seconds:g} s."] if task.max_seconds else []
        said += [f"Its threshold is {figures.setting(task.threshold)}."] if task.threshold else []
        yield "" if place else "Tasks", " ".join(said)
    for place, condition in enumerate(filter(None, protocol.conditions)):
        yield "" if place else "Conditions", describe(condition)
    whole_blocks = protocol.block_size(len(protocol.policies)) == len(protocol.policies)
    unit = "per policy and scenario" if whole_blocks else "jobs per scenario"
    yield "Trials planned", f"At most {protocol.trials_per_task_per_condition:,} {unit}."
    yield from report.methods
    display = "sealed" if protocol.display == "masked" and not whole_blocks else protocol.display
    broken = (
        seen.text
        for seen in report.deviations
        if seen.kind in ("not_blind", "early_unblinding") and display != "open"
    )
    yield "Blinding", " ".join([f"Display {protocol.display}.", _DISPLAYS[display], *broken])
    scorer = (
        "the operator" if protocol.scoring.grader == "operator" else "an independent grader, from the clips"
    )
    if (record := report.record) is None:
        yield "Scoring", f"By {scorer}."
        return
    rubric = (
        ". No rubric was written, so the only question was success"
        if record.rubric_text is None
        else f", under {record.rubric}"
    )
    yield "Scoring", f"By {scorer}{rubric}."
    yield (
        "Footage",
        f"{count(record.clips, 'clip')}{' from ' if record.cameras else ''}{', '.join(record.cameras)}.",
    )
    yield (
        "Versions",
        (
            f"Run with cellconsole {', '.join(record.software)}, stop rule version {record.rule_version}. "
            f"Reported with cellconsole {report.software}."
        ),
    )


def _policies(report: Report) -> Iterator[tuple[str, str]]:
    if report.results is None:
        yield "Policies", "Withheld until unblinding, with the protocol's text."
        return
    policies = report.results.policies
    for place, policy in enumerate(policies):
        identity = report.record.identities[place] if report.record else {}
        reach = (
            f"{key} {value}"
            for key, value in identity.items()
            if key not in ("name", "checkpoint", "settings", "sha256")
        )
        label = "Baseline" if place == 0 and len(policies) > 1 else "Policy"
        yield label, " · ".join(filter(None, [policy.name, *reach, figures.identity(policy)]))


def _checking(record: Record) -> Iterator[Part]:
    yield Paragraph(
        "This command checks the session or its archive on any machine, and fails if the log was changed, "
        "cut short or rebuilt after this report was made."
    )
    yield Verbatim(f"cellconsole verify PATH --head {record.head}")
    hashes = [
        (f"Log head, after {count(record.events, 'event')}", record.head),
        ("The secret that sets the order", record.commitment),
        *((f"frozen/{name}", digest) for name, digest in record.frozen.items()),
    ]
    yield Table(("What", "SHA-256"), "ll", hashes)


def _trials(trials: list[dict[str, Any]]) -> Table:
    def row(trial: dict[str, Any]) -> list[str]:
        causes = ("too slow" if trial["too_slow"] else None, trial["failure_mode"], trial["void_reason"])
        return [
            str(trial["attempt"]),
            trial["ticket"],
            (trial["started_at"] or "never")[:16].replace("T", " "),
            trial["policy"],
            f"{trial['task']} ({trial['condition']})" if trial["condition"] else trial["task"],
            ", ".join([trial["outcome"] or "not scored", *map(spoken, filter(None, causes))]),
            "" if trial["seconds"] is None else f"{trial['seconds']:.1f}",
            "yes" if trial["counted"] else "no" if trial["kind"] == "trial" else spoken(trial["kind"]),
        ]

    head = ("No.", "Ticket", "Started (UTC)", "Policy", "Scenario", "Outcome", "Seconds", "Counted")
    return Table(head, "rlllllrl", list(map(row, trials)), "trials")


def _rubric(record: Record) -> Iterator[Part]:
    if record.rubric_text is None:
        return
    asks = record.rubric_asks
    listed = {
        "Milestones": "; ".join(asks["milestones"]),
        "Failure modes": "; ".join(f"{mode['name']} ({mode['severity']})" for mode in asks["failure_modes"]),
        "Questions": " ".join(asks["questions"]),
    }
    yield from paragraphs(f"{label}: {text}" for label, text in listed.items() if text)
    yield Verbatim(record.rubric_text)
