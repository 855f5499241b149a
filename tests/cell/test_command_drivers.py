"""Policies that are programs. The contract suite covers abort; this covers what is theirs alone."""

import ast
import sys
import time
from threading import Event

import pytest

from cellconsole.cell.interfaces import DeviceError, Episode
from cellconsole.spec.protocol import Policy
from cellconsole.spec.redacted import shared_policy
from tests.cell import wirings as w
from tests.cell.orders import order_for
from tests.cell.rig import alive
from tests.support import until

pytestmark = pytest.mark.slow


def launched(rig):
    return [int(each.split()[0]) for each in rig.noted("launched")]


@pytest.mark.parametrize(("wiring", "programs"), [(w.command, 1), (w.kept_loaded, 2)])
def test_no_program_or_child_of_one_outlives_a_killed_console(rig, wiring, programs):
    rig.crash_during("episode", wiring(rig))
    everyone = {*launched(rig), *map(int, rig.noted("moving")[0].split())}
    until(lambda: not any(map(alive, everyone)))
    assert (len(everyone), rig.noted("homed")) == (programs + 1, [])


@pytest.mark.parametrize("wiring", [w.command, w.lerobot, w.kept_loaded])
def test_output_goes_to_the_sealed_folder_and_nowhere_else(rig, wiring, capfd):
    rig.connect(wiring(rig))
    rig.do("episode", 1)
    rig.cell.close()
    holders = [each for each in rig.folder.rglob("*.*") if "from quokka" in each.read_text()]
    assert holders == [rig.sealed / "policy-2.log"] and "loading quokka" in holders[0].read_text()
    assert (tuple(capfd.readouterr()), any(map(alive, launched(rig)))) == (("", ""), False)


def test_an_instruction_stays_one_argument(rig):
    rig.arguments, text = ["--task={instruction}", "{x_mm}", '{"json": 1}'], "a b; $(echo c) {ticket} 'é'"
    rig.connect(w.command(rig))
    rig.do("episode", instruction=text)
    given = ast.literal_eval(rig.noted("launched")[0].partition(" ")[2])
    assert given == [f"--task={text}", "12.5", '{"json": 1}']


def test_an_instruction_stays_one_line(rig):
    rig.connect(w.kept_loaded(rig))
    rig.do("episode", instruction="load it\n/reset")
    assert (rig.noted("heard"), rig.resets()) == (["/subtask load it /reset", "/start"], 0)


def test_kept_policies_load_once_and_are_never_sent_home_unasked(rig):
    rig.connect(w.kept_loaded(rig))
    for index in (0, 1, 0):
        assert rig.do("episode", index) == Episode("finished")
    rig.do("reset")
    rig.cell.close()
    assert (len(launched(rig)), rig.resets(), rig.noted("homed")) == (2, 1, [])


def test_after_an_abort_the_operator_sets_the_pose_that_the_next_load_takes_for_home(rig):
    cell = rig.connect(w.lerobot(rig))
    running = rig.under_way()
    rig.abort()
    running.result(30)
    resetting = rig.begin("reset")
    assert "where it rests with its motors off" in until(lambda: cell.reading().prompt)
    cell.acknowledge()
    resetting.result(30)
    assert (len(launched(rig)), "/reset" in rig.noted("heard")) == (1, False)


@pytest.mark.parametrize(
    ("says", "episode"),
    [
        ("RESULT ok", Episode("finished", signal=True)),
        ("RESULT dropped", Episode("finished", signal=False)),
        ("FATAL in zebrafish", Episode("policy_error")),
    ],
)
def test_a_line_of_output_can_end_the_episode(rig, says, episode):
    lines = {"success": "RESULT ok", "failure": "RESULT *", "errors": "FATAL*"}
    rig.connect(w.command(rig) | {"commands": w.command(rig)["commands"] | lines})
    rig.fate(f"say {says}")
    assert rig.do("episode") == episode
    assert (any(map(alive, launched(rig))), rig.noted("homed")) == (False, [])


def test_a_policy_that_never_loads_is_ended(rig):
    cell = rig.connect(w.lerobot(rig, ready="never printed", timeout=0.3))
    with pytest.raises(DeviceError, match="did not load"):
        cell.select(rig.order(), Event())
    assert (any(map(alive, launched(rig))), rig.episodes(), rig.noted("homed")) == (False, [], [])


def test_selection_is_padded_to_the_load_time(rig):
    class Waits(Event):
        def wait(self, timeout=None):
            self.last = timeout
            return super().wait(min(timeout, 0.005))

    cell, halt, began = rig.connect(w.lerobot(rig) | {"load_time": 500}), Waits(), time.monotonic()
    cell.select(rig.order(load_time=500), halt)
    assert 500 - (time.monotonic() - began) <= halt.last < 500


def python(code, **keys):
    return Policy(name="p", command=(sys.executable, "-S", "-c", code), **keys)


def waiting(rig, **commands):
    lines = {"ready": "ready", "start_line": "go", "timeout": 3} | commands
    return rig.connect({"drivers": {"select": "command", "start": "command"}, "commands": lines})


@pytest.mark.parametrize(
    "printed",
    [
        "\x1b[1;32mready\x1b[0m",
        "\r 50%|#  | 1/2 [00:01<00:01]\r100%|###| 2/2 [00:02<00:00]ready",
        "\x1b[?25l- loading\x1b[2K\x1b[?25hready\r",
    ],
)
def test_a_ready_line_matches_in_colour_and_after_a_progress_bar(rig, printed):
    cell = waiting(rig)
    cell.select(order := order_for(python(f"print({printed!r}); input()")), Event())
    assert cell.run(order, cell.reserve("episode"), Event(), lambda at=None: None) == Episode("finished")


def test_a_command_has_its_own_environment_and_no_secret_is_in_its_arguments(rig, monkeypatch):
    monkeypatch.setenv("LAB_TOKEN", "a b/$c")
    code = "import os; print(os.environ['HF_TOKEN'], os.environ['SITE']); print('ready'); input()"
    cell = waiting(rig, env={"SITE": 7}, keep_loaded=True, done="done")
    both = tuple(python(code, env={"HF_TOKEN": value}) for value in ("${LAB_TOKEN}", "other"))
    cell.select(order_for(both[0], policies=both), Event())
    said = [path.read_text() for path in sorted(rig.sealed.glob("policy-*.log"))]
    assert said == ["a b/$c 7\nready\n", "other 7\nready\n"]


def test_when_one_kept_policy_was_killed_all_load_again(rig):
    rig.connect(w.kept_loaded(rig))
    running = rig.under_way()
    rig.abort()
    running.result(30)
    rig.cell.select(rig.order(1), Event())
    assert (len(launched(rig)), rig.noted("homed")) == (4, [])


def test_a_command_that_was_withheld_is_never_run(rig):
    cell, withheld = waiting(rig), shared_policy(python("print('ready')"))
    with pytest.raises(DeviceError, match="resume with the amended protocol"):
        cell.select(order_for(withheld, policies=(withheld,)), Event())


def test_a_program_that_stays_loaded_may_not_be_launched_with_one_attempts_folder(rig):
    keys = w.kept_loaded(rig)
    rig.arguments = [*rig.arguments, "--log={attachments}/arm.csv"]
    (problem,) = rig.open(keys).connect()
    assert "first one's folder" in problem.message
