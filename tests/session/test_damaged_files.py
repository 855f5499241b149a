"""Files of a session that are damaged, too long, or rebuilt."""

import json

import pytest

from cellconsole.session import log
from cellconsole.session.events import Maintenance
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from tests.sessions import new_session, play
from tests.torture.mutants import chained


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
