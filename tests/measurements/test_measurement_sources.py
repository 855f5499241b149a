"""Where a value comes from: a program's line, a register, a driver and the simulated cell."""

import math
import struct
import sys

import numpy as np
import pytest

from cellconsole import api
from cellconsole.cell.interfaces import Episode
from cellconsole.cell.measure_lines import printed_values
from cellconsole.cell.returned import coerced
from cellconsole.runner.steps import Action, Step
from cellconsole.session.measured import values_of
from cellconsole.spec.profile import shipped_profiles
from tests.manual import run_page
from tests.measurements.measured_sessions import FORCE, PARTS
from tests.rig import ENDLESS, Rig
from tests.sessions import cli, write_protocol
from tests.support import until

PROGRAMS = {"select": "command", "start": "command"}
REGISTERS = """measurements:
  peak_force: {table: holding, address: 60, type: float32}
  parts_placed: {table: holding, address: 62, scale: 0.1}
"""


def programs(code):
    return [
        {"name": name, "slot": at, "command": [sys.executable, "-uc", code, name]}
        for at, name in enumerate("ab", 1)
    ]


def recorded(rig, ticket):
    until(lambda: rig.state.attempts[ticket].measured)
    return values_of(rig.session, rig.state.attempts[ticket])


def with_registers(folder, text=REGISTERS):
    (path := folder / "plc.yaml").write_text(shipped_profiles()["generic-plc"].read_text() + text)
    return {"profile": str(path)}


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("MEASURE peak_force=31.0", {"peak_force": 31}),
        ("12:00:01 INFO MEASURE a=-1e-3, B = 2; c=3", {"a": -0.001, "b": 2, "c": 3}),
        ("MEASURE a=1 a=2", {"a": 2}),
        ("MEASURE a=31,5 b=31N c= d=inf e=4", dict.fromkeys("abcd", math.nan) | {"e": 4}),
        ("lr=3 MEASURED a=1", {}),
    ],
)
def test_a_line(line, values):
    assert printed_values([line]) == pytest.approx(values, nan_ok=True)


def test_a_drivers_odd_value_is_missing_and_costs_no_trial():
    given = {"force": np.float32(2.5), "parts": "many", "width": None, "speed": np.zeros(3)}
    assert coerced("run", Episode("finished", measurements=given)).measurements == {"force": 2.5}
    assert coerced("run", Episode("finished", measurements=None)) == Episode("finished")


@pytest.mark.slow
def test_a_kept_programs_values_go_to_their_own_attempts(tmp_path):
    code = "print('MEASURE parts_placed=99\\nloaded')\nwhile input(): print(open('say').read())"
    lines = {"ready": "loaded", "start_line": "{ticket}", "done": "done", "keep_loaded": True}
    cell = {"drivers": PROGRAMS, "commands": lines}
    with Rig(tmp_path, policies=programs(code), cell=cell, measurements=[FORCE, PARTS]) as rig:
        seen = []
        for say in ("MEASURE peak_force=9\nMEASURE peak_force=1", "nothing", "MEASURE peak_force=3"):
            (tmp_path / "say").write_text(f"{say}\ndone")
            rig.ready()
            rig.press(Action.START)
            seen.append(recorded(rig, rig.score("success")))
    assert seen == [{"peak_force": 1}, {}, {"peak_force": 3}]


@pytest.mark.slow
@pytest.mark.parametrize("starts", ["command", "controller"])
def test_what_was_printed_before_an_abort_is_kept(tmp_path, starts):
    code = (
        "import os, time; print('loaded')\n"
        "while not os.path.exists('go'): time.sleep(0.01)\n"
        "print('MEASURE peak_force=55'); open('said', 'w'); time.sleep(99)"
    )
    lines = {"ready": "loaded"} | ({"start_line": "go", "done": "done"} if starts == "command" else {})
    cell = {"drivers": PROGRAMS | {"start": starts}, "commands": lines, "load_time": 0.5}
    keys = {"controller": {"program": 1}, "cell": cell, "measurements": [FORCE]}
    with Rig(tmp_path, pace=ENDLESS, policies=programs(code), **keys) as rig:
        ticket = rig.ready()
        rig.press(Action.START)
        until(lambda: rig.view.running_since)
        (tmp_path / "go").touch()
        until((tmp_path / "said").exists)
        rig.press(Action.ABORT)
        assert recorded(rig, ticket) == {"peak_force": 55}
        view = until(lambda: rig.view.alert and rig.view)
        assert f"peak_force was past its limit in {ticket}." in view.alert and "55" not in view.alert.replace(
            ticket, ""
        )


