"""A night alone: changeovers, a policy's faults, halts, the one key that goes on, and the account."""

import json
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from cellconsole import api
from cellconsole.api.console_run import ConsoleRun
from cellconsole.api.fleet import Joining
from cellconsole.results.status_text import status_lines
from cellconsole.runner.commands import Press, TakeBack
from cellconsole.runner.steps import Action, Step
from cellconsole.session import events as ev
from cellconsole.session.state import State
from cellconsole.session.status import read_status
from cellconsole.sim.robot import INSTANT
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from cellconsole.tui.keys import Keymap
from cellconsole.tui.prompts import prompt
from cellconsole.util.errors import InputError
from tests.rig import ENDLESS, Rig
from tests.sessions import cli, write_protocol
from tests.support import until
from tests.terminal import Terminal, floor
from tests.torture.night import Site, logged, tasks

pytestmark = pytest.mark.slow

GUARDED = {"automatic_reset": "guarded"}
SHORT = {"trials_per_task_per_condition": 2, "stopping_rule": "fixed"}


def halted(rig, *steps):
    until(lambda: rig.view.halt)
    return rig.wait(*steps)


def press_a(rig):
    began = len(logged(rig, "unattended_began"))
    rig.go_on()
    until(lambda: len(logged(rig, "unattended_began")) > began)


def changing_over(script, **commands):
    return GUARDED | {"commands": {"changeover": ["sh", "-c", script, "{task}", "{light}"], **commands}}


def test_the_changeover_program_is_logged_first_and_given_the_task_and_condition(tmp_path):
    told, log = tmp_path / "told", tmp_path / "session" / "events.jsonl"
    cell = changing_over(f'echo "$0/$1 $(tail -1 {log} | grep -c changeover_requested)" >> {told}')
    conditions = [{"light": "dim; $HOME"}]
    with Rig(tmp_path, cell=cell, tasks=tasks(2), conditions=conditions, **SHORT) as rig:
        assert rig.wait(Step.RESET).changes_over and not told.exists()
        press_a(rig)
        assert rig.wait(Step.STOP).status["trials_done"] == 8
        order = [event["scenario"] for event in logged(rig, "changed_over")]
    assert len(order) > 1 and told.read_text().splitlines() == [f"task-{n}/dim; $HOME 1" for n in order]


def test_with_none_the_reset_does_the_changeover(tmp_path):
    with Rig(tmp_path, cell=GUARDED | {"commands": {"changeover": "None"}}, tasks=tasks(2), **SHORT) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        assert rig.wait(Step.STOP).status["trials_done"] == 8


def test_otherwise_a_person_changes_over_and_one_key_goes_on(tmp_path):
    site = Site(tmp_path)
    with Rig(tmp_path, cell=GUARDED | site.notify, tasks=tasks(2), **SHORT) as rig:
        rig.wait(Step.CHANGEOVER)
        assert "between trials" in rig.send(Press(Action.AUTOPLAY))  # Nothing has said that it confirms.
        rig.press(Action.CONFIRM)
        rig.press(Action.AUTOPLAY, Step.RESET)
        assert "press A to run unattended" in prompt(halted(rig, Step.CHANGEOVER), Keymap()).action
        until(lambda: any("changed over to task-1" in told["cause"] for told in site.told()))
        trials = rig.state.totals.trials
        press_a(rig)
        until(lambda: rig.state.totals.trials > trials)


@pytest.mark.parametrize("cut", ["abort", "stop", "time limit", "failure", "close"])
def test_a_changeover_that_is_cut_off_is_killed_and_never_run_again(tmp_path, cut):
    pids = tmp_path / "pids"
    script = f"echo $$ >> {pids}; " + ("exit 1" if cut == "failure" else "exec sleep 600")
    cell = changing_over(script, timeout=1 if cut == "time limit" else 600)
    with Rig(tmp_path, cell=cell, tasks=tasks(2)) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        pid = until(lambda: pids.exists() and pids.read_text().strip())
        if cut == "abort":
            rig.press(Action.ABORT)
        elif cut == "stop":
            rig.inject("protective_stop", 0.1)
        elif cut == "close":
            rig.close()
            rig.open()
        until(lambda: not Path(f"/proc/{pid}").exists())
        if cut not in ("abort", "close"):
            halted(rig, Step.CONFIRM)
            rig.confirm()
        assert not rig.wait(Step.CHANGEOVER).autoplay and not rig.robot.motions
        rig.press(Action.CONFIRM)
        rig.trial()
        assert pids.read_text().split() == [pid]


