"""What the console tells the operator to do in each step."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from cellconsole.results.night_text import night_lines
from cellconsole.runner.steps import Step
from cellconsole.runner.view import HistoryEntry, View
from cellconsole.tui.keys import Keymap
from cellconsole.util.text import fit, spoken

Tone = Literal["wait", "act", "go", "moving", "trouble", "stop"]

_ENDINGS = {
    "timeout": "The time limit passed.",
    "abort": "You aborted the episode.",
    "safety_stop": "A safety stop ended the episode.",
    "policy_error": "The policy did not run to its end.",
}
_UNSEEN = "It ended while the console was cut off, so its clip may be short. Void it if nobody saw. "
_BEFORE_UNATTENDED = {
    Step.CONFIRM: "Check that the cell is safe and empty",
    Step.SCORE: "Check that the cell is safe and empty",
}
LARGE_DECISIONS = {
    "difference": "DIFFERENCE",
    "no_difference_shown": "NO WINNER",
    "halted": "HALTED",
    "complete": "COMPLETE",
    "continue": "WAITING",
}
_MARKS = {"success": "✓", "failure": "✗", "timeout": "✗", "void": "∅"}


class Hint(NamedTuple):
    key: str
    job: str
    action: str | None  # What a click on it does.


@dataclass(frozen=True)
class Prompt:
    word: str  # Drawn large.
    tone: Tone
    action: str  # What to do, with its key.
    detail: str = ""


def prompt(view: View, keys: Keymap) -> Prompt:
    """The step's prompt, with what unattended running did and the one key that goes on with it."""
    plain = _step_prompt(view, keys)
    action, said = plain.action, [plain.detail]
    if view.offers_unattended:
        first = _BEFORE_UNATTENDED.get(view.step, "Check that nobody is in the cell")
        if view.changeover_due and view.step in (Step.CONFIRM, Step.CHANGEOVER):
            first = f"Change over to {_setting(view)} and leave the cell safe and empty"
            said = [plain.detail] if view.step is Step.CONFIRM else []
        action = f"{first}, then press {keys.label('autoplay')} to run unattended."
        action += f" {plain.action}" if view.step is Step.SCORE else ""
        if view.alert and view.alert not in " ".join(said):  # That key confirms it.
            said.append(view.alert)
    if view.autoplay is False and not view.moving and (account := night_lines(view.status, past_halts=False)):
        shown = " ".join(said)
        # The halt comes first, in case the band is cut short. A cause that it gives already is not repeated.
        said += [line.replace(f": {shown}", ".") if shown else line for line in reversed(account)]
    return replace(plain, action=action, detail=" ".join(filter(None, said)))


def _step_prompt(view: View, keys: Keymap) -> Prompt:
    key = keys.label
    abort = f"{key('abort')} aborts." if view.can_stop else "The console cannot stop this robot."
    moving = "changing over" if view.changes_over else "resetting"
    racing = "stage" in view.status and view.status["stage"]["name"] == "race"
    effect = "takes that policy out of the race" if racing else "puts this block off"
    put_off = f"{key('put_off')} {effect}." if view.may_put_off else ""
    match view.step:
        case Step.FAULT:
            more = f"all {len(view.blockers)} faults" if len(view.blockers) > 1 else "it in full"
            return Prompt(
                "FAULT", "trouble", f"Put this right. {key('confirm')} shows {more}.", view.blockers[0]
            )
        case Step.CONFIRM:
            check = f"Check that the cell is safe, then press {key('confirm')}"
            check += f" to try again. {put_off}" if put_off else "."
            return Prompt("CHECK", "trouble", check, view.alert or "")
        case Step.CHANGEOVER:
            return Prompt("SET UP", "act", f"Change over, then press {key('confirm')}.", _setting(view))
        case Step.RESET if view.changes_over:
            return Prompt("SET UP", "act", f"Stand clear, then press {key('reset')}. The cell changes over.")
        case Step.RESET:
            reset = f"Stand clear, then press {key('reset')} to reset."
            if view.reset_by_hand:
                reset = f"Press {key('reset')} to load this trial. Nothing moves."
            return Prompt("RESET", "act", reset, _again(view) or put_off)
        case Step.LOADING:
            return _loading(view)
        case Step.START:
            return _ready(view, keys)
        case Step.RUNNING:
            ends = f"{key('success')} or {key('failure')} ends and scores it." if view.outcomes else ""
            return Prompt("RUN", "moving", f"Watch the episode. {abort}", view.alert or ends)
        case Step.SCORE:
            choices = ", ".join(f"{key(_scoring_action(score))} {score}" for score in view.outcomes)
            only = " The protocol makes this a failure." if len(view.outcomes) == 1 else ""
            unseen = _UNSEEN if view.unseen else ""
            if "success" not in view.outcomes and "void" in view.outcomes:
                only = " Void it only if the robot never moved."
            ending = _ENDINGS.get(view.ending or "") or ("It was too slow." if view.too_slow else "")
            cause = view.why_a_person_scores or ending or ("" if unseen else view.alert or "")
            detail = f"{unseen}{cause}{only}".strip()
            return Prompt("SCORE", "trouble" if unseen else "act", f"Score it: {choices}.", detail)
        case Step.STOP:
            follows = f"{key('unblind')} {'shows the results' if is_named(view) else 'unblinds'}."
            if view.status["grades_owed"] and not is_named(view):
                follows = "Quit, and have it graded."
            headline = view.status["headline"].removeprefix("STOP: ")
            return Prompt(
                "STOP", "stop", headline, f"No further trial starts. {follows} {view.alert or ''}".strip()
            )
    return {
        Step.CONNECTING: Prompt("WAIT", "wait", "Checking the cell. Nothing moves."),
        Step.WAIT: Prompt("WAIT", "wait", "Nothing moves. It goes on by itself.", view.waiting or ""),
        Step.PAUSED: Prompt("PAUSE", "wait", f"Press {key('pause')} to go on."),
        Step.RESETTING: Prompt("WAIT", "moving", f"The cell is {moving}. {abort}"),
        Step.MANUAL: _by_hand(view, keys),
        Step.SAVING: Prompt("WAIT", "wait", "Saving the clip."),
        Step.ASK: Prompt("ASK", "act", f"A question on this pair waits. Press {key('confirm')}."),
        Step.CLOSED: Prompt("END", "wait", "The console has closed."),
    }[view.step]


