"""The disk fills at every kind of write, and the session goes on once space is back."""

import csv
import time
from pathlib import Path
from typing import get_args
from unittest.mock import patch

from cellconsole import api
from cellconsole.api.console_run import locked_session
from cellconsole.archive.export import write_archive
from cellconsole.archive.verify.session import verify_session
from cellconsole.grading.bundle.export import write_bundle
from cellconsole.grading.grades.importing import import_grades
from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import write_report
from cellconsole.results.unblinded import unblind
from cellconsole.runner.commands import Correct, LogMaintenance, Press, SignIn
from cellconsole.runner.steps import Action, Step
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.sim.cell import SimulatedCell, as_yaml
from cellconsole.sim.robot import INSTANT, SimPolicy
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from cellconsole.video import encode, seal
from cellconsole.video.remux import playable_seconds
from tests.sessions import write_protocol
from tests.torture import disk_acts
from tests.torture.children import in_child
from tests.torture.console import SECRET, console, play_until
from tests.torture.disk_night import spend_a_night
from tests.torture.oracle import POLICIES, Witness
from tests.torture.spaces import NAMESPACE, SizeLimit, Tmpfs, Traps, can_mount

_EVENTS = {event.__dataclass_fields__["type"].default for event in get_args(get_args(ev.AnyEvent)[0])}


def run(home, seed):
    found = {"a tmpfs can be mounted": can_mount(home)}
    for mounted in (True, False) if can_mount(home) else (False,):
        counts = fill(home / str(mounted), seed, mounted=mounted)
        found |= {f"{'tmpfs' if mounted else 'RLIMIT_FSIZE'}: {what}": n for what, n in counts.items()}
    return found


def fill(home, seed, *, mounted):
    home.mkdir(exist_ok=True)
    return in_child(_fill, home, seed, mounted, prefix=NAMESPACE if mounted else ())


def _fill(home, seed, mounted):
    home = Path(home)
    traps = Traps((Tmpfs if mounted else SizeLimit)(home), home)
    truths = {policy["slot"]: SimPolicy(0.6) for policy in POLICIES}
    with traps.in_the_log(), SimulatedCell(truths, seed, INSTANT) as cell:
        wiring = cell.wiring()
        wiring["controller"] |= {"timeout": 5, "patience": 10}
        wiring["fixtures"][0]["timeout"] = 5
        cell.cell_file.write_text(as_yaml(wiring))
        tasks = [{"name": name, "time_limit": 0.5} for name in ("tray", "bin")]
        plan = {"trials_per_task_per_condition": 200, "stopping_rule": "fixed", "blocks_per_visit": 1}
        safety = {"halt_on": {"emergency_stop": 1}, "drop_policy_on": {"shield_veto": 1}}
        protocol = write_protocol(home, "Place it.", policies=POLICIES, tasks=tasks, safety=safety, **plan)
        folder = Folder(home / "session")
        traps.sweep(lambda: _create(folder, protocol, cell.cell_file))
        witness = Witness(cell, folder)
        _sit(traps, home, cell)
        assert not (violations := witness.violations()), violations
        _questions(traps, home / "pair", cell)
        _afterwards(traps, home, folder)
        _night(traps, home / "night")
        disk_acts.amend(traps, home / "amended")
        disk_acts.recover(traps, home / "recovered")
        disk_acts.join_a_fleet(traps, home / "fleet", cell)
    assert not (problems := verify_session(folder).problems), problems
    footage = [each.footage for each in Session(folder).state.attempts.values() if each.footage]
    assert all(playable_seconds(folder.clips / clip.file) for each in footage for clip in each.clips)
    events = {what.split()[1] for what in traps.sprung if what.startswith("event")}
    events |= traps.first_events_refused
    assert events == _EVENTS, f"never hit: {_EVENTS - events}"
    return {
        "times that the disk filled": traps.sprung.total(),
        "types of event": len(events),
        "other writes": sum(n for what, n in traps.sprung.items() if not what.startswith("event")),
        "clips cut short or lost": sum(not all(c.complete for c in f.clips) or not f.clips for f in footage),
    }


def _create(folder, protocol, cell_file):
    with locked_session(folder, load_plan(protocol), load_wiring(cell_file), SECRET):
        pass


class _Shift:
    """The simulated operator, and somebody who makes room once the console has had time to trip."""

    def __init__(self, traps, console_run):
        self.traps, self.runner, self.session = traps, console_run.runner, console_run.session

    def until(self, condition, again=lambda: None):
        """`again` is for a command that may be dropped."""

        def settled():
            if self.traps.full:
                time.sleep(0.08)
                assert not self.session.folder.status.exists() or read_status(self.session.folder)
                self.traps.free()
            if not (holds := condition()):
                again()
                time.sleep(0.02)
            return holds

        play_until(self.runner, settled)

    def hit(self, what, again=lambda: None):
        self.until(lambda: what in self.traps.sprung and not self.traps.full, again)

    def trials(self, number):
        totals = self.session.state.totals
        wanted = totals.trials + number
        self.until(lambda: totals.trials >= wanted)


