"""One study on 1, 4 and 50 headless cells, each a process, against PostgreSQL on the same machine."""

import time
from itertools import chain
from multiprocessing import get_context

from tests.benchmarks.measuring import p99, scratch, show
from tests.fleet.cells import Fleet
from tests.fleet.headless import run_cell
from tests.fleet.postgres import Postgres

SEEDS = range(1, 7)


def study(home, server, cells, seed, seconds, **keys):
    fleet = Fleet(home / f"{cells}-{seed}", server.new_database(), **keys)
    fleet.store.database.close()
    with get_context("fork").Pool(cells) as pool:
        began = time.monotonic()
        jobs = [(fleet.folder / f"cell-{n}", fleet.url, seed, seconds) for n in range(cells)]
        exchanges = list(chain(*pool.starmap(run_cell, jobs, 1)))
        return time.monotonic() - began, fleet.store.standing()["trials_done"], exchanges


def main():
    with scratch() as home, Postgres() as server:
        one, four = (
            list(
                zip(
                    *(
                        study(home, server, cells, seed, 0.25, trials_per_task_per_condition=100)
                        for seed in SEEDS
                    ),
                    strict=True,
                )
            )
            for cells in (1, 4)
        )
        print(
            f"{len(SEEDS)} studies, 50% against 80%: {sum(one[1])} trials on one cell, {sum(four[1])} on "
            "four."
        )
        show("four cells' time, as a share of one's", sum(four[0]) / sum(one[0]), "", 1 / 3.5)
        show("their extra trials", 100 * (sum(four[1]) / sum(one[1]) - 1), "%", 10)
        show("a report and a lease, p99, four cells", 1000 * p99(list(chain(*four[2]))), "ms", 50)
        _, trials, exchanges = study(
            home, server, 50, 1, 5, trials_per_task_per_condition=150, stopping_rule="fixed"
        )
        assert trials == 300
        show("the same with 50 cells", 1000 * p99(exchanges), "ms", 50)