def test_after_a_failed_changeover_the_band_asks_for_it_and_one_key_goes_on(tmp_path):
    site = Site(tmp_path)
    with Rig(tmp_path, cell=changing_over("exit 1") | site.notify, tasks=tasks(1), **SHORT) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        assert "Change over to task-0 " in prompt(halted(rig, Step.CONFIRM), Keymap()).action
        press_a(rig)
        view = rig.wait(Step.STOP, Step.CHANGEOVER)
        assert (view.step, view.status["unattended"]["halt_count"]) == (Step.STOP, 1)
        until(lambda: not rig.view.autoplay)
        said = prompt(rig.view, Keymap()).detail  # A halt that was dealt with is only counted.
        assert "1 halt" in said and "Halted" not in said
    assert [told["event"] for told in site.told()] == ["fault", "decision"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("commands: {changeover: ./swap.sh}", "as a list, or none"),
        ("commands: {changeover: []}", "as a list, or none"),
        ("commands: {changeover: [./swap.sh]}", "a person resets this cell"),
        ("halt_after_policy_faults: 0", "halt_after_policy_faults"),
    ],
)
def test_a_bad_cell_file_says_what_is_wrong(tmp_path, text, said):
    (tmp_path / "cell.yaml").write_text(text)
    with pytest.raises(InputError, match=said):
        load_wiring(tmp_path / "cell.yaml")


def test_crashes_and_timeouts_are_failures_and_the_night_goes_on(tmp_path):
    site = Site(tmp_path, episodes=["crash", "crash", "hang", "crash"])
    task = [{"name": "tray", "min_seconds": 0, "time_limit": 1}]
    with site.rig(tasks=task, **SHORT | {"trials_per_task_per_condition": 3}) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        rig.wait(Step.STOP)
        outcomes = [attempt.score.outcome for attempt in rig.state.attempts.values()]
    assert outcomes == ["failure", "failure", "timeout", "failure", "success", "success"]
    assert [told["event"] for told in site.told()] == ["decision"]
    assert "6 trials, 1 changeover, 3 crashed, 1 timed out." in cli("status", rig.folder.path).stdout


@pytest.mark.parametrize(("cell", "most"), [({}, 3), ({"halt_after_policy_faults": 1}, 1)])
def test_crashes_in_a_row_halt_it_and_tell_someone_and_one_key_goes_on(tmp_path, cell, most):
    site = Site(tmp_path, episodes=["crash"] * most)
    with site.rig(cell=cell, tasks=tasks(1), **SHORT) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        view = halted(rig, Step.CONFIRM)
        (told,) = until(site.told)
        assert (told["event"], rig.state.totals.trials) == ("fault", most)
        assert f"crashed in {most} episode" in told["cause"]
        assert "Halted " in prompt(view, Keymap()).detail
        press_a(rig)
        status = rig.wait(Step.STOP).status
    assert "crashed in" in "".join(status_lines(status)) and status["unattended"]["trials"] == 4
    assert "planted" not in json.dumps([site.told(), status])


def test_a_failed_load_is_tried_again_and_then_its_block_is_put_off(tmp_path):
    site = Site(tmp_path, loads=["fail", "ok", "fail", "fail"])
    with site.rig(tasks=tasks(1), **SHORT) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        night = rig.wait(Step.STOP).status["unattended"]
        assert [run.opened.block for run in rig.state.completed] == [2, 1]
    assert (night["failed_loads"], night["put_off"], night["halts"]) == (3, 1, [])


