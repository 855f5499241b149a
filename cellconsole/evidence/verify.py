"""Checking a session against its own log. Nothing found here names a policy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cellconsole.analysis.outcomes import policy_of
from cellconsole.errors import ConsoleError
from cellconsole.session.folder import Folder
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
    try:
        session = Session(folder)
    except ConsoleError as error:
        found.problems.append(str(error))
        return found
    state = session.state
    found.head, found.simulated = session.log.head, state.simulated
    found.passed.append(f"the hash chain of {count(session.log.length, 'event')}")
    if head is not None:
        found.check("the log holds the head that was given", _head(folder, head.strip().lower()))
    found.check(count(len(state.frozen), "frozen file"), mismatches(folder.frozen, state.frozen))
    clips = [clip for each in state.attempts.values() if each.footage for clip in each.footage.clips]
    stills = {clip.still: clip.still_sha256 or "" for clip in clips if clip.still}
    hashes = {clip.file: clip.sha256 for clip in clips} | stills
    found.check(f"{count(len(clips), 'clip')}, with first frames", mismatches(folder.clips, hashes))
    try:
        folder.secret.read_bytes()
    except PermissionError:
        found.not_checked.append("the allocation: this account cannot read sealed/")
        return found
    except OSError:
        pass  # The allocation's own error says what is wrong.
    found.check(f"the secret, and the order of {count(len(state.attempts), 'attempt')}", _allocation(session))
    return found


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


def _head(folder: Folder, head: str) -> list[str]:
    """An earlier head is good too: the log may have grown since it was noted."""
    ending = f',"hash":"{head}"}}\n'.encode()
    with folder.events.open("rb") as log:
        if any(line.endswith(ending) for line in log):
            return []
    return [f"no event has the hash {head[:64]}: the log was cut short or rebuilt, or the hash is mistyped."]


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
