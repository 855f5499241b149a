from contextlib import ExitStack

import pytest

from cellconsole.video.recorder import open_recorder
from tests.support import until
from tests.video.mjpeg import MjpegCamera


@pytest.fixture
def camera():
    with MjpegCamera() as server:
        yield server


@pytest.fixture
def raw():
    return []


@pytest.fixture
def start(camera, tmp_path, raw):
    """Open a recorder. It depends on `camera` so that it is closed first."""
    with ExitStack() as stack:

        def start(*cameras, healthy=True):
            recorder = open_recorder(cameras, tmp_path, raw.append)
            stack.callback(recorder.close)
            recorder.open()
            if healthy:
                until(lambda: not any(each.problem for each in recorder.health()))
            return recorder

        yield start
