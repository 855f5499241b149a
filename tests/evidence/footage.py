"""Sessions with real clips, and graders who know a trial only by looking at its clip.

Each frame shows two numbers as bars: the attempt's in its upper half, and the frame's own in its lower.
"""

import json
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from cellconsole.cli.commands import command_line
from cellconsole.grading.bundle.export import write_bundle
from cellconsole.grading.grades.importing import import_grades
from cellconsole.video.clip_writer import clip_path
from cellconsole.video.encode import encode
from cellconsole.video.interfaces import Frame
from cellconsole.video.picture import to_planes
from cellconsole.video.remux import open_clip
from cellconsole.video.seal import seal
from tests.sessions import new_session, play

RUBRIC = files("cellconsole.protocols").joinpath("milestones.md").read_text("utf-8")
INDEPENDENT = {"grader": "independent", "qa_rescore_fraction": 0.5, "max_grader_discrepancy": 0.3}
BITS = 8


def done(*arguments):
    """What a command prints, on one line. It runs in this process, to spare the time of starting one."""
    result = CliRunner().invoke(command_line(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.stdout.split())


def bars(attempt, frame):
    rows = np.array([[255 * (number >> bit & 1) for bit in range(BITS)] for number in (attempt, frame)])
    return np.dstack([rows.repeat(36, axis=0).repeat(16, axis=1)] * 3).astype(np.uint8)


def read_bars(picture):
    """The attempt and the frame, from a picture of any size."""
    height, width = picture.shape[:2]
    return tuple(
        sum(int(picture[y, (2 * bit + 1) * width // (2 * BITS)].mean() > 127) << bit for bit in range(BITS))
        for y in (height * 2 // 5, height * 3 // 5)
    )


def record(session, camera, pictures, times, pre_roll=0.0):
    """A clip of the current attempt, written and sealed as the recorder does it."""
    path = clip_path(session.folder.clips, session.state.current.ticket, camera)
    frames = (Frame(at, to_planes(picture)) for at, picture in zip(times, pictures, strict=True))
    encode(path, next(frames), frames, pre_roll)
    return seal(camera, path, True, print)


def filming(session, cameras=("front",), times=(0, 0.1)):
    def clips(order):
        pictures = [bars(order.attempt, frame) for frame in range(len(times))]
        return [record(session, camera, pictures, times) for camera in cameras]

    return clips


def two_cameras(session):
    """Clips of an ordinary length: 20 seconds."""
    return filming(session, ("front", "side"), [frame / 5 for frame in range(100)])


def candidate_wins(order):
    return order.policy.slot == 2


def filmed_session(folder, judge=candidate_wins, most=None, film=filming, **protocol):
    defaults = {"trials_per_task_per_condition": 4, "stopping_rule": "fixed", "scoring": INDEPENDENT}
    session = new_session(folder, **defaults | protocol)
    play(session, judge, most, clips=film(session))
    return session


def export(session, stage="first", suffix="", **options):
    out = Path(tempfile.mkdtemp(dir=session.folder.path.parent)) / f"bundle{suffix}"
    write_bundle(session, out, lambda done, total: None, stage=stage, **options)
    return out


def index_of(bundle):
    return json.loads((bundle / "bundle.json").read_text("utf-8"))


def watch(session, bundle):
    """The attempts that a bundle's clips show, by their names in it."""
    by_number, seen = {each.number: each for each in session.state.attempts.values()}, {}
    for item in index_of(bundle)["clips"]:
        with open_clip(bundle / item["views"][0]["file"]) as clip:
            seen[item["clip"]] = by_number[read_bars(next(clip.decode()).to_ndarray(format="bgr24"))[0]]
    return seen


def as_operator(trial):
    return trial.score.outcome


def opposite(trial):
    return "failure" if trial.score.outcome == "success" else "success"


def saved_file(session, bundle, grader, judge=as_operator):
    """As the page saves it. `judge(trial)` gives an outcome, a grade's fields, or None to skip it."""
    index, judged = index_of(bundle), {name: judge(trial) for name, trial in watch(session, bundle).items()}
    grades = [
        {"clip": name} | (given if isinstance(given, dict) else {"outcome": given})
        for name, given in judged.items()
        if given
    ]
    content = {"format": 1, "bundle": index["bundle"], "rubric": index["rubric"], "grader": grader}
    path = bundle.parent / "grades.json"
    path.write_text(json.dumps(content | {"grades": grades}), "utf-8")
    return path


def grade(session, stage, grader, judge=as_operator):
    return import_grades(session, saved_file(session, export(session, stage), grader, judge))