def test_a_register_past_its_limit_halts_a_night(tmp_path):
    night = {"cell": {"automatic_reset": "guarded"}, "tasks": [{"name": "tray", "min_seconds": 0}]}
    night |= {"trials_per_task_per_condition": 500, "stopping_rule": "fixed"}
    declared = [FORCE | {"max": 40.2}, PARTS]
    with Rig(tmp_path, controller=with_registers(tmp_path), measurements=declared, **night) as rig:
        holding = rig.sim.plc.memory.holding
        holding[60:63] = *struct.unpack(">2H", struct.pack(">f", 40.2)), 3
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.state.totals.trials >= 2)
        assert recorded(rig, next(iter(rig.state.attempts))) == {"peak_force": 40.2, "parts_placed": 0.3}
        holding[60:62] = struct.unpack(">2H", struct.pack(">f", 41))
        view = until(lambda: rig.view.autoplay is False and rig.view.alert and rig.view)
        last = list(rig.state.attempts.values())[-1]
        assert rig.state.past_limits == [(last.ticket, "peak_force")] and "past its limit" in view.alert
        assert rig.robot.motions[-1].motion == "episode" and rig.robot.motions[-1].trial == last.number


def test_the_simulated_controller_has_the_register_that_the_manual_names(tmp_path):
    text = "measurements: {peak_force: {table: input, address: 40, type: int16, scale: 0.1}}"
    with Rig(tmp_path, controller=with_registers(tmp_path, text), measurements=[FORCE]) as rig:
        first, second = (recorded(rig, rig.trial())["peak_force"] for _ in range(2))
    assert first != second and 20 <= min(first, second) <= max(first, second) <= 35


def test_a_register_that_is_not_there_is_found_before_the_first_trial(tmp_path):
    controller = with_registers(tmp_path, REGISTERS.replace("62", "60000"))
    with Rig(tmp_path, controller=controller, measurements=[FORCE]) as rig:
        assert "measurements cannot be read" in " ".join(until(lambda: rig.view and rig.view.blockers))


def test_doctor_shows_what_each_register_reads(tmp_path):
    with Rig(tmp_path, controller=with_registers(tmp_path), measurements=[PARTS]) as rig:
        rig.close()
        rig.sim.plc.memory.holding[62] = 70
        assert "parts_placed reads 7 now" in str(api.doctor(rig.sim.cell_file).to_dict())


def test_a_missing_value_with_a_limit_is_told_when_its_block_ends_and_no_sooner(tmp_path):
    with Rig(tmp_path, measurements=[FORCE, PARTS]) as rig:

        def faults():
            return [(it["name"], it["detail"]) for it in rig.view.status["devices"] if not it["ok"]]

        rig.trial()
        assert not (rig.view.notice or faults())
        rig.trial()
        assert rig.view.notice.startswith("Not measured in this block: peak_force.")
        assert faults() == [("peak_force", "missing in 1 block")]


def test_a_crash_between_the_file_and_its_event_loses_nothing(tmp_path):
    with Rig(tmp_path, controller=with_registers(tmp_path), measurements=[PARTS]) as rig:
        rig.sim.plc.memory.holding[62] = 70
        ticket = rig.start()
        rig.wait(Step.SCORE)
        rig.close()
        rig.folder.events.write_bytes(b"".join(_before_measured(rig.folder.events.read_bytes())))
        rig.folder.status.unlink()
        rig.open()
        rig.score("success")
        assert (recorded(rig, ticket), rig.state.totals.trials) == ({"parts_placed": 7}, 1)


def _before_measured(log):
    lines = log.splitlines(keepends=True)
    return lines[: next(at for at, line in enumerate(lines) if b'"type":"measured"' in line)]


@pytest.mark.slow
@pytest.mark.parametrize("ask", [False, True])
def test_simulate_rehearses_it_as_the_endpoint(tmp_path, ask):
    declared = [PARTS | {"ask": ask}, FORCE, {"name": "gap", "min": -2, "max": -1}]
    protocol = write_protocol(tmp_path, measurements=declared, endpoint={"measurement": "parts_placed"})
    flags = "--rates", "1,1", "--seed", "1", "--measure", "parts_placed=3,6"
    cli("simulate", protocol, "--session", tmp_path / "session", *flags, check=True)
    opened = api.open_session(tmp_path / "session")
    assert opened.gate(unblind_by="qa", allow_simulated=True)
    medians = [policy.median for policy in opened.results().measurements[0].policies]
    assert medians == pytest.approx([3, 6], rel=0.2)


@pytest.mark.parametrize(("flag", "said"), [("force=1,2", "'peak_force'"), ("peak_force=1", "2 numbers")])
def test_simulate_refuses_a_value_that_it_cannot_use(tmp_path, flag, said):
    done = cli("simulate", write_protocol(tmp_path, measurements=[FORCE]), "--measure", flag)
    assert done.returncode == 2 and said in done.stderr


@pytest.mark.slow
def test_the_manual(tmp_path):
    assert "The peak_force of candidate was past its limit" in run_page("how-to/record-forces.md", tmp_path)
