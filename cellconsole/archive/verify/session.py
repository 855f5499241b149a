"""Checking a session against its own log. Nothing that this finds names a policy."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from cellconsole.archive.hashes import bundle_keys, logged_files, mismatches
from cellconsole.archive.verify.attachments import check_attachments
from cellconsole.archive.verify.figures import figure_differences
from cellconsole.archive.verify.findings import Findings, recomputing
from cellconsole.archive.verify.measurements import check_measurements
from cellconsole.results.masking import Mask
from cellconsole.session.folder import Folder
from cellconsole.session.frozen import redacted_copies, redacted_name
from cellconsole.session.status import Status, read_status
from cellconsole.session.store import Session
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import policy_of
from cellconsole.util.errors import ConsoleError, InputError
from cellconsole.util.files import file_hash
from cellconsole.util.text import count


def verify_session(folder: Folder, head: str | None = None) -> Findings:
    found = Findings()
    stored = _stored_status(found, folder)  # Before the log, to which a console may be adding.
    if session := check_session(found, folder, head):
        _recovered_files(found, session)
        with recomputing(found):
            _status(found, session, stored)
    return found


def check_session(
    found: Findings,
    folder: Folder,
    head: str | None,
    hash_of: Callable[[Path], str] = file_hash,
    *,
    archived: bool = False,
) -> Session | None:
    """Add to the findings. The session comes back if figures can be drawn from it."""
    try:
        session = Session(folder, as_found=True)
    except (ConsoleError, OSError) as error:
        found.problems.append(str(error))
        return None
    state = session.state
    found.head, found.simulated = session.log.head, state.simulated
    found.confirmed.append(f"the hash chain of {count(session.log.length, 'event')}")
    _ending(found, session, head)
    _recoveries(found, session)
    files = logged_files(session)
    lacking = _withheld(session, archived)
    found.not_checked += [f"{name}: {why}" for name, why in lacking.items()]
    copies = set(map(redacted_name, redacted_copies(folder, state)))
    for part, what in ((folder.frozen, "frozen file"), (folder.clips, "clip or first frame")):
        prefix = f"{part.name}/"
        hashes = {
            name.removeprefix(prefix): digest
            for name, digest in files.items()
            if name.startswith(prefix) and name not in lacking
        }
        found.check(f"the logged hash of every {what} ({len(hashes):,})", mismatches(part, hashes, hash_of))
        kept = {name.removeprefix(prefix) for name in state.recovered_files}
        unlogged = {name for name in _names(part) if name not in hashes and prefix + name not in lacking}
        if others := sorted(unlogged - copies - kept):
            such_as = f"such as {others[0]}: the log has no hash to compare with"
            found.not_checked.append(f"{count(len(others), 'other file')} in {prefix}, {such_as}")
    try:
        problems = _secret(folder) or _allocation(session)
        _keys(found, session, hash_of)
        check_measurements(found, session, hash_of)
    except PermissionError:
        found.not_checked.append("the allocation: this account cannot read sealed/")
        return None
    found.check(f"the secret, and the order of {count(len(state.attempts), 'attempt')}", problems)
    if problems:
        return None
    check_attachments(found, session, hash_of)
    return session


def _withheld(session: Session, archived: bool) -> dict[str, str]:
    """The frozen files that may hold a password and are therefore not at hand, each with the reason."""
    folder, why = session.folder, {}
    for name in (name for name in session.state.frozen if "/" in name):
        path = folder.frozen / name
        if archived and not path.exists():
            why[name] = "it is left out of archives"
        elif path.exists() and not os.access(path, os.R_OK):
            why[name] = "only the session's owner can read it"
    for name in redacted_copies(folder, session.state) if archived else ():
        why[name] = (
            f"an earlier release froze passwords or a command's arguments in it. The figures rest on "
            f"{redacted_name(name)}, for which the log has no hash. Compare that with the owner's file, "
            f"whose SHA-256 is {session.state.frozen[name]}"
        )
    return {f"frozen/{name}": reason for name, reason in why.items()}


def _names(root: Path) -> Iterator[str]:
    return (path.relative_to(root).as_posix() for path in root.rglob("*") if not path.is_dir())


def _keys(found: Findings, session: Session, hash_of: Callable[[Path], str]) -> None:
    keys = {name.removeprefix("sealed/"): digest for name, digest in bundle_keys(session).items()}
    if keys:
        claim = f"the logged hash of every grading bundle's key ({len(keys):,})"
        found.check(claim, mismatches(session.folder.sealed, keys, hash_of))
    if lost := len({bundle.key for bundle in session.state.bundles.values()}) - len(keys):
        found.not_checked.append(f"the keys of {count(lost, 'grading bundle')}: they are not in sealed/")


def _recoveries(found: Findings, session: Session) -> None:
    if session.signs.found:
        found.problems += [session.signs.summary(session.folder)]
        found.problems += [f"{each}. See `cellconsole recover --help`." for each in session.signs.found]
    for event in (each.event for each in session.state.recoveries):
        found.not_checked.append(f"what the log lost before event {event.n:,}: the recovery is a deviation")


def _recovered_files(found: Findings, session: Session) -> None:
    if files := session.state.recovered_files:
        claim = f"the logged hash of every file that a recovery kept ({len(files):,})"
        found.check(claim, mismatches(session.folder.path, files))


def _ending(found: Findings, session: Session, head: str | None) -> None:
    """An earlier head is good too: the log may have grown since it was noted."""
    with session.folder.events.open("rb") as log:
        log.seek(max(log.seek(0, 2) - 100, 0))
        line = log.read()
    if re.search(rb',"hash":"[0-9a-f]{64}"}[^\n]\Z', line):
        found.problems.append("The last byte of events.jsonl has been changed, which hides its last event.")
    elif not line.endswith(b"\n"):
        found.not_checked.append("the log's unfinished last line, as a crash leaves: it is no event")
    if head is None:
        found.not_checked.append("whether the log was cut short or rebuilt: that needs --head")
    elif not (at := session.log.line_with(head)):
        found.problems.append(
            f"No event has the hash {head}: the log was cut short or rebuilt, or the hash is mistyped."
        )
    elif later := max(session.log.length - at, 0):
        found.confirmed.append(f"the head that was given is that of event {at:,}")
        found.not_checked.append(f"the {count(later, 'later event')}: that needs a later head")
    else:
        found.confirmed.append("the log ends at the head that was given")


def _stored_status(found: Findings, folder: Folder) -> Status | None:
    """It is derived and never synced, so a power cut may leave none, or an empty one."""
    if not (folder.status.is_file() and folder.status.stat().st_size):
        found.not_checked.append("status.json: there is none")
        return None
    try:
        return read_status(folder)
    except InputError:
        found.problems.append("status.json has been changed. Remove it: it is derived from the log.")
        return None


def _status(found: Findings, session: Session, stored: Status | None) -> None:
    """The only figures that a session stores. One from an event that the log lacks is among its signs."""
    if session.state.fleet:
        found.not_checked.append("any verdict: this is one cell of a study. See `cellconsole fleet verify`")
        return
    standing = Mask(LiveStudy(session)).standing()
    if stored is None:
        return
    if stored["head"] != session.log.head:
        if session.log.line_with(stored["head"]):
            found.not_checked.append("status.json: it was written before the log's last event")
        return
    shown = {key: value for key, value in stored.items() if key in standing and key != "seconds_left"}
    differences = figure_differences(shown, standing, "status.json: $")
    found.check("the decision and figures in status.json, recomputed from the log", list(differences))


def _secret(folder: Folder) -> list[str]:
    """Reading it as hexadecimal would overlook a changed letter case or line end."""
    if not folder.secret.is_file():
        return ["sealed/secret is missing. Restore it from a copy."]
    with folder.secret.open("rb") as file:
        written = file.read(1000)
    return [] if re.fullmatch(rb"[0-9a-f]+\n", written) else ["sealed/secret has been changed."]


def _allocation(session: Session) -> list[str]:
    try:
        allocation = session.allocation
    except ConsoleError as error:
        return [str(error)]
    problems, taken = [], set[str]()
    for attempt in session.state.attempts.values():
        try:
            sealed = allocation.seal(attempt.ticket, policy_of(attempt, allocation))
        except (IndexError, ValueError):
            sealed = None
        if attempt.ticket != allocation.ticket(attempt.number, taken):
            problems.append(f"{attempt.ticket} is not the ticket that the secret gives.")
        elif attempt.seal != sealed:
            problems.append(f"{attempt.ticket} did not run the policy that the secret gives.")
        taken.add(attempt.ticket)
    return problems
