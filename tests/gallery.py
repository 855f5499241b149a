"""Every screen, in a fixed state: a real session's figures behind a runner that stands still."""

import json
import random
import shutil
from contextlib import asynccontextmanager
from dataclasses import MISSING, fields, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from cellconsole.pages.text import as_text
from cellconsole.runner.commands import SignIn, Unblind
from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.presenter import Presenter
from cellconsole.runner.steps import Phase, Step
from cellconsole.runner.trial_log import TrialLog
from cellconsole.runner.view import Asked, View
from cellconsole.session.events import Score
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.study.planning.forecast import plan_study
from cellconsole.tui.console import ConsoleApp
from cellconsole.tui.keys import Keymap
from cellconsole.tui.pictures import Preview
from cellconsole.tui.start import StartApp
from cellconsole.tui.watch import WatchApp
from cellconsole.video.picture import preview, to_jpeg
from tests.screen import eventually, running
from tests.sessions import new_session, play
from tests.video.mjpeg import scene

SIZES = {"80x24": (80, 24), "160x45": (160, 45)}
TASK = {
    "name": "tray_load",
    "instruction": "Put the yellow part in the blue tray.",
    "start_states": [{"x_mm": -20, "yaw_deg": 15}, {"x_mm": 35, "yaw_deg": -5}],
}
RUBRIC = """---
milestones: [reached, grasped]
failure_modes: [slip, {name: collision, severity: critical}]
---
# Success
The part lies **flat** in the tray, and the gripper has let go.
"""
EIGHT = [{"name": f"checkpoint-{slot}", "slot": slot} for slot in range(1, 9)]
LAYOUT = {"name": "layout 7", "mug_x_cm": 13, "mug_y_cm": -4.5, "mug_yaw_deg": 90, "rack_x_cm": 31}
LAYOUT |= {"rack_y_cm": 12, "handle": "towards the window", "lid_on": True}
FULL_TASK = {
    "name": "hang_mug",
    "instruction": "Hang the red mug on the second hook from the left by its handle, without touching the "
    "blue mug or the rack's upright, then let go and draw the arm back behind the yellow line.",
    "start_states": [LAYOUT, LAYOUT | {"name": "layout 8", "mug_x_cm": 10}],
    "props": ["red mug", "blue mug", "rack"],
}
STUDIES = {
    "full": (52, {"tasks": [FULL_TASK]}),
    "pair": (52, {}),
    "new": (0, {}),
    "finished": (None, {}),
    "sealed": (20, {"display": "sealed"}),
    "canary": (40, {"canary": {"fraction": 0.5}, "alpha": 0.4}),
    "eight": (
        40,
        {
            "policies": EIGHT,
            "pass_rule": {"threshold": 0.8},
            "tasks": [TASK | {"instruction": "Open the drawer, take out the part and wipe it. " * 5}],
            "conditions": [
                {"lighting": "dim", "clutter": "heavy"},
                {"lighting": "bright", "clutter": "none"},
            ],
        },
    ),
}


@cache
def _played(keys_as_json, most, note):
    """A folder with a protocol and a session of `most` attempts. Many screens show the same one."""
    home, keys, draw = TemporaryDirectory(), json.loads(keys_as_json), random.Random(5)
    rates = [0.5, 0.75] if "canary" not in keys else [0.9, 0.1]

    def judge(order):
        won = draw.random() < rates[order.policy.slot % 2 == 0]
        score = Score(outcome="success", note=note) if won else Score(outcome="failure", milestones=1)
        return (score, "shield_veto") if draw.random() < 0.1 else score

    play(new_session(Path(home.name), **keys), judge, most)
    return home


class Still:
    """What a front end needs of a runner. It keeps the commands that it is sent."""

    finished = False

    def __init__(self, folder, most, keys, operator="operator-1", note=None):
        keys = {
            "name": "tray-cell",
            "tasks": [TASK],
            "trials_per_task_per_condition": 60,
            "rubric": RUBRIC,
        } | keys
        shutil.copytree(_played(json.dumps(keys), most, note).name, folder, dirs_exist_ok=True)
        self.session = Session(Folder(folder / "session"))
        trial_log = TrialLog(self.session)
        trial_log.file(SignIn(operator, note))
        presenter = Presenter(trial_log, CellMonitor(self.session, None, None))
        step, card = Step.STOP if most is None else Step.RESET, presenter.card()
        devices = [
            {"name": "cell", "ok": True, "detail": "ready"},
            {"name": "front", "ok": True, "detail": "30 fps"},
        ]
        status = presenter.publish(step, card) | {"seconds_left": 7200, "devices": devices, "alert": None}
        empty = {field.name: None for field in fields(View) if field.default is MISSING}
        self.view = View(
            **empty
            | {
                "blockers": (),
                "outcomes": (),
                "interventions": {},
                "can_stop": True,
                "void_reasons": self.session.protocol.void_reasons,
            }
        )
        self.change(
            phase=Phase.IDLE, step=step, status=status, card=card, recent=presenter.recent(), handover=note
        )
        if most is None:
            trial_log.file(Unblind(operator, "ended"))
        self.named, self.history, self.sent = trial_log.unblinded_lines, presenter.history, []
        self.send = self.sent.append

    def change(self, **changes):
        self.view = replace(self.view, **changes)
        return self


def with_pictures(still, folder):
    """Give its card a photo, and its cell a second camera. Returns the first one's frames."""
    picture, view = scene(1, 640, 480), still.view
    (photo := folder / "photo.jpg").write_bytes(to_jpeg(picture))
    devices = [*view.status["devices"], {"name": "wrist", "ok": True, "detail": "30 fps"}]
    still.change(card=replace(view.card, photo=photo), status=view.status | {"devices": devices})
    return lambda width, height, overlay: preview(picture, width, height, None)


