"""Run every benchmark, or those named: `python -m tests.benchmarks [NAME...]`."""

import importlib
import sys
from pathlib import Path

for path in sorted(Path(__file__).parent.glob("bench_*.py")):
    name = path.stem.removeprefix("bench_")
    if name in sys.argv[1:] or not sys.argv[1:]:
        print(f"\n== {name}", flush=True)
        importlib.import_module(f"tests.benchmarks.{path.stem}").main()
