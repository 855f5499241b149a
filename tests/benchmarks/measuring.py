"""Floors, and the lines that show a timing beside one."""

import os
import socket
import statistics
import struct
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def scratch():
    with TemporaryDirectory() as folder:
        os.environ |= {f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("DATA", "CONFIG", "CACHE")}
        yield Path(folder)


def show(what, value, unit, goal, floor=None, of=""):
    beside = f"{value / floor:5.1f} x {floor:.3g} {unit}, {of}" if floor else ""
    verdict = "" if goal is None else f"{'met' if value < goal else 'MISSED':<6} <{goal:g}"
    print(f"{what:<46}{value:8.3g} {unit:<5} {verdict:<13} {beside}", flush=True)


def timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def median_of(times, work):
    return statistics.median(work() for _ in range(times))


def p99(samples):
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fsync(folder):
    with (folder / "floor").open("ab", buffering=0) as file:
        return timed(lambda: (file.write(b"x" * 200), os.fsync(file.fileno())))


def round_trip(port):
    with socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(request := struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 16, 16))
        link.recv(256)
        return timed(lambda: (link.sendall(request), link.recv(256)))


def seen_after(terminal, words, since=0):
    """When the words reach the terminal, to the millisecond."""
    deadline = time.monotonic() + 120
    while words.encode() not in terminal.output[since:]:
        assert time.monotonic() < deadline, words
        time.sleep(0.0005)
    return time.monotonic()
