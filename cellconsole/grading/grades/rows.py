"""One row of a grades file, checked against the rubric."""

from collections.abc import Sequence

from cellconsole.grading.grades.files import GradeEntry
from cellconsole.session.events import Grade
from cellconsole.spec.rubric import Questions
from cellconsole.util.tables.cells import key, number

MOST_NOTE = 32_767  # The most that a cell of a spreadsheet can hold.
_YES = {"yes", "y", "true"}
_NO = {"no", "n", "false"}


class BadRow(Exception):
    pass


def as_grade(entry: GradeEntry, ticket: str, asks: Questions) -> Grade:
    if len(entry.note) > MOST_NOTE:
        raise BadRow(f"the note is over {MOST_NOTE:,} characters. Shorten it.")
    note = entry.note or None
    if key(entry.outcome) in ("cannot_judge", "can_t_judge", "c"):
        return Grade(ticket=ticket, outcome="cannot_judge", note=note)
    success = _truth(entry.outcome, {"success", "pass", "s"}, {"failure", "fail", "f", "timeout"})
    if success is None:
        raise BadRow(f"the outcome is {_quoted(entry.outcome)}. Write success, failure or cannot judge.")
    reached, mode, answers = _reached(entry, asks), _mode(entry, asks), _answers(entry, asks)
    if success:
        if mode or reached not in (None, len(asks.milestones)):
            raise BadRow("a success reaches every milestone and has no failure mode. Put one of them right.")
        return Grade(ticket=ticket, outcome="success", answers=answers, note=note)
    if reached is None and asks.milestones:
        raise BadRow(f"a failure needs the milestones reached. Write 0 to {len(asks.milestones)}.")
    return Grade(
        ticket=ticket, outcome="failure", milestones=reached, failure_mode=mode, answers=answers, note=note
    )


def _quoted(text: str) -> str:
    return repr(text[:40]) if text else "empty"


def _truth(text: str, yes: set[str], no: set[str]) -> bool | None:
    word, value = key(text), number(text)
    if value == 1 or word in yes | _YES:
        return True
    return False if value == 0 or word in no | _NO else None


def _place(text: str, names: Sequence[str]) -> int | None:
    """From 1, by name or by number. 0 is none of them."""
    for spelling in (str, key):
        found = [
            at for at, name in enumerate(names, 1) if spelling(name) and spelling(name) == spelling(text)
        ]
        if len(found) == 1:
            return found[0]
    value = 0 if key(text) == "none" else number(text)
    return int(value) if value is not None and value in range(len(names) + 1) else None


def _reached(entry: GradeEntry, asks: Questions) -> int | None:
    if not entry.milestones:
        return None
    value = number(entry.milestones)
    # A count stays a count, even where a milestone is named by a number.
    reached = _place(entry.milestones, asks.milestones if value is None else [""] * len(asks.milestones))
    if reached is None:
        raise BadRow(f"milestones is {_quoted(entry.milestones)}. Write 0 to {len(asks.milestones)}.")
    return reached


def _mode(entry: GradeEntry, asks: Questions) -> str | None:
    names = [mode.name for mode in asks.failure_modes]
    place = _place(entry.failure_mode, names) if entry.failure_mode else 0
    if place is None:
        choices = ", ".join([*names, "none"])
        raise BadRow(f"the failure mode is {_quoted(entry.failure_mode)}. Write one of: {choices}.")
    return names[place - 1] if place else None


def _answers(entry: GradeEntry, asks: Questions) -> tuple[bool, ...]:
    # A sheet has columns for the longest of its rubrics.
    if len(entry.answers) < len(asks.questions) or any(entry.answers[len(asks.questions) :]):
        raise BadRow(f"it has {len(entry.answers)} answers, and the rubric asks for {len(asks.questions)}.")
    answers = []
    for place, text in enumerate(entry.answers[: len(asks.questions)], 1):
        if (answer := _truth(text, set(), set())) is None:
            raise BadRow(f"q{place} is {_quoted(text)}. Write yes or no.")
        answers.append(answer)
    return tuple(answers)
