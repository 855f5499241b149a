"""A picture of the report's first screen, from a simulated A/B session."""

import tempfile
from pathlib import Path

from cellconsole import api
from tests.browser import chromium
from tests.evidence.evidence_sessions import graded_session


def shoot(folder):
    """Write `report.png` into the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        out = Path(scratch, "report.html")
        api.open_session(graded_session(Path(scratch)).folder.path).report(out)
        page = browser.new_page(viewport={"width": 960, "height": 600})
        page.goto(out.as_uri())
        chart = page.locator("figure").first.bounding_box()
        shown = {"x": 0, "y": 0, "width": 960, "height": chart["y"] + chart["height"] + 8}
        page.screenshot(path=folder / "report.png", full_page=True, clip=shown)
