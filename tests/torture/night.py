"""A night alone: real policy and changeover programs with planted faults, beside the simulated controller."""

import json
import random
import time
from pathlib import Path

from cellconsole.archive.verify.session import verify_session
from cellconsole.runner.steps import Action, Step
from tests.rig import Rig
from tests.support import until
from tests.torture.size import scaled

# Each program notes what it does in `motions`. A policy takes its fate from the first line of a file.
POLICY = """
take() { fate=$(sed -n 1p "$1"); sed -i 1d "$1"; }
take "$0/loads"; [ "$fate" = fail ] && exit 1
echo loaded; read -r go
echo "episode $go" >> "$0/motions"
take "$0/episodes"
case $fate in crash) echo "$1 crashed"; exit 1;; hang) sleep 600;; fail) echo failed;; *) echo ok;; esac
read -r more
"""
CHANGEOVER = 'echo "changeover $1" >> "$0/motions"'
TELL = 'printf "%s\\n" "$(cat)" >> "$0/told"'
_TASKS = 8
_QUIET = 0.4  # Seconds for which nothing may move after a halt.


def tasks(number):
    return [{"name": f"task-{index}", "min_seconds": 0} for index in range(number)]


def logged(rig, kind):
    lines = (rig.folder.path / "events.jsonl").read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines if f'"type":"{kind}"' in line]


class Site:
    """A guarded cell's programs. Once `loads` or `episodes` runs out, all goes well."""

    def __init__(self, home, loads=(), episodes=()):
        self.home = home
        home.mkdir(parents=True, exist_ok=True)
        for name, lines in {"loads": loads, "episodes": episodes, "motions": (), "told": ()}.items():
            (home / name).write_text("".join(f"{line}\n" for line in lines))
        names = ("planted-old", "planted-new")
        self.policies = [{"name": name, "command": ["sh", "-c", POLICY, str(home), name]} for name in names]
        self.notify = {"notify": ["sh", "-c", TELL, str(home)]}
        self.cell = self.notify | {
            "automatic_reset": "guarded",
            "load_time": 0.001,  # So that no load is spent on measuring.
            "drivers": {"select": "command", "start": "command"},
            "commands": {
                "ready": "loaded",
                "start_line": "{ticket} {task}",
                "success": "ok",
                "failure": "failed",
                "changeover": ["sh", "-c", CHANGEOVER, str(home), "{task}"],
            },
        }

    def rig(self, cell=None, **keys):
        return Rig(self.home, policies=self.policies, cell=self.cell | (cell or {}), **keys)

    def told(self):
        return [json.loads(line) for line in (self.home / "told").read_text().split("\n")[:-1]]

    def motions(self):
        return [line.split() for line in (self.home / "motions").read_text().splitlines()]


def run(home, seed):
    trials, stops = scaled(500), scaled(50)
    return one_key(Path(home, "night"), seed, trials) | planted_stops(Path(home, "stops"), seed, stops)


def one_key(home, seed, trials):
    """At least `trials` trials over eight tasks, of which 3% crash, with loads that fail once or twice."""
    draw, blocks = random.Random(seed), -(-trials // (2 * _TASKS))
    total = 2 * _TASKS * blocks
    episodes = [draw.choice(["ok", "fail"]) for _ in range(total)]
    crashes = [at for at in range(total) if at % 3]  # Never three in a row, which would rightly halt it.
    for at in (crashes := draw.sample(crashes, max(round(0.03 * total), 1))):
        episodes[at] = "crash"
    loads, faults = ["ok"] * total, draw.sample(range(0, total, 4), max(total // 50, 2))
    for number, at in enumerate(faults):
        loads[at : at + 1 + number % 2] = ["fail"] * (1 + number % 2)
    site = Site(home, loads, episodes)
    with site.rig(tasks=tasks(_TASKS), trials_per_task_per_condition=blocks, stopping_rule="fixed") as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.view.step is Step.STOP or rig.view.halt or rig.view.needs_person, 60 + 2 * total)
        assert rig.view.step is Step.STOP, (rig.view.step, rig.view.halt)
        status, attempts = rig.view.status, [each for each in rig.state.attempts.values() if each.moved]
    night, ran, set_up_for = status["unattended"], [], None
    for motion in site.motions():
        if motion[0] == "changeover":
            assert motion[1] != set_up_for, "a changeover ran twice"
            set_up_for = motion[1]
        else:
            assert motion[2] == set_up_for, f"{motion[1]} ran in a cell that was set up for another task"
            ran.append(motion[1])
    assert ran == [attempt.ticket for attempt in attempts], "the log and the programs disagree"
    planned = [fate == "ok" for fate in episodes] + [True] * (len(ran) - total)
    assert [attempt.success for attempt in attempts] == planned
    assert (status["trials_done"], night["trials"], night["halts"]) == (total, len(ran), [])
    assert (night["crashes"], night["failed_loads"]) == (len(crashes), loads.count("fail"))
    assert night["put_off"] == len(faults) // 2
    assert [told["event"] for told in site.told()] == ["decision"]
    assert "planted" not in json.dumps([site.told(), status])
    assert verify_session(rig.folder).problems == []
    counted = ("crashes", "failed_loads", "put_off", "changeovers")
    return {"trials on one key": total} | {key.replace("_", " "): night[key] for key in counted}


def planted_stops(home, seed, stops):
    """Stops at random moments. Each must halt it and be told, and nothing may move until the one key."""
    draw, site, met = random.Random(seed), Site(home), set()
    with site.rig(tasks=tasks(_TASKS), trials_per_task_per_condition=500, stopping_rule="fixed") as rig:

        def moved():
            requests = len(logged(rig, "motion_requested")) + len(logged(rig, "changeover_requested"))
            return len(rig.robot.motions), len(site.motions()), requests

        rig.wait(Step.RESET)
        for _ in range(stops):
            before = moved()[1]
            while moved()[1] == before:  # A changeover that a stop cut off takes a key of its own.
                until(lambda: rig.view.step in (Step.RESET, Step.START) or rig.view.offers_unattended)
                began = len(logged(rig, "unattended_began"))
                rig.go_on()
                until(lambda began=began: len(logged(rig, "unattended_began")) > began)
                until(
                    lambda before=before, began=began: (
                        moved()[1] > before or len(logged(rig, "unattended_ended")) > began
                    )
                )
            time.sleep(draw.uniform(0, 0.3))
            met.add(rig.view.step)
            told, at = len(site.told()), rig.session.log.length
            rig.inject(draw.choice(["protective_stop", "emergency_stop", "short_stop"]), 0.1)
            until(lambda: rig.view.halt and rig.view.offers_unattended and not rig.robot.stops)
            until(lambda told=told: any("stop" in message["cause"] for message in site.told()[told:]))
            at_halt = moved()
            time.sleep(_QUIET)
            assert (moved(), rig.view.autoplay) == (at_halt, False), "something moved after a halt"
            seen = min(event["n"] for event in logged(rig, "safety") if event["n"] > at)
            requests = [*logged(rig, "motion_requested"), *logged(rig, "changeover_requested")]
            assert max(event["n"] for event in requests) < seen, "motion was requested after a stop"
    return {"planted stops, each of which halted it": stops, "steps at which they fell": len(met)}
