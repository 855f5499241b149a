"""The values that a simulated policy gives for a protocol's measurements."""

import random
from collections.abc import Mapping, Sequence

from cellconsole.spec.measurements import Measurement, as_value
from cellconsole.spec.model import nearest
from cellconsole.spec.protocol import Protocol
from cellconsole.util.errors import InputError
from cellconsole.util.text import count

_SPREAD = 0.1  # Of a value, as a share of its typical size.


def drawn_values(
    declared: Sequence[Measurement], typical: Mapping[str, Sequence[float]], policy: int, label: str
) -> dict[str, float]:
    """One attempt's values. `typical` has each policy's, by name. The same label draws the same values."""
    values = {}
    for measurement in declared:
        name, draw = measurement.name, random.Random(f"{label}/{measurement.name}")
        if name in typical:
            values[name] = float(f"{typical[name][policy] * draw.lognormvariate(0, _SPREAD):.4g}")
        else:
            values[name] = _usual_value(measurement, draw)
    return values


def checked_typical(protocol: Protocol, given: Mapping[str, Sequence[float]]) -> dict[str, list[float]]:
    """The typical values that a user gave. Raises InputError."""
    names, size = [measurement.name for measurement in protocol.measurements], len(protocol.policies)
    for name, values in given.items():
        if name not in names:
            hint = nearest(name, names) if names else "Declare it under `measurements`."
            raise InputError(
                f"Cannot use --measure {name[:40]}: the protocol has no such measurement. {hint}"
            )
        if len(values) != size or any(as_value(value) is None for value in values):
            raise InputError(
                f"Cannot use --measure {name}. Give {count(size, 'number')}, one for each policy."
            )
    return {name: list(map(float, values)) for name, values in given.items()}


def _usual_value(measurement: Measurement, draw: random.Random) -> float:
    """For a measurement that the user said nothing of: one that is within its limits, whatever the policy."""
    low, high = measurement.min, measurement.max
    if low is None:
        low = 0.0 if high is None or high > 0 else 2 * high - 1
    if high is None:
        high = low + (abs(low) or 10)
    return min(max(float(f"{low + (high - low) * draw.betavariate(8, 8):.4g}"), low), high)
