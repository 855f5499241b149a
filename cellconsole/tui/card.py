"""The placement card: the ticket, the instruction and every start value, fitted to the room that there is."""

from dataclasses import dataclass
from itertools import zip_longest

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from cellconsole.runner.scene import SAME, StartValue
from cellconsole.runner.steps import Step
from cellconsole.runner.view import Card, View
from cellconsole.util.text import inert, spoken

_LABEL = 7  # Columns, with the space after it.
_MOST_COLUMNS = 4
_CHANGED = "bold reverse"
_BEFORE_A_TRIAL = (Step.CONFIRM, Step.RESET, Step.LOADING, Step.START, Step.PAUSED)


@dataclass(frozen=True)
class CardRows:
    """The card as rows of text. The job takes the whole width, and pictures stand beside the values."""

    job: list[Text]
    values: list[Text]

    @property
    def height(self) -> int:
        return len(self.job) + len(self.values)


class WholeCard:
    """The card with nothing left out, for a page that scrolls."""

    def __init__(self, view: View) -> None:
        self._view = view

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = card_rows(self._view, console, options.max_width, 10**6)
        yield from [*rows.job, *rows.values]


def card_rows(
    view: View, console: Console, width: int, height: int, *, pictures: bool = False, rest: str = "…"
) -> CardRows:
    """Where the height is too little, things give way in this order.

    The handover note is cut, the values take the pictures' room, and then stand in columns. Only after that
    is the instruction cut, and ends in `rest`.
    """

    def labelled(label: str, rows: list[Text]) -> list[Text]:
        labels = [label, *[""] * len(rows)]
        return [Text.assemble((f"{a:<{_LABEL}}", "dim"), b) for a, b in zip(labels, rows, strict=False)]

    def wrapped(label: str, text: Text) -> list[Text]:
        return labelled(label, list(text.wrap(console, room))) if text else []

    room, card = max(width - _LABEL, 10), view.card
    if card is None:
        return CardRows(list(Text(inert(view.status["explanation"])).wrap(console, max(width, 10))), [])
    heading = wrapped("Ticket", _heading(view, card)) + wrapped("Policy", Text(inert(card.policy or "")))
    task = wrapped("Task", Text(inert(card.instruction or card.task)))
    setup = _marked(StartValue(card.condition, "changed" if card.scene.new_condition else None))
    props = ", ".join(card.props) if view.step is Step.CHANGEOVER or view.changeover_due else ""
    logged = ", ".join(f"{spoken(kind)} {number}" for kind, number in view.interventions.items())
    after = wrapped("Setup", setup) + wrapped("Props", Text(inert(props))) + wrapped("Logged", Text(logged))
    left = height - len(heading) - len(task) - len(after)

    lines = list(map(_marked, card.scene.values))
    shapes = [(room // 2, 1)] if pictures else []
    shapes += [(room // columns, columns) for columns in range(1, _MOST_COLUMNS + 1)]
    layouts = [_in_columns(lines, console, *shape) for shape in shapes]
    values = labelled("Start", next((rows for rows in layouts if len(rows) <= left), min(layouts, key=len)))
    left -= len(values)

    note = wrapped("Note", Text(inert(view.handover or ""))) if view.step in _BEFORE_A_TRIAL else []
    job = [
        *heading,
        *_cut(task, max(len(task) + left, 1), width, rest),
        *after,
        *_cut(note, left, width, rest),
    ]
    return CardRows(job, _cut(values, max(height - len(job), 1), width, rest))


def _heading(view: View, card: Card) -> Text:
    if card.block is None:
        place = f"{'WARM-UP' if card.warm_up else 'PRACTICE'}: it never counts"
    elif card.size == 1:
        place = f"{'job' if view.status['canary'] else 'trial'} {card.block}"
    else:
        place = f"block {card.block}, trial {card.position + 1} of {card.size}"
    parts = [Text(card.ticket, "bold"), Text(place)]
    if change := card.scene.change:
        parts.append(Text(change, "bold") if change == SAME else Text(f" {inert(change)} ", _CHANGED))
    if view.step is Step.SCORE and view.seconds is not None:
        parts.append(Text(f"{view.seconds:.1f} s"))
    return Text(" · ").join(parts)


def _marked(value: StartValue) -> Text:
    if value.change is None:
        return Text.assemble((inert(value.text), "bold"))
    return Text.assemble((inert(value.text), _CHANGED), " ◀ ", (inert(value.change), "dim"))


def _in_columns(lines: list[Text], console: Console, width: int, columns: int) -> list[Text]:
    """Downwards, and then across. No value is split between two columns."""
    each_column = max(-(-len(lines) // columns), 1)
    stacks = [
        [row for line in lines[first : first + each_column] for row in _hanging(line, console, width - 1)]
        for first in range(0, len(lines), each_column)
    ]
    for row in (row for stack in stacks[:-1] for row in stack):
        row.truncate(width, pad=True)
    return [Text().join(rows) for rows in zip_longest(*stacks, fillvalue=Text(" " * width))]


def _hanging(line: Text, console: Console, width: int) -> list[Text]:
    """A value that needs more than one row has the others indented, so that they are not read as values."""
    if line.cell_len <= width:
        return [line]
    first, *rest = line.wrap(console, max(width - 2, 4))
    return [first, *(Text.assemble("  ", row) for row in rest)]


def _cut(rows: list[Text], most: int, width: int, ending: str) -> list[Text]:
    if len(rows) <= most or most < 1:
        return rows[: max(most, 0)]
    last = rows[most - 1].copy()
    last.truncate(max(width - len(ending), 0))
    return [*rows[: most - 1], Text.assemble(last, (ending, _CHANGED))]
