"""Measurements as a protocol declares them: numbers recorded for each attempt, such as its peak force."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cellconsole.spec.model import KeyProblem, Model, Name, Named
from cellconsole.spec.terms import SAFETY_KINDS

MAX_MEASUREMENTS = 32
LARGEST = 1e100  # A value of this size or more is no reading, and counts as missing.

# A measurement is a column of the table of trials and can be an endpoint, so it cannot take their names.
_TAKEN = {
    *SAFETY_KINDS,
    *re.split(
        r"\s+",
        """attempt ticket policy checkpoint settings sha256 dataset dataset_episode kind counted pair block
        position task scenario condition start start_state success outcome operator_outcome milestones
        failure_mode void_reason ending success_signal seconds too_slow started_at operator corrected note
        clips attachments source measurement_limit time preference""",
    ),
}


def _column_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError("write up to 40 letters, digits and underscores, such as peak_force.")
    if name.lower() in _TAKEN:
        raise ValueError(f"the table of trials uses '{name}' itself. Choose another name.")
    return name


MeasurementName = Annotated[str, AfterValidator(_column_name)]
Limit = Annotated[float, Field(gt=-LARGEST, lt=LARGEST)]


class TraceSource(Model):
    """The column of an attempt's trace that a measurement is taken from."""

    column: Name
    take: Literal["max", "min", "last"]
    file: str | None = None  # Among the attempt's attachments, where several have that column.


class Measurement(Named):
    """One number for each attempt. A value beyond `min` or `max` is a grave safety event."""

    name: MeasurementName
    unit: Annotated[str, Field(max_length=20)] = ""
    min: Limit | None = None
    max: Limit | None = None
    better: Literal["higher", "lower"] | None = None
    ask: bool = False  # The operator gives it, with the score.
    trace: TraceSource | None = None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise KeyProblem("is above `max`, so every value would be past a limit. Lower it.", "min")
        if self.ask and self.trace:
            raise KeyProblem("a value comes from the operator or from a trace. Keep one.", "ask")
        return self

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def has_limit(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def direction(self) -> Literal["higher", "lower"] | None:
        """Which way is better: as declared, or else away from its only limit."""
        if self.better or (self.min is None) == (self.max is None):
            return self.better
        return "lower" if self.min is None else "higher"

    def is_past_limit(self, value: float) -> bool:
        return (self.min is not None and value < self.min) or (self.max is not None and value > self.max)

    def standing(self, earlier: float | None, later: float | None) -> float | None:
        """Which of an attempt's readings counts: the later, unless the earlier is further past a limit."""
        if earlier is None or not self.is_past_limit(earlier):
            return later
        return later if later is not None and self._excess(later) > self._excess(earlier) else earlier

    def _excess(self, value: float) -> float:
        return max(
            0 if self.min is None else self.min - value, 0 if self.max is None else value - self.max, 0
        )

    def read(self, typed: str) -> float | None:
        """The number that an operator typed, or None for an empty answer. Raises ValueError."""
        if not typed.strip():
            return None
        if (value := as_value(typed)) is None:
            raise ValueError(f"Give {self.label} as a number, such as 3 or 2.5, or leave it empty.")
        return value


class MeasuredEndpoint(Model):
    """A measurement that decides pairs. Two values that differ by at most `tolerance` tie."""

    measurement: str
    tolerance: Annotated[float, Field(ge=0)] = 0


def as_value(given: object) -> float | None:
    """A reading as a float. None stands for a missing one: anything that is not a finite number."""
    try:
        value = float(given)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return value if abs(value) < LARGEST else None
