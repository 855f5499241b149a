"""From a key in a real terminal to the command on the wire, while two 720p30 cameras record."""

import statistics
import struct
import time

import av

from cellconsole.cell import handshake
from cellconsole.runner.keyguard import MOTION_SILENCE
from cellconsole.sim.cell import as_yaml
from cellconsole.tui.keys import keys_file
from cellconsole.video.encode import CODEC
from cellconsole.video.libraries import cv2
from cellconsole.video.picture import to_jpeg, to_planes
from tests.benchmarks.measuring import cpu_seconds, fsync, p99, round_trip, scratch, show
from tests.rig import ENDLESS
from tests.support import until
from tests.terminal import floor
from tests.video.mjpeg import MjpegCamera, noisy, scene, shifted

TRIALS, LONG_EPISODE, FPS = 100, 30, 30


def footage(seed):
    """Sensor noise all over, and a quarter of the picture in motion."""
    still, frames = scene(seed, 1280, 720), []
    for step in (*range(15), *range(15, 0, -1)):
        picture = still.copy()
        picture[180:540, 320:960] = shifted(still, step / 200)[180:540, 320:960]
        frames.append(to_jpeg(noisy(picture, len(frames))))
    return frames


def bare_cores(camera):
    """Decoding and encoding two such streams, and nothing else."""
    capture, codec = cv2.VideoCapture(camera.url), av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.thread_count, codec.options = (
        1280,
        720,
        "yuv420p",
        1,
        CODEC,
    )
    began = time.process_time()
    for _ in range(10 * FPS):
        codec.encode(av.VideoFrame.from_numpy_buffer(to_planes(capture.read()[1]), format="yuv420p"))
    capture.release()
    return 2 * (time.process_time() - began) / 10


def to_the_wire(cell, terminal, key, register):
    terminal.wait_for(key)
    cell.sim.plc.writes.clear()
    began = time.monotonic()
    terminal.press(key)
    wanted = struct.pack(">BH", 16, register)
    return until(lambda: [at for at, sent in list(cell.sim.plc.writes) if sent[:3] == wanted])[0] - began


def main():
    print("The start key is F6.")
    measure("\x1b[17~", goal=20)
    print(f"The start key is SPACE. As a text key it waits {1000 * MOTION_SILENCE:g} ms, so it has no goal.")
    measure(" ", goal=None)
    print("The start key is F6, on a large terminal with Sixel pictures of a scene that never rests.")
    measure("\x1b[17~", goal=20, size=(160, 45), sixel=True)


def measure(start_key, goal, **terminal_options):
    study = {"trials_per_task_per_condition": TRIALS, "stopping_rule": "fixed"}
    with (
        scratch() as home,
        MjpegCamera() as top,
        MjpegCamera() as side,
        floor(home, ENDLESS, **study) as cell,
    ):
        top.frames, side.frames = footage(1), footage(2)
        encoder = bare_cores(top)
        cameras = [{"name": "top", "source": top.url}, {"name": "side", "source": side.url}]
        wiring = cell.sim.wiring() | {"cameras": cameras}
        cell.sim.cell_file.write_text(as_yaml(wiring))
        starts, aborts, syncs, trips = [], [], [], []
        keys_file().parent.mkdir(parents=True)
        keys_file().write_text('start = ["space", "f6"]')
        with cell.console(**terminal_options) as terminal:
            terminal.see("Stand clear")
            for trial in range(TRIALS):
                cell.step(terminal, "reset", "r")
                cell.wait("start")
                time.sleep(0.1)
                starts.append(to_the_wire(cell, terminal, start_key, handshake.COMMAND))
                time.sleep(0.5)
                if trial == 1:
                    before, ticket = cpu_seconds(terminal.process), cell.status["ticket"]
                    time.sleep(LONG_EPISODE)
                    cores = (cpu_seconds(terminal.process) - before) / LONG_EPISODE
                syncs.append(fsync(home))
                trips.append(round_trip(cell.sim.plc.port))
                aborts.append(to_the_wire(cell, terminal, "x", handshake.ABORT))
                cell.step(terminal, "score", "f")
        owed = kept = 0
        for clip in cell.folder.clips.glob(f"{ticket}*.mp4"):
            with av.open(clip) as container:
                times = sorted(each.pts * each.time_base for each in container.demux() if each.size)
            owed, kept = owed + round((times[-1] - times[0]) * FPS) + 1, kept + len(times)
    show("start key to the wire, median", 1000 * statistics.median(starts), "ms", goal)
    logged = 1000 * p99([a + b for a, b in zip(syncs, trips, strict=True)])
    show(
        f"start key to the wire, p99 of {TRIALS}",
        1000 * p99(starts),
        "ms",
        goal,
        logged,
        "an fsync and a round trip",
    )
    show(
        f"abort key to the wire, p99 of {TRIALS}",
        1000 * p99(aborts),
        "ms",
        50,
        1000 * p99(trips),
        "a round trip",
    )
    show("the console, recording two cameras", cores, "cores", 1, encoder, "the bare decoder and encoder")
    show(f"frames dropped, of {owed}", 100 * max(owed - kept, 0) / owed, "%", 0.1)
