"""Turns the runs in the log into blocks of trials by policy, using the secret order."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from cellconsole.session.allocation import Allocation
from cellconsole.session.records import Attempt, Run
from cellconsole.spec.rubric import Questions, Severity
from cellconsole.spec.terms import SafetyKind

_NONE: Counter[SafetyKind] = Counter()  # Shared by all the trials that had no intervention.


@dataclass(frozen=True, slots=True)
class Trial:
    """One policy's result in one block."""

    success: bool
    milestones: int = 0
    failure_mode: str | None = None
    severity: Severity | None = None
    progress: float | None = None  # The share of the milestones, where its rubric has any.
    seconds: float | None = None
    ticks: tuple[tuple[int, float], ...] = ()  # Each milestone that was ticked, and its seconds.
    position: int = 0
    # The answers to the rubric's questions. Only a grader gives them.
    answers: dict[str, bool] = field(default_factory=dict)
    measured: dict[str, float] = field(default_factory=dict)  # By name. A missing value is left out.
    # These two cover every attempt that the policy made at the block, void or rerun.
    interventions: Counter[SafetyKind] = field(default_factory=Counter)
    voids: int = 0  # Those after the start, and failures in a run that was replaced.


@dataclass(frozen=True, slots=True)
class Block:
    """A complete block. Policies are indices into the protocol's list."""

    number: int
    scenario: int
    trials: dict[int, Trial]
    preferred: int | None = None
    everyone_present: bool = True
    owner: str | None = None  # The kind of question that it was run for. None if it counts for all.
    # In a race: the trials as they were first scored, before any correction.
    first_trials: dict[int, Trial] | None = None

    def among(self, places: Sequence[int]) -> "Block":
        """The block with only these policies' trials, renumbered by their order in `places`."""
        trials = {at: self.trials[policy] for at, policy in enumerate(places) if policy in self.trials}
        return replace(self, trials=trials, everyone_present=len(trials) == len(places), first_trials=None)

    def with_voids_as_failures(self) -> "Block":
        """The block as it would be if every void after a start had been scored as a failure."""
        spoiled = {policy: trial for policy, trial in self.trials.items() if trial.voids}
        failed = {
            policy: replace(trial, success=False, milestones=0, measured={})
            for policy, trial in spoiled.items()
        }
        spared = next((policy for policy in self.trials if policy not in spoiled), None)
        return replace(self, trials=self.trials | failed, preferred=spared if spoiled else self.preferred)


def order_of(run: Run, allocation: Allocation) -> list[int]:
    return allocation.order(run.opened.block, run.opened.run, run.absent)


def policy_of(attempt: Attempt, allocation: Allocation) -> int:
    if attempt.warm_up is not None:
        return allocation.warm_up(attempt.warm_up, attempt.position, attempt.absent)
    if attempt.run is None:
        return allocation.practice(attempt.number, attempt.absent)
    return order_of(attempt.run, allocation)[attempt.position]


def _answers(attempt: Attempt) -> tuple[bool, ...]:
    """The answers to the rubric's questions, from the grade that counts or else the earliest grade."""
    markings = (attempt.ruling, attempt.grades.get("first"), attempt.grades.get("second"))
    return next((each.grade.answers for each in markings if each and each.grade.answers), ())


def _failed(attempt: Attempt) -> bool:
    return attempt.score is not None and not attempt.void and not attempt.success


def open_block(
    run: Run, allocation: Allocation, rubric: Questions, values_of: Callable[[Attempt], dict[str, float]]
) -> Block:
    """Give each of a run's trials its policy. An unfinished run gives the trials that it has."""
    interventions: dict[int, Counter[SafetyKind]] = {}
    voids: dict[int, int] = {}
    order = order_of(run, allocation)
    for each in run.with_earlier:
        for attempt in each.attempts:
            # A failure in a run that was replaced counts as a void, so a rerun cannot hide it.
            set_aside = (attempt.void and attempt.moved) or (each is not run and _failed(attempt))
            if attempt.had_safety_event or set_aside:
                policy = policy_of(attempt, allocation)
                interventions.setdefault(policy, Counter()).update(attempt.interventions)
                voids[policy] = voids.get(policy, 0) + set_aside
    trials = {}
    for attempt in run.trials:
        policy, score = order[attempt.position], attempt.counted
        assert score
        success = score.outcome == "success"
        reached = len(rubric.milestones) if success else score.milestones or 0
        trials[policy] = Trial(
            success=success,
            milestones=reached,
            progress=reached / len(rubric.milestones) if rubric.milestones else None,
            severity=None if success else rubric.severity(score.failure_mode),
            failure_mode=score.failure_mode,
            seconds=attempt.episode.seconds if attempt.episode else None,
            ticks=tuple((tick.milestone, tick.after_start) for tick in attempt.ticks),
            position=attempt.position,
            answers=dict(zip(rubric.questions, _answers(attempt), strict=False)) if attempt.grades else {},
            measured=values_of(attempt),
            interventions=interventions.get(policy) or _NONE,
            voids=voids.get(policy, 0),
        )
    preferred = run.answers.get("preference")
    favourite = None if preferred is None else order[preferred]
    opened = run.opened
    return Block(
        opened.block, opened.scenario, trials, favourite, everyone_present=not run.absent, owner=opened.owner
    )
