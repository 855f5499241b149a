"""The ROS 2 driver, through the real roslibpy, against the protocol's specification. No ROS runs here."""

from threading import Event

import pytest

from cellconsole.cell.interfaces import PolicyNotLoaded
from cellconsole.spec.protocol import Policy
from cellconsole.testing import DriverContract
from tests.cell.orders import order_for, policies
from tests.cell.rig import example
from tests.support import until

pytestmark = pytest.mark.stacks


@pytest.fixture
def bench(rig):
    from tests.stacks.rosbridge import Rosbridge

    rig.ros = ros = Rosbridge()
    rig.callback(ros.close)
    rig.keys = example("ros2") | {"load_time": 0}
    rig.keys["settings"]["ros2"]["url"] = f"ws://127.0.0.1:{ros.port}"
    rig.cell_file, rig.policies = rig.write(rig.keys), policies(rig.folder)
    rig.episodes = lambda: [policy for action, policy, _ in ros.goals if action == "/policy/run"]
    rig.resets = lambda: len(ros.goals) - len(rig.episodes())
    rig.moving, rig.hang = lambda: bool(ros.running), lambda: setattr(ros, "hangs", True)
    return rig


class TestContract(DriverContract):
    pass


def test_goals_carry_the_trials_values_and_endings_follow_the_status(bench):
    bench.keys["settings"]["ros2"]["run"]["success"] = "success"
    bench.connect(bench.keys)
    bench.do("reset", scene=3)
    assert (bench.ros.goals[0][2], bench.do("episode").signal) == ({"scene": 3}, True)
    bench.ros.status = 6
    assert bench.do("episode").ending == "policy_error"
    with pytest.raises(PolicyNotLoaded):
        bench.cell.select(order_for(Policy(name="absent")), Event())


def test_a_stop_on_a_topic_cancels_the_goal_and_is_counted(bench):
    bench.connect()
    running = bench.under_way()
    until(lambda: bench.ros.beats)
    bench.ros.topics["/safety/protective_stop"] = True
    assert running.result(30).ending == "safety_stop"
    assert (bench.cell.reading().counters["protective_stop"], bench.moving()) == (1, False)


def test_a_silent_safety_topic_or_a_missing_action_blocks_motion(bench):
    bench.keys["settings"]["ros2"]["reset"]["name"] = "/elsewhere"
    bench.ros.publishing = False
    found = [each.message for each in bench.open(bench.keys).connect()]
    assert found == ["Nothing serves /elsewhere.", "A safety topic is silent."]


def test_a_lost_link_interrupts_and_the_goal_is_cancelled_and_never_sent_again(bench):
    bench.connect()
    running = bench.under_way()
    bench.ros.drop_links()
    assert running.result(30).ending == "interrupted"
    until(lambda: not bench.cell.reading().problems and not bench.cell.connect())
    bench.cell.settle("episode", bench.receipt)
    until(lambda: not bench.moving())
    assert len(bench.episodes()) == 1
