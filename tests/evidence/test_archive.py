"""Writing an archive, and refusing a zip that is not safe to unpack."""

import csv
import hashlib
import hmac
import json
import re
import signal
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import bagit
import pytest

from cellconsole.archive.bag import is_bag
from cellconsole.archive.export import write_archive
from cellconsole.archive.verify.path import verify_path
from cellconsole.util.errors import CheckError, InputError
from tests.evidence.evidence_sessions import finish, graded_session
from tests.manual import run_page
from tests.sessions import TWO, cli, new_session
from tests.support import need

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def archived(session, out):
    write_archive(session, out, lambda done, total: None)
    return out


def rows(bag, table):
    with (bag / "data/tables" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    session = graded_session(tmp_path_factory.mktemp("archived"), trials_per_task_per_condition=8)
    session.adopt_cell({"cell.yaml": b"password: zq-private\n"})
    (session.folder.sealed / "devices.log").write_text("zq-private")
    return session


@pytest.fixture(scope="module")
def bag(session, tmp_path_factory):
    return archived(session, tmp_path_factory.mktemp("bag") / "bag")


def test_an_independent_validator_accepts_the_folder_and_the_zip(session, bag, tmp_path):
    bagit.Bag(str(bag)).validate()
    assert cli("export", session.folder.path, "--archive", "--out", tmp_path / "q1.zip").returncode == 0
    with zipfile.ZipFile(tmp_path / "q1.zip") as packed:
        packed.extractall(tmp_path)
    bagit.Bag(str(tmp_path / "q1")).validate()


def test_it_holds_the_record_but_no_cell_file_or_raw_log(session, bag):
    def held(home):
        return {path.relative_to(home) for path in home.rglob("*") if path.is_file()}

    left_out = held(session.folder.path) - held(bag / "data/session")
    names = {path.name for path in left_out if path.suffix != ".lock"}
    assert names == {"cell.yaml", "devices.log", "protocol-folder", "status.json"}
    assert not any(b"zq-private" in (bag / name).read_bytes() for name in held(bag))


def test_the_tables_agree_with_each_other(bag):
    rollouts = rows(bag, "per_rollout_log")
    for line in rows(bag, "wilson_bounds"):
        own = [int(row["success"]) for row in rollouts if row["policy"] == line["policy"]]
        assert (sum(own), len(own)) == (int(line["successes"]), int(line["trials"]))
    second = [row for row in rows(bag, "rubric_scores") if row["stage"] == "second"]
    between = rows(bag, "qa_discrepancy")[0]
    assert (int(between["compared"]), between["differing"]) == (len(second), "1")
    assert {row["source"] for row in rollouts} == {"SIMULATED"}


def test_only_the_listed_artifacts_are_written(tmp_path):
    session = finish(new_session(tmp_path, artifacts=["wilson_bounds"]), lambda order: True, 2)
    assert [each.name for each in archived(session, tmp_path / "bag").glob("data/tables/*")] == [
        "wilson_bounds.csv"
    ]


def test_the_readme_is_enough_to_check_it_without_cellconsole(bag):
    (command,) = re.findall("sha256sum .*", (bag / "data/README.txt").read_text())
    subprocess.run([need("sha256sum"), *command.split()[1:]], cwd=bag, check=True, capture_output=True)
    head, lines = "", (bag / "data/session/events.jsonl").read_bytes().splitlines()
    for line in lines:
        head = hashlib.sha256(head.encode() + line.rpartition(b',"hash"')[0]).hexdigest()
    assert head == json.loads((bag / "data/archive.json").read_bytes())["head"]
    secret = bytes.fromhex((bag / "data/session/sealed/secret").read_text())
    events = list(map(json.loads, lines))
    assert hashlib.sha256(secret).hexdigest() == events[0]["commitment"]
    ran = []
    for opened in (event for event in events if event["type"] == "block_opened"):
        label = f"order/{opened['block']}/{opened['run']}/"
        draws = [hmac.digest(secret, f"{label}{number}".encode(), "sha256") for number in (0, 1)]
        ran += [TWO[draws.index(draw)]["name"] for draw in sorted(draws)]
    assert ran == [row["policy"] for row in rows(bag, "per_rollout_log")]


def test_a_blind_session_a_taken_name_and_a_damaged_clip_are_refused(tmp_path):
    session = new_session(tmp_path)
    with pytest.raises(InputError, match="still blind"):
        archived(session, tmp_path / "out/bag")
    finish(session, lambda order: True, 2)
    with pytest.raises(InputError, match="exists already"):
        archived(session, tmp_path / "protocol.yaml")
    clip = next(session.folder.clips.iterdir())
    for damage in (lambda: clip.write_bytes(b"other"), clip.unlink):
        damage()
        with pytest.raises(CheckError, match=clip.name):
            archived(session, tmp_path / "out/bag")
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("name", ["bag", "bag.zip"])
def test_an_interrupt_leaves_nothing(session, tmp_path, name):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_archive(session, tmp_path / name, interrupt)
    assert not list(tmp_path.iterdir())


KILLED = """
import os, pathlib, sys
from cellconsole.archive.export import write_archive
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
home, out = map(pathlib.Path, sys.argv[1:])
write_archive(Session(Folder(home)), out, lambda done, total: done == total and os.kill(os.getpid(), 9))
"""


@pytest.mark.parametrize("name", ["bag", "bag.zip"])
def test_a_kill_leaves_nothing_that_looks_complete(session, tmp_path, name):
    done = subprocess.run([sys.executable, "-c", KILLED, session.folder.path, tmp_path / name])
    assert done.returncode == -signal.SIGKILL
    (left,) = tmp_path.iterdir()
    assert left.suffix == ".partial"
    assert not (is_bag(left) or zipfile.is_zipfile(left))
    with pytest.raises(InputError, match="interrupted"):
        verify_path(left)
    assert verify_path(archived(session, tmp_path / name)).ok


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("entry", "size", "packing", "why"),
    [
        ("../escaped", 1, zipfile.ZIP_STORED, "outside its folder"),
        ("bag\\..\\..\\escaped", 1, zipfile.ZIP_STORED, "outside its folder"),
        ("{tmp}/escaped", 1, zipfile.ZIP_STORED, "outside its folder"),
        ("C:escaped", 1, zipfile.ZIP_STORED, "outside its folder"),
        (link("bag/data"), 1, zipfile.ZIP_STORED, "is a link"),
        ("bag/BAGIT.txt", 1, zipfile.ZIP_STORED, "there twice"),
        ("a/" * 40 + "b", 1, zipfile.ZIP_STORED, "nested too deeply"),
        ("bag/zeros", 30_000_000, zipfile.ZIP_DEFLATED, "would expand to 30 MB"),
        ("bag/zeros", 1, zipfile.ZIP_BZIP2, "unusual way"),
    ],
)
def test_an_unsafe_zip_is_refused_before_anything_is_written(
    tmp_path, monkeypatch, entry, size, packing, why
):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    with zipfile.ZipFile(tmp_path / "bad.zip", "w", packing) as packed:
        packed.writestr("bag/bagit.txt", "")
        packed.writestr(entry.format(tmp=tmp_path) if isinstance(entry, str) else entry, bytes(size))
    with pytest.raises(InputError, match=why):
        verify_path(tmp_path / "bad.zip")
    assert {path.name for path in tmp_path.rglob("*")} == {"bad.zip", "scratch"}


def test_a_folder_that_reaches_outside_itself_is_refused(session, tmp_path):
    bag, outside = archived(session, tmp_path / "bag"), tmp_path / "outside"
    outside.write_bytes(b"")
    with (bag / "manifest-sha256.txt").open("a") as manifest:
        manifest.write(f"{hashlib.sha256().hexdigest()}  data/../../outside\n")
    assert "data/../../outside lies outside bag/." in verify_path(bag).problems
    (bag / "data/more").symlink_to(outside)
    with pytest.raises(InputError, match="is a link"):
        verify_path(bag)


def test_the_manuals_commands_run(tmp_path):
    session = new_session(tmp_path, trials_per_task_per_condition=2)
    finish(session, lambda order: True).folder.path.rename(tmp_path / "tray-q1")
    printed = run_page("evidence.md", tmp_path)
    assert "the log ends at the head that was given" in printed
