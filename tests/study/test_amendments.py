"""Changing a study that has begun: what may change, what that does, and what it cannot be used for."""

import json
import random
import shutil
from itertools import product

import pytest

from cellconsole import api
from cellconsole.results.acts import false_winner_bound
from cellconsole.runner.steps import Action, Step
from cellconsole.session import store
from cellconsole.session.events import Score
from cellconsole.session.schedule import Schedule
from cellconsole.session.status import read_status
from cellconsole.session.store import Session
from cellconsole.session.versions import first_version, next_version
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.rubric import Rubric
from cellconsole.study.outcomes import Block, Trial, order_of
from cellconsole.study.study import Study
from cellconsole.util.errors import InputError
from tests.cli.test_session_commands import SAMPLE
from tests.evidence.footage import done
from tests.rig import Rig
from tests.sessions import TWO, cli, new_session, pairings, play, write_protocol
from tests.support import until

TASKS = {
    "tasks": ["cup", "lid"],
    "blocks_per_visit": 2,
    "trials_per_task_per_condition": 9,
    "futility": False,
}
WHO = {"by": "engineer", "reason": "the fixture broke"}
FLAGS = ("--by", "engineer", "--reason", "why")
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


def is_new(order):
    return order.policy.slot == 2


def amend(folder, **keys):
    return api.open_session(folder / "session").amend(write_protocol(folder / "edited", **keys), **WHO)


def go_on(folder, judge=lambda order: True, most=None):
    return play(Session(store.Folder(folder / "session")), judge, most)


def results(folder):
    (session := api.open_session(folder / "session")).unblind(by="qa", reason="ended")
    done("export", session.path, "--archive", "--out", folder / "archive")
    assert api.verify(folder / "archive").problems == api.verify(session.path).problems == []
    return session.results()


def orders(folder):
    session = Session(store.Folder(folder / "session"))
    return {
        n: (run.opened.scenario, run.opened.scene, order_of(run, session.allocation))
        for n, run in session.state.runs.items()
    }


def test_the_command_shows_asks_logs_and_is_named_by_a_refused_resume(tmp_path):
    play(new_session(tmp_path), is_new, 3)
    home = tmp_path / "session"
    edited = write_protocol(tmp_path / "edited", policies=[TWO[0], TWO[1] | {"slot": 7}])
    before = (home / "events.jsonl").read_bytes()
    assert "cellconsole amend" in cli("simulate", edited, "--session", home).stderr
    assert "The slot of candidate differs. No figure changes" in done("amend", home, edited, "--dry-run")
    assert (cli("amend", home, edited, *FLAGS).returncode, (home / "events.jsonl").read_bytes()) == (
        2,
        before,
    )
    done("amend", home, edited, *FLAGS, "--yes")
    assert "candidate" not in (home / "events.jsonl").read_text() + done("report", home, "--json").replace(
        '"canary"', ""
    )
    assert (home / "frozen/amendment-1.protocol.yaml").read_bytes() == edited.read_bytes()
    slots = []
    go_on(tmp_path, lambda order: slots.append(order.policy.slot) or True, 3)
    assert slots[0] in (1, 2) and set(slots[1:]) == {1, 7}
    (listed,) = results(tmp_path).to_dict()["amendments"]
    assert [listed[key] for key in ("by", "after_trial", "results_seen")] == ["engineer", 3, "masked"]


@pytest.mark.parametrize(
    "keys",
    [
        {"alpha": 0.1},
        {"endpoint": "time"},
        {"no_worse": {"margin": 0.1}},
        {"policies": [TWO[0], TWO[1] | {"checkpoint": "other"}]},
        {"policies": TWO[::-1]},
        {"policies": [*TWO, "third"]},
        {"tasks": [{"name": "tray", "time_limit": 5}]},
        {"trials_per_task_per_condition": 10},
        {"rubric": "Other words."},
    ],
)
def test_what_needs_a_new_study_is_refused_with_the_command_that_begins_one(tmp_path, keys):
    new_session(tmp_path)
    with pytest.raises(InputError, match="cellconsole new NEW_FOLDER --from"):
        amend(tmp_path, **keys)


