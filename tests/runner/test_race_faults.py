"""A race on the real runner, with nobody there, in which one candidate's program will not load."""

import pytest

from cellconsole import api
from cellconsole.runner.steps import Action, Step
from tests.rig import Rig
from tests.support import until
from tests.torture.night import logged

pytestmark = pytest.mark.slow
LINES = {"ready": "loaded", "start_line": "go", "success": "won", "failure": "lost", "reset": ["true"]}
DRIVERS = {"select": "command", "start": "command", "reset": "command"}


def program(name, says):
    script = f'echo loaded; while read line; do [ "$line" = go ] && echo {says}; done' if says else "exit 3"
    return {"name": name, "command": ["sh", "-c", script, name]}


@pytest.mark.parametrize(("warm_up", "keep_loaded"), [(0, False), (1, True)])
def test_a_candidate_that_will_not_load_leaves_and_no_other_is_blamed(tmp_path, warm_up, keep_loaded):
    policies = [program("prod", "lost"), program("ck1", None), program("ck2", "won"), program("ck3", "lost")]
    cell = {
        "drivers": DRIVERS,
        "commands": LINES | {"keep_loaded": keep_loaded},
        "automatic_reset": "guarded",
    }
    keys = {"tasks": [{"name": "tray", "min_seconds": 0}], "trials_per_task_per_condition": 2}
    with Rig(tmp_path, cell=cell, policies=policies, race={"trials": 6}, warm_up=warm_up, **keys) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        rig.wait(Step.STOP)
    opened = api.open_session(rig.folder.path)
    opened.unblind(by="qa", reason="finished")
    race = opened.results().race
    assert (race.pick, race.ranking[-1].name, race.ranking[-1].left) == ("ck2", "ck1", "would_not_load")
    assert [entry.trials for entry in race.ranking] == [2, 2, 0] and not api.verify(rig.folder.path).problems


@pytest.mark.parametrize("keep_loaded", [False, True])
def test_while_no_policy_loads_the_cell_is_at_fault_and_no_candidate_leaves(tmp_path, keep_loaded):
    (broken := tmp_path / "the-gpu-is-full").touch()
    policies = [
        program("prod", "lost"),
        program("ck1", "won"),
        program("ck2", "lost"),
        program("ck3", "lost"),
    ]
    for policy in policies:
        policy["command"][2] = f"[ -e {broken} ] && exit 3; {policy['command'][2]}"
    commands = LINES | {"keep_loaded": keep_loaded}
    cell = {"drivers": DRIVERS, "commands": commands, "automatic_reset": "guarded"}
    keys = {"tasks": [{"name": "tray", "min_seconds": 0}], "trials_per_task_per_condition": 2}
    with Rig(tmp_path, cell=cell, policies=policies, race={"trials": 6}, **keys) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.view.halt or logged(rig, "block_put_off"))
        assert not logged(rig, "block_put_off")
        view = rig.wait(Step.CONFIRM)
        assert "None of them loads" in view.halt and not view.may_put_off
        broken.unlink()
        rig.go_on()
        rig.wait(Step.STOP)
    opened = api.open_session(rig.folder.path)
    opened.unblind(by="qa", reason="finished")
    race = opened.results().race
    assert race.pick == "ck1" and [entry.trials for entry in race.ranking] == [2, 2, 2]
