"""Which scores an attempt may be given."""

from dataclasses import replace

from cellconsole.runner.commands import Refused
from cellconsole.session.events import INTERRUPTED, NOT_STARTED, Score
from cellconsole.session.measured import declared_values, operator_values, past_limits
from cellconsole.session.records import Attempt
from cellconsole.spec.plan import Plan
from cellconsole.spec.terms import Outcome
from cellconsole.util.text import spoken


def allowed_outcomes(attempt: Attempt, plan: Plan) -> tuple[Outcome, ...]:
    """The outcomes that the protocol allows for this attempt, given how its episode ended."""
    ending = attempt.episode.ending if attempt.episode else None
    failure: Outcome = "timeout" if ending == "timeout" else "failure"
    if not attempt.moved:
        return ("void",)
    if attempt.barred(plan.protocol.operator_judges):
        return (failure, "void") if _may_not_have_moved(attempt) else (failure,)
    return ("void",) if ending == "interrupted" else ("success", failure, "void")


def void_reasons(attempt: Attempt, plan: Plan) -> tuple[str, ...]:
    """The reasons for which this attempt may be made void.

    They are the protocol's own, and `not_started` or `interrupted` if the console could not see what
    happened.
    """
    unmoved = (NOT_STARTED,) if _may_not_have_moved(attempt) else ()
    if attempt.barred(plan.protocol.operator_judges):
        return unmoved
    return (*plan.protocol.void_reasons, *unmoved, *((INTERRUPTED,) if attempt.unseen else ()))


def _may_not_have_moved(attempt: Attempt) -> bool:
    return bool(attempt.episode and attempt.episode.maybe_loading and not attempt.interventions)


def checked(score: Score, attempt: Attempt, plan: Plan) -> Score:
    """The score as it will be logged. Raises Refused if the frozen plan does not allow it.

    If the score has no measurements, it keeps those that the operator gave the attempt before.
    """
    asked = [measurement for measurement in plan.protocol.measurements if measurement.ask]
    values = declared_values(asked, operator_values(attempt) if score.measured is None else score.measured)
    judged = _judged(score, attempt, plan)
    return replace(judged, measured=values or None, past_limit=past_limits(asked, values) or None)


def _judged(score: Score, attempt: Attempt, plan: Plan) -> Score:
    allowed, rubric = allowed_outcomes(attempt, plan), plan.rubric_in(attempt.scenario).asks
    outcome = score.outcome
    if outcome in ("failure", "timeout"):
        outcome = "timeout" if "timeout" in allowed else "failure"
    if outcome not in allowed:
        if allowed == ("void",):
            raise Refused(f"{attempt.ticket} was cut off or never started, so it is void.")
        causes = " and ".join(sorted(map(spoken, attempt.barred(plan.protocol.operator_judges))))
        raise Refused(f"The protocol makes this a failure: {causes}.")
    note = (score.note or "").strip() or None
    if outcome == "success":
        return Score(outcome=outcome, note=note)
    if outcome == "void":
        unchanged = attempt.score and attempt.score.void_reason == score.void_reason and score.void_reason
        if score.void_reason not in void_reasons(attempt, plan) and not unchanged:
            raise Refused("A void needs one of the protocol's reasons.")
        return Score(outcome=outcome, void_reason=score.void_reason, note=note)
    if score.milestones is None and rubric.milestones:
        raise Refused("Say how many milestones were reached.")
    if not 0 <= (score.milestones or 0) <= len(rubric.milestones):
        raise Refused(f"The rubric has {len(rubric.milestones)} milestones.")
    if score.failure_mode is not None and rubric.severity(score.failure_mode) is None:
        raise Refused("That failure mode is not in the rubric.")
    return Score(outcome=outcome, milestones=score.milestones, failure_mode=score.failure_mode, note=note)
