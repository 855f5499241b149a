"""Importing grades: the forms that a file takes, and what is refused."""

import csv
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from cellconsole.grading.grades.importing import import_grades
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from tests.evidence.footage import (
    INDEPENDENT,
    RUBRIC,
    candidate_wins,
    done,
    export,
    filmed_session,
    filming,
    grade,
    opposite,
    saved_file,
    watch,
)
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.slow

NOTE = 'Glitt ab; "größer", 2 mm\n=1+1'
TYPED = [
    ["Success", "", "", "yes", "", "grader-1"],
    ["failure", "2", "Dropped the part", "no", NOTE, ""],
    ["cannot judge", "", "", "", "", ""],
    ["f", "0", "none", "TRUE", "", ""],
]
MEANT = [
    {"outcome": "success", "answers": (True,)},
    {
        "outcome": "failure",
        "milestones": 2,
        "failure_mode": "dropped the part",
        "answers": (False,),
        "note": NOTE,
    },
    {"outcome": "cannot_judge"},
    {"outcome": "failure", "milestones": 0, "answers": (True,)},
]


@pytest.fixture
def sheet(tmp_path):
    """A session, its bundle, and the rows of the bundle's sheet, filled in."""
    session = filmed_session(tmp_path, rubric=RUBRIC, trials_per_task_per_condition=2)
    bundle = export(session)
    with (bundle / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    return (
        session,
        bundle,
        [header, *([*row[:3], *typed, *row[9:]] for row, typed in zip(rows, TYPED, strict=True))],
    )


def text(path, rows, encoding="utf-8-sig", before="", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(before)
        csv.writer(file, **dialect).writerows(rows)
    return path


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([int(cell) if cell.isdigit() else cell == "TRUE" or cell or None for cell in row])
    book.save(path := path.with_suffix(".xlsx"))
    return path


SAVED_AS = {
    "CSV UTF-8": text,
    "CSV": lambda path, rows: text(path, rows, "cp1252"),
    "Unicode Text": lambda path, rows: text(path, rows, "utf-16", delimiter="\t"),
    "semicolons": lambda path, rows: text(path, rows, delimiter=";"),
    "a sep line": lambda path, rows: text(path, rows, before="sep=;\r\n", delimiter=";"),
    "tabs": lambda path, rows: text(path, rows, "utf-8", delimiter="\t"),
    "Macintosh": lambda path, rows: text(path, rows, "utf-8", lineterminator="\r", quoting=csv.QUOTE_ALL),
    "empty rows and columns": lambda path, rows: text(path, [[*row, "", ""] for row in [*rows, [""] * 12]]),
    "a title": lambda path, rows: text(path, [["My grades", *[""] * 11], [""] * 12, *rows]),
    "sorted and rearranged": lambda path, rows: text(path, [row[::-1] for row in [rows[0], *rows[:0:-1]]]),
    "workbook": workbook,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_sheet_reads_the_same_however_it_was_saved(sheet, tmp_path, form):
    session, bundle, rows = sheet
    path, encoding = SAVED_AS[form](tmp_path / "filled.csv", rows), "cp1252" if form == "CSV" else None
    assert import_grades(session, path, encoding=encoding).grader == "grader-1"
    trials = watch(session, bundle).values()
    assert [each.grades["first"].grade for each in trials] == [
        ev.Grade(ticket=each.ticket, **meant) for each, meant in zip(trials, MEANT, strict=True)
    ]


@pytest.mark.parametrize(
    ("row", "column", "value", "says"),
    [
        (4, 0, "nonesuch", "'nonesuch'.: the bundle has no such clip"),
        (4, 3, "maybe", "the outcome is 'maybe'"),
        (4, 3, "", "the outcome is empty"),
        (4, 4, "5", "milestones is '5'"),
        (4, 4, "", "a failure needs the milestones"),
        (4, 5, "melted", "the failure mode is 'melted'"),
        (4, 6, "", "q1 is empty"),
        (4, 7, "x" * 32_768, "the note is over"),
        (1, 4, "1", "row 2 .*: a success reaches every milestone"),
        (4, 8, "grader-2", "more than one grader"),
        (1, 8, "", "needs its grader's name"),
        (4, 9, "another", "more than one bundle"),
        (0, 3, "verdict", "no column for outcome"),
    ],
)
def test_one_bad_cell_stores_nothing(sheet, tmp_path, row, column, value, says):
    session, _, rows = sheet
    rows[row][column], before = value, session.folder.events.read_bytes()
    with pytest.raises(InputError, match=says):
        import_grades(session, text(tmp_path / "filled.csv", rows))
    assert session.folder.events.read_bytes() == before


def test_a_sheet_cut_inside_a_character_is_refused(sheet, tmp_path):
    session, _, rows = sheet
    path = text(tmp_path / "filled.csv", rows, "utf-16")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="Save it as CSV UTF-8"):
        import_grades(session, path)


def test_every_bad_row_is_named_at_once_by_the_command(sheet, tmp_path):
    session, _, rows = sheet
    rows[1][3], rows[3][0] = "\x1b[2Jgood", rows[2][0]
    result = cli("grades", "import", session.folder.path, text(tmp_path / "filled.csv", rows))
    assert result.returncode == 2 and "\x1b" not in result.stderr
    for words in (
        f"row 2 (clip '{rows[1][0]}'): the outcome",
        "an earlier row grades this clip",
        "2 rows cannot be used",
    ):
        assert words in result.stderr


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"rubric": "rubric-abcdef"}, "another rubric"),
        ({"bundle": "bcdfgh"}, "another bundle"),
        ({"format": 2}, "upgrade"),
        ({"grades": []}, "holds no grades"),
        ({"grades": [{"clip": 1}]}, "is no grades file"),
        ({"grader": "x" * 10_000_001}, "over the limit"),
    ],
)
def test_a_foreign_file_is_refused(tmp_path, change, says):
    session = filmed_session(tmp_path, trials_per_task_per_condition=1)
    path = saved_file(session, export(session), "grader-1")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=says):
        import_grades(session, path)


