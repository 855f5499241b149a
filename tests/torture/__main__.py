"""The full forms of the torture suite: `python -m tests.torture [NAME...] [--seed N] [--size SHARE]`."""

import argparse
import os
import shutil
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

from tests.torture import size

PARTS = (
    "soak",
    "kills",
    "disk",
    "losses",
    "freezes",
    "fleet",
    "night",
    "adversary",
    "fuzz",
    "limits",
    "long",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.torture", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(PARTS)}. Default: all.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=float, default=1, help="The share of each part to run, such as 0.1.")
    parser.add_argument("--keep", action="store_true", help="Keep the sessions. A failure's are always kept.")
    given = parser.parse_args()
    if unknown := set(given.names) - set(PARTS):
        parser.error(f"there is no {min(unknown)}. Choose from: {', '.join(PARTS)}.")
    os.environ[size.VARIABLE] = str(given.size)
    passed = [_passes(name, given.seed, given.keep) for name in given.names or PARTS]
    return 0 if all(passed) else 1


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
