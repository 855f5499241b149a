"""What a bundle holds, what it must not, and how an export ends when something goes wrong."""

import csv
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import zipfile
from itertools import pairwise
from pathlib import Path

import pytest
from scipy.stats import kendalltau

from cellconsole.archive.verify.bundle import verify_bundle
from cellconsole.grading.bundle.export import write_bundle
from cellconsole.session import events as ev
from cellconsole.session.store import Session
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import file_hash
from cellconsole.video.encode import encode
from cellconsole.video.interfaces import Clip, Frame
from cellconsole.video.picture import to_planes
from cellconsole.video.remux import open_clip, playable_seconds, whole_packets
from tests.evidence.footage import (
    RUBRIC,
    bars,
    candidate_wins,
    done,
    export,
    filmed_session,
    filming,
    grade,
    index_of,
    watch,
)
from tests.sessions import cli, new_session, play
from tests.support import need, until
from tests.terminal import CELLCONSOLE, Terminal

pytestmark = pytest.mark.slow

ODD = [{"name": "quokka-Ω9", "slot": 31337}, {"name": "axolotl_77", "slot": 27182}]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    session = new_session(
        tmp_path_factory.mktemp("planted"),
        name="narwhal-study",
        policies=ODD,
        rubric=RUBRIC,
        conditions=[{"lighting": "pangolin"}],
        trials_per_task_per_condition=30,
        stopping_rule="fixed",
    )
    session.record(ev.SignedIn(operator="operator-okapi"))
    scores = (
        ev.Score(outcome="success", note="tapir"),
        ev.Score(outcome="failure", milestones=1, note="tapir"),
    )
    play(session, lambda order: scores[order.policy.slot % 2], clips=filming(session, ("front", "side")))
    return session


def contents(bundle):
    return {each.relative_to(bundle).as_posix(): each for each in bundle.rglob("*") if each.is_file()}


def unpacked(path):
    shutil.unpack_archive(path, path.with_suffix(""))
    return path.with_suffix("")


@pytest.mark.parametrize("suffix", ["", ".zip"])
def test_nothing_in_a_bundle_tells_whose_trial_it_is_or_when_it_ran(planted, suffix):
    out = export(planted, suffix=suffix)
    bundle, log = unpacked(out) if suffix else out, planted.folder.events.read_text()
    files = contents(bundle)
    everything = b"\n".join(name.encode() + path.read_bytes() for name, path in files.items())
    # The rubric is the same for every trial, and is the one thing that the log and the bundle share.
    hashes = set(re.findall(r"[0-9a-f]{64}", log)) - {planted.state.frozen["rubric.md"]}
    secrets = [
        *("quokka", "axolotl", "31337", "27182", "narwhal", "okapi", "tapir", "pangolin", "pre_roll"),
        *planted.state.attempts,
        *(each[:16] for each in hashes),
        planted.started.session,
        planted.started.at.date().isoformat(),
        str(planted.folder.path),
    ]
    # A manifest's hash or a salt may hold any five digits by chance.
    without_hex = re.sub(rb"[0-9a-f]{32,}", b"", everything)
    assert [
        each for each in secrets if each.encode() in (without_hex if each.isdigit() else everything)
    ] == []
    assert not hashes & set(map(file_hash, files.values()))
    assert [name for name in (*watch(planted, bundle), index_of(bundle)["bundle"]) if name in log] == []

    if suffix:
        with zipfile.ZipFile(out) as packed:
            assert {(each.date_time[0], each.extra) for each in packed.infolist()} == {(2000, b"")}
            written = packed.namelist()
    else:
        assert {each.stat().st_mtime for each in (bundle, *bundle.rglob("*"))} == {946728000}
        written = sorted(files, key=lambda name: (files[name].stat().st_ctime_ns, name))
    clips = [name for name in written if name.startswith("clips/")]
    assert (
        clips
        == sorted(clips)
        == [view["file"] for each in index_of(bundle)["clips"] for view in each["views"]]
    )

    trials = list(watch(planted, bundle).values())
    assert sorted(each.number for each in trials) == list(range(1, 61))
    assert kendalltau(range(60), [each.number for each in trials]).pvalue > 1e-7
    assert kendalltau(range(60), [each.success for each in trials]).pvalue > 1e-7
    assert sum(a.run is b.run for a, b in pairwise(trials)) < 12


def test_the_video_is_copied_and_two_bundles_share_no_name_or_hash(tmp_path):
    session = filmed_session(tmp_path, rubric=RUBRIC)
    first, second = export(session), export(session)

    def packets(path):
        with open_clip(path) as clip:
            assert "creation_time" not in clip.metadata | clip.streams.video[0].metadata
            return [(bytes(each), each.pts * each.time_base) for each in whole_packets(clip)]

    for name, trial in watch(session, first).items():
        source = session.folder.clips / trial.footage.clips[0].file
        assert packets(first / "clips" / f"{name}-1.mp4") == packets(source)
    for trait in (lambda path: path.name, file_hash):
        assert len({trait(path) for each in (first, second) for path in each.glob("clips/*")}) == 16
    assert (first / "rubric.md").read_text("utf-8") == RUBRIC
    assert {each.stat().st_mode & 0o777 for each in session.folder.sealed.glob("bundles/*")} == {0o600}
    subprocess.run([need("sha256sum"), "--quiet", "-c", "SHA256SUMS"], cwd=first, check=True)


