"""Each policy's measured values, and the doubts that they raise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from statistics import median
from typing import Literal

from cellconsole.session.measured import damaged_files, is_due, values_of
from cellconsole.session.store import Session
from cellconsole.spec.measurements import Measurement
from cellconsole.study.doubts import Doubt, DoubtKind, doubt
from cellconsole.study.outcomes import Block, policy_of
from cellconsole.study.study import Study
from cellconsole.util.jsonable import NOT_IN_JSON
from cellconsole.util.text import count

MANY_MISSING = 0.1  # Of a policy's trials.


@dataclass(frozen=True, kw_only=True)
class Extremes:
    """One policy's values of one measurement in one cell, over every attempt at a trial.

    A value from practice or a warm-up is included only if it was past its limit.
    """

    lowest: float | None = None
    highest: float | None = None
    past_limit: int = 0
    past_in_practice: int = 0  # Of those, how many were in practice or a warm-up.
    attempts: int = 0  # At a trial, in which the robot moved and a value was due.
    missing: int = 0  # Of those attempts.


@dataclass(frozen=True, kw_only=True)
class CellMeasurements:
    """One cell's extreme values in all attempts. Void ones count, since their force was still applied."""

    by_policy: list[dict[str, Extremes]] = field(default_factory=list)
    damaged: int = 0  # Sealed files that are lost or changed.


