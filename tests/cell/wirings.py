"""Every way to wire a cell. Each takes a rig, sets up the far ends, and gives the cell file's keys."""

import json

from tests.cell import boards
from tests.cell.orders import SLOTS, program
from tests.cell.rig import example
from tests.external.openpi_rig import PolicyServer
from tests.support import free_port

STAGE_MOVES = [
    {"send": "G90 G0 X{x_mm}", "expect": "ok"},
    {"send": "G4 P0.01", "expect": "ok", "timeout": 30},
]


def sequence(rig, **keys):
    return {"controller": rig.controller("generic-plc", **keys)}


def bits(rig, **keys):
    return {"controller": rig.controller("generic-plc-bits", **keys)}


def command(rig):
    drivers = {"select": "command", "start": "command", "reset": "command"}
    return {"drivers": drivers, "commands": {"reset": program(rig.folder, "homer")}}


def lerobot(rig, **commands):
    rig.arguments, keys = ["--interactive", "--return_to_initial_position=false"], example("lerobot")
    return keys | {"load_time": 0, "commands": keys["commands"] | commands}


def kept_loaded(rig):
    return lerobot(rig, keep_loaded=True)


def openpi(rig):
    rig.servers, port = [PolicyServer(name, mark) for mark, name in enumerate(SLOTS)], free_port()
    for server in rig.servers:
        rig.callback(server.crash)
    (rig.folder / "urls").write_text(json.dumps({each.name: each.url for each in rig.servers}))
    client = [each for each in program(rig.folder, "client", str(port), *SLOTS) if each != "-S"]
    return example("openpi") | {"openpi": {"port": port}, "commands": {"episode": client}, "load_time": 0}


def manual(rig):
    rig.attend()
    return example("manual")


def second_person(rig):
    return manual(rig) | {"drivers": {"select": "second_person"}}


def command_in_plc_cell(rig):
    return sequence(rig) | {"drivers": {"select": "command", "start": "command"}}


def kept_loaded_in_bits_cell(rig):
    return kept_loaded(rig) | bits(rig) | {"drivers": {"select": "command", "start": "command"}}


def line_fixture(rig, **keys):
    return rig.fixture(boards.Nest, "line-fixture", **keys)


def grbl(rig, **keys):
    return rig.fixture(boards.Grbl, "grbl", reset=STAGE_MOVES, **keys)


def frame_relay(rig, pulse=0.1, **keys):
    return rig.fixture(boards.Lcus, "lcus-relay", pulse=pulse, **keys)


def modbus_relay(rig, pulse=0.1, **keys):
    return rig.fixture(boards.Waveshare, "waveshare-relay", pulse=pulse, **keys)


WIRED_STARTERS = [
    sequence,
    bits,
    command,
    lerobot,
    kept_loaded,
    openpi,
    command_in_plc_cell,
    kept_loaded_in_bits_cell,
]
STARTERS = [*WIRED_STARTERS, manual, second_person]
FIXTURES = [line_fixture, grbl, frame_relay, modbus_relay]
WIRED_RESETTERS = [sequence, bits, command, *FIXTURES]
