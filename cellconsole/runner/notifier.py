"""Running a site's command when people should know something. It never holds up a trial."""

import json
import subprocess
import time
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from cellconsole.runner.monitor import RESUMED
from cellconsole.runner.steps import MOVING, Step
from cellconsole.runner.view import View
from cellconsole.spec.cellfile import Notify
from cellconsole.util import system

_IDLE = "Nothing has happened at the cell for a while."


class Notifier:
    """Runs the site's notify command on a decision, a fault, a need for a person, or a long idle time.

    The command gets the masked status as JSON on its input, with two more keys. `event` is decision, fault,
    person or idle. `cause` says why, in a sentence that names no policy.
    """

    def __init__(self, notify: Notify, log: Path, decision: str) -> None:
        self.failures: SimpleQueue[str] = SimpleQueue()
        self._notify, self._log = notify, log
        self._told: str | None = None
        self._halt: str | None = None
        self._decision = (decision, False)
        self._head, self._active_at = "", time.monotonic()
        self._threads: list[Thread] = []

    def see(self, view: View) -> None:
        """Send a notification for whatever is new in this view."""
        status = view.status
        if status["head"] != self._head or view.phase in MOVING:
            self._head, self._active_at = status["head"], time.monotonic()
        decision = status["decision"], bool(status["canary"] and status["canary"]["rollback"])
        if decision != self._decision and decision != ("continue", False):
            self._send("decision", status["headline"], view)
        if view.halt and view.halt != self._halt:
            event = "person" if view.step is Step.CHANGEOVER else "fault"
            self._send(event, f"Unattended running has halted. {view.halt}", view)
        self._decision, self._halt, need = decision, view.halt, self._need(view)
        if need and need != self._told:
            waits = _IDLE if need == "idle" else f"The console waits at its step {view.step.upper()}."
            self._send(need, status["alert"] or view.halt or view.waiting or waits, view)
        self._told = need

    def close(self) -> None:
        """Wait for commands that are still running, so that a decision is sent even if the console closes."""
        for thread in self._threads:
            thread.join()

    def _need(self, view: View) -> str | None:
        minutes = self._notify.idle_minutes
        if view.step in (Step.STOP, Step.CLOSED):
            return None
        if minutes and time.monotonic() - self._active_at > 60 * minutes:
            return "idle"
        if view.halt or (view.autoplay and not view.needs_person):
            return None  # Whatever stops an unattended cell is told once, as its halt.
        if view.step is Step.FAULT:
            return "fault"
        asked = view.step is Step.CHANGEOVER or (view.step is Step.CONFIRM and view.alert != RESUMED)
        return "person" if asked or view.needs_person else None

    def _send(self, event: str, cause: str, view: View) -> None:
        message = json.dumps({**view.status, "event": event, "cause": cause}).encode()
        self._threads = [
            *filter(Thread.is_alive, self._threads),
            Thread(target=self._run, args=(message,), daemon=True),
        ]
        self._threads[-1].start()

    def _run(self, message: bytes) -> None:
        try:
            with self._log.open("ab") as log:
                process = system.start_with_pipes(self._notify.command, log, log)
            try:
                process.communicate(message, self._notify.timeout)
            except subprocess.TimeoutExpired:
                system.kill_tree(process)
                raise
            fault = process.returncode and f"failed with status {process.returncode}"
        except subprocess.TimeoutExpired:
            fault = "hung, and was stopped"
        except (OSError, ValueError):
            fault = "could not be started"
        if fault:
            self.failures.put(f"The notify command {fault}, so nobody may have been told.")
