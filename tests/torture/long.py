"""A session ten times a large study, through the real runner, drivers and recorder."""

import gc
import json
import threading
import time
from array import array
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from cellconsole.archive.verify.session import verify_session
from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import write_report
from cellconsole.runner.commands import Unblind
from cellconsole.runner.steps import Step
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.sim.cell import SimulatedCell, as_yaml
from cellconsole.sim.robot import INSTANT, SimPolicy
from tests.sessions import write_protocol
from tests.torture.children import in_child
from tests.torture.console import console, play_until
from tests.torture.size import scaled

TRIALS = 12_000
STRETCHES = 12
MOST_MB = 400
_HURRIED = replace(INSTANT, episode=0.002, stop=0.002)


def run(home, seed):
    found = play(home, seed, 2 * STRETCHES * scaled(TRIALS // (2 * STRETCHES))) | in_child(
        resume, home, home / "cell.yaml"
    )
    assert max(found["MB resident, by stretch"]) < MOST_MB, found
    first, *_, last = found["floors a trial, by stretch"]
    assert last < 1.3 * first, found
    assert found["CPU s to resume"] < 5, found
    assert found["CPU s for the report"] < 10, found
    return found


def play(home, seed, trials):
    """The cell stays in this process, so that the child's figures are the console's alone."""
    # Equal policies and a tiny alpha, so that the sequential rule looks after every pair and never stops.
    write_protocol(home, trials_per_task_per_condition=trials // 2, futility=False, alpha=1e-5)
    with SimulatedCell(dict.fromkeys((1, 2), SimPolicy(0.6, 0.02)), seed, _HURRIED) as cell:
        wiring = cell.wiring()
        wiring["controller"] |= {"timeout": 5, "patience": 10}
        wiring["fixtures"][0]["timeout"] = 5
        (home / "cell.yaml").write_text(as_yaml(wiring))
        samples = in_child(sit, home, home / "cell.yaml", trials, patience=trials * 5)
    assert verify_session(Folder(home / "session")).ok
    # The first stretch loads the encoder and fills the caches.
    early, late = samples[1:4], samples[-3:]
    for key in ("threads", "files"):
        assert min(each[key] for each in late) <= max(each[key] for each in early), samples
    first, second, *_, last = samples
    return {
        "trials": last["trials"],
        "threads, first and last": [first["threads"], last["threads"]],
        "open files, first and last": [first["files"], last["files"]],
        "MB resident, by stretch": [round(each["resident"] / 1e6, 1) for each in samples],
        "bytes kept a trial": round(_slope(second, last, "resident")),
        "objects kept a trial": round(_slope(second, last, "objects"), 1),
        "CPU ms a trial, by stretch": [round(1000 * _slope(*ends, "cpu")) for ends in pairwise(samples)],
        "floors a trial, by stretch": [
            round(_slope(*ends, "cpu") / _slope(*ends, "floor"), 1) for ends in pairwise(samples)
        ],
    }


def _slope(one, other, key):
    return (other[key] - one[key]) / (other["trials"] - one["trials"])


def sit(home, cell_file, trials):
    samples, marks = [], list(range(trials, 0, -trials // STRETCHES))
    floors = array("d", [0] * (trials + 1))

    def show(view):
        """Between two trials, on the runner's thread, so that every sample is of the same moment."""
        done = view.status["trials_done"]
        floors[done] = floors[done] or _floor()
        if marks and done >= marks[-1] and not view.moving:
            marks.pop()
            samples.append({"trials": done, "floor": sum(floors), **_usage()})

    with console(home, cell_file, show) as console_run:
        runner = console_run.runner
        while marks:
            left = len(marks)
            play_until(runner, lambda: len(marks) < left or time.sleep(0.05), 60 + trials)  # noqa: B023
        runner.send(Unblind("engineer-1", "the session has ended"))
    return samples


def _floor():
    """The cost of fixed work, taken with each trial, since a virtual machine's speed drifts."""
    began = time.thread_time()
    for number in range(200):
        json.loads(json.dumps({"n": number, "text": "floor"}))
    return time.thread_time() - began


def _usage():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "cpu": time.process_time(),
        "resident": 1024 * int(status["RssAnon"].split()[0]),
        "objects": len(gc.get_objects()),
        "threads": threading.active_count(),
        "files": len(list(Path("/proc/self/fd").iterdir())),
    }


def resume(home, cell_file):
    """From opening the folder to the first view, with the imports done. The benchmark times the command."""
    began, cpu = time.monotonic(), time.process_time()
    first = []
    with console(home, cell_file, lambda view: first.append((time.monotonic(), time.process_time()))) as at:
        while not (first and at.runner.view.step is Step.STOP):
            time.sleep(0.05)
    reporting = time.process_time()
    write_report(session_report(Session(Folder(Path(home, "session")))), Path(home, "report.html"))
    return {
        "s to resume": round(first[0][0] - began, 2),
        "CPU s to resume": round(first[0][1] - cpu, 2),
        "CPU s for the report": round(time.process_time() - reporting, 2),
    }
