"""The review page shows what happened, in Chromium and in Firefox."""

import csv
from pathlib import Path

import pytest

from cellconsole.pages.review import write_review
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from tests.browser import tabs
from tests.evidence.footage import RUBRIC, filmed_session, two_cameras
from tests.sessions import cli, new_session, play
from tests.study.generalist import TASKS
from tests.support import until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]

TIMES = "[...document.querySelectorAll('video')].map((video) => video.currentTime)"


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.stacks)])
def open_tab(request):
    with tabs(request.param) as opener:
        yield opener


@pytest.fixture
def review(open_tab, tmp_path):
    def opened(session):
        unblind(session, "qa", "finished")
        write_review(session, tmp_path / "the review", lambda done, total: None)
        tab = open_tab(tmp_path / "the review" / "index.html")
        tab.resize(1280, 800)
        return tab

    return opened


def slips_on_the_right(order):
    if order.policy.slot == 2 or order.start_state["x_mm"] < 0:
        return True
    note = "=slipped <b> from the gripper"
    return ev.Score(
        outcome="failure", milestones=1, failure_mode="dropped the part", note=note
    ), "shield_veto"


@pytest.fixture
def filmed(tmp_path):
    tasks = [{"name": "tray", "start_states": {"x_mm": [-40, 40]}}]
    return filmed_session(
        tmp_path, slips_on_the_right, film=two_cameras, rubric=RUBRIC, tasks=tasks, scoring={}, warm_up=1
    )


def texts(tab, selector):
    return tab.run(f"[...document.querySelectorAll('{selector}')].map((found) => found.textContent)")


def settled(tab, videos):
    ready = "[...document.querySelectorAll('video')].filter((video) => video.readyState > 1).length"
    until(lambda: tab.run(ready) == videos)


def table(tab):
    return list(csv.DictReader(tab.downloaded().lstrip("\ufeff").splitlines()))


def test_it_opens_on_a_trial_with_the_pair_side_by_side_and_a_camera_change_keeps_the_time(
    review, filmed, tmp_path
):
    assert cli("review", filmed.folder.path, "--out", tmp_path / "early").returncode == 2
    tab = review(filmed)
    assert (tab.text("#tally"), tab.text("#instruction")) == ("8 of 8 trials, in 4 blocks", "Block 1 · tray")
    assert "dropped the part\t2\t0" in tab.text("#modes")
    tab.point_and_click("#discordant", 2)
    assert tab.text("#tally") == "4 of 8 trials, in 2 blocks"
    settled(tab, 2)
    assert tab.box("#views > :first-child")["top"] == tab.box("#views > :last-child")["top"]
    tab.click("#marks button")
    until(lambda: tab.run(TIMES) == [1, 1])
    tab.press("c", "c", "c")
    assert all(caption.endswith("side") for caption in texts(tab, "figcaption"))
    until(lambda: tab.run(TIMES) == [1, 1] and tab.count("#marks button") == 1)
    assert tab.run("[...document.querySelectorAll('video')].every((video) => video.paused)")
    tab.press("d")
    tab.choose("#kind", "warm_up")
    assert (tab.text("#tally"), tab.text("#instruction")) == ("2 of 2 warm-ups", "Warm-up · tray")


def test_keys_work_after_a_dropdown_and_back_returns_to_the_same_selection(review, filmed, tmp_path):
    tab = review(filmed)
    tab.choose("#policy", "incumbent")
    tab.press("j")
    assert tab.text("#instruction") == "Block 2 · tray"
    tab.choose("#failure_mode", "")
    tab.press("d")
    assert tab.run("document.getElementById('failure_mode').value") == ""
    tab.type("#search", "gripper  SLIPPED")
    tab.press("Enter", "j")
    before = (tab.text("#tally"), tab.text("#instruction"))
    assert before[0] == "2 of 8 trials, in 2 blocks"
    tab.click("header a")
    tab.reaches("report.html")
    assert tab.count('a[href="index.html"]')
    tab.back()
    assert (tab.text("#tally"), tab.text("#instruction")) == before
    assert tab.run("document.getElementById('policy').value") == "incumbent"
    rows = table(tab)
    assert [(row["policy"], row["note"][:9]) for row in rows] == [("incumbent", "'=slipped")] * 2
    clips = [Path(path) for row in rows for path in row["clips"].split(";")]
    assert [(clip.parent, clip.is_file()) for clip in clips] == [
        (tmp_path / "the review" / "clips", True)
    ] * 4
    tab.click("[type=reset]")
    tab.shows("#tally", "8 of 8 trials")


def test_a_missing_clip_is_named_and_its_marks_stay_off_the_timeline(review, filmed):
    slipped = next(attempt for attempt in filmed.state.attempts.values() if attempt.safety and attempt.run)
    (filmed.folder.clips / slipped.footage.clips[0].file).unlink()
    tab = review(filmed)
    assert "1 with a clip missing" in tab.text("#tally")
    tab.choose("#footage", "missing")
    settled(tab, 1)
    assert tab.text(".broken") == "1. incumbent: failure · the clip from front is missing"
    assert (tab.count("#marks button"), len(table(tab)[0]["clips"].split(";"))) == (0, 1)
    tab.press("c")
    until(lambda: texts(tab, "#marks button") == ["▼1"])


