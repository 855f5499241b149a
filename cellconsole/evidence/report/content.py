"""What a report says. The page and the JSON are both made from this, so what it lacks neither can leak."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cellconsole import __version__
from cellconsole.evidence.report.record import Record, record_of, rubric_label
from cellconsole.results.deviations import attempt_accounts, deviations
from cellconsole.results.shapes import Deviation, Grading, Rate, Results, Share, Slice, rate
from cellconsole.results.unblinded import is_unblinded, named_results
from cellconsole.results.wording import grading as grading_wording
from cellconsole.results.wording import verdicts
from cellconsole.session.schedule import describe
from cellconsole.session.state import State
from cellconsole.session.store import Session
from cellconsole.stats import Interval, wilson
from cellconsole.status.masking import Mask
from cellconsole.study.grading import grading
from cellconsole.study.live import LiveStudy

_QUARTERS = 4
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
    replay, named = LiveStudy(session), is_unblinded(session)
    if named:
        results = named_results(replay)
        report = replace(results_report(results), lines=_lines(replay, results))
    else:
        report = _masked(replay)
    return replace(
        report, deviations=[*report.deviations, *_lost_clips(session)], record=record_of(session, named=named)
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


def _lines(replay: LiveStudy, results: Results) -> list[Line]:
    study, rubric, lines = replay.study, rubric_label(replay.session), []
    for scenario in study.scenarios:
        setting = study.schedule.scenarios[scenario]
        graded = results.grading.scenarios[scenario] if results.grading else None
        between = graded.between_graders if graded else None
        for policy in study.policies:
            tally = study.by_scenario[policy][scenario]
            interval = wilson(tally.successes, tally.trials)
            line = Line(
                policy=study.protocol.policies[policy].name,
                scenario=setting.label,
                task=setting.task.name,
                condition=describe(setting.condition),
                successes=tally.successes,
                trials=tally.trials,
                wilson=interval,
                lower_bound=interval.low,
                rubric=rubric,
                scored_twice=graded.scored_twice if graded else None,
                discrepancy=between.on_success if between else None,
                over_limit=bool(graded and graded.over_limit),
            )
            if bar := study.bar:
                line = replace(
                    line,
                    confidence=bar.rule.confidence,
                    lower_bound=bar.lower_bound(tally.successes, tally.trials),
                    threshold=bar.rule.threshold,
                    standing=study.standing(policy, scenario),
                )
            lines.append(line)
    return lines


def _masked(replay: LiveStudy) -> Report:
    """The mask's own output, and what needs no allocation."""
    session = replay.session
    standing, graded = Mask(replay).standing(), grading(session)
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
        attempts=attempt_accounts(session.state),
        deviations=deviations(session.plan, session.state),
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
