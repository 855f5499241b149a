"""Signs that a log has lost its end: things in the folder that only a later event explains."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from cellconsole.session.allocation import TICKET
from cellconsole.session.folder import Folder
from cellconsole.session.log import EventLog
from cellconsole.session.state import State
from cellconsole.session.status import Status, read_status
from cellconsole.util.errors import InputError
from cellconsole.util.files import write_durably
from cellconsole.util.text import count

_UNLOGGED = ".unlogged"


@dataclass
class Signs:
    """What a session's folder shows that its log lacks.

    `behind` means that events were lost. A damaged last line alone does not set it.
    """

    found: list[str] = field(default_factory=list)  # In words that name no policy.
    behind: bool = False
    tickets: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # By their paths in the folder.
    unblinded: bool = False  # An unblinding is among the lost events.
    halted: bool = False  # So is a halt.
    lost_head: str | None = None

    def summary(self, folder: Folder) -> str:
        if self.behind:
            return f"{folder.events} is behind its folder: it was cut short, or an older copy was put back."
        return f"{folder.events} was damaged at its end, as by a power cut."

    def refusal(self, folder: Folder) -> InputError:
        return InputError(
            "\n".join(
                [
                    self.summary(folder),
                    *(f"  {each}" for each in self.found),
                    "Nothing was changed. If you have the whole log, put it back. If not, this goes on "
                    "without what is lost, and is logged as a deviation:",
                    f"  cellconsole recover {folder.quoted} --by NAME --reason TEXT",
                ]
            )
        )


class Inventory:
    """A listing of a session's folder, to compare with its log.

    Make it before reading the log. Otherwise a running console's newest files would look like lost events.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._status: Status | None = None
        with suppress(InputError):  # It is never synced, so a power cut may spoil it.
            self._status = read_status(folder)
        self._clips, self._cells = _names(folder.clips), _names(folder.frozen)
        self._keys, self._damaged = _names(folder.sealed / "bundles"), _names(folder.damaged)
        self._unlogged = {Path(name).stem for name in _names(folder.sealed) if name.endswith(_UNLOGGED)}

    def signs(self, log: EventLog, state: State) -> Signs:
        signs, known = Signs(), state.recovered_files

        def note(paths: list[str], what: str) -> list[str]:
            if paths := [each for each in paths if each not in known]:
                signs.found.append(f"the log lacks {count(len(paths), what)}, such as {paths[0]}")
                signs.files += paths
            return paths

        heads = {log.head, *(each.event.lost_head for each in state.recoveries)}
        if (status := self._status) and status["head"] not in heads and not log.line_with(status["head"]):
            signs.lost_head = status["head"]
            signs.found.append(
                f"status.json was written at an event that the log lacks, with "
                f"{count(status['trials_done'], 'trial')} done where the log has {state.totals.trials:,}"
            )
            signs.halted = status["decision"] == "halted" != state.decision and not state.fleet
            logged = state.totals.interventions.total() + state.totals.between_episodes.total()
            if (shown := sum(status["safety"].values())) > logged and not state.fleet:
                signs.found.append(f"it showed {count(shown, 'safety event')} where the log has {logged:,}")
            if signs.halted:
                signs.found.append("it showed the study halted, and a halt is not undone")
            signs.unblinded = status["unblinded"] and not state.unblindings
        clips = note([f"clips/{name}" for name in self._clips if _unstarted(name, state)], "clip file")
        signs.tickets = sorted({Path(path).name.partition(".")[0] for path in clips})
        note(list(self._later_frozen_files(state)), "frozen file")
        keys = {f"{bundle.key}.json" for bundle in state.bundles.values()} | self._unlogged
        lost = [name for name in self._keys if name.endswith(".json") and name not in keys]
        note([f"sealed/bundles/{name}" for name in lost], "bundle key")
        signs.behind = bool(signs.found)
        note([f"sealed/damaged/{name}" for name in self._damaged], "damaged line")
        if log.damaged:
            signs.found.append(f"its last line, number {log.length + 1:,}, begins with NUL bytes")
        return signs

    def _later_frozen_files(self, state: State) -> Iterator[str]:
        logged = {name.partition("/")[0] for name in state.frozen} | self._unlogged
        amended = (name for name in self._cells if name.startswith("amendment-"))
        yield from (f"frozen/{name}" for name in amended if not {name, name.partition(".")[0]} & logged)
        for version in (name for name in self._cells if name.startswith("cell-") and name not in logged):
            paths = sorted((self._folder.frozen / version).rglob("*"))
            yield from (each.relative_to(self._folder.path).as_posix() for each in paths if each.is_file())


@contextmanager
def ahead_of_log(folder: Folder, name: str) -> Iterator[None]:
    """Wrap writing a file and then its event, so that a crash between them does not look like lost events."""
    mark = folder.sealed / f"{name}{_UNLOGGED}"
    write_durably(mark, b"")
    yield
    mark.unlink(missing_ok=True)


def _unstarted(clip: str, state: State) -> bool:
    """Whether the log has no start for this clip's attempt. A start is always logged before recording."""
    ticket = clip.partition(".")[0]
    if ticket in state.attempts:
        return state.attempts[ticket].started_at is None
    return bool(TICKET.fullmatch(ticket))


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208  # A long session has too many clips for Paths.
    except OSError:  # There is none yet, or it is closed to this account.
        return []
