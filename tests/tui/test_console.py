"""The console, by keys, against the simulated cell."""

import asyncio

import pytest
from textual import events

from cellconsole.archive.verify.session import verify_session
from cellconsole.runner.commands import ScoreTrial, SignIn
from cellconsole.runner.keyguard import QUIET_GAP
from cellconsole.runner.steps import Action, Step
from cellconsole.session.events import Score
from cellconsole.tui.console import ConsoleApp
from cellconsole.tui.keys import Keymap
from cellconsole.util.errors import InputError
from tests.rig import ENDLESS, Rig
from tests.screen import console, eventually, running, text

pytestmark = pytest.mark.slow

RUBRIC = """---
milestones: [reached, grasped, lifted]
failure_modes: [slip, {name: collision, severity: critical}]
---
The part lies **flat** in the tray.
"""


async def test_a_whole_session_by_keys(tmp_path):
    with Rig(tmp_path, rates=[0, 1], cameras=1) as rig:
        async with console(rig, frames=rig.console_run.recorder.preview) as keys:
            for _ in range(14):
                await keys.episode()
                await keys.score("s" if (await keys.at(Step.SCORE)).signal else "f")
                assert "candidate" not in text(keys.app)
            await keys.see("A DIFFERENCE IS SHOWN", "Exact McNemar p = 0.016")
            await keys.press("r")
            await keys.see("dropped")
            await keys.press("u", *"me", "enter", "enter")
            await keys.see("candidate succeeds in more pairs than incumbent")
            await keys.press("escape", "ctrl+q")
            await eventually(lambda: rig.runner.finished)
    assert len(rig.episodes) == len(list(rig.folder.clips.glob("*.mp4"))) == 14
    assert verify_session(rig.folder).ok


async def scanned(keys, *names):
    """As a slow barcode scanner types them, a tenth of a second apart."""
    scan = [events.Key(name, name if len(name) == 1 else None) for name in names]
    for place, key in enumerate(scan):
        key.time += 0.1 * place
        keys.app._hears(key)
    for key in scan:
        keys.app.post_message(key)
    await keys.see("looked like typing")
    await keys.rest()


async def test_in_a_guarded_cell_a_scan_picks_no_answer_that_the_reset_would_follow(tmp_path):
    with Rig(tmp_path, endpoint="preference", cell={"automatic_reset": "guarded"}) as rig:
        async with console(rig, quiet_gap=QUIET_GAP) as keys:
            await asyncio.to_thread(rig.trial)
            await asyncio.to_thread(rig.press, Action.START, Step.START)
            await asyncio.to_thread(rig.score, "success")
            await keys.see("Which trial was better?")
            await scanned(keys, "2", "7", "enter")
            assert (rig.state.runs[1].answers, len(rig.robot.motions)) == ({}, 4)


async def click_on(keys, phrase):
    """As the terminal reports a click. The pilot's own goes past the app."""
    await keys.see(phrase)
    await keys.rest()
    y, line = [found for found in enumerate(text(keys.app).splitlines()) if phrase in found[1]][-1]
    x = line.index(phrase)
    for kind in (events.MouseDown, events.MouseUp):
        keys.app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))
    await keys.settle()


