"""A session's results by name, and the logged step that opens them."""

from collections import Counter
from dataclasses import replace

from cellconsole.errors import InputError
from cellconsole.results.deviations import attempt_accounts, deviations, was_blind
from cellconsole.results.exploratory import explore
from cellconsole.results.shapes import BlindCheck, CanaryResult, PolicyResult, Results, rate
from cellconsole.results.summary import summarise
from cellconsole.results.wording.verdicts import verdict
from cellconsole.session.events import Unblinded
from cellconsole.session.store import Session
from cellconsole.spec.terms import SAFETY_KINDS, SafetyKind
from cellconsole.stats import newcombe_unpaired
from cellconsole.study.grading import grading
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import order_of, policy_of
from cellconsole.study.qualifications import qualifications


def unblind(session: Session, by: str, reason: str) -> None:
    if not by.strip() or not reason.strip():
        raise InputError("Unblinding is logged with a name and a reason. Give both.")
    _ = session.allocation  # Log nothing for an account that cannot open it.
    session.record(Unblinded(by=by.strip(), reason=reason.strip()))


def grades_owed(session: Session) -> int:
    found = grading(session)
    return sum(found.overall.owed.values()) if found else 0


def is_unblinded(session: Session) -> bool:
    return bool(session.state.unblindings) or session.protocol.display == "open"


def named_results(replay: LiveStudy) -> Results:
    session = replay.session
    if not is_unblinded(session):
        raise InputError(
            f"{session.folder.path} is still blind. `cellconsole status` shows what may be seen; "
            f"`cellconsole unblind {session.folder.quoted} --by NAME --reason TEXT` opens it, and is logged."
        )
    state, study, blocks = session.state, replay.study, replay.blocks()
    results = summarise(study, blocks, session.plan.rubric.asks)
    policies, others = _all_interventions(session, results.policies)
    results = replace(
        results,
        simulated=state.simulated,
        decision=replay.decision,
        halted_by=replay.halted_by,
        blind=was_blind(session.protocol, state),
        safety_sampled=any(console.sampled for console in state.consoles),
        policies=policies,
        canary=_canary(replay),
        attempts=attempt_accounts(state),
        other_interventions=others,
        blind_check=_blind_check(session),
        exploratory=explore(study, blocks, state),
        grading=grading(session),
        deviations=deviations(session.plan, state),
        head=session.log.head,
    )
    results = replace(results, qualifications=qualifications(results, study, blocks))
    return replace(results, verdict=verdict(results))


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


def _canary(replay: LiveStudy) -> CanaryResult | None:
    protocol, watch = replay.session.protocol, replay.study.canary
    if protocol.canary is None or watch is None:
        return None
    old, new = watch.clean
    return CanaryResult(
        fraction=protocol.canary.fraction,
        rollback=replay.rollback,
        jobs=watch.rule.jobs,
        fires_with_voids=watch.harsh_rule.fired_at is not None,
        incumbent=rate(protocol.policies[0].name, old.successes, old.trials),
        candidate=rate(protocol.policies[1].name, new.successes, new.trials),
        difference=new.rate - old.rate if old.trials and new.trials else None,
        difference_interval=newcombe_unpaired(new.successes, new.trials, old.successes, old.trials),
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
