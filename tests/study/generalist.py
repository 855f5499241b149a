"""Whole studies of a generalist, simulated in memory with the real questions and schedule."""

from cellconsole.spec.protocol import Protocol
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.questions.task_guard.question import TaskGuard
from cellconsole.study.shapes import Results
from cellconsole.study.study import Study
from tests.sessions import TWO

TASKS = ["tray", "lid", "cable", "drawer", "peg", "cloth", "bin", "screw"]


def generalist(**keys):
    return Protocol(
        **{"name": "s", "policies": TWO, "tasks": TASKS, "trials_per_task_per_condition": 20} | keys
    )


def simulated(protocol, rates, rng):
    """The guard's slices after one study. `rates(scenario)` gives each policy's chance of success."""
    study = Study(protocol)
    while needed := study.needed:
        number, scenario = min((study.schedule.number(at, study.spent[at]), at) for at in needed)
        chances, owner = rates(study.schedule.scenarios[scenario]), study.next_owner
        trials = {policy: Trial(rng.random() < chance) for policy, chance in enumerate(chances)}
        study.add(Block(number, scenario, trials, owner=owner and owner.kind))
    blank = Results(
        name="s",
        decision=study.decision,
        stopping_rule="",
        alpha=0.05,
        max_pairs=0,
        policies=[],
        comparisons=[],
    )
    return study, study.question(TaskGuard).fill(blank).task_guard[0].slices
