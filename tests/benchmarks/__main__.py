"""The benchmarks: `python -m tests.benchmarks [NAME...] [--size SHARE]`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.torture import size

NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
NEED_STACKS = ("prescore", "rtsp")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    default = f"Default: all but {' and '.join(NEED_STACKS)}, which need `make stacks`."
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}. {default}")
    parser.add_argument("--size", type=float, default=1, help="The share of each to run. Goals are for 1.")
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"there is no {min(unknown)}. Choose from: {', '.join(NAMES)}.")
    os.environ[size.VARIABLE] = str(given.size)
    names = given.names or [name for name in NAMES if name not in NEED_STACKS]
    if failed := [name for name in names if not _runs(name, given.size)]:
        sys.exit(f"FAILED: {', '.join(failed)}")


def _runs(name, share):
    """In a process of its own, since a child's peak memory starts at its parent's."""
    print(f"\n== {name}, size {share:g}", flush=True)
    program = f"from tests.benchmarks.bench_{name} import main; main()"
    return subprocess.run([sys.executable, "-c", program]).returncode == 0


if __name__ == "__main__":
    main()
