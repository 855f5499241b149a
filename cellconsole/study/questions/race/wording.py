"""A race in words and charts. Nothing here may say that the pick was shown to be the best."""

from collections.abc import Iterator

from cellconsole.study.race_shapes import RaceEntry, RaceExit, RaceResult
from cellconsole.study.shapes import rate
from cellconsole.study.wording import figures
from cellconsole.util.document import (
    Claim,
    Curve,
    IntervalChart,
    IntervalRow,
    LineChart,
    Paragraph,
    Part,
    Section,
    Statement,
    paragraphs,
)
from cellconsole.util.text import count, percent, some, spoken

_EXITS: dict[RaceExit, str] = {
    "trailed": "it trailed",
    "unsafe": "it reached the protocol's safety limit",
    "would_not_load": "it would not load",
    "withdrawn": "an amendment withdrew it",
}


def race_claim(race: RaceResult) -> Claim:
    field, trials = count(len(race.ranking), "candidate"), count(race.trials, "trial")
    if race.pick is None:
        return Claim(f"The race of {field} {'left none' if race.ended else 'has made no pick'} in {trials}.")
    return Claim(
        f"The race picked {race.pick} from {field}, in {trials}.",
        caveat="A pick is the likeliest choice, and is not shown to be the best.",
    )


def race_verdict(race: RaceResult, *, confirmed: bool) -> Iterator[Statement]:
    """The race's part of the verdict. `confirmed` is whether the protocol goes on to test the pick."""
    yield race_claim(race)
    if close := [entry.name for entry in race.ranking if entry.told_from_pick is False and entry.trials]:
        yield Paragraph(f"The race could not tell {race.pick} from {some(close)}, on so few trials.")
    for entry in race.ranking:
        if entry.left and entry.left != "trailed":
            yield Paragraph(f"{entry.name} left the race {_when(entry)}: {_EXITS[entry.left]}.")
    if race.pick and race.would_differ:
        decides = ", and the confirmation decides" if confirmed else ""
        yield Paragraph(
            f"With the corrected scores, the race would have gone differently. The pick stands{decides}."
        )
    if race.pick and confirmed:
        yield Paragraph(
            f"The race's trials flatter its pick, so {race.pick} is judged on fresh blocks alone."
        )


def _when(entry: RaceEntry) -> str:
    return f"after block {entry.left_after_blocks}" if entry.left_after_blocks else "before block 1"


def race_section(race: RaceResult) -> Section:
    rows = [_row(entry, race) for entry in race.ranking]
    parts: list[Part] = [IntervalChart(("Candidate", *figures.RATE_COLUMNS, "Left"), rows, anchor="race")]
    notes = [
        "The order is the race's: those that stayed longest come first. These figures only describe it. They "
        "flatter the pick, and are harsh on those that left early.",
    ]
    if race.rescored:
        notes.append(
            f"The race used the scores as first given. Changed afterwards: {count(race.rescored, 'score')}."
        )
    for entry in race.ranking:
        if entry.mean_progress is not None:
            notes.append(f"{entry.name}: mean progress {percent(entry.mean_progress)}.")
        if entry.interventions:
            seen = ", ".join(f"{spoken(kind)} {number:,}" for kind, number in entry.interventions.items())
            notes.append(f"{entry.name}, safety events in the race: {seen}.")
    return Section("Race", [*parts, *_by_step(race), *paragraphs(notes, "soft")])


def _row(entry: RaceEntry, race: RaceResult) -> IntervalRow:
    row = figures.rate_row(
        entry.name, rate(entry.name, entry.successes, entry.trials), int(entry.name == race.pick)
    )
    stayed = "the pick" if entry.name == race.pick else "stayed"
    when = f"block {entry.left_after_blocks}" if entry.left_after_blocks else "at once"
    left = when if entry.left else stayed
    return IntervalRow(row.label, row.estimate, row.interval, [*row.figures, left], row.series)


def _by_step(race: RaceResult) -> Iterator[LineChart]:
    tried = [(entry.step, entry) for entry in race.ranking if entry.step is not None and entry.trials]
    tried.sort(key=lambda pair: pair[0])
    if len(tried) > 1:
        curves = [
            Curve([(step, entry.successes / entry.trials) for step, entry in tried], "sparse_lead"),
            *(Curve([(step, entry.wilson[end]) for step, entry in tried], "boundary") for end in (0, 1)),
        ]
        caption = "The black dots are success in the race, and the red ones its 95% interval."
        yield LineChart(curves, "training step", "rate", caption)
