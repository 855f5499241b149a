"""What a race is likely to pick, how long it takes, and how the other questions then come out."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import Protocol
from cellconsole.stats import simulate_races
from cellconsole.study.planning.figures import chance, floor_time
from cellconsole.study.planning.outlook import Forecast, Outlook
from cellconsole.study.questions.base import Counts, Question
from cellconsole.util.document import Facts, Paragraph, Section

_NEAR = 0.05
_SIMULATED_TRIALS, _MOST_RACES = 2_000_000, 4000
_STRATA = 4  # Of the pick's true rate. The other questions are forecast once for each.
_BASELINE, _WORST, _BEST = 0.6, 0.5, 0.85  # Assumed where `planning` gives no rates.


@dataclass(frozen=True, kw_only=True)
class RacePlan:
    """What to expect of a race, from simulated ones."""

    rates: list[float]  # For each policy.
    picks_best: float
    picks_within_5_points: float
    mean_trials: float  # In the race.
    chance_to_pass: float | None  # That of the least likely question. None where none can pass.
    hours: float  # Expected, with the confirmation.


def race_forecast(protocol: Protocol, minutes_per_trial: float) -> Forecast:
    assert protocol.race
    race, declared = protocol.race, protocol.planning.rates
    first = int(race.baseline)
    spread = np.linspace(_WORST, _BEST, len(protocol.policies) - first).round(3).tolist()
    rates = list(declared or [_BASELINE] * first + spread)
    truth = np.array(rates[first:])
    races = simulate_races(
        np.tile(truth, (min(_SIMULATED_TRIALS // race.trials, _MOST_RACES), 1)), race.trials
    )
    picked = np.sort(truth[races.picks])
    outlooks = _afterwards(protocol, rates[:first], [part.mean() for part in np.array_split(picked, _STRATA)])
    confirming = max((outlook.mean_blocks for outlook in outlooks), default=0) * race.finalists
    plan = RacePlan(
        rates=rates,
        picks_best=float((picked == truth.max()).mean()),
        picks_within_5_points=float((picked >= truth.max() - _NEAR - 1e-9).mean()),
        mean_trials=float(races.trials.mean()),
        chance_to_pass=min((outlook.chance for outlook in outlooks), default=None),
        hours=float(races.trials.mean() + confirming) * minutes_per_trial / 60,
    )
    timed = [
        replace(
            outlook, hours=(plan.mean_trials + outlook.mean_blocks * race.finalists) * minutes_per_trial / 60
        )
        for outlook in outlooks
    ]
    likely = _questions_after(protocol, rates[:first], picked.mean())
    guards = [question.forecast(minutes_per_trial) for question in likely if not question.can_pass]
    return Forecast(
        figures={"race": plan, "questions": timed} | dict(ChainMap(*(guard.figures for guard in guards))),
        sections=[
            _section(plan, first, declared=declared is not None),
            *(section for guard in guards for section in guard.sections),
        ],
        warnings=[*_warnings(plan), *(warning for guard in guards for warning in guard.warnings)],
        blinding="During the race, no result by policy is shown. Nothing names the pick until unblinding.",
    )


def _questions_after(protocol: Protocol, baseline: Sequence[float], pick: float) -> list[Question]:
    """The questions that follow the race, planned for a pick with that true success rate."""
    from cellconsole.study.questions import KINDS  # It lists this question too.

    assert protocol.race
    planning = protocol.planning.model_copy(update={"rates": (*(baseline or [float(pick)]), float(pick))})
    after = protocol.narrowed(range(protocol.race.finalists)).model_copy(update={"planning": planning})
    return [kind(Counts(after, Schedule(after))) for kind in KINDS if kind.is_asked(after)]


def _afterwards(protocol: Protocol, baseline: Sequence[float], picks: Sequence[float]) -> list[Outlook]:
    """The outlook of each question that can pass the pick, as the mean over its equally likely true rates."""
    found = []
    for rate in picks:
        deciding = (question for question in _questions_after(protocol, baseline, rate) if question.can_pass)
        found.append([outlook for question in deciding if (outlook := question.outlook())])
    assuming = " and ".join([*(f"{rate:.0%}" for rate in baseline), f"a pick near {fmean(picks):.0%}"])
    return [
        Outlook(
            question=alike[0].question,
            assuming=assuming,
            chance=fmean(outlook.chance for outlook in alike),
            mean_blocks=fmean(outlook.mean_blocks for outlook in alike),
        )
        for alike in zip(*found, strict=True)
    ]


def _section(plan: RacePlan, first: int, *, declared: bool) -> Section:
    field = plan.rates[first:]
    assumed = f"{len(field)} candidates from {min(field):.0%} to {max(field):.0%}"
    assumed += f", and a baseline at {plan.rates[0]:.0%}" if first else ""
    assumed += "." if declared else " (assumed: give a rate for each policy under planning, or with --rates)."
    rows = [
        ("Picks the best", chance(plan.picks_best)),
        ("Picks one within 5 points of it", chance(plan.picks_within_5_points)),
        ("Mean trials in the race", f"{plan.mean_trials:,.0f}"),
        ("Expected time in all", floor_time(plan.hours * 60)),
    ]
    return Section("Race", [Paragraph(assumed), Facts(rows)])


def _warnings(plan: RacePlan) -> list[str]:
    found = []
    if plan.picks_within_5_points < 0.5:
        found.append("The race will most likely miss the best by over 5 points. Raise its trials.")
    if plan.chance_to_pass is None:
        found.append("The study only picks, so its gate cannot pass. Give it a baseline or a pass_rule.")
    elif plan.chance_to_pass < 0.8:
        found.append(
            f"The chance that the pick passes is {chance(plan.chance_to_pass)}. "
            "Raise trials_per_task_per_condition, which is the confirmation's budget."
        )
    return found
