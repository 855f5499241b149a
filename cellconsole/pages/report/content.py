"""What a report says. The page and the JSON are both made from this, so what it lacks neither can leak."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cellconsole import __version__
from cellconsole.pages.report.record import Record, record_of, rubric_label
from cellconsole.results.acts import amendment_records
from cellconsole.results.answer import StudyResults
from cellconsole.results.build import build_results
from cellconsole.results.deviations import attempt_accounts, deviations
from cellconsole.results.earlier_tries import EarlierTry
from cellconsole.results.exploratory import quarters_differ
from cellconsole.results.masking import Mask
from cellconsole.results.record import StudyRecord, session_record
from cellconsole.results.trials import trial_rows
from cellconsole.session.schedule import describe
from cellconsole.session.state import State
from cellconsole.session.store import Session
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Protocol
from cellconsole.stats import Interval
from cellconsole.study.grading import grading
from cellconsole.study.live import LiveStudy
from cellconsole.study.shapes import AmendmentRecord, Deviation, Grading, Rate, Results, Share, Slice, rate
from cellconsole.study.study import Study
from cellconsole.study.wording import grading as grading_wording
from cellconsole.study.wording import verdicts
from cellconsole.util.document import Document
from cellconsole.util.jsonable import NOT_IN_JSON, as_plain

_QUARTERS = 4
_LISTED = (
    "attempt",
    "ticket",
    "started_at",
    "policy",
    "task",
    "kind",
    "counted",
    "outcome",
    "seconds",
    "too_slow",
    "failure_mode",
    "void_reason",
)
# The rest of the status tells how the console is getting on, which is not evidence.
_FROM_STATUS = (
    "headline",
    "trials_done",
    "trials_max",
    "blocks_done",
    "pooled",
    "safety",
    "safety_sampled",
    "results",
    "cells",
)


@dataclass(frozen=True, kw_only=True)
class Line:
    """One policy in one scenario. The grading figures cover all of the scenario's policies."""

    policy: str
    scenario: str
    task: str = ""
    condition: str = ""
    successes: int
    trials: int
    wilson: Interval
    confidence: float = 0.95
    lower_bound: float
    threshold: float | None = None
    standing: str | None = None
    passed_at: int | None = None
    rubric: str | None = None
    scored_twice: Share | None = None
    discrepancy: Share | None = None
    over_limit: bool = False


@dataclass(frozen=True, kw_only=True)
class Report:
    """The validation report, as its JSON has it."""

    report: str = "cellconsole"
    format: int = 1
    software: str = __version__
    name: str
    simulated: bool
    masked: bool
    decision: str
    verdict: list[str]
    notes: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    drift: list[Slice]
    results: Results | None = None  # Once unblinded.
    status: dict[str, Any] | None = None  # Until then.
    grading: Grading | None
    attempts: dict[str, int]
    deviations: list[Deviation]
    record: Record | None = None
    amendments: list[AmendmentRecord] = field(default_factory=list)
    earlier_tries: list[EarlierTry] = field(default_factory=list)
    trials: list[dict[str, object]] = field(default_factory=list)  # Every attempt of an acceptance.

    # What the page needs beside those. The protocol's policies must not be shown while it is masked.
    protocol: Protocol | None = field(default=None, metadata=NOT_IN_JSON)
    methods: list[tuple[str, str]] = field(default_factory=list, metadata=NOT_IN_JSON)
    drift_mixes_differ: bool = field(default=False, metadata=NOT_IN_JSON)  # It shows only which task ran.
    # For results with no study behind them: the whole of what is said of them.
    document: Document | None = field(default=None, metadata=NOT_IN_JSON)

    def to_dict(self) -> dict[str, Any]:
        """What `report --json` prints."""
        shape: dict[str, Any] = as_plain(self)
        return shape


def results_report(results: Results) -> Report:
    """What any results give, whether a study stands behind them or a file."""
    breakdowns = results.exploratory.breakdowns if results.exploratory else []
    return Report(
        name=results.name,
        simulated=results.simulated,
        masked=False,
        decision=results.decision,
        verdict=results.verdict,
        lines=[_line(policy.name, "all trials", policy) for policy in results.policies],
        drift=next((each.slices for each in breakdowns if each.by == "time"), []),
        results=results,
        grading=results.grading,
        attempts=results.attempts,
        deviations=results.deviations,
    )