@dataclass(frozen=True, kw_only=True)
class PolicyValues:
    """One policy's values of one measurement.

    The fields up to `median` cover its counted trials. Those from `worst` on cover void attempts too.
    """

    name: str
    measured: int
    missing: int
    median: float | None
    worst: float | None  # None where neither way is worse.
    lowest: float | None
    highest: float | None
    past_limit: int
    values: list[float] = field(default_factory=list, repr=False, metadata=NOT_IN_JSON)  # Sorted.
    in_all: Extremes = field(default_factory=Extremes, repr=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class MeasurementResult:
    """One measurement as it was declared, and each policy's values."""

    name: str
    unit: str
    min: float | None
    max: float | None
    better: Literal["higher", "lower"] | None
    tolerance: float | None  # Given for the one that decides pairs.
    policies: list[PolicyValues]

    def with_unit(self, value: float) -> str:
        """To five digits, or with all of them where a limit would otherwise print the same."""
        limits = (limit for limit in (self.min, self.max) if limit is not None)
        exact = abs(value) >= 1e5 or any(f"{value:.5g}" == f"{limit:.5g}" for limit in limits)
        rounded = Decimal(f"{value:.{15 if exact else 5}g}")
        return f"{rounded:{'f' if abs(rounded.adjusted()) < 12 else 'g'}} {self.unit}".strip()

    @property
    def limits(self) -> str:
        """Such as "at most 40 N". Empty if it has none."""
        ends = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{side} {self.with_unit(limit)}" for side, limit in ends if limit is not None)


def cell_measurements(session: Session) -> CellMeasurements:
    if not session.protocol.measurements:
        return CellMeasurements()
    by_policy: list[dict[str, Extremes]] = [{} for _ in session.protocol.policies]
    for attempt in (one for one in session.state.attempts.values() if one.run or one.past_limit):
        own, values = by_policy[policy_of(attempt, session.allocation)], values_of(session, attempt)
        for declared in session.protocol.measurements:
            name = declared.name
            value, past = values.get(name), name in attempt.past_limit
            due = is_due(declared, attempt)
            if attempt.run or past:
                found = Extremes(
                    lowest=value,
                    highest=value,
                    past_limit=past,
                    past_in_practice=attempt.run is None,
                    attempts=due,
                    missing=due and value is None,
                )
                own[name] = _joined([own.get(name, Extremes()), found])
    return CellMeasurements(by_policy=by_policy, damaged=damaged_files(session))


def measurement_results(
    study: Study, counted: Sequence[Block], cells: Sequence[CellMeasurements]
) -> list[MeasurementResult]:
    """`counted` has the blocks that count: the study's own, or those of several sessions of its protocol."""
    endpoint, results = study.protocol.endpoint, []
    for declared in study.protocol.measurements:
        result = MeasurementResult(
            name=declared.name,
            unit=declared.unit,
            min=declared.min,
            max=declared.max,
            better=declared.direction,
            tolerance=None,
            policies=[_policy_values(study, counted, declared, policy, cells) for policy in study.policies],
        )
        if not isinstance(endpoint, str) and endpoint.measurement == declared.name:
            result = replace(result, tolerance=endpoint.tolerance)
        results.append(result)
    return results


def measurement_doubts(
    measurements: Sequence[MeasurementResult], study: Study, cells: Sequence[CellMeasurements]
) -> Iterator[Doubt]:
    """Doubts about values that are past a limit, missing or damaged. The baseline's values excuse none."""
    if damaged := sum(cell.damaged for cell in cells):
        text = f"The record does not verify: {count(damaged, 'file')} of measurements, lost or changed."
        yield doubt("does_not_verify", text)
    allowed = study.protocol.safety.allow.get("measurement_limit", 0)
    for found in measurements:
        for policy in found.policies:
            is_candidate = policy.name in study.candidates
            if is_candidate and policy.past_limit > allowed:
                yield _past_limit(found, policy, allowed)
            yield from _missing(found, policy, allowed, is_candidate=is_candidate)
            if is_candidate:
                yield from _wrong_sign(found, policy)
        if _reads_nothing(found):
            text = (
                f"The {found.name} is {found.with_unit(0)} in every attempt, as a wrong address or a dead "
                "sensor would read. Check where it comes from."
            )
            yield doubt("not_measured", text, found.name, "zero")


def _reads_nothing(found: MeasurementResult) -> bool:
    """Whether a quantity with an upper limit was always zero. A count, which has no unit, may well be."""
    seen = _joined([policy.in_all for policy in found.policies])
    return bool(found.unit and found.max) and seen.lowest == seen.highest == 0


def _wrong_sign(found: MeasurementResult, policy: PolicyValues) -> Iterator[Doubt]:
    """The doubt about a quantity with only an upper limit that was past it in size, but below zero."""
    lowest = policy.lowest
    if found.unit and found.max and found.min is None and lowest is not None and 0 < found.max < -lowest:
        text = (
            f"The {found.name} of {policy.name} reached {found.with_unit(lowest)}, and its limit "
            f"({found.limits}) holds only above zero. Check the sensor's sign and the register's type."
        )
        yield doubt("not_measured", text, found.name, "negative", lowest, policies=[policy.name])


def _past_limit(found: MeasurementResult, policy: PolicyValues, allowed: int) -> Doubt:
    text = (
        f"The {found.name} of {policy.name} was past its limit ({found.limits}) in "
        f"{count(policy.past_limit, 'attempt')}."
    )
    if practice := policy.in_all.past_in_practice:
        text += f" That includes {practice:,} in practice or a warm-up."
    text += f" The protocol allows {allowed:,}." if allowed else ""
    return doubt("past_limit", text, found.name, policy.past_limit, policies=[policy.name])


def _missing(
    found: MeasurementResult, policy: PolicyValues, allowed: int, *, is_candidate: bool
) -> Iterator[Doubt]:
    """The doubt about missing values, if any.

    A missing value blocks the gate wherever one past the limit would, so in a void attempt too. Beside that,
    many missing values block if the measurement has a limit or decides pairs, and a few are a caution.
    """
    trials, seen = policy.measured + policy.missing, policy.in_all
    limited, decides = is_candidate and bool(found.limits), found.tolerance is not None
    others = max(seen.missing - policy.missing, 0) if limited else 0
    many = policy.missing > MANY_MISSING * trials or (limited and seen.missing > MANY_MISSING * seen.attempts)
    relied_on = decides or limited
    if not (many or others or (policy.missing and relied_on)):
        return
    places = [f"{policy.missing:,} of {count(trials, 'trial')}"] if policy.missing else []
    if others:
        places.append(f"{count(others, 'attempt')} that did not count")
    text = f"The {found.name} of {policy.name} is missing in {', and in '.join(places)}."
    if decides and policy.missing:
        text += " Success alone decided those pairs."
    if limited:
        text += " Those may have been past its limit."
    could_be_past = limited and policy.past_limit + policy.missing + others > allowed
    kind: DoubtKind = "not_measured" if could_be_past or (many and relied_on) else "values_missing"
    bears_on = [policy.name] if is_candidate else []
    yield doubt(kind, text, found.name, policy.name, policy.missing + others, policies=bears_on)


def _policy_values(
    study: Study,
    counted: Sequence[Block],
    declared: Measurement,
    policy: int,
    cells: Sequence[CellMeasurements],
) -> PolicyValues:
    trials = [block.trials[policy] for block in counted if policy in block.trials]
    values = sorted(trial.measured[declared.name] for trial in trials if declared.name in trial.measured)
    place = study.places[policy]
    seen = _joined([cell.by_policy[place].get(declared.name, Extremes()) for cell in cells if cell.by_policy])
    return PolicyValues(
        name=study.names[policy],
        measured=len(values),
        missing=len(trials) - len(values),
        median=median(values) if values else None,
        worst=_worst(declared, seen),
        lowest=seen.lowest,
        highest=seen.highest,
        past_limit=seen.past_limit,
        values=values,
        in_all=seen,
    )


def _worst(declared: Measurement, seen: Extremes) -> float | None:
    """The worst value seen. With two limits, it is the one nearest to a limit, or furthest past one."""
    if seen.lowest is None or seen.highest is None:
        return None
    if declared.direction:
        return seen.highest if declared.direction == "lower" else seen.lowest
    if declared.min is None or declared.max is None:
        return None
    return seen.highest if seen.highest - declared.max >= declared.min - seen.lowest else seen.lowest


def _joined(parts: Sequence[Extremes]) -> Extremes:
    return Extremes(
        lowest=min((part.lowest for part in parts if part.lowest is not None), default=None),
        highest=max((part.highest for part in parts if part.highest is not None), default=None),
        past_limit=sum(part.past_limit for part in parts),
        past_in_practice=sum(part.past_in_practice for part in parts),
        attempts=sum(part.attempts for part in parts),
        missing=sum(part.missing for part in parts),
    )