def test_a_policy_that_never_loads_halts_it_although_the_other_runs(tmp_path):
    site = Site(tmp_path)
    site.policies[1]["command"] = ["sh", "-c", "exit 1"]
    with site.rig(tasks=tasks(1)) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        assert "would not load in 3 blocks in a row" in halted(rig, Step.CONFIRM).halt
        assert len(logged(rig, "load_failed")) == 6


def test_so_does_a_warm_up_that_will_not_load(tmp_path):
    with Site(tmp_path, loads=["fail", "fail"]).rig(tasks=tasks(1), warm_up=1) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        assert "warm-up" in halted(rig, Step.CONFIRM).halt


def test_a_crash_that_the_protocol_leaves_to_judgement_waits_for_a_person(tmp_path):
    with Site(tmp_path, episodes=["crash"]).rig(tasks=tasks(1), operator_judges=["policy_error"]) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        assert "judgement" in until(lambda: rig.view.why_a_person_scores)


def test_so_does_a_failure_whose_milestones_the_rubric_asks_for(tmp_path):
    rubric = "---\nmilestones: [reached, grasped]\n---\n"
    with Rig(tmp_path, rates=[0, 0], cell=GUARDED, tasks=tasks(1), rubric=rubric) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        assert "how far it got" in until(lambda: rig.view.why_a_person_scores)
        rig.score("failure", milestones=1)
        until(lambda: len(rig.episodes) == 2)


def test_a_stop_is_told_before_any_key_and_the_one_key_waits_until_it_is_cleared(tmp_path):
    site = Site(tmp_path)
    with Rig(tmp_path, pace=ENDLESS, cell=GUARDED | site.notify, tasks=tasks(1)) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.episodes)
        stale = Press(Action.AUTOPLAY)
        rig.inject("protective_stop", 1.5)
        assert not halted(rig, Step.SCORE).offers_unattended
        assert "cell ready" in rig.send(Press(Action.AUTOPLAY))
        assert "Protective stop" in until(site.told)[0]["cause"]
        until(lambda: rig.view.offers_unattended)
        assert "dropped" in rig.send(stale)
        assert (len(rig.robot.motions), len(site.told())) == (2, 1)
        press_a(rig)
        until(lambda: len(rig.episodes) == 2)
        assert (rig.state.totals.trials, rig.state.totals.successes) == (1, 0)


def test_a_key_from_before_the_latest_alert_does_not_confirm_it(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, cell=GUARDED, tasks=tasks(1)) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.episodes)
        rig.press(Action.ABORT)
        halted(rig, Step.SCORE)
        early = Press(Action.AUTOPLAY)
        rig.inject("short_stop")
        until(lambda: rig.view.alert and rig.view.offers_unattended)
        assert "dropped" in rig.send(early)
        rig.send(TakeBack(0))
        assert (rig.view.autoplay, len(rig.robot.motions)) == (False, 2)


def test_a_key_that_was_meant_to_take_over_does_not_undo_a_halt(tmp_path):
    with Site(tmp_path, episodes=["crash"] * 3).rig(tasks=tasks(1)) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        halted(rig, Step.CONFIRM)
        assert "dropped" in rig.send(Press(Action.AUTOPLAY, rig.runner._handover.halted_at + 0.9))
        assert (rig.view.step, rig.view.autoplay) == (Step.CONFIRM, False)


def test_closing_as_the_decision_falls_is_no_halt(tmp_path):
    with Rig(tmp_path, cell=GUARDED, tasks=tasks(1), **SHORT) as rig:
        rig.runner.on_change = lambda: rig.view.step is Step.STOP and rig.press(Action.CLOSE)
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.runner.finished)
    assert read_status(rig.folder)["unattended"]["halts"] == []


