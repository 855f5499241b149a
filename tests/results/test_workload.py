"""A manager's numbers: interventions per hour, and floor time."""

from datetime import UTC, datetime, timedelta

import pytest
from scipy import stats

from cellconsole import api
from cellconsole.api.copying import copied_files
from cellconsole.runner.trial_log import TrialLog
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import create_session
from cellconsole.spec.plan import load_plan
from cellconsole.stats import poisson_interval
from tests.rig import Rig
from tests.sessions import cli, new_session, play, write_protocol

pytestmark = pytest.mark.usefixtures("unsynced")
OPENED = ev.ConsoleOpened(software="", simulated=False, blind=True, sampled=False, cameras=())


def workload(session):
    (opened := api.open_session(session.folder.path)).unblind(by="qa", reason="finished")
    return opened.results().workload


class Day:
    """A session whose every step takes a known time."""

    def __init__(self, folder, simulated=False, **keys):
        self.now, plan = datetime(2030, 1, 1, tzinfo=UTC), load_plan(write_protocol(folder, **keys))
        self.session = create_session(
            Folder(folder / "s"), plan, {}, simulated=simulated, clock=lambda: self.now
        )
        self.log = TrialLog(self.session)
        self.after(500, OPENED)

    def after(self, seconds, event):
        self.now += timedelta(seconds=seconds)
        self.session.record(event)

    def trials(self, most):
        while most and (place := self.log.scheduler.next()):
            attempt, most = self.log.open_attempt(place, practice=False), most - 1
            ticket, won = attempt.ticket, self.log.order(attempt, place.block).policy.name == "candidate"
            self.after(4, ev.MotionRequested(ticket=ticket, motion="reset", receipt={}))
            self.after(20, ev.ResetEnded(ticket=ticket))
            self.after(11, ev.MotionRequested(ticket=ticket, motion="episode", receipt={}, waited=2))
            self.after(48, ev.EpisodeEnded(ticket=ticket, ending="finished", seconds=48))
            self.log.store_clips(ticket, [], [])
            score = ev.Score(outcome="success" if won else "failure")
            self.after(7, ev.Scored(ticket=ticket, score=score, by="operator"))
            self.log.tidy()


def test_the_poisson_interval_has_its_tails():
    assert poisson_interval(3, 2) == pytest.approx((0.31, 4.38), abs=0.005)
    for events in (0, 1, 7, 400):
        low, high = poisson_interval(events, 5, 0.9)
        assert stats.poisson.cdf(events, high * 5) == pytest.approx(0.05)
        assert stats.poisson.sf(events - 1, low * 5) == pytest.approx(0.05) if events else low == 0


def test_interventions_are_counted_over_robot_time_with_void_attempts(tmp_path):
    session = new_session(tmp_path, trials_per_task_per_condition=3)
    void, failed = ev.Score(outcome="void", void_reason="fixture_fault"), ev.Score(outcome="failure")
    fates = iter([(void, "shield_veto"), (failed, "human_help"), (failed, "human_help"), True])
    play(
        session,
        lambda order: next(fates) if order.policy.name == "candidate" else True,
        seconds=lambda _: 1800,
    )
    baseline, candidate = workload(session).policies
    assert (candidate.robot_hours, candidate.interventions_per_hour, candidate.minutes_between_assists) == (
        2,
        1.5,
        60,
    )
    assert candidate.interventions_per_hour_interval == pytest.approx((0.31, 4.38), abs=0.005)
    assert candidate.minutes_between_assists_interval == pytest.approx((120 / 7.2247, 120 / 0.2422), rel=1e-3)
    assert baseline.minutes_between_assists is None
    assert baseline.minutes_between_assists_interval == (pytest.approx(90 / 3.6889, rel=1e-4), None)


def test_floor_time_is_split_and_leaves_out_nights_and_closed_consoles(tmp_path):
    (day := Day(tmp_path)).trials(2)
    day.after(300, ev.ChangedOver(scenario=0))
    day.after(0, ev.Paused(paused=True))
    day.after(600, ev.Paused(paused=False))
    day.after(9, ev.ConsoleClosed())
    day.after(900, ev.Maintenance(note="oiled"))
    day.after(900, OPENED)
    day.after(50_000, ev.Paused(paused=False))
    day.trials(99)
    floor, done = workload(day.session).floor_time, day.session.state.totals.trials
    seconds = {"episodes": 48 * done, "resets": 20 * done, "loading": 9 * done, "scoring": 7 * done}
    seconds |= {"changeovers": 300, "waiting": 6 * done + 600}
    assert {name: minutes * 60 for name, minutes in floor.minutes_in.items()} == pytest.approx(seconds)
    assert floor.minutes_in_breaks * 60 == pytest.approx(50_000) and floor.trials_saved == 40 - done > 0
    assert floor.minutes_saved == pytest.approx((40 - done) * (1.5 + 15 / done))
    api.open_session(day.session.folder.path).report(tmp_path / "report.html")
    assert f"The stop rule saved {40 - done} of the 40 trials" in (tmp_path / "report.html").read_text()


def test_a_study_that_was_closed_saved_nothing(tmp_path):
    (day := Day(tmp_path)).trials(2)
    api.open_session(day.session.folder.path).close(by="qa", reason="enough")
    assert workload(day.session).floor_time.trials_saved is None


def test_the_console_tells_the_wait_for_the_start_key_from_the_load(tmp_path):
    with Rig(tmp_path, cell={"load_time": 0.3}) as rig:
        rig.trial()
        seconds = rig.state.floor.seconds
    assert seconds["loading"] >= 0.29 and '"waited":' in rig.folder.events.read_text()
    assert all(seconds[activity] > 0 for activity in ("resets", "episodes", "scoring", "waiting"))


@pytest.mark.parametrize("keys", [{}, {"planning": {"Minutes per trial": 9, "correlation": 0.1}}])
def test_next_weeks_plan_has_the_measured_minutes(tmp_path, keys):
    (day := Day(tmp_path, **keys)).trials(6)
    cli("new", tmp_path / "next", "--from", day.session.folder.path, check=True)
    assert api.plan(tmp_path / "next" / "protocol.yaml").to_dict()["minutes_per_trial"] == 1.5


def test_a_simulations_minutes_are_not_taken(tmp_path):
    (day := Day(tmp_path, simulated=True)).trials(6)
    assert b"minutes" not in copied_files(day.session.folder.path, None, None, promote=False)["protocol.yaml"]
