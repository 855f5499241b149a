"""Attachments in the record: sealed while blind, verified, archived, and costing only themselves."""

import hashlib
import hmac
import os
import shutil
import zipfile
from pathlib import Path

import bagit
import pytest

from cellconsole import api
from cellconsole.archive.verify.session import verify_session
from cellconsole.results.unblinded import unblind
from cellconsole.session import attachments
from cellconsole.session.attachments import manifest_of
from cellconsole.session.store import Session
from cellconsole.util.errors import CheckError
from tests.evidence.attached import attach, collect
from tests.evidence.footage import export, filmed_session
from tests.fleet.cells import Fleet
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.usefixtures("unsynced")
TRACE = "time,force\n0,1\n1,31.25\n"
FIXED = {"trials_per_task_per_condition": 2, "stopping_rule": "fixed"}


def only_the_candidate_writes(order):
    if order.policy.slot == 2:
        attach(order, "quokka.csv", TRACE)
        attach(order, "bag/quokka_0.mcap", bytes(11_000_000))
    return True


@pytest.fixture
def session(tmp_path):
    session = new_session(tmp_path, **FIXED)
    play(session, only_the_candidate_writes)
    collect(session)
    return session


def one_attempt(tmp_path, write):
    session = new_session(tmp_path, **FIXED)
    play(session, lambda order: bool(write(order)), 1)
    collect(session)
    (attempt,) = session.state.attempts.values()
    return session, manifest_of(session, attempt), session.folder.incoming / attempt.ticket


def test_while_blind_nothing_differs_from_a_session_without_any(session, tmp_path):
    bare = new_session(tmp_path / "bare", **FIXED)
    play(bare, lambda order: True)
    collect(bare)

    def seen(one):
        log = one.folder.events.read_text().splitlines()
        sealed = [len(line) for line in log if "attachments_sealed" in line]
        rows = [row | {"started_at": None} for row in api.open_session(one.folder.path).trials()]
        return len(log), len(sealed), rows, verify_session(one.folder).lines()[:-2]

    assert seen(session) == seen(bare) and seen(bare)[1] == 4
    seals = {attempt.attachments_seal for attempt in session.state.attempts.values()}
    assert len(seals) == 4 and {len(seal) for seal in seals} == {64}
    outside = [path for path in session.folder.path.rglob("*") if session.folder.sealed not in path.parents]
    assert not any(
        "quokka" in path.name or (path.is_file() and b"quokka" in path.read_bytes()) for path in outside
    )


def test_a_grading_bundle_has_none(tmp_path):
    collect(session := filmed_session(tmp_path, only_the_candidate_writes, trials_per_task_per_condition=1))
    held = [path for path in export(session).rglob("*") if path.is_file()]
    assert held and not any("quokka" in path.name or b"quokka" in path.read_bytes() for path in held)