def test_a_deferral_changes_no_number_order_or_verdict(tmp_path):
    for name in ("plain", "deferred"):
        play(new_session(tmp_path / name, **TASKS), is_new, 3)
    folder = tmp_path / "deferred"
    amend(folder, **TASKS | {"tasks": ["cup", {"name": "lid", "deferred": True}]})
    trial_log = go_on(folder, is_new)
    assert trial_log.scheduler.waits_for() and dict(trial_log.live.study.blocks_in) == {0: 9}
    amend(folder, **TASKS)
    go_on(folder, is_new), go_on(tmp_path / "plain", is_new)
    assert orders(tmp_path / "plain").items() <= orders(folder).items()
    (plain,), (late,) = (results(tmp_path / name).comparisons for name in ("plain", "deferred"))
    assert (late.winner, late.stopped_at) == (plain.winner, plain.stopped_at) == ("candidate", 8)


def test_dropping_a_task_replays_without_it_and_shows_both(tmp_path):
    def judge(order):
        return is_new(order) == (order.task == "cup")

    play(new_session(tmp_path, **TASKS), judge, 12)
    assert amend(tmp_path, **TASKS | {"tasks": ["cup"]}).false_winner_bound == pytest.approx(0.15)
    go_on(tmp_path, judge)
    found = results(tmp_path)
    assert (
        found.comparisons[0].winner,
        found.comparisons[0].only_a,
        found.attempts["in_a_dropped_task"],
    ) == ("candidate", 0, 8)
    assert "With its trials kept: incumbent against candidate is undecided" in " ".join(found.verdict)
    assert "at most 0.15, and not 0.05" in " ".join(found.verdict)


def test_dropping_the_task_that_failed_does_not_open_the_gate(tmp_path):
    keys = TASKS | {"policies": TWO[1:], "pass_rule": {"threshold": 0.5}}
    play(new_session(tmp_path, **keys), lambda order: order.task == "cup")
    amend(tmp_path, **keys | {"tasks": ["cup"]})
    gate = api.open_session(tmp_path / "session").gate(allow_simulated=True, unblind_by="qa")
    assert gate.exit_status == 1 and "The task lid was dropped" in gate.reasons[0]


def test_a_withdrawn_policy_runs_no_more_and_hands_on_no_alpha(tmp_path):
    play(new_session(tmp_path, policies=[*TWO, "third"]), is_new, 7)
    amend(tmp_path)
    ran = set()
    go_on(tmp_path, lambda order: ran.add(order.policy.name) or is_new(order))
    found = results(tmp_path)
    assert ran == {"incumbent", "candidate"} and found.policies[2].left == "withdrawn"
    assert [(each.closed_by, each.alpha) for each in found.comparisons] == [
        (why, pytest.approx(0.05 / 3)) for why in ("winner", "policy_left", "policy_left")
    ]


def test_a_larger_budget_keeps_the_planned_verdict_and_adds_an_extension(tmp_path):
    keys = TASKS | {"trials_per_task_per_condition": 3}
    play(new_session(tmp_path, **keys), lambda order: is_new(order) or order.scene == 1)
    before = orders(tmp_path)
    amend(tmp_path, **keys | {"trials_per_task_per_condition": 30})
    go_on(tmp_path, is_new)
    found = results(tmp_path)
    (pair,) = found.comparisons
    assert before.items() < orders(tmp_path).items() and sorted(orders(tmp_path)) == list(
        range(1, pair.pairs + 1)
    )
    assert (pair.winner, pair.closed_at, pair.extension.winner, found.false_winner_bound) == (
        None,
        6,
        "candidate",
        0.1,
    )
    assert "Extension, beyond the planned budget" in found.verdict[2]


