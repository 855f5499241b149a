"""The ROS 2 driver, over real websockets, against a stand-in for each release of rosbridge."""

import time
from threading import Event

import pytest

from cellconsole.cell.interfaces import DeviceError, PolicyNotLoaded
from cellconsole.runner.commands import Press
from cellconsole.runner.steps import Action, Step
from cellconsole.spec.protocol import Policy
from cellconsole.testing import DriverContract
from tests.cell.orders import order_for, policies
from tests.cell.rig import example
from tests.cell.rosbridge import ABORTED, Rosbridge
from tests.rig import Rig
from tests.stacks.links import Relay
from tests.support import until

pytestmark = pytest.mark.slow


def on(*releases):
    return pytest.mark.parametrize("release", releases)


@pytest.fixture
def release():
    """The oldest with actions, and the hardest to stop."""
    return "2.0"


@pytest.fixture
def bench(rig, release):
    rig.ros = ros = Rosbridge(release)
    rig.callback(ros.close)
    rig.keys = example("ros2") | {"load_time": 0}
    rig.settings = rig.keys["settings"]["ros2"]
    rig.settings["url"] = f"ws://127.0.0.1:{ros.port}"
    rig.cell_file, rig.policies = rig.write(rig.keys), policies(rig.folder)
    rig.episodes = lambda: [goal.policy for goal in ros.goals if goal.action == "/policy/run"]
    rig.resets = lambda: len(ros.goals) - len(rig.episodes())
    rig.moving, rig.hang = lambda: bool(ros.running), lambda: setattr(ros, "hangs", True)
    rig.resist_stops = lambda how: setattr(ros, "stops", how)
    return rig


def messages(problems):
    return [problem.message for problem in problems]


class TestContract(DriverContract):
    pass


@on("2.0", "2.2")
def test_goals_carry_the_trials_values_and_endings_follow_the_status(bench):
    bench.settings["run"]["success"] = "success"
    bench.connect(bench.keys)
    bench.do("reset", scene=3)
    assert (bench.ros.goals[0].values, bench.do("episode").signal) == ({"scene": 3}, True)
    bench.ros.status = ABORTED
    assert bench.do("episode").ending == "policy_error"
    with pytest.raises(PolicyNotLoaded):
        bench.cell.select(order_for(Policy(name="absent")), Event())


@on("2.0", "2.2")
def test_the_heartbeat_and_a_stop_get_through_while_a_goal_runs(bench):
    bench.ros.watchdog = 2
    driver = bench.connect().drivers["ros2"]
    running = bench.under_way()
    until(lambda: len(bench.ros.beats) > 2)
    bench.ros.topics["/safety/protective_stop"] = True
    assert running.result(30).ending == "safety_stop"
    assert (bench.cell.reading().counters["protective_stop"], bench.moving()) == (1, False)
    assert bench.ros.goals[0].status != ABORTED and driver.warnings() == []
    bench.ros.watchdog = None
    assert "No node subscribes to /cellconsole/heartbeat" in driver.warnings()[0]


def test_the_console_moves_nothing_while_an_aborted_goal_runs_on(bench, tmp_path):
    (folder := tmp_path / "console").mkdir()
    with Rig(folder, cell=bench.keys) as console:
        ticket = console.ready()
        bench.hang()
        bench.resist_stops("refuse")
        console.press(Action.START)
        until(lambda: console.view.running_since)
        console.press(Action.ABORT)
        console.wait(Step.FAULT)
        assert "has not confirmed the stop" in console.view.alert
        console.send(Press(Action.RESET))
        assert (bench.resets(), bench.moving(), console.state.attempts[ticket].episode) == (1, True, None)
        bench.resist_stops(None)
        assert until(lambda: console.state.attempts[ticket].episode).ending == "abort"
        assert (bench.resets(), bench.moving()) == (1, False)


@on("2.2")
def test_a_load_may_take_longer_than_rosbridge_allows_a_call_by_default(bench):
    bench.ros.load_times = {"zebrafish": 2 * bench.ros.release.call_limit}
    bench.connect().select(bench.order(), Event())
    assert bench.ros.loaded == "zebrafish"


def test_a_load_that_was_aborted_cannot_replace_the_next(bench):
    bench.ros.load_times = {"zebrafish": 1}
    cell, halt = bench.connect(), Event()
    selecting = bench.pool.submit(cell.select, bench.order(0), halt)
    until(lambda: bench.ros.loads)
    halt.set()
    selecting.result(30)
    cell.select(bench.order(1), Event())
    assert bench.ros.loads == ["zebrafish", "quokka"] and bench.ros.loaded == "quokka"
    time.sleep(1)
    assert bench.ros.loaded == "quokka"


@on("2.0", "latest")
def test_a_rejected_goal_never_started_and_the_next_one_runs(bench):
    bench.connect()
    bench.ros.rejects_goals = True
    episode = bench.do("episode")
    assert (episode.ending, episode.problem.message, bench.starts) == (
        "never_started",
        "The goal was not accepted.",
        [],
    )
    bench.ros.rejects_goals = False
    assert bench.do("episode").ending == "finished"


def test_a_goal_that_is_taken_up_too_late_is_cancelled(bench):
    bench.connect()
    bench.hang()
    bench.ros.accept_time = 4
    assert bench.do("episode").ending == "never_started"
    until(lambda: bench.episodes() and not bench.moving())


@on("1.3")
def test_a_rosbridge_with_no_actions_is_refused(bench):
    assert messages(bench.open().connect()) == ["This rosbridge does not take goals."]


def test_a_glob_that_bars_the_cancel_is_found_before_any_goal(bench):
    bench.ros.barred = {"/policy/run/_action/cancel_goal"}
    (problem,) = bench.open().connect()
    assert "cancel does not reach /policy/run" in problem.message and not bench.ros.goals


def test_a_silent_safety_topic_or_a_missing_action_blocks_motion(bench):
    bench.settings["reset"]["name"] = "/elsewhere"
    bench.ros.publishing = False
    found = messages(bench.open(bench.keys).connect())
    assert found == ["Nothing serves /elsewhere.", "A safety topic is silent."]


def test_a_safety_topic_that_falls_silent_ends_the_episode(bench):
    bench.connect()
    running = bench.under_way()
    bench.ros.publishing = False
    episode = running.result(30)
    assert (episode.ending, episode.problem.message) == ("interrupted", "A safety topic is silent.")
    assert not bench.moving()


def test_anothers_goal_blocks_motion_until_its_server_is_gone_and_is_left_alone(bench):
    cell = bench.connect()
    bench.hang()
    bench.ros.send_from_elsewhere("/cell/reset")
    until(lambda: cell.reading().problems)
    with pytest.raises(DeviceError, match="still running"):
        cell.reserve("episode")
    bench.ros.restart_node()
    until(lambda: not cell.reading().problems)
    assert bench.ros.goals[0].status == 2


@pytest.mark.parametrize("loss", ["closed", "silent"])
def test_a_lost_link_interrupts_and_the_goal_is_cancelled_and_never_sent_again(bench, loss):
    bench.callback((relay := Relay(bench.ros.port)).close)
    bench.settings["url"] = f"ws://127.0.0.1:{relay.port}"
    cell = bench.connect(bench.keys)
    running = bench.under_way()
    bench.ros.drop_links() if loss == "closed" else relay.go_silent()
    assert running.result(30).ending == "interrupted"
    cell.settle("episode", bench.receipt)
    assert not bench.moving()
    until(lambda: not cell.reading().problems)
    assert len(bench.episodes()) == 1
