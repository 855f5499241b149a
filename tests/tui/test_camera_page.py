"""The full-size camera page, in Chromium."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect

from cellconsole.tui.camera_page import CameraPage
from tests.browser import chromium
from tests.rig import Rig

pytestmark = pytest.mark.slow

SCRIPT = "<img src=x onerror=document.title=1>"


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
