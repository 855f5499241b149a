"""Run the benchmarks that are named: `python -m tests.benchmarks [NAME...]`.

With no name, it runs all but those that need `make stacks`.
"""

import importlib
import sys
from pathlib import Path

NEED_STACKS = ("prescore", "rtsp")

if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        name = path.stem.removeprefix("bench_")
        if name in sys.argv[1:] or not (sys.argv[1:] or name in NEED_STACKS):
            print(f"\n== {name}", flush=True)
            importlib.import_module(f"tests.benchmarks.{path.stem}").main()
