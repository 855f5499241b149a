"""Every way in which a session departed from its plan, and what became of its attempts.

Nothing here needs the secret order, so it may be shown before unblinding.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import assert_never

from cellconsole.results.acts import act_deviations, session_acts
from cellconsole.session import events as ev
from cellconsole.session.state import Correction, State
from cellconsole.session.store import Session
from cellconsole.spec.protocol import Protocol
from cellconsole.study.grading import filmed, operators
from cellconsole.study.shapes import Deviation
from cellconsole.util.names import person
from cellconsole.util.text import count, spoken

_RERUN = {
    "gap": "it lay idle for longer than the protocol allows",
    "void_after_results": "one of its trials was voided after its results were shown",
    "policies_changed": "the policies in the session changed",
    "put_off": "it had been put off",
}


def was_blind(protocol: Protocol, state: State) -> bool:
    return protocol.display != "open" and all(console.blind for console in state.consoles)


def deviations(session: Session) -> list[Deviation]:
    """All of a session's deviations, in the order of its log."""
    found = [*cell_deviations(session), *act_deviations(session_acts(session.state))]
    return sorted(found, key=lambda deviation: deviation.event or 0)


def cell_deviations(session: Session) -> list[Deviation]:
    """The deviations that happened in this cell. Amendments and other acts on the study are left out."""
    protocol, state = session.protocol, session.state
    found = [
        *_blinding(protocol, state),
        *(_correction(correction, protocol, state) for correction in state.corrections),
        *_attempts(state),
        *_crashes(state),
        *(_recovery(recovery.event) for recovery in state.recoveries),
        *_remarks(state),
        *_imports(protocol, state),
        *_ungraded(protocol, state),
        *_overruled_harm(session),
    ]
    return sorted(found, key=lambda deviation: deviation.event or 0)


def last_score_event(state: State) -> int:
    """The last line of the log that gave or changed a score that counts."""
    corrected = (correction.event.n for correction in state.corrections if not _only_the_note(correction))
    graded = (
        imported.event.n for imported in state.imports if imported.event.counts or imported.event.reason
    )
    return max([0, *state.scorings[-1:], *corrected, *graded])


def _after_unblinding(state: State, line: int) -> bool:
    return state.blind_until is not None and line > state.blind_until


def attempt_accounts(session: Session) -> dict[str, int]:
    """The number of attempts under each heading, such as counted or void. Each is under exactly one."""
    accounts: Counter[str] = Counter()
    state, kept = session.state, set(session.schedule.kept)
    for attempt in state.attempts.values():
        run = attempt.run
        if run is None:
            heading = "practice" if attempt.warm_up is None else "warm_up"
        elif run.opened.scenario not in kept:
            heading = "in_a_dropped_task"
        elif attempt.score is None:
            heading = "not_yet_scored"
        elif attempt.void:
            heading = "void_after_start" if attempt.moved else "void_before_start"
        elif state.runs[run.opened.block] is not run:
            heading = "in_a_block_that_was_rerun"
        else:
            heading = "in_an_unfinished_block" if run.opened.block in state.unfinished else "counted"
        accounts[heading] += 1
    return {"total": len(state.attempts), "counted": 0, **accounts}


def _blinding(protocol: Protocol, state: State) -> Iterator[Deviation]:
    if not was_blind(protocol, state):
        why = "the display was open" if protocol.display == "open" else "the operator loaded the policies"
        yield Deviation("not_blind", f"The session was not blind: {why}.")
    elif state.load_times_showed and any(console.loads_after_start for console in state.consoles):
        text = "The policies loaded after the start key, so the wait may have shown which one ran."
        yield Deviation("loads_after_start", text)
    until = state.blind_until
    if until is not None and (late := state.scorings[bisect(state.scorings, until) :]):
        yield Deviation(
            "scored_after_unblinding", f"{count(len(late), 'score')} came after unblinding.", late[-1]
        )


def _only_the_note(correction: Correction) -> bool:
    event, before = correction.event, correction.before
    return (
        isinstance(event, ev.Corrected)
        and before is not None
        and replace(before, note=event.score.note) == event.score
    )


def _correction(correction: Correction, protocol: Protocol, state: State) -> Deviation:
    event = correction.event
    if isinstance(event, ev.Corrected):
        if _only_the_note(correction):
            return Deviation("correction", f"The note on {event.ticket} was changed.", event.n)
        before = correction.before.outcome if correction.before else None
        change = (
            "amended" if before == event.score.outcome else f"changed from {before} to {event.score.outcome}"
        )
        text = f"{event.ticket} was {change}"
    elif isinstance(event, ev.SafetyLogged):
        where = event.ticket or "the time between episodes"
        change = "added to" if event.count > 0 else "taken off"
        kind = spoken(event.kind)
        what = {"human help": "Human help", "emergency stop": "An emergency stop"}.get(kind, f"A {kind}")
        text = f"{what} was {change} {where}"
    else:
        text = f"The {event.question} for block {event.block} was changed"
    text += f" ({event.reason})" if event.reason else ""
    # With an open display the policies are always known. A correction there counts as after unblinding only
    # if it changed a decision.
    if _after_unblinding(state, event.n) or (protocol.display == "open" and correction.changed_decision):
        return Deviation("corrected_after_unblinding", f"{text}, after unblinding.", event.n)
    text += ", after its block's results were shown" if correction.after_results else ""
    if correction.changed_decision:
        return Deviation("correction_changed_decision", f"{text}. This changed a decision.", event.n)
    return Deviation(
        "corrected_after_results" if correction.after_results else "correction", f"{text}.", event.n
    )


