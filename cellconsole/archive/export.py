"""The archive: a whole unblinded session, its report and its tables, in a bag."""

import hashlib
import json
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from cellconsole import __version__
from cellconsole.archive.artifacts import write_artifacts
from cellconsole.archive.bag import Bag
from cellconsole.archive.hashes import bundle_keys, logged_files
from cellconsole.archive.verify.findings import Findings
from cellconsole.archive.verify.session import check_session
from cellconsole.pages.report.content import Report, session_report
from cellconsole.pages.report.page import write_report
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.attachments import attachment_hashes
from cellconsole.session.frozen import is_private, may_be_redacted, redacted_name
from cellconsole.session.store import Session
from cellconsole.session.versions import versioned
from cellconsole.spec.plan import PROTOCOL_FILE
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import file_hash
from cellconsole.util.outputs import appearing_whole
from cellconsole.util.text import inert

FORMAT = 1
FLEET_FORMAT = 2  # It holds several sessions, which release 0.1.0 cannot check.
INDEX, PAGE, REPORT = "archive.json", "report.html", "report.json"
SESSION, TABLES = "session", "tables"

_CHUNK = 1 << 20
_Create = Callable[[str], AbstractContextManager[IO[bytes]]]


def write_archive(session: Session, out: Path, progress: Callable[[int, int], None]) -> None:
    """Write a folder, or a zip if `out` ends in .zip. `progress` is given bytes done and bytes in all."""
    session.require_whole_study()
    if not is_unblinded(session):
        raise InputError(
            f"{session.folder.path} is still blind, and an archive names the policies. "
            "Open it first with `cellconsole unblind DIR --by NAME --reason TEXT`."
        )

    # The bag checks each clip and attachment against the log as it copies it, so none is read twice.
    clips = {name: digest for name, digest in logged_files(session).items() if name.startswith("clips/")}
    large = {
        session.folder.path / name: digest for name, digest in (clips | attachment_hashes(session)).items()
    }
    check_session(found := Findings(), session.folder, None, lambda path: large.get(path) or file_hash(path))
    if found.problems:
        refusal = (
            "The session does not verify, so no archive was written. Restore it from a copy, "
            "then archive again."
        )
        raise CheckError("\n".join([*found.problems[:10], refusal]))

    def derive(scratch: Path) -> None:
        report = session_report(session, problems=())
        write_artifacts(session, report, scratch / TABLES)
        write_pages(report, scratch, {"format": FORMAT, "software": __version__, "head": session.log.head})

    write_bag({SESSION: session}, derive, out, progress)


def write_pages(report: Report, scratch: Path, index: dict[str, object]) -> None:
    write_report(report, scratch / PAGE)
    write_report(report, scratch / REPORT)
    guide = files("cellconsole.pages") / "templates" / "archive_readme.txt"
    several = b"Several cells ran this study. Each has a folder under cells/, in place of session/.\n\n"
    opening = b"SIMULATED\n\n" * report.simulated + several * ("cells" in index)
    (scratch / "README.txt").write_bytes(opening + guide.read_bytes())
    (scratch / INDEX).write_text(json.dumps(index, indent=2) + "\n", "utf-8")


def write_bag(
    sessions: dict[str, Session],
    derive: Callable[[Path], None],
    out: Path,
    progress: Callable[[int, int], None],
) -> None:
    """`sessions` are by their folders in the archive. `derive` writes its other files into a folder."""
    with TemporaryDirectory() as scratch, _drafting(out) as create:
        sources: dict[str, Path] = {}
        logged: dict[str, str] = {}
        for place, session in sessions.items():
            hashes = _logged(session, Path(scratch, place))
            logged |= {f"{place}/{name}": digest for name, digest in hashes.items()}
            sources |= {
                f"{place}/{name}": session.folder.path / name for name in (*hashes, *_unlogged(session))
            }
        derive(Path(scratch))
        made = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        sources |= {path.relative_to(scratch).as_posix(): path for path in made}
        done, total = 0, sum(path.stat().st_size for path in sources.values())

        def chunks(path: Path) -> Iterator[bytes]:
            nonlocal done
            with path.open("rb") as file:
                for chunk in iter(partial(file.read, _CHUNK), b""):
                    yield chunk
                    done += len(chunk)
                    progress(done, total)

        bag = Bag(create)
        for name, path in sources.items():
            if (digest := bag.add(name, chunks(path))) != logged.get(name, digest):
                raise CheckError(f"{path} is not the file that was logged. Restore it, then archive again.")
        bag.finish(_info(next(iter(sessions.values()))))


