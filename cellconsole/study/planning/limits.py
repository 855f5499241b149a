"""A protocol's limits on measurements, and how likely its trials are to catch a policy that breaks them."""

from dataclasses import dataclass

from scipy.special import bdtrc

from cellconsole.spec.measurements import Measurement
from cellconsole.spec.protocol import Protocol
from cellconsole.study.planning.figures import chance, figure_table, rate
from cellconsole.study.planning.outlook import Forecast
from cellconsole.util.document import Paragraph, Part, Section
from cellconsole.util.text import count

_TRUE_RATES = (0.001, 0.01, 0.05, 0.2)


@dataclass(frozen=True)
class LimitsPlan:
    """What one limit can show, if a candidate runs the whole budget."""

    measurements: list[str]  # Those that have a limit.
    trials: int
    allowed: int
    chance_to_block: list[tuple[float, float]]  # By the true share of attempts that are past it, or missing.


def limits_forecast(protocol: Protocol) -> Forecast:
    limited = [measurement for measurement in protocol.measurements if measurement.has_limit]
    if not limited:
        return Forecast()
    trials = protocol.confirming_blocks if protocol.race else protocol.max_blocks
    allowed = protocol.safety.allow.get("measurement_limit", 0)
    chances = [(true, float(bdtrc(min(allowed, trials), trials, true))) for true in _TRUE_RATES]
    plan = LimitsPlan([measurement.name for measurement in limited], trials, allowed, chances)
    too_many = f"more than {count(allowed, 'value')}" if allowed else "even one value"
    rule = f"The gate blocks a candidate with {too_many} past a limit or missing, void attempts included."
    rows = [(rate(true), chance(blocked)) for true, blocked in chances]
    scope = f"That is for one limit over {count(trials, 'trial')}. A study that stops early catches less."
    table = figure_table(("Attempts truly past it", "Chance to be blocked"), rows)
    parts: list[Part] = [Paragraph(" ".join([*map(_limit, limited), rule])), table, Paragraph(scope)]
    # A canary's candidate runs only a share of the blocks, and a race alone has no fixed number of them.
    if protocol.canary or not trials:
        return Forecast(sections=[Section("Limits", parts[:1])])
    return Forecast(figures={"limits": plan}, sections=[Section("Limits", parts)])


def _limit(measurement: Measurement) -> str:
    ends = (("at least", measurement.min), ("at most", measurement.max))
    said = (f"{side} {limit:.15g} {measurement.unit}".strip() for side, limit in ends if limit is not None)
    return f"The {measurement.name} must be {' and '.join(said)}."
