import asyncio
import atexit
import gc
import inspect
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests import forking

# Its idle threads spin in every process that a test starts.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell's background job ignores Ctrl+C, and so would every process that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Python's default collects after every 700 new objects, which the tests' time shows.
gc.set_threshold(20_000)


def _memory_disk():
    """Linux's file system in memory, where a sync is free. None if it is small or cannot hold programs."""
    if "TMPDIR" in os.environ or not os.access("/dev/shm", os.W_OK):
        return None
    disk = os.statvfs("/dev/shm")
    roomy = disk.f_bavail * disk.f_frsize > 4 * 2**30
    return "/dev/shm" if roomy and not disk.f_flag & os.ST_NOEXEC else None


# Cells are locked in the temporary folder. With one of its own, a run of the tests meets no other's locks.
os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(dir=_memory_disk())
Path(tempfile.tempdir).chmod(0o1777)
atexit.register(shutil.rmtree, tempfile.tempdir, ignore_errors=True)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Start the fork server. Workers come later, and find its address in their environment."""
    if os.name == "posix" and not hasattr(config, "workerinput"):
        config.add_cleanup(forking.start_server(tempfile.gettempdir()).communicate)


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Keep every test, and the processes that it starts, out of the user's own folders."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("DATA", "CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    return home


@pytest.fixture
def unsynced(monkeypatch):
    """For tests that write many events and lose no power."""
    monkeypatch.setattr("os.fsync", lambda file: None)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run each `async def` test in a loop of its own."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


def _shelve_the_heap():
    """Collect what is garbage, and keep the rest out of later collections, as the console does at its start.

    A collection that walks every library and test holds up all threads, which a console in this process
    takes for a freeze. And a test that fails on warnings is not charged with earlier tests' garbage.
    """
    gc.collect()
    gc.freeze()


def pytest_collection_finish():
    _shelve_the_heap()


def pytest_runtest_logfinish():
    _shelve_the_heap()
