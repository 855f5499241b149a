"""The runner: one thread that takes commands, drives the machine and publishes the view.

It shares nothing with a front end but commands and views, so a stalled terminal cannot hold up a
deadline, a clip or the log.
"""

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Self

from cellconsole.cell.interfaces import Cell
from cellconsole.runner.commands import OperatorCommand, Press, Refused
from cellconsole.runner.handler import CommandHandler
from cellconsole.runner.handover import Handover
from cellconsole.runner.machine import Machine
from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.notifier import Notifier
from cellconsole.runner.presenter import Presenter
from cellconsole.runner.steps import STOPS, Action, Phase, Step
from cellconsole.runner.trial_log import Reach, TrialLog
from cellconsole.runner.view import AutoOperator, HistoryEntry, View
from cellconsole.runner.worker import Callback, Worker
from cellconsole.session.events import ConsoleClosed
from cellconsole.session.log import StorageError
from cellconsole.session.status import HEARTBEAT
from cellconsole.session.store import Session
from cellconsole.spec.cellfile import Notify
from cellconsole.util.errors import CheckError, ConsoleError, Problem
from cellconsole.video.interfaces import Recorder

if TYPE_CHECKING:
    from cellconsole.runner.member import LeaseScheduler

_TICK = 0.05
_CLOSE_PATIENCE = 10.0


