import socket
import threading
from itertools import pairwise
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from cellconsole.sim.camera import SimCamera
from cellconsole.sim.stage import TRAY_LEFT, TRAY_RIGHT, WIDTH, Stage
from tests.support import until


@pytest.fixture
def stage():
    return Stage()


@pytest.fixture
def camera(stage):
    camera = SimCamera(stage, fps=100)
    camera.start()
    yield camera
    camera.close()


def film(camera, count=1):
    capture = cv2.VideoCapture(camera.url)
    try:
        reads = [capture.read() for _ in range(count)]
    finally:
        capture.release()
    assert all(ok for ok, _ in reads)
    return [frame for _, frame in reads]


def connect(camera):
    client = socket.create_connection(("127.0.0.1", urlsplit(camera.url).port), timeout=30)
    client.sendall(b"GET /stream.mjpg HTTP/1.1\r\n\r\n")
    return client


def refuses(camera):
    try:
        connect(camera).close()
    except ConnectionError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def part_x(frame):
    """Where the yellow pixels are, in the stage's units."""
    columns = np.nonzero(cv2.inRange(frame, (0, 150, 190), (90, 255, 255)))[1]
    assert columns.size >= 4
    return (columns.mean() + 0.5) / frame.shape[1] * WIDTH


@pytest.mark.parametrize("act", ["place", "drop", "miss"])
def test_only_place_ends_in_the_tray_even_in_a_terminal_preview(stage, camera, act):
    stage.reset(3, 0)
    stage.play(act, 0)
    [frame] = film(camera)
    for picture in (frame, cv2.resize(frame, (28, 16), interpolation=cv2.INTER_AREA)):
        assert (TRAY_LEFT < part_x(picture) < TRAY_RIGHT) == (act == "place")


def test_the_spot_follows_from_the_scene(stage):
    spots = []
    for scene in (1, 2, 1):
        stage.play("place", 0)
        stage.reset(scene, 0)
        spots.append(stage.pose().part)
    assert spots[0] == spots[2] != spots[1]


def test_freeze_holds_the_pose_until_the_next_move(stage):
    home = stage.pose()
    stage.play("place", 60)
    until(lambda: stage.pose() != home)
    stage.freeze()
    assert stage.pose() == stage.pose() != home
    stage.reset(0, 0)
    assert stage.pose() == home


def test_the_lamp_turns_red(stage, camera):
    def shows_red():
        return cv2.inRange(film(camera)[0], (0, 0, 200), (80, 80, 255)).any()

    assert not shows_red()
    stage.lamp(True)
    assert shows_red()


@pytest.mark.parametrize("size", [(160, 90), (333, 251), (1280, 720)])
def test_a_second_view_is_mirrored_at_any_size(stage, size):
    camera = SimCamera(stage, size, view=1)
    camera.start()
    try:
        [frame] = film(camera)
    finally:
        camera.close()
    assert frame.shape == (size[1], size[0], 3)
    assert part_x(frame) == pytest.approx(WIDTH - stage.pose().part[0], abs=0.2)


@pytest.mark.parametrize("fault", [None, "frozen", "black"])
def test_frames_repeat_only_when_frozen(camera, fault):
    camera.fault = fault
    frames = film(camera, 10)
    assert {np.array_equal(a, b) for a, b in pairwise(frames)} == {fault == "frozen"}
    assert (frames[-1].max() < 16) == (fault == "black")


def test_moved_shifts_the_view_by_a_tenth(camera):
    before = part_x(film(camera)[0])
    camera.fault = "moved"
    assert part_x(film(camera)[0]) - before == pytest.approx(WIDTH / 10, abs=0.1)


def test_stall_sends_nothing_until_cleared(camera):
    camera.fault = "stall"
    with connect(camera) as client:
        client.settimeout(0.2)
        with pytest.raises(TimeoutError):
            client.recv(1)
        client.settimeout(30)
        camera.fault = None
        assert client.recv(4) == b"HTTP"


def test_gone_drops_and_refuses_until_cleared(camera):
    with connect(camera) as client:
        assert client.recv(4) == b"HTTP"
        camera.fault = "gone"
        until(lambda: client.recv(1 << 20) == b"")
    assert refuses(camera)
    camera.fault = None
    until(lambda: not refuses(camera))
    assert film(camera)[0].shape == (270, 480, 3)


def test_idle_and_vanished_clients_disturb_nobody(camera, capfd):
    with connect(camera), connect(camera) as vanishing:
        vanishing.recv(1)
        vanishing.close()
        assert len(film(camera, 20)) == 20
    assert capfd.readouterr().err == ""


def test_close_leaves_no_thread_or_socket(stage):
    before = set(threading.enumerate())
    camera = SimCamera(stage)
    camera.start()
    with connect(camera) as client:
        client.recv(1)
        camera.close()
        until(lambda: client.recv(1 << 20) == b"")
    assert refuses(camera)
    assert set(threading.enumerate()) <= before
