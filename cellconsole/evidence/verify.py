"""Checking a session against its own log. Nothing found here names a policy."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cellconsole.analysis.masking import Mask
from cellconsole.analysis.outcomes import policy_of
from cellconsole.analysis.replay import Replay
from cellconsole.errors import ConsoleError, InputError
from cellconsole.evidence.verify_figures import figure_differences
from cellconsole.session.folder import Folder
from cellconsole.session.status import read_status
from cellconsole.session.store import Session, file_hash
from cellconsole.text import count

_MOST_LISTED = 50


@dataclass
class Findings:
    passed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    head: str | None = None
    simulated: bool = False

    @property
    def ok(self) -> bool:
        return not self.problems

    def check(self, claim: str, problems: list[str]) -> None:
        self.problems += problems
        if not problems:
            self.passed.append(claim)

    def lines(self) -> list[str]:
        more = len(self.problems) - _MOST_LISTED
        return [
            *(["SIMULATED"] if self.simulated else []),
            *(f"ok      {each}" for each in self.passed),
            *(f"skipped {each}" for each in self.not_checked),
            *(f"FAILED  {each}" for each in self.problems[:_MOST_LISTED]),
            *([f"FAILED  {more} more; --json lists them all"] if more > 0 else []),
            *([f"Head: {self.head}"] if self.head else []),
            "Verified." if self.ok else "Not verified.",
        ]


def verify_session(folder: Folder, head: str | None = None) -> Findings:
    found = Findings()
    if session := check_session(found, folder, head):
        _status(found, session)
    return found


def check_session(
    found: Findings,
    folder: Folder,
    head: str | None,
    hash_of: Callable[[Path], str] = file_hash,
    may_lack: Callable[[str], bool] = lambda name: False,
) -> Session | None:
    """Add to the findings. The session comes back if figures can be drawn from it."""
    try:
        session = Session(folder)
    except (ConsoleError, OSError) as error:
        found.problems.append(str(error))
        return None
    state = session.state
    found.head, found.simulated = session.log.head, state.simulated
    found.passed.append(f"the hash chain of {count(session.log.length, 'event')}")
    _ending(found, session, head)
    files = logged_files(session)
    lacking = [name for name in files if may_lack(name) and not (folder.path / name).exists()]
    found.not_checked += [f"{name}: it is left out of archives" for name in lacking]
    for part, what in ((folder.frozen, "frozen file"), (folder.clips, "clip or first frame")):
        prefix = f"{part.name}/"
        hashes = {
            name.removeprefix(prefix): digest
            for name, digest in files.items()
            if name.startswith(prefix) and name not in lacking
        }
        found.check(f"the logged hash of every {what} ({len(hashes):,})", mismatches(part, hashes, hash_of))
    try:
        folder.secret.read_bytes()
    except PermissionError:
        found.not_checked.append("the allocation: this account cannot read sealed/")
        return None
    except OSError:
        pass  # The allocation's own error says what is wrong.
    problems = _allocation(session)
    found.check(f"the secret, and the order of {count(len(state.attempts), 'attempt')}", problems)
    return None if problems else session


def logged_files(session: Session) -> dict[str, str]:
    """Every file whose hash is in the log, by its path in the session's folder."""
    files = {f"frozen/{name}": digest for name, digest in session.state.frozen.items()}
    for attempt in session.state.attempts.values():
        for clip in attempt.footage.clips if attempt.footage else ():
            files[f"clips/{clip.file}"] = clip.sha256
            if clip.still:
                files[f"clips/{clip.still}"] = clip.still_sha256 or ""
    return files


def mismatches(root: Path, hashes: dict[str, str], hash_of: Callable[[Path], str] = file_hash) -> list[str]:
    problems = []
    for name, digest in hashes.items():
        path = root / name
        if not path.resolve().is_relative_to(root.resolve()):
            problems.append(f"{name} lies outside {root.name}/.")
        elif not path.is_file():
            problems.append(f"{root.name}/{name} is missing.")
        elif hash_of(path) != digest:
            problems.append(f"{root.name}/{name} has been changed.")
    return problems


def _ending(found: Findings, session: Session, head: str | None) -> None:
    """An earlier head is good too: the log may have grown since it was noted."""
    ending, at, line = f',"hash":"{head}"}}\n'.encode(), 0, b"\n"
    with session.folder.events.open("rb") as log:
        for number, line in enumerate(log, 1):
            at = number if line.endswith(ending) else at
    if re.search(rb',"hash":"[0-9a-f]{64}"}[^\n]\Z', line):
        found.problems.append("The last byte of events.jsonl has been changed, which hides its last event.")
    elif not line.endswith(b"\n"):
        found.not_checked.append("the log's unfinished last line, as a crash leaves: it is no event")
    if head is None:
        found.not_checked.append("whether the log was cut short or rebuilt: that needs --head")
    elif not at:
        found.problems.append(
            f"No event has the hash {head}: the log was cut short or rebuilt, or the hash is mistyped."
        )
    elif later := max(session.log.length - at, 0):
        found.passed.append(f"the head that was given is that of event {at:,}")
        found.not_checked.append(f"the {count(later, 'later event')}: that needs a later head")
    else:
        found.passed.append("the log ends at the head that was given")


def _status(found: Findings, session: Session) -> None:
    """The only figures that a session stores. They are derived, so a stale or lost file is no fault."""
    try:
        stored = read_status(session.folder)
    except InputError:
        stored = None
    if stored is None or stored["head"] != session.log.head:
        found.not_checked.append("status.json: it is missing, or was not written at the log's last event")
        return
    standing = Mask(Replay(session)).standing()
    shown = {key: value for key, value in stored.items() if key in standing and key != "seconds_left"}
    differences = figure_differences(shown, standing, "status.json: $")
    found.check("the decision and figures in status.json, recomputed from the log", list(differences))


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