class Runner:
    """Runs a session's trials on its own thread. A front end sends it commands, and reads its `view`.

    Use it as a context manager. Leaving it stops any episode, closes the log, and raises any error that it
    met.
    """

    def __init__(
        self,
        session: Session,
        cell: Cell,
        recorder: Recorder,
        *,
        auto_operator: AutoOperator | None = None,
        reach: Reach = lambda policies: policies,
        fleet: "LeaseScheduler | None" = None,
        checkup: Callable[[], list[Problem]] | None = None,
        notify: Notify | None = None,
        invited: bool = False,
    ) -> None:
        self.view: View | None = None
        self.finished = False
        self.on_change: Callable[[], object] = lambda: None  # Called on the runner's thread.
        self._session, self._cell, self._recorder = session, cell, recorder
        self._inbox: SimpleQueue[Callback] = SimpleQueue()
        self._worker = Worker(self._inbox.put)
        trial_log = TrialLog(session, reach, fleet)
        self._member = fleet.member if fleet else None
        self._monitor = CellMonitor(session, cell, recorder)
        self._handover = Handover(session, self._monitor, auto_operator, invited=invited)
        self._machine = Machine(
            trial_log,
            self._monitor,
            cell,
            recorder,
            self._worker,
            checkup or cell.connect,
            lambda: self._handover.unattended,
        )
        self._presenter = Presenter(trial_log, self._monitor)
        self._handler = CommandHandler(
            trial_log,
            self._monitor,
            self._machine,
            self._presenter,
            cell,
            self._handover,
            self._awaits_amendment,
        )
        self._notifier = notify and Notifier(
            notify, session.folder.sealed / "notify.log", session.state.decision
        )
        self._thread = Thread(target=self._serve, name="runner")
        self._failure: ConsoleError | None = None
        self._published: tuple[object, float] = (None, 0.0)

    def __enter__(self) -> Self:
        self._worker.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.send(Press(Action.CLOSE))
        self._thread.join()
        if self._notifier:
            self._notifier.close()
        if self._failure:
            raise self._failure

    def send(self, command: OperatorCommand) -> None:
        """Queue a command. It is safe from any thread, and an abort also goes to the robot at once."""
        if isinstance(command, Press) and command.action in STOPS:
            self._machine.unread_stops.add(command)
        self._inbox.put(partial(self._handler.handle, command))
        if isinstance(command, Press) and command.action is Action.ABORT and not self.finished:
            self._handler.aborted_at = time.monotonic()
            self._machine.interrupt()  # From this thread: the runner's may be waiting for the disk.

    def history(self, search: str = "") -> list[HistoryEntry]:
        return self._presenter.history(search)

    def _awaits_amendment(self) -> bool:
        """Whether this fleet's cell has no block to ask for, while a needed task is deferred."""
        if self._member is None or self._member.shared is None or self._member.wanted:
            return False
        study = self._member.study
        return any(study.schedule.scenarios[scenario].task.deferred for scenario in study.needed)

    def _serve(self) -> None:
        try:
            self._recorder.open()
            if self._member:
                self._member.start(lambda: self._inbox.put(lambda: None))
            self._loop()
        except Exception as error:
            self._machine.interrupt()
            self._failure = error if isinstance(error, ConsoleError) else self.sealed_report(error)
        finally:
            parts = (self._cell, self._recorder, self._worker, self._machine.collector)
            for step in (*(part.close for part in parts), self._sign_off):
                with suppress(Exception):
                    step()
            self.finished = True
            self.on_change()

    def _loop(self) -> None:
        deadline = None
        while True:
            self._guarded(self._session.log.catch_up)
            if self._member:
                step = self._handler.step()
                # Where the scene is set by hand, a console rests at START, so it must hear of a halt there.
                rests = step is Step.START and self._cell.traits.reset_by_hand
                # A console that was opened again after a crash waits for a person, as a halted one does.
                halted = self._handover.halt is not None or (self._handover.invited and step is Step.CONFIRM)
                cause = (self.view.status["alert"] if self.view else None) or self._handover.halt
                step = Step.RESET if rests else step
                self._guarded(partial(self._member.tick, step, halted=halted, cause=cause))
            self._guarded(self._machine.tick)
            self._guarded(self._handler.follow_up)
            self._publish()
            if self.view:
                self._handover.review(self.view)
            if self._machine.closing:
                deadline = deadline or time.monotonic() + _CLOSE_PATIENCE
                if not self._worker.busy or time.monotonic() > deadline:
                    return
            logged = self._session.log.length
            # The automatic operator acts only when the inbox is empty, and its command is not queued. A
            # person's key that is waiting there may take control from it.
            if self.view and self._inbox.empty() and (command := self._handler.automatic_command(self.view)):
                self._guarded(partial(self._handler.handle, command))
                if self._session.log.length > logged:  # One that was refused waits a tick.
                    continue
            with suppress(Empty):
                self._guarded(self._inbox.get(timeout=_TICK))

    def _guarded(self, work: Callable[[], object]) -> None:
        """Do some work, and turn a refusal or a failed write to the log into a notice for the operator."""
        try:
            work()
        except Refused as refusal:
            self._handler.notice = str(refusal)
        except StorageError as error:
            self._handler.notice = f"Not saved. {error}"
            self._monitor.lose_storage(str(error))
            self._machine.lose_storage()

    def _publish(self) -> None:
        if self._notifier and not self._notifier.failures.empty():
            self._handler.notice = self._notifier.failures.get()
        moment, (published, at) = (
            (self._handler.moment(), self._member and self._member.moment()),
            self._published,
        )
        if moment != published or time.monotonic() - at >= HEARTBEAT:
            self.view, self._published = self._handler.view(), (moment, time.monotonic())
            self.on_change()
            if self._notifier:
                self._notifier.see(self.view)

    def _sign_off(self) -> None:
        self._handover.end("The console met an error, and closed.")  # Any other close has ended it already.
        if self._monitor.checked:
            with suppress(ConsoleError):
                self._monitor.flush()
                self._session.record(ConsoleClosed())
        self._machine.phase = Phase.CLOSED
        if self._member:
            with suppress(StorageError):
                self._member.close()
        self.view = self._handler.view()
        if self._notifier:
            self._notifier.see(self.view)

    def sealed_report(self, error: Exception) -> ConsoleError:
        """Write the traceback to `sealed/`, since it may name a policy. Returns an error safe to show."""
        path = self._session.folder.sealed / "crash.log"
        with suppress(OSError), path.open("a", encoding="utf-8") as file:
            traceback.print_exception(error, file=file)
        return CheckError(
            f"The console met an internal error and sent a stop. Every scored trial is saved; "
            f"run it again to resume. The details are in {path}, which may name a policy."
        )