def test_a_clip_that_a_crash_cut_off_goes_out_whole_and_bare(tmp_path):
    def film(session):
        def clips(order):
            path = session.folder.clips / f"{order.ticket}.front.mp4"
            frames = (Frame(at / 10, to_planes(bars(order.attempt, at))) for at in range(20))
            encode(path, next(frames), frames, 0.5)
            path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
            return [Clip("front", path, file_hash(path), 1, 0.5, complete=False)]

        return clips

    bundle = export(filmed_session(tmp_path, film=film, trials_per_task_per_condition=1))
    for item in index_of(bundle)["clips"]:
        clip = bundle / item["views"][0]["file"]
        assert 1 < playable_seconds(clip) < 2 and item["views"][0]["fps"] == 10
        assert b"pre_roll" not in clip.read_bytes() and b"moof" not in clip.read_bytes()


def test_a_change_to_any_file_is_caught(tmp_path):
    bundle = export(filmed_session(tmp_path, rubric=RUBRIC, trials_per_task_per_condition=1))
    assert verify_bundle(bundle).ok
    for name, path in contents(bundle).items():
        content = path.read_bytes()
        for at in (0, len(content) // 2, len(content) - 1):
            path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
            assert not verify_bundle(bundle).ok, (name, at)
        path.unlink()
        assert name in verify_bundle(bundle).problems[0]
        path.write_bytes(content)
    (bundle / "grades.json").write_text("{}")
    assert verify_bundle(bundle).ok
    (bundle / "clips" / "extra.mp4").write_text("")
    assert not verify_bundle(bundle).ok


def test_a_formula_in_the_sheet_stays_text(tmp_path):
    bundle = export(filmed_session(tmp_path, tasks=[{"name": "tray", "instruction": "=1+1, <b>then</b>"}]))
    with (bundle / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["instruction"] for row in csv.DictReader(file)} == {"'=1+1, <b>then</b>"}


def test_only_complete_blocks_go_out_and_new_means_new(tmp_path):
    session = filmed_session(tmp_path, most=5)

    def numbers(bundle):
        return sorted(each.number for each in watch(session, bundle).values())

    assert numbers(export(session)) == [1, 2, 3, 4]
    with pytest.raises(InputError, match="Leave out --new"):
        export(session, only_new=True)
    play(session, candidate_wins, clips=filming(session))
    assert numbers(export(session, only_new=True)) == [5, 6, 7, 8]
    grade(session, "first", "grader-1", lambda trial: "success" if trial.number > 2 else None)
    assert numbers(export(session)) == [1, 2]


def test_what_the_bundle_cannot_hide_is_said(tmp_path):
    session = filmed_session(tmp_path, rubric="The Candidate tends to drop it.", scoring={})
    said = done("export", session.folder.path, "--out", tmp_path / "bundle")
    for words in ("SIMULATED", "contains a policy's name", "so few trials", "`grader: operator`"):
        assert words in said


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="nothing to grade"):
        export(filmed_session(tmp_path / "blind", film=lambda session: lambda order: []))
    session = filmed_session(tmp_path)
    with pytest.raises(InputError, match="exists already"):
        write_bundle(session, tmp_path / "blind", print)
    for stage in ("rescore", "adjudication"):
        with pytest.raises(InputError, match=f"8 first grades must come before any {stage}"):
            export(session, stage)
    assert not session.state.bundles


def test_a_changed_clip_stops_the_export_unless_it_is_left_out(tmp_path):
    session = filmed_session(tmp_path)
    clip = next(session.folder.clips.iterdir())
    clip.write_bytes(clip.read_bytes() + b"\0")
    with pytest.raises(CheckError, match=clip.name):
        write_bundle(session, tmp_path / "out" / "bundle", print)
    assert not list((tmp_path / "out").iterdir())
    assert len(list(export(session, skip_damaged=True).glob("clips/*"))) == 7
    done("unblind", session.folder.path, "--by", "engineer-1", "--reason", "ended")
    assert "left out 1 clip" in done("results", session.folder.path)


@pytest.mark.parametrize(("ending", "name"), [(signal.SIGTERM, "bundle.zip"), (signal.SIGKILL, "bundle")])
def test_an_interrupted_export_leaves_nothing_that_looks_complete(planted, tmp_path, ending, name):
    command = [*CELLCONSOLE, "export", planted.folder.path, "--out", tmp_path / name]
    bundles = len(Session(planted.folder).state.bundles)
    keys = len(list(planted.folder.sealed.glob("bundles/*")))
    # The log's lock holds the export just short of its end, when its draft looks most like a bundle.
    with planted.log.locked(), Terminal(command) as terminal:
        until(lambda: len(list(planted.folder.sealed.glob("bundles/*"))) > keys)
        terminal.process.send_signal(ending)
        terminal.process.wait(60)
        shown = terminal.read_to_end()
    assert terminal.process.returncode and b"Exporting" in shown and b"Traceback" not in shown
    assert [each.suffix for each in tmp_path.iterdir()] == [".partial"] * (ending == signal.SIGKILL)
    assert not list(tmp_path.glob("*/index.html"))
    assert len(Session(planted.folder).state.bundles) == bundles


def test_a_full_disk_is_named_and_leaves_nothing(planted, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    result = cli("export", planted.folder.path, "--out", tmp_path / "bundle.zip", preexec_fn=no_room)
    assert result.returncode and "Free some space" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_bundle_of_format_1_still_verifies():
    assert verify_bundle(Path(__file__).parents[1] / "samples" / "1" / "bundle").ok


def test_a_read_only_session_is_blamed_and_not_the_output(tmp_path):
    folder = filmed_session(tmp_path).folder.path
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    unprivileged = [need("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []
    command = [
        *unprivileged,
        sys.executable,
        "-m",
        "cellconsole",
        "export",
        folder,
        "--out",
        tmp_path / "out",
    ]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert (
        f"{folder} is read-only" in said
        and str(tmp_path / "out") not in said
        and not (tmp_path / "out").exists()
    )
