"""Wiring for one sitting at a cell: the locks, the session, the drivers and the runner."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from cellconsole.cell.rawlog import RawFile
from cellconsole.runner.commands import Press
from cellconsole.runner.steps import Action
from cellconsole.runner.unattended import Unattended, obstacle
from cellconsole.runner.view import AutoOperator, Console
from cellconsole.session.folder import Folder, clear_old_checkpoints, refuse_if_moved, remember
from cellconsole.session.locks import hold_cell, hold_session
from cellconsole.session.moves import noticing_a_move
from cellconsole.session.store import Session, create_session, prepare_folder
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import Wiring
from cellconsole.system import CLOSING_SIGNALS
from cellconsole.video.recorder import open_recorder

if TYPE_CHECKING:
    from cellconsole.runner.runner import Runner


class ConsoleRun:
    """`policies` replaces how the protocol's policies are reached, for a simulated cell."""

    def __init__(
        self,
        session: Session,
        wiring: Wiring,
        *,
        auto_operator: AutoOperator | None = None,
        policies: Sequence[Policy] | None = None,
    ) -> None:
        self.session, self._wiring, self._auto_operator, self._policies = (
            session,
            wiring,
            auto_operator,
            policies,
        )
        self._raw_log = RawFile(session.folder.sealed / "devices.log")
        self.recorder = open_recorder(wiring.cell.cameras, session.folder.clips, self._raw_log)

    @cached_property
    def runner(self) -> "Runner":
        """Not yet started."""
        from cellconsole.cell.assembly import assemble
        from cellconsole.cell.doctor import check_before_trials
        from cellconsole.runner.runner import Runner

        session, wiring, auto_operator = self.session, self._wiring, self._auto_operator
        policies = self._policies or session.protocol.policies
        cell = assemble(wiring, policies, session.folder.sealed, self._raw_log)
        if auto_operator is None and obstacle(session.protocol, cell.traits) is None:
            auto_operator = Unattended()
        checkup = partial(check_before_trials, cell, self.recorder, wiring.cell.cameras, session.folder.path)
        return Runner(
            session, cell, self.recorder, auto_operator=auto_operator, policies=policies, checkup=checkup
        )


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
    clear_old_checkpoints()
    refuse_if_moved(folder)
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
        stack.enter_context(noticing_a_move(folder))
        yield session


@contextmanager
def closing_on_signals(runner: Console, then: Callable[[], object] = lambda: None) -> Iterator[None]:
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
