"""The full-size camera page, in Chromium."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect

from cellconsole.runner.steps import Action, Step
from cellconsole.tui.camera_page import CameraPage
from cellconsole.video.picture import to_jpeg
from tests.browser import chromium
from tests.rig import ENDLESS, Rig
from tests.video.mjpeg import scene

pytestmark = pytest.mark.slow

SCRIPT = "<img src=x onerror=document.title=1>"


def top(page, part):
    return page.locator(part).bounding_box()["y"]


def test_it_shows_the_live_view_over_the_blocks_first_frame_and_replays_the_last_clip(tmp_path):
    with Rig(tmp_path, cameras=1, tasks=[SCRIPT]) as rig, chromium() as browser:
        rig.trial()
        ticket, served = rig.ready(), CameraPage(rig.runner, rig.console_run.recorder)
        url = served.serve()
        try:
            assert url.startswith("http://127.0.0.1:")
            with pytest.raises(HTTPError, match="404"):
                build_opener(ProxyHandler({})).open(url.rsplit("/", 2)[0] + "/state")
            page = browser.new_page()
            page.goto(url)
            for words in (ticket, SCRIPT, "SIMULATED"):
                expect(page.locator("body")).to_contain_text(words, timeout=30_000)
            for picture in ("live", "match"):
                shown = (
                    f"[...document.images].some(i => i.src.includes('/{picture}') && i.naturalWidth == 160)"
                )
                page.wait_for_function(shown)
            page.wait_for_function("document.querySelector('video').videoWidth == 160")
        finally:
            served.close()


def test_an_overlay_shows_only_while_the_scene_is_set_and_the_score_has_its_own_replay(tmp_path):
    (tmp_path / "left.jpg").write_bytes(to_jpeg(scene(1, 200, 150)))
    task = {"name": "t", "start_states": [{"name": "left", "x_cm": 13}], "photos": {"left": "left.jpg"}}
    with Rig(tmp_path, cameras=2, tasks=[task], pace=ENDLESS) as rig, chromium() as browser:
        served, page = CameraPage(rig.runner, rig.console_run.recorder), browser.new_page()
        try:
            page.goto(served.serve())
            for overlay, width in (("The layout's photo", 200), ("This block's first frame", 480)):
                ticket = rig.ready()
                expect(page.locator("#blend")).to_contain_text(overlay, timeout=30_000)
                expect(page.locator("#values")).to_contain_text("x 13 cm")
                expect(page.locator("#match")).to_be_visible()
                expect(page.locator("#match")).to_have_js_property("naturalWidth", width)
                rig.press(Action.START)
                rig.wait(Step.RUNNING)
                expect(page.locator("#match")).to_be_hidden(timeout=30_000)
                expect(page.locator("video")).to_have_count(0, timeout=30_000)
                with page.expect_response(lambda answer, ticket=ticket: f"clip/{ticket}" in answer.url):
                    rig.press(Action.ABORT)
                expect(page.locator("#replayed")).to_have_text(f"To be scored: {ticket}")
                expect(page.locator("video")).to_have_count(2, timeout=30_000)
                expect(page.locator("#match")).to_be_hidden()
                assert top(page, "#replay") < top(page, "#values")
                rig.score("failure")
                expect(page.locator("#replayed")).to_have_text(
                    f"Last trial: {ticket}, failure", timeout=30_000
                )
                assert top(page, "#values") < top(page, "#replay")
        finally:
            served.close()
