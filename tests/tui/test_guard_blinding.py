"""The console shows that a task needs more blocks, and nothing of the order in them."""

import pytest

from cellconsole.session.allocation import Allocation
from tests.study.generalist import TASKS
from tests.tui.test_blinding import ODD, secrets, tickets_and_clocks_aside, transcript  # noqa: F401

pytestmark = pytest.mark.slow
# At this alpha the first round decides, five pairs to one. Block 10 is the second of the task that was lost.
PROTOCOL = {"tasks": TASKS[:6], "blocks_per_visit": 1, "trials_per_task_per_condition": 2, "alpha": 0.5}


async def test_nothing_shown_depends_on_the_order_in_the_guard_s_block(tmp_path):
    pair, strokes = secrets(2, same=range(1, 7), differ=[10]), []
    for block, task in enumerate(TASKS[:6], 1):
        winner = 0 if task == "cable" else 1
        strokes += ["s" if policy == winner else "f" for policy in Allocation(pair[0], 2).order(block, 0)]
    first, second = [
        await transcript(tmp_path / secret.decode(), secret, [*strokes, "s"], policies=ODD, **PROTOCOL)
        for secret in pair
    ]
    assert first == second
    assert "More blocks are needed on cable." in first[-3][0]
