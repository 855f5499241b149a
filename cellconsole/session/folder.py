"""Where sessions live, and what lies in one. Light enough for `status` to import."""

import re
import time
from pathlib import Path

from cellconsole.errors import InputError


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.events = path / "events.jsonl"
        self.status = path / "status.json"
        self.frozen = path / "frozen"
        self.clips = path / "clips"
        self.sealed = path / "sealed"
        self.secret = self.sealed / "secret"
        # Locks lie where only the owner can open them, since whoever can open a lock can hold it.
        self.append_lock = self.sealed / "append.lock"
        self.console_lock = self.sealed / "console.lock"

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
    """Most recently used first."""
    logs = (home or sessions_home()).glob("*/events.jsonl")
    return [Folder(log.parent) for log in sorted(logs, key=lambda log: log.stat().st_mtime, reverse=True)]


def find_session(path: Path | None) -> Folder:
    """The session at `path`, or the newest one."""
    if path is None:
        for folder in all_sessions():
            return folder
        raise InputError(f"There is no session in {sessions_home()}. Name a session's folder.")
    if not Folder(path).holds_session:
        raise InputError(f"{path} holds no session: it has no events.jsonl. Check the path.")
    return Folder(path)
