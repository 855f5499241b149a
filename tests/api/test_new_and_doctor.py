"""`new` and `doctor` from Python, and the `commands` study that they start."""

import json
import sys

import pytest

from cellconsole.api.console_run import ConsoleRun, locked_session
from cellconsole.api.examining import doctor
from cellconsole.api.starting import new
from cellconsole.runner.commands import Press
from cellconsole.runner.steps import Action, Step
from cellconsole.session.folder import Folder
from cellconsole.spec.plan import load_plan
from cellconsole.spec.protocol import Policy
from cellconsole.spec.redacted import same_policies
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from tests.sessions import cli, write_protocol
from tests.support import until


def warnings(found):
    return [warning for device in found.devices for warning in device.warnings]


def edit(path, old, replacement):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, replacement))


def test_both_print_nothing_and_the_commands_template_passes_from_any_folder(tmp_path, capfd):
    written = new(tmp_path / "study", cell="commands", policies=["a", "b"], trials=3)
    assert [path.name for path in written] == ["protocol.yaml", "rubric.md", "cell.yaml", "rollout.py"]
    found = doctor(written[2], written[0], session=tmp_path)
    assert (bool(found), warnings(found), tuple(capfd.readouterr())) == (True, [], ("", ""))
    assert "load times" not in str(found.notes)
    (tmp_path / "study" / "rollout.py").unlink()
    assert "The script rollout.py is not found" in warnings(doctor(written[2], written[0]))[0]


@pytest.mark.slow
def test_the_command_prints_what_the_function_gives(tmp_path):
    protocol, _, cell = new(tmp_path, cell="manual")
    printed = json.loads(cli("doctor", protocol, "--cell", cell, "--json").stdout)
    found = json.loads(json.dumps(doctor(cell, protocol).to_dict()))
    for each in (printed, found):
        each["devices"][-1]["findings"].pop(0)  # The free space.
    assert printed == found and list(found) == ["ok", "simulated", "devices", "notes", "ports"]


def test_a_program_of_ones_own_is_neither_written_over_nor_taken_for_the_template(tmp_path):
    (tmp_path / "rollout.py").write_text("mine")
    with pytest.raises(InputError, match=r"rollout\.py exists already"):
        new(tmp_path, cell="commands")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
@pytest.mark.parametrize("waits", [True, False])
def test_the_template_loads_before_the_start_key_or_the_record_says_that_it_did_not(tmp_path, waits):
    protocol, _, cell, rollout = new(tmp_path / "study", cell="commands")
    edit(protocol, "warm_up: 1", "warm_up: 0")
    edit(rollout, "time.sleep(2)", "pass")
    edit(rollout, "    return checkpoint", "    open('loaded', 'a').close()")
    edit(cell, "# load_during_reset: true", "load_during_reset: true")
    if not waits:
        cell.write_text("drivers: {select: command, start: command}")
        edit(rollout, "in sys.stdin", "in ['start']")
    wiring = load_wiring(cell)
    with (
        locked_session(Folder(tmp_path / "s"), load_plan(protocol), wiring) as session,
        ConsoleRun(session, wiring).runner as runner,
    ):

        def at(step):
            return until(lambda: runner.view and runner.view.step is step)

        at(Step.START)
        assert (tmp_path / "study" / "loaded").exists() == waits
        runner.send(Press(Action.START))
        at(Step.SCORE)
        assert (session.state.current.episode.ending, session.state.load_times_showed) == (
            "finished",
            not waits,
        )
    copy = new(tmp_path / "next", source=tmp_path / "s")
    assert warnings(doctor(tmp_path / "next" / "cell.yaml", copy[0])) == []


@pytest.mark.parametrize(
    ("second", "said"),
    [({}, "with the same weights"), ({"sha256": "1" * 64}, "same command"), ({"env": {"SEED": 1}}, None)],
)
def test_doctor_warns_of_two_policies_that_are_one(tmp_path, second, said):
    (tmp_path / "cell.yaml").write_text("drivers: {select: command, start: command}")
    policy = {"command": [sys.executable, "-V"], "sha256": "0" * 64}
    protocol = write_protocol(tmp_path, policies=[{"name": "a"} | policy, {"name": "b"} | policy | second])
    found = doctor(tmp_path / "cell.yaml", protocol)
    assert found.ok and [said in warning for warning in warnings(found)] == [True] * bool(said)


def test_policies_are_the_same_only_where_the_protocol_shows_it():
    def same(a, b):
        return same_policies([Policy(name="a", **a), Policy(name="b", **b)]) == [("a", "b")]

    hashed = {"sha256": "0" * 64}
    assert same({"slot": 0}, {"slot": 0}) and same(hashed, hashed)
    assert same({"command": ["x", "y"], "checkpoint": "old"}, {"command": ["x", "y"], "checkpoint": "new"})
    assert not (same({}, {}) or same(hashed | {"slot": 1}, hashed | {"slot": 2}))
    assert not same(hashed | {"settings": "fast"}, hashed | {"settings": "slow"})


@pytest.mark.slow
def test_independent_grading_needs_a_camera_on_a_real_cell(tmp_path):
    protocol, _, cell = new(tmp_path, cell="manual", grader="independent")
    with pytest.raises(InputError, match="no camera"):
        doctor(cell, protocol)
    refused = cli("run", protocol, "--cell", cell, "--session", tmp_path / "s")
    assert (refused.returncode, "no camera" in refused.stderr, (tmp_path / "s").exists()) == (2, True, False)
    cell.write_text("simulated: true")
    assert doctor(cell, protocol)
