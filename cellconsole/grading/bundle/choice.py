"""Which trials go into a bundle."""

from cellconsole.grading.bundle.key import read_key
from cellconsole.grading.prescore.stored import disputed, read_prescores
from cellconsole.session.events import GradingStage
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.study.grading import STAGES, Scoresheet, scoresheets
from cellconsole.study.wording.grading import OWED
from cellconsole.util.errors import InputError
from cellconsole.util.text import count

_FEWEST_OTHERS = 4
_WHY_NONE: dict[GradingStage, str] = {
    "first": "Every trial that has a clip is graded",
    "second": "The share that `qa_rescore_fraction` asks for has been scored twice",
    "rescore": "No scenario is waiting to be rescored",
    "adjudication": "No disagreement is waiting for adjudication",
}


def choose(session: Session, stage: GradingStage, *, only_new: bool) -> list[Attempt]:
    """The trials that lack a grade at this stage. `only_new` leaves out those in an earlier bundle."""
    if stage == "check":
        return _disputed_among_others(session)
    sheets = scoresheets(session)
    if not any(sheet.filmed for sheet in sheets):
        raise InputError(
            "No complete block has a clip, so there is nothing to grade. "
            "Run some trials with a camera in the cell file."
        )
    keys = (read_key(session, each) for each in session.state.bundles.values() if each.stage == stage)
    sent = {ticket for key in keys if key for ticket in key.tickets.values()}
    lacking = [
        trial
        for sheet in sheets
        for trial in (_sample(session, sheet, sent) if stage == "second" else sheet.lacking(stage))
    ]
    if not lacking:
        raise InputError(_why_none(sheets, stage))
    chosen = [trial for trial in lacking if not (only_new and trial.ticket in sent)]
    if not chosen:
        raise InputError(
            "Every ungraded trial is in an earlier bundle. Leave out --new to export them again."
        )
    return chosen


def _disputed_among_others(session: Session) -> list[Attempt]:
    """With as many others of each outcome at least, so that nobody can tell which they are."""
    if read_prescores(session) is None:
        raise InputError("No model has looked at the clips. Run `cellconsole grades prescore` first.")
    if not (doubted := disputed(session)):
        raise InputError(
            "The model disputes no score that has not been checked, so there is nothing to send."
        )
    others = [
        each
        for sheet in scoresheets(session)
        for each in sheet.filmed
        if each not in doubted and "check" not in each.grades
    ]
    others.sort(key=lambda trial: session.allocation.draw("check", trial.ticket))
    size = max(len(doubted), _FEWEST_OTHERS)
    return [
        *doubted,
        *(each for success in (True, False) for each in [t for t in others if t.success is success][:size]),
    ]


def _why_none(sheets: list[Scoresheet], stage: GradingStage) -> str:
    """The last two stages take their trials from what the earlier ones find."""
    for earlier in STAGES[: STAGES.index(stage)] if stage in ("rescore", "adjudication") else ():
        if owed := sum(sheet.owed(earlier) for sheet in sheets):
            return (
                f"{count(owed, OWED[earlier])} must come before any {OWED[stage]}. "
                f"Export with --stage {earlier}, and import those grades."
            )
    return f"{_WHY_NONE[stage]}. `cellconsole grades status` shows what is owed."


def _sample(session: Session, sheet: Scoresheet, sent: set[str]) -> list[Attempt]:
    """The secret draws the sample, so exporting again cannot pick another. It grows with the session."""
    ranked = sorted(
        sheet.lacking("second"),
        key=lambda trial: (trial.ticket not in sent, session.allocation.draw("second", trial.ticket)),
    )
    return ranked[: sheet.owed("second")]