async def test_a_click_scores_but_never_moves_the_robot(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await click_on(keys, "R  reset")
            await keys.see("A click never moves the robot")
            assert rig.robot.motions == []
            await keys.episode()
            await click_on(keys, "S  success")
            await keys.at(Step.RESET)


async def test_in_a_guarded_cell_a_click_picks_no_answer_that_the_reset_would_follow(tmp_path):
    with Rig(tmp_path, endpoint="preference", cell={"automatic_reset": "guarded"}) as rig:
        async with console(rig) as keys:
            await asyncio.to_thread(rig.trial)
            await asyncio.to_thread(rig.press, Action.START, Step.START)
            await asyncio.to_thread(rig.score, "success")
            await keys.see("Which trial was better?")
            await click_on(keys, f" 1  {keys.app.screen.choices['1']}")
            await keys.rest()
            assert (rig.state.runs[1].answers, len(rig.robot.motions)) == ({}, 4)
            await keys.press("1")
            await eventually(lambda: len(rig.robot.motions) == 5)


async def test_a_slow_scan_scores_no_trial_in_an_unguarded_cell(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig, quiet_gap=QUIET_GAP) as keys:
            await asyncio.to_thread(rig.ready)
            await asyncio.to_thread(rig.press, Action.START, Step.START)
            await keys.see("Score it")
            await scanned(keys, "s", "7", "enter")
            assert rig.state.current and rig.state.current.score is None


async def test_a_held_pedal_takes_one_step_only(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig, keys=Keymap({"next": ("b",)}), quiet_gap=3600) as keys:
            keys.pace = 0.2
            await keys.at(Step.RESET)
            await keys.press("b")
            await keys.at(Step.START)
            await keys.press(*"bbbb")
            await keys.see("held or pressed twice")
            assert rig.episodes == []
            await keys.press("space")
            await keys.score("s")
            await keys.episode(start="*")
            await keys.at(Step.SCORE)
            await keys.press("s")
            assert (await keys.at(Step.SCORE)).status["trials_done"] == 1


@pytest.mark.parametrize(
    ("bound", "pressed"),
    [
        ("", "/*+-"),
        ("", ("R", "space", "S", "F")),
        ('next = "a"\nSuccess = ["b", "s"]\nfailure = "c"', ("a", "a", "b", "c")),
    ],
    ids=["number pad", "caps lock", "foot pedal"],
)
async def test_other_ways_to_press_the_three_keys(tmp_path, bound, pressed):
    (tmp_path / "keys.toml").write_text(bound)
    with Rig(tmp_path) as rig:
        async with console(rig, keys=Keymap.load(tmp_path / "keys.toml")) as keys:
            for score in pressed[2:]:
                await keys.episode(*pressed[:2])
                await keys.score(score)
    assert [each.score.outcome for each in rig.state.attempts.values()] == ["success", "failure"]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ('strat = "a"', "Did you mean 'start'"),
        ('start = "a"\nreset = "a"', "another job"),
        ('start = ["x", "0"]', "abort has no key left"),
        ("start = ", "keys.toml"),
    ],
)
def test_a_wrong_key_file_is_explained(tmp_path, written, message):
    (tmp_path / "keys.toml").write_text(written)
    with pytest.raises(InputError, match=message):
        Keymap.load(tmp_path / "keys.toml")


@pytest.mark.parametrize("opener", [None, "f1", "b", "g", "ctrl+p", "ctrl+q"])
async def test_abort_works_on_every_screen_and_never_asks(tmp_path, opener):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await eventually(lambda: rig.episodes and rig.view.moving)
            if opener:
                await keys.press(opener)
                await eventually(lambda: len(keys.app.screen_stack) == 2)
            await keys.press("x")
            assert (await keys.at(Step.SCORE)).ending == "abort"


async def test_a_failure_takes_its_milestone_mode_and_note_in_the_flow(tmp_path):
    with Rig(tmp_path, rubric=RUBRIC) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await keys.at(Step.SCORE)
            await keys.press("b")
            await keys.see("The part lies flat in the tray.")
            await keys.press("escape", "n", *"ox", "enter", "f")
            await keys.see("The last milestone reached")
            await keys.press("2")
            await keys.see("collision (critical)")
            await keys.score("2")
            await keys.trial("v", "2")
    first, second = (each.score for each in rig.state.attempts.values())
    assert first == Score(outcome="failure", milestones=2, failure_mode="collision", note="ox")
    assert second == Score(outcome="void", void_reason="fixture_fault")
    assert not rig.state.totals.interventions


async def test_a_score_key_ends_the_episode_before_it_asks_its_questions(tmp_path):
    with Rig(tmp_path, rubric=RUBRIC, pace=ENDLESS, operator_ends_episode=True) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await eventually(lambda: rig.episodes and keys.app.shown.outcomes)
            await keys.press("f")
            await keys.see("The last milestone reached")
            assert rig.robot.moving is None
            await keys.score("0", "0")
    assert [each.episode.ending for each in rig.state.attempts.values()] == ["finished"]


