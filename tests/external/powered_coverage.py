"""Coverage of the prediction-powered interval. Run as a module, it tries a wide grid."""

from collections import Counter
from itertools import product

import numpy as np

from cellconsole.external.screening.powered import estimate_rate
from tests.external.powered_cases import SIMULATORS


def spelled_out(both, only_real, only_twin, neither, further, rollouts):
    pairs = np.repeat([[1.0, 1, 0, 0], [1, 0, 1, 0]], [both, only_real, only_twin, neither], axis=1)
    return *pairs, (np.arange(rollouts) < further) * 1.0


def coverage(simulator, rate, trials, rollouts, runs):
    hit, false = SIMULATORS[simulator]
    cells = [rate * hit, rate * (1 - hit), (1 - rate) * false, (1 - rate) * (1 - false)]
    random = np.random.RandomState(trials)
    tables = random.multinomial(trials, cells, runs)
    further = random.binomial(rollouts, min(cells[0] + cells[2], 1), runs)
    covered = 0
    for counts, times in Counter(map(tuple, np.column_stack([tables, further]).tolist())).items():
        _, (low, high), _ = estimate_rate(*spelled_out(*counts, rollouts))
        covered += times * (low <= rate <= high)
    return covered / runs


if __name__ == "__main__":
    for name in SIMULATORS:
        grid = product((0.3, 0.5, 0.7, 0.85, 0.9, 0.95, 0.99), (20, 35, 50, 100), (200, 2000))
        found = [coverage(name, *case, 4000) for case in grid]
        print(
            f"{name:10} lowest {min(found):.1%}  mean {np.mean(found):.1%}  in {len(found)} cases", flush=True
        )
