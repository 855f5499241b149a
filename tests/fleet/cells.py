"""Cells of a fleet with no devices and no threads, so that a test decides who does what and when."""

from cellconsole import api
from cellconsole.api import fleet
from cellconsole.fleet.record import fleet_record
from cellconsole.fleet.reporting import replayed
from cellconsole.fleet.store import open_store
from cellconsole.results.build import build_results
from cellconsole.runner.steps import Step
from cellconsole.runner.trial_log import TrialLog
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session, create_session
from cellconsole.spec.cellfile import FleetCell
from cellconsole.spec.plan import load_plan
from tests.sessions import play, write_protocol


def quietly(done, total):
    pass


def second_wins(order):
    return order.policy.name == "candidate"


class Fleet:
    def __init__(self, folder, url, lease_seconds=600, **keys):
        self.folder, self.url, self.cells, self.keys = folder, url, [], keys
        self.name = fleet.create_study(load_plan(write_protocol(folder, **keys)), url, lease_seconds, quietly)
        self.store = open_store(url, self.name)

    def join(self, name, url=None, **own):
        joining, folder = fleet.Joining.of(self.url, self.name, None), Folder(self.folder / name)
        plan, beside = joining.charter.plan(0), joining.attachments(quietly)
        session = create_session(
            folder,
            plan,
            {},
            simulated=True,
            secret=name.encode(),
            attachments=beside,
            joins=joining.event(name),
        )
        joining.enter(session)
        self.cells.append(Cell(session, FleetCell(**own), url))
        return self.cells[-1]

    def finish(self, judge=second_wins):
        """Every cell runs one trial in turn, until none has any left."""
        while sum([cell.run(judge) for cell in self.cells]):
            pass

    def opened(self, *, verified=False):
        return api.open_fleet(
            self.url, self.name, cells=[cell.session.folder.path for cell in self.cells if verified]
        )

    def results(self):
        """From the database. The folders alone must give the same."""
        self.opened().unblind(by="qa", reason="finished")
        sessions = [Session(cell.session.folder) for cell in self.cells]
        fleet.sync(sessions, self.url)
        found = self.opened().results()
        assert build_results(fleet_record(*replayed(sessions))).to_dict() == found.to_dict()
        return found

    def expire(self, cell):
        with self.store.database.transaction():
            self.store.database.run(
                "UPDATE cellconsole_states SET expires = NOW - 1 WHERE cell = ?", cell.member.cell
            )


class Cell:
    def __init__(self, session, own, url):
        self.session, self.scheduler = session, fleet.lease_scheduler(session, own, url)
        self.member, self.log = self.scheduler.member, TrialLog(session, scheduler=self.scheduler)

    def talk(self, step=Step.RESET):
        for _ in range(3):
            self.member.tick(step)
            self.member.exchange()
        self.member.tick(step)
        self.log.tidy()
        place = self.scheduler.next()
        return place and place.block.block

    def run(self, judge=second_wins, trials=1, talks=True):
        before = len(self.session.state.attempts)
        for _ in range(trials):
            if talks:
                self.talk()
            play(self.session, judge, 1, trial_log=self.log)
        if talks:
            self.talk()
        return len(self.session.state.attempts) - before
