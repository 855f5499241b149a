"""From a study to named results."""

from collections import Counter
from statistics import median

from cellconsole.results.shapes import Acceptance, Comparison, PolicyResult, Results, share
from cellconsole.spec.rubric import SEVERITIES, Questions
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.stats import anytime_mean, compact_letters, mcnemar_exact, newcombe_paired, wilson
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.comparison import PairedComparison
from cellconsole.study.risks import paired_gap, risk_gaps, winner_is_riskier
from cellconsole.study.study import Study


def summarise(study: Study, blocks: list[Block], rubric: Questions) -> Results:
    """What follows from the complete blocks alone. It has no verdict sentences yet."""
    protocol, letters = study.protocol, _letters(study)
    return Results(
        name=protocol.name,
        decision=study.decision,
        endpoint=protocol.endpoint,
        stopping_rule=protocol.stopping_rule,
        alpha=protocol.alpha,
        max_pairs=protocol.max_blocks,
        screen_floor=protocol.screen.floor if protocol.screen else None,
        policies=[_policy(study, blocks, rubric, each, letters.get(each, "")) for each in study.policies],
        comparisons=[_comparison(study, blocks, rubric, contest) for contest in study.contests],
        acceptance=_acceptance(study),
    )


def _letters(study: Study) -> dict[int, str]:
    """Letters say that the policies sharing one were compared, so they need all pairs."""
    if len(study.policies) < 3 or study.protocol.comparisons != "all_pairs" or not study.contests:
        return {}
    net: Counter[int] = Counter()
    for contest in study.contests:
        if contest.winner is not None and contest.loser is not None:
            net[contest.winner] += 1
            net[contest.loser] -= 1
    ranked = sorted(study.policies, key=lambda policy: (-net[policy], -study.totals[policy].rate))
    different = [(ranked.index(c.a), ranked.index(c.b)) for c in study.contests if c.winner is not None]
    return dict(zip(ranked, compact_letters(len(ranked), different), strict=True))


def _policy(study: Study, blocks: list[Block], rubric: Questions, policy: int, letters: str) -> PolicyResult:
    trials = [block.trials[policy] for block in blocks if policy in block.trials]
    tally, departure = study.totals[policy], study.departures.get(policy)
    modes = Counter(trial.failure_mode for trial in trials if trial.failure_mode and not trial.success)
    severities = Counter(rubric.severity(mode) for mode in modes.elements())
    progress = [trial.milestones / len(rubric.milestones) for trial in trials] if rubric.milestones else []
    times = [trial.seconds for trial in trials if trial.success and trial.seconds is not None]
    answered = [trial.answers for trial in trials if trial.answers]
    return PolicyResult(
        name=study.protocol.policies[policy].name,
        successes=tally.successes,
        trials=tally.trials,
        wilson=wilson(tally.successes, tally.trials),
        letters=letters,
        interventions={kind: tally.interventions[kind] for kind in SAFETY_KINDS},
        failure_modes=dict(modes.most_common()),
        severities={each: severities[each] for each in SEVERITIES} if rubric.failure_modes else {},
        answers={
            question: share(sum(each[place] for each in answered), len(answered))
            for place, question in enumerate(rubric.questions)
            if answered
        },
        voids=tally.voids,
        mean_progress=sum(progress) / len(progress) if progress else None,
        progress_interval=anytime_mean(progress) if progress else None,
        median_seconds_to_success=median(times) if times else None,
        left=departure.reason if departure else None,
        left_after_blocks=departure.after_blocks if departure else None,
        screen=study.screen(policy),
    )


def _comparison(
    study: Study, blocks: list[Block], rubric: Questions, contest: PairedComparison
) -> Comparison:
    names, table = [policy.name for policy in study.protocol.policies], contest.table
    gaps = risk_gaps(contest, rubric)
    ended_early = contest.closed_at is not None and table.pairs < study.protocol.max_blocks
    shared = [each.trials for each in blocks if contest.a in each.trials and contest.b in each.trials]
    differences = [trials[contest.a].success - trials[contest.b].success for trials in shared]
    return Comparison(
        a=names[contest.a],
        b=names[contest.b],
        pairs=table.pairs,
        both=table.both,
        only_a=table.only_a,
        only_b=table.only_b,
        neither=table.neither,
        mcnemar_p=mcnemar_exact(table.only_a, table.only_b),
        difference=table.difference,
        difference_interval=newcombe_paired(*table.counts),
        anytime_interval=anytime_mean(differences, -1, 1) if ended_early else None,
        wins_a=contest.wins_a,
        wins_b=contest.wins_b,
        wins_p=mcnemar_exact(contest.wins_a, contest.wins_b),
        alpha=study.protocol.comparison_alpha,
        closed_by=contest.closure,
        closed_at=contest.closed_at,
        wins_at_close=contest.wins_at_close,
        winner=None if contest.winner is None else names[contest.winner],
        stopped_at=None if contest.winner is None else contest.closed_at,
        interventions=gaps[0],
        grave_failures=gaps[1] if rubric.failure_modes else None,
        critical_failures=gaps[2] if rubric.failure_modes else None,
        different_risk=winner_is_riskier(contest, gaps),
        voids=paired_gap([(trials[contest.a].voids, trials[contest.b].voids, 1) for trials in shared]),
        path=contest.path(),
    )


def _acceptance(study: Study) -> list[Acceptance]:
    if (bar := study.bar) is None:
        return []
    return [
        Acceptance(
            policy=study.protocol.policies[policy].name,
            scenario=study.schedule.scenarios[scenario].label,
            successes=tally.successes,
            trials=tally.trials,
            voids=tally.voids,
            planned=bar.trials,
            needed=bar.needed,
            lower_bound=bar.lower_bound(tally.successes, tally.trials),
            threshold=bar.rule.threshold,
            confidence=bar.rule.confidence,
            standing=study.standing(policy, scenario),
        )
        for policy in study.policies
        for scenario, tally in enumerate(study.by_scenario[policy])
    ]
