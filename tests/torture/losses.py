"""A log that is rolled back, a last line of NUL bytes, and a folder that is moved under its console."""

import random
import re
from collections import Counter

import pytest

from cellconsole.archive.verify.session import verify_session
from cellconsole.results.deviations import deviations
from cellconsole.results.status_refresh import refresh_status
from cellconsole.session.folder import Folder
from cellconsole.session.recovery import recover
from cellconsole.session.store import Session
from cellconsole.sim.cell import SimulatedCell, as_yaml
from cellconsole.sim.robot import Pace, SimPolicy
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import file_hash
from tests.sessions import write_protocol
from tests.support import until
from tests.torture.console import console, play_until
from tests.torture.oracle import POLICIES, leaks
from tests.torture.size import scaled

_SESSIONS, _FAULTS = 8, 12
_PACE = Pace(episode=0.12, reset=0.02, stop=0.03, tick=0.02, operator=0)


def run(home, seed):
    draw = random.Random(seed)
    sessions = (
        lose(home / str(number), f"{seed}/{number}", draw.choices(FAULTS, k=_FAULTS))
        for number in range(scaled(_SESSIONS))
    )
    return dict(sorted(sum(sessions, Counter()).items()))


def lose(home, seed, faults):
    """One session, which suffers each fault in turn and is played on after each."""
    write_protocol(home, policies=POLICIES, trials_per_task_per_condition=500, stopping_rule="fixed")
    truths = {policy["slot"]: SimPolicy(0.6) for policy in POLICIES}
    with SimulatedCell(truths, seed, _PACE) as cell:
        wiring = cell.wiring()
        wiring["controller"] |= {"poll": 0.01, "timeout": 5, "patience": 10}
        wiring["fixtures"][0]["timeout"] = 5
        cell.cell_file.write_text(as_yaml(wiring))
        site = Site(home, cell, random.Random(seed))
        site.play()
        for fault in faults:
            fault(site)
            site.play()
    return Counter(fault.__name__.replace("_", " ") for fault in faults) + Counter(
        {"episodes, each under a ticket of its own": len(site.ran), "clip files unchanged": len(site.clips)}
    )


class Site:
    """A session, and a memory of it that no fault reaches."""

    def __init__(self, home, cell, draw):
        self.home, self.cell, self.draw, self.folder = home, cell, draw, Folder(home / "session")
        self.ran, self.clips = {}, {}

    def open(self):
        return console(self.home, self.cell.cell_file)

    def play(self):
        with self.open() as console_run:
            totals = console_run.session.state.totals
            wanted = totals.trials + self.draw.randint(1, 3)
            play_until(console_run.runner, lambda: totals.trials >= wanted)
        state = Session(self.folder).state
        for attempt in (each for each in state.attempts.values() if each.started_at):
            first = self.ran.setdefault(attempt.ticket, attempt.started_at)
            assert first == attempt.started_at, f"{attempt.ticket} ran twice in {self.home}"
            for clip in attempt.footage.clips if attempt.footage else ():
                self.clips.setdefault(clip.file, clip.sha256)
        changed = [
            name for name, digest in self.clips.items() if file_hash(self.folder.clips / name) != digest
        ]
        problems = [*changed, *verify_session(self.folder).problems]
        problems += leaks("events.jsonl", self.folder.events.read_text())
        assert not problems, (self.home, problems)

    def refuses_until_recovered(self, words, kind):
        before = self.folder.events.read_bytes(), self.folder.status.read_bytes()
        with pytest.raises(InputError, match=words), self.open():
            pass
        assert before == (self.folder.events.read_bytes(), self.folder.status.read_bytes())
        assert not verify_session(self.folder).ok
        session = recover(self.folder, "engineer", "torture")
        refresh_status(session)
        line = session.state.recoveries[-1].event.n
        assert (kind, line) in [(each.kind, each.event) for each in deviations(session)]


def logs_rolled_back(site):
    log = site.folder.events.read_bytes()
    cut = site.draw.randrange(max(log.index(b"\n") + 1, len(log) - 12_000), len(log))
    site.folder.events.write_bytes(log[:cut])
    site.refuses_until_recovered("is behind its folder", "events_lost")


def last_lines_damaged(site):
    damaged = b"\0" * site.draw.randint(1, 4096) + b'"note":"half a line"}\n'
    with site.folder.events.open("ab") as log:
        log.write(damaged)
    site.refuses_until_recovered("begins with NUL bytes", "log_repaired")
    assert damaged in [each.read_bytes() for each in site.folder.damaged.iterdir()]


def folders_moved(site):
    there = site.home / "moved"
    with pytest.raises(CheckError, match=re.escape(f"was moved to {there}")), site.open() as console_run:
        log = console_run.session.log
        wanted = log.length + site.draw.randint(2, 18)
        play_until(console_run.runner, lambda: log.length >= wanted)
        scored = console_run.session.state.totals.trials
        site.folder.path.rename(there)
        until(lambda: console_run.runner.finished)
    until(lambda: site.cell.robot.moving is None)
    with pytest.raises(InputError, match=re.escape(f"was moved to {there}")), site.open():
        pass
    assert Session(Folder(there)).state.totals.trials >= scored
    there.rename(site.folder.path)  # It fails if the console has left anything in its place.


FAULTS = (logs_rolled_back, last_lines_damaged, folders_moved)
