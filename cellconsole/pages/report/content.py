"""What a report says. The page and the JSON are both made from this, so what it lacks neither can leak."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cellconsole import __version__
from cellconsole.pages.report.record import Record, record_of, rubric_label
from cellconsole.pages.report.retests import EarlierTry, stored_tries
from cellconsole.results.amendments import amendment_records
from cellconsole.results.deviations import attempt_accounts, deviations
from cellconsole.results.masking import Mask
from cellconsole.results.trials import trial_rows
from cellconsole.results.unblinded import is_unblinded, unblinded_results
from cellconsole.session.schedule import describe
from cellconsole.session.state import State
from cellconsole.session.store import Session
from cellconsole.spec.plan import Plan
from cellconsole.stats import Interval
from cellconsole.study.grading import grading
from cellconsole.study.live import LiveStudy
from cellconsole.study.shapes import AmendmentRecord, Deviation, Grading, Rate, Results, Share, Slice, rate
from cellconsole.study.study import Study
from cellconsole.study.wording import grading as grading_wording
from cellconsole.study.wording import verdicts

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

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def results_report(results: Results) -> Report:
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


def session_report(session: Session) -> Report:
    session.require_whole_study()
    live, named = LiveStudy(session), is_unblinded(session)
    if named:
        results = unblinded_results(live)
        report = replace(results_report(results), lines=scenario_lines(session.plan, live.study, results))
        if results.acceptance:
            listed = [{key: row[key] for key in _LISTED} for row in trial_rows(session)]
            report = replace(report, trials=listed)
    else:
        report = _masked(live)
    return replace(
        report,
        deviations=[*report.deviations, *_lost_clips(session)],
        record=record_of(session, named=named),
        amendments=amendment_records(session, named=named),
        earlier_tries=stored_tries(session) if named else [],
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


def scenario_lines(plan: Plan, study: Study, results: Results) -> list[Line]:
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


def _masked(live: LiveStudy) -> Report:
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
        status={key: value for key, value in standing.items() if key in _FROM_STATUS},
        grading=graded,
        attempts=attempt_accounts(session),
        deviations=deviations(session),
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
