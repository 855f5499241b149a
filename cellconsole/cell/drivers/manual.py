"""Steps that a person does when prompted."""

import json
import secrets
from contextlib import suppress
from pathlib import Path
from threading import Event

from cellconsole.cell.driver import ReportsSafety, ResetsScene, RunsEpisodes, SelectsPolicy, Setup
from cellconsole.cell.interfaces import DeviceError, Episode, Order, Reading, Receipt, Started
from cellconsole.spec.terms import Motion
from cellconsole.util.errors import Problem

_LOOK = 0.02


class Manual(SelectsPolicy, RunsEpisodes, ResetsScene, ReportsSafety):
    by_hand, blind, can_stop, ends_itself = True, False, False, False

    def __init__(self, setup: Setup) -> None:
        self._prompt: str | None = None
        self._done = Event()

    def reading(self) -> Reading:
        return Reading(prompt=self._prompt)

    def acknowledge(self) -> None:
        self._prompt = None
        self._done.set()

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        self.ask("Put the robot and the parts in the start state.", halt)

    def select(self, order: Order, halt: Event) -> None:
        self.ask(f"Load the policy {order.policy.name}.", halt)

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        if halt.is_set():
            return Episode("never_started")
        self.ask("Start the policy.", halt)
        started()
        halt.wait()
        return Episode("abort")

    def abort(self) -> None:
        """Only the operator can stop this robot, as the screen says."""

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        return Episode("interrupted")

    def ask(self, prompt: str, halt: Event) -> None:
        """Show the prompt, and wait until the operator has done it."""
        self._done.clear()
        self._prompt = prompt
        while not halt.is_set() and not self._done.wait(_LOOK):
            pass
        self._prompt = None


class LoadRequests:
    """What the console and a second person's view say to each other, through two files in `sealed/`."""

    def __init__(self, sealed: Path) -> None:
        self._request, self._answer = sealed / "load-request.json", sealed / "load-answer"

    def post(self, ticket: str, policy: str) -> str:
        token = secrets.token_hex(8)
        self._request.write_text(json.dumps({"token": token, "ticket": ticket, "policy": policy}), "utf-8")
        return token

    def withdraw(self) -> None:
        self._request.unlink(missing_ok=True)

    def pending(self) -> dict[str, str] | None:
        with suppress(FileNotFoundError, ValueError):  # It may be half written.
            request: dict[str, str] = json.loads(self._request.read_bytes())
            return None if self.answered(request["token"]) else request
        return None

    def answer(self, token: str) -> None:
        self._answer.write_text(token, "utf-8")

    def answered(self, token: str) -> bool:
        return self._answer.exists() and self._answer.read_text("utf-8") == token


class SecondPerson(SelectsPolicy):
    """Someone other than the operator loads the policy, told by `cellconsole loader`."""

    def __init__(self, setup: Setup) -> None:
        self._requests = LoadRequests(setup.sealed)

    def connect(self) -> list[Problem]:
        self._requests.withdraw()  # That of a console which crashed.
        return []

    def findings(self) -> list[str]:
        return ["a second person must run `cellconsole loader DIR`, out of the operator's sight"]

    def select(self, order: Order, halt: Event) -> None:
        try:
            token = self._requests.post(order.ticket, order.policy.name)
            while not self._requests.answered(token) and not halt.wait(_LOOK):
                pass
            self._requests.withdraw()
        except OSError as error:
            raise DeviceError(
                Problem("loader", "The request cannot be written.", "Free some space.")
            ) from error
