"""What a canary can catch, worked out before its first job."""

from dataclasses import dataclass

from cellconsole.spec.protocol import Canary, Protocol
from cellconsole.stats import canary_forecast

CANARY_RATES = (0.8, 0.95)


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
