"""Checking a session's attachments against the log.

Which attempts have files, and their names and number, can give a policy away. While the session is blind,
the findings are the same whatever is attached, and a problem names no file and no attempt.
"""

from collections.abc import Callable
from pathlib import Path

from cellconsole.archive.hashes import mismatches
from cellconsole.archive.verify.findings import Findings
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.attachments import attachment_hashes, manifest_of, spoiled_manifests, survey
from cellconsole.session.store import Session
from cellconsole.util.text import count


def check_attachments(found: Findings, session: Session, hash_of: Callable[[Path], str]) -> None:
    """It needs the secret."""
    folder, attempts = session.folder, session.state.attempts.values()
    sealed = [attempt for attempt in attempts if attempt.attachments_seal]
    hashes = {name.removeprefix("sealed/"): digest for name, digest in attachment_hashes(session).items()}
    problems = [
        *(
            f"sealed/attachments/{ticket}.json is missing or has been changed."
            for ticket in spoiled_manifests(session)
        ),
        *mismatches(folder.sealed, hashes, hash_of),
    ]
    if not is_unblinded(session):
        problems = ["An attachment is missing or has been changed. Unblinding names it."] if problems else []
    if sealed:
        found.check(f"whatever is attached to {count(len(sealed), 'attempt')}", problems)
    if not is_unblinded(session):
        return
    if left_out := sum(len(manifest_of(session, attempt).left_out) for attempt in sealed):
        found.not_checked.append(f"{count(left_out, 'attachment')} left out: the review page says why")
    if unkept := [
        name for name in survey(folder.incoming) if "/" in name and not _is_kept(session, name, hashes)
    ]:
        found.not_checked.append(
            f"{count(len(unkept), 'file')} in sealed/incoming/, such as {min(unkept)!r}: "
            "the record has no copy, or only a partial one"
        )


def _is_kept(session: Session, name: str, hashes: dict[str, str]) -> bool:
    """Whether an original has a logged copy of its size."""
    original, copy = session.folder.incoming / name, session.folder.attachments / name
    try:
        return f"attachments/{name}" in hashes and original.lstat().st_size == copy.stat().st_size
    except OSError:  # The console has just deleted the original, or the copy's loss is a problem already.
        return True
