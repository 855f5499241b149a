"""The disk fills at each write of an amendment, of a recovery and of a fleet's cell. `disk.py` runs this.

Each act is tried again until it gets through. It must then be in the log exactly once, and in force.
"""

import time
from dataclasses import replace
from tempfile import TemporaryDirectory

import pytest

from cellconsole import api
from cellconsole.api import fleet
from cellconsole.api.console_run import locked_session
from cellconsole.archive.verify.session import verify_session
from cellconsole.runner.steps import Step
from cellconsole.session.folder import Folder
from cellconsole.session.log import StorageError
from cellconsole.session.store import Session
from cellconsole.spec.wiring import load_wiring
from tests.evidence.evidence_sessions import filming
from tests.sessions import new_session, play, write_protocol
from tests.torture.console import SECRET, console, play_until
from tests.torture.oracle import POLICIES
from tests.torture.spaces import pad_to_a_page_end

_SIGNED = {"by": "engineer-1", "reason": "it is needed"}


def _protocol(home, pairs):
    return write_protocol(home, policies=POLICIES, trials_per_task_per_condition=pairs, stopping_rule="fixed")


def _played(home):
    session = new_session(home, policies=POLICIES, trials_per_task_per_condition=100, stopping_rule="fixed")
    play(session, lambda order: True, 3, clips=filming(session))
    return session.folder


def _goes_on(folder, trials):
    session = Session(folder)
    play(session, lambda order: True, 2)
    assert session.state.totals.trials == trials + 2
    assert not (problems := verify_session(folder).problems), problems


def amend(traps, home):
    folder, edited = _played(home), _protocol(home / "edited", 120)
    traps.sweep(lambda: api.open_session(folder.path).amend(edited, **_SIGNED))
    session = Session(folder)
    assert len(session.state.amendments) == 1 and session.protocol.trials_per_task_per_condition == 120
    _goes_on(folder, 3)


def recover(traps, home):
    """The log has lost two trials, and ends in a damaged line."""
    folder, damaged = _played(home), b"\0" * 10 + b'"note":"half a line"}\n'
    pad_to_a_page_end(Session(folder))
    older = folder.events.read_bytes()
    play(session := Session(folder), lambda order: True, 2, clips=filming(session))
    folder.events.write_bytes(older + damaged)
    traps.sweep(lambda: api.recover(folder.path, **_SIGNED))
    (recovery,) = Session(folder).state.recoveries
    assert len(recovery.event.tickets) == 2
    assert [path.read_bytes() for path in folder.damaged.iterdir()] == [damaged]
    _goes_on(folder, 3)


def join_a_fleet(traps, home, cell):
    """The database is on another disk. The cell's fills as it joins, and as its console takes up each act."""
    folder = Folder(home / "session")
    with TemporaryDirectory() as elsewhere:
        database = f"{elsewhere}/fleet.db"
        api.create_fleet(_protocol(home, 100), database)
        joining, study = fleet.Joining.of(database, None, None), api.open_fleet(database)

        def join(joining):
            with locked_session(folder, None, load_wiring(cell.cell_file), SECRET, joining=joining):
                pass

        traps.sweep(lambda: join(joining))
        with pytest.raises(StorageError), traps.held("file database.json"):
            join(replace(joining, address=f"{elsewhere}/moved.db"))
        assert fleet.remembered_address(Session(folder)) == database
        with console(home, cell.cell_file, joining=joining) as console_run:
            _take_up_acts(traps, home, study, console_run)
        found = api.open_fleet(database, cells=[folder.path]).verify()
    assert not found.problems, found.problems


def _take_up_acts(traps, home, study, console_run):
    runner, session = console_run.runner, console_run.session

    def until(condition):
        def settled():
            if traps.full:
                time.sleep(0.08)
                traps.free()
            return condition()

        play_until(runner, settled)

    until(lambda: session.state.totals.trials >= 2)
    traps.set_again("event amended")
    traps.once("amendment-1.unlogged")
    study.amend(_protocol(home / "edited", 120), **_SIGNED)
    until(lambda: session.state.fleet_acts)
    assert traps.sprung["event amended"] and traps.sprung["file amendment-1.unlogged"]
    assert len(session.state.amendments) == 1 and session.protocol.trials_per_task_per_condition == 120
    trials = session.state.totals.trials
    until(lambda: session.state.totals.trials >= trials + 2)
    traps.set_again("event fleet_act")
    study.close(**_SIGNED)
    until(lambda: runner.view.step is Step.STOP)
    assert [act.act for act in session.state.fleet_acts] == ["amend", "close"]