def test_importing_twice_changes_nothing_and_a_change_needs_a_reason(tmp_path):
    session = filmed_session(tmp_path)
    home, bundle = session.folder.path, export(session)
    path = saved_file(session, bundle, "grader-1", lambda trial: "success" if trial.number < 4 else None)
    assert "Stored 3 grades" in (said := done("grades", "import", home, path))
    assert "Not yet graded in that bundle: 5 trials" in said
    path = saved_file(session, bundle, "grader-1", lambda trial: "success")
    assert "Stored 5 grades" in done("grades", "import", home, path)
    before = session.folder.events.read_bytes()
    assert "Nothing changed" in done("grades", "import", home, path)
    with pytest.raises(InputError, match="--amend REASON"):
        import_grades(session, saved_file(session, bundle, "grader-1"))
    assert session.folder.events.read_bytes() == before
    assert "Stored 4 grades" in done("grades", "import", home, path, "--amend", "misread the rubric")
    done("unblind", home, "--by", "engineer-1", "--reason", "graded")
    assert "replaced some (misread the rubric)" in done("results", home)


@pytest.mark.parametrize(
    "names",
    [
        ("सुनील", "सोनल", "सुनल"),
        ("Dũng", "Dung", "Dụng"),
        ("Jan A.", "Jana", "Jan A"),
        ("علی", "علی\u200cمحمد", "مریم"),
    ],
)
def test_names_that_differ_in_more_than_case_and_spacing_are_different_people(tmp_path, names):
    operator, first, second = names
    session = new_session(tmp_path, scoring=INDEPENDENT, trials_per_task_per_condition=2)
    session.record(ev.SignedIn(operator=operator))
    play(session, candidate_wins, clips=filming(session))
    assert grade(session, "first", first).stored == 4
    assert grade(session, "second", second).stored == 2


def test_nobody_grades_what_they_operated_or_scored(tmp_path):
    session = new_session(tmp_path, scoring=INDEPENDENT, trials_per_task_per_condition=2)
    session.record(ev.SignedIn(operator="Operator Zoë"))
    play(session, candidate_wins, clips=filming(session))
    with pytest.raises(InputError, match="operated in this session"):
        grade(session, "first", " OPERATOR  zoe\u0308")
    grade(session, "first", "grader-1")
    with pytest.raises(InputError, match="has scored this trial before"):
        grade(session, "second", "Grader-1 ")
    grade(session, "second", "grader-2", opposite)
    grade(session, "rescore", "grader-2")
    for earlier in ("grader-1", "grader-2"):
        with pytest.raises(InputError, match="has scored this trial before"):
            grade(session, "adjudication", earlier)


def test_the_files_of_format_1_still_import(tmp_path):
    samples = Path(__file__).parents[1] / "samples" / "1"
    session = Session(Folder(shutil.copytree(samples / "bundle-session", tmp_path / "session")))
    assert import_grades(session, samples / "bundle-grades.json").stored == 2
    assert import_grades(session, samples / "bundle-grades.csv").unchanged == 2
    assert sorted(
        (each.counted.outcome, each.counted.milestones) for each in session.state.attempts.values()
    ) == [
        ("failure", 3),
        ("success", None),
    ]
