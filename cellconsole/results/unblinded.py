"""A session's results by name, and the logged step that opens them."""

from collections import Counter
from dataclasses import replace

from cellconsole.errors import InputError, StillBlindError
from cellconsole.results.amendments import amendment_records, false_winner_bound
from cellconsole.results.deviations import attempt_accounts, deviations, was_blind
from cellconsole.results.exploratory import explore
from cellconsole.results.summary import summarise
from cellconsole.results.verdict import verdict
from cellconsole.session.events import Unblinded
from cellconsole.session.store import Session
from cellconsole.spec.terms import SAFETY_KINDS, SafetyKind
from cellconsole.study.grading import grading
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import order_of, policy_of
from cellconsole.study.shapes import BlindCheck, PolicyResult, Results, rate


def unblind(session: Session, by: str, reason: str) -> None:
    if not by.strip() or not reason.strip():
        raise InputError("Unblinding is logged with a name and a reason. Give both.")
    _ = session.allocation  # Log nothing for an account that cannot open it.
    session.record(Unblinded(by=by.strip(), reason=reason.strip()))


def is_unblinded(session: Session) -> bool:
    return bool(session.state.unblindings) or session.protocol.display == "open"


def require_unblinded(session: Session) -> None:
    if not is_unblinded(session):
        raise StillBlindError(
            f"{session.folder.path} is still blind. `cellconsole status` shows what may be seen; "
            f"`cellconsole unblind {session.folder.quoted} --by NAME --reason TEXT` opens it, and is logged."
        )


def unblinded_results(live: LiveStudy) -> Results:
    require_unblinded(session := live.session)
    state, study = session.state, live.study
    harsh = study.again(block.with_voids_as_failures() for block in study.blocks)
    results = summarise(study, harsh, session.plan)
    policies, others = _all_interventions(session, with_weights(results.policies, session))
    results = replace(
        results,
        simulated=state.simulated,
        decision=live.decision,
        halted_by=live.halted_by,
        blind=was_blind(session.protocol, state),
        safety_sampled=any(console.sampled for console in state.consoles),
        policies=policies,
        operator_ended=sum(
            trial.stop_reason == "finished" for run in state.completed for trial in run.trials
        ),
        amendments=amendment_records(session, named=True),
        false_winner_bound=false_winner_bound(session.versions[-1]),
        attempts=attempt_accounts(session),
        other_interventions=others,
        blind_check=_blind_check(session),
        exploratory=explore(study, harsh, state),
        grading=grading(session),
        deviations=deviations(session),
        head=session.log.head,
    )
    return replace(results, verdict=verdict(results, study))


def with_weights(policies: list[PolicyResult], session: Session) -> list[PolicyResult]:
    hashed = session.weights
    return [
        replace(each, sha256=hashed[each.name].sha256, sha256_checked=True) if each.name in hashed else each
        for each in policies
    ]


def _all_interventions(
    session: Session, policies: list[PolicyResult]
) -> tuple[list[PolicyResult], dict[str, int]]:
    """A halt can fall inside a block. That block is in no pair, but its interventions still happened."""
    counts: list[Counter[SafetyKind]] = [Counter() for _ in policies]
    others = Counter(session.state.totals.between_episodes)
    for attempt in session.state.attempts.values():
        if attempt.safety:
            (counts[policy_of(attempt, session.allocation)] if attempt.run else others).update(
                attempt.interventions
            )
    return [
        replace(policy, interventions={kind: counted[kind] for kind in SAFETY_KINDS})
        for policy, counted in zip(policies, counts, strict=True)
    ], {kind: others[kind] for kind in SAFETY_KINDS if others[kind]}


def _blind_check(session: Session) -> BlindCheck | None:
    """Tied pairs are counted apart: in the others, the outcome itself hints at the policy."""
    if not session.protocol.blind_check_fraction:
        return None
    asked = [run for run in session.state.completed if "guess" in run.answers]
    guesses = [
        (order_of(run, session.allocation)[guess] == 0, run.trials[0].success == run.trials[1].success)
        for run in asked
        if (guess := run.answers["guess"]) is not None
    ]
    tied = [right for right, is_tied in guesses if is_tied]
    return BlindCheck(
        all_pairs=rate("all pairs", sum(right for right, _ in guesses), len(guesses)),
        tied_pairs=rate("tied pairs", sum(tied), len(tied)),
        declined=len(asked) - len(guesses),
    )
