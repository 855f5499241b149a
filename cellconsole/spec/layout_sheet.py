"""Reading a team's spreadsheet of layouts: a row for each start state, and a column for each setting."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice, pairwise
from pathlib import Path
from unicodedata import normalize

from cellconsole.spec.task import Values, state_key
from cellconsole.spec.terms import Scalar
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold, key, number
from cellconsole.util.tables.grid import Row, too_large
from cellconsole.util.tables.table import Table
from cellconsole.util.tables.tablefile import find_tables, read_bytes, with_rows
from cellconsole.util.text import some

MAX_LAYOUTS = 5_000
_MOST_MB = 20
_ROLES = ("name", "task", "photo")
_SHEET_NAMES = ("layouts", "start_states")
_SUMMARIES = ("total", "totals", "grand_total", "sum", "mean", "average")
# Neither 007 nor 3E5 is a number here, since each may be a part's code.
_NUMBER = re.compile(r"[-+−]?((0|[1-9]\d*)([.,]\d+)?|[.,]\d+)([eE][-+]\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'’\s]\d{3})+([.,]\d+)?")
_NO_PLAIN_NUMBER = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-|[-+]?(nan|inf|infinity)", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|(REF|VALUE|NUM|NULL)!)")


@dataclass(frozen=True)
class Layout:
    """One row of a sheet."""

    row: int
    task: str  # Empty in a row that serves every task.
    photo: str  # Relative to the sheet. Empty if it has none.
    values: Values


@dataclass(frozen=True)
class LayoutSheet:
    path: Path
    columns: list[str]  # Those of a start state, in the sheet's order.
    layouts: list[Layout]

    def rows_of(self, task: str) -> list[Layout]:
        rows = [layout for layout in self.layouts if layout.task in ("", task)]
        if not rows:
            named = some(list(dict.fromkeys(layout.task for layout in self.layouts)))
            raise InputError(f"{self.path} has no row for the task {task}, only for {named}. Add one.")
        first_rows: dict[str, int] = {}
        for layout in rows if "name" in self.columns else ():
            name = layout.values["name"]
            if (first := first_rows.setdefault(fold(state_key(name)), layout.row)) != layout.row:
                raise _at(
                    self.path, layout.row, f"the name {name!r} is also in row {first}. Make each differ."
                )
        for layout in rows:
            if layout.photo and not _is_file(self.path.parent / layout.photo):
                problem = f"the photo {layout.photo} is missing. Its path is relative to the sheet."
                raise _at(self.path, layout.row, problem)
        _refuse_remarks(self.path, rows)
        return rows


def read_sheet(path: Path, tasks: Sequence[str]) -> LayoutSheet:
    """`tasks` are the protocol's. The sheet may have rows for others too."""
    header, rows = _grid(table := _table(path))
    # Where cells are parted by semicolons, a comma is the usual decimal mark.
    marks = _decimal_marks(header, rows) or ({","} if table.form.endswith("semicolons") else set())
    layouts = [_layout(path, header, row, marks) for row in rows]
    meant = _tasks_meant(path, layouts, tasks)
    layouts = [replace(layout, task=meant[layout.task]) for layout in layouts]
    _refuse_merged_tasks(path, layouts)
    columns = [column for column in header if column not in ("", "task", "photo")]
    return LayoutSheet(path, columns, layouts)


def _at(path: Path, row: int, problem: str) -> InputError:
    return InputError(f"{path}, row {row}: {problem}")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # Such as a name that is too long.
        return False


def _table(path: Path) -> Table:
    read_bytes(path, _MOST_MB)
    tables = find_tables(path, most_rows=2 * MAX_LAYOUTS, remedy="Save it as CSV UTF-8, or as .xlsx.")
    names = [name for name in tables if len(tables) == 1 or key(name) in _SHEET_NAMES]
    if len(names) != 1:
        raise InputError(f"{path} has several sheets: {some(list(tables))}. Call the one to read 'layouts'.")
    return with_rows(tables[names[0]]())


def _grid(table: Table) -> tuple[list[str], list[Row]]:
    """The columns' names, of which an empty one heads remarks, and the rows that hold anything else."""
    path = table.path
    header, rows = table.header, list(islice(table, MAX_LAYOUTS + 1))
    if len(rows) > MAX_LAYOUTS:
        raise too_large(path, f"{MAX_LAYOUTS:,} layouts", "Use fewer, or ranges.")
    for line, title in list(table.sections.items())[1:]:
        if title:
            raise _at(
                path, line, f"a second table begins, under {title!r}. Make them one, with a task column."
            )
    if not _has_role(header):
        header, rows = _header_by_roles(table, rows)
    header = [key(column) if key(column) in _ROLES else " ".join(column.split()) for column in header]
    for column, times in Counter(filter(None, header)).items():
        if times > 1:
            raise InputError(f"{path} has {times} columns called {column!r}. Rename all but one.")
    return header, [row for row in rows if any(map(all, zip(header, row.cells, strict=True)))]


def _has_role(cells: list[str]) -> bool:
    return any(key(cell) in _ROLES for cell in cells)


