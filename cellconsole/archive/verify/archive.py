"""Checking an archive: its manifests, the session in it, and every figure that was drawn from that."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cellconsole import __version__
from cellconsole.archive.artifacts import write_artifacts
from cellconsole.archive.bag import bag_problems
from cellconsole.archive.export import FLEET_FORMAT, FORMAT, INDEX, PAGE, REPORT, SESSION, TABLES
from cellconsole.archive.fleet_export import CELLS, report_from_cells
from cellconsole.archive.verify.figures import (
    as_first_releases_reported,
    figure_differences,
    table_differences,
)
from cellconsole.archive.verify.findings import Findings, recomputing
from cellconsole.archive.verify.fleet import check_cells
from cellconsole.archive.verify.session import check_session
from cellconsole.pages.report.content import Report, session_report
from cellconsole.pages.report.page import page
from cellconsole.results.answer import StudyResults
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from cellconsole.util.files import file_hash
from cellconsole.util.text import count


def verify_archive(bag: Path, head: str | None = None) -> Findings:
    for path in bag.rglob("*"):
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise InputError(f"{bag} is refused: {path} is a link or a device. Ask for a fresh export.")
    found, data = Findings(), bag / "data"
    hash_of = cache(file_hash)  # A clip is in the manifest and in the log, and is read once for both.
    listed, problems = bag_problems(bag, hash_of)
    found.check(f"the BagIt manifests, and their {count(listed, 'file')}", problems)
    index = _stored(found, data / INDEX)
    if index.get("format") == FLEET_FORMAT:
        return _fleet(found, data, index, hash_of, head)
    if found.ok and index.get("format") != FORMAT:
        raise InputError(f"{bag} has format {index.get('format')}, which this cellconsole lacks. Upgrade it.")
    session = check_session(found, Folder(data / SESSION), head, hash_of, archived=True)
    if session is None:
        found.not_checked.append("the figures: they need a sound log and its secret")
    elif index and index.get("head") != session.log.head:
        found.problems.append(f"The log does not end at the head in {INDEX}: it was cut short or rebuilt.")
    elif not is_unblinded(session):
        found.problems.append("The log has no unblinding, which every archive has: it was cut short.")
    else:
        with recomputing(found):
            report = session_report(session, problems=())
            _report(found, report, data, index.get("software"))
            _tables(found, session, report, data / TABLES)
            _add_answer(found, report)
    return found


def _fleet(
    found: Findings, data: Path, index: dict[str, Any], hash_of: Callable[[Path], str], head: str | None
) -> Findings:
    folders = [Folder(path) for path in sorted((data / CELLS).glob("*"))]
    found.problems += ["The archive holds no cell."] * (not folders)
    if sessions := check_cells(found, folders, hash_of, archived=True):
        with recomputing(found):
            report = report_from_cells(sessions)
            found.head = report.results.head if report.results else None
            wrong = ["The logs do not end at the study's head: one was left out, cut short or rebuilt."]
            found.check("the study's head", wrong * ({index.get("head"), head or found.head} != {found.head}))
            _report(found, report, data, index.get("software"))
            for session in sessions:
                _tables(found, session, report, data / TABLES / session.folder.path.name)
            _add_answer(found, report)
    return found


def _stored(found: Findings, path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        content = None
    if not (isinstance(content, dict) and content):
        found.problems.append(f"data/{path.name} is missing or cannot be read.")
        return {}
    return content


def _report(found: Findings, report: Report, data: Path, written_by: object) -> None:
    """Another release may word and lay out the same figures differently."""
    verbatim = written_by == __version__
    if stored := _stored(found, data / REPORT):
        # The page's own format may move on while the archive's stays.
        stored["format"] = report.format
        again = as_first_releases_reported(stored, report.to_dict())
        differences = figure_differences(stored, again, f"{REPORT}: $", verbatim=verbatim)
        found.check(f"every figure in {REPORT}, recomputed from the log", list(differences))
    if verbatim:
        same = (data / PAGE).is_file() and (data / PAGE).read_bytes() == page(report).encode()
        found.check(
            f"{PAGE}, written again from the log", [f"{PAGE} does not follow from the log."] * (not same)
        )
    else:
        found.not_checked.append(
            f"{PAGE}, and the sentences of {REPORT}: cellconsole {str(written_by)[:40]} wrote them, "
            f"and this is {__version__}. `cellconsole report ARCHIVE/data/{SESSION}` writes them afresh"
        )


def _tables(found: Findings, session: Session, report: Report, folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        write_artifacts(session, report, Path(scratch))
        tables = sorted(folder.glob("*.csv"))
        problems = [
            f"{TABLES}/{name}.csv is missing."
            for name in session.protocol.artifacts
            if not (folder / f"{name}.csv").is_file()
        ]
        for table in tables:
            again = Path(scratch, table.name)
            if table.is_file() and again.is_file():
                problems += table_differences(table, again)
            else:
                problems.append(f"{TABLES}/{table.name} does not follow from the log.")
    found.check(f"every value in {count(len(tables), 'table')}, recomputed from the log", problems)


def _add_answer(found: Findings, report: Report) -> None:
    if found.ok and isinstance(report.results, StudyResults):
        found.verdict = report.verdict
        found.gate = [
            " ".join([f"{judged.headline_in(report.name, simulated=report.simulated)}.", *judged.reasons])
            for judged in report.results.gate
        ]
