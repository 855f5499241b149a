"""What the events add up to for one attempt and one block."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from cellconsole.session.events import (
    BlockOpened,
    ClipsStored,
    EpisodeEnded,
    Question,
    SafetyLogged,
    Score,
    StopReason,
)
from cellconsole.spec.terms import SafetyKind


@dataclass(slots=True, eq=False)
class Attempt:
    ticket: str
    number: int
    seal: str
    run: Run | None  # None for practice.
    position: int
    absent: tuple[str, ...]
    started_at: datetime | None = None
    ended_at: datetime | None = None
    operator: str | None = None
    shift: int = 0
    stop_reason: StopReason | None = None
    episode: EpisodeEnded | None = None
    footage: ClipsStored | None = None
    safety: tuple[SafetyLogged, ...] = ()
    score: Score | None = None
    corrected: bool = False

    @property
    def moved(self) -> bool:
        """Whether the policy had the robot, or may have."""
        return self.started_at is not None and not (self.episode and self.episode.ending == "never_started")

    @property
    def void(self) -> bool:
        return self.score is not None and self.score.outcome == "void"

    @property
    def success(self) -> bool:
        return self.score is not None and self.score.outcome == "success"

    def logged_by(self, source: str) -> Counter[SafetyKind]:
        counts: Counter[SafetyKind] = Counter()
        for event in self.safety:
            if event.source == source:
                counts[event.kind] += event.count
        return +counts

    @property
    def interventions(self) -> Counter[SafetyKind]:
        """Per kind, the larger of the two sources' counts: a stop that both report happened once."""
        return self.logged_by("controller") | self.logged_by("operator") if self.safety else Counter()


@dataclass(slots=True, eq=False)
class Run:
    """One go at a block. A block is run again only if a run is spoiled."""

    opened: BlockOpened
    absent: tuple[str, ...]
    earlier: Run | None
    latest: list[Attempt | None]  # By position: the last attempt that was started.
    attempts: list[Attempt] = field(default_factory=list)
    answers: dict[Question, int | None] = field(default_factory=dict)
    shown: bool = False  # It has been complete, so the results have moved on it.

    @property
    def trials(self) -> list[Attempt]:
        return [each for each in self.latest if each and each.score and each.score.outcome != "void"]

    @property
    def owed_position(self) -> int | None:
        owed = (place for place, each in enumerate(self.latest) if not each or not each.score or each.void)
        return next(owed, None)

    @property
    def owed_question(self) -> Question | None:
        if not self.opened.questions or self.owed_position is not None:
            return None
        return next((each for each in self.opened.questions if each not in self.answers), None)

    @property
    def complete(self) -> bool:
        return self.owed_position is None and self.owed_question is None

    @property
    def with_earlier(self) -> list[Run]:
        runs = [self]
        while runs[-1].earlier:
            runs.append(runs[-1].earlier)
        return runs[::-1]


@dataclass(slots=True)
class Totals:
    """Counts that do not depend on any order. Kept as events arrive, so a long session is no slower."""

    trials: int = 0
    successes: int = 0
    concordant: int = 0
    discordant: int = 0
    voids: int = 0
    interventions: Counter[SafetyKind] = field(default_factory=Counter)  # In episodes.
    between_episodes: Counter[SafetyKind] = field(default_factory=Counter)

    def add_run(self, run: Run, sign: int) -> None:
        trials = run.trials
        successes = sum(trial.success for trial in trials)
        self.trials += sign * len(trials)
        self.successes += sign * successes
        if len(trials) == len(run.latest) and run.complete:
            differing = successes * (len(trials) - successes)
            self.discordant += sign * differing
            self.concordant += sign * (len(trials) * (len(trials) - 1) // 2 - differing)

    def add_attempt(self, attempt: Attempt, sign: int) -> None:
        if attempt.void and attempt.moved and attempt.run:
            self.voids += sign
        if attempt.safety:
            for kind, count in attempt.interventions.items():
                self.interventions[kind] += sign * count
