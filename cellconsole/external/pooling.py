"""Finished sessions of one protocol, side by side and pooled. No pair spans two cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cellconsole.external.pooling_wording import verdict
from cellconsole.external.readers.trials import short_names
from cellconsole.external.recorded.results import CellResults, Pooled, PooledResults
from cellconsole.results.build import session_results
from cellconsole.results.cell_record import CellRecord, cell_record
from cellconsole.results.cells import disagreement
from cellconsole.results.doubts import harm_doubts, void_doubts
from cellconsole.results.measurements import measurement_results
from cellconsole.session.folder import find_session
from cellconsole.session.store import Session
from cellconsole.stats import Interval, anytime_mean, mcnemar_exact, newcombe_paired, wilson
from cellconsole.study.doubts import Doubt
from cellconsole.study.live import LiveStudy
from cellconsole.study.questions.comparison.doubts import comparison_doubts, qualified
from cellconsole.study.questions.no_worse.wording import no_worse_doubts
from cellconsole.study.shapes import (
    Breakdown,
    Comparison,
    Exploratory,
    Gap,
    NoWorseResult,
    PolicyResult,
    Results,
    Slice,
    rate,
)
from cellconsole.study.study import Study
from cellconsole.util.errors import InputError


def pool(paths: Sequence[Path]) -> PooledResults:
    """Each cell is named after its session's folder."""
    sessions = [Session(find_session(path)) for path in paths]
    for session in (session for session in sessions if session.protocol.race):
        raise InputError(f"{session.folder.path} is a race, and each has its own pick. Share one in a fleet.")
    _require_alike(sessions)
    running = list(map(LiveStudy, sessions))
    cells = [
        CellResults(name=name, folder=str(path), results=session_results(live))
        for name, path, live in zip(short_names(paths), paths, running, strict=True)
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
    study, records = running[0].study, list(map(cell_record, sessions))
    counted = [block for live in running for block in live.study.counted]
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
        qualifications=[
            found
            for at, pooled in enumerate(comparisons)
            for found in qualified(pooled, _harsh_winner(each, at))
        ],
        policies=policies,
        comparisons=list(comparisons),
        other_interventions=_added(results.other_interventions for results in each),
        exploratory=Exploratory(breakdowns=[by_cell], drift=None, running_first=None, voids_as_failures=None),
        no_worse=[_no_worse([results.no_worse[at] for results in each]) for at in range(len(first.no_worse))],
        attempts=_added(results.attempts for results in each),
        amendments=[
            replace(made, by=f"{cell.name}: {made.by}") for cell in cells for made in cell.results.amendments
        ],
        deviations=[
            replace(seen, text=f"{cell.name}: {seen.text}")
            for cell in cells
            for seen in cell.results.deviations
        ],
        cells=cells,
        measurements=measurement_results(study, counted, [record.measurements for record in records]),
    )
    results = replace(results, doubts=list(_doubts(results, study, records)))
    return results.with_verdict(verdict(results))


def _doubts(results: PooledResults, study: Study, records: Sequence[CellRecord]) -> Iterator[Doubt]:
    """Those of the pooled figures, and then whatever each session's own record holds."""
    allowed = study.protocol.safety.allow
    yield from harm_doubts(results, results.measurements, study, records)
    yield from comparison_doubts(results, allowed)
    yield from no_worse_doubts(results, allowed)
    yield from void_doubts(results)
    for cell in results.cells:
        own = (found for found in cell.results.doubts if found.kind != "not_checked")
        yield from (replace(found, text=f"{cell.name}: {found.text}") for found in own)


def _no_worse(same: Sequence[NoWorseResult]) -> NoWorseResult:
    """Each session stopped on its own results, so an anytime-valid interval decides."""
    first, pairs = same[0], sum(test.baseline_rate.trials for test in same)
    lost, won = sum(test.only_baseline for test in same), sum(test.only_candidate for test in same)
    both = sum(test.baseline_rate.successes for test in same) - lost
    gain = anytime_mean([-1, 0, 1], -1, 1, 1 - first.alpha, repeats=[lost, pairs - lost - won, won])
    return NoWorseResult(
        baseline=first.baseline,
        candidate=first.candidate,
        margin=first.margin,
        standing="no_worse" if gain.low > -first.margin else "not_shown",
        stopped_at=None,
        alpha=first.alpha,
        exact=False,
        baseline_rate=rate(first.baseline, both + lost, pairs),
        candidate_rate=rate(first.candidate, both + won, pairs),
        only_baseline=lost,
        only_candidate=won,
        difference_interval=newcombe_paired(both, won, lost, pairs - both - won - lost),
    )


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
        _require_same_policies(first, session)


