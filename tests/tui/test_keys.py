"""Fewer keys, and no wrong ones: what each key does at each step, against the simulated cell."""

import asyncio
from dataclasses import replace

import pytest

from cellconsole.api.fleet import Joining
from cellconsole.archive.verify.session import verify_session
from cellconsole.fleet.copies import CopiedCell
from cellconsole.runner.keyguard import FOLLOWED_UP
from cellconsole.runner.steps import Step
from cellconsole.session.events import Score
from cellconsole.sim.robot import INSTANT
from cellconsole.tui.keyfilter import KeyFilter
from cellconsole.tui.keys import Keymap
from tests.rig import ENDLESS, Rig
from tests.screen import console, eventually
from tests.sessions import cli, write_protocol

pytestmark = pytest.mark.slow

RUBRIC = "---\nmilestones: [reached, grasped, lifted]\nfailure_modes: [slip, collision]\n---\n"
BY_HAND = {"drivers": {"reset": "manual"}, "fixtures": []}
GUARDED = {"automatic_reset": "guarded"}


def logged(rig):
    return {kind: number for kind, number in rig.view.status["safety"].items() if number}


def scores(rig):
    return [attempt.score for attempt in rig.state.attempts.values() if attempt.moved]


async def test_where_a_person_resets_a_trial_takes_space_and_its_score(tmp_path):
    with Rig(tmp_path, cell=BY_HAND) as rig:
        async with console(rig) as keys:
            for done, score in enumerate("sfs"):
                await keys.see("Set the scene. Stand clear, then press SPACE.")
                assert len(rig.robot.motions) == done
                await keys.press("space")
                await keys.score(score)
    assert [score.outcome for score in scores(rig)] == ["success", "failure", "success"]
    assert [motion.motion for motion in rig.robot.motions] == ["episode"] * 3
    assert verify_session(rig.folder).ok


async def test_practice_and_a_correction_cost_no_trial_where_a_person_resets(tmp_path):
    with Rig(tmp_path, cell=BY_HAND) as rig:
        async with console(rig) as keys:
            await keys.at(Step.START)
            await keys.press("t")
            await keys.see("PRACTICE", "press SPACE")
            await keys.press("space")
            await keys.score("s")
            await keys.see("block 1, trial 1", "press SPACE")
            await keys.press("space")
            await keys.score("s")
            await keys.press("c", "f", "1")
            await keys.see("is now: failure", "block 1, trial 2", "press SPACE")
        assert (rig.view.status["trials_done"], rig.view.status["voids"]) == (1, 0)


async def test_an_aborted_load_waits_for_a_key_and_nobody_is_told_to_stand_clear_for_it(tmp_path):
    with Rig(tmp_path, cell=BY_HAND | {"load_time": 600}) as rig:
        async with console(rig) as keys:
            assert "Stand clear" not in await keys.see("The policy is loading")
            await keys.press("x")
            assert "Stand clear" not in await keys.see("Press R to load")
            await keys.press("r")
            await keys.at(Step.LOADING)
    assert rig.robot.motions == []


async def test_a_program_is_loaded_only_once_the_operator_has_stood_clear(tmp_path):
    launched = tmp_path / "launched"
    policies = [{"name": name, "command": ["sh", "-c", f"touch {launched}; read {name}"]} for name in "ab"]
    drivers = {"select": "command", "start": "command", "reset": "manual"}
    cell = {"drivers": drivers, "fixtures": [], "commands": {"ready": "loaded", "start_line": "go"}}
    with Rig(tmp_path, policies=policies, cell=cell) as rig:
        async with console(rig) as keys:
            await keys.leave(Step.RESET, "r")
            await keys.see("By hand. Then stand clear, and press")
            await keys.press("ctrl+q")
            assert "robot is moving" not in await keys.see("Quit now?")
            await keys.press("n")
            await keys.see("By hand. Then stand clear, and press")
            assert not launched.exists()
            await keys.press("enter")
            assert "Nothing moves" not in await keys.see("to load. Stay", "clear.")
            await eventually(launched.exists)


async def test_a_fixture_that_moves_still_waits_for_the_reset_key(tmp_path):
    with Rig(tmp_path, cell={"drivers": {"reset": "manual"}}) as rig:
        async with console(rig) as keys:
            await keys.see("Stand clear, then press R")
            await keys.rest()
            assert rig.state.attempts == {}


