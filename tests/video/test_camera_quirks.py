"""What real cameras and other systems do differently."""

import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from cellconsole.cell.doctor import size_warnings
from cellconsole.spec.camera import Camera
from cellconsole.video import device_nodes, encode
from cellconsole.video.check import CameraCheck, check_camera
from tests.support import need


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"width": 1280, "height": 720}, "not the 1280x720 asked for"),
        ({"width": 1280}, "Give both"),
        ({}, "its default"),
        ({"width": 640, "height": 480}, None),
    ],
)
def test_the_size_that_came_is_compared(asked, said):
    found = size_warnings(Camera(name="usb", source=0, **asked), CameraCheck(None, 30, 640, 480))
    assert said in found[0] if said else found == []


def test_a_self_signed_certificate_is_named(tmp_path):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout k -out c -subj /CN=camera"
    subprocess.run([need("openssl"), *make.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "c", tmp_path / "k")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, daemon=True).start()
        found = check_camera(Camera(name="ip", source=f"https://127.0.0.1:{server.server_port}/"), print)
        server.shutdown()
    assert "self-signed" in found.problem.message


def test_a_missing_encoder_is_named(camera, monkeypatch):
    monkeypatch.setattr(encode, "ENCODER", "libnone")
    found = check_camera(Camera(name="ip", source=camera.url), print, seconds=0.3)
    assert "no H.264 encoder" in found.problem.message


@pytest.mark.parametrize(("source", "named"), [(900, True), (901, True), (903, False), (904, False)])
def test_a_depth_cameras_other_nodes_are_told_from_its_colour_picture(tmp_path, monkeypatch, source, named):
    """No such nodes exist. Each has its USB interface, and the formats that it offers."""
    nodes = {
        "video900": ("2-1/2-1:1.0", {"Z16 "}),
        "video901": ("2-1/2-1:1.0", {"GREY", "UYVY"}),
        "video902": ("2-1/2-1:1.3", {"YUYV"}),
        "video903": ("2-2/2-2:1.0", {"MJPG"}),
        "video904": ("2-3/2-3:1.0", {"GREY"}),
    }
    for name, (interface, _) in nodes.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "device").symlink_to(tmp_path / "usb" / interface)
    monkeypatch.setattr(device_nodes, "SYS", tmp_path)
    monkeypatch.setattr(device_nodes, "video_formats", lambda node: nodes[node.name][1])
    problem = check_camera(Camera(name="wrist", source=source), print).problem
    assert ("at /dev/video902." in problem.remedy, "cable" in problem.remedy) == (named, not named)