def _require_same_policies(first: Session, other: Session) -> None:
    """A name does not identify a policy. Nor is one that states no checkpoint known to be one that does."""
    for ours, theirs in zip(first.identified_policies, other.identified_policies, strict=True):
        for key in ("checkpoint", "settings", "sha256"):
            here, there = (" ".join((getattr(each, key) or "").split()) for each in (ours, theirs))
            if here != there:
                here, there = (repr(text) if text else "not given" for text in (here, there))
                raise InputError(
                    f"The policies named {ours.name} differ in `{key}`: {here} in {first.folder.path}, "
                    f"and {there} in {other.folder.path}. Pool only sessions of the same policies."
                )


def _terms(session: Session) -> dict[str, object]:
    """Each cell may reach a policy by a slot, command or address of its own."""
    names = [policy.name for policy in session.protocol.policies]
    kept = [session.schedule.scenarios[each].label for each in session.schedule.kept]
    rubrics = session.plan.rubric, session.plan.task_rubrics
    return dict(session.protocol) | {"policies": names, "rubric": rubrics, "dropped tasks": kept}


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
        critical_failures=sum(policy.critical_failures for policy in same),
        voids=sum(each.voids for each in same),
    )


def _comparison(cells: list[CellResults], at: int) -> Pooled:
    same = [cell.results.comparisons[at] for cell in cells]
    a, b, alpha = same[0].a, same[0].b, same[0].alpha
    rows = [(each.both, each.only_a, each.only_b, each.neither, each.wins_a, each.wins_b) for each in same]
    both, only_a, only_b, neither, wins_a, wins_b = map(sum, zip(*rows, strict=True))
    pairs, p = both + only_a + only_b + neither, mcnemar_exact(wins_a, wins_b)
    winner, share = _decide(same[0], wins_a, wins_b, cells[0].results.stopping_rule)
    shown = winner is not None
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
        voids=_gap([each.voids for each in same]),
        win_share=share,
        by_cell=[(cell.name, e.wins_a, e.wins_b, e.winner) for cell, e in zip(cells, same, strict=True)],
        disagreement_p=disagreement([(each.wins_a, each.wins_b) for each in same]),
    )


def _decide(like: Comparison, wins_a: int, wins_b: int, rule: str) -> tuple[str | None, Interval | None]:
    """The winner, and the interval for a's share of the wins where that decides."""
    share, shown = None, mcnemar_exact(wins_a, wins_b) <= like.alpha
    if rule == "sequential":
        # Each session stopped on its own results, which spoils McNemar's p but not this interval.
        share = anytime_mean([1] * wins_a + [0] * wins_b, confidence=1 - like.alpha)
        shown = not share.low <= 0.5 <= share.high
    return (like.a if wins_a > wins_b else like.b) if shown else None, share


def _harsh_winner(cells: list[Results], at: int) -> str | None:
    """The pooled winner with every cell's voids counted as failures."""
    wins = []
    for cell in cells:
        harsh = cell.exploratory.voids_as_failures if cell.exploratory else None
        wins.append(harsh.wins[at] if harsh else (cell.comparisons[at].wins_a, cell.comparisons[at].wins_b))
    wins_a, wins_b = map(sum, zip(*wins, strict=True))
    return _decide(cells[0].comparisons[at], wins_a, wins_b, cells[0].stopping_rule)[0]


def _gap(gaps: list[Gap | None]) -> Gap | None:
    rows = [(gap.count_a, gap.count_b, gap.worse_a, gap.worse_b) for gap in gaps if gap]
    if not rows:
        return None
    count_a, count_b, worse_a, worse_b = map(sum, zip(*rows, strict=True))
    p = mcnemar_exact(worse_a, worse_b)
    return Gap(count_a=count_a, count_b=count_b, worse_a=worse_a, worse_b=worse_b, p=p)


def _slice(cell: CellResults, pooled: list[Pooled]) -> Slice:
    turned = [
        (own, 1 if whole.difference > 0 else -1)
        for whole, own in zip(pooled, cell.results.comparisons, strict=True)
        if whole.difference * own.difference < 0
    ]
    return Slice(
        label=cell.name,
        policies=[rate(policy.name, policy.successes, policy.trials) for policy in cell.results.policies],
        reversed=[(own.a, own.b) if side > 0 else (own.b, own.a) for own, side in turned],
        reversed_pairs=[
            (own.only_a, own.only_b) if side > 0 else (own.only_b, own.only_a) for own, side in turned
        ],
    )
