"""From every row of a sheet to a table: finding the header among titles and comments."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from statistics import median_low

from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import number
from cellconsole.util.tables.grid import MAX_COLUMNS, SAMPLE, Row, too_large
from cellconsole.util.tables.table import Table

_PROSE = re.compile(r"\b\d|:|\w \w+ \w")  # A figure, a colon or three words.
_REMARK = re.compile(r"##|#\s|#\S*(\s+\S+){3}")


def is_comment(cells: Sequence[str]) -> bool:
    """A column may be called "#" and a trial "#12", so a comment is alone in its row, or reads as prose."""
    return cells[0].startswith("#") and (not any(cells[1:]) or bool(_REMARK.match(cells[0])))


def first_rows(rows: Iterable[Row]) -> list[Row]:
    """Enough rows to find the header in. Of each run of comments, only the last is kept."""
    sample: list[Row] = []
    for row in rows:
        if any(row.cells[:MAX_COLUMNS]):
            if sample and is_comment(row.cells) and is_comment(sample[-1].cells):
                sample.pop()
            sample.append(Row(row.number, row.cells[: MAX_COLUMNS + 1]))
        if len(sample) == SAMPLE:
            break
    return sample


def find_header(sample: Sequence[Row]) -> int | None:
    """The place of the header in the first rows, below any title."""
    rows = [row for row in sample if not is_comment(row.cells)]
    rows = list(dropwhile(lambda row: re.match(r"#[^\W\d]", row.cells[0]), rows))
    if not rows:
        return None
    lower = [row.cells for row in rows[len(rows) // 2 :]]
    filled = median_low(sum(map(bool, cells)) for cells in lower)
    reach = median_low(max(at for at, cell in enumerate(cells) if cell) for cells in lower)
    for at, row in enumerate(rows):
        below, names = [later.cells for later in rows[at + 1 :]], sum(map(bool, row.cells))
        # Remarks to the right of the table may have no heading.
        if 2 * names <= filled or not any(row.cells[reach - (reach > 2) :]):
            continue
        if _heads_numbers(below, names) and _may_be_title(row, rows[at + 1]):
            continue
        place = sample.index(row)
        above = sample[place - 1].cells if place else [""]
        if above[0].startswith("#") and len(above) == len(row.cells) and _is_data(row.cells, below):
            return place - 1  # Such as "# of trials,successes".
        return None if all(number(cell) is not None for cell in row.cells if cell) else place
    return None


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has a figure, or a value that comes again in its column."""
    others = [row for row in below if row != cells]
    return any(
        cell[:1].isdigit() or any(row[at : at + 1] == [cell] for row in others)
        for at, cell in enumerate(cells)
        if cell
    )


def _may_be_title(row: Row, following: Row) -> bool:
    """A row of plain names that touches a row as full as itself is its header, whatever that row holds."""
    apart = following.number > row.number + 1 or sum(map(bool, following.cells)) > sum(map(bool, row.cells))
    return apart or any(map(_PROSE.search, row.cells))


def _heads_numbers(rows: list[list[str]], at_least: int) -> bool:
    """Whether the first row is itself a header: words that never recur, over a column of numbers."""
    if len(rows) < 2 or sum(map(bool, rows[0])) < at_least:
        return False
    below = {
        at: [cells[at] for cells in rows[1:] if at < len(cells) and cells[at]]
        for at, name in enumerate(rows[0])
        if name
    }
    if any(number(rows[0][at]) is not None or rows[0][at] in cells for at, cells in below.items()):
        return False
    return any(cells and all(number(cell) is not None for cell in cells) for cells in below.values())


def below_header(
    path: Path, form: str, every_row: Callable[[], Iterator[Row]], last: int, *, ragged: bool = False
) -> Table:
    """In a workbook, which is `ragged`, a cell past the header is a remark. In text, cells have shifted."""

    def filled() -> Iterator[Row]:
        for row in every_row():
            if any(row.cells):
                if len(row.cells) > MAX_COLUMNS:
                    raise too_large(path, f"{MAX_COLUMNS:,} columns", "Remove those that are not needed.")
                yield row

    sample = first_rows(filled())
    if all(is_comment(row.cells) for row in sample):
        return Table(path, form, [], lambda: iter(()), 0)
    if (at := find_header(sample)) is None:
        raise InputError(f"{path} has no header. Add a row that names each column.")
    start, header = sample[at]
    sections = {start: _title(sample[at - 1]) if at else ""}
    table = Table(path, form, header, filled, last - start, sections=sections)
    return replace(table, rows=lambda: _data(table, filled(), start, ragged))


def _data(table: Table, rows: Iterator[Row], start: int, ragged: bool) -> Iterator[Row]:
    """The rows below the header in row `start`. The table is told of the others."""
    header, width = table.header, len(table.header)
    lone: Row | None = None  # A row of one cell is held back, since a header after it makes it a title.
    title = ""
    for row in rows:
        cells = row.cells
        if len(cells) != width and (ragged or not any(cells[width:])):
            cells = (cells + [""] * width)[:width]
        if row.number <= start or cells == header:
            table.skipped.update({row.number, lone.number if lone else start} - {start})
            if row.number > start:
                table.sections[row.number] = title
            lone, title = None, ""
            continue
        if lone:
            yield lone
        lone, title = None, ""
        if is_comment(cells):
            table.skipped.add(row.number)
            title = _title(row)
        elif len(cells) > width:
            raise InputError(
                f"{table.path}, row {row.number}, has {len(cells)} cells under a header of {width}. "
                "Name every column, and put quotation marks around a cell that holds the separator."
            )
        elif width > 1 and not cells[1] and cells[0] and not any(cells[2:]):
            lone, title = Row(row.number, cells), _title(row)
        else:
            yield row if cells is row.cells else Row(row.number, cells)
    if lone:
        yield lone


def _title(row: Row) -> str:
    return ", ".join(filter(None, row.cells)).strip("# ")