@pytest.mark.parametrize("harm", ["*/quokka.csv", "*.json"])
@pytest.mark.parametrize("how", [Path.unlink, lambda path: path.write_bytes(path.read_bytes() + b" ")])
def test_verify_finds_a_change_and_names_it_only_once_unblinded(session, tmp_path, harm, how):
    how(path := next(session.folder.attachments.glob(harm)))
    assert verify_session(session.folder).problems == [
        "An attachment is missing or has been changed. Unblinding names it."
    ]
    unblind(session, "qa", "finished")
    (problem,) = verify_session(session.folder).problems
    assert path.relative_to(session.folder.path).as_posix() in problem
    with pytest.raises(CheckError, match=path.name):
        api.open_session(session.folder.path).archive(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_they_are_linked_from_trials_and_archived_and_an_auditor_can_check_them(session, tmp_path):
    unblind(session, "qa", "finished")
    opened = api.open_session(session.folder.path)
    for row in opened.trials():
        held = row["attachments"] and Path(row["attachments"], "quokka.csv").read_text()
        assert held == (TRACE if row["policy"] == "candidate" else None)
    assert not session.folder.incoming.exists()
    opened.archive(tmp_path / "study.zip")
    assert cli("verify", tmp_path / "study.zip").returncode == 0
    zipfile.ZipFile(tmp_path / "study.zip").extractall(tmp_path)
    bagit.Bag(str(tmp_path / "study")).validate()
    sealed = tmp_path / "study/data/session/sealed"
    assert len(list(sealed.glob("attachments/*/bag/quokka_0.mcap"))) == 2
    for ticket, attempt in session.state.attempts.items():  # As the archive's README says.
        listed = sealed / f"attachments/{ticket}.json"
        digest = hashlib.sha256(listed.read_bytes() if listed.exists() else b"").hexdigest()
        text = f"attachments/{ticket}/{digest}"
        secret = bytes.fromhex((sealed / "secret").read_text())
        assert hmac.digest(secret, text.encode(), "sha256").hex() == attempt.attachments_seal


def test_a_fleets_table_and_archive_have_every_cells(tmp_path):
    fleet = Fleet(tmp_path, str(tmp_path / "fleet.db"), **FIXED)
    cells = fleet.join("east"), fleet.join("west")
    fleet.finish(only_the_candidate_writes)
    for cell in cells:
        collect(cell.session)
    assert b"quokka" not in b"".join(path.read_bytes() for path in tmp_path.glob("fleet.db*"))
    fleet.results()
    opened = fleet.opened(verified=True)
    assert {row["cell"] for row in opened.trials() if row["attachments"]} == {"east", "west"}
    opened.archive(tmp_path / "bag")
    first, _ = tmp_path.glob("bag/data/cells/*/sealed/attachments/*/quokka.csv")
    assert cli("verify", tmp_path / "bag").returncode == 0
    first.write_text("changed")
    assert cli("verify", tmp_path / "bag").stdout.count("quokka.csv has been changed") == 2


def test_links_pipes_and_odd_names_cost_only_themselves(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private.csv").write_text("private")

    def write(order):
        for name in ("a.csv", "A.csv", "né e%.bin", "new\nline", "x" * 200, "d/" * 8 + "deep", "\udcff"):
            attach(order, name, TRACE)
        (order.attachments / "link.csv").symlink_to(outside / "private.csv")
        (order.attachments / "folder").symlink_to(outside)
        (order.attachments / "loop").symlink_to(order.attachments)
        os.mkfifo(order.attachments / "pipe.csv")

    session, manifest, _ = one_attempt(tmp_path, write)
    assert ([file.name for file in manifest.files], len(manifest.left_out)) == (["A.csv", "né e%.bin"], 9)
    assert (outside / "private.csv").read_text() == "private"
    unblind(session, "qa", "early")
    assert "9 attachments left out" in "".join(verify_session(session.folder).not_checked)
    api.open_session(session.folder.path).archive(tmp_path / "study.zip")
    assert cli("verify", tmp_path / "study.zip").returncode == 0


def test_a_folder_that_was_replaced_by_a_link_is_not_followed(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "empty").mkdir()
    (outside / "private.csv").write_text("private")

    def write(order):
        order.attachments.parent.mkdir()
        order.attachments.symlink_to(outside)

    assert one_attempt(tmp_path, write)[1].files == []
    assert sorted(path.name for path in outside.iterdir()) == ["empty", "private.csv"]


def test_a_file_that_is_still_being_written_is_kept_as_far_as_it_went(tmp_path):
    session, manifest, incoming = one_attempt(tmp_path, lambda order: attach(order, "a.bag", "begun").touch())
    (incoming / "a.bag").write_text("rewritten, and longer")
    assert [(file.bytes, file.unfinished) for file in manifest.files] == [(5, True)]
    unblind(session, "qa", "early")
    found = verify_session(session.folder)
    assert found.ok and "1 file in sealed/incoming/" in "".join(found.not_checked)


@pytest.mark.parametrize(
    ("limit", "value", "why"),
    [
        ("MAX_FILES", 2, "may have 2 files"),
        ("MAX_BYTES", 100, "may take"),
        ("ROOM_FOR_TRIALS", None, "nearly full"),
    ],
)
def test_past_a_limit_the_largest_is_left_out_and_its_original_stays(
    tmp_path, monkeypatch, limit, value, why
):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(attachments, limit, value or usage.free - 100)
    files = {"a.bag": "x" * 200, "b.txt": "small", "c.csv": TRACE}
    _, manifest, incoming = one_attempt(
        tmp_path, lambda order: [attach(order, *file) for file in files.items()]
    )
    assert [file.name for file in manifest.files] == ["b.txt", "c.csv"] and why in manifest.left_out[0].why
    assert [path.name for path in incoming.iterdir()] == ["a.bag"]


@pytest.mark.parametrize("listed", [False, True])
def test_a_crash_before_the_event_loses_nothing(tmp_path, listed):
    session = new_session(tmp_path, **FIXED)
    play(session, lambda order: bool(attach(order, "a.csv", TRACE)), 1)
    (ticket,) = session.state.attempts
    attachments.keep(session.folder, ticket)
    if not listed:
        (session.folder.attachments / f"{ticket}.json").unlink()
        (session.folder.attachments / ticket / "a.csv").write_text("half")
    collect(Session(session.folder))
    assert (session.folder.attachments / ticket / "a.csv").read_text() == TRACE
    assert "whatever is attached to 1 attempt" in verify_session(session.folder).confirmed
