"""A cell file, the drivers assembled from it, and whatever stands at their far ends."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib.resources import files
from pathlib import Path
from threading import Event, Thread

from ruamel.yaml import YAML

from cellconsole.cell.assembly import assemble
from cellconsole.cell.drivers.manual import LoadRequests
from cellconsole.sim.plc import SimPlc
from cellconsole.sim.robot import Pace, Robot, SimPolicy
from cellconsole.sim.stage import Stage
from cellconsole.spec.wiring import load_wiring
from tests.cell.orders import HERE, SLOTS, order_for, policies
from tests.support import until

DEVICES = Path(str(files("cellconsole.devices")))


def example(name):
    return YAML(typ="safe").load(DEVICES / "cells" / f"{name}.yaml")


def alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    return False


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.sealed = folder, folder / "sealed"
        self.sealed.mkdir()
        self.plc = self.board = self.cell = self.servers = self._delayed = None
        self.arguments, self.raw, self.prompts = [], [], []
        self.pool = self.enter_context(ThreadPoolExecutor())
        self.fate("finish")
        (folder / "journal").touch()
        (folder / "urls").write_text("{}")

    def controller(self, profile, episode=0.03, **keys):
        """Serve the simulated controller, and give its entry for a cell file."""
        pace = Pace(episode=episode, reset=0.03, stop=0.02, tick=0.02, operator=0)
        self.robot = Robot(dict.fromkeys([1, *SLOTS.values()], SimPolicy(1.0)), 0, pace, Stage())
        self.plc = SimPlc(self.robot)
        self.plc.start()
        self.callback(self.plc.close)
        return {"profile": profile, "host": "127.0.0.1", "port": self.plc.port, "poll": 0.005} | keys

    def fixture(self, board, profile, **keys):
        self.board = board(self.folder / "port")
        self.callback(self.board.close)
        entry = {"name": "nest", "profile": profile, "port": str(self.board.port)} | keys
        return {"drivers": {"reset": "fixtures"}, "fixtures": [entry]}

    def write(self, keys, name="cell.yaml"):
        (self.folder / name).write_text("".join(f"{key}: {json.dumps(keys[key])}\n" for key in keys))
        return self.folder / name

    def open(self, keys=None):
        """A new console's drivers, not yet connected."""
        path = self.write(keys) if keys else self.folder / "cell.yaml"
        self.policies = policies(self.folder, *self.arguments)
        self.cell = assemble(load_wiring(path), self.policies, self.sealed, self.raw.append)
        self.callback(self.cell.close)
        return self.cell

    def connect(self, keys=None):
        assert self.open(keys).connect() == []
        return self.cell

    def attend(self):
        """Play the operator and the second person, who do as they are told."""
        gone, requests = Event(), LoadRequests(self.sealed)

        def obey():
            loaded = None
            while not gone.wait(0.005):
                if request := requests.pending():
                    loaded = request["policy"]
                    requests.answer(request["token"])
                if prompt := self.cell and self.cell.reading().prompt:
                    self.prompts.append(prompt)
                    loaded = next((name for name in SLOTS if name in prompt), loaded)
                    if not prompt.startswith("Load"):
                        with (self.folder / "journal").open("a") as journal:
                            journal.write(f"episode {loaded}\n" if "Start" in prompt else "reset by-hand\n")
                    self.cell.acknowledge()

        thread = Thread(target=obey)
        thread.start()
        self.callback(thread.join)
        self.callback(gone.set)

    def fate(self, fate):
        (self.folder / "fate").write_text(fate)

    def hang(self):
        """From now on no motion ends by itself."""
        self.fate("hang")
        if self.plc:
            self.robot.pace = Pace(episode=600, reset=600, stop=0.02, tick=0.02, operator=0)
        if self.board:
            self.board.hangs = True

    def resist_stops(self, how):
        """A policy's program needs nothing here: it can resist no SIGKILL."""
        if self.board:
            self.board.deaf = bool(how)
        if not self.plc:
            return
        robot = self.robot

        def end_later(result):
            if how == "delay":
                self._delayed = result

        with self.plc.lock:
            vars(robot).pop("end", None)
            if how:
                robot.end = end_later
            elif self._delayed:
                robot.end(self._delayed)
                self._delayed = None

    def stop(self, kind="protective_stop", seconds=0):
        with self.plc.lock:
            self.robot.stop(kind, seconds)

    def noted(self, word):
        lines = (self.folder / "journal").read_text().splitlines()
        return [line.partition(" ")[2] for line in lines if line.split()[0] == word]

    def episodes(self):
        names = {slot: name for name, slot in SLOTS.items()}
        moved = [each for each in self.robot.motions if each.motion == "episode"] if self.plc else []
        return self.noted("episode") + [names.get(each.slot, each.slot) for each in moved]

    def resets(self):
        moved = sum(each.motion == "reset" for each in self.robot.motions) if self.plc else 0
        return moved + len(self.noted("reset")) + (self.board.resets if self.board else 0)

    def moving(self):
        programs = any(alive(pid) for pids in self.noted("moving") for pid in pids.split())
        return bool(programs or (self.plc and self.robot.moving) or (self.board and self.board.moving))

    def order(self, index=0, **changes):
        return order_for(self.policies[index], **changes)

    def begin(self, motion, index=0, halt=None, **changes):
        """As the runner's worker would. Gives the future; `halt`, `receipt` and `starts` are kept."""
        order, self.halt, self.starts = self.order(index, **changes), halt or Event(), []
        self.callback(self.halt.set)
        if motion == "episode":
            self.cell.select(order, Event())
        self.receipt = self.cell.reserve(motion)
        if motion == "reset":
            return self.pool.submit(self.cell.reset, order, self.receipt, self.halt)
        return self.pool.submit(
            self.cell.run, order, self.receipt, self.halt, lambda at=None: self.starts.append(1)
        )

    def do(self, motion, index=0, halt=None, **changes):
        return self.begin(motion, index, halt, **changes).result(30)

    def under_way(self, **changes):
        self.hang()
        running = self.begin("episode", **changes)
        until(lambda: self.starts and self.episodes())
        return running

    def abort(self):
        self.halt.set()
        self.cell.abort()

    def crash_during(self, motion, keys):
        """Kill a console in a process of its own while the motion runs. Gives its receipt."""
        self.write(keys)
        self.hang()
        command = [sys.executable, "-m", "tests.cell.doomed", self.folder, motion, *self.arguments]
        with subprocess.Popen(command, cwd=HERE.parents[1], stdout=subprocess.PIPE) as console:
            try:
                receipt = json.loads(console.stdout.readline())
                until(lambda: self.moving() and (self.episodes() or self.resets()))
            finally:
                console.kill()
        return receipt
