"""What `plan` and `doctor` say beforehand of limits and attachments."""

import pytest
from scipy.stats import binom

from cellconsole import api
from cellconsole.pages.markdown import as_markdown
from tests.measurements.measured_sessions import FORCE, PARTS
from tests.sessions import write_protocol

ALONE = {"policies": ["candidate"], "trials_per_task_per_condition": 30}


@pytest.mark.parametrize("allowed", [0, 2])
def test_the_plan_says_how_often_a_limit_would_block(tmp_path, allowed):
    safety = {"allow": {"measurement_limit": allowed}} if allowed else {}
    plan = api.plan(write_protocol(tmp_path, measurements=[FORCE, PARTS], safety=safety, **ALONE))
    assert (plan.limits.measurements, plan.limits.trials, plan.limits.allowed) == (
        ["peak_force"],
        30,
        allowed,
    )
    for rate, chance in plan.limits.chance_to_block:
        assert chance == pytest.approx(1 - sum(binom.pmf(seen, 30, rate) for seen in range(allowed + 1)))
    assert "must be at most 40 N" in as_markdown(plan.document)


def test_a_measurement_with_no_limit_adds_nothing_to_the_plan(tmp_path):
    assert api.plan(write_protocol(tmp_path, measurements=[PARTS], **ALONE)).limits is None


@pytest.mark.parametrize(
    ("argument", "measurements", "needs"),
    [
        ("--quiet", [], "at most 0.1 MB"),
        ("{attachments}/arm.csv", [], "about 680.1 MB"),
        ("--quiet", [FORCE | {"trace": {"column": "force", "take": "max"}}], "about 680.1 MB"),
    ],
)
def test_doctor_asks_for_room_for_attachments(tmp_path, argument, measurements, needs):
    keys = {"policies": [{"name": "candidate", "command": ["true", argument]}], "measurements": measurements}
    protocol = write_protocol(tmp_path, tasks=[{"name": "tray", "time_limit": 58}], **ALONE | keys)
    (cell := tmp_path / "cell.yaml").write_text("drivers: {select: command, start: command}")
    assert needs in api.doctor(cell, protocol).to_dict()["devices"][-1]["findings"][1]
