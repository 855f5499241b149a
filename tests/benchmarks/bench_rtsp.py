"""Recording four 1080p30 RTSP cameras from MediaMTX. It needs `make stacks`."""

import os
import time
from multiprocessing import get_context

import av

from cellconsole.spec.camera import Camera
from cellconsole.video.recorder import open_recorder
from tests.benchmarks.measuring import scratch, show
from tests.stacks.rtsp import Mediamtx, encoded
from tests.support import until
from tests.torture.size import scaled

SIZE, SECONDS = (1920, 1080), max(scaled(30), 3)


def record(urls, folder):
    """In a process of its own, so that its time is the recorder's alone. One camera is on the screen."""
    recorder = open_recorder([Camera(name=f"c{n}", source=url) for n, url in enumerate(urls)], folder, print)
    recorder.open()
    until(lambda: not any(each.problem for each in recorder.health()))
    time.sleep(3)
    before = sum(os.times()[:2])
    recorder.begin("T")
    began = time.monotonic()
    while time.monotonic() - began < SECONDS:
        recorder.preview(80, 45, None)
        time.sleep(0.2)
    clips = recorder.finish()
    cores = (sum(os.times()[:2]) - before) / (time.monotonic() - began)
    recorder.close()
    return cores, clips


def main():
    with scratch() as home, Mediamtx(home) as server, get_context("spawn").Pool(1) as pool:
        groups = [list(encoded(SIZE, 30, b=rate)) for rate in ("4M", "5M")]
        urls = [server.camera(f"c{n}", SIZE, groups).url for n in range(4)]
        cores, clips = pool.apply(record, (urls, home))
        kept = owed = 0
        for clip in clips:
            with av.open(str(clip.path)) as container:
                keys = [each.is_keyframe for each in container.demux() if each.size]
            whole = len(keys) - 1 - keys[::-1].index(True)
            kept, owed = kept + whole, owed + 30 * round(clip.seconds * whole / len(keys))
        assert all(clip.complete for clip in clips) and len(clips) == 4
    show("four 1080p30 cameras, one of them on the screen", cores, "cores", 1)
    show(f"frames dropped, of {owed}", 100 * (owed - kept) / owed, "%", 0.1)
