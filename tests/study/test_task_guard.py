"""The task guard in whole studies: a lost task gets more blocks, and blocks the gate by name."""

import random
from collections import Counter

import pytest

from cellconsole import api
from cellconsole.pages.text import results_lines
from cellconsole.results.masking import Mask
from cellconsole.session import events as ev
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import Block, Trial, policy_of
from cellconsole.study.questions.acceptance.question import AcceptanceQuestion
from cellconsole.study.study import Study
from tests.fleet.cells import Fleet
from tests.sessions import TWO, cli, new_session, play, write_protocol
from tests.study.generalist import TASKS, generalist, simulated

pytestmark = pytest.mark.usefixtures("unsynced")
# The first round names the candidate, after two pairs a task. A flag takes five.
EIGHT = {"tasks": TASKS, "blocks_per_visit": 2}


def loses_cable(order):
    return (order.policy.name == "candidate") != (order.task == "cable")


def unblinded(session):
    study = api.open_session(session.folder.path)
    study.unblind(by="qa", reason="finished")
    return study


def finished(folder, judge=loses_cable, **keys):
    return unblinded(play(new_session(folder, **keys), judge).session)


def standings(results, candidate=0):
    return {
        part.label: part.standing
        for part in results.task_guard[candidate].slices
        if part.standing != "not_flagged"
    }


def cable(results):
    return next(part for part in results.task_guard[0].slices if part.label == "cable")


def test_a_lost_task_gets_more_blocks_and_blocks_the_gate_by_name_until_it_is_accepted(tmp_path):
    study = finished(tmp_path, **EIGHT)
    found, gate = study.results(), study.gate(allow_simulated=True)
    assert (cable(found).flagged_at, cable(found).extra_pairs, standings(found)) == (
        5,
        3,
        {"cable": "flagged"},
    )
    assert [(policy.successes, policy.trials) for policy in found.policies] == [(2, 16), (14, 16)]
    assert (found.comparisons[0].later_pairs, found.attempts["for_one_question"]) == (None, 6)
    assert not gate and gate.reasons == [
        "candidate is worse than incumbent on the task cable (0 of 5 against 5 of 5)."
    ]
    assert "but it is worse on cable." in found.verdict[1]
    printed = " ".join(cli("gate", study.path, "--allow-simulated").stdout.split())
    assert "By task" in printed and "5 of 5 0 of 5 -100 to -39 flagged" in printed
    accept = ("--accept", "task_worse", "--by", "lead", "--reason", "no cables here", "--allow-simulated")
    assert cli("gate", study.path, *accept).returncode == 0 and api.verify(study.path).ok
    study.archive(tmp_path / "archive.zip")
    assert api.verify(tmp_path / "archive.zip").ok


def test_the_guard_s_trials_are_listed_and_do_not_count(tmp_path):
    rows = finished(tmp_path, **EIGHT).trials()
    assert Counter((row["task"], row["outcome"], row["run_for"]) for row in rows if not row["counted"]) == {
        ("cable", "success", "task_guard"): 3,
        ("cable", "failure", "task_guard"): 3,
    }


def test_a_task_that_recovers_is_cleared(tmp_path):
    found = finished(
        tmp_path, lambda order: loses_cable(order) or (order.task == "cable" and order.scene > 1), **EIGHT
    )
    assert (cable(found.results()).pairs, standings(found.results())) == (5, {})
    assert found.gate(allow_simulated=True).cautions == [] and found.gate(allow_simulated=True)


def test_a_task_whose_budget_ends_first_is_a_caution(tmp_path):
    study = finished(tmp_path, **EIGHT, trials_per_task_per_condition=3)
    gate = study.gate(allow_simulated=True)
    assert gate and [doubt.kind for doubt in gate.doubts] == ["task_in_doubt"]
    assert "cable (0 of 3 against 3 of 3)" in gate.cautions[0]
    assert study.results().task_guard[0].finds_fall_to == {"task": None}


