"""What happens around a real console in mid-episode: the robot stops, the log holds, the session resumes."""

import os
import resource
import signal
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from subprocess import TimeoutExpired

import pytest

from cellconsole.archive.verify.session import verify_session
from cellconsole.runner.keyguard import QUIET_GAP
from cellconsole.session.store import Session
from cellconsole.sim.robot import INSTANT
from tests.rig import ENDLESS
from tests.sessions import new_session, play
from tests.support import library, until
from tests.terminal import CELLCONSOLE, Terminal, floor

pytestmark = pytest.mark.slow

LIMITED = [{"name": "tray", "time_limit": 2}]
# As `make` does, it leads the terminal's session and passes no SIGHUP on.
KEEPS_THE_SIGNAL = ["sh", "-c", 'trap "" HUP; "$@"; exit', "sh"]


def ends_with(terminal):
    """Close the terminal, and fail if its program runs on."""
    terminal.close()
    try:
        terminal.process.wait(20)
    except TimeoutExpired:
        os.killpg(terminal.process.pid, signal.SIGKILL)
        raise


def attempts(cell):
    assert verify_session(cell.folder).ok
    return list(Session(cell.folder).state.attempts.values())


def resumes(cell, phase):
    motions = len(cell.robot.motions)
    with cell.console() as terminal:
        terminal.see("Check that the cell is safe" if phase == "confirm" else "Score it")
        assert cell.wait(phase) and len(cell.robot.motions) == motions


@pytest.mark.parametrize("how", ["closed", "SIGTERM", "SIGTERM, stalled", "SIGKILL"])
def test_a_console_that_goes_away_leaves_the_robot_stopped(tmp_path, how):
    with floor(tmp_path, ENDLESS) as cell:
        with cell.console() as terminal:
            cell.start(terminal)
            until(lambda: cell.robot.moving == "episode")
            if "stalled" in how:
                terminal.stall()
            if how == "closed":
                terminal.close()
            else:
                terminal.process.send_signal(getattr(signal, how[:7]))
            terminal.process.wait(60)
            until(lambda: cell.robot.moving is None)
            assert cell.status["console"] == "closed" or how == "SIGKILL"
            assert b"Traceback" not in terminal.output
        resumes(cell, "confirm")
        assert [each.score.void_reason for each in attempts(cell)] == ["interrupted"]


def test_a_terminal_that_closes_with_no_signal_is_a_hang_up(tmp_path):
    with floor(tmp_path, ENDLESS) as cell:
        with Terminal([*KEEPS_THE_SIGNAL, *cell.run]) as terminal:
            cell.start(terminal)
            until(lambda: cell.robot.moving == "episode")
            ends_with(terminal)
            assert (cell.robot.moving, cell.status["console"]) == (None, "closed")
        resumes(cell, "confirm")
        assert [each.score.void_reason for each in attempts(cell)] == ["interrupted"]


def test_watch_ends_with_its_terminal_too(tmp_path):
    play(session := new_session(tmp_path), lambda order: True, 2)
    with Terminal([*KEEPS_THE_SIGNAL, *CELLCONSOLE, "watch", session.folder.path]) as terminal:
        terminal.see("pooled")
        ends_with(terminal)
        assert terminal.process.returncode == 128 + signal.SIGTERM


def test_a_slow_scanner_moves_nothing(tmp_path):
    with floor(tmp_path, INSTANT, cell={"automatic_reset": "guarded"}) as cell, cell.console() as terminal:
        terminal.see("Stand clear")
        # In a guarded cell the reset follows the score, so a score key moves the robot too.
        for moved, (phase, text) in enumerate([("reset", "r-47"), ("start", " ab"), ("score", "s-47")]):
            cell.wait(phase)
            time.sleep(0.1)
            terminal.scan(text, 0.07)
            time.sleep(QUIET_GAP + 0.2)  # Or the next key would count as part of this text.
            assert (cell.status["phase"], len(cell.robot.motions)) == (phase, moved)
            cell.step(terminal, phase, text[0])


