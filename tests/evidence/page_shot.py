"""`grading.png`: the page of a real bundle, with footage of the simulated cell."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from cellconsole.sim.drawing import Painter
from cellconsole.sim.stage import Stage, _sample, _script
from tests.browser import chromium
from tests.evidence.footage import RUBRIC, export, filmed_session, record

TASK = {"name": "tray_load", "instruction": "Put the yellow part in the blue tray."}


def dropping_the_part(session):
    start, painters = Stage().pose(), {"front": Painter((640, 360)), "rear": Painter((640, 360), 1)}
    times = [frame / 5 for frame in range(31)]
    poses = [_sample(_script("drop", start, start.part), at / times[-1]) for at in times]
    return lambda order: [
        record(session, camera, map(painter.draw, poses), times) for camera, painter in painters.items()
    ]


def shoot(folder):
    with TemporaryDirectory() as scratch, chromium() as browser:
        session = filmed_session(
            Path(scratch),
            film=dropping_the_part,
            rubric=RUBRIC,
            tasks=[TASK],
            trials_per_task_per_condition=12,
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto((export(session) / "index.html").as_uri())
        page.fill("#grader", "grader-1")
        for key in ["Enter", *["s", "y", "Enter"] * 9, "f", "3", "2", "v"]:
            page.keyboard.press(key)
        page.wait_for_function("() => player.ready.length == 2")
        page.evaluate("player.pause(4.4)")
        page.wait_for_function(
            "() => player.views.every(({video}) => !video.seeking && video.readyState > 1)"
        )
        page.wait_for_timeout(300)
        page.screenshot(path=Path(folder) / "grading.png")


if __name__ == "__main__":
    shoot(sys.argv[1] if sys.argv[1:] else "screenshots")
