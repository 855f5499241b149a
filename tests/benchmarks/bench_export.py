"""Exporting a bundle of 720p clips, in a process of its own.

The goals are 300 MB of memory, and three times the floor: a process that copies each clip, hashes it as it
goes, and flushes it to the disk, as the export does. The floor without the flush is printed too.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from tests.torture.size import scaled

TRIALS, SECONDS = 2 * scaled(100), scaled(30)
FLOOR = """
import hashlib, os, pathlib, sys
source, target = map(pathlib.Path, sys.argv[1:3])
target.mkdir()
for clip in source.iterdir():
    digest = hashlib.sha256()
    with clip.open("rb") as old, (target / clip.name).open("wb") as new:
        while block := old.read(1 << 20):
            digest.update(block)
            new.write(block)
        if sys.argv[3:]:
            new.flush()
            os.fsync(new.fileno())
"""


def prepare(folder):
    """One recording, linked under every ticket. The picture pans, so that every frame changes."""
    import numpy as np

    from cellconsole.sim.drawing import Painter
    from cellconsole.sim.stage import Stage
    from cellconsole.video.clip_writer import clip_path
    from tests.evidence.footage import filmed_session, record

    def film(session):
        painter, pose, made = Painter((1280, 720)), Stage().pose(), []

        def clips(order):
            if not made:
                times = [frame / 30 for frame in range(30 * SECONDS)]
                pictures = (np.roll(painter.draw(pose), frame, axis=1) for frame in range(len(times)))
                made.append(record(session, "front", pictures, times))
                return made
            path = clip_path(session.folder.clips, order.ticket, "front")
            path.hardlink_to(made[0].path)
            return [replace(made[0], path=path)]

        return clips

    filmed_session(Path(folder), film=film, trials_per_task_per_condition=TRIALS // 2)


def measure(*arguments):
    os.sync()
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, arguments
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts at its parent's, so this process stays small.
        measure("-c", f"from tests.benchmarks.bench_export import prepare; prepare({folder!r})")
        session, out = Path(folder) / "session", Path(folder) / "out"
        size = sum(clip.stat().st_size for clip in (session / "clips").iterdir())
        print(f"{TRIALS} clips of {SECONDS} s, {size / 1e6:,.0f} MB")
        floors = []
        for flush in (["flush"], []):
            floors.append(measure("-c", FLOOR, session / "clips", out, *flush)[0])
            shutil.rmtree(out)
        for kind, name in (("folder", "bundle"), ("zip", "bundle.zip")):
            seconds, processor, megabytes = measure(
                "-m", "cellconsole", "export", session, "--out", out / name
            )
            shutil.rmtree(out)
            print(
                f"{kind:6} {seconds:5.1f} s ({processor:4.1f} s of processor) {megabytes:4.0f} MB"
                f"   floor {floors[0]:4.1f} s, {seconds / floors[0]:.1f} times"
                f"   unflushed {floors[1]:4.1f} s, {seconds / floors[1]:.1f} times",
                flush=True,
            )
