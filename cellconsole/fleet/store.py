"""One study in the database. Every change locks the study's row, so the database puts them in order."""

import json
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from cellconsole.fleet.copies import CellLog, CopiedCell
from cellconsole.fleet.database import Database, DatabaseError
from cellconsole.fleet.shared import CellReport, CellSummary, Charter, Lease, Snapshot
from cellconsole.results.cell_record import CellRecord
from cellconsole.session.status import CellState, Standing
from cellconsole.util.errors import InputError

_Shared = TypeVar("_Shared")


@dataclass(frozen=True, kw_only=True)
class ConsoleState:
    """What a console says of itself."""

    state: str  # One word. A cause may follow it, after a colon and a space.
    idle: bool  # Nobody works on its block, so a busier cell may take it.
    wanted: Sequence[int] = ()  # The blocks that it could run, best first.
    standing: tuple[int, Standing] | None = None  # With the revision that it follows from.


def study_names(database: Database) -> list[str]:
    with database.transaction(writes=False):
        return [name for (name,) in database.run("SELECT study FROM cellconsole_status ORDER BY study")]


def open_store(url: str, name: str | None) -> "StudyStore":
    names = study_names(database := Database(url))
    if name in names or (name is None and len(names) == 1):
        return StudyStore(database, name or names[0])
    if not names:
        raise InputError("The database holds no study. `cellconsole fleet create` begins one.")
    fault = "The database holds several studies" if name is None else f"It holds no study {name}"
    raise InputError(f"{fault}. Give --study one of: {', '.join(names[:20])}.")


