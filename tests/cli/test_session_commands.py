"""The commands that run and read sessions, as processes."""

import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import pytest
import typer

from cellconsole import __version__
from cellconsole.api.starter import Kind
from cellconsole.cli.commands import command_line
from cellconsole.session.folder import Folder, refuse_if_moved, sessions_home
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.spec.plan import load_plan, without_passwords
from cellconsole.spec.wiring import load_wiring
from tests.sessions import cli, new_session, play, write_protocol
from tests.support import until
from tests.terminal import CELLCONSOLE, Terminal

pytestmark = pytest.mark.slow

EXAMPLES = Path(str(files("cellconsole.protocols")))
SAMPLE = Path(__file__).parents[1] / "samples/1/session"
# Rates that end each example soon, and how it then ends.
ENDINGS = {
    "ab": ("0,1", "difference", "candidate succeeds in more pairs than incumbent"),
    "acceptance": ("0", "complete", "vendor-release does not pass acceptance"),
    "best-checkpoint": ("0,0,0,1,0,0", "difference", "The race picked step-30k"),
    "canary": ("1,0", "complete", "candidate was rolled back"),
    "demo": ("1,1", "no_difference_shown", "That does not show that they are equal"),
    "demo-best": ("0,1,0,0,0", "difference", "The race picked step-10k"),
    "generalist": ("0,1", "difference", "candidate gets further in more pairs"),
    "milestones": ("0,1", "difference", "fine-tuned gets further in more pairs"),
    "screen": ("0,0,1,1", "complete", "large is not rejected"),
    "three-checkpoints": ("0,0,1", "difference", "step-30k left the session"),
}


def printed(*arguments):
    done = cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "example", sorted({path.stem for path in EXAMPLES.glob("*.yaml")} - {"demo-physics"})
)
def test_every_example_runs_to_its_verdict(example):
    rates, decision, words = ENDINGS[example]
    assert (
        printed("simulate", EXAMPLES / f"{example}.yaml", "--rates", rates, "--seed", 1)["decision"]
        == decision
    )
    (found,) = printed("sessions")["sessions"]
    assert printed("unblind", found["session"], "--by", "engineer", "--reason", "ended")["early"] is False
    assert words in " ".join(printed("results")["verdict"])


def test_simulate_resumes_after_a_kill_with_every_trial(tmp_path):
    folder = Folder(tmp_path / "session")
    command = ["simulate", write_protocol(tmp_path, stopping_rule="fixed"), "--session", folder.path]
    with subprocess.Popen([*CELLCONSOLE, *command, "--rates", "0,1"]) as process:
        until(lambda: folder.events.exists() and folder.events.read_text().count('"scored"') >= 5, 60)
        process.send_signal(signal.SIGKILL)
    before = folder.events.read_text().rpartition("\n")[0]
    status = printed(*command)
    assert (status["trials_done"], status["decision"]) == (40, "difference")
    assert folder.events.read_text().startswith(before)
    assert printed("verify", folder.path)["ok"]


def test_the_public_json(tmp_path):
    path = play(new_session(tmp_path), lambda order: order.policy.slot == 2).session.folder.path
    assert {"trials_done": 14, "decision": "difference"}.items() <= printed("status", path, "--wait").items()
    assert [each["session"] for each in printed("sessions", tmp_path)["sessions"]] == [str(path)]
    assert cli("results", path).returncode == 2
    printed("unblind", path, "--by", "engineer", "--reason", "ended")
    results = printed("results", path)
    first = {"name": "incumbent", "successes": 0, "trials": 7, "wilson": [0, pytest.approx(0.3543, abs=1e-4)]}
    assert {key: results["policies"][0][key] for key in first} == first
    pair = {
        "a": "incumbent",
        "b": "candidate",
        "only_a": 0,
        "only_b": 7,
        "winner": "candidate",
        "stopped_at": 7,
    }
    assert (pair | {"mcnemar_p": 2 / 2**7}).items() <= results["comparisons"][0].items()
    assert printed("status", path)["unblinded"]


def test_status_imports_nothing_heavy(tmp_path):
    path = play(new_session(tmp_path), lambda order: True, 2).session.folder.path
    done = subprocess.run(
        [CELLCONSOLE[0], "-X", "importtime", *CELLCONSOLE[1:], "status", path], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "json" in imported
    assert not imported & {"numpy", "textual", "rich", "cv2"}


def test_users_text_cannot_drive_the_terminal(tmp_path):
    path = play(new_session(tmp_path, name="a\x1b[2Jb\u202e"), lambda order: True, 2).session.folder.path
    cli("unblind", path, "--by", "\x1b]0;title\x07", "--reason", "r")
    for command in (["status", path], ["sessions", tmp_path], ["results", path]):
        output = cli(*command).stdout
        assert "a\ufffd[2Jb\ufffd" in output and "\x1b" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status"], "There is no session"),
        (["status", "nowhere"], "holds no session"),
        (["run", "gone.yaml"], "gone.yaml: cannot read this file"),
        (["run", EXAMPLES / "ab.yaml"], "needs --cell FILE"),
        (["simulate", EXAMPLES / "ab.yaml", "--rates", "50,70"], "Give 2 rates from 0 to 1"),
    ],
)
def test_bad_input_is_a_message_and_status_2(tmp_path, arguments, message):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


@pytest.mark.parametrize("kind", Kind)
def test_new_writes_files_that_fit_together(tmp_path, kind):
    assert (
        cli("new", tmp_path, "--cell", kind, "--policies", 'old: "v1",# new', "--trials", 30).returncode == 0
    )
    protocol = load_plan(tmp_path / "protocol.yaml").protocol
    load_wiring(tmp_path / "cell.yaml").check_protocol(protocol)
    assert [each.name for each in protocol.policies] == ['old: "v1"', "# new"]


