"""From a key in a real terminal to the command on the wire, while two 720p30 cameras record."""

import random
import statistics
import struct
import time
from contextlib import suppress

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
from tests.torture.size import scaled
from tests.video.mjpeg import MjpegCamera, noisy, scene, shifted

TRIALS, LONG_EPISODE, FPS = max(scaled(100), 2), scaled(30), 30
RESET, START, FAILURE = "\x1b[15~", "\x1b[17~", "\x1b[18~"  # F5, F6 and F7.
KEYS = 'reset = "f5"\nstart = ["space", "f6"]\nfailure = "f7"'
_TAKEN_WITHIN = 4  # Seconds.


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
    """Seconds from the key to its command. A key that is dropped is pressed again, on the same clock."""
    terminal.wait_for(key)
    cell.sim.plc.writes.clear()
    wanted, began = struct.pack(">BH", 16, register), time.monotonic()

    def arrivals():
        return [at for at, sent in list(cell.sim.plc.writes) if sent[:3] == wanted]

    for _ in range(3):
        terminal.press(key)
        with suppress(AssertionError):
            return until(arrivals, _TAKEN_WITHIN)[0] - began
        print(f"{key!r} was dropped, and counts as over {_TAKEN_WITHIN} s.", flush=True)
    raise AssertionError(f"{key!r} was never taken")


def start(cell, terminal, key, draw):
    """The wait is drawn, so that the key falls anywhere among the pictures that the screen draws."""
    cell.step(terminal, "reset", RESET)
    cell.wait("start")
    terminal.wait_for(key)
    time.sleep(draw.uniform(0, 0.5))
    return to_the_wire(cell, terminal, key, handshake.COMMAND)


def abort(cell, terminal):
    took = to_the_wire(cell, terminal, "x", handshake.ABORT)
    cell.step(terminal, "score", FAILURE)
    return took


def main():
    print("The start key is F6.")
    measure(with_space=scaled(10))
    print("The start key is F6, on a large terminal with Sixel pictures of a scene that never rests.")
    measure(with_space=0, size=(160, 45), sixel=True)


def measure(with_space, **terminal_options):
    """`with_space` is how many more trials to start with SPACE."""
    study = {"trials_per_task_per_condition": TRIALS + with_space, "stopping_rule": "fixed"}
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
        starts, spaces, aborts, syncs, trips, draw = [], [], [], [], [], random.Random(1)
        keys_file().parent.mkdir(parents=True)
        keys_file().write_text(KEYS)
        with cell.console(**terminal_options) as terminal:
            terminal.see("Stand clear")
            for trial in range(TRIALS):
                starts.append(start(cell, terminal, START, draw))
                time.sleep(0.5)
                if trial == 1:
                    before, ticket = cpu_seconds(terminal.process), cell.status["ticket"]
                    time.sleep(LONG_EPISODE)
                    cores = (cpu_seconds(terminal.process) - before) / LONG_EPISODE
                syncs.append(fsync(home))
                trips.append(round_trip(cell.sim.plc.port))
                aborts.append(abort(cell, terminal))
            for _ in range(with_space):
                spaces.append(start(cell, terminal, " ", draw))
                abort(cell, terminal)
            cell.wait("reset")
        if terminal_options.get("sixel"):
            pictures = terminal.output.count(b"\x1bP0;0;0q")
            assert pictures, "no real picture was drawn"
            print(f"{pictures} real pictures were drawn.")
        owed = kept = 0
        for clip in cell.folder.clips.glob(f"{ticket}*.mp4"):
            with av.open(clip) as container:
                times = sorted(packet.pts * packet.time_base for packet in container.demux() if packet.size)
            owed, kept = owed + round((times[-1] - times[0]) * FPS) + 1, kept + len(times)
    show("start key to the wire, median", 1000 * statistics.median(starts), "ms", 20)
    logged = 1000 * p99([a + b for a, b in zip(syncs, trips, strict=True)])
    show(
        f"start key to the wire, p99 of {TRIALS}",
        1000 * p99(starts),
        "ms",
        20,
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
    if spaces:
        took, wait = 1000 * statistics.median(spaces), 1000 * MOTION_SILENCE
        show(f"SPACE to the wire, median of {with_space}", took, "ms", None, wait, "a text key's wait")
    show("the console, recording two cameras", cores, "cores", 1, encoder, "the bare decoder and encoder")
    show(f"frames dropped, of {owed}", 100 * max(owed - kept, 0) / owed, "%", 0.1)
