"""The report, the archive and `verify`, each in a process of its own.

The goal for the report of 12,000 trials is 10 s; its floor is a process that parses and hashes the log.
The goals for an archive are 300 MB of memory, and three times its floor: copying and hashing the clips.
The floor syncs its copies, as the archive does. Memory is an upper bound: a child inherits this peak.
"""

import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

from cellconsole.results.unblinded import unblind
from tests.benchmarks.bench_analyze import measure
from tests.evidence.evidence_sessions import at_rates, filming, grade, trials_of
from tests.sessions import new_session, play
from tests.torture.size import scaled

READ = """import hashlib, json, sys
for line in open(sys.argv[1], "rb"): json.loads(line), hashlib.sha256(line).digest()"""
COPY = """import hashlib, os, pathlib, shutil, sys
for clip in pathlib.Path(shutil.copytree(*sys.argv[1:])).iterdir():
    with clip.open("r+b") as file: hashlib.file_digest(file, "sha256"), os.fsync(file.fileno())"""


def build(folder, policies, scenarios, each, clip_bytes):
    session = new_session(
        folder,
        policies=[{"name": f"policy-{n}", "slot": n + 1} for n in range(policies)],
        tasks=[f"task-{n}" for n in range(scenarios)],
        trials_per_task_per_condition=each,
        futility=False,
        scoring={"grader": "independent", "qa_rescore_fraction": 0.25},
    )
    with patch("os.fsync"):  # Building the session is not what is measured.
        play(session, at_rates(session, [0.7] * policies), clips=filming(session, clip_bytes))
    trials = trials_of(session)
    assert len(trials) == policies * scenarios * each
    grade(session, "first", "grader-1", trials)
    grade(session, "second", "grader-2", trials[::3])
    return session


def compare(name, arguments, *floor):
    status, seconds, processor, megabytes = measure("-m", "cellconsole", *arguments)
    assert status == 0, name
    print(
        f"{name:34} {seconds:5.1f} s ({processor:4.1f} s of processor) {megabytes:4.0f} MB"
        f"   floor {measure('-c', *floor)[1]:4.1f} s",
        flush=True,
    )


def archive(name, session, out):
    home, copy = session.folder.path, out.with_name("copy")
    for verb, arguments in (("archive", ["export", home, "--archive", "--out"]), ("verify", ["verify"])):
        compare(f"{verb}, {name}", [*arguments, out], COPY, session.folder.clips, copy)
        shutil.rmtree(copy)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        session = build(folder, 4, tasks := scaled(60), 50, 200)
        trials = 200 * tasks
        report = ["report", session.folder.path, "--out", folder / "report.html"]
        compare(f"masked report, {trials:,} trials", report, READ, session.folder.events)
        unblind(session, "engineer-1", "ended")
        compare(f"report, {trials:,} trials", report, READ, session.folder.events)
        archive(f"{trials:,} tiny clips", session, folder / "many.zip")
        session = build(folder / "large", 1, 4, 50, size := scaled(10_000_000))
        unblind(session, "engineer-1", "ended")
        archive(f"{200 * size / 1e9:g} GB in 200 clips", session, folder / "large/bag")
