"""`make screenshots`: the real screens on the simulated cell, driven by keys, as PNG files.

`python -m tests.screenshots --all FOLDER` draws every screen of the snapshot tests instead.
"""

import asyncio
import base64
import html
import os
import sys
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from rich.cells import cell_len
from rich.terminal_theme import MONOKAI

from cellconsole.api.simulation import physics_run
from cellconsole.cli.start import start_app
from cellconsole.runner.steps import Step
from cellconsole.session.folder import Folder
from cellconsole.session.status import read_status
from cellconsole.sim.robot import INSTANT, LIVE
from cellconsole.spec.plan import load_plan
from cellconsole.tui.watch import WatchApp
from tests import gallery
from tests.browser import chromium
from tests.evidence import page_shot, report_shot
from tests.rig import Rig
from tests.screen import console, eventually, running, strips

SMALL, LARGE = (80, 24), (160, 48)
TASK = {
    "name": "tray_load",
    "instruction": "Put the yellow part in the blue tray.",
    "start_states": {"x_mm": [-40, 40], "yaw_deg": [-30, 30]},
}
STYLE = """body { margin: 0 } main { width: max-content; font: 15px/18px 'DejaVu Sans Mono', monospace }
div { display: flex; height: 18px } span { white-space: pre; flex: none; text-align: center }"""
# A terminal draws these edge to edge, and a font does not.
HALVES = {"▀": (0, 1), "▄": (1, 0), "█": (0, 0)}


def as_html(app):
    rows = []
    for strip in strips(app):
        cells = []
        for words, style, _ in strip:
            pair = (style.color, style.bgcolor)[:: -1 if style.reverse else 1]
            colours = [each.get_truecolor(MONOKAI).hex if each else "#121212" for each in pair]
            for letter in words:
                top, bottom = (colours[each] for each in HALVES.get(letter, (1, 1)))
                look = f"width:{9 * cell_len(letter)}px;color:{colours[0]};"
                look += f"background:linear-gradient({top} 50%,{bottom} 50%);"
                look += "font-weight:bold;" * bool(style.bold) + "font-style:italic;" * bool(style.italic)
                cells.append(f'<span style="{look}">{"" if letter in HALVES else html.escape(letter)}</span>')
        rows.append(f"<div>{''.join(cells)}</div>")
    return f"<meta charset=utf-8><style>{STYLE}</style><main>{''.join(rows)}</main>"


def save(pages, folder):
    folder.mkdir(exist_ok=True)
    with chromium() as browser:
        page = browser.new_page()
        for name, content in pages.items():
            page.set_content(content)
            page.locator("main").screenshot(path=folder / f"{name}.png")


async def tour(folder):
    pages = {}

    async def shoot(name, keys, *sizes):
        for size in sizes:
            await keys.pilot.resize_terminal(*size)
            await keys.pilot.pause(0.4)
            pages[name + "-large" * (size == LARGE)] = as_html(keys.app)

    study = {"name": "tray-cell", "tasks": [TASK], "trials_per_task_per_condition": 50}
    with Rig(folder, rates=[0.55, 0.8], pace=replace(LIVE, reset=0.05), cameras=1, **study) as rig:
        rig.robot.pace = replace(INSTANT, tick=LIVE.tick)

        async def trial(keys):
            await keys.episode()
            await keys.score("s" if (await keys.at(Step.SCORE)).signal else "f")

        async with console(rig, frames=rig.console_run.recorder.preview) as keys:
            for _ in range(26):
                await trial(keys)
            rig.robot.pace = replace(LIVE, episode=12)
            await keys.episode()
            await keys.press("1")
            await asyncio.sleep(5.5)
            await shoot("console", keys, SMALL, LARGE)
            rig.robot.pace = replace(INSTANT, tick=LIVE.tick)
            await keys.score("s" if (await keys.at(Step.SCORE)).signal else "f")
            async with running(WatchApp(lambda: read_status(rig.folder)), (100, 30)) as watcher:
                await shoot("watch", watcher, (100, 30))
            while keys.app.shown.step is not Step.STOP:
                await trial(keys)
                await eventually(lambda: keys.app.shown.step in (Step.RESET, Step.STOP))
            await shoot("decision", keys, SMALL)
            await keys.press("u", *"engineer", "enter", "enter")
            await keys.see("Verdict")
            await shoot("results", keys, (100, 30))
    async with running(start_app(folder)) as keys:
        await shoot("start", keys, SMALL)
    return pages


async def physics(folder):
    """The console on the physics cell, beside its camera's picture at full size."""
    plan = load_plan(Path(str(files("cellconsole.protocols") / "demo-physics.yaml")))
    with physics_run(Folder(folder / "physics"), plan, 0) as run, run.runner as runner:
        async with console(SimpleNamespace(runner=runner, plan=plan), (80, 24)) as keys:
            await keys.at(Step.RESET)
            await keys.press("r")
            for _ in range(6):
                await keys.at(Step.START)
                await keys.press("space")
                await keys.score("s" if (await keys.at(Step.SCORE)).signal else "f")
            await keys.at(Step.START)
            await keys.press("space")
            await keys.at(Step.RUNNING)
            await asyncio.sleep(0.6)
            picture = base64.b64encode(run.recorder.jpeg("side")).decode()
            screen = as_html(keys.app).replace("<main>", "<main style='display: flex'><section>")
    return {
        "physics": screen.replace(
            "</main>", f"</section><img height=432 src='data:image/jpeg;base64,{picture}'></main>"
        )
    }


async def every_screen(folder):
    pages = {}
    for name in gallery.SCREENS:
        for label, size in gallery.SIZES.items():
            async with gallery.showing(name, folder / f"{name}-{label}", size) as keys:
                pages[f"{name}-{label}"] = as_html(keys.app)
    return pages


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch
        os.environ.pop("NO_COLOR", None)
        if sys.argv[1:2] == ["--all"]:
            save(asyncio.run(every_screen(Path(scratch))), Path(sys.argv[2]))
        else:
            save(asyncio.run(tour(Path(scratch))), Path("screenshots"))
            save(asyncio.run(physics(Path(scratch))), Path("screenshots"))
            for module in (page_shot, report_shot):
                module.shoot(Path("screenshots"))
