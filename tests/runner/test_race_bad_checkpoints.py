"""A race on the real runner goes on past checkpoints that crash, will not load, or change on the disk."""

import pytest

from cellconsole import api
from cellconsole.runner.steps import Action, Step
from tests.rig import Rig
from tests.runner.test_race_faults import DRIVERS, LINES, program
from tests.support import until

pytestmark = pytest.mark.slow
CELL = {"drivers": DRIVERS, "commands": LINES, "automatic_reset": "guarded"}
SHORT = {"tasks": [{"name": "tray", "min_seconds": 0}], "trials_per_task_per_condition": 1}
FIELD = {"prod": "lost", "ck1": "lost", "ck2": "won", "ck3": "lost"}


def with_weights(folder):
    for name in FIELD:
        (folder / name).write_text(name)
    return [program(name, says) | {"weights": name} for name, says in FIELD.items()]


def by_itself(rig):
    """Run unattended to the end, with no halt, and give how each candidate left."""
    rig.press(Action.AUTOPLAY, Step.RESET)
    assert rig.wait(Step.STOP, Step.CONFIRM, Step.FAULT).step is Step.STOP, rig.view.alert
    return rig.folder.path


def exits(folder):
    opened = api.open_session(folder)
    opened.unblind(by="qa", reason="finished")
    assert not api.verify(folder).problems
    return {entry.name: entry.left for entry in opened.results().race.ranking}


def test_a_candidate_that_crashes_in_its_warm_up_holds_nobody_up(tmp_path):
    policies = [program("prod", "lost"), program("ck1", "oops && exit 1"), program("ck2", "won")]
    with Rig(tmp_path, cell=CELL, policies=policies, race={"trials": 4}, warm_up=1, **SHORT) as rig:
        folder = by_itself(rig)
    assert exits(folder) == {"ck2": None, "ck1": "trailed"}


def test_failed_loads_are_not_in_a_row_if_another_candidate_ran_between_them(tmp_path):
    policies = [program("prod", "lost"), program("ck1", None), program("ck2", "won"), program("ck3", None)]
    cell = CELL | {"halt_after_policy_faults": 2}
    # Under this secret, the warm-up of ck2 comes between the other two.
    keys = {"race": {"trials": 6}, "warm_up": 1, "secret": b"b"}
    with Rig(tmp_path, cell=cell, policies=policies, **keys, **SHORT) as rig:
        folder = by_itself(rig)
        assert [attempt.moved for attempt in rig.state.attempts.values()][:3] == [False, True, False]
    assert exits(folder) == {"ck2": None, "ck1": "would_not_load", "ck3": "would_not_load"}


@pytest.mark.parametrize("swapped", [False, True], ids=["deleted", "swapped"])
def test_a_candidate_whose_weights_change_leaves_and_never_runs_on_them(tmp_path, swapped):
    with Rig(tmp_path, cell=CELL, policies=with_weights(tmp_path), race={"trials": 6}, **SHORT) as rig:
        rig.wait(Step.RESET)
        (tmp_path / "ck2").write_text("other") if swapped else (tmp_path / "ck2").unlink()
        rig.close()
        rig.open()
        folder = by_itself(rig)
        assert rig.state.totals.successes == 0
    assert exits(folder)["ck2"] == "would_not_load"


def test_one_that_is_taken_out_is_no_longer_counted_as_still_in(tmp_path):
    policies = [program("prod", "lost"), program("ck1", None), program("ck2", "won"), program("ck3", "won")]
    keys = {"race": {"trials": 6}, "warm_up": 1, "secret": b"b"}  # The warm-up of ck1 comes first.
    with Rig(tmp_path, cell=CELL, policies=policies, **keys, **SHORT) as rig:
        rig.press(Action.RESET, Step.RESET)
        rig.press(Action.PUT_OFF, Step.CONFIRM)
        until(lambda: rig.view.status["stage"]["still_in"] == 2)
    assert not api.verify(rig.folder.path).problems


def test_if_every_candidate_s_weights_are_gone_none_leaves(tmp_path):
    with Rig(tmp_path, cell=CELL, policies=with_weights(tmp_path), race={"trials": 6}, **SHORT) as rig:
        rig.wait(Step.RESET)
        for name in FIELD:
            (tmp_path / name).unlink()
        rig.press(Action.AUTOPLAY)
        view = rig.wait(Step.CONFIRM, Step.FAULT)
        assert "weights" in view.alert and not view.may_put_off and len(rig.state.absent) == 1


@pytest.mark.parametrize(
    ("gone", "step"), [("ck1", Step.START), ("ck2", Step.CONFIRM), ("prod", Step.CONFIRM)]
)
def test_the_confirmation_needs_the_weights_of_the_pick_and_the_baseline_alone(tmp_path, gone, step):
    with Rig(tmp_path, policies=slotted(with_weights(tmp_path)), race={"trials": 6}, **SHORT) as rig:
        for _ in range(6):
            rig.start()
            rig.score("success" if rig.episodes[-1].slot == 3 else "failure")
        rig.wait(Step.RESET)
        (tmp_path / gone).unlink()
        rig.press(Action.RESET)
        assert rig.wait(Step.START, Step.CONFIRM).step is step


def slotted(policies):
    return [{"name": it["name"], "weights": it["name"], "slot": at} for at, it in enumerate(policies, 1)]
