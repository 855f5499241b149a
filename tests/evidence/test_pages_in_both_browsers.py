"""The grading page never loses or mixes up a grade, in Chromium and in Firefox."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from cellconsole.grading.bundle.index import BundleIndex
from cellconsole.grading.bundle.page import page
from cellconsole.grading.grades.importing import import_grades
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from tests.browser import tabs
from tests.evidence.footage import RUBRIC, export, filmed_session, two_cameras
from tests.support import until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]
SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.stacks)])
def open_tab(request):
    with tabs(request.param) as opener:
        yield opener


@pytest.fixture
def session(tmp_path):
    cv2.imwrite(str(tmp_path / "tray.png"), np.full((20, 30, 3), 99, np.uint8))
    rubric = RUBRIC + "\n![A full tray](tray.png)\n" + "\nA long paragraph.\n" * 80
    return filmed_session(tmp_path, rubric=rubric, trials_per_task_per_condition=2)


@pytest.fixture
def grade_as(open_tab, session):
    bundle = export(session)
    return lambda name: sign_in(open_tab(bundle / "index.html"), name)


def sign_in(tab, name):
    tab.type("#grader", name)
    tab.press("Enter")
    tab.shows("#who", name.strip().split()[0])
    return tab


def rename(tab, name):
    tab.click("#rename-button")
    tab.type("#new-name", name)
    tab.press("Enter")


def saved(tab, path):
    path.write_text(tab.downloaded(), "utf-8")
    return path


def pressed(tab):
    return tab.run("[...document.querySelectorAll('[aria-pressed=true]')].map((each) => each.id)")


def test_two_graders_on_one_browser_never_see_or_take_each_others_work(grade_as, tmp_path):
    first = grade_as("grader-1")
    first.press("s", "y")
    file = saved(first, tmp_path / "first.json")
    second = grade_as("grader-2")
    assert (second.text("#tally"), pressed(second)) == ("0 of 4 graded", [])
    second.press("c")
    second.upload("#load", file)
    second.shows("#choice", "holds the grades of grader-1")
    second.click("#choice button")
    theirs = json.loads(second.downloaded())
    assert (theirs["grader"], [each["outcome"] for each in theirs["grades"]]) == (
        "grader-2",
        ["cannot_judge"],
    )
    assert first.downloaded() == file.read_text()


def test_a_file_keeps_half_answers_and_loading_it_asks_where_it_differs(grade_as, tmp_path):
    tab = grade_as("grader-1")
    tab.press("Control+s")
    tab.shows("#hint", "Nothing was saved")
    tab.press("s", "y", "Enter", "f", "2")
    file = saved(tab, tmp_path / "a.json")
    assert [each["milestones"] for each in json.loads(file.read_text())["unfinished"]] == [2]
    tab.press("k", "c")
    tab.upload("#load", file)
    tab.shows("#choice", "differ on 1 of the clips")
    tab.click("#choice button:last-child")
    until(lambda: tab.downloaded() == file.read_text())


def test_two_tabs_keep_each_others_notes_and_an_older_file_needs_amend(grade_as, session, tmp_path):
    one, other = grade_as("grader-1"), grade_as("grader-1")
    one.press("s", "y", "t", *"old", "Enter")
    older = saved(one, tmp_path / "older.json")
    one.press("t", "Home", *"not ", "Enter")
    other.press("j", "c", "t", *"dark", "Enter")
    until(lambda: [each["note"] for each in json.loads(one.downloaded())["grades"]] == ["not old", "dark"])
    import_grades(session, saved(one, tmp_path / "newer.json"))
    with pytest.raises(InputError, match="--amend"):
        import_grades(session, older)


def test_answers_outlast_a_repeated_outcome_and_a_key_corrects_one(grade_as):
    tab = grade_as("grader-1")
    tab.press("f", "1", "2", "n", "f")
    assert pressed(tab) == ["outcome-f", "milestones-1", "failure_mode-2", "q1-n"]
    tab.press("ArrowUp", "ArrowUp", "ArrowUp", "3")
    assert pressed(tab) == ["outcome-f", "milestones-3", "failure_mode-2", "q1-n"]


def test_the_first_click_counts_keys_work_after_it_and_so_does_a_cyrillic_layout(grade_as):
    tab = grade_as("grader-1")
    tab.click("#outcome-s")
    tab.press("y", "Enter")
    tab.shows("#place", "Clip 2 of 4")
    tab.run(
        "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'ы', code: 'KeyS', bubbles: true}))"
    )
    assert pressed(tab) == ["outcome-s"]


def test_on_a_tablet_and_with_a_long_rubric(grade_as):
    tab = grade_as("grader-1")
    tab.press("f", "Enter")
    assert 0 < tab.box("#hint")["bottom"] <= tab.run("innerHeight") and "(major)" in tab.text("#questions")
    assert tab.run("document.querySelector('.rubric img').naturalWidth") == 30
    tab.resize(768, 800)
    tab.run("scrollTo(0, 500)")
    tab.click("#skip")
    assert ("Clip 2 of 4" in tab.text("#place"), tab.run("scrollY")) == (True, 0)
    assert tab.box("#strip button")["width"] >= 32
    tab.resize(1280, 800)


def test_only_case_and_spacing_make_two_names_one_grader(grade_as):
    tab = grade_as("Jan A.")
    tab.press("c")
    for name in ("Jana", "Jan A", "सुनील", "सोनल", "Dũng", "Dung", "a/name"):
        tab.click("#change")
        assert sign_in(tab, name).text("#tally") == "0 of 4 graded", name
        tab.press("c")
    for name in ("JAN   a. ", "du\u0303ng"):
        tab.click("#change")
        assert sign_in(tab, name).text("#tally") == "1 of 4 graded", name


def test_a_mistyped_name_is_corrected_or_joined_to_the_right_one(grade_as, session, tmp_path):
    tab = grade_as("gradr-1")
    tab.press("s", "y")
    rename(tab, "grader-1")
    tab.reload()
    assert (tab.text("#who"), tab.text("#tally")) == ("grader-1", "1 of 4 graded")
    tab.click("#change")
    assert tab.text("#known") == "I am grader-1"
    assert sign_in(tab, "gradr-1").text("#tally") == "0 of 4 graded"
    tab.press("c", "Enter", "c")
    rename(tab, "grader-1")
    tab.click("#choice button:last-child")
    tab.shows("#choice", "clip 1 (the answers)")
    tab.click("#choice button")
    tab.shows("#who", "grader-1")
    file = saved(tab, tmp_path / "joined.json")
    assert [grade["outcome"] for grade in json.loads(file.read_text())["grades"]] == [
        "success",
        "cannot_judge",
    ]
    assert import_grades(session, file).grader == "grader-1"
    tab.click("#change")
    assert tab.text("#known") == "I am grader-1"


def test_after_change_grader_nothing_leads_back_to_the_answers(grade_as):
    def nobodys():
        note = tab.run("document.getElementById('note').value")
        return (tab.box("main")["height"], pressed(tab), note, tab.count("#strip .done")) == (0, [], "", 0)

    tab = grade_as("grader-1")
    tab.press("s", "y", "t", *"mine", "Enter")
    tab.point_and_click("#change", 2)
    tab.press("Escape", "Escape")
    tab.click("h1")
    tab.press("f", "j")
    assert nobodys()
    tab.reload()
    assert nobodys()
    tab.point_and_click("#known button", 2)
    assert (tab.text("#tally"), pressed(tab)) == ("1 of 4 graded", [])


def test_back_returns_to_what_was_graded_meanwhile(grade_as, tmp_path):
    tab, other = grade_as("grader-1"), grade_as("grader-1")
    tab.press("c")
    (tmp_path / "elsewhere.html").write_text("<p>Another page.")
    tab.visit(tmp_path / "elsewhere.html")
    other.press("j", "c")
    tab.back()
    until(lambda: tab.count("#strip .done") == 2)


def test_a_double_click_saves_what_it_was_aimed_at_and_the_rubric_keeps_its_room(open_tab, tmp_path):
    modes = [
        {"name": "missed grasp", "severity": "minor"},
        {"name": "collision with fixture", "severity": "critical"},
    ]
    asks = {
        "milestones": [f"reached step {step} of the task" for step in range(5)],
        "failure_modes": [*modes, *({"name": f"another way to fail, number {way}"} for way in range(6))],
        "questions": ["Was the part undamaged?", "Was the tray left in place?"],
    }
    rubric = f"---\n{json.dumps(asks)}\n---\n" + "\nA long paragraph.\n" * 40
    session = filmed_session(tmp_path, film=two_cameras, rubric=rubric, trials_per_task_per_condition=2)
    tab = sign_in(open_tab(export(session) / "index.html"), "grader-1")
    for size, least in (((1366, 768), 600), ((1100, 768), 200)):
        tab.resize(*size)
        room = tab.box(".rubric")
        for button in ("#outcome-f", "#milestones-1", "#failure_mode-1"):
            tab.scroll_to(button)
            before = tab.box(button)
            tab.point_and_click(button, 2)
            assert tab.box(button) == before
        assert pressed(tab) == ["outcome-f", "milestones-1", "failure_mode-1"]
        assert tab.box(".rubric") == room and room["height"] > least
        tab.press("y")
        assert tab.box("#q2-y")["bottom"] <= tab.box("#answers")["bottom"] + 1
        tab.press("n", "Enter")
    assert [grade["failure_mode"] for grade in json.loads(tab.downloaded())["grades"]] == ["missed grasp"] * 2


def test_backspace_clears_the_marked_answer(grade_as):
    tab = grade_as("grader-1")
    tab.press("f", "1", "2", "n", "ArrowUp", "ArrowUp", "ArrowUp", "Backspace")
    assert pressed(tab) == ["outcome-f", "failure_mode-2", "q1-n"]
    tab.press("3", "Backspace")
    assert pressed(tab) == ["outcome-f", "milestones-3", "failure_mode-2"]


def test_a_deleted_note_stays_deleted_and_saving_and_loading_say_what_is_left(grade_as, tmp_path):
    tab = grade_as("grader-1")
    tab.press("s", "y", "t", "a", "Enter", "j", "t", "b", "Enter")
    noted = saved(tab, tmp_path / "noted.json")
    assert "3 clips are left" in tab.text("#hint") and "send" not in tab.text("#hint")
    tab.press("t", "Backspace", "Enter", "k", "t", "Backspace", "Enter")
    deleted = saved(tab, tmp_path / "deleted.json")
    assert "note" not in deleted.read_text()
    for file, choice, result in (
        (noted, "first", deleted),
        (noted, "last", noted),
        (deleted, "last", deleted),
    ):
        tab.upload("#load", file)
        until(lambda: tab.count("#choice[open]"))
        assert "clip 1 (the note), clip 2 (the note)" in tab.text("#choice")
        tab.click(f"#choice button:{choice}-child")
        tab.shows("#hint", f"clips from {file.name}")
        assert "3 clips are left" in tab.text("#hint")
        assert tab.downloaded() == result.read_text()
    tab.press("c", "Enter", "c", "Enter", "c")
    tab.downloaded()
    assert "send it back" in tab.text("#hint")


def todays_page(bundle, session):
    index = BundleIndex.model_validate_json((bundle / "bundle.json").read_bytes())
    (bundle / "index.html").write_bytes(page(index, Session(Folder(session))))


def test_work_that_the_page_of_0_2_0_kept_in_the_browser_still_opens(open_tab, tmp_path):
    old = shutil.copytree(SAMPLES / "2", tmp_path / "2")
    tab = sign_in(open_tab(old / "bundle" / "index.html"), "Dũng")
    tab.press("s", "t", *"kept", "Enter")
    before = json.loads(tab.downloaded())
    todays_page(old / "bundle", old / "session")
    tab = sign_in(open_tab(old / "bundle" / "index.html"), "Dung")
    assert tab.text("#tally") == "0 of 4 graded"
    tab.click("#change")
    assert json.loads(sign_in(tab, "Dũng").downloaded()) == before


def test_a_file_of_0_1_0_loads_before_a_name_is_given(open_tab, tmp_path):
    old = shutil.copytree(SAMPLES / "1", tmp_path / "1")
    todays_page(old / "bundle", old / "bundle-session")
    tab = open_tab(old / "bundle" / "index.html")
    tab.upload("#load", old / "bundle-grades.json")
    tab.shows("#choice", "holds the grades of grader-1")
    tab.click("#choice button:last-child")
    tab.shows("#hint", "Loaded 2 clips")
    stored = json.loads((old / "bundle-grades.json").read_text())
    assert json.loads(tab.downloaded()) == stored | {"unfinished": []}