def test_a_larger_budget_settles_a_task_that_was_left_in_doubt(tmp_path):
    session = play(new_session(tmp_path, **EIGHT, trials_per_task_per_condition=3), loses_cable).session
    edited = write_protocol(tmp_path / "more", **EIGHT, trials_per_task_per_condition=10)
    cli("amend", session.folder.path, edited, "--by", "qa", "--reason", "more", "--yes", check=True)
    session.log.catch_up()
    found = unblinded(play(session, loses_cable).session).results()
    assert standings(found) == {"cable": "flagged"} and found.comparisons[0].pairs == 16


@pytest.mark.parametrize("leaves", ["withdrawn", "unsafe"])
def test_losing_the_baseline_does_not_spare_a_candidate_the_blocks_that_were_due(tmp_path, leaves):
    three = [*TWO, {"name": "third", "slot": 3}]
    keys = {"tasks": TASKS, "blocks_per_visit": 3, "comparisons": "against_baseline"}
    limit = {"safety": {"drop_policy_on": {"protective_stop": 1}}} if leaves == "unsafe" else {}
    session = new_session(tmp_path, policies=three, **keys, **limit)
    play(session, lambda order: (order.policy.name != "incumbent") != (order.task == "cable"), 72)
    if leaves == "withdrawn":
        edited = write_protocol(tmp_path / "fewer", policies=three[1:], **keys)
        cli("amend", session.folder.path, edited, "--by", "qa", "--reason", "time", "--yes", check=True)
        session.log.catch_up()
    play(session, lambda order: (False, "protective_stop") if order.policy.name == "incumbent" else False)
    study = unblinded(session)
    gate = study.gate(candidate="candidate", allow_simulated=True)
    assert [doubt.kind for doubt in gate.doubts if doubt.blocks] == ["task_unsettled"]
    assert gate.result == "fail" and "on the task cable (0 of" in gate.reasons[0]
    accept = ("--accept", "task_unsettled", "--by", "lead", "--reason", "no cables here", "--allow-simulated")
    assert cli("gate", study.path, "--candidate", "candidate", *accept).returncode == 0


def test_a_candidate_that_has_lost_gets_no_more_blocks(tmp_path):
    found = finished(tmp_path, lambda order: not loses_cable(order), **EIGHT).results()
    assert found.comparisons[0].winner == "incumbent" and "for_one_question" not in found.attempts


def test_a_session_of_rule_version_1_gets_a_verdict_and_no_more_blocks(tmp_path):
    short = finished(tmp_path / "short", rule_version=1, **EIGHT).results()
    assert (short.attempts["total"], standings(short)) == (32, {"cable": "in_doubt"})
    longer = finished(tmp_path / "longer", rule_version=1, tasks=TASKS)
    assert standings(longer.results()) == {"cable": "flagged"} and not longer.gate(allow_simulated=True)


def test_blocks_for_a_bad_condition_blacken_no_task(tmp_path):
    def fails_when_dim(order):
        return (order.policy.name == "candidate") != (order.condition["light"] == "dim")

    lights = [{"light": light} for light in ("day", "dim", "lamp", "sun", "night", "neon", "dusk", "dawn")]
    found = finished(
        tmp_path, fails_when_dim, tasks=TASKS[:2], conditions=lights, blocks_per_visit=1
    ).results()
    assert standings(found) == {"light dim": "flagged"}
    assert [part.label for part in found.task_guard[0].slices if part.extra_pairs] == ["light dim"]


@pytest.mark.parametrize("keys", [{"comparisons": "against_baseline"}, {"drop_beaten": True}])
def test_of_three_policies_only_the_baseline_and_the_winner_run_the_extra_blocks(tmp_path, keys):
    def judge(order):
        return order.policy.name != "third" and loses_cable(order)

    three = [*TWO, {"name": "third", "slot": 3}]
    found = finished(tmp_path, judge, policies=three, tasks=TASKS, blocks_per_visit=3, **keys).results()
    if keys.get("drop_beaten"):
        assert found.policies[0].left_after_blocks in (None, found.policies[0].trials)
    assert standings(found) == {"cable": "flagged"}
    assert found.attempts.get("for_one_question", 0) == 2 * cable(found).extra_pairs
    assert "policy_returned" not in {deviation.kind for deviation in found.deviations}


