"""A session, for a program."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from cellconsole.api.amending import Amender, Proposal, close_study
from cellconsole.results import unblinded
from cellconsole.results.gate import STILL_BLIND, GateResult, candidate_of, failing, judged
from cellconsole.results.status_refresh import refresh_status
from cellconsole.results.trials import trial_rows
from cellconsole.session import store
from cellconsole.session.folder import Folder, find_session, given_path, named_session
from cellconsole.session.status import Panel, ShownRate, age, read_status
from cellconsole.spec.plan import load_plan
from cellconsole.study.grading import grades_owed
from cellconsole.study.live import LiveStudy
from cellconsole.study.shapes import Results
from cellconsole.util.errors import ConsoleError
from cellconsole.util.jsonable import Jsonable
from cellconsole.util.text import count

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class SessionStatus(Jsonable):
    """What the operator may see. `to_dict()` has every key of `status.json`."""

    session: Path
    name: str
    decision: str
    headline: str
    explanation: str
    trials_done: int
    trials_max: int
    grades_owed: int
    unblinded: bool
    simulated: bool
    console: str
    pooled: ShownRate
    results: Panel
    _whole: Mapping[str, Any] = field(repr=False)

    @classmethod
    def of(cls, folder: Folder, status: Mapping[str, Any]) -> Self:
        own: dict[str, Any] = {
            each.name: status[each.name] for each in fields(cls) if each.name not in ("session", "_whole")
        }
        return cls(**own, session=folder.path, _whole=status)

    def _shape(self) -> dict[str, Any]:
        return dict(self._whole)


class StudySession:
    """A session's folder. Each call sees whatever a console has logged since the last."""

    def __init__(self, path: AnyPath | None = None) -> None:
        self._folder = find_session(None if path is None else given_path(path))
        self._named = None if path is None else self._folder.path
        self._opened: LiveStudy | None = None

    def __repr__(self) -> str:
        return f"StudySession({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._folder.path

    def status(self) -> SessionStatus:
        """The masked status. It needs only read access."""
        seen = read_status(self._folder)
        return SessionStatus.of(self._folder, {**seen, "age": round(age(seen), 1)})

    def head(self) -> str:
        """The hash of the log's last event. It changes whenever anything is logged."""
        return self._live().session.log.head

    def unblind(self, *, by: str, reason: str) -> None:
        """Open the allocation. It is logged, cannot be undone, and before the decision is a deviation."""
        named_session(self._named)
        unblinded.unblind(session := self._live().session, by, reason)
        refresh_status(session)

    def results(self) -> Results:
        """The verdict and the results by name. Raises StillBlindError until the session is unblinded."""
        return unblinded.unblinded_results(self._live())

    def trials(self) -> list[dict[str, Any]]:
        """One dict for each attempt, ready for `pandas.DataFrame`. While blind, it has no `policy`."""
        return trial_rows(self._live().session)

    def amend(
        self,
        protocol: AnyPath,
        *,
        by: str,
        reason: str,
        dry_run: bool = False,
        confirm: Callable[[Proposal], bool] = lambda proposal: True,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Proposal:
        """Put an edited protocol in force, if `confirm` agrees. `progress` follows the hashing of weights."""
        if not dry_run:
            named_session(self._named)
        amender = Amender(self._live().session, load_plan(Path(protocol)), progress)
        return amender.commit(by, reason) if not dry_run and confirm(amender.proposal) else amender.proposal

    def close(self, *, by: str, reason: str) -> None:
        """End the study as halted. This is no `close` of a file: an open session holds nothing."""
        named_session(self._named)
        close_study(self._live().session, by, reason)

    def gate(
        self, candidate: str | None = None, *, allow_simulated: bool = False, unblind_by: str | None = None
    ) -> GateResult:
        """Whether the candidate may ship. `unblind_by` opens a finished session that owes no grades."""
        from cellconsole.archive.verify.session import verify_session

        if unblind_by is not None:
            named_session(self._named)
        try:
            live = self._live()
        except ConsoleError as error:
            return failing(
                GateResult(name=self.path.name, candidate=candidate or "", result="fail"), [str(error)]
            )
        (session := live.session).require_whole_study()
        candidate = candidate_of([each.name for each in session.protocol.policies], candidate)
        gate = GateResult(
            name=session.protocol.name,
            candidate=candidate,
            result="no_answer",
            simulated=session.state.simulated,
            head=session.log.head,
        )
        if live.decision == "continue" and not (live.rollback and unblinded.is_unblinded(session)):
            return replace(gate, reasons=["The study is still running."])
        if owed := grades_owed(session):
            return replace(gate, reasons=[f"Still owed: {count(owed, 'grade')}."])
        if problems := verify_session(self._folder).problems:
            return failing(gate, problems)
        if unblind_by is not None and not unblinded.is_unblinded(session):
            self.unblind(by=unblind_by, reason="The gate opened the finished study")
        if not unblinded.is_unblinded(session):
            return replace(gate, reasons=[STILL_BLIND])
        return judged(self.results(), live.study, candidate, allow_simulated=allow_simulated)

    def _live(self) -> LiveStudy:
        self._opened = self._opened or LiveStudy(store.Session(self._folder))
        self._opened.session.log.catch_up()
        return self._opened


def open_session(path: AnyPath | None = None) -> StudySession:
    """The session in that folder, or else the newest one, which can only be read."""
    return StudySession(path)
