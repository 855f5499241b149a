"""The process that one driver runs in. `hosted.py` is the console's end.

Messages are pickled tuples on the standard input and output. Whatever the driver prints goes to the
standard error, which is a file in `sealed/`. If the console falls silent, the driver is told to stop.
"""

import logging
import os
import pickle
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import IO, Any

from cellconsole.cell.building import build_driver
from cellconsole.cell.driver import Driver, Moves
from cellconsole.cell.interfaces import DeviceError, PolicyNotLoaded, Reading
from cellconsole.cell.returned import coerced, plain_problem
from cellconsole.util import system
from cellconsole.util.errors import InputError, Problem
from cellconsole.util.passwords import redact

BEAT = 0.1  # Seconds between signs of life, in each direction.
SILENCE = 2.0
TRAITS = (
    "blind",
    "prepares",
    "loads_all",
    "load_may_move",
    "can_stop",
    "ends_itself",
    "success_signal",
    "exact_signal",
    "loads_after_start",
    "by_hand",
)
_MOTIONS = ("run", "reset")
_AT_ONCE = ("abort", "acknowledge", "serve", "withhold")  # These must not wait behind a call that blocks.


class Pipe:
    """One end of the link between the console and a driver's process. It carries pickled tuples."""

    def __init__(self, source: IO[bytes], sink: IO[bytes]) -> None:
        self._source, self._sink, self._lock = source, sink, Lock()

    def send(self, *message: object) -> None:
        with self._lock, suppress(OSError, ValueError):  # The other end is gone, which `receive` shows.
            self._sink.write(pickle.dumps(message))
            self._sink.flush()

    def receive(self) -> tuple[Any, ...]:
        """Empty once the other end is gone."""
        try:
            message: tuple[Any, ...] = pickle.load(self._source)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return ()
        return message


def _log(line: str) -> None:
    print(redact(line), file=sys.stderr, flush=True)


class Host:
    """Makes the console's calls on one driver, and reports the driver's state between them."""

    def __init__(self, pipe: Pipe, name: str, driver: Driver) -> None:
        self._pipe, self._name, self._driver = pipe, name, driver
        self._calls: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
        self._halt = Event()
        self._heard = system.elapsed()
        self._moving = self._cut_off = False

    def serve(self) -> None:
        """Blocking calls run on the main thread, which many SDKs and renderers need."""
        for work in (self._listen, self._report, self._watch):
            Thread(target=work, daemon=True).start()
        while call := self._calls.get():
            method, arguments, halt = call
            self._moving, self._cut_off = method in _MOTIONS, False
            extra = {"select": [halt], "reset": [halt], "run": [halt, self._started]}.get(method, [])
            answer = self._called(method, *arguments, *extra)
            if self._moving and answer[0] != "returned":
                self._called("abort")
            self._moving = False
            self._pipe.send("state", *self._state())
            self._pipe.send("answer", *(("cut_off", None) if self._cut_off else answer))
        self._called("close")

    def _called(self, method: str, *arguments: object) -> tuple[str, object]:
        """Call the driver, and give how the call ended, with its value or its problem."""
        try:
            return "returned", coerced(method, getattr(self._driver, method, lambda *_: None)(*arguments))
        except DeviceError as error:
            _log(f"{method}: {error}")
            how = "not_loaded" if isinstance(error, PolicyNotLoaded) else "refused"
            return how, plain_problem(error)
        except BaseException:
            _log(traceback.format_exc())
            return "raised", None

    def _started(self, at: float | None = None) -> None:
        self._pipe.send("started", float(at) if isinstance(at, float) else time.monotonic())

    def _state(self) -> tuple[Reading, bool]:
        how, reading = self._called("reading")
        if how != "returned" or not isinstance(reading, Reading):
            reading = Reading((Problem(self._name, "Its driver cannot read it.", "See its log in sealed/."),))
        return reading, self._called("policy_failed")[1] is True

    def _listen(self) -> None:
        while message := self._pipe.receive():
            method, *arguments = message
            self._heard = system.elapsed()
            if method in ("halt", "abort"):
                self._halt.set()
            if method in _AT_ONCE:
                Thread(target=self._called, args=message, daemon=True).start()
            elif method not in ("beat", "halt"):
                self._halt = Event()
                self._calls.put((method, arguments, self._halt))
        self._stop()
        self._calls.put(())
        time.sleep(SILENCE)
        os._exit(1)

    def _report(self) -> None:
        sent, at = None, 0.0
        while True:
            if (state := self._state()) != sent or time.monotonic() - at > BEAT:
                self._pipe.send("state", *state)
                sent, at = state, time.monotonic()
            time.sleep(0.01)

    def _watch(self) -> None:
        while True:
            if system.elapsed() - self._heard > SILENCE and not self._cut_off:
                self._stop()
            time.sleep(BEAT)

    def _stop(self) -> None:
        if self._moving and isinstance(self._driver, Moves):
            self._cut_off = True
            self._halt.set()
            Thread(target=self._called, args=("abort",), daemon=True).start()


def main() -> None:
    pipe = Pipe(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    logging.basicConfig(level=os.environ.get("CELLCONSOLE_LOG", "warning").upper())
    name, setup = pipe.receive()
    try:
        driver = build_driver(name, replace(setup, log=_log))
    except InputError as error:
        pipe.send("unfit", str(error))
        return
    except Exception as error:
        _log(traceback.format_exc())
        pipe.send("unfit", redact(f"The driver {name} cannot be loaded: {error!r}. Check its package."))
        return
    pipe.send("built", {trait: bool(getattr(driver, trait)) for trait in TRAITS if hasattr(driver, trait)})
    Host(pipe, name, driver).serve()
    os._exit(0)  # A driver's own threads must not keep the process alive.


if __name__ == "__main__":
    main()