async def test_between_episodes_a_digit_logs_nothing_and_the_named_key_asks(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.trial("s")
            await keys.press("2", "2")
            assert "prot. stop" not in await keys.see("Nothing was logged")
            await keys.press("r")
            await keys.at(Step.START)
            await keys.press("b", "2", "escape", "2", "i")
            await keys.see("Log which intervention?")
            await keys.press("3")
            await eventually(lambda: logged(rig))
        assert logged(rig) == {"force_limit": 1}


async def test_a_digit_too_many_is_not_logged_against_the_reset_that_follows_the_score(tmp_path, monkeypatch):
    monkeypatch.setattr("cellconsole.tui.keyfilter._SLIP_WITHIN", 3600)
    with Rig(tmp_path, cell=GUARDED, rubric=RUBRIC) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await keys.at(Step.SCORE)
            rig.robot.pace = replace(INSTANT, reset=3600)
            await keys.press("f", "1", "1")
            await keys.at(Step.RESETTING)
            await keys.press("2")
            await keys.see("part of the score")
            await keys.press("3")
            await eventually(lambda: logged(rig))
        assert logged(rig) == {"force_limit": 1}


async def test_a_mis_keyed_event_is_taken_back_during_the_run(tmp_path):
    with Rig(tmp_path, pace=ENDLESS, operator_ends_episode=True) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await eventually(lambda: rig.view.running_since)
            await keys.press("5")
            await keys.see("Z  take back", "human help 1")
            await keys.press("z")
            await keys.see("Take back the human help")
            await keys.press("y")
            await keys.see("Taken back")
            assert rig.robot.moving == "episode"
            await keys.press("s")
            await eventually(lambda: rig.view.recent)
    assert (scores(rig), logged(rig)) == ([Score(outcome="success")], {})
    assert verify_session(rig.folder).ok


@pytest.mark.parametrize(("after", "note"), [([*"slip", "enter"], " s: slip"), (["escape"], " s")])
async def test_n_marks_the_moment_and_the_note_is_asked_for_afterwards(tmp_path, after, note):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await eventually(lambda: keys.app.shown.running_since)
            await asyncio.sleep(0.3)
            await keys.press("n")
            await keys.see("Marked at")
            await keys.press("b")
            await keys.see("The card and the rubric")
            await keys.press("escape", "x")
            await keys.see("What happened in")
            await keys.press(*after)
            await keys.score("f")
    (attempt,) = rig.state.attempts.values()
    assert attempt.score.note.endswith(note)
    assert 0.3 <= float(attempt.score.note.split()[1]) <= attempt.episode.seconds + 0.05


@pytest.mark.parametrize("guarded", [False, True])
async def test_a_score_key_that_ends_the_episode_asks_for_the_note_and_its_enter_moves_nothing(
    tmp_path, guarded
):
    with Rig(tmp_path, pace=ENDLESS, operator_ends_episode=True, cell=GUARDED if guarded else {}) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await eventually(lambda: keys.app.shown.running_since)
            await keys.press("n", "k", "s")
            await keys.see("What happened in")
            await keys.press(*"ok", "enter")
            if guarded:
                await keys.see("Stand clear. The robot resets")
                assert (scores(rig), len(rig.robot.motions)) == ([None], 2)
                await keys.press("enter", "1")
            await eventually(lambda: rig.view.recent)
    assert scores(rig)[0].note.endswith(" s: ok")


async def test_a_correction_opens_with_the_present_answers(tmp_path):
    with Rig(tmp_path, rubric=RUBRIC) as rig:
        async with console(rig) as keys:
            await keys.trial("f", "2", "1")
            await keys.press("c")
            for present, key in (("It was a failure", "enter"), ("grasped", "enter"), ("slip", "2")):
                await keys.see(f"now: {present}")
                await keys.press(key)
            await keys.press("1")
            await keys.see("is now: failure")
    assert scores(rig) == [Score(outcome="failure", milestones=2, failure_mode="collision")]


async def test_thirty_milestones_fit_and_none_takes_the_abort_key_a_score_key_or_the_pedal(tmp_path):
    names = [f"stage {stage:02} is done with the part in its nest" for stage in range(1, 31)]
    with Rig(tmp_path, rubric=f"---\nmilestones: [{', '.join(names)}]\n---\n") as rig:
        async with console(rig) as keys:
            await keys.episode()
            await keys.at(Step.SCORE)
            await keys.press("f")
            await keys.see("The last milestone reached")
            await keys.press("f")  # A bounce of the glove.
            await keys.see(*(name[:20] for name in names), "W  stage 30", "Esc goes back")
            await keys.score("v")
    assert scores(rig)[0].milestones == 29
    pedal = Keymap({"next": ("a",), "success": ("b", "s"), "failure": ("c", "f")})
    assert len(offered := set(pedal.choice_keys(31, 0))) == 31 and not offered & set("abcsfx")


@pytest.mark.parametrize(
    ("refused", "key", "dropped"),
    [
        ("note", "b", False),
        ("note", "g", False),
        ("note", "s", True),
        ("note", "r", True),
        ("take_back", "n", True),
        ("take_back", "r", False),
        ("void", "2", True),
        ("void", "r", False),
        ("correct", "f", True),
        ("correct", "space", False),
        ("history", "enter", True),
        ("history", "s", False),
        ("pause", "s", False),
    ],
)
def test_a_refused_key_drops_the_next_only_if_that_could_be_its_answer(refused, key, dropped):
    keys = KeyFilter(0)
    keys.refuse(refused)
    assert keys.objection(key, Keymap().action(key), 1.0) == (FOLLOWED_UP if dropped else None)


async def test_a_measurement_is_asked_for_checked_and_corrected(tmp_path):
    with Rig(tmp_path, cell=GUARDED, measurements=[{"name": "gap", "unit": "mm", "ask": True}]) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await keys.at(Step.SCORE)
            await keys.press("s")
            await keys.see("gap (mm)")
            await keys.press(*"2.5q", "enter")
            await keys.see("as a number")
            await keys.press("backspace", "enter")
            await keys.see("Stand clear")
            assert len(rig.robot.motions) == 2
            await keys.score("1")
            assert scores(rig)[0].measured == {"gap": 2.5}
            await keys.at(Step.START)
            await keys.press("c", "m")
            await keys.see("gap (mm)", "2.5")
            await keys.press("3", "enter", "1")
            await keys.see("is now: success")
    assert scores(rig)[0].measured == {"gap": 3}


async def test_one_key_ticks_the_next_milestone_and_the_score_opens_at_it(tmp_path):
    with Rig(tmp_path, rubric=RUBRIC, pace=ENDLESS) as rig:
        async with console(rig) as keys:
            await keys.episode()
            for name in ("reached", "grasped", "lifted"):
                await keys.see(f"L  {name}")
                await keys.press("l")
            await keys.see("Milestone 3 of 3", "Z  take back")
            await keys.press("z", "y")
            await keys.see("Taken back: lifted")
            await keys.press("x")
            await keys.at(Step.SCORE)
            await keys.press("f")
            await keys.see("now: grasped")
            await keys.score("enter", "0")
    assert scores(rig)[0].milestones == 2


async def test_a_fleets_cell_that_rests_at_ready_hears_that_the_study_is_closed(tmp_path):
    url = str(tmp_path / "fleet.db")
    cli("fleet", "create", write_protocol(tmp_path), "--db", url, check=True)
    with Rig(tmp_path, cell=BY_HAND, joining=Joining.of(url, None, None)) as rig:
        async with console(rig) as keys:
            for _ in range(3):
                await keys.leave(Step.START, "space")
                await keys.score("s")
            await keys.at(Step.START)
            cli("fleet", "close", "--db", url, "--by", "engineer", "--reason", "parts", check=True)
            await keys.at(Step.STOP)
    assert len(rig.robot.motions) == 3


async def test_a_console_whose_folder_was_displaced_by_a_copy_shows_a_fault(tmp_path):
    url = str(tmp_path / "fleet.db")
    cli("fleet", "create", write_protocol(tmp_path), "--db", url, check=True)
    with Rig(tmp_path, joining=Joining.of(url, None, None)) as rig:
        async with console(rig) as keys:
            await keys.at(Step.RESET)

            def refuse(*report):
                raise CopiedCell.in_use("east")

            rig.runner._member._store.exchange = refuse
            assert "by itself" not in await keys.see("Put this right", "another copy")
