"""One study on 1, 4 and 50 headless cells, each a process, against PostgreSQL on the same machine."""

import time
from itertools import chain
from multiprocessing import get_context

from tests.benchmarks.measuring import p99, scratch, show
from tests.fleet.cells import Fleet
from tests.fleet.headless import run_cell
from tests.fleet.postgres import Postgres
from tests.torture.size import scaled

SEEDS, EPISODE = range(1, scaled(6) + 1), 1.0
MANY = scaled(50)  # Cells.


def timed_cell(*job):
    """From when the cell is ready to its stop."""
    began = []
    exchanges = run_cell(*job, begin=lambda: began.append(time.monotonic()))
    return began[0], time.monotonic(), exchanges


def studies(home, server, cells, seeds, seconds, **keys):
    """One for each seed, side by side. Gives the seconds, the trials and the exchanges of each."""
    fleets = [Fleet(home / f"{cells}-{seed}", server.new_database(), **keys) for seed in seeds]
    for fleet in fleets:
        fleet.store.database.close()
    with get_context("fork").Pool(cells * len(fleets)) as pool:
        running = [
            pool.starmap_async(
                timed_cell, [(f.folder / f"cell-{n}", f.url, seed, seconds) for n in range(cells)], 1
            )
            for seed, f in zip(seeds, fleets, strict=True)
        ]
        for fleet, each in zip(fleets, running, strict=True):
            began, ended, exchanges = zip(*each.get(), strict=True)
            yield max(ended) - min(began), fleet.store.standing()["trials_done"], list(chain(*exchanges))


def main():
    with scratch() as home, Postgres() as server:
        budget = {"trials_per_task_per_condition": 100}
        one = list(zip(*studies(home, server, 1, SEEDS, EPISODE, **budget), strict=True))
        in_turn = (each for seed in SEEDS for each in studies(home, server, 4, [seed], EPISODE, **budget))
        four = list(zip(*in_turn, strict=True))
        print(
            f"{len(SEEDS)} studies, 50% against 80%: {sum(one[1])} trials on one cell, {sum(four[1])} on "
            "four."
        )
        show("four cells' time, as a share of one's", sum(four[0]) / sum(one[0]), "", 1 / 3.5)
        show("their extra trials", 100 * (sum(four[1]) / sum(one[1]) - 1), "%", 10)
        show("a report and a lease, p99, four cells", 1000 * p99(list(chain(*four[2]))), "ms", 50)
        fixed = {"trials_per_task_per_condition": 3 * MANY, "stopping_rule": "fixed"}
        ((_, trials, exchanges),) = studies(home, server, MANY, [1], 5, **fixed)
        assert trials == 6 * MANY
        show(f"the same with {MANY} cells", 1000 * p99(exchanges), "ms", None)
