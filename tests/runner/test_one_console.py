"""A cell takes one console, whether or not it has an address, and however its cell file is edited."""

import json
import shutil

import pytest

from cellconsole.api.console_run import locked_session
from cellconsole.session.folder import Folder
from cellconsole.session.locks import Held
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from tests.sessions import write_protocol

COMMANDS = "drivers: {select: command, start: command}\n"


def console(tmp_path, folder, cell):
    (cell_file := tmp_path / f"{folder}.yaml").write_text(cell)
    plan = load_plan(write_protocol(tmp_path))
    return locked_session(Folder(tmp_path / folder), plan, load_wiring(cell_file))


@pytest.mark.parametrize(
    "cell", [COMMANDS, "drivers: {select: openpi}\n", "format: 1\n", COMMANDS + "fleet: {name: east}\n"]
)
def test_a_copy_of_a_session_cannot_run_beside_it(tmp_path, cell):
    with console(tmp_path, "session", cell):
        shutil.copytree(tmp_path / "session", tmp_path / "copy")
        with pytest.raises(Held, match=r"in use by .*session"), console(tmp_path, "copy", cell):
            pass
    with console(tmp_path, "copy", cell):
        pass


def test_an_edited_cell_file_is_the_same_cell_until_it_is_given_a_name(tmp_path):
    with console(tmp_path, "first", COMMANDS):
        with (
            pytest.raises(Held, match=r"fleet\.name"),
            console(tmp_path, "second", COMMANDS + "load_time: 3"),
        ):
            pass
        with console(tmp_path, "second", COMMANDS + "fleet: {name: west}") as second:
            assert second.folder.holds_session


def networked(driver, **settings):
    return json.dumps({"drivers": {"start": driver}, "settings": {driver: settings}})


@pytest.mark.parametrize(
    ("driver", "url", "respelled", "elsewhere"),
    [
        ("ros2", {}, "ws://localhost:9090/", "ws://127.0.0.1:9091"),
        ("ros2", {"url": "wss://127.0.0.1"}, "wss://127.0.0.1:443", "ws://127.0.0.1"),
        ("opcua", {"url": "opc.tcp://127.0.0.1:4840"}, "opc.tcp://LOCALHOST/plc", "opc.tcp://127.0.0.2"),
    ],
)
def test_the_lock_follows_the_address_whatever_else_is_edited(tmp_path, driver, url, respelled, elsewhere):
    with console(tmp_path, "first", networked(driver, **url)):
        for edited in (url | {"timeout": 2}, {"url": respelled}):
            with (
                pytest.raises(Held, match="The cell at"),
                console(tmp_path, "copy", networked(driver, **edited)),
            ):
                pass
        with console(tmp_path, "other", networked(driver, url=elsewhere)) as other:
            assert other.folder.holds_session


def test_a_driver_whose_address_is_unknown_counts_as_this_pcs_cell(tmp_path):
    with (
        console(tmp_path, "first", networked("mujoco", camera_port=1)),
        pytest.raises(Held, match=r"fleet\.name"),
        console(tmp_path, "copy", networked("mujoco", camera_port=2)),
    ):
        pass