def test_someone_who_amends_whenever_it_suits_stays_within_the_stated_bound():
    """They see every result by name, and keep whichever tasks and budget give a winner."""
    draw, runs, fooled, plain = random.Random(1), 150, 0, 0

    def planned(tasks, depth):
        keys = {"name": "s", "policies": TWO, "blocks_per_visit": 1, "alpha": 0.1}
        return Plan(Protocol(**keys, tasks=tasks, trials_per_task_per_condition=depth), Rubric(), {})

    first = first_version(planned(["a", "b"], 12), 2, "seed")
    choices = [
        next_version(first, planned(tasks, depth), 0)
        for tasks in (["a", "b"], ["a"], ["b"])
        for depth in (12, 24)
    ]
    for _ in range(runs):
        blocks = [
            Block(0, task, {p: Trial(draw.random() < 0.5) for p in (0, 1)})
            for _, task in product(range(24), (0, 1))
        ]
        studies = [
            Study(each.plan.protocol, each.schedule).again(blocks[: 2 * each.schedule.depth])
            for each in choices
        ]
        won = [any(c.winner is not None or c.extended_at for c in pairings(study)) for study in studies]
        fooled, plain = fooled + any(won), plain + won[0]
    assert plain / runs < 0.15 and plain < fooled <= runs * false_winner_bound(choices[-1])


@pytest.mark.parametrize("step", ["keep_passwords", "freeze", "record", "refresh"])
def test_a_kill_during_an_amendment_leaves_it_whole_or_not_made(tmp_path, monkeypatch, step):
    play(new_session(tmp_path), is_new, 2)
    where = {
        "record": "cellconsole.session.store.Session.record",
        "refresh": "cellconsole.api.session.refresh_status",
    }
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(where.get(step, f"cellconsole.session.store.{step}"), lambda *_: 1 / 0)
        amend(tmp_path, name="half")
    amend(tmp_path, name="whole")
    found = results(tmp_path)
    assert (found.name, len(found.amendments)) == ("whole", 1 + (step == "refresh"))


def test_an_open_console_warms_up_and_takes_a_change_up_between_blocks(tmp_path):
    with Rig(tmp_path, warm_up=1) as rig:
        assert rig.wait(Step.RESET).card.warm_up
        for _ in range(3):
            rig.trial()
        assert ({each.slot for each in rig.episodes[:2]}, rig.state.totals.trials) == ({1, 2}, 1)
        rig.robot.policies = {**rig.robot.policies, 7: rig.robot.policies[2]}
        amend(
            tmp_path,
            warm_up=1,
            policies=[TWO[0], TWO[1] | {"slot": 7}],
            tasks=[{"name": "tray", "instruction": "New words"}],
        )
        until(lambda: rig.state.amendments)
        assert (rig.view.card.instruction, rig.view.card.warm_up) == ("", False)
        rig.trial()
        assert (rig.wait(Step.RESET).card.instruction, rig.view.card.warm_up) == ("New words", True)
        rig.trial(), rig.trial()
        assert ({each.slot for each in rig.episodes[4:]}, rig.state.totals.trials) == ({1, 7}, 2)
        rig.ready()
        done("close", rig.folder.path, *FLAGS)
        assert rig.wait(Step.STOP).status["headline"] == "STOP: CLOSED"
        rig.press(Action.START)
    found = results(tmp_path)
    assert (found.decision, found.attempts["warm_up"], found.comparisons[0].winner, len(rig.episodes)) == (
        "halted",
        4,
        None,
        6,
    )


def test_a_session_of_the_first_release_can_be_copied_amended_and_listed(tmp_path):
    home = shutil.copytree(SAMPLE, tmp_path / "session")
    done("new", tmp_path / "copy", "--from", home)
    edited = tmp_path / "copy/protocol.yaml"
    shutil.copy(home / "frozen/protocol.yaml", edited)
    edited.write_text(edited.read_text() + "\nsite: Hall 2\n")
    done("amend", home, edited, *FLAGS, "--yes")
    assert results(tmp_path).amendments[0].changes == ['`site` differs: from none to "Hall 2".']
    assert json.loads(done("history", tmp_path, "--json"))["rows"]


def test_no_budget_renumbers_a_block():
    for first, more, visit in product((1, 3, 7), (1, 6), (1, 2, 5)):
        keys = {"name": "s", "policies": TWO, "tasks": list("abc"), "blocks_per_visit": visit}
        short = Schedule(Protocol(**keys, trials_per_task_per_condition=first))
        long = Schedule(Protocol(**keys, trials_per_task_per_condition=first + more), [first], ["b"])
        assert all(short.number(*at) == long.number(*at) for at in product(range(3), range(first)))
        assert sorted(long.number(*at) for at in product(range(3), range(first + more))) == list(
            range(1, 3 * (first + more) + 1)
        )


