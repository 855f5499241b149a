"""Helpers that tests of every part share."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest


def missing(what):
    """Skip for want of a system tool. CI installs them all, so there it is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI must run this test")
    pytest.skip(f"{what} is not installed")


def need(tool):
    return shutil.which(tool) or shutil.which(tool, path="/usr/sbin") or missing(tool)


def library(name):
    """The path of a shared library to preload."""
    return str(next(Path("/usr/lib").glob(f"*/{name}"), None) or missing(name))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, patience=30.0):
    """Wait for a true value and return it. The patience only ends a hang; it measures nothing."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {condition}"
        time.sleep(0.005)
    return value
