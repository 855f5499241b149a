"""Turning what a driver returns into the plain values that the console can log.

Drivers compute with numpy and with their SDKs' own types. A value that means what was asked for, such as
`np.True_`, is coerced. Any other raises ValidationError, which the host reports as that driver's fault.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from cellconsole.cell.interfaces import DeviceError, Episode, Reading
from cellconsole.spec.measurements import as_value
from cellconsole.util.errors import Problem

# By the driver's method. What any other method returns is dropped.
_RETURNS: dict[str, Any] = {
    "connect": list[Problem] | None,
    "findings": list[str],
    "warnings": list[str],
    "reading": Reading,
    "policy_failed": bool | None,
    "unserved": Problem | None,
    "reserve": dict[str, int] | None,
    "run": Episode,
    "settle": Episode,
}
_CONFIG = ConfigDict(revalidate_instances="always", coerce_numbers_to_str=True)
# Each in a list, since pydantic takes no configuration for a bare dataclass.
_ADAPTERS: dict[str, TypeAdapter[list[object]]] = {
    method: TypeAdapter(list[kind], config=_CONFIG)  # type: ignore[valid-type]
    for method, kind in _RETURNS.items()
}


def coerced(method: str, value: object) -> object:
    """What that method of a driver returned, in plain types. Raises ValidationError."""
    if method == "measurements":
        return _numbers(value)
    if isinstance(value, Episode):
        value = replace(value, measurements=_numbers(value.measurements))
    return _ADAPTERS[method].validate_python([value])[0] if method in _ADAPTERS else None


def _numbers(given: object) -> dict[str, float]:
    """A measurement that is no number is missing. It is no fault, since that would cost the trial."""
    values = {str(name): as_value(given[name]) for name in given} if isinstance(given, Mapping) else {}
    return {name: value for name, value in values.items() if value is not None}


def plain_problem(error: DeviceError) -> Problem | None:
    """The problem that a driver raised, in plain text. None if it gave the error anything but a Problem."""
    problem: object = getattr(error, "problem", None)
    if not isinstance(problem, Problem):
        return None
    return Problem(str(problem.device), str(problem.message), str(problem.remedy))
