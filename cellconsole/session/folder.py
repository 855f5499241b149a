"""Where sessions are stored, and the paths inside one. It imports little, so that `status` starts quickly."""

import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from cellconsole.util.errors import InputError
from cellconsole.util.system import shell_word


class Folder:
    """The paths of everything in one session's folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.events = path / "events.jsonl"
        self.status = path / "status.json"
        self.frozen = path / "frozen"
        self.clips = path / "clips"
        self.sealed = path / "sealed"
        self.secret = self.sealed / "secret"
        self.damaged = self.sealed / "damaged"
        self.incoming = self.sealed / "incoming"  # Each attempt's attachments, as they are written.
        self.attachments = self.sealed / "attachments"  # The copies that the log commits to.
        # Locks lie where only the owner can open them, since whoever can open a lock can hold it.
        self.append_lock = self.sealed / "append.lock"
        self.console_lock = self.sealed / "console.lock"

    def measured_values(self, ticket: str, source: str) -> Path:
        return self.sealed / "measurements" / f"{ticket}.{source}.json"

    def milestone_notes(self, ticket: str) -> Path:
        return self.incoming / f"{ticket}.milestones"

    @property
    def quoted(self) -> str:
        """The path, quoted for a shell command that someone may copy."""
        return shell_word(self.path)

    @property
    def holds_session(self) -> bool:
        try:
            return self.events.is_file()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}. Ask its owner for read access.") from error


def sessions_home() -> Path:
    import platformdirs

    return platformdirs.user_data_path("cellconsole", appauthor=False) / "sessions"


def new_folder(name: str) -> Folder:
    stem = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{re.sub(r'[^A-Za-z0-9_]+', '-', name).strip('-')[:40]}"
    return Folder(sessions_home() / stem.rstrip("-"))


def all_sessions(home: Path | None = None) -> list[Folder]:
    """The sessions under `home`, or with none, all of this account's. The most recently used is first."""
    used: dict[Path, float] = {}
    paths = [*(home or sessions_home()).glob("*"), *([home, *home.glob("*/*")] if home else _elsewhere())]
    for path in paths:
        with suppress(OSError):
            used[path] = Folder(path).events.stat().st_mtime
    return [Folder(path) for path in sorted(used, key=used.__getitem__, reverse=True)]


def remember(folder: Folder) -> None:
    """Add a session outside the usual folder to this account's list, so that it is offered after a crash."""
    path = folder.path.resolve()
    with suppress(OSError):
        if path.parent != sessions_home().resolve() and path not in _elsewhere():
            _list_of_others().parent.mkdir(parents=True, exist_ok=True)
            with _list_of_others().open("ab") as file:
                file.write(b"\n" + os.fsencode(path))


def _list_of_others() -> Path:
    return sessions_home().with_name("other-sessions.txt")


def _elsewhere() -> list[Path]:
    try:
        lines = _list_of_others().read_bytes().replace(b"\0", b"").split(b"\n")
    except OSError:
        return []
    return [Path(os.fsdecode(line)) for line in lines if line]


def find_session(path: Path | None) -> Folder:
    """The session at `path`, or the newest one."""
    if path is None:
        for folder in all_sessions():
            return folder
        raise InputError(f"There is no session in {sessions_home()}. Name a session's folder.")
    if not Folder(path).holds_session:
        refuse_if_moved(Folder(path))
        raise InputError(f"{path} holds no session: it has no events.jsonl. Check the path.")
    return Folder(path)


def named_session(path: Path | None) -> Folder:
    """The session at `path`, for an action that cannot be undone. It never falls back on the newest one."""
    if path is None:
        hint = "".join(f" The newest is {folder.quoted}" for folder in all_sessions()[:1])
        raise InputError(f"This cannot be undone, so name the session's folder.{hint}")
    return find_session(path)


def given_path(path: str | os.PathLike[str]) -> Path:
    """A path from a user. An empty one is refused, since Python would read it as the working folder."""
    if not os.fspath(path):
        raise InputError("A path is empty, as when a variable is not set. Name the folder or file.")
    return Path(path)


def refuse_if_moved(folder: Folder) -> None:
    """Raise if the session at this path was moved away while its console was open.

    Otherwise, repeating the command would begin a new session in its place. An empty folder there allows
    that.
    """
    if folder.holds_session or (folder.path.is_dir() and not any(folder.path.iterdir())):
        return
    try:
        now = Folder(Path(os.fsdecode(note_of_move(folder).read_bytes())))
    except OSError:
        return
    raise InputError(
        f"{account_of_move(folder, now)}\nTo begin a new session in its place, first make an empty "
        "folder there."
    )


def account_of_move(folder: Folder, now: Folder) -> str:
    if now.holds_session:
        return (
            f"{folder.path} was moved to {now.path} while its console was open. Every scored trial is there. "
            f"Resume with `cellconsole run --session {now.quoted}`."
        )
    return (
        f"{folder.path}, or its log, was moved or removed while its console was open. "
        "Put it back, or resume it where it is now with `cellconsole run --session DIR`."
    )


def note_of_move(folder: Folder) -> Path:
    """The file that says where a folder went, if it went while its console was open."""
    name = hashlib.sha256(os.fsencode(folder.path.resolve())).hexdigest()[:32]
    return sessions_home().with_name("moved") / name
