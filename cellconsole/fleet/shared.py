"""The data that a fleet's cells share. All of it but unused leases can be rebuilt from their folders."""

from base64 import b64decode, b64encode
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cellconsole.fleet.copies import CellLog
from cellconsole.results.cell_record import CellRecord
from cellconsole.session.events import FleetAct
from cellconsole.session.status import CellState
from cellconsole.session.versions import Version, first_version, next_version, versioned
from cellconsole.spec.plan import PROTOCOL_FILE, VERSIONED_FILES, Plan, plan_from
from cellconsole.spec.terms import SafetyKind
from cellconsole.spec.yamlfile import Source
from cellconsole.study.outcomes import Block

# The cause that a running cell gives while the robot has done something that its report does not yet show.
IN_A_TRIAL = "It was in a trial when last heard."


@dataclass(frozen=True, kw_only=True)
class Charter:
    """A fleet's study as agreed: its frozen files, and the acts since, such as amendments and unblinding."""

    name: str
    id: str
    lease_seconds: float
    rule_version: int
    files: dict[str, str]  # In base64, by their names under a cell's `frozen/`.
    acts: tuple[FleetAct, ...] = ()
    software: str = "0.2.0"  # The release that made the study. That one did not store it.

    def file(self, name: str) -> bytes:
        return b64decode(self.files[name])

    def plan(self, version: int) -> Plan:
        def read(name: str, _: Path | None = None) -> Source:
            name = versioned(name, version) if name in VERSIONED_FILES else name
            return Source(Path(name), self.file(name))

        return plan_from(read(PROTOCOL_FILE), read).as_read_by(self.software)

    def attachments(self, version: int) -> dict[str, bytes]:
        """The files beside that version's protocol and rubrics, by their plain names."""
        prefix, planned = versioned("", version), self.plan(version).files
        own = (name for name in self.files if name.startswith(prefix))
        names = (name.removeprefix(prefix) for name in own)
        return {
            n: self.file(prefix + n) for n in names if n not in planned and not n.startswith("amendment-")
        }

    @cached_property
    def versions(self) -> list[Version]:
        found = [first_version(self.plan(0), self.rule_version, self.id)]
        for act in self.done("amend"):
            found.append(next_version(found[-1], self.plan(len(found)), act.blocks))
        return found

    def done(self, act: str) -> list[FleetAct]:
        return [each for each in self.acts if each.act == act]


def encoded(files: dict[str, bytes]) -> dict[str, str]:
    return {name: b64encode(content).decode() for name, content in files.items()}


@dataclass(frozen=True, kw_only=True)
class Lease:
    """One cell's right to run one block, with its trials so far. A later lease has a higher number."""

    cell: str
    number: int
    block: int
    run: Block | None = None  # Its trials so far. None until the robot has begun one.
    complete: bool = False
    given_up: bool = False

    @property
    def key(self) -> tuple[int, str]:
        return self.number, self.cell


@dataclass(frozen=True, kw_only=True)
class CellSummary:
    """What the other consoles need of a cell, beside its blocks."""

    name: str
    events: int
    recoveries: int
    head: str
    simulated: bool
    blind: bool
    sampled: bool
    voids: int
    interventions: Counter[SafetyKind]
    between_episodes: Counter[SafetyKind]
    grades_owed: int
    seconds_per_trial: float | None
    # The last log line that gave or changed a score. Release 0.2.0 did not report it.
    last_score_event: int | None = None
    opened: str | None = None  # When its latest console was opened.
    place: str | None = None  # Which copy of its folder reported.


@dataclass(frozen=True, kw_only=True)
class CellReport:
    study: str  # The charter's id.
    cell: str  # Its session's id.
    summary: CellSummary
    record: CellRecord
    leases: list[Lease]
    log: CellLog  # Never stored.


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The study at one moment. It is never changed, so threads may share it."""

    charter: Charter
    instance: str = ""  # Differs once the database has been rebuilt.
    revision: int = 0
    leases: dict[tuple[int, str], Lease] = field(default_factory=dict)
    summaries: dict[str, CellSummary] = field(default_factory=dict)
    states: dict[str, CellState] = field(default_factory=dict)
    vanished: frozenset[str] = frozenset()  # The cells that fell silent before they had stopped or closed.

    @cached_property
    def holders(self) -> dict[int, Lease]:
        """Each block's latest lease."""
        return {self.leases[key].block: self.leases[key] for key in sorted(self.leases)}

    @cached_property
    def counting(self) -> dict[int, Lease]:
        """The lease that counts for each block: the latest under which a trial began.

        No outcome affects that choice.
        """
        return {each.block: each for key in sorted(self.leases) if (each := self.leases[key]).run}

    def is_done(self, block: int) -> bool:
        return block in self.counting and self.counting[block].complete
