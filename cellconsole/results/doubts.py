"""Finding every doubt in a study's record, and which of them someone has accepted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import get_args

from cellconsole.results.acts import Act, amendments_in_force
from cellconsole.results.answer import AcceptedDoubts, StudyResults
from cellconsole.results.cell_record import CellRecord
from cellconsole.results.deviation_doubts import deviation_doubts
from cellconsole.results.measurements import MeasurementResult, measurement_doubts
from cellconsole.results.record import CellPart, StudyRecord
from cellconsole.spec.redacted import same_policies
from cellconsole.study.coverage import coverage_doubts
from cellconsole.study.doubts import Doubt, Effect, doubt, effect
from cellconsole.study.risks import grave_harms
from cellconsole.study.shapes import BEYOND_CHANCE, Results
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally
from cellconsole.study.wording import figures, grading, verdicts, voids
from cellconsole.util.names import person
from cellconsole.util.text import count, some, spoken

_MOST_PROBLEMS = 10


def record_doubts(results: StudyResults, record: StudyRecord, cells: Sequence[CellPart]) -> list[Doubt]:
    """Every doubt about a study: those that fail the gate, then those that block it, then cautions."""
    study = record.running.study
    found = [
        *unverified(record.problems),
        *_meaningless(results, record),
        *harm_doubts(results, results.measurements, study, [cell.record for cell in cells]),
        *(found for question in study.questions for found in question.doubts(results)),
        *void_doubts(results),
        *_amendments(results, record, cells),
        *deviation_doubts(results.deviations),
        *_gaps(record, cells),
        *_graders_from_other_cells(results, cells),
        *_disagreeing_cells(results),
        *(coverage_doubts(results.coverage) if record.running.decision != "continue" else ()),
        *_cautions(results),
    ]
    return sorted(found, key=lambda found: get_args(Effect).index(effect(found.kind)))


def unverified(problems: Sequence[str] | None) -> Iterator[Doubt]:
    if problems is None:
        yield doubt(
            "not_checked",
            "The logs and clips were not verified here. The gate does that for a session, "
            "and for a fleet when it "
            "is given the cells' folders.",
        )
    for problem in (problems or ())[:_MOST_PROBLEMS]:
        yield doubt("does_not_verify", f"The record does not verify: {problem}")


def with_acceptances(doubts: list[Doubt], acts: Sequence[Act]) -> tuple[list[Doubt], list[AcceptedDoubts]]:
    """The doubts, each marked if someone accepted it with its present facts, and the list of acceptances."""
    signed = [act for act in acts if act.kind == "accept"]
    standing = {found.fingerprint for found in doubts if effect(found.kind) == "blocks"}
    covered = {fingerprint for act in signed for fingerprint in act.fingerprints} & standing
    return [replace(found, accepted=found.fingerprint in covered) for found in doubts], [
        AcceptedDoubts(
            kinds=list(act.kinds),
            by=act.by,
            reason=act.reason,
            at=act.at.isoformat(timespec="seconds"),
            holds=not standing.isdisjoint(act.fingerprints),
        )
        for act in signed
    ]


def _meaningless(results: StudyResults, record: StudyRecord) -> Iterator[Doubt]:
    """The doubts that make a pass meaningless: a halt, a policy that left, or two policies that are one."""
    study = record.running.study
    if results.halted_by:
        closings = (
            f" It was closed by {act.by} ({act.reason})." for act in record.acts if act.kind == "close"
        )
        yield doubt("halted", verdicts.halted(results.halted_by) + next(closings, ""))
    for place, departure in study.departures.items():
        name = study.names[place]
        yield doubt("left_the_study", f"{name} left the study: {departure.why}.", policies=[name])
    # A mistake that was put right before the first trial did no harm.
    unused = sum(act.kind == "amend" and not act.trials for act in record.acts)
    hashes = {policy.name: policy.sha256 for policy in results.policies}
    used = (
        [
            policy.model_copy(update={"sha256": hashes[policy.name]})
            for policy in version.plan.protocol.policies
            if policy.name in hashes
        ]
        for version in record.versions[unused:]
    )
    for names in dict.fromkeys(names for policies in used for names in same_policies(policies)):
        yield doubt("same_policy", verdicts.same_policy(*names), policies=names)


def harm_doubts(
    results: Results, measurements: Sequence[MeasurementResult], study: Study, cells: Sequence[CellRecord]
) -> Iterator[Doubt]:
    """Doubts for each candidate's grave events and measurements, over all the cells together.

    Under a pass rule, the baseline's own events excuse none.
    """
    has_bar = any(question.can_pass and not question.has_baseline for question in study.questions)
    baseline = None if has_bar or study.candidates == study.names else results.policies[0]
    in_practice = {name: Counter[str]() for name in study.names}
    for name, place in zip(study.names, study.places, strict=True):
        for cell in cells:
            in_practice[name].update(cell.in_practice.get(place, {}))
    for name in study.candidates:
        yield from grave_harms(results.policy(name), baseline, study.protocol.safety.allow, in_practice)
    yield from measurement_doubts(measurements, study, [cell.measurements for cell in cells])


def void_doubts(results: Results) -> Iterator[Doubt]:
    for found in results.qualifications:
        if found.reason in ("lopsided_voids", "voids_change_verdict"):
            facts = found.question, found.reason, found.scenario, found.voids
            text = f"Voids put the answer in doubt: {voids.void_counts(found)}{voids.why(found)}."
            yield doubt("voids", text, *facts, policies=found.policies)


def _gaps(record: StudyRecord, cells: Sequence[CellPart]) -> Iterator[Doubt]:
    """What the robot did and the record does not show. Any harm in it would go uncounted."""
    for cell in cells:
        if ticket := cell.record.unended_episode:
            where = f" in {cell.name}" if len(cells) > 1 else ""
            text = (
                f"The episode of {ticket}{where} has no end in the log, so its safety events and "
                "measurements are not known. If its console died, open it with `cellconsole run`."
            )
            yield doubt("events_lost", text, ticket)
    for cell_id, name in sorted(record.cells_unheard.items()):
        text = (
            f"The cell {name} fell silent with a block in hand, so its last safety events and measurements "
            "are not known. Open its console, or give its folder to `cellconsole fleet sync`."
        )
        heads = [cell.head for cell in cells if cell.name == name]
        yield doubt("events_lost", text, "silent", cell_id, heads)
    if left_out := record.cells_left_out:
        text = (
            f"The study was rebuilt without {count(len(left_out), 'cell')} that had taken part. "
            "Give every cell's folder to `cellconsole fleet sync`."
        )
        yield doubt("events_lost", text, list(left_out))


def _graders_from_other_cells(results: StudyResults, cells: Sequence[CellPart]) -> Iterator[Doubt]:
    """A cell knows only its own operators, and so cannot refuse these graders."""
    if results.grading is None or results.grading.grader != "independent":
        return
    operated = {name for cell in cells for name in cell.record.operators}
    graders = {
        name
        for cell in cells
        if cell.record.grading
        for names in cell.record.grading.graders.values()
        for name in names
        if person(name) in operated.difference(cell.record.operators)
    }
    for name in sorted(graders):
        text = f"The grader {name} also operated another cell, and so is not independent."
        yield doubt("not_graded", text, person(name))


def _amendments(results: StudyResults, record: StudyRecord, cells: Sequence[CellPart]) -> Iterator[Doubt]:
    study, amendments = record.running.study, amendments_in_force(record.versions, record.acts)
    for made in amendments:
        who = f"Amendment {made.number}, by {made.act.by} ({made.act.reason})"
        weighty = [change.text for change in made.changes if change.kind not in ("wording", "reach")]
        if weighty and made.after_unblinding and made.act.trials:
            text = f"{who}, was made with the results known by name. {' '.join(weighty)}"
            yield doubt("changed_after_unblinding", text, "amendment", made.number)
        # Once a race has picked, how its other candidates were reached has no bearing on the answer.
        rerouted = {change.rerouted for change in made.changes}
        if made.act.trials and (names := sorted(name for name in study.names if name in rerouted)):
            text = (
                f"{who}, changed how {some(names)} is reached, after trial {made.act.trials:,}. "
                "The trials before and after it may be of different policies."
            )
            yield doubt("reach_changed", text, made.number)
    tried = {block.scenario for block in study.blocks}.union(*(cell.record.scenarios_tried for cell in cells))
    for task in sorted({study.schedule.scenarios[at].task.name for at in tried - set(study.schedule.kept)}):
        yield _dropped(task, results, study)
    if amendments:
        yield doubt(
            "amended", f"The protocol was amended {count(len(amendments), 'time')}. See the amendments."
        )


def _dropped(task: str, results: Results, study: Study) -> Doubt:
    blocks = [
        study.as_asked(block)
        for block in study.blocks
        if study.schedule.scenarios[block.scenario].task.name == task
    ]
    tallies = [
        Tally.of(block.trials[policy] for block in blocks if policy in block.trials)
        for policy in study.policies
    ]
    counts = [(name, tally.successes, tally.trials) for name, tally in zip(study.names, tallies, strict=True)]
    text = f"The task {task} was dropped after it had trials."
    if blocks:
        text += f" Its successes were: {', '.join('{} {:,} of {:,}'.format(*tally) for tally in counts)}."
    if turned := [
        found for found in results.qualifications if found.reason == "dropped_task_changes_verdict"
    ]:
        text += (
            " With the dropped trials kept, "
            f"the answer is against {some([found.policies[0] for found in turned])}."
        )
    return doubt("task_dropped", text, task, counts)


def _disagreeing_cells(results: StudyResults) -> Iterator[Doubt]:
    """A doubt for each two policies on which the cells disagree.

    The 5% chance of a false alarm is divided among a candidate's tests against the other policies.
    """
    for found in results.disagreements:
        if found.p <= BEYOND_CHANCE / (len(results.policies) - 1):
            text = f"The cells disagree on {found.a} against {found.b} ({figures.p_value(found.p)})."
            yield doubt("cells_disagree", text, f"{found.p:.3g}", policies=[found.a, found.b])


def _cautions(results: StudyResults) -> Iterator[Doubt]:
    if tries := results.earlier_tries:
        told = (f"Try {number}, {tried.began}: {tried.summary()}" for number, tried in enumerate(tries, 1))
        opening = f"This is try {len(tries) + 1}: a retest. Each try is a further chance to pass by luck."
        yield doubt("earlier_tries", " ".join([opening, *told]))
    for first, second in combinations(results.policies, 2):
        if first.sha256 and (first.sha256, first.settings) == (second.sha256, second.settings):
            text = (
                f"{first.name} and {second.name} have the same weights. Check that the new checkpoint was "
                "copied, or say under `settings` how they differ."
            )
            yield doubt("same_weights", text, policies=[first.name, second.name])
    stayed = [policy for policy in results.policies if policy.left != "withdrawn"]
    if len(stayed) == 1 and any(policy.trials < stayed[0].trials for policy in results.policies):
        yield doubt(
            "not_blind",
            f"After the withdrawal only {stayed[0].name} ran, so its later trials were not blind.",
        )
    events = sum(
        (Counter(policy.interventions) for policy in results.policies), Counter(results.other_interventions)
    )
    if events:
        kinds = ", ".join(f"{spoken(kind)} {number:,}" for kind, number in events.items())
        yield doubt("safety_events", f"The cell had {count(events.total(), 'safety event')}: {kinds}.")
    if found := results.grading:
        for text in (*grading.against_the_difference(found, results.comparisons), *grading.caveats(found)):
            yield doubt("grading", text)
        if found.grader == "independent" and results.endpoint == "preference":
            yield doubt("grading", "The preferences are the operator's: a grader never sees a pair.")
