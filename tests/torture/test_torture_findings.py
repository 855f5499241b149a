"""Faults that the torture suite found, each by itself."""

import errno
import json

import pytest

from cellconsole.errors import InputError
from cellconsole.runner.commands import LogMaintenance
from cellconsole.runner.steps import Step
from cellconsole.session import log
from cellconsole.session.events import Maintenance
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.spec.camera import Camera
from cellconsole.spec.plan import load_plan
from cellconsole.video import encode
from cellconsole.video.recorder import open_recorder
from tests.rig import Rig
from tests.sessions import new_session, play, write_protocol
from tests.torture.mutants import chained


def test_the_disk_may_fill_again_before_the_operator_confirms(tmp_path, monkeypatch):
    def no_room(content):
        raise log.StorageError("No space left.")

    with Rig(tmp_path) as rig:
        rig.wait(Step.RESET)
        for _ in range(2):
            with monkeypatch.context() as patched:
                patched.setattr(rig.session.log, "_write", no_room)
                rig.runner.send(LogMaintenance("Oiled."))
                rig.wait(Step.FAULT)
            rig.wait(Step.CONFIRM)
        rig.confirm()
        rig.trial()


def test_a_killed_consoles_draft_status_is_written_over(tmp_path):
    session = new_session(tmp_path)
    (session.folder.path / "status.new").write_text("{")
    play(session, lambda order: True, 1)
    assert not list(session.folder.path.glob("*.new"))


def test_an_event_too_long_to_read_back_is_never_written(tmp_path, monkeypatch):
    session = new_session(tmp_path)
    monkeypatch.setattr(log, "MAX_LINE", 2000)
    with pytest.raises(log.StorageError, match="limited"):
        session.record(Maintenance(note="x" * 2000))
    assert Session(session.folder).log.length == 1


@pytest.mark.parametrize(
    "damage", [{"pooled": {}}, {"trials_done": "7"}, {"seconds_left": 10**400}, {"heartbeat": float("nan")}]
)
def test_a_status_of_the_wrong_shape_is_called_damaged(tmp_path, damage):
    folder = play(new_session(tmp_path), lambda order: True, 2).session.folder
    folder.status.write_text(json.dumps(read_status(folder) | damage))
    with pytest.raises(InputError, match="damaged"):
        read_status(folder)


def test_an_escape_past_unicode_is_no_traceback(tmp_path):
    (tmp_path / "protocol.yaml").write_text('name: "\\U99999999"')
    with pytest.raises(InputError, match="not valid YAML"):
        load_plan(tmp_path / "protocol.yaml")


@pytest.mark.filterwarnings("error")
def test_an_anchor_may_be_used_again(tmp_path):
    path = write_protocol(tmp_path)
    path.write_text(path.read_text() + "alpha: &a 0.1\nmax_block_gap: &a 5\nblocks_per_visit: *a\n")
    assert load_plan(path).protocol.blocks_per_visit == 5


def test_an_emoji_escaped_as_json_does_it_is_read_and_half_of_one_refused(tmp_path):
    path = write_protocol(tmp_path, conditions=[{"part": "PART"}])
    text = path.read_text()
    path.write_text(text.replace("PART", "\\ud83d\\ude00"))
    assert load_plan(path).protocol.conditions == ({"part": "😀"},)
    path.write_text(text.replace("PART", "\\ud83d"))
    with pytest.raises(InputError, match="not valid YAML"):
        load_plan(path)


@pytest.mark.parametrize(
    "change",
    [{"size": 10**12}, {"size": 3}, {"scenario": 1}, {"scenario": -1}, {"at": "2026-01-01T00:00:00"}],
)
def test_a_well_chained_log_with_an_impossible_block_is_refused(tmp_path, change):
    folder = play(new_session(tmp_path), lambda order: True, 2).session.folder
    first, block, *rest = map(json.loads, folder.events.read_bytes().splitlines())
    folder.events.write_bytes(chained([first, block | change, *rest]))
    with pytest.raises(log.BrokenLog, match=r"events\.jsonl:2:"):
        Session(folder)


def test_recovering_a_clip_removes_the_draft_of_its_still(tmp_path):
    (tmp_path / ".K7Q-2M.front.jpg.part").write_bytes(b"half")
    assert (
        open_recorder([Camera(name="front", source=0)], tmp_path, lambda text: None).recover("K7Q-2M") == []
    )
    assert list(tmp_path.iterdir()) == []


def test_the_operator_is_told_of_a_clip_that_found_no_room(tmp_path, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Rig(tmp_path, cameras=1) as rig:
        rig.wait(Step.RESET)
        monkeypatch.setattr(encode, "encode", no_room)
        rig.trial()
        assert rig.wait(Step.CONFIRM).alert.startswith("front: The clip was not saved whole.")


@pytest.mark.parametrize("number", [-1, 10**30])
def test_a_well_chained_log_with_an_impossible_line_number_is_refused(tmp_path, number):
    folder = play(new_session(tmp_path), lambda order: True, 1).session.folder
    events = map(json.loads, folder.events.read_bytes().splitlines())
    folder.events.write_bytes(chained(each | {"n": number} for each in events))
    with pytest.raises(log.BrokenLog, match="does not follow"):
        Session(folder)