def _header_by_roles(table: Table, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Where the header was found by its shape alone, a neighbour that says `name` or `task` is the true one.

    A first row of words above numbers looks like a header, and so does a title above a single column.
    """
    line, title = next(iter(table.sections.items()), (0, ""))
    if _has_role(above := title.split(", ")) and len(above) == len(table.header):
        return above, [Row(line, table.header), *rows]
    for at, row in enumerate(rows[:-1][:5]):
        if "name" in map(key, row.cells):
            return row.cells, rows[at + 1 :]
    return table.header, rows


def _decimal_marks(header: list[str], rows: list[Row]) -> set[str]:
    """Those in the sheet's numbers that cannot be marks of thousands."""
    settings = [at for at, column in enumerate(header) if column and column not in _ROLES]
    numbers = (row.cells[at] for row in rows for at in settings if _NUMBER.fullmatch(row.cells[at]))
    return {
        mark for text in numbers if not _MAY_BE_THOUSANDS.fullmatch(text) for mark in ".," if mark in text
    }


def _layout(path: Path, header: list[str], row: Row, marks: set[str]) -> Layout:
    cells = {column: " ".join(text.split()) for column, text in zip(header, row.cells, strict=True) if column}
    if key(next(filter(None, cells.values()))) in _SUMMARIES:
        raise _at(path, row.number, "this looks like a summary, and no layout. Remove it, or rename it.")
    if cells.get("name") == "":
        raise _at(path, row.number, "the name is empty. Give one, or remove the row.")
    values: Values = {}
    for column, text in cells.items():
        try:
            if _FORMULA_ERROR.fullmatch(text):
                raise ValueError("is a formula's error. Put it right.")
            if text and column not in ("task", "photo"):
                values[column] = text if column == "name" else _setting(text, marks)
        except ValueError as error:
            raise _at(path, row.number, f"{column}, {text!r}, {error}") from None
    photo = row.cells[header.index("photo")].replace("\\", "/") if "photo" in cells else ""
    if not (values or photo):
        raise _at(path, row.number, "it has a task and nothing else. Fill it in, or remove it.")
    return Layout(row.number, cells.get("task", ""), photo, values)


def _setting(text: str, marks: set[str]) -> Scalar:
    """A number if the cell is one, and otherwise its text. A fixture may move by it: no guessing."""
    written, text = text, normalize("NFKC", text)
    if not _NUMBER.fullmatch(text) or (value := number(text)) is None:
        if _NO_PLAIN_NUMBER.fullmatch(text):
            raise ValueError("is no plain number. Write one such as -12.5, or leave the cell empty.")
        if _GROUPED.fullmatch(text):
            raise ValueError("has thousands separators. Write it without them.")
        return written
    if _MAY_BE_THOUSANDS.fullmatch(text) and (marks != {","} if "," in text else "," in marks):
        whole = re.sub("[.,]", "", text)
        raise ValueError(f"could be {whole} or {value:g}. Write {whole}, or {text}0 for the smaller.")
    if text.lstrip("-+").isdecimal():
        return int(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _refuse_remarks(path: Path, rows: list[Layout]) -> None:
    """A line of text under the table would be run as a layout."""
    full = sum(
        len(row.values) > 2 or not all(isinstance(value, str) for value in row.values.values())
        for row in rows
    )
    for row in rows if 2 * full > len(rows) else ():
        if [type(value) for value in row.values.values()] == [str] and not row.photo:
            raise _at(
                path,
                row.row,
                "it has no settings, unlike the others. Fill them in, or begin a remark with #.",
            )


def _refuse_merged_tasks(path: Path, layouts: list[Layout]) -> None:
    """A task that is written once, above empty cells, may be meant for those rows too, as when merged."""
    times = Counter(layout.task for layout in layouts)
    below = [
        (above.task, layout.row) for above, layout in pairwise(layouts) if above.task and not layout.task
    ]
    if layouts and layouts[0].task and below and all(n == 1 for task, n in times.items() if task):
        task, row = below[0]
        raise _at(
            path, row, f"the empty task could mean every task, or {task} as above. Write it in each row."
        )


def _tasks_meant(path: Path, layouts: list[Layout], tasks: Sequence[str]) -> dict[str, str]:
    """The protocol's spelling of each task in the sheet. A slip would leave a layout out unnoticed."""
    spelled = {key(fold(task)) or task: task for task in tasks}
    times = Counter(layout.task for layout in layouts)
    meant = {name: name if name in tasks else spelled.get(key(fold(name)), name) for name in times}
    for layout in layouts:
        if layout.task and times[layout.task] == 1 and meant[layout.task] not in tasks:
            # Tasks such as bin_1 and bin_2 are alike on purpose.
            digits = re.findall(r"\d+", layout.task)
            for close in get_close_matches(layout.task, tasks, 1, 0.8):
                if re.findall(r"\d+", close) == digits and times[close] != 1:
                    problem = f"no task is called {layout.task!r}. Write {close!r}, or remove the row."
                    raise _at(path, layout.row, problem)
    return meant
