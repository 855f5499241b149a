"""The interface of a question: one thing that a protocol asks of the trials, such as which policy is better.

The study, status, results, gate, plan and report use questions only through this interface.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

from cellconsole import RULE_VERSION
from cellconsole.session.events import Verdict
from cellconsole.session.schedule import Schedule
from cellconsole.session.status import CanaryState, Course, Gauge, Pair
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.terms import SafetyKind
from cellconsole.study.doubts import Doubt
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import Forecast, Outlook
from cellconsole.study.shapes import Finding, Qualification, Results
from cellconsole.study.tally import Tally
from cellconsole.util.document import Part, Section, Statement


@dataclass(frozen=True)
class Departure:
    """Why a policy left a study."""

    kind: str  # As `left` gives it in the JSON.
    why: str  # It completes "It left, because ...".


@dataclass
class Counts:
    """What a study has seen so far. Its questions read this, and only the study changes it."""

    protocol: Protocol
    schedule: Schedule
    rule_version: int = RULE_VERSION
    questions: list["Question"] = field(default_factory=list)
    # By block number: the question that has kept that block for itself.
    owners: dict[int, "Question"] = field(default_factory=dict)
    # These two and the tallies leave out the blocks that a question has kept to itself.
    blocks_done: int = 0
    blocks_in: Counter[int] = field(default_factory=Counter)  # By scenario.
    # By scenario: the blocks of its budget that have run, including those that a question kept.
    spent: Counter[int] = field(default_factory=Counter)
    departures: dict[int, Departure] = field(default_factory=dict)  # By policy.
    halted: bool = False  # For safety.
    # The safety events of every attempt and between episodes, even in unfinished blocks. They are not split
    # by policy.
    safety_events: Counter[SafetyKind] = field(default_factory=Counter)
    totals: list[Tally] = field(init=False)  # By policy.
    by_scenario: list[list[Tally]] = field(init=False)  # By policy, and then by scenario.

    def __post_init__(self) -> None:
        self.policies = range(len(self.protocol.policies))
        self.names = [policy.name for policy in self.protocol.policies]
        self.totals = [Tally() for _ in self.policies]
        self.by_scenario = [[Tally() for _ in self.schedule.scenarios] for _ in self.policies]

    @property
    def present(self) -> list[int]:
        """The policies that have not left."""
        return [policy for policy in self.policies if policy not in self.departures]

    @property
    def unfinished(self) -> list[int]:
        """The scenarios whose budget is not spent."""
        return [at for at in self.schedule.kept if self.spent[at] < self.schedule.depth]


@dataclass(frozen=True)
class Ranking:
    """The policies in the order, and under the labels, that the console shows."""

    labels: Mapping[int, str]  # By policy, best first: a rank such as "leading", or the name if `named`.
    named: bool
    unanswered: bool  # Whether a row shows a question that ended with no answer.


@dataclass(frozen=True, kw_only=True)
class PanelPart:
    """What a question adds to the console's figures. Unless the display is open, it must reveal no policy."""

    gauges: list[Gauge] = field(default_factory=list)
    courses: list[Course] = field(default_factory=list)
    pair: Pair | None = None
    comparisons_open: int = 0


@dataclass(frozen=True, kw_only=True)
class Announcement:
    """What a question says at the top of the console. None leaves the usual words."""

    headline: str | None = None
    explanation: str | None = None
    addition: str = ""  # A sentence after the explanation, whichever question gave that.
    canary: CanaryState | None = None


