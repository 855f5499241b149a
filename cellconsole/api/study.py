"""What can be done with a study, whether one cell runs it or several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cellconsole.api.amending import Proposal, proposed
from cellconsole.api.arguments import AnyPath
from cellconsole.api.attachments import photos
from cellconsole.pages.report.content import Report
from cellconsole.pages.report.page import write_report
from cellconsole.pages.review import link_to
from cellconsole.results.answer import StudyResults
from cellconsole.results.build import build_results
from cellconsole.results.gate import (
    STILL_BLIND,
    GateResult,
    doubts_to_accept,
    gate_candidate,
    gate_of,
    unverifiable,
    with_weights_checked,
)
from cellconsole.results.record import StudyRecord
from cellconsole.results.status_text import unblinding_warning
from cellconsole.session.events import ActKind
from cellconsole.session.folder import given_path
from cellconsole.session.signing import signed
from cellconsole.session.weights import Progress
from cellconsole.spec.plan import Plan, load_plan
from cellconsole.util.errors import InputError
from cellconsole.util.jsonable import Jsonable


@dataclass(frozen=True, kw_only=True)
class ActRequest:
    """An act that is about to be logged."""

    kind: ActKind
    by: str
    reason: str
    # It is called with the study as it stands under the lock, and raises if the act no longer fits.
    check: Callable[[StudyRecord], None] = lambda record: None
    edited: Plan | None = None  # These two are an amendment's: the protocol, and the files beside it.
    files: dict[str, bytes] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()  # These two are an acceptance's.
    fingerprints: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class WrittenArchive(Jsonable):
    """An archive that has been written. Keep its `head` somewhere else."""

    out: str
    archive: bool = True
    simulated: bool
    head: str | None


class OpenStudy(ABC):
    """A session or a fleet's study. Each call sees whatever has been logged since the last."""

    def unblind(self, *, by: str, reason: str) -> None:
        """Reveal which policy ran each trial.

        It is logged, is final, and before the decision is a deviation.
        """
        by, reason = signed(by, reason, "Unblinding")
        self._log(ActRequest(kind="unblind", by=by, reason=reason))

    def decision(self) -> str:
        """`continue`, or how the study ended. It names no policy."""
        return self._read().running.decision

    def unblinding_warning(self) -> str | None:
        """Why it is too soon to unblind, if it is."""
        record = self._read()
        if record.is_unblinded:
            return None
        return unblinding_warning(record.running.decision, record.running.overview().grades_owed())

    def results(self) -> StudyResults:
        """The gate's answer, the verdict and the results by name.

        Raises StillBlindError until it is unblinded.
        """
        (record := self._read()).require_unblinded()
        return build_results(self._verified(record))

    def report(self, out: AnyPath | None = None, *, review: AnyPath | None = None) -> Report:
        """The validation report.

        With `out` it is also written, as HTML or JSON, and links to a `review` folder.
        """
        report = self._report()
        if out is not None:
            path = given_path(out)
            write_report(report, path, None if review is None else link_to(given_path(review), path))
        return report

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
            self._require_named()
        edited, record, remedy = load_plan(Path(protocol)), self._read(), self._new_study()
        sends = any(cell.record.sends_instruction for cell in record.cells())
        version = len(record.versions)

        def check(now: StudyRecord) -> None:
            if now.running.halted_by:
                raise InputError(f"{now.name} is closed or halted. {remedy}")
            if len(now.versions) != version:
                raise InputError("Someone else has amended the study meanwhile. Run the command again.")

        check(record)
        proposal = proposed(record.versions, edited, remedy, cell_sends_it=sends)
        files = photos(edited) | self._weights_after(edited, progress)
        if dry_run or not confirm(proposal):
            return proposal
        by, reason = signed(by, reason, "An amendment")
        self._log(ActRequest(kind="amend", by=by, reason=reason, check=check, edited=edited, files=files))
        return replace(proposal, logged=True)

    def close(self, *, by: str, reason: str) -> None:
        """End the study early, as halted. It is logged and final. You need not call it to free anything."""

        def check(now: StudyRecord) -> None:
            if now.running.decision != "continue":
                raise InputError(f"{now.name} has ended already, so there is nothing to close.")

        by, reason = signed(by, reason, "Closing a study")
        self._log(ActRequest(kind="close", by=by, reason=reason, check=check))

    def gate(
        self, candidate: str | None = None, *, allow_simulated: bool = False, unblind_by: str | None = None
    ) -> GateResult:
        """Whether the candidate may ship. `unblind_by` opens a finished study that owes no grades."""
        if unblind_by is not None:
            self._require_named()
        record = self._read()
        study, seen = record.running.study, record.running.overview()
        given, candidate = candidate, gate_candidate(study, candidate, unblinded=record.is_unblinded)
        gate = GateResult(
            name=record.name,
            candidate=candidate,
            result="no_answer",
            simulated=seen.simulated,
            head=seen.head,
        )
        if waiting := record.waits_for():
            return replace(gate, reasons=[waiting])
        record = self._verified(record)
        if record.problems:
            return unverifiable(gate, record.problems)
        if not record.is_unblinded:
            if unblind_by is None:
                return replace(gate, reasons=[STILL_BLIND])
            self.unblind(by=unblind_by, reason="The gate opened the finished study")
            return self.gate(given, allow_simulated=allow_simulated)
        gate = gate_of(build_results(record), candidate, allow_simulated=allow_simulated)
        return with_weights_checked(gate, record.weights.get(candidate))

    def accept(
        self,
        kinds: str | Sequence[str],
        *,
        by: str,
        reason: str,
        candidate: str | None = None,
        allow_simulated: bool = False,
    ) -> GateResult:
        """Accept the doubts of these kinds, and return the gate's new answer.

        It is logged, and lapses if the facts behind a doubt change.
        """
        self._require_named()
        by, reason = signed(by, reason, "Accepting a doubt")
        gate = self.gate(candidate, allow_simulated=allow_simulated)
        if gate.result == "no_answer":
            return gate
        if not (doubts := doubts_to_accept(gate, [kinds] if isinstance(kinds, str) else kinds)):
            return gate
        taken = tuple(dict.fromkeys(doubt.kind for doubt in doubts))
        covered = tuple(doubt.fingerprint for doubt in doubts)
        self._log(ActRequest(kind="accept", by=by, reason=reason, kinds=taken, fingerprints=covered))
        return self.gate(candidate, allow_simulated=allow_simulated)

    @abstractmethod
    def trials(self) -> list[dict[str, Any]]:
        """One dict for each attempt, ready for `pandas.DataFrame`. While blind, it has no `policy`."""

    @abstractmethod
    def archive(self, out: AnyPath, *, progress: Progress = lambda done, total: None) -> WrittenArchive:
        """Write the whole unblinded study for an auditor: a new folder, or a zip if `out` ends in .zip."""

    # Where the two kinds of study differ: how their record is stored.

    @abstractmethod
    def _read(self) -> StudyRecord: ...

    @abstractmethod
    def _verified(self, record: StudyRecord) -> StudyRecord:
        """The record with its `problems` filled in, as far as the cells' folders are at hand."""

    @abstractmethod
    def _report(self) -> Report: ...

    @abstractmethod
    def _log(self, request: ActRequest) -> None: ...

    @abstractmethod
    def _weights_after(self, edited: Plan, progress: Progress) -> dict[str, bytes]:
        """The file of hashes to freeze with an amendment, if any. Raises where a policy could not be run."""

    @abstractmethod
    def _new_study(self) -> str:
        """What to tell someone whose change no amendment can make."""

    def _require_named(self) -> None:
        """Raise if the study was found by default and not named, since a logged act cannot be undone."""
        return