def test_the_time_limit_holds_while_the_terminal_reads_nothing(tmp_path):
    with floor(tmp_path, ENDLESS, tasks=LIMITED) as cell:
        with cell.console() as terminal:
            cell.start(terminal)
            terminal.stall()
            cell.wait("score")
            assert cell.robot.moving is None
        resumes(cell, "score")
        assert [each.episode.ending for each in attempts(cell)] == ["timeout"]


def test_abort_works_while_the_screen_is_stuck_on_its_terminal(tmp_path):
    with floor(tmp_path, ENDLESS) as cell, cell.console() as terminal:
        cell.start(terminal)
        until(lambda: cell.robot.moving == "episode")
        terminal.stall()
        for columns in range(81, 125):
            terminal.resize(columns, 24)
            time.sleep(0.1)
        terminal.press("x")
        until(lambda: cell.robot.moving is None)


def test_chords_scanned_text_and_a_note_with_no_trial_move_nothing(tmp_path):
    with floor(tmp_path, ENDLESS) as cell, cell.console() as terminal:
        terminal.see("Stand clear")
        for keys in ("\x1br", "\x1b[114;3u", "SR-4471 ", "R12345\r", "25117\r", "n"):
            terminal.press(keys)
            time.sleep(QUIET_GAP + 0.2)  # Or the next key would count as part of this text.
        terminal.see("No trial has been scored")
        terminal.press("r")
        terminal.press("\x1bOP")  # F1, which is taken after it.
        terminal.see("Abort at once")
        assert (cell.robot.motions, sum(cell.status["safety"].values())) == ([], 0)


def test_a_scan_answers_no_question(tmp_path):
    with floor(tmp_path, INSTANT) as cell, cell.console() as terminal:
        terminal.see("Stand clear")
        cell.step(terminal, "reset", "r")
        cell.step(terminal, "start", " ")
        terminal.see("Score it")
        terminal.press("v")
        terminal.see("Why is it void")
        terminal.press("1234")
        time.sleep(QUIET_GAP + 0.2)  # Or the next key would count as part of this text.
        cell.step(terminal, "score", "2")
        assert attempts(cell)[0].score.void_reason == Session(cell.folder).protocol.void_reasons[1]


def test_a_resize_changes_nothing_but_the_picture(tmp_path):
    with floor(tmp_path, ENDLESS) as cell, cell.console() as terminal:
        cell.start(terminal)
        for size in ((20, 5), (1, 1), (160, 48)):
            terminal.resize(*size)
        terminal.see("Recent trials")
        assert cell.robot.moving == "episode"
        cell.step(terminal, "running", "x")
        cell.step(terminal, "score", "f")
        assert [(each.episode.ending, each.score.outcome) for each in attempts(cell)] == [
            ("abort", "failure")
        ]


