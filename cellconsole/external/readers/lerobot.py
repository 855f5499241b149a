"""LeRobot's `eval_info.json`, which has a list of successes for each task."""

import json
from dataclasses import replace

from cellconsole.util.errors import InputError
from cellconsole.util.tables.records import memory_table
from cellconsole.util.tables.table import Table


def is_eval_info(name: str, table: Table) -> bool:
    return name.rpartition(".")[2] == "per_task" and "metrics.successes" in table.header


def episodes(tasks: Table) -> Table:
    """One row for each episode, with its seed if the file has it."""
    rows = []
    try:
        for row in tasks:
            task = dict(zip(tasks.header, row.cells, strict=True))
            name, details = f"{task['task_group']} {task['task_id']}", task.get("metrics.per_episode")
            seeds = {at: {"seed": one.get("seed")} for at, one in enumerate(json.loads(details or "[]"))}
            policy = {"policy": task["policy"]} if "policy" in task else {}
            rows += [
                policy | {"task": name, "episode": episode, "success": success} | seeds.get(episode, {})
                for episode, success in enumerate(json.loads(task["metrics.successes"]))
            ]
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(
            f"{tasks.path} is not a whole eval_info.json. "
            "Each entry of per_task needs task_group, task_id and metrics.successes."
        ) from None
    return replace(memory_table(rows, str(tasks.path)), form="JSON")
