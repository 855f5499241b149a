"""The public part of the plan: scenarios, rounds and start states. No secret enters it."""

import math
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from cellconsole.spec.model import plain_key
from cellconsole.spec.protocol import START_AXIS, Protocol, Ranges, Task, Values


def describe(values: Values) -> str:
    return ", ".join(str(value) if key == "name" else f"{key} {value}" for key, value in values.items())


@dataclass(frozen=True)
class Scenario:
    task: Task
    condition: Values

    @cached_property
    def label(self) -> str:
        return f"{self.task.name} ({describe(self.condition)})" if self.condition else self.task.name


class Schedule:
    """Each round visits every scenario for the same number of blocks.

    Tasks change before conditions do, and every other round runs backwards. That keeps changeovers of
    lighting and parts few, and evens out a steady drift between the scenarios.
    """

    def __init__(
        self, protocol: Protocol, budgets: Sequence[int] = (), dropped: Collection[str] = ()
    ) -> None:
        """`budgets` are the earlier ones, in trials per scenario. `dropped` tasks keep their numbers."""
        self.scenarios = [Scenario(task, each) for each in protocol.conditions for task in protocol.tasks]
        self.kept = [at for at, each in enumerate(self.scenarios) if each.task.name not in dropped]
        self.depth = protocol.trials_per_task_per_condition
        self._budgets = sorted({*budgets, self.depth})
        self.planned_depth = self._budgets[0]  # The rules are those of the first budget.
        self.planned_blocks = self.planned_depth * len(self.kept)
        self.visit = min(protocol.blocks_per_visit, self.planned_depth) if len(self.scenarios) > 1 else 1
        self._samples: dict[str, list[Values]] = {}

    def number(self, scenario: int, index: int) -> int:
        """The place, from 1, of a scenario's block `index` in the whole plan.

        A larger budget only appends.
        """
        begins = max((each for each in self._budgets if each <= index), default=0)
        ends = min(each for each in self._budgets if each > index)
        round_, within = divmod(index - begins, self.visit)
        length = min(self.visit, ends - begins - round_ * self.visit)
        stop = scenario if round_ % 2 == 0 else len(self.scenarios) - 1 - scenario
        return (begins + round_ * self.visit) * len(self.scenarios) + stop * length + within + 1

    def ends_round(self, blocks: int, most_in_one_scenario: int) -> bool:
        balanced = blocks == most_in_one_scenario * len(self.kept)
        return balanced and (most_in_one_scenario % self.visit == 0 or most_in_one_scenario in self._budgets)

    def round_ends(self, after: int) -> list[int]:
        """The counts of blocks, beyond `after`, at which the stop rule looks."""
        step, last = self.visit * len(self.kept), self.planned_blocks
        return [*range((after // step + 1) * step, last, step), last] if after < last else []

    def start_state(self, scenario: int, index: int) -> tuple[int, Values]:
        """The start state's number within its task, and its values."""
        task, condition = self.scenarios[scenario].task, self.scenarios[scenario].condition
        states, variant = task.start_states, plain_key(condition.get(START_AXIS, ""))
        if not states:
            return index + 1, {}
        if isinstance(states, dict):
            if variant == "nominal":
                return 1, {name: _between(ends, 0.5) for name, ends in states.items()}
            return index + 2, self._sampled(task.name, states)[index]
        if variant == "nominal":
            return 1, states[0]
        first = 1 if variant == "perturbed" and len(states) > 1 else 0
        chosen = first + index % (len(states) - first)
        return chosen + 1, states[chosen]

    def _sampled(self, task: str, ranges: Ranges) -> list[Values]:
        """Sobol points cover the ranges evenly at any length, so an early stop has seen all of them."""
        if task not in self._samples:
            from scipy.stats import qmc

            sequence = qmc.Sobol(len(ranges), rng=zlib.crc32(task.encode()))
            points = sequence.random_base2(math.ceil(math.log2(self.depth)))[: self.depth]
            self._samples[task] = [
                {
                    name: _between(ends, share)
                    for (name, ends), share in zip(ranges.items(), point, strict=True)
                }
                for point in points.tolist()
            ]
        return self._samples[task]


def _between(ends: tuple[float, float], share: float) -> float:
    """Rounded to between a hundredth and a thousandth of the range, which a person can still set."""
    low, high = ends
    rounded = round(low + share * (high - low), 2 - math.floor(math.log10(high - low)))
    return min(max(rounded, low), high) + 0.0
