"""The state of one attempt, of one run of a block, and of the session's totals, as built from the events."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from cellconsole.session.events import (
    Amended,
    BlockOpened,
    BlockQuestion,
    ClipsStored,
    EpisodeEnded,
    Grade,
    Graded,
    GradingStage,
    Measured,
    MeasuredSource,
    MilestoneTicked,
    Recovered,
    SafetyLogged,
    Score,
    StopReason,
    Verdict,
)
from cellconsole.spec.terms import STOP_KINDS, SafetyKind

_PRECEDENCE: tuple[GradingStage, ...] = ("adjudication", "rescore", "first")


@dataclass(frozen=True, slots=True)
class Marking:
    """A grade, with the event that imported it. That event's own list of grades is emptied to save memory."""

    grade: Grade
    event: Graded


@dataclass(slots=True, eq=False)
class Attempt:
    """One try at a trial, a practice or a warm-up, under one ticket. It does not say which policy ran."""

    ticket: str
    number: int
    seal: str
    run: Run | None  # None for practice.
    position: int
    absent: tuple[str, ...]
    scenario: int = 0  # In practice, the one that the cell was set up for.
    warm_up: int | None = None  # Its round, if it is one.
    started_at: datetime | None = None
    ended_at: datetime | None = None
    operator: str | None = None
    shift: int = 0
    stop_reason: StopReason | None = None
    episode: EpisodeEnded | None = None
    footage: ClipsStored | None = None
    attachments_seal: str | None = None
    ticks: tuple[MilestoneTicked, ...] = ()  # One for each milestone that was ticked during the episode.
    safety: tuple[SafetyLogged, ...] = ()
    measured: dict[MeasuredSource, Measured] = field(default_factory=dict)
    score: Score | None = None
    corrected: bool = False
    grades: dict[GradingStage, Marking] = field(default_factory=dict)
    # The operator's score when the first grade came, so that a later correction cannot hide a disagreement.
    score_when_graded: Score | None = None

    @property
    def moved(self) -> bool:
        """Whether the policy had the robot, or may have."""
        return self.started_at is not None and not (self.episode and self.episode.ending == "never_started")

    @property
    def unseen(self) -> bool:
        """Whether its episode ended while no console ran."""
        return self.episode is not None and self.episode.seconds is None

    @property
    def void(self) -> bool:
        return self.score is not None and self.score.outcome == "void"

    @property
    def milestones_reached(self) -> int:
        """The furthest milestone ticked during the episode.

        Results use the score's count, which may differ.
        """
        return max((tick.milestone for tick in self.ticks), default=0)

    @property
    def crashed(self) -> bool:
        return self.episode is not None and self.episode.ending == "policy_error"

    @property
    def success(self) -> bool:
        score = self.counted if self.grades else self.score
        return score is not None and score.outcome == "success"

    @property
    def ruling(self) -> Marking | None:
        """The grade that replaces the operator's score, if any. A second grade only measures agreement."""
        markings = (self.grades[stage] for stage in _PRECEDENCE if stage in self.grades)
        return next((m for m in markings if m.event.counts and m.grade.outcome != "cannot_judge"), None)

    @property
    def counted(self) -> Score | None:
        """The score that counts. No grade undoes a void, or a failure that the protocol imposes."""
        ruling = self.ruling if self.grades and not self.void else None
        if ruling is None:
            return self.score
        grade = ruling.grade
        if grade.outcome == "success":
            return self.score if self.barred(ruling.event.excused) else Score(outcome="success")
        timed_out = self.episode is not None and self.episode.ending == "timeout"
        return Score(
            outcome="timeout" if timed_out else "failure",
            milestones=grade.milestones,
            failure_mode=grade.failure_mode,
        )

    def barred(self, excused: Iterable[str]) -> set[str]:
        """The incidents that force this attempt to be a failure, except the `excused` kinds."""
        found: set[str] = set()
        if self.episode and self.episode.ending in ("abort", "policy_error", "safety_stop"):
            found.add(self.episode.ending)
        if self.episode and self.episode.too_slow:
            found.add("too_slow")
        if not self.safety:
            return found.difference(excused)
        # A count that turned up after a crash has no time, and may well date from after the episode.
        timed = {e.kind for e in self.safety if e.source == "controller" and e.seconds is not None}
        kinds = timed | self.logged_by("operator").keys()
        if kinds & STOP_KINDS:
            found.add("safety_stop")
        if "human_help" in kinds:
            found.add("human_help")
        return found.difference(excused)

    def logged_by(self, source: str) -> Counter[SafetyKind]:
        counts: Counter[SafetyKind] = Counter()
        for event in self.safety:
            if event.source == source:
                counts[event.kind] += event.count
        return +counts

    @property
    def past_limit(self) -> tuple[str, ...]:
        """The names of its measurements that were past their limits."""
        typed = (self.score and self.score.past_limit) or ()
        if not self.measured:
            return typed
        sealed = (name for event in self.measured.values() for name in event.past_limit)
        return tuple(dict.fromkeys((*sealed, *typed)))

    @property
    def had_safety_event(self) -> bool:
        return bool(self.safety or self.past_limit)

    @property
    def interventions(self) -> Counter[SafetyKind]:
        """Its safety events by kind.

        If controller and operator both logged a kind, the larger count is used.
        """
        counts = self.logged_by("controller") | self.logged_by("operator") if self.safety else Counter()
        if past := self.past_limit:
            counts["measurement_limit"] = len(past)
        return counts


