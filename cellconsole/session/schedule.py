"""The public part of the plan: scenarios, rounds and start states. No secret enters it."""

import hashlib
import math
import zlib
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import count

from cellconsole.spec.model import plain_key
from cellconsole.spec.protocol import START_AXIS, Protocol
from cellconsole.spec.task import Ranges, Task, Values

Place = tuple[int, int, int]  # A block's number, its scenario, and its index in that scenario.


def describe(values: Values) -> str:
    return ", ".join(str(value) if key == "name" else f"{key} {value}" for key, value in values.items())


@dataclass(frozen=True)
class Scenario:
    """One task under one condition."""

    task: Task
    condition: Values

    @cached_property
    def label(self) -> str:
        return f"{self.task.name} ({describe(self.condition)})" if self.condition else self.task.name


class Schedule:
    """The planned order of a study's blocks, and each block's start state.

    Each round visits every scenario for the same number of blocks. Tasks change before conditions do, and
    every other round runs backwards. That keeps changeovers of lighting and parts few, and evens out a steady
    drift between the scenarios.

    A list of start states is run in passes, each state once before any repeats. Each pass is shuffled, so a
    study has seen a random sample wherever it stops. If a task keeps its listed order, only a whole pass is a
    fair sample, so the rules look only at the end of one.
    """

    def __init__(
        self,
        protocol: Protocol,
        budgets: Sequence[int] = (),
        dropped: Collection[str] = (),
        shuffle: str | None = "",
    ) -> None:
        """`budgets` are those before any amendment raised it, in trials per scenario.

        `dropped` tasks get no more blocks, but keep their numbers. `shuffle` is the study's public seed for
        its passes. None keeps every list in its order.
        """
        self.shuffle = shuffle
        self.scenarios = [Scenario(task, each) for each in protocol.conditions for task in protocol.tasks]
        self.kept = [at for at, each in enumerate(self.scenarios) if each.task.name not in dropped]
        self.depth = protocol.trials_per_task_per_condition
        # The numbers that are kept for the blocks of a race, which come first. It seldom uses them all.
        self.reserved = protocol.race.trials // 2 if protocol.race else 0
        self._budgets = sorted({*budgets, self.depth})
        self.planned_depth = self._budgets[0]  # The rules are those of the first budget.
        self.planned_blocks = self.planned_depth * len(self.kept)
        # The blocks of each scenario after which every list under `order: listed` is at the end of a pass.
        self.pass_length = self._pass_length(self.kept)
        # Dropped tasks count here too, so that dropping one changes no block's number.
        visit = _fitted(
            protocol.blocks_per_visit, self._pass_length(range(len(self.scenarios))), self.planned_depth
        )
        self.visit = visit if len(self.scenarios) > 1 else 1
        self.look_step = math.lcm(self.visit, self.pass_length)  # In blocks of each scenario.
        self._samples: dict[str, list[Values]] = {}

    def _pass_length(self, scenarios: Sequence[int]) -> int:
        in_order = (at for at in scenarios if self.scenarios[at].task.order == "listed")
        return math.lcm(*(len(self.states_in_a_pass(at)) for at in in_order))

    def keeps_listed_order(self, task: Task) -> bool:
        return task.order == "listed" or self.shuffle is None

    def states_in_a_pass(self, scenario: int) -> range:
        """The numbers, from 1, of the listed start states that a scenario goes through."""
        listed = len(self.scenarios[scenario].task.listed_states)
        variant = plain_key(self.scenarios[scenario].condition.get(START_AXIS, ""))
        first = 2 if variant == "perturbed" and listed > 1 else 1
        return range(first, (min(listed, 1) if variant == "nominal" else listed) + 1)

    def index_of(self, scenario: int, number: int) -> int:
        """Which of its scenario's blocks has that number, counting from 0. It is the inverse of `number`."""
        return bisect_left(range(self.depth), number, key=partial(self.number, scenario))

    def number(self, scenario: int, index: int) -> int:
        """The block number, from 1, of a scenario's block `index`. Raising the budget changes no number."""
        begins = max((each for each in self._budgets if each <= index), default=0)
        ends = min(each for each in self._budgets if each > index)
        round_, within = divmod(index - begins, self.visit)
        length = min(self.visit, ends - begins - round_ * self.visit)
        stop = scenario if round_ % 2 == 0 else len(self.scenarios) - 1 - scenario
        earlier = self.reserved + (begins + round_ * self.visit) * len(self.scenarios)
        return earlier + stop * length + within + 1

    def ends_round(self, blocks: int, most_in_one_scenario: int) -> bool:
        """Whether the rules may look: every scenario has had as many blocks, and a round is over."""
        balanced = blocks == most_in_one_scenario * len(self.kept)
        due = most_in_one_scenario % self.look_step == 0 or most_in_one_scenario in self._budgets
        return balanced and due

    def round_ends(self, after: int) -> list[int]:
        """The counts of blocks, beyond `after`, at which the stop rule looks."""
        step, last = self.look_step * len(self.kept), self.planned_blocks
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
        order: Sequence[int] = self.states_in_a_pass(scenario)
        passes, within = divmod(index, len(order))
        if not self.keeps_listed_order(task):
            order = _shuffled(order, f"{self.shuffle}/{task.name}/{passes}")
        return order[within], states[order[within] - 1]

    def _sampled(self, task: str, ranges: Ranges) -> list[Values]:
        """Start states for a task with ranges.

        Sobol points cover the ranges evenly however early it stops.
        """
        if task not in self._samples:
            from scipy.stats import qmc

            sequence = qmc.Sobol(len(ranges), rng=zlib.crc32(task.encode()))
            size = self.depth + self.reserved
            points = sequence.random_base2(math.ceil(math.log2(size)))[:size]
            self._samples[task] = [
                {
                    name: _between(ends, share)
                    for (name, ends), share in zip(ranges.items(), point, strict=True)
                }
                for point in points.tolist()
            ]
        return self._samples[task]


def _fitted(visit: int, pass_length: int, most: int) -> int:
    """The blocks per visit, raised from `visit` until rounds and passes line up, at most to `most`."""
    return next(
        n for n in count(min(visit, most)) if pass_length % n == 0 or n % pass_length == 0 or n == most
    )


@lru_cache(maxsize=1024)
def _shuffled(states: range, seed: str) -> tuple[int, ...]:
    """The states sorted by a hash, which gives the same order on every PC and in every version of Python."""
    return tuple(sorted(states, key=lambda state: hashlib.sha256(f"{seed}/{state}".encode()).digest()))


def _between(ends: tuple[float, float], share: float) -> float:
    """The value that share of the way through a range, rounded so that a person can set it.

    The rounding step is between a hundredth and a thousandth of the range.
    """
    low, high = ends
    rounded = round(low + share * (high - low), 2 - math.floor(math.log10(high - low)))
    return min(max(rounded, low), high) + 0.0
