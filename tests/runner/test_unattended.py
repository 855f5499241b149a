"""Running with nobody at the keys: when it halts, and which successes it leaves to a person."""

import sys

import pytest

from cellconsole import api
from cellconsole.api.fleet import Joining
from cellconsole.runner.commands import Press, TakeBack
from cellconsole.runner.steps import Action, Step
from cellconsole.tui.keys import Keymap
from cellconsole.tui.prompts import prompt
from tests.rig import Rig
from tests.sessions import cli, write_protocol
from tests.support import until

GUARDED = {"automatic_reset": "guarded"}
TRAY = {"name": "tray", "min_seconds": 0}
AT_ONCE = "print('loaded'); input(); print('ok'); input()"


def amend(rig, tmp_path, **keys):
    api.open_session(rig.folder.path).amend(write_protocol(tmp_path, **keys), by="engineer", reason="parts")


def test_an_amendment_from_another_shell_does_not_set_the_robot_moving(tmp_path):
    study = {"trials_per_task_per_condition": 500, "stopping_rule": "fixed"}
    with Rig(tmp_path, cell=GUARDED, tasks=[TRAY], **study) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.episodes)
        amend(rig, tmp_path, tasks=[TRAY | {"deferred": True}], **study)
        rig.wait(Step.FAULT)
        motions = len(rig.robot.motions)
        amend(rig, tmp_path, tasks=[TRAY], **study)
        until(lambda: rig.view.step is not Step.FAULT)
        rig.send(TakeBack(0))  # It is answered only after whatever the amendment led to.
        assert (rig.view.step, rig.view.autoplay, len(rig.robot.motions)) == (Step.RESET, False, motions)
        rig.go_on()
        until(lambda: len(rig.robot.motions) > motions)


@pytest.mark.slow
def test_nor_does_an_amendment_of_a_fleet(tmp_path):
    study, url = {"trials_per_task_per_condition": 500, "stopping_rule": "fixed"}, str(tmp_path / "fleet.db")

    def amend_fleet(task):
        protocol = write_protocol(tmp_path, tasks=[task], **study)
        cli(
            "fleet",
            "amend",
            protocol,
            "--db",
            url,
            "--by",
            "engineer",
            "--reason",
            "parts",
            "--yes",
            check=True,
        )

    cli("fleet", "create", write_protocol(tmp_path, tasks=[TRAY], **study), "--db", url, check=True)
    with Rig(tmp_path, cell=GUARDED, joining=Joining.of(url, None, None), tasks=[TRAY], **study) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: len(rig.state.completed) > 1)  # So it went on after waiting for a lease.
        amend_fleet(TRAY | {"deferred": True})
        until(lambda: "No block that this cell can run" in (rig.view.waiting or ""))
        motions = len(rig.robot.motions)
        amend_fleet(TRAY)
        until(lambda: rig.view.step is not Step.WAIT)
        rig.send(TakeBack(0))
        assert (rig.view.step, rig.view.autoplay, len(rig.robot.motions)) == (Step.RESET, False, motions)


def test_a_prompt_that_a_driver_takes_back_starts_no_episode(tmp_path):
    cell = GUARDED | {"drivers": {"select": "manual"}}
    with Rig(tmp_path, cell=cell, controller={"program": 1}, tasks=[TRAY]) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        rig.wait(Step.MANUAL)
        rig.press(Action.CONFIRM)
        until(lambda: rig.state.totals.trials == 1)
        rig.wait(Step.MANUAL)
        rig.runner._cell.acknowledge()
        until(lambda: not rig.view.autoplay or len(rig.episodes) > 1)
        assert (rig.wait(Step.START).autoplay, len(rig.episodes)) == (False, 1)


def test_a_cell_whose_policies_a_second_person_loads_cannot_run_unattended(tmp_path):
    cell = GUARDED | {"drivers": {"select": "second_person"}}
    with Rig(tmp_path, cell=cell, controller={"program": 1}) as rig:
        assert rig.wait(Step.RESET).autoplay is None
        assert rig.send(Press(Action.AUTOPLAY)) == "This session cannot run by itself."


@pytest.mark.slow
def test_by_default_a_success_in_under_a_second_waits_for_a_person(tmp_path):
    policies = [{"name": name, "command": [sys.executable, "-c", AT_ONCE, name]} for name in ("old", "new")]
    lines = {"ready": "loaded", "start_line": "go", "success": "ok", "failure": "failed"}
    cell = GUARDED | {"drivers": {"select": "command", "start": "command"}, "commands": lines}
    with Rig(tmp_path, cell=cell, policies=policies) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.view.needs_person or rig.state.totals.trials)
        assert (rig.view.step, rig.state.totals.trials) == (Step.SCORE, 0)
        assert "under the 1 s" in prompt(rig.view, Keymap()).detail
        assert "under the 1 s" in rig.view.status["alert"]
        rig.score("failure")
        until(lambda: len(rig.state.attempts) == 2 and rig.view.needs_person)


def test_a_task_sets_its_own_soonest_success(tmp_path):
    with Rig(tmp_path, tasks=[TRAY | {"min_seconds": 30}], cell=GUARDED) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        view = until(lambda: rig.view.needs_person and rig.view)
        assert (view.step, rig.state.totals.trials) == (Step.SCORE, 0)
        assert "under the 30 s" in view.status["alert"]


def test_an_operator_who_scores_by_hand_is_not_told_of_the_signal(tmp_path):
    with Rig(tmp_path, cell=GUARDED) as rig:
        rig.start()
        view = rig.wait(Step.SCORE)
        assert (view.signal, prompt(view, Keymap()).detail, view.status["alert"]) == (True, "", None)
