"""The task guard's error, power and cost: exactly for one task, and over whole simulated studies.

`python -m tests.benchmarks.bench_task_guard SEED` runs it with another seed.
"""

import random
import sys

from cellconsole.stats import guard_forecast
from tests.study.generalist import TASKS, generalist, simulated
from tests.torture.size import scaled

NO_WORSE = {"no_worse": {"margin": 0.25}, "comparisons": "none"}
# The protocol's keys, the rates on seven tasks, and the rates on the eighth.
STUDIES = {
    "Equal at 50%, which is better": ({"futility": False}, (0.5, 0.5), (0.5, 0.5)),
    "Equal at 50%, no worse by 25 points": (NO_WORSE, (0.5, 0.5), (0.5, 0.5)),
    "Equal at 90%, no worse by 25 points": (NO_WORSE, (0.9, 0.9), (0.9, 0.9)),
    "90% to 10% on one task, else equal; no worse by 25 points": (NO_WORSE, (0.9, 0.9), (0.9, 0.1)),
    "90% to 10% on one task, else 40% to 90%; which is better": ({}, (0.4, 0.9), (0.9, 0.1)),
}


def main(seed=1):
    studies = scaled(1000)
    print("| Baseline, candidate | Flagged | Left in doubt | Extra pairs |")
    for rates in ((0.9, 0.9), (0.5, 0.5), (0.9, 0.1), (0.9, 0.3), (0.9, 0.5)):
        found = guard_forecast(*rates, 20, 5, 0.05 / 8)
        print("| {}, {} | {:.3f} | {:.3f} | {:.1f} |".format(*rates, *found))
    print(f"0.9 to 0.1 at 6 pairs a task: flagged {guard_forecast(0.9, 0.1, 6, 5, 0.05 / 8).flagged:.3f}")
    assert guard_forecast(0.9, 0.1, 20, 5, 0.05 / 8).flagged >= 0.98
    print(f"\n| {studies:,} studies | Some task flagged | Extra pairs a task |")
    for name, (keys, most, last) in STUDIES.items():
        rng, protocol, flagged, extra = random.Random(seed), generalist(**keys), 0, 0
        by_task = dict.fromkeys(TASKS, most) | {TASKS[-1]: last}
        for _ in range(studies):
            study, slices = simulated(
                protocol, lambda scenario, rates=by_task: rates[scenario.task.name], rng
            )
            flagged += any(part.standing == "flagged" for part in slices)
            extra += len(study.owners)
        print(f"| {name} | {flagged / studies:.3f} | {extra / studies / len(TASKS):.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