def _by_hand(view: View, keys: Keymap) -> Prompt:
    loads_next = view.resetting_by_hand and view.load_may_move
    then = ". Then stand clear, and" if loads_next else ", then"
    return Prompt("DO", "act", f"By hand{then} press {keys.label('confirm')}:", view.manual or "")


def _setting(view: View) -> str:
    return ", ".join(filter(None, [view.card.task, view.card.condition])) if view.card else ""


def _loading(view: View) -> Prompt:
    safety = "Stay clear." if view.load_may_move else "Nothing moves."
    if view.timing_loads:
        why = "This is done once, so that later waits do not tell the policies apart."
        return Prompt("WAIT", "wait", f"Timing how long each policy takes to load. {safety}", why)
    if view.reset_by_hand:
        return Prompt("SCENE", "act", "Set the scene by the card.", "The policy is loading. Nothing moves.")
    return Prompt("WAIT", "wait", f"Loading this trial's policy. {safety}")


def _ready(view: View, keys: Keymap) -> Prompt:
    start = keys.label("start")
    if view.reset_by_hand:
        detail = f"The robot will move. {_again(view)}".strip()
        return Prompt("READY", "go", f"Set the scene. Stand clear, then press {start}.", detail)
    detail = f"The robot will move. If the scene is wrong, {keys.label('reset')} resets again."
    return Prompt("READY", "go", f"Check the start state, then press {start}.", detail)


def _again(view: View) -> str:
    card = view.card
    return "This block runs again, in a new order." if card and card.rerun and not card.position else ""


def is_named(view: View) -> bool:
    return view.status["unblinded"] or view.status["results"]["display"] == "open"


def hints(view: View, keys: Keymap) -> list[list[Hint]]:
    """Two rows of keys: those of the moment, then the safety keys."""
    card = view.card
    milestone = card.next_milestone if card and view.step is Step.RUNNING else None
    ticks = ["milestone"] if milestone else []
    by_step = {
        Step.RESET: ["reset", "correct", "history", "pause", "practice"],
        Step.START: ["start", "reset", "correct", "rubric", "pause"],
        Step.RUNNING: [*map(_scoring_action, view.outcomes[:2]), *ticks, "note", "rubric"],
        Step.SCORE: [*map(_scoring_action, view.outcomes), "note", "rubric"],
        Step.PAUSED: ["pause", "correct", "history", "sign_in"],
        Step.STOP: ["unblind", "correct", "history", "chart"],
    }
    plain = ["confirm"] if view.step in (Step.CONFIRM, Step.CHANGEOVER, Step.MANUAL, Step.ASK) else []
    now = ["abort", *by_step.get(view.step, [*plain, "rubric"])]
    if view.step is Step.START and view.reset_by_hand:  # It stands in for RESET.
        now = ["abort", "start", *by_step[Step.RESET][1:]]
    if "practice" in now and not view.status["operator"]:
        now[-1] = "sign_in"
    ticked = card and card.milestones_reached and view.step is Step.RUNNING
    if view.took_intervention or ticked or (view.keyed and card and view.keyed.ticket == card.ticket):
        now = [*now[:1], "take_back", *now[1:5]]
    if view.may_put_off:
        now.insert(2, "put_off")
    refused = view.step is Step.STOP or (view.step is Step.FAULT and not view.autoplay)
    if view.autoplay is not None and not refused:
        now = [*now[:5], "autoplay"]
    jobs = {"autoplay": "take over" if view.autoplay else "run alone"}
    jobs |= (
        {"note": "mark", "milestone": fit(spoken(milestone or ""), 12).strip()}
        if view.step is Step.RUNNING
        else {}
    )
    kinds = {
        "shield_veto": "veto",
        "protective_stop": "prot. stop",
        "force_limit": "force",
        "emergency_stop": "e-stop",
        "human_help": "helped",
    }
    safety = [Hint("", "Log:", None), *(Hint(keys.label(kind), short, kind) for kind, short in kinds.items())]
    if not view.digits_log:
        between = {"intervention": "log an intervention", "note": "note", "chart": "evidence"}
        offered = [action for action in between if action not in now and view.step is not Step.STOP]
        safety = [Hint(keys.label(action), between[action], action) for action in offered]
    return [
        [Hint(keys.label(action), jobs.get(action, spoken(action)), action) for action in now],
        [*safety, Hint("F1", "help", "help"), Hint("^Q", "quit", "quit")],
    ]


def mark(entry: HistoryEntry) -> str:
    """A recent trial in a few columns: ! for interventions, * for a correction."""
    flags = "!" * bool(entry.interventions) + "*" * entry.corrected + "ᵖ" * (entry.block is None)
    return f"{_MARKS[entry.score.outcome]} {entry.ticket}{flags}"


def outcome(entry: HistoryEntry) -> str:
    score = entry.score
    details = (
        score.void_reason,
        score.failure_mode,
        entry.reached and f"as far as: {entry.reached}",
    )
    return ", ".join(spoken(detail) for detail in (score.outcome, *details) if detail)


def _scoring_action(outcome: str) -> str:
    return "failure" if outcome == "timeout" else outcome
