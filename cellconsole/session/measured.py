"""Storing an attempt's measured values, and reading them back.

A number can give its policy away, so values are kept in `sealed/measurements/`. The log has the file's
SHA-256, and the names of any values that were past a limit. The file has a random salt, so nobody can check a
guess against the hash. Values that the operator types are no secret, and are logged with the score.
"""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cellconsole.session import events as ev
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.spec.measurements import Measurement, as_value
from cellconsole.spec.protocol import MAX_TRIALS
from cellconsole.util.files import replacing
from cellconsole.util.system import sync_folder


def record_measurements(
    session: Session, ticket: str, source: ev.MeasuredSource, given: Mapping[str, object]
) -> None:
    """Store one source's values for an attempt, check their limits, and log that. Safe to repeat.

    Call it even when there are no values. An event that only some attempts had would tell the policies apart.
    """
    declared = [
        measurement
        for measurement in session.protocol.measurements
        if (measurement.trace if source != "episode" else not measurement.ask)
    ]
    if not declared or source in session.state.attempts[ticket].measured:
        return
    path, digest = session.folder.measured_values(ticket, source), None
    unlogged = declared_values(declared, _written_early(path))
    values = _merged(declared, unlogged, declared_values(declared, given))
    sealed = {"ticket": ticket, "salt": secrets.token_hex(16), "values": values}
    content = json.dumps(sealed).encode() + b"\n"
    with suppress(OSError):  # A full disk costs the values, and neither the trial nor the safety event.
        if not path.parent.is_dir():
            path.parent.mkdir(mode=0o700)
            sync_folder(session.folder.sealed)
        with replacing(path) as draft:
            draft.write_bytes(content)
        digest = hashlib.sha256(content).hexdigest()
    past = past_limits(declared, values)
    session.record(ev.Measured(ticket=ticket, source=source, sha256=digest, past_limit=past))


def declared_values(declared: Iterable[Measurement], given: Mapping[str, object]) -> dict[str, float]:
    """Those of the given values that are declared and finite, whatever the letter case of their names."""
    found = {name.lower(): as_value(value) for name, value in given.items()}
    return {
        measurement.name: value
        for measurement in declared
        if (value := found.get(measurement.name.lower())) is not None
    }


def _merged(
    declared: Iterable[Measurement], earlier: dict[str, float], later: dict[str, float]
) -> dict[str, float]:
    """The later values override the earlier, but never hide one that was past its limit."""
    values = earlier | later
    for measurement in declared:
        name = measurement.name
        if (value := measurement.standing(earlier.get(name), later.get(name))) is not None:
            values[name] = value
    return values


def past_limits(declared: Iterable[Measurement], values: Mapping[str, float]) -> tuple[str, ...]:
    return tuple(
        measurement.name
        for measurement in declared
        if measurement.name in values and measurement.is_past_limit(values[measurement.name])
    )


def values_of(session: Session, attempt: Attempt) -> dict[str, float]:
    """An attempt's values by name. It leaves out missing ones, and those whose file is lost or changed."""
    values: dict[str, float] = {}
    for path, digest in _files(session, attempt):
        with suppress(OSError, ValueError):
            values = _merged(session.protocol.measurements, values, _read(path, digest))
    return values | operator_values(attempt)


def is_due(declared: Measurement, attempt: Attempt) -> bool:
    """Whether an attempt at a trial should have this value by now.

    The cell's values are due when the episode ends, even if a dead console never scores it. The operator's
    are due with the score, unless that is void.
    """
    if not (attempt.run and attempt.moved):
        return False
    return bool(attempt.score and not attempt.void if declared.ask else attempt.score or attempt.episode)


def blocks_lacking_values(session: Session, start: int) -> Counter[str]:
    """For each measurement with a limit, how many complete blocks have an attempt that lacks it.

    It leaves out the first `start` blocks. It counts whole blocks, because knowing which trial lacks a value
    could give its policy away.
    """
    limited = [measurement for measurement in session.protocol.measurements if measurement.has_limit]
    return Counter(
        declared.name
        for declared in limited
        for last in session.state.completed[start:]
        if any(
            is_due(declared, attempt) and declared.name not in values_of(session, attempt)
            for run in last.with_earlier
            for attempt in run.attempts
        )
    )


def operator_values(attempt: Attempt) -> dict[str, float]:
    return (attempt.score and attempt.score.measured) or {}


def sealed_files(session: Session) -> dict[str, str]:
    """The SHA-256 that the log has for each file of values, by its path in the session's folder."""
    return {
        path.relative_to(session.folder.path).as_posix(): digest
        for attempt in session.state.attempts.values()
        for path, digest in _files(session, attempt)
    }


def damaged_files(session: Session) -> int:
    """How many files of values are lost or changed."""
    damaged = 0
    for place, digest in sealed_files(session).items():
        try:
            _read(session.folder.path / place, digest)
        except (OSError, ValueError):
            damaged += 1
    return damaged


def _files(session: Session, attempt: Attempt) -> Iterator[tuple[Path, str]]:
    """The path and hash of each file of values.

    The episode's is first, so that a trace's value overrides it.
    """
    for source, event in sorted(attempt.measured.items()):
        if event.sha256:
            yield session.folder.measured_values(attempt.ticket, source), event.sha256


@lru_cache(2 * MAX_TRIALS)  # Every replay of the rule reads them all.
def _read(path: Path, digest: str) -> dict[str, float]:
    """The values in one file. Raises OSError if it is lost, and ValueError if it has been changed."""
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise ValueError(f"{path} has been changed.")
    values: dict[str, float] = json.loads(content)["values"]
    return values


def _written_early(path: Path) -> dict[str, object]:
    """The values of a file that has no event yet.

    A crash left it, or a driver wrote it as soon as it saw a value past its limit.
    """
    with suppress(OSError, ValueError, LookupError, TypeError):
        return dict(json.loads(path.read_bytes())["values"])
    return {}
