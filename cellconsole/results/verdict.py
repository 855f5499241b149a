"""The whole verdict on a study: each question's findings, and whatever bears on them all."""

from collections import Counter
from collections.abc import Iterator

from cellconsole.study.live import CLOSED
from cellconsole.study.shapes import Results
from cellconsole.study.study import Study
from cellconsole.study.wording import figures, grading, verdicts, voids
from cellconsole.util.text import count

_LEFT = {
    "beaten": "it had been beaten",
    "unsafe": "it reached the protocol's safety limit",
    "withdrawn": "an amendment withdrew it",
}


def verdict(results: Results, study: Study) -> list[str]:
    """Most important first. Each item is one short paragraph."""
    sentences = [verdicts.SIMULATED] if results.simulated else []
    if results.halted_by:
        sentences.append(
            f"{'Halted' if results.halted_by == CLOSED else 'Halted for safety'}. "
            f"{verdicts.halt(results.halted_by)}"
        )
    elif results.decision == "continue":
        sentences.append("The session has not ended, so this is no final verdict.")
    if results.grading and not results.grading.final:
        sentences.append(grading.standing(results.grading))
    sentences += [sentence for question in study.questions for sentence in question.verdict(results)]
    sentences += _amended(results)
    for policy in results.policies:
        if policy.left:
            sentences.append(
                f"{policy.name} left the session after block {policy.left_after_blocks}: "
                f"{_LEFT[policy.left]}."
            )
        if not study.questions:
            sentences.append(f"{policy.name} succeeded in {figures.counted_rate(policy)}.")
    return [
        *sentences,
        *_timing(results),
        verdicts.safety(results),
        *voids.counted(results),
        *caveats(results),
    ]


def _amended(results: Results) -> Iterator[str]:
    if results.with_dropped_tasks:
        differs = any(each.reason == "dropped_task_changes_verdict" for each in results.qualifications)
        opening = "Dropping a task changed the verdict." if differs else "A task was dropped."
        yield f"{opening} With its trials kept: {' '.join(results.with_dropped_tasks)}"
    if results.false_winner_bound:
        yield (
            f"With its amendments, the chance of a false winner or pass in this study is at most "
            f"{results.false_winner_bound:.3g}, and not {results.alpha:g}."
        )
    if results.amendments:
        yield f"The protocol was amended {count(len(results.amendments), 'time')}. See the amendments."


def _timing(results: Results) -> Iterator[str]:
    if results.endpoint != "time":
        return
    yield from (f"{policy.name}: {figures.pace(policy)}." for policy in results.policies)
    yield f"A success beats a failure, and two successes within {results.time_tolerance or 0:g} s tie."
    if results.operator_ended:
        yield (
            "The operator's key, and not the cell, ended the time of "
            f"{count(results.operator_ended, 'trial')}."
        )


def caveats(results: Results) -> Iterator[str]:
    kinds = Counter(deviation.kind for deviation in results.deviations)
    if found := results.grading:
        yield from grading.against_the_difference(found, results.comparisons)
        if found.final:
            yield grading.standing(found)
        yield from grading.caveats(found)
        if found.grader == "independent" and results.endpoint == "preference":
            yield "The preferences are the operator's: a grader never sees a pair."
    if kinds["model_check"]:
        yield "A model picked some scores for people to check. Its own suggestions count for nothing."
    if kinds["grader_operated"]:
        yield "A grader also operated in the session, and so is not independent."
    yield from _unblind(results)
    if kinds["early_unblinding"]:
        yield "The session was unblinded before its end."
    if kinds["graded_after_unblinding"]:
        yield "Grades that count were imported after unblinding, when the policies could be known."
    if overruled := kinds["critical_failure_overruled"]:
        yield (
            f"The operator logged {count(overruled, 'critical failure')} that the grades do not count "
            "as such. See the deviations."
        )
    if amended := kinds["grades_amended"]:
        yield f"Stored grades were replaced {count(amended, 'time')}."
    if late := kinds["corrected_after_unblinding"]:
        yield f"{count(late, 'correction')} came after unblinding, from someone who could know the policy."
    if decisive := kinds["correction_changed_decision"]:
        yield f"{count(decisive, 'correction')} changed a decision. See the deviations."
    if informed := kinds["corrected_after_results"]:
        yield f"{count(informed, 'correction')} came after results were shown, and changed no decision."


def _unblind(results: Results) -> Iterator[str]:
    if not results.blind:
        yield "The session was not blind."
    stayed = [each for each in results.policies if each.left != "withdrawn"]
    if len(stayed) == 1 and any(each.trials < stayed[0].trials for each in results.policies):
        yield f"After the withdrawal only {stayed[0].name} ran, so its later trials were not blind."
