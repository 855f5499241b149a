"""A script that becomes a program, and leaves a watchdog in its process group.

Its arguments are the descriptors ORDERS, ERRORS and INPUT, the program's file, and the program's own
arguments from its name on. Each line on ORDERS is a time, by which the next must have come. Once
that has passed, or the console is gone, the watchdog kills the group. It holds INPUT open until then,
so that the program cannot see its input end and drive home. ERRORS says why the program did not start.

It runs with no site packages, so that it starts quickly, and cannot import cellconsole. For the same reason
it uses `_signal` and `posix`, since `signal` and `os` take longer to import than all the rest.
"""

import _signal as signal  # type: ignore[import-not-found]
import posix as os
import select
import sys
import time


def _guard(orders: int) -> None:
    clock, until = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC), float("inf")
    while True:
        now = time.clock_gettime(clock)
        if select.select([orders], [], [], 0.05)[0]:
            if not (lines := os.read(orders, 65536).split()):
                return
            until = float(lines[-1])
        elif now > until:
            return


def _become(orders: int, errors: int, source: int, file: str, arguments: list[str]) -> None:
    if not (child := os.fork()):
        if os.fork():  # Twice, so that the program does not find a child that it never started.
            os._exit(0)
        try:
            os.close(errors)
            for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                signal.signal(each, signal.SIG_IGN)
            _guard(orders)
        finally:
            os.killpg(0, signal.SIGKILL)
    os.waitpid(child, 0)
    for descriptor in (orders, errors, source):
        os.set_inheritable(descriptor, False)
    for each in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and a program would inherit that.
        signal.signal(each, signal.SIG_DFL)
    try:
        os.execv(file, arguments)
    except OSError as error:
        os.write(errors, str(error).encode())


if __name__ == "__main__":
    _become(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4], sys.argv[5:])