def _logged(session: Session, copy: Path) -> dict[str, str]:
    """The hashes of the files that go in as they are. Those that do not are written under `copy`."""
    home, copies = session.folder.path, _redacted_files(session)
    left_out = {f"frozen/{name}" for name in (*copies, *_private_files(session))}
    logged = {name: digest for name, digest in logged_files(session).items() if name not in left_out}
    logged |= bundle_keys(session) | attachment_hashes(session)
    for name in logged:
        if ".." in Path(name).parts or not (home / name).is_file():
            raise CheckError(f"{home / name} is missing. Restore it from a copy, then archive again.")
    (copy / "frozen").mkdir(parents=True)
    for name, content in copies.items():
        (copy / "frozen" / redacted_name(name)).write_bytes(content)
    # A console may still be appending. The archive holds the events that its figures come from.
    with session.folder.events.open("rb") as log, (copy / "events.jsonl").open("wb") as written:
        written.writelines(log.readline() for _ in range(session.log.length))
    return logged


def _redacted_files(session: Session) -> dict[str, bytes]:
    """The plan's files that an earlier release froze with secrets in them, now without those."""
    shared = session.plan.files | {
        versioned(PROTOCOL_FILE, number): version.written.files[PROTOCOL_FILE]
        for number, version in enumerate(session.versions)
    }
    return {
        name: content
        for name, content in shared.items()
        if may_be_redacted(session.state, name)
        and hashlib.sha256(content).hexdigest() != session.state.frozen[name]
    }


def _private_files(session: Session) -> Iterator[str]:
    for name in session.state.frozen:
        path = session.folder.frozen / name
        # A cell file is private whatever it holds, so it need not be there.
        if is_private(name, b"") or (path.is_file() and is_private(name, path.read_bytes())):
            yield name


def _unlogged(session: Session) -> list[str]:
    """Named one by one, so that nothing else in `sealed/`, such as a device's raw log, gets out."""
    folder = session.folder
    paths = [folder.secret, *folder.clips.glob("reference.*.jpg")]
    return [path.relative_to(folder.path).as_posix() for path in paths]


def _info(session: Session) -> dict[str, str]:
    mark = "SIMULATED " if session.state.simulated else ""
    return {
        "Bag-Software-Agent": f"cellconsole {__version__}",
        "Bagging-Date": time.strftime("%Y-%m-%d"),
        "External-Description": inert(f"{mark}Evaluation of robot policies: {session.protocol.name}"),
        "External-Identifier": session.state.fleet.study_id
        if session.state.fleet
        else session.started.session,
    }


@contextmanager
def _drafting(out: Path) -> Iterator[_Create]:
    with appearing_whole(out) as draft:
        if out.suffix.lower() == ".zip":
            with zipfile.ZipFile(draft, "w") as packed:
                yield partial(_in_zip, packed, out.stem)
        else:
            yield partial(_in_folder, draft)


def _in_folder(root: Path, name: str) -> IO[bytes]:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    return (root / name).open("xb")


def _in_zip(packed: zipfile.ZipFile, top: str, name: str) -> IO[bytes]:
    entry = zipfile.ZipInfo(f"{top}/{name}", time.localtime()[:6])
    entry.external_attr = 0o100644 << 16
    # Clips do not shrink. An attachment may shrink so far that `verify` would take the zip for a bomb.
    stored = "/clips/" in name or "/sealed/attachments/" in name
    entry.compress_type = zipfile.ZIP_STORED if stored else zipfile.ZIP_DEFLATED
    return packed.open(entry, "w", force_zip64=True)