def test_a_closed_console_is_a_halt_and_the_account_lasts_until_a_person_runs_a_trial(tmp_path):
    site = Site(tmp_path)
    with Rig(tmp_path, pace=ENDLESS, cell=GUARDED | site.notify, tasks=tasks(1)) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.episodes)
        rig.close()
        (halt,) = read_status(rig.folder)["unattended"]["halts"]
        assert halt["cause"] in site.told()[0]["cause"] and abs(halt["at"] - time.time()) < 60
        rig.open()
        rig.confirm()
        view = rig.wait(Step.RESET)
        assert "The console was closed." in prompt(view, Keymap()).detail and not view.offers_unattended
        rig.start()
        assert "unattended" not in rig.view.status


def test_a_console_that_died_halted_the_night_when_it_was_last_active():
    state, started = (
        State(),
        {"format": 1, "software": "", "rule_version": 1, "session": "", "commitment": ""},
    )
    opened = ev.ConsoleOpened(software="", simulated=True, blind=True, sampled=False, cameras=())
    for event in (ev.SessionStarted(**started, frozen={}, simulated=True), ev.UnattendedBegan(), opened):
        state.apply(event)
    account = state.night.account()
    assert not account["running"] and "died" in account["halts"][0]["cause"]


def test_in_a_fleet_no_block_needs_a_key(tmp_path):
    study, url = {"tasks": tasks(2), **SHORT}, str(tmp_path / "fleet.db")
    site = Site(tmp_path, episodes=["crash"], loads=["ok", "ok", "fail", "fail"])
    cli("fleet", "create", write_protocol(tmp_path, policies=site.policies, **study), "--db", url, check=True)
    joining = Joining.of(url, None, load_plan(tmp_path / "protocol.yaml"))
    with site.rig(joining=joining, **study) as rig:
        rig.wait(Step.RESET, Step.WAIT)
        press_a(rig)
        status = rig.wait(Step.STOP).status
    assert (status["trials_done"], status["unattended"]["put_off"], status["unattended"]["halts"]) == (
        8,
        1,
        [],
    )


def test_a_stop_in_one_cell_reaches_the_fleet_before_anyone_scores_it(tmp_path):
    study, url = (
        {"tasks": tasks(1), "safety": {"halt_on": {"protective_stop": 1}}},
        str(tmp_path / "fleet.db"),
    )
    cli("fleet", "create", write_protocol(tmp_path, **study), "--db", url, check=True)
    east, west = (
        Rig(
            tmp_path / name,
            pace=ENDLESS,
            cell=GUARDED | {"fleet": {"name": name}},
            joining=Joining.of(url, None, None),
            **study,
        )
        for name in ("east", "west")
    )
    with east, west:
        east.wait(Step.RESET)
        press_a(east)
        until(lambda: east.episodes)
        east.inject("protective_stop")
        halted(east, Step.SCORE)
        assert west.wait(Step.STOP).status["decision"] == "halted"
        until(lambda: ("east", "halted") in [(it["name"], it["state"]) for it in west.view.status["cells"]])
        seen = api.open_fleet(url).status
        until(lambda: any(it.startswith("east halted: ") and "stop" in it for it in status_lines(seen())))


def test_a_cell_that_lacks_an_amended_command_says_what_to_do_and_does_not_move(tmp_path):
    study, url, site = {"tasks": tasks(1), **SHORT}, str(tmp_path / "fleet.db"), Site(tmp_path)
    api.create_fleet(protocol := write_protocol(tmp_path, policies=site.policies, **study), url)
    with site.rig(joining=Joining.of(url, None, load_plan(protocol)), **study) as rig:
        rig.wait(Step.RESET)
        moved = [policy | {"command": [*policy["command"], "--fast"]} for policy in site.policies]
        api.open_fleet(url).amend(write_protocol(tmp_path, policies=moved, **study), by="qa", reason="moved")
        view = rig.wait(Step.FAULT)
        assert "resume with the amended protocol" in view.blockers[0] and not view.offers_unattended
        assert "with the cell ready" in rig.send(Press(Action.AUTOPLAY))
        assert "Not now" in rig.send(Press(Action.RESET)) and not logged(rig, "motion_requested")


