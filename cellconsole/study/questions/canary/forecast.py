"""What a canary can catch, worked out before its first job."""

from dataclasses import dataclass

from cellconsole.spec.protocol import Canary, Protocol
from cellconsole.stats import canary_forecast
from cellconsole.study.planning.figures import chance, figure_table, rate
from cellconsole.study.planning.odds import WANTED_POWER
from cellconsole.study.planning.outlook import TRIALS_KEY, Forecast
from cellconsole.study.questions.canary.wording import CLEAN
from cellconsole.util.document import Paragraph, Part, Section
from cellconsole.util.text import count

CANARY_RATES = (0.8, 0.95)
_BLINDING = (
    "The operator is never told who runs a job, and sees only pooled figures. A rollback is shown, and from "
    "then on every job is known to be the incumbent's."
)


@dataclass(frozen=True)
class Regression:
    incumbent: float
    candidate: float
    rollback: float  # Its chance.
    candidate_jobs: float  # On average.


def plan_canary(protocol: Protocol, canary: Canary, rates: tuple[float, ...]) -> list[Regression]:
    """Forecasts for three candidates: at the incumbent's rate, at the lower rate, and halfway between."""
    low, high = sorted(rates)
    return [
        Regression(
            high, each, *canary_forecast(high, each, protocol.max_blocks, canary.fraction, protocol.alpha)
        )
        for each in dict.fromkeys((high, round((low + high) / 2, 6), low))
    ]


def forecast_canary(protocol: Protocol, canary: Canary) -> Forecast:
    """The canary's part of a plan. It has no outlook, since all its jobs run whatever it finds."""
    rates = protocol.planning.rates or CANARY_RATES
    regressions, warnings = plan_canary(protocol, canary, rates), []
    if (worst := regressions[-1]).candidate < worst.incumbent and worst.rollback < WANTED_POWER:
        odds = f"the chance of a rollback is {chance(worst.rollback)}"
        warnings.append(
            f"Too small to catch a fall from {rate(worst.incumbent)} to {rate(worst.candidate)} reliably: "
            f"{odds if worst.rollback else 'the rule can never roll back'}. "
            f"Raise {TRIALS_KEY} or the fraction."
        )
    rule = (
        f"Each of {count(protocol.max_blocks, 'job')} goes to the candidate with chance {canary.fraction:g}. "
        f"The rule is one-sided, at alpha {protocol.alpha:g}, and looks after every job."
    )
    head = ("Clean jobs: incumbent, candidate", "Rolled back", "Candidate's jobs")
    parts: list[Part] = [
        Paragraph(rule),
        figure_table(head, map(_row, regressions)),
        Paragraph(f"{CLEAN} Set the two rates under planning."),
    ]
    return Forecast(
        figures={"canary": regressions, "rates": (min(rates), max(rates))},
        sections=[Section("Canary", parts)],
        warnings=warnings,
        blinding=_BLINDING,
    )


def _row(regression: Regression) -> tuple[str, str, str]:
    odds = chance(regression.rollback, 1)
    if regression.candidate == regression.incumbent:
        odds += " (false)"
    return (
        f"{rate(regression.incumbent)} and {rate(regression.candidate)}",
        odds if regression.rollback else "never",
        f"{regression.candidate_jobs:,.0f}",
    )
