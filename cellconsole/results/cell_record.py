"""What one cell's log adds to a study's results, beside its blocks. A fleet's database stores it as JSON."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from cellconsole.results.deviations import attempt_accounts, cell_deviations
from cellconsole.results.measurements import CellMeasurements, cell_measurements
from cellconsole.results.workload import CellTime, cell_time
from cellconsole.session.events import Corrected
from cellconsole.session.records import Run
from cellconsole.session.store import Session
from cellconsole.spec.terms import SafetyKind
from cellconsole.study.grading import grading, operators
from cellconsole.study.outcomes import order_of, policy_of
from cellconsole.study.shapes import Deviation, Grading


@dataclass(frozen=True, kw_only=True)
class CellRecord:
    """One cell's part of the results. The fields with defaults are those that release 0.2.0 did not store."""

    attempts: dict[str, int]
    deviations: list[Deviation]
    grading: Grading | None
    by_policy: list[Counter[SafetyKind]]  # Interventions.
    other_interventions: Counter[SafetyKind]
    operator_ended: int
    # For each pair in the blind check: whether the guess was right (None if declined), and whether the pair
    # tied.
    guesses: list[tuple[bool | None, bool]] = field(default_factory=list)
    crews: dict[int, tuple[int, str | None]] = field(default_factory=dict)  # Each block's shift and operator.
    scenarios_tried: list[int] = field(default_factory=list)  # Those in which a trial was scored.
    critical_failures: dict[int, int] = field(default_factory=dict)  # By policy, in every attempt.
    in_practice: dict[int, Counter[SafetyKind]] = field(default_factory=dict)  # By policy. Warm-ups too.
    load_times_showed: bool = False
    measurements: CellMeasurements = field(default_factory=CellMeasurements)
    time: CellTime | None = None
    # Whether the cell gives a task's instruction to the policy, as its prompt.
    sends_instruction: bool = True
    operators: list[str] = field(default_factory=list)  # Everyone who signed in, as `person` gives a name.
    unended_episode: str | None = None  # The ticket of an episode that the log begins and does not end.


def cell_record(session: Session) -> CellRecord:
    state, interventions, current = session.state, _interventions(session), session.state.current
    scored = (
        attempt for attempt in state.attempts.values() if attempt.run and attempt.score and not attempt.void
    )
    return CellRecord(
        attempts=attempt_accounts(session),
        deviations=cell_deviations(session),
        grading=grading(session),
        by_policy=interventions.by_policy,
        other_interventions=interventions.outside_trials,
        operator_ended=sum(
            trial.stop_reason == "finished" for run in state.completed for trial in run.trials
        ),
        guesses=[_guess(session, run) for run in state.completed if "guess" in run.answers],
        crews={
            run.opened.block: (last.shift, last.operator)
            for run in state.completed
            if (last := run.latest[-1])
        },
        scenarios_tried=sorted({attempt.scenario for attempt in scored}),
        critical_failures=_critical_failures(session),
        in_practice=interventions.in_practice,
        load_times_showed=state.load_times_showed,
        measurements=cell_measurements(session),
        time=cell_time(session),
        sends_instruction=sends_instruction(session),
        operators=sorted(operators(state)),
        unended_episode=current.ticket if current and current.moved and not current.episode else None,
    )


def sends_instruction(session: Session) -> bool:
    paths = (session.folder.frozen / name for name in session.state.cell_files)
    return any(b"{instruction}" in path.read_bytes() for path in paths if path.is_file())


def _guess(session: Session, run: Run) -> tuple[bool | None, bool]:
    guess = run.answers["guess"]
    right = None if guess is None else order_of(run, session.allocation)[guess] == 0
    return right, run.trials[0].success == run.trials[1].success


class _Interventions(NamedTuple):
    by_policy: list[Counter[SafetyKind]]  # In trials.
    in_practice: dict[int, Counter[SafetyKind]]  # By policy. Warm-ups too.
    outside_trials: Counter[SafetyKind]  # Those in practice again, and those between episodes.


def _interventions(session: Session) -> _Interventions:
    """Unfinished blocks count too, since a halt can come in the middle of one."""
    between = Counter(session.state.totals.between_episodes)
    found = _Interventions([Counter() for _ in session.protocol.policies], {}, between)
    for attempt in session.state.attempts.values():
        if not attempt.had_safety_event:
            continue
        policy = policy_of(attempt, session.allocation)
        if attempt.run:
            found.by_policy[policy].update(attempt.interventions)
        else:
            found.in_practice.setdefault(policy, Counter()).update(attempt.interventions)
            found.outside_trials.update(attempt.interventions)
    return found


def _critical_failures(session: Session) -> dict[int, int]:
    """Each policy's critical failures, including those in attempts that were later rerun or made void."""
    before_void = {
        correction.event.ticket: correction.before
        for correction in session.state.corrections
        if isinstance(correction.event, Corrected)
        and correction.before
        and correction.before.outcome != "void"
    }
    counts = Counter[int]()
    for attempt in session.state.attempts.values():
        score = before_void.get(attempt.ticket) if attempt.void else attempt.counted
        if attempt.run and score and score.failure_mode and score.outcome != "success":
            severity = session.plan.rubric_in(attempt.scenario).asks.severity(score.failure_mode)
            counts[policy_of(attempt, session.allocation)] += severity == "critical"
    return dict(+counts)
