"""Kill a fleet's cells, crash its PostgreSQL server and cut its links, and then replay the verdict."""

import random
import time
from collections import Counter
from contextlib import ExitStack
from multiprocessing import get_context
from types import SimpleNamespace

from cellconsole.archive.verify.fleet import verify_fleet
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from tests.fleet.cells import Fleet
from tests.fleet.headless import run_cell
from tests.fleet.postgres import Postgres
from tests.stacks.links import Relay
from tests.torture.size import scaled

CELLS = 3


def _cell(*arguments):
    process = get_context("forkserver").Process(target=run_cell, args=arguments)
    process.start()
    return process


def torture(home, server, seed, blocks):
    draw, counts = random.Random(seed), Counter()
    keys = {"trials_per_task_per_condition": blocks, "stopping_rule": "fixed"}
    fleet = Fleet(home, server.new_database(), lease_seconds=1, **keys)
    with ExitStack() as stack:
        relays = [Relay(server.port) for _ in range(CELLS)]
        jobs = [
            (home / f"cell-{n}", fleet.url.replace(str(server.port), str(relay.port)), seed, 0.1 * (n + 1))
            for n, relay in enumerate(relays)
        ]
        cells = [_cell(*job) for job in jobs]
        stack.callback(lambda: [each.kill() for each in cells] + [each.close() for each in relays])
        while any(each.is_alive() for each in cells):
            time.sleep(draw.uniform(0.1, 0.8))
            at, fault = (
                draw.randrange(CELLS),
                draw.choice(["kills"] * 4 + ["links cut"] * 4 + ["server crashes"]),
            )
            assert all(each.exitcode in (None, 0) for each in cells)
            if not cells[at].is_alive():
                continue
            counts[fault] += 1
            if fault == "kills":
                cells[at].kill()
                cells[at].join()
                time.sleep(draw.choice([0, 0, 0, 1.5]))
                cells[at] = _cell(*jobs[at])
            elif fault == "links cut":
                relays[at].cut = True
                time.sleep(draw.choice([0.05, 0.05, 0.05, 1.5]))
                relays[at].cut = False
            else:
                server.crash()
                server.start()
    fleet.store.database.close()
    folders = [Folder(job[0]) for job in jobs]
    fleet.cells = [SimpleNamespace(session=Session(each)) for each in folders]
    found = fleet.results()  # It compares the database's verdict with that of the folders alone.
    wins = [
        sum(random.Random(f"{seed}/{n + 1}/{slot}").random() < rate for n in range(blocks))
        for slot, rate in ((1, 0.5), (2, 0.8))
    ]
    assert [(each.successes, each.trials) for each in found.policies] == [(won, blocks) for won in wins]
    assert verify_fleet(fleet.store.read()[0], fleet.store.heads(), folders).problems == []
    return counts + Counter(
        {"blocks": blocks, "blocks run again elsewhere": sum("later run" in d.text for d in found.deviations)}
    )


def run(home, seed, studies=12, blocks=100):
    get_context("forkserver").set_forkserver_preload(["tests.fleet.headless", "psycopg"])
    with Postgres() as server:
        return sum(
            (torture(home / str(n), server, seed + n, blocks) for n in range(scaled(studies))), Counter()
        )
