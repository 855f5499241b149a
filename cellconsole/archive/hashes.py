"""Which files a log vouches for, and whether files still have their hashes."""

from collections.abc import Callable
from pathlib import Path

from cellconsole.grading.bundle.key import key_path
from cellconsole.session.measured import sealed_files
from cellconsole.session.store import Session
from cellconsole.util.files import file_hash


def logged_files(session: Session) -> dict[str, str]:
    """Every file whose hash is in the log, by its path in the session's folder."""
    files = {f"frozen/{name}": digest for name, digest in session.state.frozen.items()}
    for attempt in session.state.attempts.values():
        for clip in attempt.footage.clips if attempt.footage else ():
            files[f"clips/{clip.file}"] = clip.sha256
            if clip.still:
                files[f"clips/{clip.still}"] = clip.still_sha256 or ""
    return files | sealed_files(session)


def bundle_keys(session: Session) -> dict[str, str]:
    """The keys that are still there, likewise. A lost one takes no grade with it: those are in the log."""
    paths = {key_path(session, bundle.key): bundle.key for bundle in session.state.bundles.values()}
    home = session.folder.path
    return {path.relative_to(home).as_posix(): digest for path, digest in paths.items() if path.exists()}


def mismatches(root: Path, hashes: dict[str, str], hash_of: Callable[[Path], str] = file_hash) -> list[str]:
    problems, real = [], root.resolve()
    for name, digest in hashes.items():
        path = root / name
        if "\0" in name or not path.resolve().is_relative_to(real):
            problems.append(f"{name} lies outside {root.name}/.")
        elif not path.is_file():
            problems.append(f"{root.name}/{name} is missing.")
        elif hash_of(path) != digest:
            problems.append(f"{root.name}/{name} has been changed.")
    return problems
