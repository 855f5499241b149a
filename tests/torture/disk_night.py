"""The disk fills at each write that only a night of real programs makes. `disk.py` runs this.

Every episode succeeds, and breaks one limit in print and another in its trace. So a failure in the log, or a
finished episode without both limits, was caused by the disk.
"""

import time
from contextlib import ExitStack
from unittest.mock import patch

from cellconsole.runner import collector
from cellconsole.runner.commands import ScoreTrial, TickMilestone
from cellconsole.runner.steps import Action, Step
from cellconsole.session import attachments
from cellconsole.session.events import Score
from cellconsole.session.store import Session
from tests.rig import Rig
from tests.support import until
from tests.torture.night import tasks

_POLICY = """
[ -e "$0/broken" ] && exit 1
echo loaded; read -r folder
echo "MILESTONE grasp"; sleep 0.2
printf 'time,torque\\n0,1\\n1,99\\n' > "$folder/arm.csv" || exit 1
echo "MEASURE force=99"; echo ok
read -r more
"""
_CELL = {
    "automatic_reset": "guarded",
    "load_time": 0.001,
    "drivers": {"select": "command", "start": "command"},
    "commands": {
        "ready": "loaded",
        "start_line": "{attachments}",
        "success": "ok",
        "failure": "failed",
        "milestone": "MILESTONE *",
        "changeover": ["true"],
    },
}
_STUDY = {
    "rubric": "---\nmilestones: [grasp, lift]\n---\nThe part lies in the tray.\n",
    "measurements": [
        {"name": "force", "max": 40},
        {"name": "torque", "max": 40, "trace": {"column": "torque", "take": "max"}},
    ],
    "tasks": tasks(2),
    "blocks_per_visit": 1,
    "trials_per_task_per_condition": 200,
    "stopping_rule": "fixed",
}
_EVENTS = (
    "unattended_began",
    "unattended_ended",
    "changeover_requested",
    "load_overran",
    "milestone_ticked",
    "measured episode",
    "measured trace",
    "measured trace_kept",
    "attachments_sealed",
)
_FILES = (
    ".TICKET.episode.json.part",
    ".TICKET.trace.json.part",
    ".TICKET.trace_kept.json.part",
    "arm.csv",
    ".TICKET.json.part",
)


def spend_a_night(traps, home):
    """Gives the session's folder. The study is still running."""
    policies = [{"name": name, "command": ["sh", "-c", _POLICY, str(home), name]} for name in ("old", "new")]
    with ExitStack() as stack:
        # Attachments are copied without the usual waits, and although this disk is small.
        stack.enter_context(patch.multiple(collector, GRACE=0.1, ROUND=0.1))
        stack.enter_context(patch.object(attachments, "ROOM_FOR_TRIALS", 0))
        rig = stack.enter_context(Rig(home, policies=policies, cell=_CELL, **_STUDY))
        _spring_every_trap(_Watch(traps, rig), home)
    attempts = [attempt for attempt in Session(rig.folder).state.attempts.values() if attempt.episode]
    for attempt in attempts:
        if attempt.episode.ending == "finished":
            assert set(attempt.past_limit) == {"force", "torque"}, f"{attempt.ticket} lost a broken limit"
            assert attempt.success, f"{attempt.ticket} was lost"
        else:
            assert attempt.void, f"{attempt.ticket} was charged to its policy: {attempt.episode}"
        assert attempt.attachments_seal, f"the attachments of {attempt.ticket} were never logged"
    return rig.folder


def _spring_every_trap(watch, home):
    traps, rig = watch.traps, watch.rig
    for event in _EVENTS:
        watch.hit(f"event {event}")
    watch.hit("event milestone_taken_back", lambda: rig.runner.send(TickMilestone(back=True)))
    for file in (*_FILES, rig.folder.milestone_notes("TICKET").name):
        traps.once(file)
        watch.hit(f"file {file}")
    (home / "broken").touch()
    watch.hit("event load_failed")
    watch.hit("event block_put_off")
    (home / "broken").unlink()
    # Now only the policy's own program meets the full disk, since the console has nothing to write.
    attempt = watch.until(lambda: (now := rig.state.current) and now.ticks and not now.episode and now)
    traps.spring("a program's trace")
    until(lambda: attempt.episode or rig.view.step is not Step.RUNNING)
    trials = rig.state.totals.trials
    watch.until(lambda: rig.state.totals.trials > trials + 1)


class _Watch:
    """Someone who makes room once the console has had time to trip, and then lets the night go on."""

    def __init__(self, traps, rig):
        self.traps, self.rig = traps, rig

    def hit(self, what, again=lambda: None):
        self.until(lambda: what in self.traps.sprung, again)

    def until(self, condition, again=lambda: None):
        deadline = time.monotonic() + 120  # It only ends a hang.
        while self.traps.full or not (found := condition()):
            view = self.rig.view
            assert time.monotonic() < deadline and not self.rig.runner.finished, view
            if self.traps.full:
                time.sleep(0.08)
                self.traps.free()
            elif view and view.autoplay:
                again()
            elif view:
                self._go_on(view)
            time.sleep(0.02)
        return found

    def _go_on(self, view):
        if view.step in (Step.CONFIRM, Step.CHANGEOVER):
            self.rig.press(Action.CONFIRM)
        elif view.step is Step.SCORE:
            score = Score(outcome="success") if view.signal else Score(outcome="failure", milestones=0)
            self.rig.runner.send(ScoreTrial(view.card.ticket, score))
        elif view.step in (Step.RESET, Step.START):
            self.rig.go_on()
