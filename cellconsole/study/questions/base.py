"""What every kind of question is. The study, the status, the results and the gate know no more of one."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

from cellconsole import RULE_VERSION
from cellconsole.session.schedule import Schedule
from cellconsole.session.status import Gauge
from cellconsole.spec.protocol import Protocol
from cellconsole.study.outcomes import Block
from cellconsole.study.shapes import Finding, Qualification, Results
from cellconsole.study.tally import Tally


@dataclass
class Counts:
    """What a study has seen so far. Its questions read this, and only the study changes it."""

    protocol: Protocol
    schedule: Schedule
    rule_version: int = RULE_VERSION
    blocks_done: int = 0
    blocks_in: Counter[int] = field(default_factory=Counter)  # By scenario.
    departures: dict[int, str] = field(default_factory=dict)  # Why each policy left.
    halted: bool = False  # For safety.
    totals: list[Tally] = field(init=False)
    by_scenario: list[list[Tally]] = field(init=False)

    def __post_init__(self) -> None:
        self.policies = range(len(self.protocol.policies))
        self.names = [policy.name for policy in self.protocol.policies]
        self.totals = [Tally() for _ in self.policies]
        self.by_scenario = [[Tally() for _ in self.schedule.scenarios] for _ in self.policies]

    @property
    def present(self) -> list[int]:
        return [policy for policy in self.policies if policy not in self.departures]

    @property
    def unfinished(self) -> list[int]:
        """The scenarios whose budget is not spent."""
        return [each for each in self.schedule.kept if self.blocks_in[each] < self.schedule.depth]


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """How a question is likely to come out, before the first trial."""

    question: str
    assuming: str
    chance: float  # That it comes out for the candidate.
    mean_blocks: float
    hours: float = 0.0
    warning: str | None = None


class Question(ABC):
    """One kind of question, for all the policies of whom a protocol asks it."""

    kind: ClassVar[str]

    def __init__(self, counts: Counts) -> None:
        self.counts, self.protocol, self.schedule = counts, counts.protocol, counts.schedule

    @staticmethod
    @abstractmethod
    def is_asked(protocol: Protocol) -> bool: ...

    @abstractmethod
    def add(self, block: Block) -> None:
        """Take in a complete block. The counts have it already."""

    @abstractmethod
    def needed(self) -> list[int]:
        """The scenarios of which it still needs blocks."""

    def settle(self) -> None:
        """Close whatever can get no more blocks, since a policy has left or the budget is spent."""
        return

    def needs_policy(self, policy: int) -> bool:
        """Whether a policy that has been beaten must stay all the same."""
        return False

    def standings(self, policy: int) -> Counter[str]:
        """For a policy's row on the console. They must not tell which policy the row is."""
        return Counter()

    def gauges(self, labels: Mapping[int, str], *, named: bool) -> list[Gauge]:
        """How near each open part is to its answer. Unless `named`, they must not tell the policies apart."""
        return []

    @abstractmethod
    def fill(self, results: Results) -> Results:
        """The results with its own part."""

    @abstractmethod
    def qualifications(self, results: Results, harsh: Self) -> Iterator[Qualification]:
        """`harsh` has been given the same blocks with voids counted as failures."""

    @abstractmethod
    def verdict(self, results: Results) -> Iterator[str]: ...

    @abstractmethod
    def findings(self, results: Results, candidate: str) -> Iterator[Finding]: ...

    @abstractmethod
    def outlooks(self) -> Iterator[Outlook]:
        """From the protocol's `planning`."""
