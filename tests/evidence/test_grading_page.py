"""The bundle's page in real Chromium, opened from disk."""

import json
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from cellconsole.session.store import Session
from tests.browser import chromium
from tests.evidence.footage import RUBRIC, bars, done, export, filmed_session, filming, read_bars, record
from tests.support import until

pytestmark = pytest.mark.slow

SCRIPT = "</script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


class GradersBrowser:
    """A grader's browser, which notes every request and every error."""

    def __init__(self, browser):
        self.context, self.requests, self.errors = browser.new_context(), [], []
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.context.on("weberror", lambda error: self.errors.append(error.error))
        self.context.on("console", lambda said: "Content Security" in said.text and self.errors.append(said))

    def open(self, bundle, name="grader-1"):
        self.page = self.context.new_page()
        self.page.goto((bundle / "index.html").as_uri())
        if name:
            self.page.fill("#grader", name)
            self.press("Enter")
        return self.page

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def see(self, view=0):
        """The attempt and the frame that are on the screen."""
        self.page.wait_for_function(
            "() => [...document.querySelectorAll('video')].every(it => it.readyState > 1 && !it.seeking)"
        )
        box = self.page.locator("video").nth(view).bounding_box()
        shot = self.page.screenshot(clip=box)
        return read_bars(cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR))

    def save(self, path, key="Control+s"):
        with self.page.expect_download() as download:
            self.press(key)
        download.value.save_as(path)
        return path


@pytest.fixture
def grader(browser, tmp_path):
    made = GradersBrowser(browser)
    yield made
    made.context.close()
    assert not made.errors
    assert made.requests
    assert [url for url in made.requests if not url.startswith((tmp_path.as_uri(), "blob:"))] == []


def test_the_name_is_asked_first_and_a_clip_that_is_cut_short_is_marked(grader, tmp_path):
    def film(session):
        pictures, times = [bars(1, frame) for frame in range(5)], [frame / 10 for frame in range(5)]
        return lambda order: [
            replace(record(session, "front", pictures, times), complete=False),
            record(session, "side", pictures, times),
        ]

    bundle = export(filmed_session(tmp_path, film=film, trials_per_task_per_condition=1))
    page = grader.open(bundle, None)
    expect(page.locator("#ask")).to_be_visible()
    grader.press("Enter", *"staff", "Enter")
    expect(page.locator("#who")).to_have_text("staff")
    expect(page.locator("#ask")).to_be_hidden()
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    front, side = page.locator("figcaption").all_inner_texts()
    assert ("cut short" in front, side) == (True, "side")
    page = grader.open(bundle, None)
    page.click("text=I am staff")
    grader.press("s")
    expect(page.locator("[aria-pressed=true]")).to_have_text("S Success")


def test_two_cameras_play_seek_and_step_together(grader, tmp_path):
    # As a real camera gives them: unevenly, and with some frames lost.
    times = [frame / 10 + 0.01 * (frame % 3) for frame in range(44) if frame not in range(20, 28)]

    def film(session):
        pictures = [bars(1, frame) for frame in range(len(times))]
        early = [0, *(at + 0.5 for at in times)]
        return lambda order: [
            record(session, "front", pictures, times),
            record(session, "side", [bars(1, 200), *pictures], early, pre_roll=0.5),
        ]

    page = grader.open(export(filmed_session(tmp_path, film=film, trials_per_task_per_condition=1)))
    until(lambda: grader.see()[1] > 2 and 2 < grader.see(1)[1] < 200)

    def shows(frame):
        until(lambda: (grader.see(0)[1], grader.see(1)[1]) == (frame, frame), 10)

    grader.press("End")
    shows(35)
    grader.press("ArrowLeft")
    until(lambda: grader.see()[1] in (24, 25))
    grader.press(*["ArrowLeft"] * 4)
    shows(0)
    for key, frames in ((".", range(1, 6)), (",", range(4, 1, -1))):
        for frame in frames:
            grader.press(key)
            shows(frame)
    grader.press("v", "v")
    front, side = (each.bounding_box()["width"] for each in page.locator("video").all())
    assert side > 2 * front
    grader.press("[", "[", "r")
    page.evaluate("document.querySelector('video').currentTime += 1")
    page.wait_for_function("""() => {
        const [front, side] = document.querySelectorAll('video');
        return !front.paused && Math.abs(side.currentTime - 0.5 - front.currentTime) < 0.05;
    }""")
    grader.press("Space", *"]]]]")
    expect(page.locator("#speed")).to_have_text("2×")
    assert page.eval_on_selector_all("video", "all => all.map(each => each.playbackRate)") == [2, 2]
    grader.press("Space")
    shows(35)
    expect(page.locator("#play")).to_contain_text("Play")


