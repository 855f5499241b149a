"""The commands that people wait for, as processes in a real terminal, on a 12,000-trial session."""

import random
import statistics
import subprocess
import sys
import time
from itertools import count, islice, pairwise, repeat
from unittest.mock import patch

from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.sim.robot import INSTANT
from cellconsole.tui.keys import keys_file
from tests.benchmarks.measuring import (
    cpu_seconds,
    fsync,
    median_of,
    round_trip,
    scratch,
    seen_after,
    show,
    timed,
)
from tests.sessions import cli, new_session, play, write_protocol
from tests.terminal import CELLCONSOLE, Terminal, floor
from tests.torture.size import scaled

TRIALS, SCORES, IDLE = 20 * scaled(600), 2 * scaled(20), scaled(30)
# Success and failure. A text key first waits 200 ms, to tell it from scanned text.
SCORE_KEYS = {"F7 or F8": ("\x1b[18~", "\x1b[19~"), "S or F": ("s", "f")}
# The rule looks after every pair, and never stops.
STUDY = {"trials_per_task_per_condition": 7000, "futility": False, "alpha": 1e-5}
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield label
    def on_key(self, event):
        label.update(f"took {event.key}")
label = Static("an empty app")
Empty().run()
"""


def first_frame(command, words):
    began = time.monotonic()
    with Terminal(command) as terminal:
        took = seen_after(terminal, words) - began
        # After a kill, the next console would listen for a second to be sure that this one has gone.
        terminal.process.terminate()
        terminal.process.wait(30)
    return took


def start_up(what, commands, words, goal):
    """Each run has its own floor, since a machine's speed drifts."""
    empty = [sys.executable, "-c", EMPTY_APP]
    runs = [(first_frame(each, words), first_frame(empty, "an empty app")) for each in commands]
    took, bare = map(statistics.median, zip(*runs, strict=True))
    show(what, took, "s", goal, bare, "an empty app")


def after_key(terminal, key, words):
    terminal.wait_for(key)
    since, began = len(terminal.output), time.monotonic()
    terminal.press(key)
    return seen_after(terminal, words, since) - began


def idle(command, words):
    """Its share of a core, and its bytes a second."""
    with Terminal(command) as terminal:
        terminal.see(words)
        time.sleep(3)
        cpu, written = cpu_seconds(terminal.process), len(terminal.output)
        time.sleep(IDLE)
        return 100 * (cpu_seconds(terminal.process) - cpu) / IDLE, (len(terminal.output) - written) / IDLE


def time_scores(cell, terminal, keys, draw, done):
    """Seconds from each score key to the new count on the screen, and those of an fsync beside each."""
    scores, syncs = [], []
    for trial in range(done + 1, done + SCORES + 1):
        cell.step(terminal, "reset", "r")
        cell.step(terminal, "start", " ")
        cell.wait("score")
        time.sleep(0.2)
        scores.append(after_key(terminal, keys[draw.random() < 0.4], f"/{trial} "))
        syncs.append(fsync(cell.folder.path.parent))
    return scores, syncs


def long_session(home):
    empty, draw = [sys.executable, "-c", EMPTY_APP], random.Random(1)
    with patch("os.fsync"):
        play(new_session(home, **STUDY), lambda order: draw.random() < 0.6, TRIALS)
    python = median_of(9, lambda: timed(lambda: subprocess.run([sys.executable, "-c", "pass"])))
    status = median_of(9, lambda: timed(lambda: cli("status", home / "session", env=None)))
    show("status", status, "s", 0.3, python, "starting Python")
    with Terminal(empty) as terminal:
        terminal.see("an empty app")
        echo = statistics.median(after_key(terminal, key, f"took {key}") for key in "abcdefghijk")
    with floor(home, INSTANT, **STUDY) as cell:
        start_up(f"resume {TRIALS:,} trials, to the prompt", repeat(cell.run, 3), "is safe", 5)
        keys_file().parent.mkdir(parents=True, exist_ok=True)
        keys_file().write_text('success = ["s", "f7"]\nfailure = ["f", "f8"]')
        with cell.console() as terminal:
            terminal.see("is safe")
            cell.step(terminal, "confirm", "\r")
            for number, (name, keys) in enumerate(SCORE_KEYS.items()):
                scores, syncs = time_scores(cell, terminal, keys, draw, TRIALS + number * SCORES)
                least = 1000 * (echo + statistics.median(syncs))
                # Every second score completes a pair, and so moves the rule.
                usual = 1000 * statistics.median(scores[1::2])
                show(f"{name} to results, median", usual, "ms", 50, least, "a key and an fsync")
                show(f"{name} to results, worst of {SCORES}", 1000 * max(scores), "ms", 50)
            cpu, written = idle([*CELLCONSOLE, "watch", home / "session"], "pooled")
    show("an idle watch", cpu, "% CPU", 2, idle(empty, "an empty app")[0], "an empty app")
    show("an idle watch", written, "B/s", 1000)


def usual_session(home):
    draw = random.Random(1)
    with patch("os.fsync"):
        play(new_session(home, **STUDY), lambda order: draw.random() < 0.6, TRIALS // 10)
    with floor(home, INSTANT, **STUDY) as cell:
        start_up(f"resume {TRIALS // 10:,} trials, to the prompt", repeat(cell.run, 5), "is safe", 1.5)


def new_sessions(home):
    with floor(home, INSTANT, cameras=1) as cell:
        runs = ([*cell.run[:-1], home / f"new-{number}"] for number in count())
        start_up("the console's first frame", islice(runs, scaled(9)), "█", 1)
        start_up("the console's first prompt", islice(runs, scaled(9)), "Stand clear", 2)
        trip, sync = median_of(50, lambda: round_trip(cell.sim.plc.port)), median_of(50, lambda: fsync(home))
    protocol = write_protocol(home, trials_per_task_per_condition=50, stopping_rule="fixed")
    took = timed(
        lambda: cli("simulate", protocol, "--session", home / "simulated", "--seed", 1, check=True, env=None)
    )
    show("simulate, 100 trials", took, "s", 20, 100 * INSTANT.episode, "its episodes")
    starts = [
        each.started_at.timestamp() for each in Session(Folder(home / "simulated")).state.attempts.values()
    ]
    added = statistics.median(b - a for a, b in pairwise(starts)) - INSTANT.episode
    # A trial has seven appends to the log and a clip and a still to sync, and sends two commands.
    show(
        "time added to a trial, without the screen",
        1000 * added,
        "ms",
        100,
        1000 * (9 * sync + 4 * trip),
        "9 fsyncs, 4 round trips",
    )


def main():
    with scratch() as home:
        long_session(home / "long")
        usual_session(home / "usual")
        new_sessions(home / "new")
