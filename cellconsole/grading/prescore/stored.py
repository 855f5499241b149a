"""`sealed/prescores.json`, format 1: the suggestions, kept apart from the log and from every bundle."""

from typing import Literal

from pydantic import ValidationError

from cellconsole.grading.stored_model import StoredModel
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from cellconsole.util.files import replacing

FILE = "prescores.json"
CONFIDENT = 0.7


class Suggestion(StoredModel):
    outcome: Literal["success", "failure"]
    confidence: float


class HeldOut(StoredModel):
    """How one task's suggestions agree with people, each from a fit that never saw its block."""

    task: str
    agreed: int
    trials: int
    wilson: tuple[float, float]
    kappa: float | None
    declined: str | None = None  # Why nothing is suggested for this task.


class Prescores(StoredModel):
    format: Literal[1] = 1
    labelled_by: Literal["model"] = "model"
    model: str
    learned_from: list[str] = []  # noqa: RUF012  # The other sessions' identifiers.
    tasks: list[HeldOut]
    suggestions: dict[str, Suggestion]  # By ticket.


def store_prescores(session: Session, found: Prescores) -> None:
    with replacing(session.folder.sealed / FILE) as draft:
        draft.write_text(found.model_dump_json(indent=1), "utf-8")


def read_prescores(session: Session) -> Prescores | None:
    path = session.folder.sealed / FILE
    try:
        return Prescores.model_validate_json(path.read_bytes())
    except OSError:  # There is none, or it is not for this account.
        return None
    except ValidationError:
        raise InputError(
            f"{path} is damaged, or from a later cellconsole. Run `grades prescore` again."
        ) from None


def judged_by_sight(session: Session) -> list[Attempt]:
    """The trials with a whole clip whose score a person was free to choose."""
    excused = session.protocol.operator_judges
    trials = (trial for run in session.state.completed for trial in run.trials)
    return [
        trial
        for trial in trials
        if trial.footage and any(clip.complete for clip in trial.footage.clips) and not trial.barred(excused)
    ]


def disputed(session: Session) -> list[Attempt]:
    """Where a confident model disagrees with the score that counts, and nobody has checked since."""
    suggestions = found.suggestions if (found := read_prescores(session)) else {}
    return [
        trial
        for trial in judged_by_sight(session)
        if (said := suggestions.get(trial.ticket))
        and said.confidence >= CONFIDENT
        and (said.outcome == "success") != trial.success
        and not trial.grades.keys() & {"check", "adjudication"}
    ]
