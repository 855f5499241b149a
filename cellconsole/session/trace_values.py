"""Measurements that are a trace's maximum, minimum or last value."""

from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cellconsole.session.attachments import is_table
from cellconsole.session.traces import Channel, DamagedTrace, read_trace
from cellconsole.spec.measurements import Measurement, TraceSource
from cellconsole.util.tables.cells import key


def trace_values(
    measurements: Sequence[Measurement], root: Path, names: Iterable[str], unfinished: Container[str]
) -> dict[str, float]:
    """The measurements that the named files under `root` give. If several have one, the extreme is used.

    A damaged or unfinished trace may lack its peak, so it gives a value only if that is already past its
    limit.
    """
    sources = {measurement: measurement.trace for measurement in measurements if measurement.trace}
    found: dict[Measurement, list[tuple[Channel, bool]]] = {measurement: [] for measurement in sources}
    for name in sorted(names):
        asked = {
            measurement: key(source.column)
            for measurement, source in sources.items()
            if source.file == name or (source.file is None and is_table(name))
        }
        for channel in _channels(root / name, set(asked.values())) if asked else ():
            for measurement in (one for one, column in asked.items() if column == key(channel.name)):
                found[measurement].append((channel, channel.whole and name not in unfinished))
    values = {}
    for measurement, source in sources.items():
        value = _taken(source, [channel for channel, _ in found[measurement]])
        whole = all(whole for _, whole in found[measurement])
        if value is not None and (whole or (source.take != "last" and measurement.is_past_limit(value))):
            values[measurement.name] = value
    return values


def _channels(path: Path, columns: set[str]) -> list[Channel]:
    with suppress(DamagedTrace):
        if trace := read_trace(path, lambda column: key(column) in columns):
            return trace.channels
    return []


def _taken(source: TraceSource, channels: list[Channel]) -> float | None:
    if source.take == "max":
        return max((channel.highest for channel in channels), default=None)
    if source.take == "min":
        return min((channel.lowest for channel in channels), default=None)
    lasts = {channel.last for channel in channels}
    return lasts.pop() if len(lasts) == 1 else None
