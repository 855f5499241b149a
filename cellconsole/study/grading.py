"""How far the graders agree, and which grades are owed. It needs no allocation, so it may be shown blind."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from math import ceil

from cellconsole.session.events import Grade, GradingStage
from cellconsole.session.records import Attempt
from cellconsole.session.state import State
from cellconsole.session.store import Session
from cellconsole.spec.protocol import Protocol
from cellconsole.stats import cohen_kappa
from cellconsole.study.shapes import Agreement, Grading, GradingLine, share
from cellconsole.study.tally import PairTable
from cellconsole.util.names import person

# The stages at which a grade can be owed. A `check` is never owed: someone asks for one when a model disputes
# a score.
STAGES: tuple[GradingStage, ...] = ("first", "second", "rescore", "adjudication")


def operators(state: State) -> set[str]:
    return {person(shift.operator) for shift in state.shifts}


def replaces_scores(protocol: Protocol, stage: GradingStage) -> bool:
    """Whether the grades of this stage count. The others only measure agreement."""
    return protocol.scoring.grader == "independent" if stage == "first" else stage not in ("second", "check")


def filmed(trial: Attempt) -> bool:
    return bool(trial.footage and trial.footage.clips)


class Scoresheet:
    """The trials of one scenario's complete blocks, with everyone's scores for them."""

    def __init__(self, session: Session, scenario: int, trials: list[Attempt], blocks: int) -> None:
        self.scenario, self.trials = scenario, trials
        self.filmed = list(filter(filmed, trials))
        self._protocol, state = session.protocol, session.state
        scoring = self._protocol.scoring
        self.independent = scoring.grader == "independent"
        self.sample_size = min(ceil(round(scoring.qa_rescore_fraction * len(trials), 9)), len(self.filmed))
        self.twice = _judged((self._first(trial), _grade(trial, "second")) for trial in trials)
        differing = sum(a.outcome != b.outcome for a, b in self.twice)
        limit = scoring.max_grader_discrepancy
        self.over_limit = limit is not None and differing > round(limit * len(self.twice), 9)
        # The limit is tested once, on the whole sample: every further look would be another chance to fail.
        sampled = [trial for trial in trials if "second" in trial.grades]
        whole = (
            (state.decision != "continue" or blocks == session.schedule.depth)
            and len(sampled) >= self.sample_size
            and not (self.independent and any("first" not in trial.grades for trial in sampled))
        )
        ordered = any(scenario in bundle.scenarios for bundle in state.bundles.values())
        self.rescored = ordered or (whole and self.over_limit)

    def lacking(self, stage: GradingStage) -> list[Attempt]:
        """The trials that may still be given a grade at this stage."""
        trials = [trial for trial in self.filmed if stage not in trial.grades]
        if stage == "rescore":
            return trials if self.rescored else []
        return list(filter(self._disputed, trials)) if stage == "adjudication" else trials

    def owed(self, stage: GradingStage) -> int:
        lacking = len(self.lacking(stage))
        if stage == "second":
            return max(self.sample_size - (len(self.filmed) - lacking), 0)
        return lacking if stage != "first" or self.independent else 0

    @property
    def against_operator(self) -> list[tuple[Grade, Grade]]:
        return _judged((_earliest(trial), self._operator(trial)) for trial in self.trials)

    def _first(self, trial: Attempt) -> Grade | None:
        return _grade(trial, "first") if self.independent else self._operator(trial)

    def _operator(self, trial: Attempt) -> Grade | None:
        """The operator's score as a grade. None for a void, or a failure that the protocol forced."""
        score = trial.score_when_graded
        if score is None or score.outcome == "void" or trial.barred(self._protocol.operator_judges):
            return None
        return Grade(
            ticket=trial.ticket,
            outcome="success" if score.outcome == "success" else "failure",
            milestones=score.milestones,
            failure_mode=score.failure_mode,
        )

    def _disputed(self, trial: Attempt) -> bool:
        """Whether the trial needs adjudication: its scorers differ, or one could not judge it.

        If its scenario is being rescored, it waits for that, so that it is adjudicated only once.
        """
        if not trial.grades or (self.rescored and "rescore" not in trial.grades):
            return False
        given = list(
            filter(
                None,
                (self._first(trial), *(_grade(trial, stage) for stage in ("second", "rescore", "check"))),
            )
        )
        unjudged = any(grade.outcome == "cannot_judge" for grade in given)
        return unjudged or any(_differ(a, b) for a, b in combinations(given, 2))


def scoresheets(session: Session) -> list[Scoresheet]:
    trials: list[list[Attempt]] = [[] for _ in session.schedule.scenarios]
    blocks: Counter[int] = Counter()
    kept = set(session.schedule.kept)
    for run in (run for run in session.state.completed if run.opened.scenario in kept):
        trials[run.opened.scenario] += run.trials
        blocks[run.opened.scenario] += 1
    return [Scoresheet(session, index, each, blocks[index]) for index, each in enumerate(trials)]