class StudyStore:
    """Reads and writes one study in the database. It caches what it has read."""

    def __init__(self, database: Database, name: str) -> None:
        self.database, self.name, self._run = database, name, database.run
        self._known: Snapshot | None = None
        self._failed_at = -float("inf")
        self._reported: tuple[Path, str] | None = None  # The log and the head of the last report from here.

    def create(self, charter: Charter, standing: Standing) -> None:
        with self.database.transaction():
            self._run(
                "INSERT INTO cellconsole_studies VALUES (?, ?, 0, ?, ?)",
                *(self.name, secrets.token_hex(8), len(charter.acts), _text(charter)),
            )
            self._run("INSERT INTO cellconsole_status VALUES (?, 0, ?)", self.name, json.dumps(standing))

    def standing(self) -> Standing:
        """The masked status, with each cell's state. It reads only the tables that a watcher may read."""
        with self.database.transaction(writes=False):
            ((text,),) = self._run("SELECT standing FROM cellconsole_status WHERE study = ?", self.name)
            cells = sorted(self._states()[0].values(), key=lambda each: each["name"])
        return cast(Standing, json.loads(text) | {"cells": cells})

    def read(self) -> tuple[Snapshot, dict[str, CellRecord]]:
        with self.database.transaction(writes=False):
            snapshot = replace(self._caught_up(""), states=self._states()[0])
            # After the states, so that a cell whose time runs out between the two is in both, not in neither.
            vanished = self._run(
                "SELECT cell FROM cellconsole_states WHERE study = ? AND expires < NOW "
                "AND state NOT IN ('stopped', 'closed')",
                self.name,
            )
            rows = self._run("SELECT cell, record FROM cellconsole_cells WHERE study = ?", self.name)
        self._known = snapshot
        records = {cell: _value(CellRecord, text) for cell, text in rows}
        return replace(snapshot, vanished=frozenset(cell for (cell,) in vanished)), records

    def heads(self) -> dict[tuple[int, str], str]:
        """For each lease, the hash of the log's line at which its trials were last reported."""
        with self.database.transaction(writes=False):
            rows = self._run("SELECT number, cell, head FROM cellconsole_leases WHERE study = ?", self.name)
        return {(number, cell): head for number, cell, head in rows if head}

    def revise(self, revised: Callable[[Snapshot], Charter]) -> None:
        with self._changing() as snapshot:
            charter = revised(snapshot)
            self._run(
                "UPDATE cellconsole_studies SET revision = revision + 1, acts = ?, charter = ? WHERE "
                "study = ?",
                *(len(charter.acts), _text(charter), self.name),
            )

    def publish(self, revision: int, standing: Standing) -> None:
        with self.database.transaction():
            self._publish(revision, standing)

    def exchange(self, report: CellReport, presence: ConsoleState | None) -> Snapshot:
        """Store what is new in a cell's report, keep its lease alive, and lease it a block if it has none.

        It may be repeated, so a reply that was lost does no harm. Raises CopiedCell for a report that
        does not follow from the cell's last.
        """
        with self._changing() as before:
            revision, cell = before.revision + 1, report.cell
            _require_fit(report, before)
            if repeats := self._adds_nothing(report, presence, before):
                own = [lease for lease in before.leases.values() if lease.cell == cell]
                report = replace(report, summary=before.summaries[cell], leases=own)
            fresh = [each for each in report.leases if before.leases.get(each.key) != each]
            now = replace(
                before,
                leases=before.leases | {each.key: each for each in fresh},
                summaries=before.summaries | {cell: report.summary},
            )
            self._state(report, presence, now)
            states, idle = self._states()
            if presence and not repeats and (block := self._free_block(now, cell, presence, states, idle)):
                fresh.append(Lease(cell=cell, number=max(now.leases, default=(0,))[0] + 1, block=block))
                now = replace(now, leases=now.leases | {fresh[-1].key: fresh[-1]})
            if fresh or before.summaries.get(cell) != report.summary:
                self._store(report, fresh, revision)
                now = replace(now, revision=revision)
            if presence and presence.standing:
                self._publish(*presence.standing)
        self._known = replace(now, states=states)
        self._reported = None if repeats else (report.log.path, report.summary.head)
        return self._known

    def require_own_folder(self, cell: str, log: CellLog) -> Charter:
        """Raise CopiedCell if this log is a copy that may not report as the cell. It stores nothing."""
        with self.database.transaction(writes=False):
            snapshot = self._caught_up("")
            if stored := snapshot.summaries.get(cell):
                if not log.line_with(stored.head):
                    raise CopiedCell.behind(stored.name)
                if self._runs_elsewhere(cell, stored, log):
                    raise CopiedCell.in_use(stored.name)
        return snapshot.charter

    def _adds_nothing(self, report: CellReport, presence: ConsoleState | None, study: Snapshot) -> bool:
        """Whether the stored report should be kept in place of this one.

        Raises CopiedCell if they conflict.
        """
        if (stored := study.summaries.get(report.cell)) is None:
            return False
        if self._reported != (report.log.path, stored.head):  # Or the log need not be read.
            if not (line := report.log.line_with(stored.head)):
                raise CopiedCell.behind(stored.name)
            if line > report.summary.events:
                return True  # A command has reported more of this log since the console drew this up.
        if not self._runs_elsewhere(report.cell, stored, report.log):
            return False
        if presence or report.summary.head != stored.head:
            raise CopiedCell.in_use(stored.name)
        return True  # A copy that was only gathered, as for the archive.

    def _runs_elsewhere(self, cell: str, stored: CellSummary, log: CellLog) -> bool:
        """Whether a console is open on another copy of this folder. That one may hold an unreported trial."""
        if log.is_the_one(stored.place, stored.opened):
            return False
        return self._states()[0][cell]["state"] not in ("closed", "silent")

    @contextmanager
    def _changing(self) -> Iterator[Snapshot]:
        try:
            with self.database.transaction():
                yield self._caught_up(" FOR UPDATE")
        except DatabaseError:
            self._failed_at, self._known = time.monotonic(), None  # It may come back from an older backup.
            raise

    def _caught_up(self, lock: str) -> Snapshot:
        """The study's latest snapshot. It reads only the rows that have changed since the last call."""
        found = self._run(
            f"SELECT instance, revision, acts FROM cellconsole_studies WHERE study = ?{lock}", self.name
        )
        if not found:
            raise InputError(
                f"The database lacks the study {self.name}. `cellconsole fleet sync` rebuilds it."
            )
        (instance, revision, acts), known = found[0], self._known
        if known is None or (known.instance, len(known.charter.acts)) != (instance, acts):
            ((text,),) = self._run("SELECT charter FROM cellconsole_studies WHERE study = ?", self.name)
            known = Snapshot(charter=_value(Charter, text), instance=instance)
        if revision == known.revision:
            return known
        since = "WHERE study = ? AND revision > ?", self.name, known.revision
        leases = [
            _value(Lease, text)
            for (text,) in self._run(f"SELECT lease FROM cellconsole_leases {since[0]}", *since[1:])
        ]
        cells = self._run(f"SELECT cell, summary FROM cellconsole_cells {since[0]}", *since[1:])
        return replace(
            known,
            revision=revision,
            leases=known.leases | {each.key: each for each in leases},
            summaries=known.summaries | {cell: _value(CellSummary, text) for cell, text in cells},
        )

    def _free_block(
        self, now: Snapshot, cell: str, presence: ConsoleState, states: dict[str, CellState], idle: set[str]
    ) -> int | None:
        """The block to lease to this cell. None if it holds one already, or none is free."""
        # After an outage every lease has expired, and the others need time to say that they are there.
        settled = time.monotonic() - self._failed_at > now.charter.lease_seconds
        free, given_back = [], []
        for block in (each for each in presence.wanted if not now.is_done(each)):
            holder = now.holders.get(block)
            if holder is None or (holder.given_up and holder.cell != cell):
                free.append(block)
            elif holder.given_up:
                given_back.append(block)
            elif holder.cell == cell:
                return None
            elif settled and (
                states[holder.cell]["state"] == "silent" or (holder.cell in idle and not presence.idle)
            ):
                free.append(block)
        return next(iter(free + given_back), None)

    def _states(self) -> tuple[dict[str, CellState], set[str]]:
        """Each cell's state, and the idle or silent cells, whose blocks may be given to others."""
        rows = self._run(
            "SELECT cell, name, state, blocks, idle, expires < NOW FROM cellconsole_states WHERE study = ?",
            self.name,
        )
        states = {}
        for cell, name, said, blocks, _, expired in rows:
            state, _, cause = said.partition(": ")
            state = "silent" if expired and state != "closed" else state
            states[cell] = CellState(name=name, state=state, blocks=blocks)
            if cause:
                states[cell]["cause"] = cause
        return states, {row[0] for row in rows if row[4] or row[5]}

    def _state(self, report: CellReport, presence: ConsoleState | None, now: Snapshot) -> None:
        """Store a cell's state and count of blocks.

        If no console sent the report, the stored state is kept, except that a silent cell becomes closed:
        its folder has now told what its console did not.
        """
        blocks = sum(each.complete and now.counting.get(each.block) == each for each in report.leases)
        console = "state = excluded.state, idle = excluded.idle, expires = excluded.expires"
        folder = (
            "state = CASE WHEN cellconsole_states.expires < NOW THEN 'closed' "
            "ELSE cellconsole_states.state END"
        )
        self._run(
            "INSERT INTO cellconsole_states VALUES (?, ?, ?, ?, ?, ?, NOW + ?) ON CONFLICT (study, cell) "
            f"DO UPDATE SET blocks = excluded.blocks, {console if presence else folder}",
            *(self.name, report.cell, report.summary.name, presence.state if presence else "closed", blocks),
            *(int(bool(presence and presence.idle)), now.charter.lease_seconds),
        )

    def _store(self, report: CellReport, leases: list[Lease], revision: int) -> None:
        for lease in leases:
            self._run(
                "INSERT INTO cellconsole_leases VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (study, number, cell) "
                "DO UPDATE SET revision = excluded.revision, lease = excluded.lease, head = excluded.head",
                *(self.name, *lease.key, revision, _text(lease), report.summary.head if lease.run else None),
            )
        self._run(
            "INSERT INTO cellconsole_cells VALUES (?, ?, ?, ?, ?) ON CONFLICT (study, cell) "
            "DO UPDATE SET revision = excluded.revision, summary = excluded.summary, record = "
            "excluded.record",
            *(self.name, report.cell, revision, _text(report.summary), _text(report.record)),
        )
        self._run("UPDATE cellconsole_studies SET revision = ? WHERE study = ?", revision, self.name)

    def _publish(self, revision: int, standing: Standing) -> None:
        self._run(
            "UPDATE cellconsole_status SET revision = ?, standing = ? WHERE study = ? AND revision < ? "
            "AND ? <= (SELECT revision FROM cellconsole_studies WHERE study = ?)",
            *(revision, json.dumps(standing), self.name, revision, revision, self.name),
        )


def _require_fit(report: CellReport, study: Snapshot) -> None:
    ours = report.summary
    if report.study != study.charter.id:
        raise InputError(f"The database's study {study.charter.name} is not the one that this cell joined.")
    if any(each.simulated != ours.simulated for cell, each in study.summaries.items() if cell != report.cell):
        raise InputError("Real and simulated cells cannot share a study. Create another.")


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _text(value: object) -> str:
    return _adapter(type(value)).dump_json(value).decode()


def _value(kind: type[_Shared], text: str) -> _Shared:
    return cast(_Shared, _adapter(kind).validate_json(text))
