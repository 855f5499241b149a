"""A protocol for the policies that a screen left."""

import json
from math import ceil
from pathlib import Path

from cellconsole.external.screening.results import Screened
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.yamlfile import Source, load
from cellconsole.util.errors import InputError
from cellconsole.util.text import inert

_BLOCKS = 100  # Over all scenarios, unless the user says otherwise.


def protocol_text(found: Screened, path: Path, trials: int | None) -> str:
    """No slot is guessed: a wrong one would run another program on the robot."""
    tasks, conditions = found.tasks or ["task"], found.conditions
    trials = trials or ceil(_BLOCKS / len(tasks) / max(len(conditions), 1))
    lines = [
        "# Policies that a screen in simulation did not reject. It certified none of them.",
        "format: 1",
        f"name: {_quoted(path.stem)}",
        "policies:                    # The first is the baseline. Give each its slot, command or url.",
        *(f"  - name: {_quoted(name)}" for name in found.remaining),
        "tasks:                       # Give each its instruction, time_limit and start_states.",
        *(f"  - name: {_quoted(name)}" for name in tasks),
        *(["conditions:"] if conditions else []),
        *(f"  - {_quoted(name)}" for name in conditions),
        f"trials_per_task_per_condition: {trials}   # Per policy: the most that will be run.",
        "stopping_rule: sequential",
    ]
    if len(found.remaining) > 2:
        used, other = ("against_baseline", "all_pairs")[:: 1 if found.baseline else -1]
        lines.append(f"comparisons: {used}   # Or: {other}.")
    text = "\n".join([*lines, ""])
    try:
        load(Source(path, text.encode()), Protocol)
    except InputError as error:
        raise InputError(
            f"The protocol would not load, so it was not written. Lower --trials, screen fewer tasks or "
            f"shorten the names.\n{error}"
        ) from None
    return text


def _quoted(name: str) -> str:
    return json.dumps(inert(name), ensure_ascii=False)
