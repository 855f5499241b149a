"""Faults of every kind, at random moments, against the real runner and drivers."""

import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from cellconsole.archive.verify.session import verify_session
from cellconsole.runner.commands import Press
from cellconsole.runner.steps import Action
from cellconsole.session.folder import Folder
from cellconsole.sim.cell import SimulatedCell, as_yaml
from cellconsole.sim.plc import LinkFault
from cellconsole.sim.robot import Pace, SimPolicy
from tests.sessions import write_protocol
from tests.torture.children import in_child
from tests.torture.console import console, play_until
from tests.torture.oracle import POLICIES, Witness, leaks
from tests.torture.size import scaled

_SESSIONS = ("sequence", "sequence", "sequence", "bits")
_FAULTS = 336  # In each.
_PACE = Pace(episode=0.08, reset=0.02, stop=0.03, tick=0.02, operator=0)
_CONTROLLER = {"poll": 0.01, "timeout": 0.12, "patience": 0.4}
# Long enough for the console to call it a fault. Most faults are shorter.
_NOTICED = {"frozen_program": 0.8, "camera_stall": 2.5, "camera_frozen": 3.5, "camera_moved": 2.5}


def run(home, seed):
    """Side by side, since a soak mostly waits."""
    with ThreadPoolExecutor(len(_SESSIONS)) as pool:
        running = [
            (
                handshake,
                pool.submit(in_child, _session, home / str(n), f"{seed}/{n}", handshake, patience=7200),
            )
            for n, handshake in enumerate(_SESSIONS)
        ]
    found = {}
    for handshake, (counts, violations) in ((name, each.result()) for name, each in running):
        assert not violations, "\n".join(violations)
        for what, number in counts.items():
            key = f"{handshake}: {what}"
            found[key] = number + (0 if what == "kinds of fault" else found.get(key, 0))
    return found


def _session(home, seed, handshake):
    return soak(Path(home), seed, scaled(_FAULTS), bits=handshake == "bits")


def soak(home, seed, faults, *, bits=False, only=None, lasting=0.25):
    """Gives counts and violations. `lasting` is the share of faults that last until they must be noticed."""
    task = {"name": "tray", "time_limit": 0.5}
    plan = {"tasks": [task], "trials_per_task_per_condition": 6000, "stopping_rule": "fixed"}
    write_protocol(home, policies=POLICIES, **plan)
    folder, said = Folder(home / "session"), []

    def show(view):
        said.extend(leaks("a view", repr(view).replace(str(home), "")))
        said.extend(leaks("status.json", folder.status.read_text()))

    truths = {policy["slot"]: SimPolicy(0.6, 0.2) for policy in POLICIES}
    with _stderr_to(home / "stderr"), SimulatedCell(truths, seed, _PACE) as cell:
        witness, wiring = Witness(cell, folder), cell.wiring()
        wiring["controller"] |= _CONTROLLER | ({"profile": "generic-plc-bits"} if bits else {})
        wiring["fixtures"][0]["timeout"] = 0.15
        cell.cell_file.write_text(as_yaml(wiring))
        cell.plc.lateness = 2 * _CONTROLLER["timeout"]
        with console(home, cell.cell_file, show) as console_run:
            runner, state = console_run.runner, console_run.session.state
            play_until(runner, lambda: state.totals.trials)
            injected = _inject(cell, runner, random.Random(seed), faults, only, lasting)
            done = state.totals.trials
            play_until(runner, lambda: state.totals.trials > done + 2 and not cell.robot.next_fault)
            # With no more interventions, none can fall between the last poll and the closing.
            cell.robot.policies = dict.fromkeys(truths, SimPolicy(0.6))
            done = state.totals.trials
            play_until(runner, lambda: state.totals.trials > done + 1)
    stderr = (home / "stderr").read_text()
    violations = [*witness.violations(bits=bits), *said, *leaks("stderr", stderr)]
    violations += [f"traceback: {stderr}"] * ("Traceback" in stderr) + verify_session(folder).problems
    counts = {
        "faults": injected.total(),
        "kinds of fault": len(injected),
        "episodes": sum(each.motion == "episode" for each in cell.robot.motions),
        "trials": state.totals.trials,
        "voids": state.totals.voids,
        "stops": len(witness.stops),
        "interventions": cell.robot.counts.total(),
        "confirmations": sum(each.type == "confirmed" for each in state.remarks),
    }
    return counts, violations


def _inject(cell, runner, draw, faults, only, lasting):
    kinds = only or [*cell.faults(0), *(f"{name} on a write" for name in get_args(LinkFault))]
    robot, injected, deck = cell.robot, Counter(), []
    while injected.total() < faults:
        deck = deck or draw.sample(kinds, len(kinds))
        kind = deck.pop()
        name = kind.removesuffix(" on a write")
        # Each fault must be used up, not written over by the next of its family.
        if name in get_args(LinkFault):
            play_until(runner, lambda: not cell.plc.faults)
            cell.plc.only_on_writes = name != kind
        elif name.startswith("policy"):
            play_until(runner, lambda: not robot.next_fault)
        elif name.startswith("camera"):
            play_until(runner, lambda: not cell.cameras[0].fault)
        if draw.random() < 0.7:  # The others land on the recovery from the fault before.
            motions = len(robot.motions) + draw.randrange(2)
            play_until(runner, lambda: len(robot.motions) > motions)  # noqa: B023
        time.sleep(draw.uniform(0, 1.2 * _PACE.episode))
        seconds = _NOTICED.get(name, 0.5) if draw.random() < lasting else draw.uniform(0.01, 0.15)
        cell.faults(seconds)[name]()
        if draw.random() < 0.1:  # The operator sees it, and aborts.
            time.sleep(draw.uniform(0, _PACE.episode))
            runner.send(Press(Action.ABORT))
        injected[kind] += 1
    play_until(runner, lambda: not cell.plc.faults and not cell.cameras[0].fault)
    return injected


@contextmanager
def _stderr_to(path):
    """The descriptor, for OpenCV and FFmpeg, and Python's own stream too."""
    stream, saved = sys.stderr, os.dup(2)
    with path.open("a") as file:
        os.dup2(file.fileno(), 2)
        sys.stderr = file
        try:
            yield
        finally:
            sys.stderr = stream
            os.dup2(saved, 2)
            os.close(saved)