def _attempts(state: State) -> Iterator[Deviation]:
    for attempt in state.attempts.values():
        if attempt.run is None or not attempt.moved:
            continue
        if attempt.void and attempt.score and attempt.episode:
            text = f"{attempt.ticket} is void: {spoken(attempt.score.void_reason or '')}."
            yield Deviation("void", text, attempt.episode.n)
        elif footage := attempt.footage:
            for camera in footage.missing:
                yield Deviation("missing_clip", f"{attempt.ticket} has no clip from {camera}.", footage.n)
            for clip in (clip for clip in footage.clips if not clip.complete):
                yield Deviation(
                    "partial_clip", f"{attempt.ticket}'s clip from {clip.camera} is cut short.", footage.n
                )
    cut = {
        (block, each.runs[block])
        for each in state.recoveries
        if each.event.behind
        for block in each.unfinished
    }
    for latest in state.runs.values():
        for opened in (run.opened for run in latest.with_earlier):
            if opened.rerun:
                lost = (opened.block, opened.run - 1) in cut
                why = "the log had lost its end" if lost else _RERUN[opened.rerun]
                yield Deviation("rerun", f"Block {opened.block} was run again: {why}.", opened.n)


def _recovery(event: ev.Recovered) -> Deviation:
    done = f"recovered by {event.by} ({event.reason}): {'; '.join(event.signs)}."
    if event.behind:
        return Deviation(
            "events_lost", f"The log had lost events, which no figure counts. It was {done}", event.n
        )
    return Deviation("log_repaired", f"The log was {done}", event.n)


def _crashes(state: State) -> Iterator[Deviation]:
    closings = [event.n for event in state.remarks if isinstance(event, ev.ConsoleClosed)]
    for earlier, later in pairwise(state.consoles):
        if bisect(closings, earlier.n) == bisect(closings, later.n):
            text = "The console was opened again without having closed: a crash, a kill or a power cut."
            yield Deviation("console_crash", text, later.n)
    for trial in (trial for run in state.completed for trial in run.trials):
        if trial.episode and trial.unseen:
            text = f"{trial.ticket} counts, although the console did not see its episode end."
            yield Deviation("end_not_seen", text, trial.episode.n)


def _imports(protocol: Protocol, state: State) -> Iterator[Deviation]:
    for bundle in (bundle for bundle in state.bundles.values() if bundle.damaged):
        text = f"Bundle {bundle.bundle} left out {count(bundle.damaged, 'clip')}, missing or changed."
        yield Deviation("damaged_clip", text, bundle.n)
    for bundle in (bundle for bundle in state.bundles.values() if bundle.disputed):
        text = (
            f"Bundle {bundle.bundle} sent a grader {count(bundle.disputed or 0, 'trial')} whose scores "
            "were disputed by "
            f"model-labelled suggestions ({bundle.model}), among {bundle.trials:,} in all."
        )
        yield Deviation("model_check", text, bundle.n)
    operated = operators(state) if protocol.scoring.grader == "independent" else set()
    for each in state.imports:
        event = each.event
        what = f"{count(each.grades, 'grade')} by {event.grader}"
        if event.reason:
            yield Deviation("grades_amended", f"An import of {what} replaced some ({event.reason}).", event.n)
        if person(event.grader) in operated:
            yield Deviation("grader_operated", f"After {what}, that grader signed in as operator.", event.n)
        if (event.counts or event.reason) and _after_unblinding(state, event.n):
            yield Deviation("graded_after_unblinding", f"Imported after unblinding: {what}.", event.n)


def _ungraded(protocol: Protocol, state: State) -> Iterator[Deviation]:
    """Trials that lack the independent grade that the protocol asks for, or whose grade it overrules."""
    if protocol.scoring.grader != "independent":
        return
    lacking: dict[str, list[int]] = {}  # By the reason: the lines at which those episodes ended.
    for trial in (trial for run in state.completed for trial in run.trials):
        ruling = trial.ruling
        if ruling is None:
            why = "not judged from the clips" if "first" in trial.grades else "not yet graded"
            lacking.setdefault(why if filmed(trial) else "no clip", []).append(
                trial.episode.n if trial.episode else 0
            )
        elif ruling.grade.outcome == "success" and (causes := trial.barred(ruling.event.excused)):
            why = " and ".join(sorted(map(spoken, causes)))
            text = f"{trial.ticket} was graded a success, and the protocol makes it a failure: {why}."
            yield Deviation("grade_overruled", text, ruling.event.n)
    for why, lines in lacking.items():
        text = f"The operator's score stands for {count(len(lines), 'trial')}: {why}."
        yield Deviation("missing_grade", text, max(lines))


