"""Whatever a file holds or a device answers, the outcome is a result or a clear error.

A damaged cell file is never connected to: only files whose addresses are the test's own are.
"""

import json
import random
import socket
import struct
from contextlib import closing, suppress
from threading import Event, Thread

import pytest
from ruamel.yaml import YAML

from cellconsole.cell.assembly import assemble
from cellconsole.cell.interfaces import DeviceError, Episode
from cellconsole.cell.modbus import ModbusLink
from cellconsole.spec.cellfile import Controller
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from tests.cell import boards
from tests.cell import wirings as w
from tests.cell.orders import SECRETS
from tests.cell.rig import DEVICES
from tests.sessions import write_protocol

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
]

ODD = [None, True, False, 0, -1, 1, 15, 255, 65535, 65536, 40001, 10**30, 0.5, 1e308, "", " ", "none", "\0"]
ODD += [
    "{",
    "{x}",
    "{seq}",
    "*[",
    "é" * 300,
    "a..b",
    "x://",
    "socket://",
    "float32",
    "int32",
    "coil",
    "input",
]
ODD += ["command", "manual", "openpi", "fixtures", "bits", "reference", [], {}, [[]], [None], [1], {1: 2}]
SCRAPS = [
    b"\t",
    b":",
    b"- ",
    b"&a ",
    b"*a",
    b"!!set ",
    b"<<: ",
    b"\xff",
    b"\0",
    b"\r",
    b"---\n",
    b'"',
    b".nan",
]
FULL_CELL = {
    "controller": {
        "profile": "generic-plc",
        "host": "127.0.0.1",
        "port": 1,
        "base": 0,
        "unit": 1,
        "poll": 0.1,
    },
    "fixtures": [
        {"name": "a", "profile": "grbl", "port": "socket://127.0.0.1:1", "reset": w.STAGE_MOVES},
        {"name": "b", "profile": "lcus-relay", "usb": {"vid": 1, "pid": 2}, "channel": 2, "pulse": 1},
    ],
    "cameras": [{"name": "c", "source": 0, "fps": 30}],
    "automatic_reset": "guarded",
}
PROFILES = {"generic-plc": w.sequence, "universal-robots": w.sequence, "generic-plc-bits": w.bits}
PROFILES |= {"line-fixture": w.line_fixture, "grbl": w.grbl}
PROFILES |= {"lcus-relay": w.frame_relay, "waveshare-relay": w.modbus_relay}


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged(keys, draw):
    """One key changed or removed. JSON is YAML."""
    keys = json.loads(json.dumps(keys))
    parent, key = draw.choice(list(places(keys)))
    if draw.random() < 0.15:
        del parent[key]
    else:
        parent[key] = draw.choice(ODD)
    return json.dumps(keys).encode()


def garbled(data, draw, scraps=()):
    at, scrap = (
        draw.randrange(len(data) + 1),
        draw.choice([*scraps, draw.randbytes(draw.choice([1, 2, 300]))]),
    )
    return draw.choice(
        [data[:at], data[:at] + scrap + data[at:], data[:at] + scrap[:1] + data[at + 1 :], data * 2, scrap]
    )


def loaded(path):
    try:
        return load_wiring(path)
    except InputError as error:
        assert all(line.startswith(str(path.parent)) for line in str(error).splitlines()[:1]), error
        return None


def attempt(cell, order, motion):
    """One motion, ended from outside if it lasts. Gives what came of it."""
    halt, over = Event(), Event()
    Thread(target=lambda: over.wait(0.15) or halt.set()).start()
    try:
        receipt = cell.reserve(motion)
        if motion == "reset":
            return cell.reset(order, receipt, halt)
        cell.select(order, halt)
        episode = cell.run(order, receipt, halt, lambda at=None: None)
        assert isinstance(episode, Episode)
        return cell.settle(motion, receipt) if episode.ending == "interrupted" else episode
    except DeviceError as error:
        assert error.problem.message and error.problem.remedy
        return error.problem
    finally:
        over.set()


def test_cell_files(rig):
    draw, path, accepted = random.Random(1), rig.folder / "cell.yaml", 0
    protocol = load_plan(write_protocol(rig.folder)).protocol
    texts = [each.read_bytes() for each in sorted((DEVICES / "cells").glob("*.yaml"))]
    texts = [each for each in texts if b"\nsettings:" not in each]  # Those drivers need their extras.
    cells = [YAML(typ="safe").load(text) for text in texts] + [FULL_CELL] * 4
    for turn in range(300):
        path.write_bytes(
            damaged(draw.choice(cells), draw) if turn % 3 else garbled(draw.choice(texts), draw, SCRAPS)
        )
        if wiring := loaded(path):
            accepted += 1
            assemble(wiring, protocol.policies, rig.sealed, len).close()
            with suppress(InputError):
                wiring.check_protocol(protocol)
    assert 30 < accepted < 270


