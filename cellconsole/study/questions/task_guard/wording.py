"""The sentences, doubts and tables that report the task guard. The gate and `analyze` both use them."""

from collections.abc import Iterator, Sequence

from cellconsole.study.doubts import Doubt, doubt
from cellconsole.study.questions.task_guard.forecast import would_find
from cellconsole.study.slice_shapes import GuardedSlice, GuardResult
from cellconsole.util.document import Entry, IntervalChart, IntervalRow, Paragraph, Part, Section, Tone
from cellconsole.util.text import count, some, spoken

_MOST_IN_SHORT_FORM = 2  # Candidates. The doubts name every flagged slice in any case.


def guard_doubts(verdicts: Sequence[GuardResult]) -> Iterator[Doubt]:
    for guard in verdicts:
        name, policies = guard.candidate, [guard.candidate]
        if flagged := guard.standing_as("flagged"):
            text = f"{name} is worse than {guard.baseline} on {_listed(flagged)}."
            yield doubt("task_worse", text, *map(_facts, flagged), policies=policies)
        if cut_short := [part for part in guard.slices if part.cut_short]:
            text = (
                f"{name} trails {guard.baseline} on {_listed(cut_short)}. "
                f"{guard.baseline} left the study before the blocks that would have settled that."
            )
            yield doubt("task_unsettled", text, *map(_facts, cut_short), policies=policies)
        if doubted := [part for part in guard.standing_as("in_doubt") if not part.cut_short]:
            text = f"{name} trails {guard.baseline} on {_listed(doubted)}. That may be luck, or a loss."
            yield doubt("task_in_doubt", text, policies=policies)
        if voided := [part for part in guard.slices if part.flagged_with_voids]:
            text = f"With voids counted as failures, {name} would be flagged as worse on {_listed(voided)}."
            yield doubt("voids", text, "task_guard", *map(_facts, voided), policies=policies)


def lost_slices(verdicts: Sequence[GuardResult], baseline: str, candidate: str) -> list[str]:
    """The clause that names the flagged slices, to add to a candidate's overall win or pass.

    Empty if none.
    """
    own = (guard for guard in verdicts if (guard.baseline, guard.candidate) == (baseline, candidate))
    flagged = [part.label for guard in own for part in guard.standing_as("flagged")]
    return [f"it is worse on {some(flagged)}"] if flagged else []


def _facts(part: GuardedSlice) -> tuple[object, ...]:
    return part.by, part.label, part.pairs, part.baseline_successes, part.candidate_successes


def _listed(parts: Sequence[GuardedSlice]) -> str:
    return ", and ".join(
        f"the {part.by} {part.label} ({_of(part.candidate_successes, part)} against "
        f"{_of(part.baseline_successes, part)})"
        for part in parts
    )


def _of(successes: int, part: GuardedSlice) -> str:
    return f"{successes:,} of {part.pairs:,}"


def guard_sections(verdicts: Sequence[GuardResult]) -> list[Section]:
    return [
        Section(
            f"By {' and '.join(guard.finds_fall_to)}{f': {guard.candidate}' if len(verdicts) > 1 else ''}",
            list(_parts(guard)),
            detail=len(verdicts) > _MOST_IN_SHORT_FORM,
        )
        for guard in verdicts
    ]


def _parts(guard: GuardResult) -> Iterator[Part]:
    for by in guard.finds_fall_to:
        head = (by.capitalize(), guard.baseline, guard.candidate, "Gain, 95%", "Guard")
        yield IntervalChart(head, [_row(part) for part in guard.slices if part.by == by], "difference")
    reach = ", and ".join(would_find(by, fall_to) for by, fall_to in guard.finds_fall_to.items())
    note = f'"Not flagged" does not mean no worse. The guard {reach}.'
    if extra := [f"{part.label} {part.extra_pairs:,}" for part in guard.slices if part.extra_pairs]:
        note += f" Its extra pairs are in no other figure: {some(extra)}."
    yield Paragraph(note, "soft")


def _row(part: GuardedSlice) -> IntervalRow:
    tone: Tone = "bad" if part.standing in ("flagged", "in_doubt") else "plain"
    figures = (
        _of(part.baseline_successes, part),
        _of(part.candidate_successes, part),
        " to ".join(f"{round(end * 100):+d}" for end in part.difference_interval) if part.pairs else "",
        Entry(spoken(part.standing) if part.pairs else "no pairs", tone=tone),
    )
    return IntervalRow(part.label, part.difference if part.pairs else None, part.difference_interval, figures)


def more_blocks(labels: Sequence[str]) -> str:
    """The operator's message that extra blocks are needed. It does not say which policy trails."""
    others = f" and {count(len(labels) - 1, 'other')}" if len(labels) > 1 else ""
    return f"More blocks are needed on {labels[0]}{others}."