def test_from_the_first_grade_to_the_report(grader, tmp_path):
    scoring = {"grader": "independent", "qa_rescore_fraction": 0.5, "max_grader_discrepancy": 0.05}
    session = filmed_session(tmp_path, rubric=RUBRIC, scoring=scoring, trials_per_task_per_condition=2)
    home, trials = session.folder.path, {each.number: each for each in session.state.attempts.values()}

    def stage(name, who, size, keys):
        done("export", home, "--stage", name, "--out", tmp_path / f"{name}.zip")
        with zipfile.ZipFile(tmp_path / f"{name}.zip") as packed:
            packed.extractall(tmp_path / name)
        page = grader.open(tmp_path / name, who)
        for place in range(size):
            expect(page.locator("#place")).to_contain_text(f"Clip {place + 1} of {size}")
            trial = trials[until(lambda: grader.see()[0])]
            grader.press(*keys(trial), *["Enter"] * (place < size - 1))
        return done("grades", "import", home, grader.save(tmp_path / f"{name}.json", "Enter"))

    def honest(trial):
        return "sy" if trial.score.outcome == "success" else "f32n"

    def with_a_note(trial):
        return [*honest(trial), "t", *"=1+1 <script>", "Enter"]

    assert "Still owed: 2 second grades" in stage("first", "grader-1", 4, with_a_note)
    second = stage("second", "<script>grader-2", 2, lambda each: "f01y" if "s" in honest(each) else "sy")
    assert "differ on success in 2 of 2" in second
    assert "1 scenario must be rescored" in second
    assert "Still owed: 2 adjudications" in stage("rescore", "grader-1", 4, honest)
    assert "the grades count" in stage("adjudication", "grader-3", 2, honest)

    for trial in Session(session.folder).state.attempts.values():
        given = trial.grades["first"].grade
        assert (given.outcome, given.milestones, given.failure_mode, given.answers, given.note) == (
            *{"sy": ("success", None, None, (True,)), "f32n": ("failure", 3, "dropped the part", (False,))}[
                honest(trial)
            ],
            "=1+1 <script>",
        )
    done("unblind", home, "--by", "engineer-1", "--reason", "graded")
    done("report", home, "--out", tmp_path / "report.html")
    grader.page.goto((tmp_path / "report.html").as_uri())
    for words in ("<script>grader-2", "Adjudicated 2 trials", "was rescored, once", "Cohen's kappa"):
        assert words in " ".join(grader.page.inner_text("body").split())
    done("verify", home)


def test_work_outlives_the_tab_and_moves_to_another_browser(browser, grader, tmp_path):
    bundle = export(filmed_session(tmp_path, rubric=RUBRIC, trials_per_task_per_condition=2))
    page = grader.open(bundle)
    grader.press(
        "s", "y", "Enter", "c", "Enter", "f", "1", "Backspace", "2", "t", *"so far", "Enter", "Enter"
    )
    expect(page.locator("#hint")).to_contain_text("Answer the marked question")
    page.close()

    page = grader.open(bundle)
    expect(page.locator("#tally")).to_have_text("2 of 4 graded")
    expect(page.locator("#place")).to_contain_text("Clip 3 of 4")
    expect(page.locator("#note")).to_have_value("so far")
    grader.press("0", "n")
    first = grader.save(tmp_path / "first.json")
    assert [{**each, "clip": None} for each in json.loads(first.read_text())["grades"]] == [
        {"clip": None, "outcome": "success", "answers": [True]},
        {"clip": None, "outcome": "cannot_judge", "answers": []},
        {"clip": None, "outcome": "failure", "milestones": 2, "failure_mode": None, "answers": [False]}
        | {"note": "so far"},
    ]

    other = GradersBrowser(browser)
    page = other.open(bundle)
    expect(page.locator("#tally")).to_have_text("0 of 4 graded")
    page.set_input_files("#load", bundle / "SHA256SUMS")
    expect(page.locator("#alert")).to_contain_text("cannot be used")
    page.set_input_files("#load", first)
    expect(page.locator("#tally")).to_contain_text("3 of 4 graded")
    expect(page.locator("#alert")).to_be_hidden()
    assert other.save(tmp_path / "again.json").read_text() == first.read_text()
    other.context.close()


def test_peoples_words_stay_text_and_a_lost_clip_is_named(grader, tmp_path):
    tag = "<script>document.title='ran'</script>"
    asks = json.dumps({"milestones": [tag], "failure_modes": [tag], "questions": [tag]})
    links = "![picture](http://127.0.0.1:9/a.png) [link](http://127.0.0.1:9/)"
    session = filmed_session(
        tmp_path,
        film=lambda session: filming(session, ("front", "side")),
        rubric=f"---\n{asks}\n---\n{SCRIPT}\n\n{links}",
        tasks=[{"name": "tray", "instruction": SCRIPT}],
        trials_per_task_per_condition=1,
    )
    bundle = export(session)
    for clip in bundle.glob("clips/*-2.mp4"):
        clip.unlink()
    page = grader.open(bundle)
    grader.press("f")
    page.fill("#note", SCRIPT)
    page.reload()
    expect(page.locator(".broken")).to_contain_text("does not play")
    expect(page.locator("#instruction")).to_have_text(SCRIPT)
    expect(page.locator("#note")).to_have_value(SCRIPT)
    assert page.inner_text("#questions").count(tag) == 3
    assert "<script>" in page.inner_text(".rubric")
    assert (page.title(), page.locator("img, a").count(), page.locator("script").count()) == (
        "SIMULATED · Grading",
        0,
        2,
    )


def test_thirty_milestones_take_two_digits(grader, tmp_path):
    rubric = f"---\nmilestones: {[f'step {n}' for n in range(1, 31)]}\nfailure_modes: [slip]\n---\nAll done."
    page = grader.open(export(filmed_session(tmp_path, rubric=rubric, trials_per_task_per_condition=1)))
    pressed = page.locator("[aria-pressed=true]")
    grader.press("f", "7", "3", "5", "1", "Backspace", "2")  # 7 and 35 are no milestones.
    expect(pressed).to_have_text(["F Failure"])
    grader.press("7", "1")
    expect(pressed).to_have_text(["F Failure", "27 step 27", "1 slip (minor)"])
    grader.press("Enter", "f", "0", "0", "0")
    saved = json.loads(grader.save(tmp_path / "grades.json").read_text("utf-8"))
    assert [grade["milestones"] for grade in saved["grades"]] == [27, 0]
