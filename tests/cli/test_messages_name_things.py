"""Messages that must name the right thing, and say truly what was done."""

import pytest

from cellconsole import api
from cellconsole.archive.verify.findings import Findings
from cellconsole.archive.verify.fleet import check_cells
from cellconsole.cli import new as new_command
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.log import StorageError
from cellconsole.session.store import Session
from cellconsole.spec.cellfile import CellFile
from cellconsole.util.errors import InputError
from tests import reference
from tests.fleet.cells import Fleet
from tests.sessions import new_session, play, write_protocol

pytestmark = pytest.mark.usefixtures("unsynced")


def test_verify_calls_a_cell_by_its_name_and_not_its_folders(tmp_path):
    cell = Fleet(tmp_path, str(tmp_path / "fleet.db")).join("east")
    moved = cell.session.folder.path.rename(tmp_path / "session")
    check_cells(found := Findings(), [Folder(moved)])
    assert found.confirmed[0].startswith("east: ")


def test_a_close_that_was_logged_succeeds_although_the_disk_then_fills(tmp_path, monkeypatch):
    play(session := new_session(tmp_path), lambda order: True, 2)
    record = Session.record

    def until_closed(self, *events):
        if any(isinstance(event, ev.Decided) for event in events):
            raise StorageError("No space left on device.")
        record(self, *events)

    opened = api.open_session(session.folder.path)
    with monkeypatch.context() as patched:
        patched.setattr(Session, "record", until_closed)
        opened.close(by="qa", reason="The arm is needed.")
    with pytest.raises(InputError, match="has ended already"):
        opened.close(by="qa", reason="Again.")
    assert api.verify(session.folder.path)


def test_wrong_rates_for_a_task_name_the_task(tmp_path):
    with pytest.raises(InputError, match=r"--rates-for cable=0\.1\. Give 2 rates"):
        api.simulate(
            write_protocol(tmp_path, tasks=["cable"]), session=tmp_path / "s", rates_for={"cable": [0.1]}
        )


def test_new_counts_the_photos_that_it_copied(tmp_path, monkeypatch, capsys):
    names = ["protocol.yaml", *(f"photo-{number:08x}.jpg" for number in range(40))]
    monkeypatch.setattr(new_command.starting, "new", lambda *_, **__: [tmp_path / name for name in names])
    new_command.new(tmp_path)
    printed = " ".join(capsys.readouterr().out.split())
    assert "protocol.yaml, 40 photos." in printed and ".jpg" not in printed


def test_a_key_with_no_meaning_is_named():
    with pytest.raises(LookupError, match=r"meanings\.yaml.*colour.*CellFile"):
        reference.meaning(CellFile, "colour")