def _sit(traps, home, cell):
    alerts = set()
    traps.once(".reference.front.jpg.part")
    with console(home, cell.cell_file, lambda view: alerts.add(view.alert)) as console_run:
        shift, runner, state = _Shift(traps, console_run), console_run.runner, console_run.session.state
        traps.events = True
        shift.until((console_run.session.folder.clips / "reference.front.jpg").exists)
        cell.cameras[0].fault = "moved"
        shift.trials(2)
        _edit_record(shift)
        cell.faults(0)["policy_hang"]()
        shift.hit("event stop_requested")
        shift.hit("event camera_moved", _moving(cell.cameras[0]))
        _files(shift, cell, alerts)
        cell.robot.policies[POLICIES[0]["slot"]] = SimPolicy(1, 1)
        shift.until(lambda: state.absent)

        def stop_an_episode():
            cell.robot.next_fault = "hang"
            if cell.robot.moving == "episode":
                cell.faults(0.05)["emergency_stop"]()

        shift.until(lambda: runner.view.step is Step.STOP, stop_an_episode)
    cell.robot.next_fault = None
    traps.free()


def _moving(camera):
    """An event that comes while the disk is already full springs no trap, so the camera moves again."""
    due = time.monotonic() + 8

    def again():
        nonlocal due
        if time.monotonic() > due:
            camera.fault, due = None if camera.fault else "moved", time.monotonic() + 8

    return again


def _edit_record(shift):
    send, state = shift.runner.send, shift.session.state
    first = next(each for each in state.attempts.values() if each.score and not each.void)
    noted = Correct(first.ticket, ev.Score(outcome="failure", note="Seen again."), "mis-keyed")
    shift.until(lambda: first.corrected, lambda: send(noted))
    shift.until(lambda: state.shifts, lambda: send(SignIn("operator-1")))
    shift.hit("event maintenance", lambda: send(LogMaintenance("Oiled.")))
    shift.hit("event paused", lambda: send(Press(Action.PAUSE)))


def _files(shift, cell, alerts):
    traps = shift.traps
    for file in ("status.new", "devices.log", ".TICKET.front.jpg.part"):
        traps.once(file)
        if file == "devices.log":
            cell.plc.faults.append("exception")
        shift.hit(f"file {file}")
        shift.trials(1)
    for module, name in ((encode, "encode"), (seal, "remux")):
        alerts.clear()
        with patch.object(module, name, _springing(traps, f"clip {name}", getattr(module, name))):
            shift.hit(f"clip {name}")
        shift.trials(2)
        assert any(alerts.copy()), "nobody was told that the clip was lost"


def _springing(traps, what, write):
    """FFmpeg opens its files unseen by Python. There is room again as soon as it has failed."""

    def trapped(*arguments, **options):
        if what in traps.sprung:
            return write(*arguments, **options)
        with traps.held(what):
            return write(*arguments, **options)

    return trapped


def _questions(traps, home, cell):
    write_protocol(home, policies=POLICIES[1:], endpoint="preference")
    with console(home, cell.cell_file) as console_run:
        _Shift(traps, console_run).until(lambda: console_run.session.state.completed)
    assert verify_session(console_run.session.folder).ok


def _night(traps, home):
    folder = spend_a_night(traps, home)
    traps.free()
    signed = {"by": "engineer-1", "reason": "the night is over"}

    def close():
        """The disk may fill between the closing and the event that repeats its decision."""
        if (study := api.open_session(folder.path)).decision() == "continue":
            study.close(**signed)

    traps.sweep(close)
    traps.sweep(lambda: api.open_session(folder.path).unblind(**signed))
    traps.sweep(lambda: api.open_session(folder.path).accept("past_limit", allow_simulated=True, **signed))
    assert not (problems := verify_session(folder).problems), problems


def _afterwards(traps, home, folder):
    bundle = home / "bundle"
    traps.sweep(lambda: Session(folder).adopt_cell({"cell.yaml": b"controller: {}"}))
    traps.sweep(lambda: write_bundle(Session(folder), bundle, lambda *_: None))
    with (bundle / "sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        header, *rows = csv.reader(sheet)
    with (home / "grades.csv").open("w", newline="") as sheet:
        csv.writer(sheet).writerows([header, *([*row[:3], "failure", *row[4:]] for row in rows)])
    traps.sweep(lambda: import_grades(Session(folder), home / "grades.csv", "grader-1"))
    traps.sweep(lambda: unblind(Session(folder), "engineer-1", "the session has ended"))
    traps.sweep(lambda: write_report(session_report(Session(folder)), home / "report.html"))
    traps.sweep(lambda: write_archive(Session(folder), home / "archive.zip", lambda *_: None))
