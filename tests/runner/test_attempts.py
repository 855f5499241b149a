"""One attempt after another, through the real drivers."""

import time

import pytest

from cellconsole.results.deviations import deviations
from cellconsole.runner.commands import (
    Answer,
    Correct,
    LogMaintenance,
    LogSafety,
    Press,
    ScoreTrial,
    SignIn,
    Unblind,
)
from cellconsole.runner.keyguard import TYPED, TYPED_ON, KeyGuard
from cellconsole.runner.steps import Action, Step
from cellconsole.session.events import Score
from cellconsole.study.outcomes import policy_of
from tests.rig import ENDLESS, Rig
from tests.support import until

pytestmark = pytest.mark.slow

SUCCESS, FAILURE = Score(outcome="success"), Score(outcome="failure")
BY_HAND = {"select": "manual", "start": "manual", "reset": "manual", "safety": "manual"}


def test_each_trial_runs_its_allocated_policy_from_its_pairs_start_state(tmp_path):
    with Rig(tmp_path, tasks=[{"name": "tray", "start_states": ["left", "middle", "right"]}]) as rig:
        for _ in range(6):
            rig.trial()
    allocated = [policy_of(each, rig.session.allocation) + 1 for each in rig.state.attempts.values()]
    assert [each.slot for each in rig.episodes] == allocated
    assert all(sorted(allocated[first : first + 2]) == [1, 2] for first in (0, 2, 4))
    scenes = [each.scene for each in rig.episodes]
    assert scenes[::2] == scenes[1::2] and sorted(scenes[::2]) == [1, 2, 3]
    assert list(rig.sim.fixture.resets) == list(map(str, scenes))


def test_a_key_before_its_time_is_dropped_and_never_queued(tmp_path):
    with Rig(tmp_path) as rig:
        rig.wait(Step.RESET)
        early = Press(Action.START)
        assert "dropped" in rig.send(Press(Action.START))
        rig.ready()
        assert "dropped" in rig.send(early)
        assert rig.episodes == []


def test_scoring_moves_nothing(tmp_path):
    with Rig(tmp_path) as rig:
        rig.trial()
        rig.send(SignIn("operator-1"))
        assert rig.view.step is Step.RESET
    assert [each.motion for each in rig.robot.motions] == ["reset", "episode"]


def test_a_second_score_cannot_fall_on_the_next_trial(tmp_path):
    with Rig(tmp_path) as rig:
        first = rig.trial("failure")
        second = rig.start()
        rig.wait(Step.SCORE)
        assert rig.send(ScoreTrial(first, SUCCESS)) == "There is no episode to score."
        assert (rig.state.attempts[first].score, rig.state.attempts[second].score) == (FAILURE, None)


def test_a_held_key_never_gets_through():
    guard = KeyGuard()
    repeats = [0.66 + 0.03 * each for each in range(300)]
    assert not guard.objection("space", 0)
    assert all("held" in guard.objection("space", at) for at in repeats)
    assert not guard.objection("s", repeats[-1] + 0.2)
    assert not guard.objection("space", repeats[-1] + 1)


@pytest.mark.parametrize(("pace", "weighty"), [(0.0001, True), (0.016, True), (0.19, True), (0.008, False)])
@pytest.mark.parametrize("words", ["r12345", " abc", "rr-100", "4440123"])
def test_not_even_the_first_key_of_a_scan_gets_through(words, pace, weighty):
    guard, now, said = KeyGuard(), 0, set()
    coming = [(key, at * pace) for at, key in enumerate(words)]
    for key, at in list(coming):
        while True:
            while coming and coming[0][1] <= now:
                guard.hear(coming.pop(0)[1])
            if now >= at and not guard.wait_after(at, now, weighty=weighty):
                break
            now += 0.001
        said.add(guard.objection(key, at, weighty=weighty))
    assert said == {TYPED}


def test_a_lone_text_key_moves_the_robot_after_a_fifth_of_a_second():
    guard = KeyGuard()
    guard.hear(0)
    assert guard.wait_after(0, 0.19, weighty=True) and not guard.wait_after(0, 0.2, weighty=True)
    guard.hear(0.21)
    assert guard.objection("space", 0, weighty=True) is None


def test_a_pedal_that_bounces_is_dropped_as_a_paste_would_be():
    guard, presses = KeyGuard(), (0, 0.004, 0.01)
    for at in presses:
        guard.hear(at)
    assert all(guard.objection("a", at) for at in presses)


def test_typing_whose_first_key_acted_says_so():
    guard = KeyGuard()
    assert guard.objection("r", 0) is None
    guard.acted(0)
    assert {guard.objection(key, at, stray=key == "e") for key, at in (("e", 0.5), ("s", 1.0))} == {TYPED_ON}


