"""Sheets of start states, as people save them."""

from pathlib import Path

import pytest
from openpyxl import Workbook

from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError
from tests.sessions import new_session, write_protocol

CLEAN = "name,y_mm,x_mm,clutter\n007,12.5,-40,none\nprès,0,3,mug\n"
STATES = [
    [("name", "007"), ("y_mm", 12.5), ("x_mm", -40), ("clutter", "none")],
    [("name", "près"), ("y_mm", 0), ("x_mm", 3), ("clutter", "mug")],
]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def tasks_of(content, tasks=("tray",), file="layouts.csv", **keys):
        if content is not None:
            Path(file).write_bytes(content if isinstance(content, bytes) else content.encode())
        listed = [{"name": name, "start_states": file} | keys for name in tasks]
        return load_plan(write_protocol(Path(), tasks=listed)).protocol.tasks

    return tasks_of


def names(task):
    return [state["name"] for state in task.start_states]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffName;y_mm;x_mm;clutter\r\n007;12,5;-40;none\r\nprès;0,0;3;mug\r\n",
        "Layouts, week 12;;;\n\nname;y_mm;x_mm;clutter\n;;;\n007;12,50;−40;none\n\nprès;0;\uff13;mug\n;;;\n",
        CLEAN.replace(",", "\t").encode("utf-16"),
        ',name,y_mm,x_mm,clutter\n0,007,"12,5",-40,none\n1, près ,0,3,mug\n# checked\n',
    ],
)
def test_a_sheet_gives_the_same_states_however_it_was_saved(read, content):
    assert repr([list(state.items()) for state in read(content)[0].start_states]) == repr(STATES)


def test_a_workbook_with_a_title_and_other_sheets(read):
    book = Workbook()
    book.active.append(["Results", "so far"])
    book.active.append(["candidate", 3])
    sheet = book.create_sheet("Layouts")
    for row in (["Week 12"], [], [key for key, _ in STATES[0]], *([v for _, v in row] for row in STATES)):
        sheet.append(row)
    book.save("team.xlsx")
    assert [list(state.items()) for state in read(None, file="team.xlsx")[0].start_states] == STATES
    assert b"candidate" not in load_plan(Path("protocol.yaml")).files["start-states.json"]
    sheet.title = "Week 12"
    book.save("team.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read(None, file="team.xlsx")


def test_one_column_of_names_under_a_title(read):
    assert names(read("Our layouts\n\nName\nleft\nright\n")[0]) == ["left", "right"]


def test_a_first_row_of_words_is_not_taken_for_the_header(read):
    assert names(read("name,x\nnominal,as found\nb,2\nc,3\n")[0]) == ["nominal", "b", "c"]


def test_tasks_share_one_sheet(read):
    sheet = "name,Task,x\nA,Tray Load,1\nB,tray_load,2\nA,cable,3\nC,,4\nA,bin_2,5\nD,towel,6\n"
    tray, cable, bin_1 = read(sheet, ["tray_load", "cable", "bin_1"])
    assert (names(tray), names(cable), names(bin_1)) == (["A", "B", "C"], ["A", "C"], ["C"])
    assert cable.start_states[0] == {"name": "A", "x": 3}


def test_photos_are_relative_to_the_sheet_and_names_are_not_taken_for_numbers(read):
    Path("team/pics").mkdir(parents=True)
    for name in "abc":
        Path(f"team/pics/{name}.png").touch()
    sheet = "name,photo\n2,pics\\a.png\n4,pics/b.png\n6,pics/c.png\n1,\n"
    (task,) = read(sheet, file="team/l.csv", photos={"6": "own.png"})
    photos = [task.photo_of(at, state) for at, state in enumerate(task.start_states, 1)]
    assert photos == ["team/pics/a.png", "team/pics/b.png", "own.png", None]
    with pytest.raises(InputError, match=r"photos\.z: no listed start state"):
        read(sheet, file="team/l.csv", photos={"z": "own.png"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "layouts.csv cannot be read"),
        ("name,x\n", "has no rows of data"),
        ("Title\n\nname,x\na,1\n\nb,2\nA,3\n", "row 7: the name 'A' is also in row 4"),
        ("name,x,photo\na,1,\nb,2,b.jpg\n", "row 3: the photo b.jpg is missing"),
        ("name;x\nprès;1\n".encode("cp1252"), "not UTF-8 text. Save it as CSV UTF-8, or as .xlsx."),
        ("name,x\na,1\n,2\n", "row 3: the name is empty"),
        ("name,x,x\na,1,2\n", "2 columns called 'x'"),
        ("name,task,x\na,cable,1\n", "no row for the task tray, only for cable"),
        ("name,task,x\na,tray,1\nb,tray,2\nc,trayy,3\n", "row 4: no task is called 'trayy'"),
        ("name,task,x\na,tray,1\nb,,2\nc,cable,3\nd,,4\n", "row 3: the empty task could mean every task"),
        ('name,x\na,"1,250"\nb,2\n', "row 2: x, '1,250', could be 1250 or 1.25"),
        ("name;x\na;1.250\nb;2\n", "row 2: x, '1.250', could be 1250 or 1.25"),
        ("name;x\na;1.250,5\nb;2\n", "thousands separators"),
        ("name,x\na,(60)\nb,2\n", "is no plain number"),
        ("name,x\na,1\nb,#REF!\n", "row 3: x, '#REF!', is a formula's error"),
        ("name,x\na,1\nb,2\nTotal,3\n", "row 4: this looks like a summary"),
        ("name,x\na,1\nb,2\nchecked in May\n", "row 4: it has no settings"),
        ("tray\nname,x\na,1\nb,2\ncable\nname,x\nc,1\nd,2\n", "row 6: a second table begins"),
        pytest.param("x,y\n" + "1,2\n" * 5001, "limit of 5,000 layouts", id="too long"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_row(read, content, message):
    with pytest.raises(InputError) as refused:
        read(content)
    assert "protocol.yaml:3: tasks[1].start_states: " in str(refused.value) and message in str(refused.value)


def test_a_photo_that_is_no_picture_is_refused_with_its_row(tmp_path):
    (tmp_path / "layouts.csv").write_text("Title\n\nname,x,photo\na,1,\nb,2,b.jpg\n")
    (tmp_path / "b.jpg").write_text("<html>Sign in to download</html>")
    with pytest.raises(InputError, match=r"layouts\.csv, row 5: the photo .*b\.jpg is no JPEG or PNG"):
        new_session(tmp_path, tasks=[{"name": "tray", "start_states": "layouts.csv"}])