def study_report(record: StudyRecord) -> Report:
    """The report of an unblinded study, whether one cell ran it or several."""
    results, study = build_results(record), record.running.study
    return replace(
        results_report(results),
        lines=_scenario_lines(record.versions[-1].plan, study, results),
        amendments=results.amendments,
        earlier_tries=results.earlier_tries,
        protocol=study.protocol,
        methods=[question.method() for question in study.questions],
    )


def session_report(session: Session, problems: Sequence[str] | None = None) -> Report:
    """With what only a session's own folder holds.

    `problems` are those that `verify` found, if it was run.
    """
    record = replace(session_record(live := LiveStudy(session)), problems=problems)
    report = study_report(record) if record.is_unblinded else _masked(live, record)
    if isinstance(report.results, StudyResults) and any(report.results.to_sign.values()):
        attempts, scenarios = session.state.attempts.values(), session.schedule.scenarios
        listed = [
            {key: row[key] for key in _LISTED}
            | {"condition": describe(scenarios[attempt.scenario].condition)}
            for attempt, row in zip(attempts, trial_rows(session), strict=True)
        ]
        report = replace(report, trials=listed)
    return replace(
        report,
        deviations=[*report.deviations, *_lost_clips(session)],
        record=record_of(session, named=record.is_unblinded),
    )


def _line(policy: str, scenario: str, found: Rate) -> Line:
    return Line(
        policy=policy,
        scenario=scenario,
        successes=found.successes,
        trials=found.trials,
        wilson=found.wilson,
        lower_bound=found.wilson[0],
    )


def _scenario_lines(plan: Plan, study: Study, results: Results) -> list[Line]:
    lines, accepted = [], {(line.policy, line.scenario): line for line in results.acceptance}
    for scenario in study.schedule.kept:
        setting = study.schedule.scenarios[scenario]
        graded = results.grading.scenarios[scenario] if results.grading else None
        between = graded.between_graders if graded else None
        for name, tallies in zip(study.names, study.by_scenario, strict=True):
            line = replace(
                _line(name, setting.label, rate(name, tallies[scenario].successes, tallies[scenario].trials)),
                task=setting.task.name,
                condition=describe(setting.condition),
                rubric=rubric_label(plan.rubric_in(scenario)),
                scored_twice=graded.scored_twice if graded else None,
                discrepancy=between.on_success if between else None,
                over_limit=bool(graded and graded.over_limit),
            )
            if judged := accepted.get((name, setting.label)):
                keys = ("confidence", "lower_bound", "threshold", "standing", "passed_at")
                line = replace(line, **{key: getattr(judged, key) for key in keys})
            lines.append(line)
    return lines


def _masked(live: LiveStudy, record: StudyRecord) -> Report:
    """The mask's own output, and what needs no allocation."""
    session = live.session
    standing, graded = Mask(live).standing(), grading(session)
    verdict = [verdicts.SIMULATED] if standing["simulated"] else []
    verdict.append(standing["explanation"])
    if graded:
        verdict += [grading_wording.standing(graded), *grading_wording.caveats(graded)]
    return Report(
        name=standing["name"],
        simulated=standing["simulated"],
        masked=True,
        decision=standing["decision"],
        verdict=verdict,
        drift=_pooled_drift(session.state),
        drift_mixes_differ=quarters_differ([run.opened.scenario for run in session.state.completed]),
        status={key: value for key, value in standing.items() if key in _FROM_STATUS},
        grading=graded,
        attempts=attempt_accounts(session),
        deviations=deviations(session),
        amendments=amendment_records(record.versions, record.acts, named=False),
        protocol=session.protocol,
        methods=[question.method() for question in live.study.questions],
    )


def _pooled_drift(state: State) -> list[Slice]:
    runs = state.completed
    if len(runs) < 2 * _QUARTERS:
        return []
    quarters: list[list[bool]] = [[] for _ in range(_QUARTERS)]
    for place, run in enumerate(runs):
        quarters[place * _QUARTERS // len(runs)] += [trial.success for trial in run.trials]
    return [
        Slice(label=f"quarter {number}", policies=[rate("all policies", sum(each), len(each))], reversed=[])
        for number, each in enumerate(quarters, 1)
    ]


def _lost_clips(session: Session) -> list[Deviation]:
    """The log cannot know of a clip that was deleted after it was stored."""
    present = {path.name for path in session.folder.clips.glob("*")}
    return [
        Deviation("lost_clip", f"{attempt.ticket}'s clip from {clip.camera} is no longer there.", footage.n)
        for attempt in session.state.attempts.values()
        if (footage := attempt.footage)
        for clip in footage.clips
        if clip.file not in present
    ]
