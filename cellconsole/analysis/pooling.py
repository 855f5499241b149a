"""Finished sessions of one protocol, side by side and pooled. No pair spans two cells."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cellconsole.analysis.named import named_results
from cellconsole.analysis.recorded.results import CellResults, Pooled, PooledResults
from cellconsole.analysis.replay import Replay
from cellconsole.analysis.results import Breakdown, Comparison, Exploratory, Gap, PolicyResult, Slice, rate
from cellconsole.analysis.wording.pooling import verdict
from cellconsole.errors import InputError
from cellconsole.records.trials import short_names
from cellconsole.session.folder import find_session
from cellconsole.session.store import Session
from cellconsole.stats import anytime_mean, fisher_exact, mcnemar_exact, newcombe_paired, wilson


def pool(paths: Sequence[Path]) -> PooledResults:
    """Each cell is named after its session's folder."""
    sessions = [Session(find_session(path)) for path in paths]
    _require_alike(sessions)
    cells = [
        CellResults(name=name, folder=str(path), results=named_results(Replay(session)))
        for name, path, session in zip(short_names(paths), paths, sessions, strict=True)
    ]
    for cell in cells:
        if cell.results.decision == "continue":
            raise InputError(f"{cell.folder} has not reached its decision. Finish it, or leave it out.")
    each, first = [cell.results for cell in cells], cells[0].results
    policies = [_policy(same) for same in zip(*(results.policies for results in each), strict=True)]
    comparisons = [_comparison(cells, at) for at in range(len(first.comparisons))]
    halted_by = next((results.halted_by for results in each if results.halted_by), None)
    decision = "difference" if any(pooled.winner for pooled in comparisons) else "no_difference_shown"
    by_cell = Breakdown(by="cell", slices=[_slice(cell, comparisons) for cell in cells])
    results = PooledResults(
        name=first.name,
        simulated=first.simulated,
        decision="halted" if halted_by else decision if comparisons else "complete",
        endpoint=first.endpoint,
        stopping_rule=first.stopping_rule,
        alpha=first.alpha,
        max_pairs=first.max_pairs * len(cells),
        blind=all(results.blind for results in each),
        halted_by=halted_by,
        safety_sampled=any(results.safety_sampled for results in each),
        policies=policies,
        comparisons=list(comparisons),
        other_interventions=_added(results.other_interventions for results in each),
        exploratory=Exploratory(breakdowns=[by_cell], drift=None, running_first=None, voids_as_failures=None),
        cells=cells,
    )
    return replace(results, verdict=verdict(results))


def _require_alike(sessions: list[Session]) -> None:
    first, seen = sessions[0], set()
    for session in sessions:
        path = session.folder.path
        if session.started.session in seen:
            raise InputError(f"{path} is a session that is already named, or a copy of it. Name each once.")
        seen.add(session.started.session)
        if session.protocol.canary:
            raise InputError(f"{path} is a canary, which has no pairs to pool. Use `cellconsole results`.")
        if session.state.simulated != first.state.simulated:
            raise InputError(f"Only one of {first.folder.path} and {path} is SIMULATED. Analyse them apart.")
        ours, theirs = _terms(first), _terms(session)
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise InputError(
                f"{first.folder.path} and {path} ran different protocols: "
                f"they differ in {', '.join(differing)}. Pool only sessions of one protocol."
            )


def _terms(session: Session) -> dict[str, object]:
    """Each cell may reach a policy by a slot, command or address of its own."""
    names = [policy.name for policy in session.protocol.policies]
    return dict(session.protocol) | {"policies": names, "rubric": session.plan.rubric}


