"""The grading page never loses or mixes up a grade, and the review page shows what happened."""

import csv
import json

import cv2
import numpy as np
import pytest

from cellconsole.grading.grades.importing import import_grades
from cellconsole.pages.review import write_review
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.util.errors import InputError
from tests.browser import tabs
from tests.evidence.footage import RUBRIC, export, filmed_session, filming
from tests.sessions import cli
from tests.support import until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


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
    page = export(session) / "index.html"

    def opened(name):
        tab = open_tab(page)
        tab.type("#grader", name)
        tab.press("Enter")
        tab.shows("#who", name)
        return tab

    return opened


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
    second.press("c", "?")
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
    tab.press("k", "c", "?")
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
    def box(selector):
        return tab.run(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    tab = grade_as("grader-1")
    tab.press("f", "Enter")
    assert 0 < box("#hint")["bottom"] <= tab.run("innerHeight") and "(major)" in tab.text("#questions")
    assert tab.run("document.querySelector('.rubric img').naturalWidth") == 30
    tab.resize(768, 800)
    tab.run("scrollTo(0, 500)")
    tab.click("#skip")
    assert ("Clip 2 of 4" in tab.text("#place"), tab.run("scrollY")) == (True, 0)
    assert box("#strip button")["width"] >= 32
    tab.resize(1280, 800)


def test_review_filters_plays_a_block_in_step_and_saves_a_selection(open_tab, tmp_path):
    def judge(order):
        if order.policy.slot == 2 or order.start_state["x_mm"] < 0:
            return True
        slipped = ev.Score(
            outcome="failure", milestones=1, failure_mode="dropped the part", note="=slipped <b>"
        )
        return slipped, "shield_veto"

    session = filmed_session(
        tmp_path,
        judge,
        film=lambda session: filming(session, times=[at / 10 for at in range(20)]),
        rubric=RUBRIC,
        tasks=[{"name": "tray", "start_states": {"x_mm": [-40, 40]}}],
        scoring={},
    )
    assert cli("review", session.folder.path, "--out", tmp_path / "early").returncode == 2
    unblind(session, "qa", "finished")
    write_review(session, tmp_path / "review", lambda done, total: None)
    tab = open_tab(tmp_path / "review" / "index.html")
    assert (tab.text("#tally"), tab.count("#plots .success"), tab.count("#plots .failure")) == (
        "8 of 8 trials, in 4 blocks",
        6,
        2,
    )
    assert "dropped the part\t2\t0" in tab.text("#modes")
    tab.press("d")
    tab.shows("#tally", "4 of 8 trials, in 2 blocks")
    loaded = "[...document.querySelectorAll('video')].filter((each) => each.readyState > 1).length"
    until(lambda: tab.run(loaded) == 2 and tab.count("#marks button") == 1)
    tab.click("#marks button")
    until(
        lambda: tab.run("[...document.querySelectorAll('video')].map((each) => each.currentTime)") == [1, 1]
    )
    tab.choose("#policy", "incumbent")
    tab.type("#search", "SLIPPED")
    tab.shows("#tally", "2 of 8 trials")
    rows = list(csv.DictReader(tab.downloaded().splitlines()))
    assert [(row["policy"], row["note"]) for row in rows] == [("incumbent", "'=slipped <b>")] * 2
    assert (
        tab.count("#details b") == 2
        and 'href="index.html"' in (tmp_path / "review" / "report.html").read_text()
    )
