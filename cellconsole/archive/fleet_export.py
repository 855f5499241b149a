"""The archive of a study that several cells ran."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from cellconsole import __version__
from cellconsole.archive.artifacts import write_artifacts
from cellconsole.archive.export import FLEET_FORMAT, TABLES, write_bag, write_pages
from cellconsole.fleet.record import fleet_record
from cellconsole.fleet.reporting import replayed
from cellconsole.pages.report.content import Report, study_report
from cellconsole.session.store import Session

CELLS = "cells"


def report_from_cells(sessions: Sequence[Session]) -> Report:
    """The study's report from its cells' folders alone, once those have been verified."""
    return study_report(replace(fleet_record(*replayed(sessions)), problems=()))


def write_fleet_archive(sessions: Sequence[Session], out: Path, progress: Callable[[int, int], None]) -> None:
    """From the folders alone. The tables are each cell's own."""
    report = report_from_cells(sessions)
    places = {f"{CELLS}/{each.started.session}": each for each in sessions}

    def derive(scratch: Path) -> None:
        for place, session in places.items():
            (scratch / TABLES).mkdir(exist_ok=True)
            write_artifacts(session, report, scratch / TABLES / place.removeprefix(f"{CELLS}/"))
        head = report.results.head if report.results else None
        index = {"format": FLEET_FORMAT, "software": __version__, "head": head, CELLS: sorted(places)}
        write_pages(report, scratch, dict(index))

    write_bag(places, derive, out, progress)
