"""A password is planted, and every output and every file that others can get is searched for it."""

import json
import os
import stat

import pytest

from cellconsole.archive.verify.path import verify_path
from cellconsole.session import store
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session, create_session
from cellconsole.sim.cell import SimulatedCell
from cellconsole.sim.robot import INSTANT, SimPolicy
from cellconsole.spec.plan import load_plan
from cellconsole.spec.redacted import lacks_arguments
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import CheckError, InputError
from tests.evidence.evidence_sessions import finish
from tests.evidence.test_archive import archived
from tests.sessions import cli
from tests.support import free_port

pytestmark = pytest.mark.slow

PLANTED = "zq-planted"
PROTOCOL = f"""\
name: study  # Was at https://me:{PLANTED}@127.0.0.1/old
policies:
  - {{name: a, url: "ws://robot:{PLANTED}@127.0.0.1:8001", command: [run, 'http://127.0.0.1/?key={PLANTED}',x]}}
  - name: b
    url: 127.0.0.1:8002/?api_key={PLANTED}&mode=fast
    checkpoint: >
      https://{PLANTED}@127.0.0.1/b
tasks: [tray]
trials_per_task_per_condition: 2
scoring: {{rubric: rubric.md}}
"""
CELL = (
    f"drivers: {{select: openpi}}\ncameras: [{{name: top, source: 'rtsp://admin:{PLANTED}@127.0.0.1/1'}}]\n"
)


def locked(folder):
    (folder / "protocol.yaml").write_text(PROTOCOL)
    (folder / "rubric.md").write_text(f"See [the photos](https://127.0.0.1/p?token={PLANTED}).\n")
    (folder / "cell.yaml").write_text(CELL)
    files = load_wiring(folder / "cell.yaml").files | {"fixture-1.yaml": f"# ftp://a:{PLANTED}@b".encode()}
    return create_session(Folder(folder / "s"), load_plan(folder / "protocol.yaml"), files, simulated=True)


def locked_by_first_release(folder, monkeypatch):
    """It froze every file as it was, for all to read."""
    with monkeypatch.context() as patch:
        patch.setattr(store, "__version__", "0.1.0")
        patch.setattr(store, "without_passwords", lambda plan: plan)
        patch.setattr(store, "keep_passwords", lambda folder, plan: None)
        session = locked(folder)
    for path in session.folder.frozen.rglob("*.*"):
        path.chmod(0o644)
    assert (session.folder.frozen / "protocol.yaml").read_text() == PROTOCOL
    return session


def holders(root):
    return [path for path in root.rglob("*") if path.is_file() and PLANTED.encode() in path.read_bytes()]


def open_to_others(paths):
    return [path.name for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]


def reached_by(protocol):
    return [(each.url, each.command) for each in protocol.policies]


def test_only_the_owner_can_read_a_frozen_password_and_a_resume_has_it(tmp_path):
    folder = locked(tmp_path).folder
    assert len(holders(folder.path)) == 3 and open_to_others(holders(folder.path)) == []
    assert reached_by(Session(folder).protocol) == reached_by(load_plan(tmp_path / "protocol.yaml").protocol)
    assert PLANTED in load_wiring(folder.frozen / "cell-1/cell.yaml", frozen=True).cell.cameras[0].source
    public = load_plan(folder.frozen / "protocol.yaml").protocol.policies
    assert public[0].command[0] == "run" and lacks_arguments(public[0].command)
    assert public[1].url == "127.0.0.1:8002/?api_key=(withheld)&mode=fast"


@pytest.mark.parametrize("first_release", [False, True])
def test_nothing_that_leaves_has_it_and_the_archive_verifies(tmp_path, monkeypatch, first_release):
    session = locked_by_first_release(tmp_path, monkeypatch) if first_release else locked(tmp_path)
    home, out = finish(session, lambda order: True).folder.path, tmp_path / "out"
    bag = archived(session, out / "bag")
    results = cli("results", home, "--json")
    found = verify_path(bag, session.log.head)
    assert (results.returncode, found.problems, verify_path(home).problems) == (0, [], [])
    assert holders(out) == [] and PLANTED not in results.stdout + "".join(found.lines())
    assert "127.0.0.1:8001" in json.loads((bag / "data/report.json").read_text())["record"]["protocol_text"]
    unproven = [each for each in found.not_checked if each.startswith("frozen/protocol.yaml")]
    assert len(unproven) == first_release


