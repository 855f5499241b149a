"""Each policy's measured values, as a section of a document."""

from collections.abc import Iterator, Sequence

from cellconsole.results.measurements import MeasurementResult, PolicyValues
from cellconsole.util.document import Curve, Entry, Heading, LineChart, Paragraph, Part, Section, Table

_SCOPE = "A median covers the trials that count. The extremes and the limits cover void attempts too."
_MOST_TO_SIGN = 6  # The signatures must stay on the first page.
_PRACTICE = "They also cover a value past its limit in practice or a warm-up."


def measurements_section(measurements: Sequence[MeasurementResult]) -> Section:
    parts = [part for found in measurements for part in _parts(found)]
    practice = any(policy.in_all.past_in_practice for found in measurements for policy in found.policies)
    scope = Paragraph(f"{_SCOPE} {_PRACTICE}" if practice else _SCOPE, "soft")
    return Section("Measurements", [*parts, scope] if parts else [], anchor="measurements")


def limits_to_sign(measurements: Sequence[MeasurementResult], candidate: str) -> list[Part]:
    """Each limit beside the candidate's worst value, for the page that a customer signs."""
    said = [
        f"The {found.name} must be {found.limits}, and "
        + ("was never measured." if own.worst is None else f"its worst was {found.with_unit(own.worst)}.")
        for found in measurements
        for own in found.policies
        if found.limits and own.name == candidate
    ]
    if len(said) > _MOST_TO_SIGN:
        said[_MOST_TO_SIGN:] = ["The other limits are under Measurements."]
    return [Paragraph(" ".join(said))] if said else []


def how_pairs_are_decided(measurements: Sequence[MeasurementResult]) -> Iterator[str]:
    for found in measurements:
        if found.tolerance is not None:
            ties = (
                f", unless the two are within {found.with_unit(found.tolerance)}" if found.tolerance else ""
            )
            yield f"A success beats a failure. Otherwise the {found.better} {found.name} wins the pair{ties}."


def _parts(found: MeasurementResult) -> Iterator[Part]:
    about = ", ".join(filter(None, [found.limits, found.better and f"{found.better} is better"]))
    yield Heading(f"{found.name}: {about}" if about else found.name)
    extremes = ("Worst",) if found.better else ("Lowest", "Highest")
    head = ("Policy", "Median", *extremes, *(("Past the limit",) if found.limits else ()), "Missing")
    yield Table(head, "l" + "r" * (len(head) - 1), [_row(found, policy) for policy in found.policies])
    if any(policy.values for policy in found.policies):
        # A limit on the better side is a tail of its own.
        if found.better != "higher" or found.max is not None:
            yield _tail(found, upper=True)
        if found.better == "higher" or found.min is not None:
            yield _tail(found, upper=False)


def _row(found: MeasurementResult, policy: PolicyValues) -> list[str | Entry]:
    values = (policy.median, policy.worst) if found.better else (policy.median, policy.lowest, policy.highest)
    past = Entry(f"{policy.past_limit:,}", tone="bad" if policy.past_limit else "plain")
    return [
        policy.name,
        *("none" if value is None else found.with_unit(value) for value in values),
        *([past] if found.limits else []),
        f"{policy.missing:,} of {policy.measured + policy.missing:,}",
    ]


def _tail(found: MeasurementResult, *, upper: bool) -> LineChart:
    """For each value, the share of a policy's trials that went that far or further."""
    curves = []
    for policy in found.policies:
        furthest_first = policy.values[::-1] if upper else policy.values
        shares = {value: rank / policy.measured for rank, value in enumerate(furthest_first, 1)}
        curves.append(Curve(list(shares.items())[::-1], "tail", policy.name))
    limit = found.max if upper else found.min
    caption = (
        f"The share of trials with {found.name} this {'high or higher' if upper else 'low or lower'}. "
        f"A dot is a policy's {'highest' if upper else 'lowest'} value in a trial that counts."
    )
    caption += "" if limit is None else " The upright line is the limit."
    across = f"{found.name} ({found.unit})" if found.unit else found.name
    return LineChart(curves, across, "tail", caption, limit=limit)