@pytest.mark.parametrize("hours", [-5, 5])
def test_a_clock_change_moves_no_deadline_and_spoils_no_block(tmp_path, hours):
    (clock := tmp_path / "clock").write_text("+0")
    env = {
        "LD_PRELOAD": library("faketime/libfaketimeMT.so.1"),
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    with floor(tmp_path, ENDLESS, tasks=LIMITED) as cell, cell.console(env=env) as terminal:
        cell.start(terminal)
        clock.write_text(f"{hours:+}h")
        cell.step(terminal, "score", "f")
        cell.step(terminal, "reset", "r")
        cell.wait("start")
        first, second = attempts(cell)
    assert (first.episode.ending, second.run) == ("timeout", first.run)
    assert 2 <= first.episode.seconds < 3600
    assert round((first.ended_at - first.started_at) / timedelta(hours=1)) == hours


def test_a_full_disk_stops_the_episode_and_the_console_goes_on_once_there_is_room(tmp_path):
    with floor(tmp_path, ENDLESS) as cell, cell.console() as terminal:
        cell.start(terminal)
        until(lambda: cell.robot.moving == "episode")
        before = resource.prlimit(terminal.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        terminal.press("3")
        terminal.see("The log cannot be")
        until(lambda: cell.robot.moving is None)
        resource.prlimit(terminal.process.pid, resource.RLIMIT_FSIZE, before)
        cell.step(terminal, "confirm", "\r")
        cell.wait("reset")
        (attempt,) = attempts(cell)
    assert (attempt.score.void_reason, attempt.interventions) == ("interrupted", {"force_limit": 1})


def test_a_second_console_is_refused_and_told_who_holds_the_cell_or_the_session(tmp_path):
    with floor(tmp_path, ENDLESS) as cell, floor(tmp_path, ENDLESS) as other, cell.console() as first:
        first.see("Stand clear")
        for what, command in (
            ("The cell at", [*cell.run[:-1], tmp_path / "new"]),
            ("The session", other.run),
        ):
            with Terminal(command, (500, 24)) as second:
                second.see(f"(process {first.process.pid}, since")
                assert (second.process.wait(60), second.output.startswith(what.encode())) == (1, True)
    assert not (tmp_path / "new").exists()


def test_pasted_spaces_start_nothing(tmp_path):
    with floor(tmp_path, ENDLESS) as cell, cell.console() as terminal:
        terminal.see("Stand clear")
        cell.step(terminal, "reset", "r")
        cell.wait("start")
        for pasted in ("    ", "\x1b[200~ \x1b[201~"):
            terminal.press(pasted)
            time.sleep(QUIET_GAP + 0.2)  # Or the next key would count as part of this text.
        cell.step(terminal, "start", "p")
        cell.wait("paused")
        assert [each.motion for each in cell.robot.motions] == ["reset"]


def test_the_answer_to_a_refused_key_is_no_safety_stop(tmp_path):
    with floor(tmp_path, ENDLESS) as cell, cell.console() as terminal:
        terminal.see("Stand clear")
        terminal.press("v")
        terminal.see("no episode to score")
        terminal.press("2")
        terminal.see("The key before was refused")
        cell.step(terminal, "reset", "p")
        assert sum(cell.wait("paused")["safety"].values()) == 0


@pytest.mark.parametrize("inside_tmux", [False, True])
def test_a_sixel_terminal_gets_real_pictures_but_not_while_the_robot_moves(tmp_path, inside_tmux):
    env, sixels = {"TMUX": "socket,1,0"} if inside_tmux else {}, "\x1bP0;0;0q"
    with floor(tmp_path, ENDLESS, cameras=1) as cell, cell.console(sixel=True, env=env) as terminal:
        terminal.see("Stand clear" if inside_tmux else sixels)
        cell.start(terminal)
        terminal.see("Watch the episode")
        time.sleep(0.5)
        since = len(terminal.output)
        terminal.see("▀", since)
        time.sleep(1)
        assert sixels.encode() not in terminal.output[0 if inside_tmux else since :]


def sixel_encoders(terminal):
    """The console's living children that encode its pictures."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            ours = f"PPid:\t{terminal.process.pid}\n" in (process / "status").read_text()
            if ours and b"sixel_encoder" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def test_no_key_waits_for_a_picture_to_be_encoded(tmp_path):
    sixels = "\x1bP0;0;0q"
    with floor(tmp_path, ENDLESS, cameras=1) as cell, cell.console(sixel=True) as terminal:
        terminal.see(sixels)
        (encoder,) = sixel_encoders(terminal)
        os.kill(encoder, signal.SIGSTOP)
        try:
            cell.start(terminal)
        finally:
            os.kill(encoder, signal.SIGKILL)
        terminal.see("Watch the episode")
        since = len(terminal.output)
        cell.step(terminal, "running", "x")
        cell.step(terminal, "score", "f")
        terminal.see(sixels, since)
        (successor,) = sixel_encoders(terminal)

    def has_ended():
        with suppress(OSError):
            return not Path(f"/proc/{successor}/cmdline").read_bytes()
        return True

    until(has_ended)
