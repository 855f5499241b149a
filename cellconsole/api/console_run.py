"""Wiring for one run of a console: the locks, the session, the drivers and the runner."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from cellconsole.cell.interfaces import Episode, Order, Traits
from cellconsole.cell.rawlog import RawFile
from cellconsole.runner.commands import Press
from cellconsole.runner.steps import Action
from cellconsole.runner.unattended import Unattended, why_not_unattended
from cellconsole.runner.view import AutoOperator, Console
from cellconsole.session.folder import Folder, refuse_if_moved, remember
from cellconsole.session.frozen import protocol_folder
from cellconsole.session.locks import hold_cell, hold_cell_by_name, hold_session
from cellconsole.session.moves import noticing_a_move
from cellconsole.session.store import Session, create_session, prepare_folder
from cellconsole.session.weights import Progress
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Policy, Protocol
from cellconsole.spec.wiring import Wiring
from cellconsole.util.errors import InputError
from cellconsole.util.system import CLOSING_SIGNALS
from cellconsole.video.recorder import open_recorder

if TYPE_CHECKING:
    from cellconsole.api.fleet import Joining
    from cellconsole.runner.runner import Runner


class ConsoleRun:
    """A session with its cameras and its runner.

    For a simulated cell, `reach` replaces how the policies are reached, and `retime` how long an episode
    took.
    `database` is the address of a fleet's, where that is not the one which the folder remembers.
    With `unattended`, the console asks for the one key that lets the cell run by itself.
    """

    def __init__(
        self,
        session: Session,
        wiring: Wiring,
        *,
        auto_operator: AutoOperator | None = None,
        reach: Callable[[Sequence[Policy]], Sequence[Policy]] | None = None,
        database: str | None = None,
        retime: Callable[[Order, Episode], Episode] | None = None,
        unattended: bool = False,
    ) -> None:
        self._unattended = unattended
        self.session, self._wiring, self._auto_operator = session, wiring, auto_operator
        self._reach, self._retime, self._database = reach or wiring.cell.fleet.reached, retime, database
        self._raw_log = RawFile(session.folder.sealed / "devices.log")
        self.recorder = open_recorder(wiring.cell.cameras, session.folder.clips, self._raw_log)

    @cached_property
    def runner(self) -> "Runner":
        """Not yet started."""
        from cellconsole.cell.assembly import assemble
        from cellconsole.cell.doctor import check_before_trials
        from cellconsole.runner.runner import Runner

        session, wiring, auto_operator = self.session, self._wiring, self._auto_operator
        cell = assemble(
            wiring,
            self._reach(session.versions[-1].written.protocol.policies),
            session.folder.sealed,
            self._raw_log,
            folder=protocol_folder(session.folder),
        )
        cell.retime = self._retime or cell.retime
        cell.padding.needed &= session.protocol.display != "open"
        if self._unattended:
            with ExitStack() as refused:
                refused.callback(cell.close)
                require_unattended(session.protocol, wiring.cell, cell.traits)
                refused.pop_all()
        if auto_operator is None and not why_not_unattended(session.protocol, wiring.cell, cell.traits):
            auto_operator = Unattended(session.state, wiring.cell.halt_after_policy_faults)
        checkup = partial(check_before_trials, cell, self.recorder, wiring.cell.cameras, session.folder.path)
        fleet = None
        if session.state.fleet:
            from cellconsole.api.fleet import lease_scheduler

            fleet = lease_scheduler(
                session,
                wiring.cell.fleet,
                self._database,
                lambda policies: wiring.check_policies(tuple(self._reach(policies))),
            )
        return Runner(
            session,
            cell,
            self.recorder,
            auto_operator=auto_operator,
            reach=self._reach,
            fleet=fleet,
            checkup=checkup,
            notify=wiring.cell.notify,
            invited=self._unattended,
        )


def require_unattended(protocol: Protocol, cell: CellFile, traits: Traits | None = None) -> None:
    if obstacle := why_not_unattended(protocol, cell, traits):
        raise InputError(f"This study cannot run unattended: {obstacle}. Change that, or omit --unattended.")


@contextmanager
def locked_session(
    folder: Folder,
    plan: Plan | None,
    wiring: Wiring,
    secret: bytes | None = None,
    *,
    opened: Session | None = None,
    progress: Progress = lambda done, total: None,
    joining: "Joining | None" = None,
) -> Iterator[Session]:
    """Open the folder's session, or lock the plan into a new one. `opened` spares reading a log twice."""
    refuse_if_moved(folder)
    frozen_beside = None
    if joining and not folder.holds_session:
        plan = replace(joining.charter.plan(0), folder=joining.folder)
        frozen_beside = joining.attachments(progress)
    elif plan and not folder.holds_session:
        from cellconsole.api.attachments import attachments

        if overridden := wiring.cell.fleet.policies.keys() & {
            policy.name for policy in plan.protocol.policies
        }:
            raise InputError(
                f"The cell file's `fleet.policies` would run something else as {min(overridden)} than the "
                "protocol "
                "says. That is only for a fleet's cell. Put it in the protocol, "
                "or remove it from the cell file."
            )
        frozen_beside = attachments(plan, progress)
    with ExitStack() as stack:
        stack.enter_context(hold_cell(wiring.addresses, folder))
        if wiring.needs_a_name:
            stack.enter_context(hold_cell_by_name(wiring.cell.fleet.name, folder))
        prepare_folder(folder)
        stack.enter_context(hold_session(folder))
        if folder.holds_session:
            session = opened or Session(folder)
            session.log.catch_up()
            if plan and not joining:
                session.require_plan(plan)
        else:
            assert plan
            session = create_session(
                folder,
                plan,
                wiring.files,
                simulated=wiring.cell.simulated,
                secret=secret,
                attachments=frozen_beside,
                joins=joining.event(wiring.cell.fleet.name or folder.path.resolve().name)
                if joining
                else None,
            )
        if joining:
            joining.enter(session)
        remember(folder)
        stack.enter_context(noticing_a_move(folder))
        stack.enter_context(_debug_log(folder))
        yield session


@contextmanager
def _debug_log(folder: Folder) -> Iterator[None]:
    """Write a debug log if `CELLCONSOLE_LOG` asks. It goes in `sealed/`, since it may name a policy."""
    if not (level := os.environ.get("CELLCONSOLE_LOG", "").upper()):
        yield
        return
    if level not in logging.getLevelNamesMapping():
        raise InputError(f"CELLCONSOLE_LOG is {level.lower()!r}. Give debug, info or warning, or unset it.")
    logger, handler = (
        logging.getLogger("cellconsole"),
        logging.FileHandler(folder.sealed / "debug.log", encoding="utf-8"),
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
    logger.setLevel(level)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()


@contextmanager
def closing_on_signals(runner: Console, then: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Close the runner cleanly, stopping any episode, if the terminal closes or the PC shuts down."""

    def close(*_: object) -> None:
        runner.send(Press(Action.CLOSE))
        then()

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {number: signal.signal(number, close) for number in (*CLOSING_SIGNALS, signal.SIGINT)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
