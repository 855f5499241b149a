"""One thread for the device calls that block, so that the runner keeps its deadlines and hears abort."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

from cellconsole.cell.interfaces import DeviceError

Callback = Callable[[], None]


class Worker:
    """Runs one job at a time, and hands its result to `post`, to be taken up on the runner's thread."""

    def __init__(self, post: Callable[[Callback], None]) -> None:
        self.busy = False
        self._post = post
        # Always the same thread, because on Linux a policy's process dies with the thread that started it.
        self._jobs: SimpleQueue[Callback | None] = SimpleQueue()
        self._thread = Thread(target=self._serve, name="devices", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._jobs.put(None)

    def run(
        self, work: Callable[[], Any], done: Callable[[Any], None], failed: Callable[[DeviceError], None]
    ) -> None:
        assert not self.busy
        self.busy = True

        def job() -> None:
            try:
                self._post(partial(self._finish, done, work()))
            except DeviceError as error:
                self._post(partial(self._finish, failed, error))
            except Exception as error:
                self._post(partial(self._finish, _raise, error))

        self._jobs.put(job)

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()

    def _finish(self, then: Callable[[Any], None], result: object) -> None:
        self.busy = False
        then(result)


def _raise(error: Exception) -> None:
    raise error
