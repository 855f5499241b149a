"""Grading a session from its clips: bundles out, grades in, what is owed, and a model's suggestions."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from cellconsole.api.arguments import AnyPath
from cellconsole.grading.grades import importing
from cellconsole.grading.prescore import stored
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.events import GradingStage, Verdict
from cellconsole.session.folder import find_session, given_path, named_session
from cellconsole.session.store import Session
from cellconsole.study.grading import grading
from cellconsole.study.shapes import Grading
from cellconsole.util.errors import ConsoleError, InputError
from cellconsole.util.jsonable import Jsonable
from cellconsole.util.outputs import refuse_inside_record


@dataclass(frozen=True, kw_only=True)
class GradingBundle(Jsonable):
    """A grading bundle that was written and logged. `bundle` is its number in the session."""

    out: Path
    bundle: int
    stage: GradingStage
    trials: int
    files: int
    simulated: bool
    warnings: list[str]
    head: str

    def _shape(self) -> dict[str, Any]:
        return asdict(self) | {"out": str(self.out)}


@dataclass(frozen=True, kw_only=True)
class GradeStatus(Jsonable):
    """What is owed, and how far the graders agree. It names no policy."""

    session: Path
    name: str
    unblinded: bool
    simulated: bool
    decision: Verdict
    grading: Grading | None  # None where the operator's scores count, and nothing was graded.
    in_fleet: bool
    disputed: int | None  # How many scores a model disputes. None until one has looked.
    head: str

    def _shape(self) -> dict[str, Any]:
        whole = asdict(self)
        keys = ("simulated", "decision", "grading", "disputed", "head")
        return {"format": 1, **{key: whole[key] for key in keys}}


@dataclass(frozen=True, kw_only=True)
class GradesImport(Jsonable):
    """What an import stored, and the status after it. `unreported` is why a fleet's database lacks it."""

    imported: importing.Imported
    status: GradeStatus
    in_fleet: bool = False
    unreported: str | None = None

    def _shape(self) -> dict[str, Any]:
        return {"imported": asdict(self.imported), **self.status.to_dict(), "unreported": self.unreported}


@dataclass(frozen=True, kw_only=True)
class Prescored(Jsonable):
    """A model's suggestions, and how many scores it disputes with confidence."""

    prescores: stored.Prescores = field(repr=False)
    disputed: int
    session: Path

    def _shape(self) -> dict[str, Any]:
        return self.prescores.model_dump() | {"disputed": self.disputed}


def export_bundle(
    session: AnyPath,
    out: AnyPath,
    *,
    stage: Literal["first", "second", "rescore", "adjudication"] = "first",
    new: bool = False,
    disputed: bool = False,
    skip_damaged: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> GradingBundle:
    """Write a blind grading bundle: a new folder, or a zip if `out` ends in .zip. It is logged."""
    from cellconsole.grading.bundle.export import write_bundle

    if disputed and (new or stage != "first"):
        raise InputError("--disputed chooses its own trials. Leave out --stage and --new.")
    opened, target = _named(session), given_path(out)
    chosen: GradingStage = "check" if disputed else stage
    done = write_bundle(opened, target, progress, stage=chosen, only_new=new, skip_damaged=skip_damaged)
    return GradingBundle(out=target, **asdict(done), head=opened.log.head)


def grade_status(session: AnyPath | None = None) -> GradeStatus:
    """What grades are owed in that session, or else in the newest one."""
    return _status(_found(session))


def import_grades(
    session: AnyPath,
    file: AnyPath,
    *,
    grader: str | None = None,
    amend: str | None = None,
    encoding: str | None = None,
    db: str | None = None,
) -> GradesImport:
    """Check and store a grades file or a sheet. `amend` is the reason to replace grades that are stored.

    A cell of a fleet first asks its database, at `db` if that has moved, whether the study is unblinded.
    """
    opened = _named(session)
    if opened.state.fleet:
        _ask_the_fleet(opened, db)
    elif db is not None:
        raise InputError(f"{opened.folder.path} is no cell of a fleet. Leave out --db.")
    done = importing.import_grades(opened, given_path(file), grader, amend, encoding)
    unreported = _tell_the_fleet(opened, db) if opened.state.fleet else None
    return GradesImport(
        imported=done, status=_status(opened), in_fleet=bool(opened.state.fleet), unreported=unreported
    )


def prescore(
    session: AnyPath | None = None,
    *,
    model: str | None = None,
    download: bool = False,
    learn_from: Iterable[AnyPath] = (),
    command: Sequence[str] | None = None,
    timeout: float | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Prescored:
    """Have a model on this PC look for scoring mistakes. `command` is a program with its arguments."""
    from cellconsole.grading.prescore import suggesting
    from cellconsole.grading.prescore.images import DEFAULT_MODEL, ImageModel

    opened, earlier = _found(session), list(map(_found, learn_from))
    refuse_inside_record(opened.folder.path)
    if command is None:
        if timeout is not None:
            raise InputError("--timeout limits a program. Give --command too.")
        describer = ImageModel(model or DEFAULT_MODEL, download=download)
        found = suggesting.by_fitting(opened, earlier, describer, progress)
    elif model or download or earlier or not command:
        raise InputError("--command names a program, and goes without --model, --download and --learn-from.")
    else:
        found = suggesting.by_command(opened, [command] if isinstance(command, str) else command, timeout)
    stored.store_prescores(opened, found)
    return Prescored(prescores=found, disputed=len(stored.disputed(opened)), session=opened.folder.path)


def _found(session: AnyPath | None) -> Session:
    return Session(find_session(None if session is None else given_path(session)))


def _named(session: AnyPath | None) -> Session:
    return Session(named_session(None if session is None else given_path(session)))


def _status(session: Session) -> GradeStatus:
    return GradeStatus(
        session=session.folder.path,
        name=session.protocol.name,
        in_fleet=session.state.fleet is not None,
        unblinded=is_unblinded(session),
        simulated=session.state.simulated,
        decision=session.state.decision,
        grading=grading(session),
        disputed=len(stored.disputed(session)) if stored.read_prescores(session) else None,
        head=session.log.head,
    )


def _ask_the_fleet(session: Session, url: str | None) -> None:
    from cellconsole.api.fleet import remembered_address
    from cellconsole.fleet.database import Database, DatabaseError
    from cellconsole.fleet.unblinding import learn_of_unblinding

    try:
        with closing(Database(remembered_address(session) if url is None else url)) as database:
            learn_of_unblinding(session, database)
    except DatabaseError as error:
        raise DatabaseError(
            f"Nothing was stored: the cell must first reach the study's database. {error}\n"
            "Try again when it is back, or give its new address with --db URL."
        ) from None


def _tell_the_fleet(session: Session, url: str | None) -> str | None:
    """Report the session to the fleet's database. Returns the reason if that failed."""
    from cellconsole.api.fleet import sync

    try:
        sync([session], url).database.close()
    except ConsoleError as error:
        return str(error)
    return None
