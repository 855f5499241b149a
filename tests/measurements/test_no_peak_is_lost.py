"""A value past its limit reaches the gate through a crash, a later line or a warm-up, or its loss does."""

import json
import shutil
import struct
from contextlib import closing
from threading import Event

import pytest

from cellconsole import api
from cellconsole.cell.assembly import assemble
from cellconsole.cell.interfaces import Order
from cellconsole.cell.measure_lines import PrintedValues
from cellconsole.runner.steps import Action, Step
from cellconsole.session.measured import record_measurements, values_of
from cellconsole.spec.measurements import Measurement
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import load_wiring
from tests.measurements.measured_sessions import FORCE, PARTS, is_candidate, play_measured, unblinded
from tests.measurements.test_measured_results import VOID, blocking
from tests.measurements.test_measurement_sources import PROGRAMS, programs, recorded, with_registers
from tests.rig import ENDLESS, Rig
from tests.sessions import new_session, write_protocol
from tests.support import until

pytestmark = pytest.mark.usefixtures("unsynced")
DECLARED = (Measurement(name="Force", min=0, max=40),)
ORDER = Order("T", 1, 1, "tray", "", {}, {}, 9, Policy(name="a"), _measurements=DECLARED)


def crash_and_resume(rig):
    """Open a console on the session's folder as it is now, as a kill would leave it."""
    image = shutil.copytree(rig.folder.path, rig.folder.path.with_name("image"))
    rig.close()
    shutil.rmtree(rig.folder.path)
    image.rename(rig.folder.path)
    rig.open()


def push(rig, force):
    rig.sim.plc.memory.holding[60:62] = struct.unpack(">2H", struct.pack(">f", force))


@pytest.mark.slow
def test_a_register_is_read_when_a_crashed_console_resumes(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, controller=with_registers(tmp_path), measurements=[FORCE]) as rig:
        ticket = rig.start()
        push(rig, 65)
        crash_and_resume(rig)
        assert recorded(rig, ticket) == {"peak_force": 65}
        assert "peak_force was past its limit" in rig.wait(Step.CONFIRM).alert
        assert rig.state.attempts[ticket].void


@pytest.mark.slow
def test_a_controller_that_restarted_gives_a_missing_value_and_not_zero(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, controller=with_registers(tmp_path), measurements=[FORCE]) as rig:
        ticket = rig.start()
        push(rig, 65)
        rig.inject("reboot")
        assert recorded(rig, ticket) == {}


@pytest.mark.slow
def test_a_printed_peak_outlasts_a_crash(tmp_path):
    code = "print('loaded'); input(); print('MEASURE peak_force=55 parts_placed=1'); input()"
    cell = {"drivers": PROGRAMS, "commands": {"ready": "loaded", "start_line": "go"}, "load_time": 0.5}
    with Rig(tmp_path, policies=programs(code), cell=cell, measurements=[FORCE, PARTS]) as rig:
        ticket = rig.ready()
        rig.press(Action.START)
        until(rig.folder.measured_values(ticket, "episode").exists)
        crash_and_resume(rig)
        assert recorded(rig, ticket) == {"peak_force": 55}
        assert rig.state.past_limits == [(ticket, "peak_force")]


@pytest.mark.slow
def test_an_episode_program_does_not_inherit_the_values_of_the_attempt_before(tmp_path):
    say, cell = tmp_path / "say", tmp_path / "cell.yaml"
    drivers = {"select": "manual", "start": "command", "reset": "manual", "safety": "manual"}
    cell.write_text(json.dumps({"drivers": drivers, "commands": {"episode": ["cat", str(say)]}}))
    seen = []
    with closing(assemble(load_wiring(cell), (), tmp_path, print)) as wired:
        for line in ("MEASURE force=9", "nothing"):
            say.write_text(f"{line}\n")
            wired.run(ORDER, wired.reserve("episode"), Event(), lambda at=None: None)
            seen.append(wired.measurements())
    assert seen == [{"force": 9}, {}]


@pytest.mark.parametrize(
    ("printed", "stands"),
    [("9 20 15", 15), ("55 20", 55), ("55 nan", 55), ("55 70 60", 70), ("20 nan", None), ("45 -9 20", -9)],
)
def test_a_later_line_does_not_hide_a_value_past_its_limit(printed, stands):
    heard = PrintedValues(ORDER)
    heard.hear(f"MEASURE force={value}" for value in printed.split())
    assert heard.values.get("force") == stands


def test_a_trace_does_not_hide_a_printed_value_past_its_limit(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE | {"trace": {"column": "force", "take": "max"}}])
    play_measured(session, lambda order: {"peak_force": 55}, most=1)
    (attempt,) = session.state.attempts.values()
    record_measurements(session, attempt.ticket, "trace", {"peak_force": 20})
    assert values_of(session, attempt) == {"peak_force": 55}


def test_a_void_attempt_with_no_value_blocks(tmp_path):
    session = new_session(tmp_path, measurements=[FORCE], stopping_rule="fixed")
    voided = []

    def judge(order):
        if is_candidate(order) and not voided:
            voided.append(order.ticket)
            return VOID
        return is_candidate(order)

    play_measured(session, lambda order: {} if order.ticket in voided else {"peak_force": 9}, judge)
    (found,) = (found for found in unblinded(session).results().doubts if "peak_force" in found.text)
    assert found.kind == "not_measured" and "missing in 1 attempt" in found.text


@pytest.mark.parametrize(("force", "kinds"), [(39, []), (80, ["past_limit"])])
def test_a_warm_up_counts_only_if_it_is_past_the_limit(tmp_path, force, kinds):
    session = new_session(tmp_path, measurements=[FORCE], warm_up=1)

    def values(order):
        return {"peak_force": 9 if session.state.attempts[order.ticket].run else force}

    play_measured(session, values, lambda order: is_candidate(order) or not session.state.runs)
    found = blocking(opened := unblinded(session))
    assert [one.kind for one in found] == kinds and all(
        "1 in practice or a warm-up" in one.text for one in found
    )
    assert opened.results().measurements[0].policies[1].worst == (80 if kinds else 9)


@pytest.mark.parametrize(
    ("declared", "kinds"), [(FORCE, ["not_measured"]), ({"name": "drops", "max": 1}, [])]
)
def test_a_force_that_is_always_zero_was_not_measured(tmp_path, declared, kinds):
    play_measured(
        session := new_session(tmp_path, measurements=[declared]), lambda order: {declared["name"]: 0}
    )
    assert [found.kind for found in blocking(unblinded(session))] == kinds


@pytest.mark.parametrize(
    ("limits", "value", "kinds"),
    [({}, -95, ["not_measured"]), ({}, -40, []), ({"min": -100}, -95, [])],
)
def test_a_force_that_reads_negative_does_not_slip_under_its_limit(tmp_path, limits, value, kinds):
    declared = {"name": "force", "unit": "N", "max": 40} | limits
    play_measured(session := new_session(tmp_path, measurements=[declared]), lambda order: {"force": value})
    assert [found.kind for found in blocking(unblinded(session))] == kinds


@pytest.mark.slow
def test_doctor_warns_of_a_measurement_that_nothing_gives(tmp_path):
    with Rig(tmp_path, controller=with_registers(tmp_path)) as rig:
        rig.close()
        declared = [FORCE, {"name": "torque", "max": 3}, {"name": "scratches", "ask": True}]
        found = api.doctor(rig.sim.cell_file, write_protocol(tmp_path / "other", measurements=declared))
    (warning,) = (text for part in found.devices for text in part.warnings if "Nothing in this cell" in text)
    assert "gives torque" in warning
