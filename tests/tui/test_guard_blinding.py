"""The console shows that a task needs more blocks, and nothing of the order in them."""

import json
import re

import pytest

from cellconsole.runner.steps import Step
from cellconsole.session.allocation import Allocation
from tests.rig import Rig
from tests.screen import console, text
from tests.study.generalist import TASKS
from tests.tui.test_blinding import CLOCKS, ODD, secrets, tickets_and_clocks_aside  # noqa: F401

pytestmark = pytest.mark.slow
# At this alpha the first round decides, five pairs to one. Block 10 is the second of the task that was lost.
PROTOCOL = {"tasks": TASKS[:6], "blocks_per_visit": 1, "trials_per_task_per_condition": 2, "alpha": 0.5}


async def inside_the_guard_s_block(folder, secret):
    """The screen and the status after that block's first trial."""
    with Rig(folder, secret=secret, policies=ODD, **PROTOCOL) as rig:
        async with console(rig, size=(160, 48)) as keys:
            for block, task in enumerate(TASKS[:6], 1):
                await keys.at(Step.CHANGEOVER)
                await keys.press("enter")
                for policy in Allocation(secret, 2).order(block, 0):
                    await keys.trial("s" if (policy == 0) == (task == "cable") else "f")
            await keys.at(Step.CHANGEOVER)
            await keys.press("enter")
            await keys.trial("s")
            await keys.at(Step.RESET)
            await keys.settle()
            shown = re.sub(r"\b[2-9A-Z]{3}-[2-9A-Z]{2}\b|\d+\.\d s", "", text(keys.app))
            status = json.loads(rig.folder.status.read_text())
    return shown, {key: value for key, value in status.items() if key not in CLOCKS}


async def test_nothing_shown_depends_on_the_order_in_the_guard_s_block(tmp_path):
    pair = secrets(2, same=range(1, 7), differ=[10])
    first, second = [await inside_the_guard_s_block(tmp_path / secret.decode(), secret) for secret in pair]
    assert first == second
    assert "More blocks are needed on cable." in first[0] and "block 10" in first[0]