def _added(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return dict(total)


def _policy(same: Sequence[PolicyResult]) -> PolicyResult:
    successes, trials = sum(each.successes for each in same), sum(each.trials for each in same)
    return PolicyResult(
        name=same[0].name,
        successes=successes,
        trials=trials,
        wilson=wilson(successes, trials),
        interventions=_added(each.interventions for each in same),
        failure_modes=_added(each.failure_modes for each in same),
        severities=_added(each.severities for each in same),
        voids=sum(each.voids for each in same),
    )


def _comparison(cells: list[CellResults], at: int) -> Pooled:
    same = [cell.results.comparisons[at] for cell in cells]
    a, b, alpha = same[0].a, same[0].b, same[0].alpha
    rows = [(each.both, each.only_a, each.only_b, each.neither, each.wins_a, each.wins_b) for each in same]
    both, only_a, only_b, neither, wins_a, wins_b = map(sum, zip(*rows, strict=True))
    pairs, p = both + only_a + only_b + neither, mcnemar_exact(wins_a, wins_b)
    share, shown = None, p <= alpha
    if cells[0].results.stopping_rule == "sequential":
        # Each session stopped on its own results, which spoils McNemar's p but not this interval.
        share = anytime_mean([1] * wins_a + [0] * wins_b, confidence=1 - alpha)
        shown = not share.low <= 0.5 <= share.high
    winner = (a if wins_a > wins_b else b) if shown else None
    gaps = [
        _gap([each.interventions for each in same]),
        _gap([each.grave_failures for each in same]),
        _gap([each.critical_failures for each in same]),
    ]
    sign = 1 if winner == a else -1
    differences = [1] * only_a + [-1] * only_b + [0] * (both + neither)
    return Pooled(
        a=a,
        b=b,
        pairs=pairs,
        both=both,
        only_a=only_a,
        only_b=only_b,
        neither=neither,
        mcnemar_p=mcnemar_exact(only_a, only_b),
        difference=(only_a - only_b) / max(pairs, 1),
        difference_interval=newcombe_paired(both, only_a, only_b, neither),
        anytime_interval=anytime_mean(differences, -1, 1) if any(e.anytime_interval for e in same) else None,
        wins_a=wins_a,
        wins_b=wins_b,
        wins_p=p,
        alpha=alpha,
        closed_by="winner" if shown else "budget",
        closed_at=pairs,
        wins_at_close=(wins_a, wins_b),
        winner=winner,
        interventions=gaps[0],
        grave_failures=gaps[1],
        critical_failures=gaps[2],
        different_risk=shown and any(gap and sign * (gap.count_a - gap.count_b) > 0 for gap in gaps),
        win_share=share,
        by_cell=[(cell.name, e.wins_a, e.wins_b, e.winner) for cell, e in zip(cells, same, strict=True)],
        disagreement_p=_disagreement(same, wins_a, wins_b),
    )


def _gap(gaps: list[Gap | None]) -> Gap | None:
    rows = [(gap.count_a, gap.count_b, gap.worse_a, gap.worse_b) for gap in gaps if gap]
    if not rows:
        return None
    count_a, count_b, worse_a, worse_b = map(sum, zip(*rows, strict=True))
    p = mcnemar_exact(worse_a, worse_b)
    return Gap(count_a=count_a, count_b=count_b, worse_a=worse_a, worse_b=worse_b, p=p)


def _disagreement(same: list[Comparison], wins_a: int, wins_b: int) -> float:
    """Each cell's split of wins against the others', by Fisher's test with Bonferroni's correction."""
    splits = [(each.wins_a, each.wins_a + each.wins_b) for each in same]
    least = min(fisher_exact(won, of, wins_a - won, wins_a + wins_b - of) for won, of in splits)
    return least if len(same) == 2 else min(least * len(same), 1.0)


def _slice(cell: CellResults, pooled: list[Pooled]) -> Slice:
    return Slice(
        label=cell.name,
        policies=[rate(policy.name, policy.successes, policy.trials) for policy in cell.results.policies],
        reversed=[
            (whole.a, whole.b) if whole.difference > 0 else (whole.b, whole.a)
            for whole, own in zip(pooled, cell.results.comparisons, strict=True)
            if whole.difference * own.difference < 0
        ],
    )
