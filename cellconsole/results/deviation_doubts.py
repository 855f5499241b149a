"""Which doubt each kind of deviation raises."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from cellconsole.study.doubts import Doubt, DoubtKind, doubt
from cellconsole.study.shapes import Deviation, DeviationKind
from cellconsole.util.text import count


def deviation_doubts(deviations: Sequence[Deviation]) -> Iterator[Doubt]:
    """One doubt for each kind, however many of it there are."""
    by_kind: dict[DeviationKind, list[Deviation]] = {}
    for deviation in deviations:
        by_kind.setdefault(deviation.kind, []).append(deviation)
    for kind, found in by_kind.items():
        if weight := _weight(kind, found):
            yield doubt(*weight, kind, [deviation.event for deviation in found])


def _weight(kind: DeviationKind, found: list[Deviation]) -> tuple[DoubtKind, str] | None:
    """The doubt that deviations of one kind raise, and its words.

    There is no default, so a new kind fails the type check until someone has decided.
    """
    match kind:
        case "amendment" | "closed":
            return None  # `record_doubts` weighs each change of an amendment, and every halt.
        case "corrected_after_unblinding" | "scored_after_unblinding" | "graded_after_unblinding":
            return "changed_after_unblinding", _told(kind, found)
        case "cell_rerouted":
            return "reach_changed", _told(kind, found)
        case "halt_withdrawn":
            return "halt_withdrawn", _told(kind, found)
        case "events_lost":
            return "events_lost", _told(kind, found)
        case "missing_grade" | "grader_operated":
            return "not_graded", _told(kind, found)
        case "not_blind" | "early_unblinding" | "load_overran" | "loads_after_start":
            return "not_blind", _told(kind, found)
        case (
            "correction"
            | "corrected_after_results"
            | "correction_changed_decision"
            | "stop_withdrawn"
            | "policy_returned"
        ):
            return "corrected", _told(kind, found)
        case "grades_amended" | "grade_overruled" | "critical_failure_overruled" | "model_check":
            return "grading", _told(kind, found)
        case "void" | "rerun" | "put_off" | "console_crash" | "end_not_seen" | "log_repaired":
            return "interruptions", _told(kind, found)
        case "missing_clip" | "partial_clip" | "damaged_clip" | "lost_clip":
            return "footage", _told(kind, found)
        case "camera_moved" | "cell_changed" | "maintenance":
            return "cell_changed", _told(kind, found)
        case _:
            assert_never(kind)


def _told(kind: DeviationKind, found: list[Deviation]) -> str:
    """The doubt's text: a count for some kinds of deviation, and otherwise the first one's own text."""
    corrections, number = count(len(found), "correction"), len(found)
    counted: dict[DeviationKind, str] = {
        "correction": f"{corrections} came before the block's results were shown.",
        "corrected_after_results": f"{corrections} came after results were shown, and changed no decision.",
        "correction_changed_decision": f"{corrections} changed a decision. See the deviations.",
        "corrected_after_unblinding": (
            f"{corrections} came after unblinding, from someone who could know the policy."
        ),
        "graded_after_unblinding": "Grades were imported after unblinding, when the policies could be known.",
        "grader_operated": "A grader also operated in the session, and so is not independent.",
        "missing_grade": " ".join(["Independent grading was declared.", *(each.text for each in found[:4])]),
        "model_check": (
            "A model picked some scores for people to check. Its own suggestions count for nothing."
        ),
        "critical_failure_overruled": (
            f"The operator logged {count(number, 'critical failure')} that the grades do not count as such. "
            "See the deviations."
        ),
        "void": f"{count(number, 'attempt')} became void after the robot had moved.",
    }
    more = f" The deviations list {number - 1:,} more of this kind." if number > 1 else ""
    return counted.get(kind, found[0].text + more)