@dataclass(slots=True, eq=False)
class Run:
    """One run of a block: an attempt for each policy.

    A spoiled run is replaced by a new run of that block.
    """

    opened: BlockOpened
    absent: tuple[str, ...]
    earlier: Run | None
    latest: list[Attempt | None]  # By position: the last attempt that was started.
    turn: tuple[int, int]  # Its place in the order in which the rules take the blocks.
    version: int = 0  # How many amendments were in force when it was opened.
    attempts: list[Attempt] = field(default_factory=list)
    answers: dict[BlockQuestion, int | None] = field(default_factory=dict)
    shown: bool = False  # It has been complete, or may have been, so the operator may have seen its results.
    abandoned: bool = False  # It was put off, so the block must be run again.
    put_off: bool = False  # It waits for the other blocks, or for the next console.
    would_not_start: Attempt | None = None  # The attempt for which it was put off.
    # In a race: a copy of this run from the moment that it became complete.
    as_first_scored: Run | None = None

    @property
    def trials(self) -> list[Attempt]:
        """The attempts that count: the latest at each position, if it is scored and not void."""
        return [each for each in self.latest if each and each.score and each.score.outcome != "void"]

    @property
    def owed_position(self) -> int | None:
        """The first position that still needs a trial, or None."""
        for place, each in enumerate(self.latest):
            if not each or not each.score or each.score.outcome == "void":
                return place
        return None

    @property
    def owed_question(self) -> BlockQuestion | None:
        if not self.opened.questions or self.owed_position is not None:
            return None
        return next((each for each in self.opened.questions if each not in self.answers), None)

    @property
    def complete(self) -> bool:
        return self.as_first_scored is not None or (self.owed_position is None and self.owed_question is None)

    def copy(self) -> Run:
        """A copy of this run and its attempts, which no later correction or grade changes."""
        copies = {
            attempt: replace(attempt, grades=dict(attempt.grades), measured=dict(attempt.measured))
            for attempt in self.attempts
        }
        latest = [attempt and copies[attempt] for attempt in self.latest]
        earlier = self.earlier and self.earlier.copy()
        return replace(self, earlier=earlier, latest=latest, attempts=list(copies.values()))

    @property
    def with_earlier(self) -> list[Run]:
        """Every run of this block up to this one, oldest first."""
        runs = [self]
        while runs[-1].earlier:
            runs.append(runs[-1].earlier)
        return runs[::-1]


@dataclass(frozen=True, slots=True)
class Recovery:
    """A recovery, and how far the log had come by then."""

    event: Recovered
    attempts: int
    runs: dict[int, int]  # The latest run of each block.
    unfinished: frozenset[int]  # Blocks.


@dataclass(frozen=True, slots=True)
class Amendment:
    """An amendment, and how far the session had come by then."""

    event: Amended
    trials: int
    blocks: int
    decision: Verdict
    unblinded: bool


@dataclass(slots=True)
class Totals:
    """Counts over all policies together, which are safe to show blind. Each event updates them."""

    trials: int = 0
    successes: int = 0
    concordant: int = 0
    discordant: int = 0
    voids: int = 0
    interventions: Counter[SafetyKind] = field(default_factory=Counter)  # In episodes.
    between_episodes: Counter[SafetyKind] = field(default_factory=Counter)

    def add_run(self, run: Run, sign: int) -> None:
        """Add a run's trials to the counts, or with a `sign` of -1, take them out."""
        if not (trials := run.trials):
            return
        successes = sum(trial.success for trial in trials)
        self.trials += sign * len(trials)
        self.successes += sign * successes
        if len(trials) == len(run.latest) and run.complete and not run.opened.stands:
            differing = successes * (len(trials) - successes)
            self.discordant += sign * differing
            self.concordant += sign * (len(trials) * (len(trials) - 1) // 2 - differing)

    def add_attempt(self, attempt: Attempt, sign: int) -> None:
        if attempt.void and attempt.moved and attempt.run:
            self.voids += sign
        if attempt.had_safety_event:
            for kind, count in attempt.interventions.items():
                self.interventions[kind] += sign * count
