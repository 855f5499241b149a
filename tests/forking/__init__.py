"""Starting `python -m MODULE` by forking a server that has done the imports, which saves a second each time.

The result is a real process with its own arguments, environment, folder and streams. Only pytest starts the
server. Without it, as in the benchmarks, `can_fork` is false and callers start a new Python.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from select import select
from tempfile import TemporaryFile

ADDRESS = "TESTS_FORK_SERVER"
BIN = Path(__file__).with_name("bin")  # On a shell's PATH, it makes `cellconsole` a forked process.
_READ_AT_START = ("LD_PRELOAD",)


def start_server(folder):
    """The server ends when its standard input is closed, as it is when this process ends."""
    os.environ[ADDRESS] = address = str(Path(folder, "forks"))
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        command = [sys.executable, "-m", "tests.forking.server", str(listener.fileno())]
        root = Path(__file__).parents[2]
        return subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])


def can_fork(command, env=None):
    env = env or os.environ
    return ADDRESS in env and command[:2] == [sys.executable, "-m"] and not any(map(env.get, _READ_AT_START))


class Forked:
    """A forked process, with the part of `subprocess.Popen` that the tests use.

    `streams` are the descriptors of its input, output and errors. With `terminal`, they are a terminal's, and
    it leads that terminal's session.
    """

    def __init__(self, command, streams, cwd=None, env=None, terminal=False):
        self.args, self.returncode = list(map(str, command)), None
        order = {
            "arguments": self.args[2:],
            "cwd": str(Path(cwd or ".").absolute()),
            "env": dict(env or os.environ),
            "terminal": terminal,
        }
        self._link = socket.socket(socket.AF_UNIX)
        self._link.connect(os.environ[ADDRESS])
        socket.send_fds(self._link, [b"!"], streams)
        self._link.sendall(json.dumps(order).encode() + b"\n")
        self.pid = self._number()

    def _number(self):
        (number,) = memoryview(self._link.recv(4, socket.MSG_WAITALL)).cast("i")
        return number

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select([self._link], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._link:
                self.returncode = self._number()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(command, input="", cwd=None, check=False, timeout=300):
    """As `subprocess.run` with captured text, in a forked process if that is possible."""
    command = list(map(str, command))
    if not can_fork(command):
        text = {"capture_output": True, "encoding": "utf-8"}
        return subprocess.run(command, input=input, cwd=cwd, check=check, timeout=timeout, **text)
    text = {"mode": "w+", "encoding": "utf-8"}
    with TemporaryFile(**text) as typed, TemporaryFile(**text) as out, TemporaryFile(**text) as errors:
        typed.write(input)
        typed.seek(0)
        process = Forked(command, [file.fileno() for file in (typed, out, errors)], cwd)
        try:
            process.wait(timeout)
        finally:
            process.kill()
        out.seek(0), errors.seek(0)
        done = subprocess.CompletedProcess(command, process.returncode, out.read(), errors.read())
    assert not (check and done.returncode), done
    return done