def test_a_cell_that_halts_between_blocks_leaves_its_next_block_to_the_others(tmp_path):
    study, url = {"tasks": tasks(1), **SHORT}, str(tmp_path / "fleet.db")
    sites = Site(tmp_path / "east", episodes=["ok", "crash"]), Site(tmp_path / "west")
    policies = [
        {**policy, "command": [*policy["command"][:3], "{home}", "x"]} for policy in sites[0].policies
    ]
    cli("fleet", "create", write_protocol(tmp_path, policies=policies, **study), "--db", url, check=True)

    def cell(site):
        own = {policy["name"]: {"command": policy["command"]} for policy in site.policies}
        keys = {"halt_after_policy_faults": 1, "fleet": {"name": site.home.name, "policies": own}}
        joining = Joining.of(url, None, load_plan(tmp_path / "protocol.yaml"))
        return Rig(site.home, policies=policies, cell=site.cell | keys, joining=joining, **study)

    with cell(sites[0]) as east:
        east.wait(Step.RESET)
        press_a(east)
        halted(east, Step.CONFIRM)
        until(lambda: east.view.card and east.view.card.block == 2)
        with cell(sites[1]) as west:
            west.wait(Step.RESET, Step.WAIT)
            press_a(west)
            assert west.wait(Step.STOP).status["trials_done"] == 4


def test_a_console_that_waits_for_a_person_after_a_restart_is_halted_to_the_fleet(tmp_path, monkeypatch):
    study, url = {"tasks": tasks(1), **SHORT}, str(tmp_path / "fleet.db")
    cli("fleet", "create", write_protocol(tmp_path, **study), "--db", url, check=True)
    monkeypatch.setattr("tests.rig.ConsoleRun", partial(ConsoleRun, unattended=True))
    joining = Joining.of(url, None, None)
    with Rig(tmp_path / "east", pace=ENDLESS, cell=GUARDED, joining=joining, **study) as east:
        east.wait(Step.RESET)
        press_a(east)
        until(lambda: east.episodes)
        east.close()
        east.open()
        east.wait(Step.CONFIRM)
        until(lambda: [cell["state"] for cell in east.view.status["cells"]] == ["halted"])


def test_run_unattended_asks_once_and_then_runs_through(tmp_path):
    cell = GUARDED | {"commands": {"changeover": [sys.executable, "-c", ""]}}
    with (
        floor(tmp_path, INSTANT, cell=cell, tasks=tasks(2), **SHORT) as site,
        Terminal([*site.run, "--unattended"]) as terminal,
    ):
        terminal.see("nobody is in the cell")
        assert not site.robot.motions
        site.step(terminal, "reset", "a")
        assert site.wait("stop")["trials_done"] == 8
        terminal.see("Unattended")


def test_run_unattended_refuses_a_cell_that_is_not_guarded(tmp_path):
    (tmp_path / "cell.yaml").write_text("{}")
    said = cli("run", write_protocol(tmp_path), "--cell", tmp_path / "cell.yaml", "--unattended")
    assert said.returncode == 2 and "automatic_reset: guarded" in " ".join(said.stderr.split())


@pytest.mark.parametrize(
    ("keys", "obstacle"),
    [
        ({"measurements": [{"name": "gap", "unit": "mm", "ask": True}]}, "enter a measurement"),
        ({"endpoint": "preference"}, "judge its endpoint"),
        ({"blind_check_fraction": 0.5}, "blind check"),
    ],
)
def test_so_it_does_a_protocol_that_needs_a_person(tmp_path, keys, obstacle):
    (tmp_path / "cell.yaml").write_text(
        json.dumps({"drivers": {"reset": "command"}, "commands": {"reset": ["true"]}} | GUARDED)
    )
    said = cli("run", write_protocol(tmp_path, **keys), "--cell", tmp_path / "cell.yaml", "--unattended")
    assert said.returncode == 2 and obstacle in " ".join(said.stderr.split())
