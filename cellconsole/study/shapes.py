"""The unblinded results, in the shape that `results --json` prints. Differences are `a` minus `b`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from cellconsole.stats import Interval, fisher_exact, mcnemar_exact, wilson
from cellconsole.study.doubts import Doubt
from cellconsole.study.race_shapes import RaceResult
from cellconsole.study.slice_shapes import GuardResult, WeakSpot
from cellconsole.util.document import Statement
from cellconsole.util.jsonable import NOT_IN_JSON, Jsonable

# The significance level of warnings. It is not the protocol's alpha, so a stricter alpha cannot silence them.
BEYOND_CHANCE = 0.05
LaterPairs = Literal["lead_not_held", "late_lead"]


@dataclass(frozen=True, kw_only=True)
class Rate:
    name: str
    successes: int
    trials: int
    wilson: Interval


@dataclass(frozen=True, kw_only=True)
class Share:
    count: int
    of: int
    wilson: Interval


@dataclass(frozen=True, kw_only=True)
class PolicyResult(Rate):
    letters: str = ""  # Policies that share a letter were not shown to differ.
    interventions: dict[str, int] = field(default_factory=dict)
    failure_modes: dict[str, int] = field(default_factory=dict)
    severities: dict[str, int] = field(default_factory=dict)
    answers: dict[str, Share] = field(default_factory=dict)  # Graders' yeses, by the rubric's question.
    voids: int = 0
    mean_progress: float | None = None
    progress_interval: Interval | None = None  # Anytime-valid.
    median_seconds_to_success: float | None = None
    median_seconds_interval: Interval | None = None  # None with under six successes.
    successes_per_hour: float | None = None  # Of robot time, failures included.
    successes_per_hour_interval: tuple[float, float | None] | None = None
    success_seconds: list[float] = field(default_factory=list)  # Sorted. Given where time is at issue.
    checkpoint: str | None = None
    settings: str | None = None
    sha256: str | None = None
    sha256_checked: bool = False  # False where the protocol only declared it.
    left: str | None = None
    left_after_blocks: int | None = None
    screen: str | None = None
    critical_failures: int = 0  # In every attempt, also one that was set aside. `severities` has the trials'.
    rerouted: bool = False  # An amendment changed its slot, command or address after trials had begun.


@dataclass(frozen=True, kw_only=True)
class Gap:
    """A harm in the pairs of one comparison: its counts, and the pairs in which each policy had more."""

    count_a: int
    count_b: int
    worse_a: int
    worse_b: int
    p: float

    def mirrored(self) -> "Gap":
        return Gap(
            count_a=self.count_b, count_b=self.count_a, worse_a=self.worse_b, worse_b=self.worse_a, p=self.p
        )


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: str
    b: str
    pairs: int
    both: int
    only_a: int
    only_b: int
    neither: int
    mcnemar_p: float  # On success.
    difference: float
    difference_interval: Interval
    anytime_interval: Interval | None = None  # Given after an early stop.
    wins_a: int  # On the primary endpoint.
    wins_b: int
    wins_p: float
    alpha: float
    closed_by: str | None = None
    closed_at: int | None = None
    wins_at_close: tuple[int, int] | None = None  # a's and b's. The other counts cover every pair.
    winner: str | None = None
    stopped_at: int | None = None
    interventions: Gap | None = None
    grave_failures: Gap | None = None  # Major or critical.
    critical_failures: Gap | None = None
    different_risk: bool = False
    voids: Gap | None = None  # Those after the start. None where the records have no such thing.
    path: list[tuple[int, int, int | None]] = field(default_factory=list)  # Pairs, b's lead, boundary.
    extension: "Extension | None" = None

    @property
    def any_winner(self) -> str | None:
        """The winner within the planned budget, or else in the pairs that an amendment added."""
        return self.extension.winner if self.extension else self.winner

    @property
    def later_pairs(self) -> LaterPairs | None:
        if self.closed_at is None or self.pairs <= self.closed_at or self.extension:
            return None
        side = -1 if self.winner == self.b else 1
        won, lost = (self.wins_a, self.wins_b)[::side]
        return against_the_stop(won, lost, self.alpha, winner=self.winner is not None)


@dataclass(frozen=True, kw_only=True)
class Extension:
    """A second verdict, from pairs beyond the planned budget, by an anytime-valid interval."""

    pairs: int
    interval: Interval  # For a comparison, b's share of the wins. For no worse, the candidate's gain.
    standing: str  # `open`, `shown` or `not_shown`.
    winner: str | None = None


@dataclass(frozen=True, kw_only=True)
class NoWorseResult:
    baseline: str
    candidate: str
    margin: float
    standing: Literal["open", "no_worse", "not_shown"]
    stopped_at: int | None  # The pair at which the rule decided, either way.
    closed_by: str | None = None
    alpha: float
    exact: bool  # False where the budget is so large that the betting rule decides.
    baseline_rate: Rate  # These and the rest cover every pair that the two ran.
    candidate_rate: Rate
    only_baseline: int
    only_candidate: int
    difference_interval: Interval  # The candidate's rate less the baseline's.
    harms: list[Gap] = field(default_factory=list)  # Interventions, grave and critical failures. a: baseline.
    different_risk: bool = False  # The candidate did more harm than chance explains.
    voids: Gap | None = None
    extension: Extension | None = None

    @property
    def shown(self) -> bool:
        """Whether it passed, within the planned budget or beyond it."""
        return self.standing == "no_worse" or (
            self.extension is not None and self.extension.standing == "shown"
        )


@dataclass(frozen=True, kw_only=True)
class Finding:
    """How one question came out for one policy, for a gate."""

    question: str
    subject: str
    standing: str
    passed: bool
    reason: str
    # True if the rule decided against the policy. Not passing can also mean that the rule never decided.
    against: bool = field(default=False, metadata=NOT_IN_JSON)
    # True if only the doubt `voids` keeps it from passing, so that it passes once a person accepts that.
    but_for_voids: bool = field(default=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class AmendmentRecord:
    version: int  # From 1.
    by: str
    reason: str
    at: str
    after_trial: int
    results_seen: Literal["none", "pooled", "masked", "named"]
    changes: list[str]


@dataclass(frozen=True, kw_only=True)
class Qualification:
    """One reason to distrust a question's verdict, such as lopsided voids. It does not change the verdict."""

    question: str  # Its kind.
    reason: Literal["lopsided_voids", "voids_change_verdict", "dropped_task_changes_verdict"] | LaterPairs
    policies: list[str]
    scenario: str | None = None  # Of an acceptance.
    voids: list[int]  # Those after the start, for each of `policies`.
    p: float | None = None  # Of lopsided voids.
    winner: str | None = None  # Where voids change a comparison: its winner with them counted as failures.
    # Where voids change the verdict: what it would have been, as a sentence without its full stop.
    otherwise: str = field(default="", metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    policy: str
    scenario: str
    successes: int
    trials: int
    voids: int
    planned: int
    needed: int | None
    lower_bound: float
    threshold: float
    confidence: float
    standing: str
    early: bool = False  # The sequential rule decides, and `lower_bound` only describes.
    passed_at: int | None = None


@dataclass(frozen=True, kw_only=True)
class CanaryResult:
    """A canary's results, over the jobs assigned at random. A clean job succeeded with no intervention."""

    fraction: float
    rollback: str | None  # Its cause: "rule", or the kind of safety event whose limit was reached.
    jobs: int
    fires_with_voids: bool  # Whether the rule fires with a job that had a void counted as bad.
    incumbent: Rate  # Clean jobs.
    candidate: Rate
    difference: float | None  # The candidate's share of clean jobs less the incumbent's.
    difference_interval: Interval


@dataclass(frozen=True, kw_only=True)
class Slice:
    label: str
    policies: list[Rate]
    reversed: list[tuple[str, str]]  # (Ahead overall, ahead here).
    reversed_pairs: list[tuple[int, int]] = field(default_factory=list)  # Won here by each, if paired.

    def beyond_chance(self) -> "Slice":
        """This slice with only the significant reversals. `reversed` itself lists even a lead of one."""
        rates = {each.name: (each.successes, each.trials) for each in self.policies}
        chances = [mcnemar_exact(*won) for won in self.reversed_pairs] or [
            fisher_exact(*rates[overall], *rates[here]) for overall, here in self.reversed
        ]
        kept = [at for at, p in enumerate(chances) if p <= BEYOND_CHANCE]
        return replace(
            self,
            reversed=[self.reversed[at] for at in kept],
            reversed_pairs=[self.reversed_pairs[at] for at in kept if self.reversed_pairs],
        )


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    by: str
    slices: list[Slice]
    mixes_differ: bool = False  # Of time: its parts ran different tasks, so documents leave it out.


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """Success of all policies together, in two parts of the session."""

    first: Rate
    second: Rate
    p: float


@dataclass(frozen=True, kw_only=True)
class VoidsAsFailures:
    policies: list[Rate]
    winners: list[tuple[str, str, str | None]]  # (a, b, winner) with the rule replayed.
    wins: list[tuple[int, int]]  # a's and b's, in the same order.


@dataclass(frozen=True, kw_only=True)
class BlindCheck:
    """How often the operator picked out the baseline's trial. Chance is one half."""

    all_pairs: Rate
    tied_pairs: Rate
    declined: int


@dataclass(frozen=True, kw_only=True)
class Exploratory:
    """Extra views of the results. None was declared in advance or corrected for multiple tests."""

    breakdowns: list[Breakdown]
    drift: Contrast | None
    running_first: Contrast | None
    voids_as_failures: VoidsAsFailures | None
    weak_spots: list[WeakSpot] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """How often two scorers differ, on the trials that both could judge."""

    on_success: Share
    on_rubric: Share  # On any of the rubric's questions, success included.
    kappa: float | None  # Cohen's, on success. None where it is undefined.
    table: tuple[int, int, int, int]  # Success by both, only the former, only the latter, neither.


@dataclass(frozen=True, kw_only=True)
class GradingLine:
    """The state of grading in one scenario or the whole session, for all policies together."""

    scenario: str | None  # None for the session.
    trials: int
    graded: int  # Trials that someone has judged from the clips.
    without_clip: int
    scored_twice: Share
    between_graders: Agreement | None  # First against second. With `grader: operator`, the operator is first.
    against_operator: Agreement | None  # Grader against operator.
    over_limit: bool  # For the session: whether any scenario is.
    rescored: bool  # Being rescored, or has been. For the session: whether any scenario is.
    adjudicated: int
    owed: dict[str, int]  # Grades by stage: first, second, rescore, adjudication.


@dataclass(frozen=True, kw_only=True)
class Grading:
    """The state of a study's grading. It says nothing by policy, so it may be shown while blind."""

    grader: str  # The protocol's: operator or independent.
    rubric_version: str | None
    qa_rescore_fraction: float
    max_grader_discrepancy: float | None
    final: bool  # No grade is owed. Until then the results are provisional.
    stop_withdrawn: bool  # The rule, replayed on grades, once failed to confirm a stop.
    graders: dict[str, list[str]]  # Names by stage.
    overall: GradingLine
    scenarios: list[GradingLine]  # In the schedule's order.


DeviationKind = Literal[
    "not_blind",
    "early_unblinding",
    "load_overran",
    "loads_after_start",
    "correction",
    "corrected_after_results",
    "correction_changed_decision",
    "corrected_after_unblinding",
    "scored_after_unblinding",
    "graded_after_unblinding",
    "grades_amended",
    "grader_operated",
    "missing_grade",
    "grade_overruled",
    "critical_failure_overruled",
    "model_check",
    "stop_withdrawn",
    "policy_returned",
    "void",
    "rerun",
    "put_off",
    "console_crash",
    "end_not_seen",
    "events_lost",
    "log_repaired",
    "missing_clip",
    "partial_clip",
    "damaged_clip",
    "lost_clip",
    "camera_moved",
    "cell_changed",
    "cell_rerouted",
    "halt_withdrawn",
    "maintenance",
    "amendment",
    "closed",
]


@dataclass(frozen=True)
class Deviation:
    """One way in which a study departed from its plan.

    `results/deviation_doubts.py` says which doubt each kind raises.
    """

    kind: DeviationKind
    text: str
    event: int | None = None  # Its line in the log.


@dataclass(frozen=True, kw_only=True)
class Results(Jsonable):
    """A study's results by name."""

    format: int = 1
    name: str
    simulated: bool = False
    decision: str
    endpoint: str = "success"
    stopping_rule: str
    alpha: float
    max_pairs: int
    blind: bool = True
    halted_by: str | None = None
    safety_sampled: bool = False
    screen_floor: float | None = None
    verdict: list[str] = field(default_factory=list)
    qualifications: list[Qualification] = field(default_factory=list)
    policies: list[PolicyResult]
    comparisons: list[Comparison]
    no_worse: list[NoWorseResult] = field(default_factory=list)
    acceptance: list[Acceptance] = field(default_factory=list)
    canary: CanaryResult | None = None
    race: RaceResult | None = None  # With its pick, `policies` and all else are of the confirmation.
    task_guard: list[GuardResult] = field(default_factory=list)
    attempts: dict[str, int] = field(default_factory=dict)  # How attempts became trials.
    # In practice, between episodes, or of the candidates that a race did not pick.
    other_interventions: dict[str, int] = field(default_factory=dict)
    blind_check: BlindCheck | None = None
    exploratory: Exploratory | None = None
    grading: Grading | None = None  # None where the protocol asks for no grades and none were given.
    time_tolerance: float | None = None
    operator_ended: int = 0  # Counted trials whose time was ended by a key.
    amendments: list[AmendmentRecord] = field(default_factory=list)
    false_winner_bound: float | None = None  # Where amendments raise it above alpha.
    with_dropped_tasks: list[str] = field(default_factory=list)  # The findings if their pairs are kept.
    deviations: list[Deviation] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    head: str | None = None
    # The verdict as typed parts. `verdict` has their text, and then that of the doubts.
    statements: list[Statement] = field(default_factory=list, repr=False, metadata=NOT_IN_JSON)

    def with_verdict(self, statements: Iterable[Statement]) -> Self:
        """These results, with `statements` and `verdict` filled in."""
        said = list(statements)
        doubted = (doubt.text for doubt in self.doubts)
        return replace(self, statements=said, verdict=list(dict.fromkeys([*map(str, said), *doubted])))

    def in_doubt(self, policy: str) -> bool:
        """Whether a doubt withholds its pass, however the questions came out."""
        return any(doubt.withholds_a_pass and doubt.bears_on(policy) for doubt in self.doubts)

    def policy(self, name: str) -> PolicyResult:
        return next(policy for policy in self.policies if policy.name == name)


def against_the_stop(won: int, lost: int, alpha: float, *, winner: bool) -> LaterPairs | None:
    """How the totals over all pairs contradict an earlier stop, or None.

    `won` is the winner's count, if any.
    """
    beyond_chance = mcnemar_exact(won, lost) <= alpha
    if winner:
        return None if won > lost and beyond_chance else "lead_not_held"
    return "late_lead" if beyond_chance else None


def share(count: int, of: int) -> Share:
    return Share(count=count, of=of, wilson=wilson(count, of))


def rate(name: str, successes: int, trials: int) -> Rate:
    return Rate(name=name, successes=successes, trials=trials, wilson=wilson(successes, trials))