def test_voiding_the_candidate_s_failures_does_not_clear_a_task(tmp_path):
    voided = set()

    def judge(order):
        if (order.task, order.policy.name) != ("cable", "candidate") or order.scene <= 2:
            return loses_cable(order)
        if order.scene in voided:
            return True
        voided.add(order.scene)
        return ev.Score(outcome="void", void_reason="fixture_fault")

    gate = finished(tmp_path, judge, **EIGHT).gate(allow_simulated=True)
    assert not gate and any(
        "would be flagged as worse on the task cable" in reason for reason in gate.reasons
    )


def test_a_correction_that_reopens_the_comparison_gives_the_guard_s_blocks_back_to_the_rounds(tmp_path):
    session = play(new_session(tmp_path, **EIGHT), loses_cable).session
    for run in session.state.completed[:4]:
        won = next(trial for trial in run.trials if trial.success)
        session.record(ev.Corrected(ticket=won.ticket, score=ev.Score(outcome="failure"), reason="misjudged"))
    assert LiveStudy(session).decision == "continue"
    while_blind = api.open_session(play(session, loses_cable).session.folder.path).trials()
    study = unblinded(session)
    found = study.results()
    assert [row["counted"] for row in while_blind] == [row["counted"] for row in study.trials()]
    assert found.comparisons[0].winner == "candidate" and standings(found) == {"cable": "flagged"}
    assert len({part.pairs - part.extra_pairs for part in found.task_guard[0].slices}) == 1
    assert sum(row["counted"] for row in study.trials()) == found.attempts["counted"]


@pytest.mark.parametrize("display", ["masked", "sealed"])
def test_the_operator_sees_that_a_task_needs_more_blocks_and_nothing_of_the_order(tmp_path, display):
    seen = {}
    for secret in (bytes([number]) for number in range(6)):
        session = new_session(tmp_path / secret.hex(), secret, display=display, **EIGHT)
        play(session, loses_cable, 32)
        before = Mask(LiveStudy(session)).standing()
        play(session, lambda order: False, 1)
        first = policy_of([*session.state.attempts.values()][-1], session.allocation)
        seen[first] = Mask(LiveStudy(session)).standing() | {"head": "", "seconds_left": 0}
        if len(seen) == 2:
            break
    assert seen[0] == seen[1] and seen[0]["results"]["rows"] == before["results"]["rows"]
    assert (seen[0]["explanation"], seen[0]["trials_max"]) == ("More blocks are needed on cable.", 32 + 36)


def test_the_console_s_pooled_count_leaves_out_what_the_results_leave_out(tmp_path):
    def pooled(session):
        shown = Mask(LiveStudy(session)).standing()["pooled"]
        return shown["successes"], shown["trials"]

    session = new_session(tmp_path / "guard", **EIGHT)
    for trials in (32, 1, 1, None):
        assert pooled(play(session, loses_cable, trials).session) == (16, 32)
    session = new_session(tmp_path / "race", policies=[*TWO, {"name": "c", "slot": 3}], race={"trials": 40})
    assert pooled(play(session, lambda order: order.policy.slot == 2, 2).session) == (1, 2)
    policies = unblinded(play(session, lambda order: order.policy.slot == 2).session).results().policies
    assert pooled(session) == (sum(p.successes for p in policies), sum(p.trials for p in policies))


def test_the_pick_of_a_race_is_guarded_on_its_fresh_blocks(tmp_path):
    def judge(order):
        return order.policy.name != "third" and loses_cable(order)

    three = [TWO[0], {"name": "third", "slot": 3}, TWO[1]]
    found = finished(tmp_path, judge, policies=three, race={"trials": 40}, **EIGHT).results()
    assert [(guard.candidate, guard.alpha) for guard in found.task_guard] == [("candidate", 0.05 / 8)]
    assert (cable(found).pairs, standings(found), found.gate[0].result) == (5, {"cable": "flagged"}, "fail")