@pytest.mark.parametrize("name", PROFILES)
def test_profiles(rig, name):
    draw, text, used = random.Random(name), (DEVICES / f"{name}.yaml").read_bytes(), 0
    on_port = "plc" not in name and "robots" not in name
    keys = PROFILES[name](rig, timeout=0.02, **{"boot_time": 0} if on_port else {"patience": 0.1})
    (keys["fixtures"][0] if on_port else keys["controller"])["profile"] = "mine.yaml"
    path, profile = rig.write(keys), YAML(typ="safe").load(text)
    del profile["description"], profile["tested_against"]
    for turn in range(60):
        (rig.folder / "mine.yaml").write_bytes(
            damaged(profile, draw) if turn % 6 else garbled(text, draw, SCRAPS)
        )
        if loaded(path) and (used := used + 1) <= 6:
            with closing(rig.open()) as cell:
                rig.pool.submit(cell.connect).result(20)
                rig.pool.submit(attempt, cell, rig.order(), "reset" if on_port else "episode").result(20)
    assert 0 < used < 60


def garbling_server(rig, draw, share):
    """Stands between the driver and the simulated controller, and spoils a share of the replies."""
    listener = rig.enter_context(socket.create_server(("127.0.0.1", 0)))
    rig.callback(listener.shutdown, socket.SHUT_RDWR)

    def relay(peer):
        with peer, socket.create_connection(("127.0.0.1", rig.plc.port)) as plc:
            while request := peer.recv(300):
                plc.sendall(request)
                if (reply := plc.recv(300)) and draw.random() < share:
                    body = garbled(reply[7:], draw)
                    framed = reply[:4] + struct.pack(">H", len(body) + 1) + reply[6:7] + body
                    reply = draw.choice([framed, framed, garbled(reply, draw)])
                peer.sendall(reply)

    def serve():
        with suppress(OSError):
            while peer := listener.accept()[0]:
                with suppress(OSError):
                    relay(peer)

    Thread(target=serve, daemon=True).start()
    return listener.getsockname()[1]


class Echo(boards.Waveshare):
    def answer(self, request):
        body = super().answer(request)[:-2]
        return self.draw.choice(
            [boards.with_crc(garbled(body, self.draw)), garbled(boards.with_crc(body), self.draw)]
        )


@pytest.mark.parametrize("medium", ["tcp", "rtu"])
def test_modbus_replies(rig, medium):
    draw, refused = random.Random(medium), 0
    if medium == "tcp":
        rig.controller("generic-plc")
        keys = {"host": "127.0.0.1", "port": garbling_server(rig, draw, 1)}
    else:
        keys = {"port": rig.fixture(Echo, "")["fixtures"][0]["port"]}
        rig.board.draw = draw
    link = ModbusLink("board", Controller(profile="", timeout=0.01, **keys), 1, 115200, len)
    calls = [lambda: len(link.read("coil", 0, 3)) == 3, lambda: not link.write_coil(9, 0xFF00)]
    if medium == "tcp":
        calls += [
            lambda: len(link.read("holding", 16, 16)) == 16,
            lambda: not link.write_registers(50, [1, 2]),
        ]
    with closing(link):
        for _ in range(400 if medium == "tcp" else 80):
            try:
                link.is_open or link.open()
                assert rig.pool.submit(draw.choice(calls)).result(20)
            except DeviceError:
                refused += 1
    assert refused > 40


@pytest.mark.parametrize("wiring", [w.sequence, w.bits])
def test_a_controller_that_talks_nonsense(rig, wiring):
    keys = wiring(rig, timeout=0.02, patience=0.2)
    keys["controller"]["port"] = garbling_server(rig, random.Random(2), 0.1)
    cell, said = rig.open(keys), []
    for turn in range(20):
        said += rig.pool.submit(cell.connect).result(20)
        before = len(rig.episodes())
        said.append(rig.pool.submit(attempt, cell, rig.order(turn % 2), "episode").result(20))
        assert len(rig.episodes()) <= before + 1
    assert rig.episodes() and not [secret for secret in SECRETS if secret in repr(said).lower()]


@pytest.mark.parametrize(
    ("board", "profile"), [(boards.Nest, "line-fixture"), (boards.Grbl, "grbl"), (boards.Lcus, "lcus-relay")]
)
def test_a_fixture_that_talks_nonsense(rig, board, profile):
    draw, scraps = (
        random.Random(profile),
        [b"\r\n", b"ERR\n", b"READY\n", b"Grbl 1\n", b"\x1b[2J", b"x" * 3000],
    )

    class Noisy(board):
        def answer(self, request):
            reply, self.held = super().answer(request), False
            return garbled(reply, draw, scraps) if draw.random() < 0.4 else reply

    moves = {"reset": w.STAGE_MOVES} if board is boards.Grbl else {}
    cell = rig.open(rig.fixture(Noisy, profile, timeout=0.05, boot_time=0, pulse=0.1, **moves))
    for turn in range(1, 16):
        said = [*rig.pool.submit(cell.connect).result(20)]
        said.append(rig.pool.submit(attempt, cell, rig.order(), "reset").result(20))
        assert rig.resets() <= turn and "xxx" not in repr(said)
    assert rig.resets()
