"""Reading a grades file, as the page saves it or as a spreadsheet does. Both give the same rows of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from cellconsole.grading.stored_model import StoredModel
from cellconsole.spec.protocol import MAX_TRIALS
from cellconsole.spec.rubric import Questions
from cellconsole.util.decoding import decode
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key, number
from cellconsole.util.tables.table import Table
from cellconsole.util.tables.tablefile import read_table

_MOST_MB = 10
_MOST_ROWS = MAX_TRIALS + 100  # With room for a header and titles.
_OWN_FILE = "Import the file that the bundle's page saved, or the bundle's sheet.csv filled in."


@dataclass(frozen=True)
class GradeEntry:
    where: str
    clip: str
    outcome: str
    milestones: str
    failure_mode: str
    answers: tuple[str, ...]
    note: str

    @property
    def blank(self) -> bool:
        return not any((self.outcome, self.milestones, self.failure_mode, self.note, *self.answers))


@dataclass(frozen=True)
class GradesFile:
    bundle: str
    rubric: str
    grader: str
    entries: list[GradeEntry]


class _Saved(StoredModel):
    clip: str
    outcome: str
    milestones: int | None = None
    failure_mode: str | None = None
    answers: Annotated[tuple[bool, ...], Field(max_length=9, fail_fast=True)] = ()
    note: str | None = None


class _SavedFile(StoredModel):
    format: Literal[1]
    bundle: str
    rubric: str
    grader: str = ""
    grades: Annotated[tuple[_Saved, ...], Field(max_length=MAX_TRIALS, fail_fast=True)]


def read_grades(path: Path, asks: Sequence[Questions], encoding: str | None = None) -> GradesFile:
    if not path.is_file():
        raise InputError(f"{path} is not a file. {_OWN_FILE}")
    if path.stat().st_size > _MOST_MB * 1e6:
        raise InputError(f"{path} is over the limit of {_MOST_MB} MB for grades. Split it.")
    content = path.read_bytes()
    if not content.startswith(b"PK") and (text := decode(path, content, encoding)).lstrip().startswith("{"):
        return _from_page(path, text)
    return _from_sheet(read_table(path, encoding=encoding, most_rows=_MOST_ROWS), asks)


def _from_page(path: Path, content: str) -> GradesFile:
    try:
        saved = _SavedFile.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and first["type"] == "literal_error":
            raise _later_format(path) from None
        where = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path} is no grades file ({where or 'JSON'}: {first['msg']}). {_OWN_FILE}"
        ) from None
    entries = [
        GradeEntry(
            f"grade {place}",
            each.clip,
            each.outcome,
            "" if each.milestones is None else str(each.milestones),
            each.failure_mode or "",
            tuple(map(str, each.answers)),
            (each.note or "").strip(),
        )
        for place, each in enumerate(saved.grades, 1)
    ]
    return GradesFile(saved.bundle, saved.rubric, saved.grader, entries)


def _later_format(path: Path) -> InputError:
    return InputError(f"{path} is not in format 1. If a later cellconsole made its bundle, upgrade.")


def _from_sheet(table: Table, asks: Sequence[Questions]) -> GradesFile:
    # A heading's hint follows its colon.
    table.header = [key(heading.partition(":")[0]) for heading in table.header]
    questions = [f"q{place}" for place in range(1, max(len(each.questions) for each in asks) + 1)]
    needed = ["clip", "outcome", "bundle", "rubric", *questions]
    needed += ["milestones"] * any(each.milestones for each in asks) + ["failure_mode"] * any(
        each.failure_modes for each in asks
    )
    if absent := [name for name in needed if table.find(name) is None]:
        raise InputError(f"{table.path} has no column for {', '.join(absent)}. {_OWN_FILE}")
    columns = {name: table.find(name) for name in (*needed, "note", "grader", "format")}
    rows = {
        row.number: {name: "" if at is None else row.cells[at] for name, at in columns.items()}
        for row in table
    }

    def only(column: str) -> str:
        """Written in one row, or the same in all."""
        values = {
            " ".join(row[column].casefold().split()): row[column] for row in rows.values() if row[column]
        }
        if len(values) > 1:
            raise InputError(f"{table.path} names more than one {column}. Make a file for each.")
        return next(iter(values.values()), "")

    if number(only("format") or "1") != 1:
        raise _later_format(table.path)
    entries = [
        GradeEntry(
            f"row {at}",
            row["clip"],
            row["outcome"],
            row.get("milestones", ""),
            row.get("failure_mode", ""),
            tuple(row[question] for question in questions),
            row["note"],
        )
        for at, row in rows.items()
    ]
    return GradesFile(only("bundle"), only("rubric"), only("grader"), entries)
