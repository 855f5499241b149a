"""What a newcomer types, right or wrong, and what comes back."""

import re
import subprocess
import sys

import pytest

from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from tests.sessions import cli, write_protocol
from tests.terminal import Terminal

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "cellconsole"]


@pytest.mark.parametrize("group", [(), ("grades",), ("fleet",)])
def test_no_summary_of_a_command_is_cut(group, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    summaries = cli(*group, "--help").stdout.partition("Options:\n")[2].splitlines()
    assert summaries and [each for each in summaries if each.endswith("...")] == []


def refusal(load, path):
    with pytest.raises(InputError) as raised:
        load(path)
    return str(raised.value)


def test_a_folder_or_the_other_file_is_met_with_the_file_to_name(tmp_path):
    assert "Name the protocol itself" in refusal(load_plan, tmp_path)
    protocol, cell = write_protocol(tmp_path), tmp_path / "cell.yaml"
    cell.write_text("format: 1\ncontroller: {profile: generic-plc, host: 127.0.0.1}\n")
    assert refusal(load_plan, tmp_path) == f"{tmp_path} is a folder. Name the protocol: {protocol}"
    assert refusal(load_wiring, tmp_path) == f"{tmp_path} is a folder. Name the cell file: {cell}"
    assert "looks like a cell file, not a protocol" in refusal(load_plan, cell)
    assert "looks like a protocol, not a cell file" in refusal(load_wiring, protocol)


def test_an_unknown_key_hides_no_other_mistake(tmp_path):
    (path := tmp_path / "bad.yaml").write_text(
        "name: a\npolicies: [a]\ntasks: [t]\ntrials: 2\nAlpha: 0.1\nalpha: 0.1\n"
        "scoring: {grader: independant, qa_rescore_fraction: 25%}\n"
    )
    assert refusal(load_plan, path).replace(f"{path}:", "").splitlines() == [
        "4: trials: unknown key. Did you mean 'trials_per_task_per_condition'?",
        "6: alpha: this key is given twice. Keep one.",
        "7: scoring.grader: must be 'operator' or 'independent', not 'independant'.",
        "7: scoring.qa_rescore_fraction: must be a number, not '25%'. Write 0.25.",
    ]


def test_plan_says_when_no_winner_is_possible():
    said = " ".join(cli("plan", "--rates", "0.5,0.8", "--max-pairs", 3).stdout.split())
    assert "No winner is possible: with 3 pairs" in said and "> 50% and 80% none" in said
    assert "<1%" not in said


def test_new_asks_again_at_once_and_keeps_the_other_answers(tmp_path):
    with Terminal([*COMMAND, "new", str(tmp_path), "--name", "mine"], size=(120, 40)) as terminal:
        for question, answer in (
            ("Is it faster, and no worse?", "no-worse"),
            ("How much less often", "0.7"),
            ("below 0.5", "0.15"),
            ("Policies, the baseline first", "a,A"),
            ("entry 2 has the same name", "a,b"),
            ("Tasks", "peg"),
            ("Conditions", "lighting=dim,bright"),
            ("Most trials", "many"),
            ("give a whole number", "9000"),
            ("over the limit", "7"),
            ("someone else scores the clips", "Independent"),
            ("people do every step", "abb"),
            ("choose from plc", "manual"),
        ):
            terminal.see(question)
            terminal.press(f"{answer}\r")
        terminal.see("cellconsole run")
    protocol = load_plan(tmp_path / "protocol.yaml").protocol
    assert (protocol.name, protocol.max_trials, protocol.scoring.grader) == ("mine", 28, "independent")
    assert (protocol.no_worse.margin, protocol.compared_pairs, protocol.warm_up) == (0.15, [], 1)
    assert protocol.conditions == ({"lighting": "dim"}, {"name": "bright"})


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--trials", "0"),
        ("--policies", ","),
        ("--conditions", "a=b=c"),
        ("--name", "n" * 200),
        ("--cell", "x"),
    ],
)
def test_new_names_a_bad_flag_and_no_file(tmp_path, flag, value):
    done = cli("new", tmp_path, flag, value)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert done.stderr.startswith(f"Cannot use {flag} ") and not re.search(r"yaml|:\d", done.stderr)


def test_sim_cell_lists_its_faults_and_says_when_one_is_over():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "sim-cell", "--port", "0"], **pipes) as served:
        try:
            print("help\nrebot\nprotective_stop", file=served.stdin, flush=True)
            next(line for line in served.stdout if "Ctrl+C" in line)
            *table, unknown, injected, over = (served.stdout.readline().strip() for _ in range(24))
        finally:
            served.terminate()
    assert len({row.split()[1] for row in table}) == 21 and max(map(len, table)) < 80
    assert unknown == "# No such fault. Did you mean 'reboot'?"
    assert injected == "# Injected protective_stop, for 3 s: a protective stop is held."
    assert over == "# The 3 s of protective_stop are over."


def test_plain_bits_get_a_profile_of_their_own(tmp_path):
    assert cli("new", tmp_path, "--cell", "plc-bits").returncode == 0
    profile = tmp_path / "profile.yaml"
    profile.write_text(profile.read_text().replace("address: 40", "address: 77"))
    assert load_wiring(tmp_path / "cell.yaml").controller.signals.program.address == 77


def test_an_export_is_not_given_a_tables_name(tmp_path):
    done = cli("export", "--out", tmp_path / "x.csv")
    assert (done.returncode, "cellconsole trials" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
