"""Cells of unlike speed and difficulty, in which failures take longer, keep false winners within alpha."""

import heapq
import json
import random

import pytest
from scipy.stats import binom

from cellconsole.fleet.shared import Charter, Lease, Snapshot, encoded
from cellconsole.fleet.study import SharedStudy
from cellconsole.study.outcomes import Block, Trial

pytestmark = pytest.mark.slow

CELLS = [(1, 0.9), (1.5, 0.6), (3, 0.5), (6, 0.3)]  # Seconds for a success, and the success rate.
PROTOCOL = {"name": "s", "policies": ["a", "b"], "tasks": ["t"], "trials_per_task_per_condition": 30}
CHARTER = Charter(
    name="s",
    id="s",
    lease_seconds=1,
    rule_version=1,
    files=encoded({"protocol.yaml": json.dumps(PROTOCOL).encode()}),
)


def decision(draw):
    """The policies are equally good, but one fails quickly and the other slowly."""
    shared, leases, running, blocks = SharedStudy(Snapshot(charter=CHARTER)), {}, [], iter(range(1, 31))

    def begin(now, cell):
        if shared.decision == "continue" and (number := next(blocks, None)):
            seconds, rate = CELLS[cell]
            won = [draw.random() < rate for _ in range(2)]
            took = seconds * ((1 if won[0] else 40) + (1 if won[1] else 2))
            block = Block(number, 0, dict(enumerate(map(Trial, won))))
            heapq.heappush(running, (now + took, number, cell, block))

    for cell in range(len(CELLS)):
        begin(0, cell)
    while running:
        now, number, cell, block = heapq.heappop(running)
        lease = Lease(cell=str(cell), number=number, block=number, run=block, complete=True)
        leases[lease.key] = lease
        shared.update(Snapshot(charter=CHARTER, leases=dict(leases)))
        begin(now, cell)
    assert [block.number for block in shared.study.blocks] == list(range(1, len(leases) + 1))
    return shared.decision


def false_winners(runs):
    draw = random.Random(1)
    return sum(decision(draw) == "difference" for _ in range(runs))


def test_false_winners_stay_within_alpha():
    assert false_winners(600) <= binom.ppf(0.99, 600, 0.05)