def test_new_writes_over_nothing(tmp_path):
    (tmp_path / "rubric.md").write_text("mine")
    assert cli("new", tmp_path).returncode == 2
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_version():
    assert cli("--version").stdout == f"cellconsole {__version__}\n"


def test_the_stored_session_and_protocol_of_format_1_open_whole():
    samples = Path(__file__).parents[1] / "samples/1"
    session = Session(Folder(samples / "session"))
    written = load_plan(samples / "protocol/protocol.yaml")
    # It runs with the commands' arguments, and the files that it shares leave them out.
    assert session.plan == replace(written, files=without_passwords(written).files)
    assert printed("verify", session.folder.path, "--head", session.log.head)["ok"]
    assert printed("status", session.folder.path)["trials_done"] == 16
    found = printed("results", session.folder.path)
    assert [(each["successes"], each["trials"], each["voids"]) for each in found["policies"]] == [
        (0, 8, 1),
        (8, 8, 0),
    ]
    assert (found["comparisons"][0]["winner"], found["comparisons"][0]["stopped_at"]) == ("candidate", 8)
    assert [each["kind"] for each in found["deviations"]] == ["maintenance", "correction", "void"]


def test_a_session_in_a_folder_of_ones_own_is_found_again(tmp_path):
    protocol = write_protocol(tmp_path, trials_per_task_per_condition=1)
    said = cli("simulate", protocol, "--session", "my study", cwd=tmp_path).stdout
    assert "Next: cellconsole unblind 'my study' --by" in said
    assert [each["session"] for each in printed("sessions")["sessions"]] == [str(tmp_path / "my study")]


def test_an_early_unblinding_never_falls_on_a_session_that_was_not_named():
    folder = play(new_session(sessions_home()), lambda order: True, 2).session.folder
    refused = cli("unblind", "--by", "me", "--reason", "another session ended")
    assert (refused.returncode, f"The newest is {folder.path}" in refused.stderr) == (2, True)
    with Terminal([*CELLCONSOLE, "unblind", folder.path, "--by", "me", "--reason", "r"]) as terminal:
        terminal.see("cannot be undone")
        terminal.press("\r")
        assert terminal.process.wait(60) == 1
    assert Session(folder).state.unblindings == []


@pytest.mark.parametrize(("ahead", "console"), [(0, "running"), (-3600, "dead"), (3600, "dead")])
def test_a_silent_console_is_dead_whichever_way_the_clock_was_set(tmp_path, ahead, console):
    folder = play(new_session(tmp_path), lambda order: True, 2).session.folder
    last = read_status(folder) | {"console": "running", "heartbeat": time.time() + ahead}
    folder.status.write_text(json.dumps(last))
    assert read_status(folder)["console"] == console


def test_a_status_from_a_later_release_says_so_and_keeps_its_keys(tmp_path):
    folder = play(new_session(tmp_path), lambda order: True, 2).session.folder
    folder.status.write_text(json.dumps(read_status(folder) | {"added": 1}))
    assert printed("status", folder.path)["added"] == 1
    folder.status.write_text(json.dumps({"format": 2}))
    assert "from a later cellconsole" in cli("status", folder.path).stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", [["status", SAMPLE], ["verify", SAMPLE, "--json"], ["--help"]])
def test_a_reader_that_leaves_is_no_error(command, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run([*CELLCONSOLE, *command], stdout=writing, stderr=subprocess.PIPE, env=environment)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    "command",
    [
        "demo --seed 1",
        "simulate p.yaml --rates s",
        "run p.yaml --cell s",
        "doctor p.yaml --cell c.yaml",
        "status --json",
        "watch",
        "loader",
        "unblind --by s --reason r",
        "recover --by s --reason r",
        "results",
        "export --out o",
        "report",
        "verify",
        "shadow",
        "analyze",
        "grades status",
        "grades import",
    ],
)
def test_a_session_is_named_with_or_without_its_flag(command):
    words, found = command.split(), typer.main.get_command(command_line())
    while hasattr(found, "commands"):
        found = found.commands[name := words.pop(0)]
    forms = (["s"], ["--session", "s"], ["--session=s"])
    bare, *flagged = (found.make_context(name, [*words, *form]).params for form in forms)
    assert flagged == [bare, bare]
    assert bare.get("session", next(iter(bare.values()))) in ("s", ["s"], ("s",), Path("s"), [Path("s")])


def test_a_folder_that_moves_under_its_console_is_followed_and_not_begun_again(tmp_path):
    here, there = Folder(tmp_path / "session"), tmp_path / "moved"
    command = ["simulate", write_protocol(tmp_path, stopping_rule="fixed"), "--session", here.path]
    with subprocess.Popen([*CELLCONSOLE, *command], stderr=subprocess.PIPE, text=True) as process:
        until(lambda: here.events.exists() and '"scored"' in here.events.read_text(), 60)
        here.path.rename(there)
        assert f"was moved to {there} while" in process.communicate(timeout=60)[1]
    for again in (command, ["run", here.path], ["status", here.path]):
        done = cli(*again)
        assert (done.returncode, f"run --session {there}" in done.stderr) == (2, True)
    assert [each["session"] for each in printed("sessions")["sessions"]] == [str(there)]
    shutil.rmtree(there)
    assert "moved or removed" in cli(*command).stderr
    here.path.mkdir()
    refuse_if_moved(here)
