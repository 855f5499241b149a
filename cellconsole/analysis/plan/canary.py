"""What a canary can catch, worked out before its first job."""

from dataclasses import dataclass

from cellconsole.analysis.plan.layout import chance, rate, section, table
from cellconsole.analysis.wording.canary import CLEAN
from cellconsole.spec.protocol import Canary, Protocol
from cellconsole.stats import canary_forecast
from cellconsole.text import count

DEFAULT_RATES = (0.8, 0.95)
BLINDING = (
    "The operator is never told who runs a job, and sees only pooled figures. A rollback is shown, and from "
    "then on every job is known to be the incumbent's."
)


@dataclass(frozen=True)
class Regression:
    incumbent: float
    candidate: float
    rollback: float  # Its chance.
    candidate_jobs: float  # On average.


def plan_canary(protocol: Protocol, canary: Canary, rates: tuple[float, float]) -> list[Regression]:
    """An equal candidate, one halfway, and one at the lower of the two rates."""
    low, high = sorted(rates)
    return [
        Regression(
            high, each, *canary_forecast(high, each, protocol.max_blocks, canary.fraction, protocol.alpha)
        )
        for each in dict.fromkeys((high, round((low + high) / 2, 6), low))
    ]


def canary_lines(protocol: Protocol, canary: Canary, regressions: list[Regression]) -> list[str]:
    rows = [
        (
            f"{rate(each.incumbent)} and {rate(each.candidate)}",
            chance(each.rollback, 1) + " (false)" * (each.candidate == each.incumbent),
            f"{each.candidate_jobs:,.0f}",
        )
        for each in regressions
    ]
    return section(
        "Canary",
        f"Each of {count(protocol.max_blocks, 'job')} goes to the candidate with chance {canary.fraction:g}. "
        f"The rule is one-sided, at alpha {protocol.alpha:g}, and looks after every job.",
        table(("Clean jobs: incumbent, candidate", "Rolled back", "Candidate's jobs"), rows),
        f"{CLEAN} Set the two rates under planning.",
    )