class Question(ABC):
    """One kind of question, with its rule, wording and forecast. One instance covers every policy.

    A new kind must implement the abstract methods. The others have defaults that suit most.
    """

    kind: ClassVar[str]
    # Whether it can show that a candidate is good. A screen and a canary can only find harm.
    can_pass: ClassVar[bool]
    # Whether it compares candidates with the first policy. Otherwise it judges each against a fixed
    # threshold.
    has_baseline: ClassVar[bool]
    # Whether any figure by policy would tell the operator who has just run.
    hides_policies: ClassVar[bool] = False

    def __init__(self, counts: Counts) -> None:
        self.counts, self.protocol, self.schedule = counts, counts.protocol, counts.schedule

    @staticmethod
    @abstractmethod
    def is_asked(protocol: Protocol) -> bool: ...

    # Running the study.

    @abstractmethod
    def add(self, block: Block) -> None:
        """Take in a complete block. `counts` already includes it, unless this question `keeps` it."""

    @abstractmethod
    def needed(self) -> list[int]:
        """The scenarios in which it still needs blocks. Those blocks go to every question."""

    def needed_for_itself(self) -> list[int]:
        """The scenarios in which it needs blocks that only it will use. They run before any others.

        Such a block is logged with this question's kind as its `owner`, and uses up its scenario's budget.
        """
        return []

    def keeps(self, block: Block) -> bool:
        """Whether a complete block is this question's alone, and so stays out of the overall figures."""
        return block.owner == self.kind

    def add_harms(self, block: Block) -> None:
        """Take in the safety events and voids of a block that another question has kept, and nothing else."""
        return

    def dismissed(self) -> Mapping[int, Departure]:
        """The policies that need run no more. Each leaves for good, unless a question `needs_policy` it."""
        return {}

    def needs_policy(self, policy: int) -> bool:
        """Whether a policy that has been dismissed must stay all the same."""
        return False

    def resting(self) -> Collection[int]:
        """The policies that are to sit out the next block, without leaving the study."""
        return ()

    def settle(self) -> None:
        """Close any test that can get no more blocks, because a policy has left or the budget is spent."""
        return

    def decision(self) -> Verdict | None:
        """The study's decision once no blocks are needed. With None from every question, it is `complete`."""
        return None

    def favours(self, policy: int) -> bool:
        """Whether its `findings` would pass that candidate. It is called once it needs no more blocks."""
        return True

    def has_failed_the_candidate(self) -> bool:
        """Whether the candidate has already failed, so that the gate need not wait for the last blocks."""
        return False

    # The masked view. Nothing here may tell the operator which policy is which.

    def merit(self, policy: int) -> float | None:
        """The number by which the console ranks this policy. None ranks it by its success rate."""
        return None

    def standings(self, policy: int) -> Counter[str]:
        """For a policy's row on the console: how many scenarios it has passed, failed and so on."""
        return Counter()

    def panel(self, ranking: Ranking) -> PanelPart:
        return PanelPart()

    def announcement(self, decision: Verdict, ranking: Ranking | None) -> Announcement:
        """Its words for the top of the console.

        `ranking` is None if the display shows nothing by policy. The words must then not depend on the secret
        order.
        """
        return Announcement()

    # The results, once unblinded.

    def fill(self, results: Results) -> Results:
        """Return the results with this question's figures added, for the JSON."""
        return results

    def qualifications(self, results: Results, with_voids_as_failures: Self) -> Iterator[Qualification]:
        """Each way in which voids or later trials contradict its answer.

        `with_voids_as_failures` is this same question, replayed with every void counted as a failure.
        """
        return iter(())

    @abstractmethod
    def verdict(self, results: Results) -> Iterator[Statement]:
        """Its answer in words."""

    @abstractmethod
    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        """How it came out for one candidate. The gate needs every one of them passed."""

    def doubts(self, results: Results) -> Iterator[Doubt]:
        """Reasons of its own not to rely on a finding that passed."""
        return iter(())

    def sections(self, results: Results) -> list[Section]:
        """Its figures and charts, for the results and the report."""
        return []

    def summary_to_sign(self, results: Results, candidate: str) -> list[Part]:
        """Its part of a report's first page. Where no question has one, there is no such page."""
        return []

    @abstractmethod
    def method(self) -> tuple[str, str]:
        """The name of its rule and how that works, for the report's record."""

    # The plan, before the first trial.

    @abstractmethod
    def forecast(self, minutes_per_trial: float) -> Forecast:
        """What it can show at the rates under the protocol's `planning`."""

    def outlook(self) -> Outlook | None:
        """Only the `outlook` of its forecast, with the baseline's rate first. Override it if that is slow."""
        return self.forecast(1).outlook