def test_a_fleet_guards_its_tasks(tmp_path):
    fleet = Fleet(tmp_path, str(tmp_path / "fleet.db"), **EIGHT)
    fleet.join("east"), fleet.join("west")
    fleet.finish(loses_cable)
    found = fleet.results()
    assert standings(found) == {"cable": "flagged"} and cable(found).extra_pairs >= 2
    assert (
        found.gate[0].result == "fail" and found.attempts["for_one_question"] == 2 * cable(found).extra_pairs
    )
    assert fleet.opened().status()["pooled"]["trials"] == found.attempts["counted"]
    fleet.opened(verified=True).archive(tmp_path / "archive.zip")
    assert api.verify(tmp_path / "archive.zip").ok


def test_analyze_guards_a_paired_file():
    rows = [
        {"policy": policy, "task": task, "pair": seed, "success": policy == "old" or task != "cable"}
        for task in TASKS
        for seed in range(6)
        for policy in ("new", "old")
    ]
    for flags in ({}, {"baseline": "old"}):
        found = api.analyze(rows, **flags)
        assert standings(found) == {"cable": "flagged"} and found.task_guard[0].candidate == "new"
        assert ("new is worse than old on the task cable (0 of 6 against 6 of 6)." in found.verdict) == bool(
            flags
        )
    better = [row | {"success": (row["policy"] == "old") == (row["task"] == "cable")} for row in rows]
    assert "new succeeds in more pairs than old, but it is worse on cable." in api.analyze(better).verdict[0]
    few = [row for row in better if row["task"] != "cable" or row["pair"] < 2]
    assert [doubt.text[:40] for doubt in api.analyze(few).doubts] == [
        "new trails old on the task cable (0 of 2"
    ]
    assert api.analyze(rows, unpaired=True).task_guard == []


def test_the_plan_says_what_loss_would_be_found_and_warns_if_none_would(tmp_path):
    ample = api.plan(write_protocol(tmp_path, tasks=TASKS))
    assert ample.task_guard[0].finds_fall_to == 0.3 and not any("guard" in text for text in ample.warnings)
    scant = api.plan(write_protocol(tmp_path, tasks=TASKS, trials_per_task_per_condition=4))
    assert any("would miss even a collapse on one task" in text for text in scant.warnings)
    assert api.plan(write_protocol(tmp_path)).task_guard == []


def test_results_of_eight_tasks_fit_sixty_lines_with_a_plot_of_the_differences(tmp_path):
    lines = results_lines(finished(tmp_path, **EIGHT).results())
    assert len(lines) <= 60 and any("-100" in line and "+100" in line and "Guard" in line for line in lines)


@pytest.mark.slow
def test_whole_studies_keep_the_error_and_find_a_collapse():
    rng, protocol = random.Random(1), generalist(no_worse={"margin": 0.25}, comparisons="none")
    equal = [simulated(protocol, lambda scenario: (0.5, 0.5), rng) for _ in range(100)]
    assert sum(any(part.flagged_at for part in slices) for _, slices in equal) <= 9
    assert 0 < sum(len(study.owners) for study, _ in equal) <= 100 * len(TASKS)
    rates = dict.fromkeys(TASKS, (0.4, 0.9)) | {"cable": (0.9, 0.1)}
    lost = [simulated(generalist(), lambda scenario: rates[scenario.task.name], rng)[1] for _ in range(100)]
    assert sum(slices[2].standing == "flagged" for slices in lost) >= 95


def test_a_conditional_pass_is_guarded_too_since_it_can_ship():
    study = Study(generalist(tasks=["tray"], pass_rule={"threshold": 0.8}))
    for number in range(20):
        study.add(Block(number, 0, {0: Trial(True), 1: Trial(True, voids=int(number < 2))}))
    acceptance = study.question(AcceptanceQuestion)
    assert acceptance.standings(1) == {"conditional": 1} and acceptance.favours(1)
