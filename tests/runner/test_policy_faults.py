"""A policy that loads slowly or not at all."""

import sys

import pytest

from cellconsole.results.deviations import deviations
from cellconsole.runner.commands import ScoreTrial
from cellconsole.runner.scheduler import TrialScheduler
from cellconsole.runner.steps import Action, Step
from cellconsole.session import events as ev
from cellconsole.study.live import LiveStudy
from tests.rig import Rig
from tests.sessions import cli, new_session, play, write_protocol
from tests.support import until

RESIDENT = (
    "import sys, time; time.sleep(float(sys.argv[1])); print('loaded'); input(); print('done'); input()"
)
PROGRAMS = {"select": "command", "start": "command"}
LINES = {"ready": "loaded", "start_line": "go", "done": "done"}


def programs(*codes):
    return [{"name": f"planted-{at}", "command": [sys.executable, *code]} for at, code in enumerate(codes)]


def kinds(rig):
    return [each.kind for each in deviations(rig.session)]


def test_an_overrun_is_a_deviation_and_its_padding_outlives_the_console(tmp_path):
    slow = programs(["-c", RESIDENT, "0.3"], ["-c", RESIDENT, "0.31"])
    with Rig(tmp_path, policies=slow, cell={"drivers": PROGRAMS, "commands": LINES, "load_time": 0.1}) as rig:
        rig.ready()
        assert kinds(rig) == ["load_overran"]
        raised = rig.state.load_times[0.1]
        rig.close()
        rig.open()
        attempt = rig.state.current
        trial_log = rig.runner._handler._trial_log
        assert trial_log.order(attempt, attempt.run.opened, 0.1).load_time == raised > 0.3
        assert trial_log.order(attempt, attempt.run.opened, 5).load_time == 5


@pytest.mark.parametrize(
    ("code", "lines"), [(["rollout.py"], {}), (["-c", "exit(3)"], LINES)], ids=["no script", "dies loading"]
)
def test_a_policy_that_never_moved_has_not_had_its_trial(tmp_path, code, lines):
    broken = programs(code, [*code, "other"])
    with Rig(tmp_path, policies=broken, cell={"drivers": PROGRAMS, "commands": lines}) as rig:
        rig.press(Action.RESET, Step.RESET)
        view = rig.wait(Step.CONFIRM)
        assert view.may_put_off and "planted" not in repr(view)
        rig.press(Action.PUT_OFF)
        until(lambda: rig.view.card.block == 2)
        assert (rig.state.totals.trials, rig.state.totals.voids, kinds(rig)) == (0, 0, ["put_off"])
        rig.close()
        rig.open()
        until(lambda: rig.view and rig.view.card and rig.view.card.block == 1 and rig.view.card.rerun)


def test_a_program_that_the_start_key_launched_may_be_voided_as_never_started(tmp_path):
    broken = programs(["-c", "exit(3)"], ["-c", "exit(4)"])
    with Rig(tmp_path, policies=broken, cell={"drivers": PROGRAMS}) as rig:
        rig.ready()
        rig.press(Action.START)
        view = rig.wait(Step.SCORE)
        assert (view.outcomes, view.void_reasons) == (("failure", "void"), ("not_started",))
        rig.runner.send(ScoreTrial(view.card.ticket, ev.Score(outcome="void", void_reason="not_started")))
        until(lambda: rig.view.may_put_off)
        assert rig.state.totals.trials == 0


def test_a_block_that_was_put_off_is_taken_by_the_rule_when_it_is_run(tmp_path):
    session = new_session(tmp_path, trials_per_task_per_condition=3)
    play(session, lambda order: True, 1)
    session.record(ev.BlockPutOff(block=1))
    assert TrialScheduler(LiveStudy(session)).next().block.block == 2
    play(session, lambda order: True)
    assert [block.number for block in LiveStudy(session).study.blocks] == [2, 3, 1]


def test_the_scene_can_be_reset_again_from_ready(tmp_path):
    with Rig(tmp_path) as rig:
        ticket = rig.ready()
        rig.press(Action.RESET)
        until(lambda: len(rig.robot.motions) == 2)
        assert rig.wait(Step.START).card.ticket == ticket and not rig.episodes


def test_doctor_misses_no_weights_that_run_would_miss(tmp_path):
    (tmp_path / "cell.yaml").write_text("{}")
    protocol = write_protocol(tmp_path, policies=["a", {"name": "b", "weights": "gone.pt"}])
    said = cli("doctor", protocol, "--cell", tmp_path / "cell.yaml")
    assert said.returncode == 2 and "gone.pt cannot be read" in said.stderr
