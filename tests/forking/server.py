"""The server that forks the tests' processes. One serves all of a run's workers.

A client sends three descriptors and a line of JSON. It gets back the process's id, and later its exit status.
"""

import fcntl
import gc
import json
import os
import runpy
import signal
import socket
import struct
import sys
import tempfile
import termios
import threading
import traceback
from importlib import import_module
from select import select


def serve(listener):
    added = None
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that the attendants leave no zombies.
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        if added is None:  # Only now, because many runs need no process.
            added = _preload()
        with listener.accept()[0] as link:
            if not os.fork():
                try:
                    listener.close()
                    _attend(link, added)
                finally:
                    os._exit(0)


def _preload():
    """Gives the environment variables that the imports set."""
    before = set(os.environ.items())
    import_module("tests.forking.preloaded")
    gc.collect()
    gc.freeze()  # Or a collection in a forked process copies the whole heap.
    return dict(os.environ.items() - before)


def _attend(link, added):
    """Start one process, and tell the client how it ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(link, 1, 3)[1]
    with link.makefile("rb") as lines:
        order = json.loads(lines.readline())
    if not (pid := os.fork()):
        link.close()
        _take_streams(streams, order["terminal"])
        _take_surroundings(order["cwd"], order["env"] | added)
        os._exit(_run(order["arguments"]))
    for stream in streams:
        os.close(stream)
    link.sendall(struct.pack("i", pid))
    link.sendall(struct.pack("i", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))


def _take_streams(streams, terminal):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if terminal:
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    # Python chose how to buffer each for the server's own streams.
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)


def _take_surroundings(cwd, env):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.path[:1] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]


def _run(arguments):
    """Run a module as `python -m` does, and give its exit status."""
    sys.argv, status = arguments, 0
    try:
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        return 120  # As Python does.
    return status


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