def test_safety_marks_are_the_events_that_are_counted(review, tmp_path):
    session = filmed_session(tmp_path, film=two_cameras, scoring={}, trials_per_task_per_condition=1)
    for kind, source, count, seconds in (
        ("shield_veto", "controller", 1, 3),
        ("shield_veto", "operator", 1, 4),
        ("protective_stop", "operator", 1, 6),
        ("protective_stop", "operator", 1, 8),
        ("protective_stop", "operator", -1, None),
        ("human_help", "operator", 1, 10),
        ("human_help", "operator", -1, None),
    ):
        ticket = next(iter(session.state.attempts))
        session.record(ev.SafetyLogged(ticket=ticket, kind=kind, source=source, count=count, seconds=seconds))
    tab = review(session)
    until(lambda: tab.count("#marks button"))
    titles = tab.run(
        "[...document.querySelectorAll('#marks button')].map((mark) => mark.title.split(': ')[1])"
    )
    assert titles == ["shield veto at 3.0 s", "protective stop at 6.0 s"]
    assert tab.text("#details").count("⚠") == session.state.attempts[ticket].interventions.total() == 2


def test_trials_at_one_spot_show_as_a_count_and_none_is_hidden(review, tmp_path):
    session = new_session(
        tmp_path,
        tasks=[{"name": "tray", "start_states": {"x_mm": [-40, 40], "yaw_deg": [-30, 30]}}],
        conditions=[{"start_state": "nominal"}, {"start_state": "perturbed"}],
        trials_per_task_per_condition=12,
        stopping_rule="fixed",
    )
    nominal = iter([True] * 9 + [False] * 3)
    play(session, lambda order: order.policy.slot == 2 or order.scene > 1 or next(nominal))
    tab = review(session)
    counts = [tuple(map(int, label.split("/"))) for label in texts(tab, ".panel:first-child .point text")]
    alone = tab.count(".panel:first-child .point path")
    assert alone + sum(size for _, size in counts) == 24
    tab.scroll_to(".point:has(path)")
    tab.point_and_click(".point:has(path)")
    assert texts(tab, ".point:has(path) title")[0].startswith(tab.text("#place") + ": success")
    tab.choose("#condition", "start_state nominal")
    assert texts(tab, ".point text") == ["9/12", "12/12"]
    assert texts(tab, ".point title")[0] == "x_mm 0, yaw_deg 0: 9 of 12 succeeded"
    assert {"-20", "0", "20", "x_mm", "yaw_deg"} <= set(texts(tab, "#plots svg > text"))


def test_after_a_race_the_table_of_failures_has_only_the_baseline_and_the_pick(review, tmp_path):
    session = new_session(tmp_path, policies=["prod", "ck1", "ck2", "ck3"], race={"trials": 6})
    play(session, lambda order: order.policy.name == "ck2")
    assert texts(review(session), "#modes tr:first-child th") == ["", "prod", "ck2"]


def test_each_task_has_its_own_axes_and_what_is_not_plotted_is_said(review, tmp_path):
    tasks = [
        {"name": "tray", "start_states": {"x_mm": [-40, 40]}},
        {"name": "rack", "start_states": {"x_mm": [500, 900]}},
        {"name": "bin", "start_states": ["left", {"name": "right", "tilt": 5}]},
        "wipe",
    ]
    session = new_session(tmp_path, tasks=tasks, trials_per_task_per_condition=4, stopping_rule="fixed")
    play(session, lambda order: order.start_state.get("name") != "left")
    tab, on_show = review(session), "#plots section:not([hidden])"
    assert texts(tab, f"{on_show} h3") == ["tray", "rack", "bin"]
    assert tab.text("#left-out") == "Not plotted: 8 trials of wipe, which has no start states."
    tab.choose("#task", "rack")
    ticks = [int(text) for text in texts(tab, f"{on_show} svg > text") if text.lstrip("-").isdigit()]
    assert len(ticks) > 4 and 480 <= min(ticks) < max(ticks) <= 920
    tab.choose("#task", "bin")
    assert texts(tab, f"{on_show} .point title")[:2] == [
        "left: 0 of 2 succeeded",
        "right, tilt 5: 2 of 2 succeeded",
    ]
    tab.scroll_to(f"{on_show} .point.success")
    tab.point_and_click(f"{on_show} .point.success")
    assert tab.text("#place") == "right, tilt 5"
    tab.choose(f"{on_show} select", "1")
    assert tab.text("#left-out") == "Not plotted: 4 trials of bin with no tilt."


def test_the_trials_that_flagged_a_task_are_named_as_the_guard_s(review, tmp_path):
    session = new_session(tmp_path, tasks=TASKS, blocks_per_visit=2)
    play(session, lambda order: (order.policy.name == "candidate") != (order.task == "cable"))
    tab = review(session)
    assert tab.text("#tally").endswith(" · 6 attempts for the task guard")
    tab.choose("#task", "cable")
    tab.press("j", "j")
    assert tab.text("#details").count("run for the task guard") == 2