SCORING = {"step": Step.SCORE, "outcomes": ("success", "failure", "void"), "seconds": 12.5}
FAULTS = ("Emergency stop is active. Clear it at the cell.", "front: No picture. Check its cable.")
# Name: the study, what differs in its view, the keys pressed, and words that show when it is drawn.
CONSOLE = {
    "reset": ("pair", {}, "", "Stand clear"),
    "ready": ("pair", {"step": Step.START}, "", "will move"),
    "running": (
        "pair",
        {"step": Step.RUNNING, "phase": Phase.RUNNING, "seconds": 7, "interventions": {"force_limit": 1}},
        "",
        "Watch",
    ),
    "score": ("pair", SCORING, "", "Score it"),
    "score-unseen": (
        "pair",
        SCORING | {"seconds": None, "unseen": True, "ending": "finished"},
        "",
        "nobody saw",
    ),
    "score-too-slow": ("pair", SCORING | {"too_slow": True, "outcomes": ("failure",)}, "", "too slow"),
    "waiting": (
        "pair",
        {"step": Step.WAIT, "card": None, "waiting": "Waiting for a block."},
        "",
        "for a block",
    ),
    "full-ready": ("full", {"step": Step.START, "reset_by_hand": True}, "", "Set the scene"),
    "full-running": ("full", {"step": Step.RUNNING, "phase": Phase.RUNNING, "seconds": 7}, "", "Watch"),
    "full-score": ("full", SCORING | {"interventions": {"force_limit": 1}}, "", "Score it"),
    "intervention": ("pair", {}, "i", "Log which"),
    "first": ("new", {}, "", "begin when"),
    "milestone": ("pair", SCORING, "f", "last milestone"),
    "void": ("pair", SCORING, "v", "Why is it void"),
    "fault": ("pair", {"step": Step.FAULT, "blockers": FAULTS}, "", "all 2 faults"),
    "confirm": ("pair", {"step": Step.CONFIRM, "alert": "Protective stop."}, "", "is safe"),
    "paused": ("pair", {"step": Step.PAUSED, "handover": "The nest sticks a little."}, "", "to go on"),
    "manual": ("pair", {"step": Step.MANUAL, "manual": "Set up the start state."}, "", "By hand"),
    "guess": ("pair", {"step": Step.ASK, "asked": Asked(1, "guess", ("K7Q-2M", "B4X-9T"))}, "", "no idea"),
    "changeover": ("eight", {"step": Step.CHANGEOVER}, "", "Change over"),
    "sealed": ("sealed", {}, "", "Sealed"),
    "canary": ("canary", {}, "", "ROLLED BACK"),
    "stop": ("finished", {}, "", "No further trial"),
    "unblind": ("finished", {}, "u", "cannot be undone"),
    "results": ("finished", {"named": ...}, "", "Verdict"),
    "correct": ("pair", {}, "c", "stays in the log"),
    "history": ("pair", {}, "h", "Clips:"),
    "rubric": ("pair", {}, "b", "let go"),
    "chart": ("pair", {}, "g", "Evidence"),
    "handover": ("pair", {}, "o", "Hand over"),
    "help": ("pair", {}, ["f1"], "three keys"),
    "palette": ("pair", {}, ["ctrl+p"], "Correct the last"),
    "quit": ("pair", {"mid_block": True}, ["ctrl+q"], "half done"),
}
WATCH = {"watch": "running", "watch-dead": "dead", "watch-unblinded": "closed"}
START = {
    "start": ([], "Demo"),
    "start-protocol": (["down", "enter"], "which protocol"),
    "start-lock": (["down", "enter", "enter", "enter"], "L locks"),
}
SCREENS = [*CONSOLE, *WATCH, *START]


@asynccontextmanager
async def showing(name, folder, size, still=None):
    study = CONSOLE[name][0] if name in CONSOLE else "finished" if name == "watch-unblinded" else "pair"
    still = still or Still(folder, *STUDIES[study])
    if name in CONSOLE:
        _, changes, strokes, words = CONSOLE[name]
        frames = with_pictures(still, folder) if study == "full" else None
        app = ConsoleApp(still, still.session.plan, Keymap(), frames=frames, quiet_gap=0)
    elif name in WATCH:
        # A heartbeat in the future has no age, however slow the test.
        status = still.view.status | {"console": WATCH[name], "heartbeat": 1e12}
        app = WatchApp(lambda: status, (lambda width: still.named) if still.named else None)
        strokes, words = "", "pooled"
    else:
        protocol, (strokes, words) = still.session.protocol, START[name]
        sessions = {folder: (f"Resume {protocol.name}", "52 of ≤120 trials · CONTINUE")}
        app = StartApp(
            sessions,
            [Path("ab.yaml")],
            [Path("cell.yaml")],
            lambda *_: (as_text(plan_study(protocol).document, 78), True),
        )
    async with running(app, size) as keys:
        await eventually(lambda: app.shown if name in CONSOLE else app.screen_stack[1:] or name in WATCH)
        if name in CONSOLE:
            await keys.rest()
            still.change(**changes | ({"named": still.named} if "named" in changes else {}))
            app.on_changed()
        for stroke in strokes:
            await keys.press(stroke)
            await keys.rest()
        await keys.see(words)
        for camera in app.query(Preview):
            camera.fetch()
        await keys.rest()
        yield keys
