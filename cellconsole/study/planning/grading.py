"""What a protocol's grading costs, and how often graders would exceed its discrepancy limit by chance."""

from dataclasses import dataclass
from math import ceil

from cellconsole.spec.protocol import Protocol
from cellconsole.study.planning.figures import chance, figure_table, rate
from cellconsole.study.planning.odds import exceeds_limit
from cellconsole.study.planning.outlook import Chance, Forecast
from cellconsole.util.document import Paragraph, Part, Section, sections
from cellconsole.util.text import count

DISAGREEMENTS = (0.01, 0.0231)


@dataclass(frozen=True)
class GradingPlan:
    clips_scored_twice: int  # in each scenario
    chance_over_limit: list[Chance]  # by true disagreement; over the session: in any scenario


def _plan(protocol: Protocol) -> GradingPlan | None:
    limit = protocol.scoring.max_grader_discrepancy
    if limit is None:
        return None
    clips = _clips_scored_twice(protocol)
    chances = {rate: exceeds_limit(clips, limit, rate) for rate in DISAGREEMENTS}
    return GradingPlan(
        clips,
        [
            Chance(rate, chance, 1 - (1 - chance) ** protocol.scenario_count)
            for rate, chance in chances.items()
        ],
    )


def grading_forecast(protocol: Protocol) -> Forecast:
    plan, scenarios, parts = _plan(protocol), protocol.scenario_count, list[Part]()
    if twice := _clips_scored_twice(protocol):
        parts.append(Paragraph(_second_grades(protocol)))
    if plan and twice:
        limit = rate(protocol.scoring.max_grader_discrepancy or 0)
        head = ("Graders truly differ on", "A scenario is over", f"Any of {scenarios} is over")
        rows = [
            (rate(odds.rate), chance(odds.one_scenario), chance(odds.session))
            for odds in plan.chance_over_limit
        ]
        parts += [
            Paragraph(f"How often the discrepancy in that sample is over the limit of {limit}:"),
            figure_table(head, rows, 3 if scenarios > 1 else 2),
        ]
    unchecked = "No clip is scored twice, so max_grader_discrepancy checks nothing. Set qa_rescore_fraction."
    return Forecast(
        figures={"grading": plan},
        sections=sections(Section("Grading", parts)),
        warnings=[unchecked] if plan and not twice else [],
    )


def _clips_scored_twice(protocol: Protocol) -> int:
    """How many clips of each scenario get a second grade."""
    return ceil(
        round(protocol.scoring.qa_rescore_fraction * protocol.max_trials / protocol.scenario_count, 9)
    )


def _second_grades(protocol: Protocol) -> str:
    """What they come to, for those who pay by the clip."""
    twice, scenarios = _clips_scored_twice(protocol), protocol.scenario_count
    rounding = "The share is rounded up to a whole clip in each scenario, and in each cell of a fleet."
    if protocol.race:  # Its trials fall unevenly on the scenarios, so each may round up by nearly a clip.
        share = ceil(round(protocol.scoring.qa_rescore_fraction * protocol.max_trials, 9))
        most = min(share + scenarios - 1, protocol.max_trials)
        return f"One cell owes at most {count(most, 'second grade')}. {rounding}"
    return (
        f"Each scenario has {count(twice, 'clip')} scored twice. That is "
        f"{count(twice * scenarios, 'second grade')} in all, if the whole budget is run. {rounding}"
    )
