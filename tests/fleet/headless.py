"""A fleet's cell with no devices and no screen.

It has the console's own log, scheduler and database thread. Its outcomes follow from the block alone.
"""

import random
import time
from pathlib import Path
from threading import Event

from cellconsole.api import fleet
from cellconsole.fleet.store import StudyStore
from cellconsole.runner.steps import Step
from cellconsole.runner.trial_log import TrialLog
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session, create_session
from cellconsole.spec.cellfile import FleetCell
from cellconsole.util.errors import ConsoleError


def run_cell(path, url, seed, seconds, rates=(0.5, 0.8), begin=lambda: None):
    """Gives how long each exchange with the database took."""
    folder, took, heard = Folder(Path(path)), [], Event()
    while not folder.holds_session:
        try:
            joining = fleet.Joining.of(url, None, None)
            create_session(
                folder, joining.charter.plan(0), {}, simulated=True, joins=joining.event(folder.path.name)
            )
        except ConsoleError:
            time.sleep(0.1)
    exchange = StudyStore.exchange

    def timed(*arguments):
        began = time.monotonic()
        snapshot = exchange(*arguments)
        took.append(time.monotonic() - began)
        return snapshot

    StudyStore.exchange = timed
    scheduler = fleet.lease_scheduler(session := Session(folder), FleetCell(), url)
    member, log = scheduler.member, TrialLog(session, scheduler=scheduler)
    if session.state.current:
        log.void(session.state.current)
    begin()
    member.start(heard.set)
    while member.tick(Step.RESET) or member.shared is None or member.decision == "continue":
        log.tidy()
        if (place := scheduler.next()) is None:
            heard.wait(0.2)
            heard.clear()
            continue
        attempt = log.open_attempt(place, practice=False)
        slot = log.order(attempt, place.block).policy.slot
        session.record(ev.MotionRequested(ticket=attempt.ticket, motion="episode", receipt={}))
        time.sleep(seconds)
        won = random.Random(f"{seed}/{place.block.block}/{slot}").random() < rates[slot - 1]
        session.record(ev.EpisodeEnded(ticket=attempt.ticket, ending="finished", seconds=seconds))
        log.score(attempt, ev.Score(outcome="success" if won else "failure"), by_signal=True)
    log.tidy()
    member.close()
    StudyStore.exchange = exchange
    return took[1:]  # The first connects.