def _overruled_harm(session: Session) -> Iterator[Deviation]:
    """Critical failures that the operator logged and a grade removed. The operator may have seen more."""
    for trial in (trial for run in session.state.completed for trial in run.trials if trial.grades):
        rubric = session.plan.rubric_in(trial.scenario).asks
        ruling, seen, counted = trial.ruling, trial.score, trial.counted
        if not (ruling and seen and counted) or rubric.severity(seen.failure_mode) != "critical":
            continue
        if rubric.severity(counted.failure_mode) != "critical":
            text = (
                f"{trial.ticket}: the operator logged a critical failure ({seen.failure_mode}), "
                f"and the grade that counts says {counted.failure_mode or counted.outcome}."
            )
            yield Deviation("critical_failure_overruled", text, ruling.event.n)


def _remarks(state: State) -> Iterator[Deviation]:
    absent: set[str] = set()
    halted = False
    amended = {amendment.event.n for amendment in state.amendments}
    for event in state.remarks:
        was_halted, halted = halted, event.decision == "halted" if isinstance(event, ev.Decided) else halted
        if was_halted and not halted:
            text = "The study had halted for safety, and went on when a safety event was taken back."
            yield Deviation("halt_withdrawn", text, event.n)
        elif isinstance(event, ev.Decided) and event.n in state.overturned:
            change = f"from {spoken(state.overturned[event.n])} to {spoken(event.decision)}"
            text = f"A stop was withdrawn: replayed on the grades, the decision went {change}."
            yield Deviation("stop_withdrawn", text, event.n)
        elif isinstance(event, ev.Decided) and event.decision == "continue" and event.n - 1 not in amended:
            yield Deviation(
                "stop_withdrawn",
                "A stop was withdrawn: on the changed record, the rules had not decided.",
                event.n,
            )
        elif isinstance(event, ev.RosterChanged):
            if absent - set(event.absent) and event.n not in state.joinings:
                text = "A policy came back: on the changed record, it would not have left."
                yield Deviation("policy_returned", text, event.n)
            absent = set(event.absent)
        elif deviation := _of_itself(event):
            yield deviation


def _of_itself(event: ev.AnyEvent) -> Deviation | None:
    """The deviation that this event is by itself, or None.

    Every type of event is listed, with no default, so a new one fails the type check until it is added.
    """
    match event:
        case ev.CellChanged(reach=True):
            text = "The cell file changed how a policy is reached, after trials had begun."
            return Deviation("cell_rerouted", text, event.n)
        case ev.CellChanged():
            return Deviation("cell_changed", f"The cell file changed: {', '.join(event.frozen)}.", event.n)
        case ev.CameraMoved():
            return Deviation("camera_moved", f"The camera {event.camera} was moved or swapped.", event.n)
        case ev.LoadOverran():
            text = (
                f"The policy of {event.ticket} took longer to load than the "
                f"{event.declared:g} s that loads are padded to, "
                f"so the wait may have shown which it was. Later loads were padded to {event.raised:g} s."
            )
            return Deviation("load_overran", text, event.n)
        case ev.BlockPutOff():
            return Deviation(
                "put_off", f"Block {event.block} was put off: a policy would not start.", event.n
            )
        case ev.Maintenance():
            return Deviation("maintenance", f"Maintenance: {event.note}", event.n)
        # Whether these are deviations depends on other events. The functions above decide that, or `acts.py`
        # does.
        case (
            ev.ConsoleOpened()
            | ev.ConsoleClosed()
            | ev.BlockOpened()
            | ev.EpisodeEnded()
            | ev.ClipsStored()
            | ev.SafetyLogged()
            | ev.Scored()
            | ev.Corrected()
            | ev.Answered()
            | ev.RosterChanged()
            | ev.Decided()
            | ev.BundleExported()
            | ev.Graded()
            | ev.Recovered()
            | ev.Amended()
            | ev.StudyClosed()
            | ev.Unblinded()
            | ev.DoubtsAccepted()
            | ev.FleetAct()
        ):
            return None
        # These are routine, and bear on no answer.
        case (
            ev.SessionStarted()
            | ev.JoinedFleet()
            | ev.SignedIn()
            | ev.Paused()
            | ev.Fault()
            | ev.Confirmed()
            | ev.UnattendedBegan()
            | ev.UnattendedEnded()
            | ev.LoadFailed()
            | ev.ChangeoverRequested()
            | ev.ChangedOver()
            | ev.AttemptOpened()
            | ev.MotionRequested()
            | ev.ResetEnded()
            | ev.StopRequested()
            | ev.AttachmentsSealed()
            | ev.MilestoneTicked()
            | ev.MilestoneTakenBack()
            | ev.Measured()
        ):
            return None
        case _:
            assert_never(event)
