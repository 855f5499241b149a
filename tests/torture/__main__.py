"""The full forms of the torture suite: `python -m tests.torture [NAME...] [--seed N] [--size SHARE]`."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from tests.torture import size

# The lanes run side by side, and each runs its parts in turn. The third lane's parts mostly wait.
# `disk`, `night` and `freezes` must share a lane: their cells have no address, so all take the same lock.
LANES = (
    ("long",),
    ("kills",),
    ("soak", "fleet", "disk", "night", "losses", "freezes"),
    ("adversary", "fuzz", "limits"),
)
PARTS = [name for lane in LANES for name in lane]
_ONLY_COMPUTE = LANES[-1]  # They take the processor time that the others leave.


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.torture", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(PARTS)}. Default: all.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=float, default=1, help="The share of each part to run, such as 0.1.")
    parser.add_argument("--keep", action="store_true", help="Keep the sessions. A failure's are always kept.")
    parser.add_argument("--logs", type=Path, help="A folder for each part's output, as NAME.log.")
    given = parser.parse_args()
    if unknown := set(given.names) - set(PARTS):
        parser.error(f"there is no {min(unknown)}. Choose from: {', '.join(PARTS)}.")
    os.environ[size.VARIABLE] = str(given.size)
    if len(given.names) == 1 and not given.logs:
        return 0 if _passes(given.names[0], given.seed, given.keep) else 1
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(LANES)) as pool:
        (logs := given.logs or Path(scratch)).mkdir(parents=True, exist_ok=True)
        lanes = [pool.submit(_failures_in, lane, given, logs) for lane in LANES]
        failed = [name for lane in lanes for name in lane.result()]
    print(f"FAILED: {', '.join(failed)}" if failed else "Every part passed.")
    return 1 if failed else 0


def _failures_in(lane, given, logs):
    """Run each of the lane's chosen parts in a process of its own, and print its output when it ends."""
    options, failed = ["--seed", str(given.seed), "--size", str(given.size), *["--keep"] * given.keep], []
    for name in (name for name in lane if name in (given.names or PARTS)):
        command = [sys.executable, "-m", "tests.torture", name, *options]
        if name in _ONLY_COMPUTE:
            command = ["nice", *command]
        with (path := logs / f"{name}.log").open("w") as log:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        print(path.read_text(), end="", flush=True)
        if done.returncode:
            failed.append(name)
        if done.returncode == -signal.SIGINT:
            break
    return failed


def _passes(name, seed, keep):
    home, began = Path(tempfile.mkdtemp(prefix=f"torture-{name}-")), time.monotonic()
    os.environ |= {
        f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("DATA", "CONFIG", "STATE", "CACHE")
    }
    print(f"{name}, seed {seed}, size {os.environ[size.VARIABLE]}, on the SIMULATED cell", flush=True)
    try:
        counts = import_module(f"tests.torture.{name}").run(home, seed)
    except Exception:
        traceback.print_exc()
        print(f"{name} FAILED. Its files are in {home}.", flush=True)
        return False
    for what, number in counts.items():
        print(f"  {what:<48} {number}")
    print(f"{name} passed in {time.monotonic() - began:.0f} s.{f' See {home}.' * keep}", flush=True)
    if not keep:
        shutil.rmtree(home)
    return True


if __name__ == "__main__":
    sys.exit(main())
