"""The versions of a study's protocol: the original, and one for each amendment.

A policy or a task that an amendment removes keeps its place in the lists, so that no index changes.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cellconsole.session.schedule import Schedule
from cellconsole.spec.plan import Plan


@dataclass(frozen=True)
class Version:
    """The plan after some number of amendments."""

    written: Plan  # As its file has it.
    plan: Plan  # With whatever was left out put back in its place.
    schedule: Schedule
    budgets: tuple[int, ...]
    dropped: frozenset[str]  # Tasks.
    withdrawn: dict[int, int]  # By policy: how many blocks were complete when it was withdrawn.


def first_version(plan: Plan, rule_version: int, seed: str) -> Version:
    """The version that a study begins with. `seed` is its public seed for shuffling lists of start states.

    Rule version 1 does not shuffle them.
    """
    schedule = Schedule(plan.protocol, shuffle=seed if rule_version > 1 else None)
    budgets = (plan.protocol.trials_per_task_per_condition,)
    return Version(plan, plan, schedule, budgets, frozenset(), {})


def next_version(before: Version, written: Plan, blocks_done: int) -> Version:
    old, new = before.plan.protocol, written.protocol
    policies, tasks = {each.name: each for each in new.policies}, {each.name: each for each in new.tasks}
    protocol = new.model_copy(
        update={
            "policies": tuple(policies.get(each.name, each) for each in old.policies),
            "tasks": tuple(tasks.get(each.name, each) for each in old.tasks),
        }
    )
    plan = replace(before.plan, protocol=protocol)  # No amendment changes a rubric.
    dropped = frozenset(each.name for each in old.tasks if each.name not in tasks)
    left = {at: blocks_done for at, each in enumerate(old.policies) if each.name not in policies}
    budgets = (*before.budgets, new.trials_per_task_per_condition)
    schedule = Schedule(protocol, budgets, dropped, before.schedule.shuffle)
    return Version(written, plan, schedule, budgets, dropped, left | before.withdrawn)


def versioned(name: str, version: int) -> str:
    """The name under `frozen/` of a file of that version, counting the first as 0."""
    return f"amendment-{version}.{name}" if version else name


def photo_file(written: str) -> str:
    """The name under which the photo at that path is frozen."""
    return f"photo-{zlib.crc32(written.encode()):08x}.jpg"


def picture_key(task: str, source: str) -> str:
    """A name for a picture in a rubric, to use as its path.

    `task` is empty for the rubric that tasks share.
    """
    return f"{task}\n{source}"


def latest(names: Sequence[str], name: str) -> str | None:
    """Of the frozen files, the newest version of this one."""
    return next((each for each in reversed(names) if each.partition(".")[2] == name or each == name), None)
