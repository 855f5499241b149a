"""The figures of each policy and question, from a study's complete blocks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import isfinite
from statistics import median

from cellconsole.session.schedule import Schedule
from cellconsole.spec.plan import Plan
from cellconsole.spec.rubric import SEVERITIES
from cellconsole.stats import anytime_mean, median_interval, successes_per_hour, wilson
from cellconsole.study.outcomes import Trial
from cellconsole.study.shapes import PolicyResult, Qualification, Results, share
from cellconsole.study.study import Study


def summarise(study: Study, with_voids_as_failures: Study, plan: Plan) -> Results:
    """The results that follow from the complete blocks alone, with each question's qualifications."""
    results = answered(study, plan)
    twins = zip(study.questions, with_voids_as_failures.questions, strict=True)
    qualified = [found for question, twin in twins for found in question.qualifications(results, twin)]
    results = replace(results, qualifications=qualified)
    dropped = len(study.blocks) > len(study.in_kept_tasks)
    return _with_dropped_tasks(results, study, plan) if dropped else results


def answered(study: Study, plan: Plan) -> Results:
    """Each policy's figures, with those that each question adds."""
    protocol = study.protocol
    results = Results(
        name=protocol.name,
        decision=study.decision,
        endpoint=protocol.endpoint_name,
        stopping_rule=protocol.stopping_rule,
        alpha=protocol.alpha,
        max_pairs=study.schedule.planned_blocks,
        time_tolerance=protocol.time_tolerance if protocol.endpoint == "time" else None,
        policies=[_policy(study, plan, each) for each in study.policies],
        comparisons=[],
    )
    for question in study.questions:
        results = question.fill(results)
    return results


def _with_dropped_tasks(results: Results, study: Study, plan: Plan) -> Results:
    """Add to the results what the verdict would have been if no task had been dropped."""
    schedule = Schedule(study.protocol, [study.schedule.planned_depth], shuffle=study.schedule.shuffle)
    whole = study.again(study.blocks, schedule)
    kept = answered(whole, plan)
    # A race's pick stands whatever was dropped, so its verdict is not told twice.
    asked = [question for question in whole.questions if question is not whole.selection]
    findings = [str(sentence) for question in asked for sentence in question.verdict(kept)]
    doubts = [*results.qualifications, *_overturned(study, results, whole, kept)]
    return replace(results, with_dropped_tasks=findings, qualifications=doubts)


def _overturned(study: Study, results: Results, whole: Study, kept: Results) -> Iterator[Qualification]:
    """A qualification for each policy that the rules had decided against, until a task was dropped."""
    for name in study.names:
        for now, before in zip(study.questions, whole.questions, strict=True):
            if all(each.passed for each in now.findings(results, name)) and any(
                each.against for each in before.findings(kept, name)
            ):
                yield Qualification(
                    question=now.kind, reason="dropped_task_changes_verdict", policies=[name], voids=[0]
                )


def _policy(study: Study, plan: Plan, policy: int) -> PolicyResult:
    trials = [block.trials[policy] for block in study.counted if policy in block.trials]
    # Harm and voids count in every block, whichever question it was run for.
    every_trial = [block.trials[policy] for block in study.in_kept_tasks if policy in block.trials]
    declared, tally = study.protocol.policies[policy], study.totals[policy]
    rubrics = [plan.rubric_of(task.name).asks for task in study.protocol.tasks]
    modes = Counter(trial.failure_mode for trial in trials if trial.failure_mode and not trial.success)
    severities = Counter(trial.severity for trial in every_trial)
    progress = [trial.progress for trial in trials if trial.progress is not None]
    answers = {
        question: [trial.answers[question] for trial in trials if question in trial.answers]
        for rubric in rubrics
        for question in rubric.questions
    }
    found = PolicyResult(
        name=declared.name,
        successes=tally.successes,
        trials=tally.trials,
        wilson=wilson(tally.successes, tally.trials),
        interventions={kind: tally.interventions[kind] for kind in study.protocol.safety_kinds},
        failure_modes=dict(modes.most_common()),
        severities={each: severities[each] for each in SEVERITIES}
        if any(r.failure_modes for r in rubrics)
        else {},
        answers={question: share(sum(given), len(given)) for question, given in answers.items() if given},
        voids=sum(trial.voids for trial in every_trial),
        mean_progress=sum(progress) / len(progress) if progress else None,
        progress_interval=anytime_mean(progress) if progress else None,
        checkpoint=declared.checkpoint,
        settings=declared.settings,
        sha256=declared.sha256,
        left=study.departures[policy].kind if policy in study.departures else None,
        left_after_blocks=study.left_after.get(policy),
    )
    return _timed(found, trials, study)


def _timed(found: PolicyResult, trials: list[Trial], study: Study) -> PolicyResult:
    good, bad = (
        sorted(each.seconds for each in trials if each.success is success and each.seconds is not None)
        for success in (True, False)
    )
    if not good:
        return found
    found, tasks = replace(found, median_seconds_to_success=median(good)), study.protocol.tasks
    if not (sum(good) and (study.protocol.endpoint == "time" or any(task.max_seconds for task in tasks))):
        return found
    ends, hourly = (
        median_interval(good),
        successes_per_hour(good, bad, timeout=max(t.time_limit for t in tasks)),
    )
    return replace(
        found,
        median_seconds_interval=ends if isfinite(ends.high) else None,
        successes_per_hour=3600 * len(good) / (sum(good) + sum(bad)),
        successes_per_hour_interval=(hourly.low, hourly.high if isfinite(hourly.high) else None),
        success_seconds=good,
    )
