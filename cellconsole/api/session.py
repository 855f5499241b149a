"""`StudySession`: the API's handle on one session's folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from cellconsole.api.amending import moved_weights, require_reachable
from cellconsole.api.arguments import AnyPath
from cellconsole.api.study import ActRequest, OpenStudy, WrittenArchive
from cellconsole.archive.export import write_archive
from cellconsole.archive.verify.session import verify_session
from cellconsole.pages.report.content import Report, session_report
from cellconsole.pages.review import write_review
from cellconsole.results.acts import events_of
from cellconsole.results.answer import StudyResults
from cellconsole.results.build import build_results
from cellconsole.results.gate import GateResult, unverifiable
from cellconsole.results.record import StudyRecord, session_record
from cellconsole.results.status_refresh import log_what_follows, refresh_status
from cellconsole.results.trials import trial_rows
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session import store
from cellconsole.session.folder import Folder, find_session, given_path, named_session
from cellconsole.session.status import Panel, ShownRate, age, read_status
from cellconsole.session.weights import Progress
from cellconsole.spec.plan import Plan
from cellconsole.study.changes import changes
from cellconsole.study.live import LiveStudy
from cellconsole.util.errors import ConsoleError
from cellconsole.util.jsonable import Jsonable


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


class StudySession(OpenStudy):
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

    def results(self, *, verify: bool = True) -> StudyResults:
        """The gate's answer, the verdict and the results by name.

        Raises StillBlindError until it is unblinded.
        """
        return super().results() if verify else build_results(self._read())

    def trials(self) -> list[dict[str, Any]]:
        """One dict for each attempt, ready for `pandas.DataFrame`. While blind, it has no `policy`."""
        return trial_rows(self._live().session)

    def gate(
        self, candidate: str | None = None, *, allow_simulated: bool = False, unblind_by: str | None = None
    ) -> GateResult:
        """Whether the candidate may ship. `unblind_by` opens a finished session that owes no grades."""
        try:
            self._live()
        except ConsoleError as error:  # A log that cannot be read is a record that does not verify.
            return unverifiable(
                GateResult(name=self.path.name, candidate=candidate or "", result="fail"), [str(error)]
            )
        return super().gate(candidate, allow_simulated=allow_simulated, unblind_by=unblind_by)

    def review(self, out: AnyPath, *, progress: Progress = lambda done, total: None) -> int:
        """Write a new folder with an offline page for looking through the footage.

        Gives the number of trials.
        """
        return write_review(self._live().session, given_path(out), progress, self._problems())

    def archive(self, out: AnyPath, *, progress: Progress = lambda done, total: None) -> WrittenArchive:
        """Write the whole unblinded session for an auditor: a new folder, or a zip if `out` ends in .zip."""
        write_archive(session := self._live().session, given_path(out), progress)
        return WrittenArchive(out=str(out), simulated=session.state.simulated, head=session.log.head)

    def _live(self) -> LiveStudy:
        self._opened = self._opened or LiveStudy(store.Session(self._folder))
        self._opened.session.log.catch_up()
        return self._opened

    def _read(self) -> StudyRecord:
        return session_record(self._live())

    def _problems(self) -> list[str]:
        return verify_session(self._folder).problems

    def _verified(self, record: StudyRecord) -> StudyRecord:
        return replace(record, problems=self._problems())

    def _report(self) -> Report:
        session = self._live().session
        return session_report(session, self._problems() if is_unblinded(session) else None)

    def _log(self, request: ActRequest) -> None:
        self._require_named()
        session = (live := self._live()).session
        session.require_whole_study()
        _ = session.allocation  # Log nothing for an account that cannot open it.
        with session.log.locked():
            request.check(self._read())
            if edited := request.edited:
                reach = any(change.kind == "reach" for change in changes(session.versions[-1], edited))
                session.amend(edited, request.files, request.by, request.reason, reach=reach)
            else:
                session.record(
                    *events_of(request.kind, request.by, request.reason, request.kinds, request.fingerprints)
                )
            log_what_follows(live)
        refresh_status(session)

    def _weights_after(self, edited: Plan, progress: Progress) -> dict[str, bytes]:
        require_reachable(session := self._live().session, edited)
        return moved_weights(session, edited, progress, self._new_study())

    def _new_study(self) -> str:
        return f"That needs a new study: cellconsole new NEW_FOLDER --from {self._folder.quoted}"

    def _require_named(self) -> None:
        named_session(self._named)


def open_session(path: AnyPath | None = None) -> StudySession:
    """The session in that folder, or else the newest one, which can only be read."""
    return StudySession(path)