def grading(session: Session) -> Grading | None:
    """The state of a session's grading. None if no grades are asked for and no bundle was exported."""
    scoring, state = session.protocol.scoring, session.state
    if scoring.grader == "operator" and not scoring.qa_rescore_fraction and not state.bundles:
        return None
    sheets, version = scoresheets(session), session.plan.rubric.asks.version
    overall = _line(None, sheets)
    return Grading(
        grader=scoring.grader,
        rubric_version=None if version is None else str(version),
        qa_rescore_fraction=scoring.qa_rescore_fraction,
        max_grader_discrepancy=scoring.max_grader_discrepancy,
        final=not any(overall.owed.values()),
        stop_withdrawn=bool(state.overturned),
        graders={
            stage: sorted(
                {
                    each.event.grader
                    for each in state.imports
                    if state.bundles[each.event.bundle].stage == stage
                }
            )
            for stage in STAGES
        },
        overall=overall,
        scenarios=[_line(session.schedule.scenarios[each.scenario].label, [each]) for each in sheets],
    )


def grades_owed(session: Session) -> int:
    found = grading(session)
    return sum(found.overall.owed.values()) if found else 0


def _line(label: str | None, sheets: list[Scoresheet]) -> GradingLine:
    trials = [trial for sheet in sheets for trial in sheet.trials]
    twice = [pair for sheet in sheets for pair in sheet.twice]
    return GradingLine(
        scenario=label,
        trials=len(trials),
        graded=sum(_earliest(trial) is not None for trial in trials),
        without_clip=sum(not filmed(trial) for trial in trials),
        scored_twice=share(len(twice), len(trials)),
        between_graders=_agreement(twice),
        against_operator=_agreement([pair for sheet in sheets for pair in sheet.against_operator]),
        over_limit=any(sheet.over_limit for sheet in sheets),
        rescored=any(sheet.rescored for sheet in sheets),
        adjudicated=sum("adjudication" in trial.grades for trial in trials),
        owed={stage: sum(sheet.owed(stage) for sheet in sheets) for stage in STAGES},
    )


def _grade(trial: Attempt, stage: GradingStage) -> Grade | None:
    return trial.grades[stage].grade if stage in trial.grades else None


def _earliest(trial: Attempt) -> Grade | None:
    grades = (_grade(trial, stage) for stage in STAGES)
    return next((grade for grade in grades if grade and grade.outcome != "cannot_judge"), None)


def _judged(pairs: Iterable[tuple[Grade | None, Grade | None]]) -> list[tuple[Grade, Grade]]:
    return [(a, b) for a, b in pairs if a and b and "cannot_judge" not in (a.outcome, b.outcome)]


def _differ(a: Grade, b: Grade) -> bool:
    """Whether two grades disagree. The rubric's extra questions count only if both answered them."""
    if (a.outcome, a.milestones or 0, a.failure_mode) != (b.outcome, b.milestones or 0, b.failure_mode):
        return True
    return bool(a.answers and b.answers) and a.answers != b.answers


def _agreement(pairs: list[tuple[Grade, Grade]]) -> Agreement | None:
    table = PairTable.of((a.outcome == "success", b.outcome == "success") for a, b in pairs)
    return _measured(table, sum(_differ(a, b) for a, b in pairs))


def _measured(on_success: PairTable, differing_on_rubric: int) -> Agreement | None:
    if not on_success.pairs:
        return None
    return Agreement(
        on_success=share(on_success.only_a + on_success.only_b, on_success.pairs),
        on_rubric=share(differing_on_rubric, on_success.pairs),
        kappa=cohen_kappa([on_success.counts[:2], on_success.counts[2:]]),
        table=on_success.counts,
    )


def combined_grading(cells: Sequence[Grading]) -> Grading | None:
    """Several cells' grading added up. The limit on discrepancy applies to each cell separately."""
    if not cells:
        return None
    return replace(
        cells[0],
        final=all(cell.final for cell in cells),
        stop_withdrawn=any(cell.stop_withdrawn for cell in cells),
        graders={stage: sorted({name for cell in cells for name in cell.graders[stage]}) for stage in STAGES},
        overall=_combined_line([cell.overall for cell in cells]),
        scenarios=list(map(_combined_line, zip(*(cell.scenarios for cell in cells), strict=True))),
    )


def _combined_line(lines: Sequence[GradingLine]) -> GradingLine:
    trials = sum(line.trials for line in lines)
    return GradingLine(
        scenario=lines[0].scenario,
        trials=trials,
        graded=sum(line.graded for line in lines),
        without_clip=sum(line.without_clip for line in lines),
        scored_twice=share(sum(line.scored_twice.count for line in lines), trials),
        between_graders=_combined_agreement([line.between_graders for line in lines]),
        against_operator=_combined_agreement([line.against_operator for line in lines]),
        over_limit=any(line.over_limit for line in lines),
        rescored=any(line.rescored for line in lines),
        adjudicated=sum(line.adjudicated for line in lines),
        owed={stage: sum(line.owed[stage] for line in lines) for stage in STAGES},
    )


def _combined_agreement(parts: Sequence[Agreement | None]) -> Agreement | None:
    given = [part for part in parts if part]
    table = PairTable(*map(sum, zip(*(part.table for part in given), strict=True)))
    return _measured(table, sum(part.on_rubric.count for part in given))
