"""The record of a study, in one shape whether one cell ran it or several. All results are built from this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cellconsole.results.acts import Act, session_acts
from cellconsole.results.cell_record import CellRecord, cell_record
from cellconsole.results.deviations import was_blind
from cellconsole.results.earlier_tries import EarlierTry, stored_tries
from cellconsole.results.unblinded import still_blind
from cellconsole.session.versions import Version
from cellconsole.session.weights import Weights
from cellconsole.study.live import LiveStudy
from cellconsole.study.overview import RunningStudy
from cellconsole.study.shapes import Deviation
from cellconsole.util.errors import StillBlindError
from cellconsole.util.text import count


@dataclass(frozen=True, kw_only=True)
class CellPart:
    """One cell of a study."""

    name: str
    head: str
    blind: bool
    blocks: frozenset[int]  # The numbers of those that count and that it ran.
    record: CellRecord


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    """A study as it stands. It holds outcomes by policy, so nothing of it may be shown while it is blind."""

    name: str
    running: RunningStudy
    versions: Sequence[Version]
    acts: Sequence[Act]
    weights: dict[str, Weights]
    earlier_tries: list[EarlierTry]
    how_to_unblind: str  # The message for someone who asks for results too soon.
    # A function, because it reads the secret. An account that only asks whether the study has ended may not
    # be able to.
    cells: Callable[[], list[CellPart]]
    block_order: Sequence[int]  # The numbers of the complete blocks, earliest first.
    deviations: Sequence[Deviation] = ()  # Those between cells.
    cells_left_out: Sequence[str] = ()  # The ids of cells that took part, and that this record lacks.
    # By id, the names of cells that fell silent with a block in hand, and have not reported since.
    cells_unheard: Mapping[str, str] = field(default_factory=dict)
    cells_finishing: bool = False  # The rules have decided, and a cell is still ending its block.
    problems: Sequence[str] | None = None  # What `verify` found wrong. None where it was not run.

    @property
    def is_unblinded(self) -> bool:
        shows_names = self.versions[0].plan.protocol.display == "open"
        return shows_names or any(act.kind == "unblind" for act in self.acts)

    def require_unblinded(self) -> None:
        if not self.is_unblinded:
            raise StillBlindError(self.how_to_unblind)

    def waits_for(self) -> str | None:
        """Why the gate must wait: the study is still running, or grades are owed. None if it need not."""
        study = self.running.study
        failed = self.is_unblinded and any(
            question.has_failed_the_candidate() for question in study.questions
        )
        finishing = self.cells_finishing and not self.running.halted_by
        if (self.running.decision == "continue" and not failed) or finishing:
            return "The study is still running."
        owed = self.running.overview().grades_owed()
        return f"Still owed: {count(owed, 'grade')}." if owed else None


def session_record(live: LiveStudy) -> StudyRecord:
    """The record of a session that one cell ran alone."""
    (session := live.session).require_whole_study()
    order = [run.opened.block for run in session.state.completed]

    def only_cell() -> list[CellPart]:
        blind, record = was_blind(session.protocol, session.state), cell_record(session)
        return [
            CellPart(name="cell", head=session.log.head, blind=blind, blocks=frozenset(order), record=record)
        ]

    return StudyRecord(
        name=session.protocol.name,
        running=live,
        versions=session.versions,
        acts=session_acts(session.state),
        weights=session.weights,
        earlier_tries=stored_tries(session),
        how_to_unblind=still_blind(session),
        cells=only_cell,
        block_order=order,
    )