@pytest.mark.parametrize(("words", "pace"), [("sr-4471", 0.01), ("lid 4 is loose, rail too", 0.25)])
def test_of_scanned_or_typed_text_at_most_the_first_key_gets_through(words, pace):
    guard = KeyGuard()
    dropped = [guard.objection(key, at * pace, stray=key in "deijlqy,") for at, key in enumerate(words)]
    assert all(dropped[1:])
    assert not guard.objection("r", len(words) * pace + 1)


@pytest.mark.parametrize(
    ("judged", "outcomes"), [([], ("failure",)), (["abort"], ("success", "failure", "void"))]
)
def test_an_abort_is_a_failure_unless_the_protocol_says_otherwise(tmp_path, judged, outcomes):
    with Rig(tmp_path, pace=ENDLESS, operator_judges=judged) as rig:
        rig.start()
        rig.press(Action.ABORT)
        view = rig.wait(Step.SCORE)
        assert (view.ending, view.outcomes, rig.robot.moving) == ("abort", outcomes, None)
    assert len(rig.robot.motions) == 2


def test_the_time_limit_stops_the_robot(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, tasks=[{"name": "tray", "time_limit": 0.1}]) as rig:
        ticket = rig.trial("failure")
    assert (rig.state.attempts[ticket].score.outcome, rig.robot.moving) == ("timeout", None)


def test_a_stop_that_both_report_counts_once_and_nothing_moves_until_confirmed(tmp_path):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        ticket = rig.start()
        rig.inject("protective_stop")
        rig.wait(Step.SCORE)
        rig.send(LogSafety("protective_stop"))
        rig.send(LogSafety("human_help"))
        assert "makes this a failure" in rig.send(ScoreTrial(ticket, SUCCESS))
        rig.score("failure")
        rig.wait(Step.CONFIRM)
        assert "dropped" in rig.send(Press(Action.RESET))
        assert len(rig.robot.motions) == 2
        rig.confirm()
        rig.ready()
    attempt = rig.state.attempts[ticket]
    assert attempt.interventions == {"protective_stop": 1, "human_help": 1}
    assert [each.source for each in attempt.safety] == ["controller", "operator", "operator"]
    assert attempt.safety[0].seconds is not None


def test_a_void_is_repeated_with_the_same_policy_under_a_new_ticket(tmp_path):
    with Rig(tmp_path) as rig:
        void = rig.start()
        rig.wait(Step.SCORE)
        assert "protocol's reasons" in rig.send(
            ScoreTrial(void, Score(outcome="void", void_reason="bad luck"))
        )
        rig.send(LogSafety("shield_veto"))
        rig.score("void", void_reason="fixture_fault")
        assert rig.trial() != void
        status = rig.view.status
    assert rig.episodes[0].slot == rig.episodes[1].slot
    assert (status["trials_done"], status["voids"], status["safety"]["shield_veto"]) == (1, 1, 1)


def test_a_block_left_idle_is_run_again_whole(tmp_path):
    with Rig(tmp_path, max_block_gap=0.001) as rig:
        rig.trial()
        time.sleep(0.07)
        rig.ready()
        assert (rig.view.card.position, rig.view.card.rerun, rig.view.status["trials_done"]) == (0, True, 0)
    assert [each.kind for each in deviations(rig.session)] == ["rerun"]


def test_a_stop_decision_starts_nothing_until_a_correction_withdraws_it(tmp_path):
    with Rig(tmp_path) as rig:
        for _ in range(14):
            rig.start()
            last = rig.score("success" if rig.episodes[-1].slot == 2 else "failure")
        assert rig.wait(Step.STOP).status["decision"] == "difference"
        assert "dropped" in rig.send(Press(Action.RESET))
        was = rig.state.attempts[last].success
        rig.send(Correct(last, FAILURE if was else SUCCESS, "wrong key"))
        assert rig.wait(Step.RESET).status["decision"] == "continue"
        assert "only after the decision" in rig.send(Unblind("engineer", "curious"))
    kinds = [each.kind for each in deviations(rig.session)]
    assert kinds == ["correction_changed_decision", "stop_withdrawn"]
    assert len(rig.episodes) == 14


def test_a_halt_rule_ends_the_session_inside_a_block(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, safety={"halt_on": {"emergency_stop": 1}}) as rig:
        rig.start()
        rig.inject("emergency_stop")
        rig.score("failure")
        assert rig.wait(Step.STOP).status["decision"] == "halted"


def test_practice_never_counts(tmp_path):
    with Rig(tmp_path) as rig:
        rig.press(Action.PRACTICE, Step.RESET)
        assert rig.wait(Step.START).card.block is None
        rig.press(Action.START)
        rig.score("success")
        assert (rig.view.status["trials_done"], rig.view.card.block, len(rig.episodes)) == (0, 1, 1)


