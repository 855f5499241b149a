"""`analyze` on a million rows, and its refusals past the limits, each in a process of its own.

The goals are 15 s and 1.5 GB for a result, and 5 s for a refusal. The floor is a process that only parses the
same file with the standard library.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.torture.size import scaled

ROWS = scaled(1_000_000)
CSV = "import csv, sys\nfor row in csv.reader(open(sys.argv[1])): pass"
JSON_LINES = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def measure(*arguments):
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return (
        child.returncode,
        time.perf_counter() - began,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
    )


def main():
    bit = random.Random(1).getrandbits
    cases = [
        (
            "one row per trial",
            ROWS,
            "episode,round,task,policy,success,steps\n",
            lambda n: f"{n},{n // 2},task{n // 2 % 10},policy{n % 2},{bit(1)},{bit(9)}\n",
        ),
        ("one column per policy", ROWS, "index,a,b,c\n", lambda n: f"{n},{bit(1)},{bit(1)},{bit(1)}\n"),
        ("fractional scores", ROWS, "index,a,b\n", lambda n: f"{n},{bit(20) / 2**20},{bit(3) / 7}\n"),
        (
            "preferences, 32 policies",
            ROWS,
            "policy_a,policy_b,preference\n",
            lambda n: f"p{bit(5)},p{bit(5)},{('A', 'B', 'B', 'tie')[bit(2)]}\n",
        ),
        (
            "JSON Lines",
            ROWS,
            "",
            lambda n: f'{{"pair": {n // 2}, "policy": "policy{n % 2}", "success": {bit(1)}}}\n',
        ),
        ("refusal of 3 million rows", 3_000_000, "policy,success\n", lambda n: "a,1\n"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results"
        for name, rows, header, line in cases:
            with path.open("w") as file:
                file.write(header)
                file.writelines(map(line, range(rows)))
            status, seconds, processor, megabytes = measure("-m", "cellconsole", "analyze", path)
            assert status == (0 if rows == ROWS else 2), name
            floor = measure("-c", CSV if header else JSON_LINES, path)[2]
            print(
                f"{name:26} {seconds:5.1f} s ({processor:4.1f} s of processor) {megabytes:4.0f} MB"
                f"   {processor / floor:4.1f} x its floor of {floor:.2f} s of processor",
                flush=True,
            )
