"""The report, gate and archive of a study that several cells ran."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from cellconsole import __version__
from cellconsole.archive.artifacts import write_artifacts
from cellconsole.archive.export import FLEET_FORMAT, TABLES, write_bag, write_pages
from cellconsole.fleet.reporting import replayed
from cellconsole.fleet.results import fleet_results, is_open
from cellconsole.fleet.shared import CellRecord, Snapshot
from cellconsole.fleet.study import SharedStudy
from cellconsole.pages.report.content import Report, results_report, scenario_lines
from cellconsole.results.gate import STILL_BLIND, GateResult, candidate_of, judged
from cellconsole.session.store import Session
from cellconsole.util.text import count

CELLS = "cells"


def fleet_report(snapshot: Snapshot, records: dict[str, CellRecord]) -> Report:
    results = fleet_results(shared := SharedStudy(snapshot), records)
    return replace(
        results_report(results),
        lines=scenario_lines(shared.version.plan, shared.study, results),
        amendments=results.amendments,
        notes=[
            f"{each.name} ran {count(each.blocks, 'block')}. Its log's head is {each.head}."
            for each in results.cells
        ],
    )


def fleet_gate(
    snapshot: Snapshot, records: dict[str, CellRecord], candidate: str | None, *, allow_simulated: bool
) -> GateResult:
    shared = SharedStudy(snapshot)
    seen, candidate = shared.overview(), candidate_of(shared.study.names, candidate)
    ending = any(
        not (each.complete or each.given_up) and snapshot.states[each.cell]["state"] == "running"
        for each in snapshot.counting.values()
    )
    waits = {
        "The study is still running.": shared.decision == "continue" or ending,
        f"Still owed: {count(seen.grades_owed(), 'grade')}.": seen.grades_owed(),
        STILL_BLIND: not is_open(snapshot),
    }
    if reasons := [reason for reason, holds in waits.items() if holds]:
        return GateResult(
            name=snapshot.charter.name,
            candidate=candidate,
            result="no_answer",
            simulated=seen.simulated,
            reasons=reasons[:1],
            head=seen.head,
        )
    return judged(fleet_results(shared, records), shared.study, candidate, allow_simulated=allow_simulated)


def write_fleet_archive(sessions: Sequence[Session], out: Path, progress: Callable[[int, int], None]) -> None:
    """From the folders alone. The tables are each cell's own."""
    report = fleet_report(*replayed(sessions))
    places = {f"{CELLS}/{each.started.session}": each for each in sessions}

    def derive(scratch: Path) -> None:
        for place, session in places.items():
            (scratch / TABLES).mkdir(exist_ok=True)
            write_artifacts(session, report, scratch / TABLES / place.removeprefix(f"{CELLS}/"))
        head = report.results.head if report.results else None
        index = {"format": FLEET_FORMAT, "software": __version__, "head": head, CELLS: sorted(places)}
        write_pages(report, scratch, dict(index))

    write_bag(places, derive, out, progress)
