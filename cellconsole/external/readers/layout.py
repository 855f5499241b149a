"""A table's shape, and what each of its columns is for."""

from dataclasses import dataclass, field
from typing import Literal

FEW_VALUES = 12  # Of a column that sorts trials into groups.


@dataclass(kw_only=True)
class Layout:
    """Columns, by their places."""

    shape: Literal["trials", "wide", "counts", "duels"]
    policy: list[int] = field(default_factory=list)  # For duels, both sides. Otherwise they make one name.
    outcome: list[int] = field(default_factory=list)  # For trials, they must agree. Or cells such as 14/30.
    names: list[str] = field(default_factory=list)  # The policy of each outcome column, if each has one.
    tasks: list[str] = field(default_factory=list)  # Or the task of each.
    counts: dict[str, int] = field(default_factory=dict)
    preference: list[int] = field(default_factory=list)
    task: list[int] = field(default_factory=list)
    condition: list[int] = field(default_factory=list)
    pair: list[int] = field(default_factory=list)
    # The rest give no trial its labels or its outcome.
    marks: list[int] = field(default_factory=list)  # They say that a row is no trial.
    where: dict[int, list[str]] = field(default_factory=dict)  # The values that --where keeps.
    number: list[int] = field(default_factory=list)  # The trial's.
    batch: list[int] = field(default_factory=list)  # Its seed, run or day.
    unread: list[int] = field(default_factory=list)  # Others whose values recur.
    ignored: list[int] = field(default_factory=list)

    @property
    def used(self) -> set[int]:
        labels = {*self.policy, *self.task, *self.condition, *self.pair}
        return labels | {*self.outcome, *self.counts.values(), *self.preference}
