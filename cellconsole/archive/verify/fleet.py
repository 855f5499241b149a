"""Checking the cells of a study against their own logs, and the database against the cells."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cellconsole.archive.verify.findings import Findings
from cellconsole.archive.verify.session import check_session
from cellconsole.fleet.reporting import cell_report, charter_of
from cellconsole.fleet.shared import Snapshot
from cellconsole.fleet.study import SharedStudy
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.session.weights import WEIGHTS_FILE
from cellconsole.util.files import file_hash
from cellconsole.util.text import count


def check_cells(
    found: Findings,
    folders: Sequence[Folder],
    hash_of: Callable[[Path], str] = file_hash,
    *,
    archived: bool = False,
) -> list[Session]:
    """Gives the sessions, if all of them are sound."""
    sessions = []
    for folder in folders:
        own = Findings()
        sessions.append(session := check_session(own, folder, None, hash_of, archived=archived))
        name = _cell_name(session) if session else folder.path.name
        found.simulated |= own.simulated
        found.check(f"{name}: {'; '.join(own.confirmed)}", [f"{name}: {problem}" for problem in own.problems])
        found.not_checked += [f"{name}: {skipped}" for skipped in own.not_checked if "--head" not in skipped]
    sound = list(filter(None, sessions))
    if len(sound) < len(sessions):
        found.problems.append("The verdict cannot be checked without every cell's log and secret.")
        return []
    plans = [{n: h for n, h in s.state.frozen.items() if "/" not in n and n != WEIGHTS_FILE} for s in sound]
    same = all(plan.items() <= max(plans, key=len).items() for plan in plans)
    found.check(
        "every cell froze the same protocol and rubric", ["The cells froze different files."] * (not same)
    )
    return sound


def _cell_name(session: Session) -> str:
    """Its name in the fleet. A session that has joined none is called after its folder."""
    return session.state.fleet.cell if session.state.fleet else session.folder.path.name


def verify_fleet(stored: Snapshot, heads: dict[tuple[int, str], str], folders: Sequence[Folder]) -> Findings:
    found = Findings(head=SharedStudy(stored).overview().head)
    if not (sessions := check_cells(found, folders)):
        return found
    charter, theirs, problems = charter_of(sessions), stored.charter, []
    differing = [
        name
        for name in charter.files
        if name != WEIGHTS_FILE and charter.files[name] != theirs.files.get(name)
    ]
    if charter.id != theirs.id or differing or charter.acts != theirs.acts[: len(charter.acts)]:
        problems.append("The database's protocol or amendments are not those that the cells froze.")
    given = {each.started.session: each for each in sessions}
    problems += [
        f"The folder of the cell {s.name} was not given."
        for cell, s in stored.summaries.items()
        if cell not in given
    ]
    for cell, session in given.items():
        report, name = cell_report(session), _cell_name(session)
        ours = {each.key: each for each in report.leases if each.run}
        reported = {key: each for key, each in stored.leases.items() if each.cell == cell and each.run}
        problems += [
            f"{name}: block {(ours | reported)[key].block} in the database is not as its log has it. "
            "If the log is newer, run `cellconsole fleet sync`."
            for key in sorted(ours.keys() | reported.keys())
            if ours.get(key) != reported.get(key)
        ]
        lines = {
            line[-67:-3].decode(errors="replace")
            for line in session.folder.events.read_bytes().splitlines(True)
        }
        noted = [heads[key] for key in reported] + [
            each.head for key, each in stored.summaries.items() if key == cell
        ]
        if not lines.issuperset(noted):
            problems.append(f"{name}: it has reported an event that its log lacks.")
        summary = stored.summaries.get(cell)
        if summary is None or summary.interventions != report.summary.interventions:
            problems.append(f"{name}: the database lacks its safety counts. Run `cellconsole fleet sync`.")
    found.check(f"the database's {count(len(stored.counting), 'block')}, recomputed from the logs", problems)
    return found
