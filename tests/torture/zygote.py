"""A process that has done the imports, and forks consoles to be killed.

It reads a line of JSON to start a console and another line to kill it, and answers with how it ended.
"""

import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from cellconsole.session.log import _adapter
from tests.torture.children import ROOT
from tests.torture.console import console, play_until

# What a console imports only once it runs. Without them here, each would spend half its life importing.
_LATE_IMPORTS = (
    "video.capture",
    "video.landmarks",
    "video.seal",
    "video.check",
    "runner.runner",
    "api.attachments",
    "cell.assembly",
    "cell.doctor",
    "cell.drivers.controller",
    "cell.drivers.fixture",
    "cell.drivers.sequence",
)


class Zygote:
    def __enter__(self):
        command = [sys.executable, "-m", "tests.torture.zygote"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self._process = subprocess.Popen(command, cwd=ROOT, **pipes)
        self._process.stdout.readline()
        return self

    def __exit__(self, *_):
        self._process.communicate()

    @contextmanager
    def console(self, home, cell_file):
        """Leaving it is `kill -9`. What the console showed is in `home / "shown"`."""
        print(json.dumps([str(home), str(cell_file)]), file=self._process.stdin)
        try:
            yield
        finally:
            print(file=self._process.stdin)
            ending = int(self._process.stdout.readline())
            assert ending == -signal.SIGKILL, f"it ended by itself: {(home / 'stderr').read_text()}"


def _live(home, cell_file):
    shown, stderr = (
        os.open(Path(home, name), os.O_WRONLY | os.O_APPEND | os.O_CREAT) for name in ("shown", "stderr")
    )
    os.dup2(stderr, 2)

    def show(view):
        scores = {entry.ticket: entry.score.outcome for entry in view.recent[:2]}
        seen = {"head": view.status["head"], "trials": view.status["trials_done"], "scores": scores}
        os.write(shown, f"\n{json.dumps(seen)}".encode())

    with console(home, cell_file, show) as console_run:
        play_until(console_run.runner, lambda: False, 600)


def _serve():
    for name in _LATE_IMPORTS:
        import_module(f"cellconsole.{name}")
    _adapter()
    print(flush=True)
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            try:
                _live(*json.loads(line))
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        sys.stdin.readline()
        os.kill(child, signal.SIGKILL)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
