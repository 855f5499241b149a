"""The one builder of results.

`results`, the gate, the report, the history, the archive and the API all use it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from cellconsole.results import cells as of_cells
from cellconsole.results.acts import amendment_records, amendments_in_force, false_winner_bound
from cellconsole.results.answer import StudyResults
from cellconsole.results.doubts import record_doubts, with_acceptances
from cellconsole.results.exploratory import explore
from cellconsole.results.figures import answered, summarise
from cellconsole.results.gate import judge
from cellconsole.results.measurements import measurement_results
from cellconsole.results.milestones import milestone_figures
from cellconsole.results.record import CellPart, StudyRecord, session_record
from cellconsole.results.verdict import verdict
from cellconsole.results.workload import workload
from cellconsole.study.coverage import coverage
from cellconsole.study.grading import combined_grading
from cellconsole.study.live import LiveStudy
from cellconsole.study.shapes import PolicyResult


def build_results(record: StudyRecord) -> StudyResults:
    """Build the figures, doubts, verdict and gate. Raises StillBlindError until the study is unblinded."""
    record.require_unblinded()
    cells, study = record.cells(), record.running.study
    results = _figures(record, cells)
    doubts, acceptances = with_acceptances(record_doubts(results, record, cells), record.acts)
    results = replace(results, doubts=doubts, acceptances=acceptances)
    results = results.with_verdict(verdict(results, study))
    waiting = record.waits_for()
    return replace(
        results,
        gate=[judge(results, study, candidate, waiting) for candidate in study.candidates],
        sections=[section for question in study.questions for section in question.sections(results)],
        to_sign={
            candidate: [
                part for question in study.questions for part in question.summary_to_sign(results, candidate)
            ]
            for candidate in study.candidates
        },
    )


def session_results(live: LiveStudy) -> StudyResults:
    """A session's results without checking its files, which takes as long as reading every clip."""
    return build_results(session_record(live))


def _figures(record: StudyRecord, cells: list[CellPart]) -> StudyResults:
    running, version = record.running, record.versions[-1]
    study, seen = running.study, running.overview()
    voided = any(trial.voids for block in study.in_kept_tasks for trial in block.trials.values())
    twin = study.again(block.with_voids_as_failures() for block in study.blocks) if voided else study
    counted = summarise(study, twin, version.plan)
    others = sum((cell.record.other_interventions for cell in cells), Counter())
    for place in set(range(len(study.as_written.policies))).difference(study.places):
        others = sum((cell.record.by_policy[place] for cell in cells), others)
    load_times_showed = any(cell.record.load_times_showed for cell in cells)
    with_voids_as_failures = answered(twin, version.plan) if voided else None
    policies = list(_policies(counted.policies, record, cells))
    return replace(
        StudyResults(**vars(counted)),
        simulated=seen.simulated,
        decision=running.decision,
        halted_by=running.halted_by,
        blind=all(cell.blind for cell in cells) and not load_times_showed,
        load_times_showed=load_times_showed,
        safety_sampled=seen.sampled,
        policies=policies,
        measurements=measurement_results(study, study.counted, [cell.record.measurements for cell in cells]),
        workload=workload(
            [cell.record.time for cell in cells], policies, study, seen.totals.trials, running.decision
        ),
        other_interventions={kind: others[kind] for kind in study.protocol.safety_kinds if others[kind]},
        operator_ended=sum(cell.record.operator_ended for cell in cells),
        amendments=amendment_records(record.versions, record.acts, named=True),
        false_winner_bound=false_winner_bound(version),
        attempts=of_cells.attempts(cells, study),
        blind_check=of_cells.blind_check(cells) if study.protocol.blind_check_fraction else None,
        exploratory=explore(study, with_voids_as_failures, record.block_order, of_cells.cuts(cells)),
        grading=combined_grading([cell.record.grading for cell in cells if cell.record.grading]),
        deviations=of_cells.all_deviations(record, cells),
        earlier_tries=record.earlier_tries,
        coverage=coverage(study.schedule, study.counted),
        milestones=milestone_figures(study, version.plan),
        cells=[of_cells.cell_figures(cell, study) for cell in cells],
        disagreements=list(of_cells.disagreements(cells, study)),
        head=seen.head,
    )


def _policies(
    policies: list[PolicyResult], record: StudyRecord, cells: list[CellPart]
) -> Iterator[PolicyResult]:
    """Add to each policy's result the hash of its weights, and its harms in every attempt, counted or not."""
    amendments = (made for made in amendments_in_force(record.versions, record.acts) if made.act.trials)
    rerouted = {change.rerouted for made in amendments for change in made.changes}
    if any(deviation.kind == "cell_rerouted" for cell in cells for deviation in cell.record.deviations):
        rerouted |= {policy.name for policy in policies}
    for place, policy in zip(record.running.study.places, policies, strict=True):
        seen = sum((cell.record.by_policy[place] for cell in cells), Counter())
        if hashed := record.weights.get(policy.name):
            policy = replace(policy, sha256=hashed.sha256, sha256_checked=True)
        yield replace(
            policy,
            critical_failures=sum(cell.record.critical_failures.get(place, 0) for cell in cells),
            interventions={kind: seen[kind] for kind in record.running.study.protocol.safety_kinds},
            rerouted=policy.name in rerouted,
        )
