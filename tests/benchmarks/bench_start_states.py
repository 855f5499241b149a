"""How often a candidate wins that can do only the top of a list of 20 start states, in each order.

The baseline can do just the others. `python -m tests.benchmarks.bench_start_states SEED` runs another seed.
"""

import sys

from tests.study.test_start_states import opposites, protocol, task
from tests.torture.size import scaled


def main(seed=1):
    runs = scaled(2000)
    print(
        "| The candidate can do | Budget | Fixed order, looking at every pair | Shuffled | `order: listed` |"
    )
    for top in (7, 10):
        for budget in (20, 100):
            shuffled, listed = (
                protocol(task(order=order), trials=budget) for order in ("shuffled", "listed")
            )
            shares = (
                sum(opposites(plan, shuffle, range(1, top + 1)).winner == 1 for shuffle in seeds) / len(seeds)
                for plan, seeds in (
                    (shuffled, [None]),
                    (shuffled, [f"{seed}/{run}" for run in range(runs)]),
                    (listed, [""]),
                )
            )
            print(f"| The first {top} | {budget} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
