"""Telling a session, a grading bundle and an archive apart, zipped or not, and checking each."""

from pathlib import Path

from cellconsole.archive.verify.findings import Findings
from cellconsole.archive.verify.unpack import unpacked
from cellconsole.session.folder import Folder
from cellconsole.util.errors import CheckError, InputError


def verify_path(path: Path, head: str | None = None) -> Findings:
    if not (path.is_file() and path.suffix.lower() == ".zip"):
        return _verify_folder(path, path, head)
    try:
        with unpacked(path) as folder:
            found = _verify_folder(folder, path, head)
    except CheckError as error:
        return Findings(problems=[str(error)])
    found.problems = [each.replace(str(folder), str(path)) for each in found.problems]
    return found


def _verify_folder(folder: Path, given: Path, head: str | None) -> Findings:
    # Late, so that a zip past a limit is refused without waiting for them.
    from cellconsole.archive.bag import is_bag
    from cellconsole.archive.verify.archive import verify_archive
    from cellconsole.archive.verify.bundle import verify_bundle
    from cellconsole.archive.verify.session import verify_session
    from cellconsole.grading.bundle.index import INDEX, MANIFEST

    holds_session = Folder(folder).holds_session
    if is_bag(folder):
        return verify_archive(folder, head)
    if holds_session:
        return verify_session(Folder(folder), head)
    if (folder / INDEX).exists() or (folder / MANIFEST).exists():
        if head:
            raise InputError(f"{given} is a grading bundle, which holds no log. Leave out --head.")
        return verify_bundle(folder)
    raise InputError(
        f"{given} holds no session, bundle or archive: it has no events.jsonl, bundle.json or bagit.txt. "
        "Check the path, or export again if an export was interrupted."
    )