def test_pause_handover_and_maintenance_outlast_the_console(tmp_path):
    with Rig(tmp_path) as rig:
        rig.wait(Step.RESET)
        rig.send(SignIn("night shift", "the nest sticks"))
        rig.send(LogMaintenance("new fingertips"))
        rig.press(Action.PAUSE)
        rig.wait(Step.PAUSED)
        rig.close()
        rig.open()
        view = rig.wait(Step.PAUSED)
        assert (view.status["operator"], view.handover) == ("night shift", "the nest sticks")
        assert "dropped" in rig.send(Press(Action.RESET))
        rig.press(Action.PAUSE)
        rig.wait(Step.RESET)
    assert [each.text for each in deviations(rig.session)] == ["Maintenance: new fingertips"]


def test_each_changeover_is_announced(tmp_path):
    conditions = [{"lighting": "bright"}, {"lighting": "dim"}]
    announced = []
    with Rig(
        tmp_path, conditions=conditions, blocks_per_visit=1, policies=[{"name": "only", "slot": 1}]
    ) as rig:
        for _ in range(4):
            if (view := rig.wait(Step.CHANGEOVER, Step.RESET)).step is Step.CHANGEOVER:
                announced.append((view.status["trials_done"], view.card.condition))
                rig.press(Action.CONFIRM)
            rig.trial()
    assert announced == [(0, "lighting bright"), (1, "lighting dim"), (3, "lighting bright")]


def test_the_results_wait_for_the_guess(tmp_path):
    with Rig(tmp_path, blind_check_fraction=1) as rig:
        tickets = rig.trial("success"), rig.trial("failure")
        view = rig.wait(Step.ASK)
        assert view.asked.tickets == tickets
        assert [row["trials"] for row in view.status["results"]["rows"]] == [0, 0]
        rig.send(Answer(1, "guess", 0))
        assert [row["trials"] for row in rig.wait(Step.RESET).status["results"]["rows"]] == [1, 1]
        assert rig.send(Answer(1, "guess", 1, "now I know")) == "That question is not open."


def test_a_cell_with_no_wiring_prompts_for_each_step_and_is_not_blind(tmp_path):
    with Rig(tmp_path, cell={"drivers": BY_HAND, "fixtures": []}) as rig:
        rig.wait(Step.MANUAL)
        for words in ("Load the policy", None, "Start the policy"):
            if words is None:
                rig.press(Action.START, Step.START)
                continue
            until(lambda words=words: words in (rig.view.manual or ""))
            rig.press(Action.CONFIRM, Step.MANUAL)
        view = until(lambda: rig.view.running_since and rig.view.outcomes and rig.view)
        assert not view.can_stop
        rig.runner.send(ScoreTrial(view.card.ticket, SUCCESS))
        until(lambda: rig.view.status["trials_done"] == 1)
        assert rig.view.status["blind"] is False
    assert [each.kind for each in deviations(rig.session)] == ["not_blind"]
    assert rig.robot.motions == []


def test_a_guarded_reset_follows_a_score_but_never_an_abort(tmp_path):
    with Rig(tmp_path, cell={"automatic_reset": "guarded"}) as rig:
        rig.trial()
        rig.wait(Step.START)
        rig.inject("policy_hang")
        rig.press(Action.START)
        until(lambda: len(rig.episodes) == 2)
        rig.press(Action.ABORT)
        rig.score("failure")
        rig.send(SignIn("operator-1"))
        assert rig.view.step is Step.RESET
    assert [each.motion for each in rig.robot.motions] == ["reset", "episode"] * 2


def test_unattended_running_scores_by_the_signal_and_reaches_the_decision(tmp_path):
    with Rig(
        tmp_path,
        rates=[0, 1],
        tasks=[{"name": "tray", "min_seconds": 0}],
        cell={"automatic_reset": "guarded"},
    ) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        status = rig.wait(Step.STOP).status
    assert (status["decision"], status["trials_done"]) == ("difference", 14)


def test_unattended_running_halts_on_any_safety_event(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, cell={"automatic_reset": "guarded"}) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.episodes)
        with rig.sim.plc.lock:
            rig.robot.counts["shield_veto"] += 1
        until(lambda: rig.view.autoplay is False and rig.view.interventions)
        rig.press(Action.ABORT)
        assert rig.wait(Step.SCORE).autoplay is False
    assert len(rig.robot.motions) == 2


def test_an_unguarded_cell_cannot_run_unattended(tmp_path):
    with Rig(tmp_path) as rig:
        rig.wait(Step.RESET)
        assert rig.send(Press(Action.AUTOPLAY)) == "This session cannot run by itself."