def gate(folder):
    return api.open_session(folder / "session").gate("candidate", allow_simulated=True, unblind_by="qa")


def test_dropping_a_task_does_not_forgive_the_policy_that_was_unsafe_in_it(tmp_path):
    keys = {
        "policies": [*TWO, {"name": "third", "slot": 3}],
        "comparisons": "none",
        "pass_rule": {"threshold": 0.5},
        "trials_per_task_per_condition": 15,
        "safety": {"drop_policy_on": {"protective_stop": 1}},
    }
    stopped, ran = (Score(outcome="failure"), "protective_stop"), set()
    session = new_session(tmp_path, tasks=["cup", "lid"], **keys)
    play(session, lambda order: stopped if is_new(order) and order.task == "cup" else True, 30)
    amend(tmp_path, tasks=["lid"], **keys)
    go_on(tmp_path, lambda order: ran.add(order.policy.name) or True)
    assert (
        ran == {"incumbent", "third"}
        and "candidate left the study: it reached the protocol's safety limit." in gate(tmp_path).reasons
    )


@pytest.mark.parametrize(
    ("keys", "fault", "reason"),
    [
        ({}, "veto", "different risk"),
        ({}, "void", "counted as failures"),
        ({"comparisons": "none", "no_worse": {"margin": 0.2}}, "void", "counted as failures"),
    ],
)
def test_an_answer_in_an_extension_meets_the_same_doubts_as_a_planned_one(tmp_path, keys, fault, reason):
    voided = set()

    def judge(order):
        if fault == "void" and is_new(order) and order.scene in {2, 8, 16, 24, 32} - voided:
            voided.add(order.scene)
            return Score(outcome="void", void_reason="fixture_fault")
        if fault == "veto" and is_new(order):
            return Score(outcome="success"), "shield_veto"
        return bool(keys) or is_new(order)

    play(new_session(tmp_path, trials_per_task_per_condition=4, futility=False, **keys), judge)
    amend(tmp_path, trials_per_task_per_condition=90, futility=False, **keys)
    go_on(tmp_path, judge)
    found = gate(tmp_path)
    assert "extension" in found.questions[0].reason and reason in " ".join(found.reasons)


def test_an_instruction_that_is_the_policies_prompt_is_no_mere_wording(tmp_path):
    policies = [{"name": name, "command": ["run", name, "--prompt={instruction}"]} for name in "ab"]
    play(new_session(tmp_path, policies=policies), is_new, 2)
    with pytest.raises(InputError, match="it is the policies' prompt"):
        amend(tmp_path, policies=policies, tasks=[{"name": "tray", "instruction": "Try harder"}])


def test_a_withdrawal_points_out_no_masked_row_and_a_lone_policy_is_not_called_blind(tmp_path):
    keys = {"pass_rule": {"threshold": 0.5}, "comparisons": "none"}
    play(session := new_session(tmp_path, **keys), is_new, 4)
    assert len(read_status(session.folder)["results"]["rows"]) == 2
    amend(tmp_path, policies=TWO[1:], **keys)
    assert read_status(session.folder)["results"]["rows"] == []
    go_on(tmp_path)
    assert (
        "After the withdrawal only candidate ran, so its later trials were not blind."
        in gate(tmp_path).cautions
    )


def test_a_warm_up_that_crashes_is_repeated_before_any_trial(tmp_path):
    with Rig(tmp_path, warm_up=1) as rig:
        rig.trial()
        rig.robot.next_fault = "crash"
        rig.trial("failure")
        assert "failed in its warm-up" in rig.wait(Step.CONFIRM).alert
        rig.confirm()
        assert rig.wait(Step.RESET).card.warm_up
        rig.trial()
        assert rig.episodes[1].slot == rig.episodes[2].slot and not rig.wait(Step.RESET).card.warm_up
