"""No output touches a record, and nothing that cannot be undone falls on a session that was not named."""

import shutil
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest

from cellconsole import api
from cellconsole.cli.commands import command_line
from cellconsole.pages.junit import as_junit
from cellconsole.session.folder import sessions_home
from cellconsole.util.outputs import write_output
from cellconsole.util.text import inert
from tests.sessions import write_protocol

pytestmark = pytest.mark.slow


def run(*words):
    return command_line(words[0])(list(map(str, words)), standalone_mode=False)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two sessions, an archive as a folder and as a zip, a bundle, a database, and links to some of them."""
    site = tmp_path_factory.mktemp("site")
    protocol = write_protocol(site, trials_per_task_per_condition=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        api.simulate(protocol, session=site / "own", seed=1)
    api.open_session(site / "own").unblind(by="qa", reason="finished")
    shutil.copytree(site / "own", site / "other")
    run("export", site / "own", "--archive", "--out", site / "archive")
    run("export", site / "own", "--archive", "--out", site / "archive.zip")
    run("export", site / "own", "--out", site / "bundle")
    run("fleet", "create", protocol, "--db", site / "fleet.db")
    (site / "link.jsonl").symlink_to(site / "other/events.jsonl")
    (site / "door").symlink_to(site / "other/sealed")
    (site / "twin.jsonl").hardlink_to(site / "other/events.jsonl")
    (site / "rollouts.csv").write_text("policy,success\n" + "incumbent,0\nnew,1\n" * 20)
    return site


@pytest.mark.parametrize(
    "target",
    [
        "other/events.jsonl",
        "other/status.json",
        "other/Events.JSONL",
        "other/sealed/append.lock",
        "other/sealed/bundles/key.json",
        "other/clips/../frozen/protocol.yaml",
        "link.jsonl",
        "twin.jsonl",
        "door/secret",
        "archive/data/report.html",
        "archive/notes.md",
        "archive.zip",
        "bundle/sheet.csv",
        "bundle/clips/more.mp4",
        "fleet.db",
        "fleet.db-journal",
        "protocol.yaml",
    ],
)
def test_no_record_is_written_over_or_into(site, target):
    before = contents(site)
    with pytest.raises(api.InputError, match="Name another"):
        write_output(site / target, "### PASS")
    assert contents(site) == before


@pytest.mark.parametrize(
    "command",
    [
        "gate own --junit other/events.jsonl",
        "gate own --markdown fleet.db",
        "fleet gate --db fleet.db --junit other/events.jsonl",
        "fleet gate --db fleet.db --junit fleet.db",
        "trials own --out other/events.jsonl",
        "report own --out archive/data/report.html",
        "history . --out archive/data/report.html",
        "analyze rollouts.csv --report other/frozen/a.html",
        "screen rollouts.csv --out other/frozen/protocol-2.yaml",
        "review own --out other/clips/review",
        "export own --out other/sealed/bundles/first",
        "export own --archive --out archive/data/again.zip",
        "export archive/data/session --out again.zip",
        "unblind archive/data/session --by qa --reason again",
        "simulate protocol.yaml --session archive/data/more",
        "new other/frozen/study --goal better",
        "fleet create protocol.yaml --db other/sealed/append.lock",
    ],
)
def test_every_command_keeps_the_rule(site, monkeypatch, command):
    monkeypatch.chdir(site)
    before = contents(site)
    with pytest.raises(api.InputError, match="Name another"):
        run(*command.split())
    assert contents(site) == before


@pytest.mark.parametrize(
    "command",
    [
        "gate --junit g.xml",
        "gate --markdown g.md",
        "trials --out t.csv",
        "trials --out t.jsonl",
        "report --out r.html",
        "report --out r.json",
    ],
)
def test_an_empty_file_and_an_earlier_output_are_replaced(site, tmp_path, command):
    name, flag, file = command.split()
    (out := shutil.copytree(site / "own", tmp_path / "s") / file).touch()
    run(name, out.parent, flag, out)
    out.write_bytes(out.read_bytes() + b"stale")
    run(name, out.parent, flag, out)
    assert out.read_bytes() and not out.read_bytes().endswith(b"stale")


def test_an_output_replaces_only_its_own_kind(site, tmp_path):
    run("trials", site / "own", "--out", out := tmp_path / "t.csv")
    with pytest.raises(api.InputError, match="exists already"):
        run("gate", site / "own", "--junit", out)


def test_a_bundle_that_was_unpacked_here_does_not_close_the_folder(site, tmp_path):
    shutil.copytree(site / "bundle", tmp_path, dirs_exist_ok=True)
    run("trials", site / "own", "--out", tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().startswith("attempt,")


def test_another_programs_database_is_kept(tmp_path):
    with closing(sqlite3.connect(tmp_path / "lab.xml")) as database:
        database.execute("CREATE TABLE t (x)")
    with pytest.raises(api.InputError):
        write_output(tmp_path / "lab.xml", "<?xml")


@pytest.fixture
def newest(tmp_path, monkeypatch, unsynced):
    """A finished, blind session that is both the newest one and the working folder."""
    protocol = write_protocol(tmp_path, trials_per_task_per_condition=1)
    monkeypatch.chdir(api.simulate(protocol, session=sessions_home() / "s", seed=1).session)
    return api.open_session()


@pytest.mark.parametrize(
    "command",
    [
        "unblind DIR --by ci --reason r",
        "gate DIR --unblind --by ci",
        "watch DIR --unblinded",
        "export DIR --out ../first.zip",
        "grades import DIR status.json",
    ],
)
def test_what_cannot_be_undone_needs_its_folder_named(newest, command):
    head = newest.head()
    for folder in ([], [""], ["--session", ""], ["--session="]):
        words = [part for word in command.split() for part in (folder if word == "DIR" else [word])]
        with pytest.raises(api.InputError, match=r"is empty|cannot be undone"):
            run(*words)
    assert newest.head() == head


@pytest.mark.parametrize("command", ["close", "recover", "amend frozen/protocol.yaml", "gate", "fleet sync"])
def test_an_empty_folder_is_not_the_working_folder(newest, command):
    words = command.split()
    words.insert(2 if words[0] == "fleet" else 1, "")
    with pytest.raises(api.InputError, match="is empty"):
        run(*words, *(["--by", "ci", "--reason", "r"] if command not in ("gate", "fleet sync") else []))


def test_the_api_changes_only_a_session_that_was_named(newest):
    head, signed = newest.head(), {"by": "ci", "reason": "r"}
    for call in (
        lambda: newest.unblind(**signed),
        lambda: newest.gate(unblind_by="ci"),
        lambda: newest.close(**signed),
        lambda: newest.amend("frozen/protocol.yaml", **signed),
        lambda: api.open_session(""),
        lambda: api.verify(""),
        lambda: api.simulate("frozen/protocol.yaml", session=""),
    ):
        with pytest.raises(api.InputError, match=r"is empty|cannot be undone"):
            call()
    assert (newest.head(), newest.gate().result) == (head, "no_answer")


def test_junit_holds_only_characters_that_xml_allows():
    kept = set(inert("".join(map(chr, range(0x110000)))))
    assert not any(each < " " or "\ud800" <= each <= "\udfff" or each in "\ufffe\uffff" for each in kept)
    gate = api.GateResult(name="a\ufffe", candidate="b\uffff", result="fail", reasons=["\x0b\ud800"])
    assert ElementTree.fromstring(as_junit(gate).encode())[0].get("name") == "a\ufffd"


def test_results_have_a_plain_truth_value(site, tmp_path):
    assert not api.open_session(site / "own").gate()
    assert api.GateResult(name="a", candidate="b", result="pass", passed=True)
    assert (found := api.verify(site / "own")) and found.passed is True
    (shutil.copytree(site / "own", tmp_path / "s") / "frozen/protocol.yaml").write_text("changed")
    assert not (found := api.verify(tmp_path / "s")) and found.passed is False
    assert found.to_dict()["passed"] == found.confirmed and found.to_dict()["ok"] is False