def test_a_resume_closes_the_cell_file_that_the_first_release_left_open(tmp_path, monkeypatch):
    session = locked_by_first_release(tmp_path, monkeypatch)
    session.require_plan(load_plan(tmp_path / "protocol.yaml"))
    session.adopt_cell(load_wiring(tmp_path / "cell.yaml").files)
    assert sorted(open_to_others(holders(session.folder.path))) == ["protocol.yaml", "rubric.md"]
    assert PLANTED in session.protocol.policies[0].url


def test_a_redacted_copy_stands_in_for_no_later_releases_protocol(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "__version__", "0.3.0")
    folder = finish(locked(tmp_path), lambda order: True).folder
    (folder.frozen / "protocol.yaml").rename(folder.frozen / "redacted-protocol.yaml")
    with pytest.raises(CheckError, match="not the file that was frozen"):
        Session(folder)


def test_a_lost_or_changed_password_is_given_again_and_nothing_else_is(tmp_path):
    folder, wiring = locked(tmp_path).folder, load_wiring(tmp_path / "cell.yaml")
    (folder.sealed / "protocol.yaml").write_text(PROTOCOL.replace("8001", "8009"))
    with pytest.raises(InputError, match="password withheld"):
        wiring.check_protocol(Session(folder).protocol)
    (tmp_path / "protocol.yaml").write_text(PROTOCOL.replace(PLANTED, "changed"))
    Session(folder).require_plan(load_plan(tmp_path / "protocol.yaml"))
    assert Session(folder).protocol.policies[0].url == "ws://robot:changed@127.0.0.1:8001"
    (tmp_path / "protocol.yaml").write_text(PROTOCOL.replace("8001", "8009"))
    with pytest.raises(InputError, match="protocol differs"):
        Session(folder).require_plan(load_plan(tmp_path / "protocol.yaml"))


def test_another_account_verifies_all_but_the_cell_file(tmp_path, monkeypatch):
    home = locked(tmp_path).folder.path
    monkeypatch.setattr(os, "access", lambda path, mode: bool(path.stat().st_mode & stat.S_IROTH))
    found = verify_path(home)
    assert found.ok and "frozen/cell-1/cell.yaml: only the session's owner can read it" in found.not_checked


@pytest.mark.parametrize(
    "mistake", ["load_time: {0}", "openpi: {{shadow: '{0}', shadow: '{0}'}}", "{0}: 1", "format: !{0} 1"]
)
@pytest.mark.parametrize("load", [load_wiring, load_plan])
def test_a_message_about_a_file_does_not_quote_it(tmp_path, load, mistake):
    (tmp_path / "bad.yaml").write_text(mistake.format(f"rtsp://admin:{PLANTED}@127.0.0.1/1"))
    with pytest.raises(InputError) as raised:
        load(tmp_path / "bad.yaml")
    assert PLANTED not in str(raised.value)


def test_doctor_does_not_print_it(tmp_path):
    locked(tmp_path)
    closed = PROTOCOL.replace(":8001", ":1").replace(":8002", ":1")
    (tmp_path / "protocol.yaml").write_text(closed)
    (tmp_path / "cell.yaml").write_text(
        CELL.replace("127.0.0.1/1", "127.0.0.1:1/1") + f"openpi: {{port: {free_port()}}}"
    )
    done = cli("doctor", "protocol.yaml", "--cell", "cell.yaml", "--verbose", cwd=tmp_path)
    assert "withheld" in done.stdout and PLANTED not in done.stdout + done.stderr


def test_it_can_come_from_the_environment(tmp_path, monkeypatch):
    with SimulatedCell({1: SimPolicy(1)}, 1, INSTANT) as cell:
        host, port = cell.cameras[0].url.split("/")[2].split(":")
        source = cell.cameras[0].url.replace(f"{host}:{port}", f"me:${{CAMERA_KEY}}@{host}:${{CAMERA_PORT}}")
        (tmp_path / "cell.yaml").write_text(f"cameras: [{{name: top, source: '{source}'}}]")
        unset = cli("doctor", "--cell", tmp_path / "cell.yaml")
        assert (unset.returncode, "Not set in the environment: CAMERA_KEY" in unset.stderr) == (2, True)
        monkeypatch.setenv("CAMERA_KEY", PLANTED)
        monkeypatch.setenv("CAMERA_PORT", port)
        assert "a test clip decodes" in cli("doctor", "--cell", tmp_path / "cell.yaml").stdout
