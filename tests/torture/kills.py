"""`kill -9` at random moments. The cell lives in this process, and so outlives every console."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cellconsole.archive.verify.session import verify_session
from cellconsole.session.folder import Folder
from cellconsole.session.status import read_status
from cellconsole.sim.cell import SimulatedCell, as_yaml
from cellconsole.sim.robot import Pace, SimPolicy
from cellconsole.video.remux import playable_seconds
from tests.sessions import write_protocol
from tests.support import until
from tests.torture.children import in_child
from tests.torture.console import console, play_until
from tests.torture.oracle import POLICIES, Log, Witness, leaks
from tests.torture.size import scaled
from tests.torture.zygote import Zygote

_LANES, _SESSIONS, _KILLS = 4, 10, 25
_PACE = Pace(episode=0.12, reset=0.02, stop=0.03, tick=0.02, operator=0)


def run(home, seed):
    with ThreadPoolExecutor(_LANES) as pool:
        lanes = [
            pool.submit(in_child, _lane, home / str(lane), f"{seed}/{lane}", patience=7200)
            for lane in range(_LANES)
        ]
    return dict(sorted(sum((Counter(each.result()) for each in lanes), Counter()).items()))


def _lane(home, seed):
    with Zygote() as zygote:
        sessions = (kill(zygote, Path(home, str(n)), f"{seed}/{n}", _KILLS) for n in range(scaled(_SESSIONS)))
        return sum(sessions, Counter())


def kill(zygote, home, seed, kills):
    """One session, killed this often and then played on."""
    write_protocol(home, policies=POLICIES, trials_per_task_per_condition=500, stopping_rule="fixed")
    folder, draw, counts = Folder(home / "session"), random.Random(seed), Counter()
    truths = {policy["slot"]: SimPolicy(0.6, 0.3) for policy in POLICIES}
    with SimulatedCell(truths, seed, _PACE) as cell:
        witness, wiring = Witness(cell, folder), cell.wiring()
        wiring["controller"] |= {"poll": 0.01, "timeout": 5, "patience": 10}
        wiring["fixtures"][0]["timeout"] = 5
        wiring["cameras"][0]["pre_roll"] = 0.3  # More than one fragment, so there is a clip to recover.
        cell.cell_file.write_text(as_yaml(wiring))
        for number in range(kills):
            witness.resuming()
            with zygote.console(home, cell.cell_file):
                _await_moment(folder, draw, opening=number < 2 or draw.random() < 0.2)
                counts["kills with the robot moving"] += cell.robot.moving is not None
            until(lambda: not cell.plc._peers)  # Its last command has been taken, or never will be.
            counts.update(["kills", f"kills after {_check_kill(home, folder)}"])
        witness.resuming()
        cell.robot.policies = dict.fromkeys(truths, SimPolicy(0.6))
        with console(home, cell.cell_file) as console_run:
            state = console_run.session.state
            done = state.totals.trials
            play_until(console_run.runner, lambda: state.totals.trials > done + 1)
    stderr = (home / "stderr").read_text()
    problems = [*witness.violations(), *verify_session(folder).problems, *leaks("stderr", stderr)]
    assert not problems and "Traceback" not in stderr, (home, problems, stderr)
    assert not [*folder.path.glob("*.new"), *folder.clips.glob(".*")], f"drafts are left in {folder.path}"
    return counts + _check_clips(folder, state) + Counter(trials=state.totals.trials, sessions=1)


def _await_moment(folder, draw, *, opening):
    """Counted in events, so that the kills fall all over a trial however slow the machine is."""

    def lines():
        return folder.events.read_bytes().count(b"\n") if folder.holds_session else 0

    if opening:
        time.sleep(draw.uniform(0, 0.6) ** 2)
    else:
        wanted = lines() + draw.randint(1, 18)
        until(lambda: lines() >= wanted, 120)
        time.sleep(draw.uniform(0, 0.35) ** 2)


def _check_kill(home, folder):
    """Whatever the console had shown is in the log. Gives the log's last event."""
    if not folder.holds_session:
        assert not (home / "shown").exists() or not (home / "shown").read_text()
        return "nothing"
    assert not (problems := verify_session(folder).problems), (home, problems)
    text = folder.events.read_bytes()
    log = Log(text[: text.rfind(b"\n") + 1])
    heads = {event["hash"] for event in log.events}
    scores = {event["ticket"]: event["score"]["outcome"] for event in log.of("scored")}
    for line in (home / "shown").read_text().splitlines():
        if line.endswith("}}"):
            shown = json.loads(line)
            assert shown["head"] in heads and shown["scores"].items() <= scores.items(), (home, shown)
            assert shown["trials"] <= sum(outcome != "void" for outcome in scores.values()), (home, shown)
    assert not folder.status.exists() or read_status(folder)["head"] in heads
    last = log.events[-1]
    return f"{last['motion']}_requested" if last["type"] == "motion_requested" else last["type"]


def _check_clips(folder, state):
    counts = Counter()
    for attempt in (each for each in state.attempts.values() if each.footage):
        for clip in attempt.footage.clips:
            assert playable_seconds(folder.clips / clip.file), f"{folder.clips / clip.file} does not decode"
            counts["clips, whole" if clip.complete else "clips, recovered"] += 1
        for camera in attempt.footage.missing:
            path = folder.clips / f"{attempt.ticket}.{camera}.mp4"
            assert not playable_seconds(path), f"{path} decodes, and is logged as missing"
            counts["clips, killed before their first fragment"] += 1
    return counts
