"""Wiring for one sitting at a cell: the locks, the session, the drivers and the runner."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from cellconsole.cell.assembly import assemble
from cellconsole.cell.doctor import check_before_trials
from cellconsole.cell.interfaces import Recorder
from cellconsole.cell.rawlog import RawFile
from cellconsole.cell.video.recorder import open_recorder
from cellconsole.runner.commands import Press
from cellconsole.runner.runner import Runner
from cellconsole.runner.steps import Action
from cellconsole.runner.unattended import Unattended, obstacle
from cellconsole.runner.view import Pilot
from cellconsole.session.folder import Folder, remember
from cellconsole.session.locks import hold_cell, hold_session
from cellconsole.session.store import Session, create_session, prepare_folder
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import Wiring
from cellconsole.system import CLOSING_SIGNALS


@dataclass(frozen=True)
class Sitting:
    """The runner has not been started."""

    session: Session
    runner: Runner
    recorder: Recorder


@contextmanager
def locked_session(
    folder: Folder,
    plan: Plan | None,
    wiring: Wiring,
    secret: bytes | None = None,
    *,
    opened: Session | None = None,
) -> Iterator[Session]:
    """Open the folder's session, or lock the plan into a new one. `opened` spares reading a log twice."""
    with ExitStack() as stack:
        stack.enter_context(hold_cell(wiring.addresses, folder))
        prepare_folder(folder)
        stack.enter_context(hold_session(folder))
        if folder.holds_session:
            session = opened or Session(folder)
            session.log.catch_up()
            if plan:
                session.require_plan(plan)
        else:
            assert plan
            session = create_session(
                folder, plan, wiring.files, simulated=wiring.cell.simulated, secret=secret
            )
        remember(folder)
        yield session


def seat(
    session: Session, wiring: Wiring, *, pilot: Pilot | None = None, policies: Sequence[Policy] | None = None
) -> Sitting:
    folder = session.folder
    raw_log = RawFile(folder.sealed / "devices.log")
    cell = assemble(wiring, policies or session.protocol.policies, folder.sealed, raw_log)
    recorder = open_recorder(wiring.cell.cameras, folder.clips, raw_log)
    if pilot is None and obstacle(session.protocol, cell.traits) is None:
        pilot = Unattended()
    checkup = partial(check_before_trials, cell, recorder, wiring.cell.cameras, folder.path)
    return Sitting(
        session, Runner(session, cell, recorder, pilot=pilot, policies=policies, checkup=checkup), recorder
    )


@contextmanager
def closing_on_signals(runner: Runner, then: Callable[[], object] = lambda: None) -> Iterator[None]:
    """A closed terminal or a shutdown stops the episode and closes the log."""

    def close(*_: object) -> None:
        runner.send(Press(Action.CLOSE))
        then()

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {each: signal.signal(each, close) for each in (*CLOSING_SIGNALS, signal.SIGINT)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
