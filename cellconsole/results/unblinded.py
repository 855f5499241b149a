"""A session's results by name, and the logged step that opens them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cellconsole.results.amendments import amendment_records, false_winner_bound
from cellconsole.results.deviations import attempt_accounts, deviations, was_blind
from cellconsole.results.exploratory import Cut, explore
from cellconsole.results.summary import summarise
from cellconsole.results.verdict import verdict
from cellconsole.session.events import Unblinded
from cellconsole.session.signing import signed
from cellconsole.session.store import Session
from cellconsole.session.weights import Weights
from cellconsole.spec.terms import SAFETY_KINDS, SafetyKind
from cellconsole.study.grading import grading
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import order_of, policy_of
from cellconsole.study.shapes import BlindCheck, PolicyResult, Results, rate
from cellconsole.util.errors import StillBlindError


def unblind(session: Session, by: str, reason: str) -> None:
    session.require_whole_study()
    by, reason = signed(by, reason, "Unblinding")
    _ = session.allocation  # Log nothing for an account that cannot open it.
    session.record(Unblinded(by=by, reason=reason))


def is_unblinded(session: Session) -> bool:
    return bool(session.state.unblindings) or session.protocol.display == "open"


def require_unblinded(session: Session) -> None:
    if not is_unblinded(session):
        raise StillBlindError(
            f"{session.folder.path} is still blind. `cellconsole status` shows what may be seen; "
            f"`cellconsole unblind {session.folder.quoted} --by NAME --reason TEXT` opens it, and is logged."
        )


def unblinded_results(live: LiveStudy) -> Results:
    live.session.require_whole_study()
    require_unblinded(session := live.session)
    state, study = session.state, live.study
    harsh = study.again(block.with_voids_as_failures() for block in study.blocks)
    results = summarise(study, harsh, session.plan)
    results = with_interventions(results, *interventions_by_policy(session))
    results = replace(
        results,
        simulated=state.simulated,
        decision=live.decision,
        halted_by=live.halted_by,
        blind=was_blind(session.protocol, state),
        safety_sampled=any(console.sampled for console in state.consoles),
        policies=with_weights(results.policies, session.weights),
        operator_ended=sum(
            trial.stop_reason == "finished" for run in state.completed for trial in run.trials
        ),
        amendments=amendment_records(session, named=True),
        false_winner_bound=false_winner_bound(session.versions[-1]),
        attempts=attempt_accounts(session),
        blind_check=_blind_check(session),
        exploratory=explore(study, harsh, [run.opened.block for run in state.completed], _by_people(session)),
        grading=grading(session),
        deviations=deviations(session),
        head=session.log.head,
    )
    return replace(results, verdict=verdict(results, study))


def _by_people(session: Session) -> list[Cut]:
    last = {run.opened.block: run.trials[-1] for run in session.state.completed}
    return [
        ("shift", lambda block: f"shift {last[block.number].shift}"),
        ("operator", lambda block: last[block.number].operator or "not signed in"),
    ]


def with_weights(policies: list[PolicyResult], hashed: dict[str, Weights]) -> list[PolicyResult]:
    return [
        replace(each, sha256=hashed[each.name].sha256, sha256_checked=True) if each.name in hashed else each
        for each in policies
    ]


def interventions_by_policy(session: Session) -> tuple[list[Counter[SafetyKind]], Counter[SafetyKind]]:
    """And those of no trial. A halt can fall inside a block, which is in no pair but still happened."""
    counts: list[Counter[SafetyKind]] = [Counter() for _ in session.protocol.policies]
    others = Counter(session.state.totals.between_episodes)
    for attempt in session.state.attempts.values():
        if attempt.safety:
            (counts[policy_of(attempt, session.allocation)] if attempt.run else others).update(
                attempt.interventions
            )
    return counts, others


def with_interventions(
    results: Results, counts: Sequence[Mapping[SafetyKind, int]], others: Mapping[SafetyKind, int]
) -> Results:
    return replace(
        results,
        policies=[
            replace(policy, interventions={kind: counted.get(kind, 0) for kind in SAFETY_KINDS})
            for policy, counted in zip(results.policies, counts, strict=True)
        ],
        other_interventions={kind: others[kind] for kind in SAFETY_KINDS if others.get(kind)},
    )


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