async def test_corrections_of_the_last_trial_and_from_the_history(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.trial("s")
            await keys.press("c", "f", "1")
            await keys.see("is now: failure")
            await keys.trial("s")
            await keys.press("h", "down", "enter")
            await keys.see("now: failure")
            await keys.press("s", "3", *"clip", "enter")
            await keys.see("is now: success")
    corrections = [(each.event.reason, each.after_results) for each in rig.state.corrections]
    assert corrections == [("Pressed the wrong key", False), ("clip", True)]
    assert rig.state.totals.successes == 2


async def test_a_preference_is_asked_after_each_pair(tmp_path):
    with Rig(tmp_path, endpoint="preference") as rig:
        async with console(rig) as keys:
            await keys.trial("s")
            await keys.trial("s")
            await keys.see("Which trial was better?")
            await keys.press("2")
            await keys.see("Won 1:0")
    assert rig.state.runs[1].answers == {"preference": 1}


async def test_safety_keys_handover_and_the_warning_before_leaving_mid_block(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.at(Step.RESET)
            await keys.press("o", *"day", "enter")
            await keys.episode()
            await keys.at(Step.SCORE)
            await keys.press("3")
            await keys.score("s")
            await keys.see("Safety: force limit 1")
            await keys.press("o", *"night", "enter", *"oil", "enter")
            await keys.see("study · night")
            await keys.press("ctrl+q")
            await keys.see("This block is half done")
            await keys.press("n")
            assert not rig.runner.finished
            await keys.press("ctrl+q", "y")
            await eventually(lambda: rig.runner.finished)
    assert [(each.operator, each.note) for each in rig.state.shifts] == [("day", None), ("night", "oil")]


async def test_the_bell_marks_an_episodes_end_and_a_fault(tmp_path, monkeypatch):
    rung = []
    monkeypatch.setattr(ConsoleApp, "bell", lambda app: rung.append(app.shown.step))
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.trial("s")
            assert rung == [Step.SCORE]
            rig.inject("emergency_stop", 3600)
            await keys.see("Emergency stop is active")
            assert rung[-1] is Step.FAULT


async def test_the_palette_reaches_what_moves_nothing(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.at(Step.RESET)
            await keys.press("ctrl+p", *"mainten")
            await eventually(
                lambda: "Log maintenance." in (shown := text(keys.app)) and "Correct the" not in shown
            )
            await keys.press("enter")
            await keys.see("What was done")


async def test_a_crash_of_the_screen_prints_no_locals(tmp_path, capfd):
    def frames(*_):
        policy = "candidate"
        raise KeyError(policy)

    with Rig(tmp_path) as rig, pytest.raises(KeyError):
        app = ConsoleApp(rig.runner, rig.plan, Keymap(), frames=frames)
        async with running(app):
            await eventually(lambda: app.failure)
    assert "candidate" not in "".join(capfd.readouterr())


async def test_a_mis_keyed_intervention_is_taken_back_and_so_is_the_halt_that_it_caused(tmp_path):
    with Rig(tmp_path, safety={"halt_on": {"force_limit": 1}}) as rig:
        async with console(rig) as keys:
            await keys.at(Step.RESET)
            await keys.press("i", "1")
            await keys.see("take back")
            await keys.episode()
            await keys.at(Step.SCORE)
            await keys.score("3", "s")
            await keys.see("HALTED FOR SAFETY")
            await keys.press("i")
            await keys.see("The session has ended")
            for kind in ("force limit", "shield veto"):
                await keys.press("z")
                await keys.see(f"Take back the {kind}")
                await keys.press("y")
                await keys.see(f"Taken back: {kind}")
            await keys.see("Stand clear", "no interventions")
    assert [each.changed_decision for each in rig.state.corrections] == [True, False]


async def test_with_independent_graders_it_asks_for_a_name_and_warns_before_unblinding(tmp_path):
    graded = {"scoring": {"grader": "independent"}, "trials_per_task_per_condition": 1}
    with Rig(tmp_path, cameras=1, **graded) as rig:
        async with console(rig, ask_name=True) as keys:
            await keys.see("Your name")
            await keys.press(*"day", "enter")
            await keys.see("study · day")
            await keys.trial("s")
            await keys.trial("s")
            await keys.see("have it graded")
            await keys.press("u")
            await keys.see("Still owed: 2 grades")
            await keys.press("n")
    assert rig.state.unblindings == []


@pytest.mark.parametrize("key", ["ctrl+c", "insert"])
async def test_ctrl_c_aborts_and_so_does_the_number_pad_without_num_lock(tmp_path, key):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await eventually(lambda: rig.episodes)
            await keys.press(key)
            assert (await keys.at(Step.SCORE)).ending == "abort"


async def test_the_palette_cannot_start_a_motion_and_stop_in_it_is_abort(tmp_path):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        async with console(rig) as keys:
            jobs = [each.help for each in keys.app.get_system_commands(keys.app.screen)]
            assert [job for job in jobs if "robot moves" in job] == []
            await keys.episode()
            await eventually(lambda: rig.episodes)
            await keys.press("ctrl+p", *"stop")
            await eventually(
                lambda: "Stop the robot" in (shown := text(keys.app)) and "Correct the" not in shown
            )
            await keys.rest()
            await keys.press("enter")
            assert (await keys.at(Step.SCORE)).ending == "abort"


async def test_an_intervention_is_logged_from_behind_the_rubric(tmp_path):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        async with console(rig) as keys:
            await keys.episode()
            await keys.at(Step.RUNNING)
            await keys.press("b", "5")
            await eventually(lambda: rig.view.interventions == {"human_help": 1})


async def test_a_dialog_neither_hides_a_fault_nor_offers_the_safety_keys(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.trial("s")
            await keys.press("c")
            assert "log an intervention" not in await keys.see("The first entry stays", "back to the cell")
            rig.inject("protective_stop", 60)
            await keys.see("Esc shows the cell")
            await keys.press("i")
            await keys.see("human help", "Esc shows the cell")
            await keys.press("escape")
            await keys.see("Put this right", "log an intervention")
            await eventually(lambda: "Esc shows the cell" not in text(keys.app))


async def test_only_an_episode_that_nobody_saw_can_be_voided_for_that(tmp_path):
    unseen = Score(outcome="void", void_reason="interrupted")
    with Rig(tmp_path) as rig:
        seen = rig.start()
        rig.wait(Step.SCORE)
        assert "one of the protocol's reasons" in rig.send(ScoreTrial(seen, unseen))
        rig.score("success")
        ticket = rig.start()
        rig.wait(Step.SCORE)
        rig.close()
        log = rig.folder.events.read_bytes()  # As a crash in the episode would have left it.
        rig.folder.events.write_bytes(log[: log.rindex(b"\n", 0, log.rindex(b'"episode_ended"')) + 1])
        rig.folder.status.unlink()
        rig.open()
        async with console(rig) as keys:
            await keys.see("Void it if nobody")
            await keys.press("v")
            await keys.see("nobody saw it end")
            await keys.press("n")
            await eventually(lambda: rig.state.attempts[ticket].score == unseen)


async def test_a_change_that_meets_a_closing_screen_is_ignored(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.at(Step.RESET)
        rig.ready()
        keys.app.on_changed()
        assert keys.app.shown.step is Step.RESET


async def test_a_handover_note_leaves_the_card_once_the_shift_is_under_way(tmp_path):
    with Rig(tmp_path) as rig:
        async with console(rig) as keys:
            await keys.at(Step.RESET)
            rig.runner.send(SignIn("operator-2", "the lid sticks"))
            await keys.see("the lid sticks")
            await keys.trial("s")
            assert (await keys.at(Step.RESET)).handover is None
