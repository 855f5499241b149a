"""Checking a session's sealed measurements against its log. Nothing that this finds gives a value."""

from collections.abc import Callable, Iterator
from pathlib import Path

from cellconsole.archive.hashes import mismatches
from cellconsole.archive.verify.findings import Findings
from cellconsole.session.measured import past_limits, sealed_files, values_of
from cellconsole.session.store import Session


def check_measurements(found: Findings, session: Session, hash_of: Callable[[Path], str]) -> None:
    if files := {name.removeprefix("sealed/"): digest for name, digest in sealed_files(session).items()}:
        claim = f"the logged hash and the limits of every file of measurements ({len(files):,})"
        found.check(claim, mismatches(session.folder.sealed, files, hash_of) or list(_unlogged(session)))


def _unlogged(session: Session) -> Iterator[str]:
    for attempt in session.state.attempts.values():
        for name in past_limits(session.protocol.measurements, values_of(session, attempt)):
            if name not in attempt.past_limit:
                yield f"The {name} of {attempt.ticket} is past its limit, and the log does not say so."
