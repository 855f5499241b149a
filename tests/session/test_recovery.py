"""A log that has lost its end, and the logged way to go on."""

import json
import shutil
from pathlib import Path

import pytest

from cellconsole.archive.verify.session import verify_session
from cellconsole.results.deviations import deviations
from cellconsole.results.status_refresh import refresh_status
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.log import BrokenLog
from cellconsole.session.recovery import recover
from cellconsole.session.store import Session
from cellconsole.spec.camera import Camera
from cellconsole.study.outcomes import order_of
from cellconsole.util.errors import InputError
from cellconsole.video.clip_writer import ClipWriter, Frame
from tests.sessions import cli, new_session, play, write_protocol

pytestmark = pytest.mark.slow

WHO = ("--by", "engineer", "--reason", "old backup")
DAMAGED = b"\0" * 40 + b'"hash":"abc"}\n'


def played(home, attempts=10, **keys):
    return play(new_session(home, stopping_rule="fixed", **keys), lambda order: True, attempts).session


def keep_lines(folder, lines):
    folder.events.write_bytes(b"".join(folder.events.read_bytes().splitlines(keepends=True)[:lines]))


def recovered(folder):
    refresh_status(session := recover(folder, "engineer", "old backup"))
    return session


def contents(folder):
    files = (path for path in folder.path.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def kinds(session):
    return [each.kind for each in deviations(session)]


def test_every_command_refuses_a_shortened_log_until_it_is_recovered(tmp_path):
    folder = Folder(tmp_path / "s")
    protocol = write_protocol(tmp_path, trials_per_task_per_condition=4, stopping_rule="fixed")
    simulate = ("simulate", protocol, "--session", folder.path, "--seed", 1)
    assert cli(*simulate).returncode == 0
    first = set(Session(folder).state.attempts)
    keep_lines(folder, 40)
    before = contents(folder)
    for command in (simulate, ("run", folder.path), ("unblind", folder.path, *WHO), ("report", folder.path)):
        done = cli(*command, cwd=tmp_path)
        assert (done.returncode, f"cellconsole recover {folder.path} --by" in done.stderr) == (2, True)
    assert (contents(folder), verify_session(folder).ok) == (before, False)

    kept = set(Session(folder, as_found=True).state.attempts)
    assert json.loads(cli("recover", folder.path, *WHO, "--json").stdout)["behind"]
    assert cli(*simulate).returncode == 0
    assert set(Session(folder).state.attempts) & first == kept
    clips = {path: content for path, content in before.items() if path.parent == folder.clips}
    assert len(clips) >= 16 and clips.items() <= contents(folder).items()
    found = verify_session(folder)
    assert found.ok and any("what the log lost" in each for each in found.not_checked)
    report = json.loads(cli("report", folder.path, "--json").stdout)
    (lost,) = (each["text"] for each in report["deviations"] if each["kind"] == "events_lost")
    assert "engineer (old backup)" in lost and "8 trials done" in lost
    assert "needs no recovery" in cli("recover", folder.path, *WHO).stderr

    orphan = next(iter(Session(folder).state.recovered_files))
    (folder.path / orphan).write_bytes(b"other")
    assert verify_session(folder).problems == [f"s/{orphan} has been changed."]


def a_clip(session):
    (session.folder.clips / "K7Q-2M.front.mp4").write_bytes(b"clip")


def a_cell_file(session):
    session.adopt_cell({"cell.yaml": b"second"})


def a_bundle_key(session):
    (session.folder.sealed / "bundles").mkdir()
    (session.folder.sealed / "bundles/abc.json").write_text("{}")


@pytest.mark.parametrize(
    ("leave", "words"),
    [(a_clip, "1 clip file"), (a_cell_file, "1 frozen file"), (a_bundle_key, "1 bundle key")],
)
def test_each_sign_is_enough_alone_and_its_file_is_kept(tmp_path, leave, words):
    session = played(tmp_path, 2)
    folder, lines = session.folder, session.log.length
    leave(session)
    keep_lines(folder, lines)
    with pytest.raises(InputError, match=words):
        Session(folder)
    before = contents(folder)
    recovered(folder).adopt_cell({"cell.yaml": b"third"})
    assert {path for path, content in before.items() if path.read_bytes() != content} == {
        folder.events,
        folder.status,
    }
    assert verify_session(folder).ok


def test_a_crash_between_a_frozen_file_and_its_event_is_no_sign(tmp_path, monkeypatch):
    session = played(tmp_path, 2)
    monkeypatch.setattr(session, "record", lambda *events: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        a_cell_file(session)
    assert (session.folder.frozen / "cell-1/cell.yaml").exists()
    assert not Session(session.folder).signs.found


def test_other_files_among_the_clips_are_no_sign(tmp_path):
    folder = played(tmp_path, 2).folder
    for name in ("reference.front.jpg", "Thumbs.db", ".DS_Store", "notes.txt"):
        (folder.clips / name).write_bytes(b"")
    assert not Session(folder).signs.found


def test_wherever_the_log_is_cut_no_ticket_runs_again(tmp_path):
    whole = played(tmp_path / "whole", 4)
    for lines in range(1, whole.log.length):
        folder = Folder(Path(shutil.copytree(whole.folder.path, tmp_path / str(lines))))
        keep_lines(folder, lines)
        session = recovered(folder)
        assert session.state.current is None or session.state.current.episode
        if attempt := session.state.current:
            session.record(ev.Scored(ticket=attempt.ticket, score=ev.Score(outcome="void"), by="console"))
        tickets = []
        play(session, lambda order, tickets=tickets: tickets.append(order.ticket) or True, 4)
        assert len(tickets) == 4 and not set(tickets) & set(whole.state.attempts)
        assert verify_session(folder).problems == []


def test_blocks_whose_results_were_shown_come_again_in_a_new_order(tmp_path):
    first = played(tmp_path, 81, trials_per_task_per_condition=50)
    orders = {block: order_of(run, first.allocation) for block, run in first.state.runs.items()}
    for _ in range(2):  # The second loss takes the first recovery with it.
        keep_lines(first.folder, first.state.runs[3].trials[0].footage.n + 1)
        session = play(recovered(first.folder), lambda order: True, 78).session
        again = {block: order_of(run, session.allocation) for block, run in session.state.runs.items()}
        assert [again[1], again[2]] == [orders[1], orders[2]]
        assert 0 < sum(again[block] == orders[block] for block in range(4, 41)) < 37
        texts = [each.text for each in deviations(session)]
        assert "Block 3 was run again: the log had lost its end." in texts
        orders = again


def test_a_rolled_back_log_does_not_hide_an_unblinding(tmp_path):
    session = played(tmp_path, 2)
    unblind(session, "qa", "curious")
    refresh_status(session)
    keep_lines(session.folder, session.log.length - 1)
    assert kinds(recovered(session.folder)) == ["events_lost", "early_unblinding"]


def test_a_last_line_of_nul_bytes_is_kept_aside_and_costs_no_trial(tmp_path):
    session = played(tmp_path, 3)
    folder, whole = session.folder, session.folder.events.read_bytes()
    folder.events.write_bytes(whole + DAMAGED)
    with pytest.raises(InputError, match=r"(?s)begins with NUL bytes.*cellconsole recover"):
        Session(folder)
    with pytest.raises(BrokenLog, match="damaged"):  # Nor does a program that has it open write over it.
        session.record(ev.Maintenance(note="after"))
    assert not verify_session(folder).ok
    session = play(recovered(folder), lambda order: True, 1).session
    assert folder.events.read_bytes().startswith(whole)
    assert [each.read_bytes() for each in folder.damaged.iterdir()] == [DAMAGED]
    assert (session.state.totals.trials, kinds(session)) == (4, ["log_repaired"])
    assert verify_session(folder).ok


@pytest.mark.parametrize("damage", ["earlier line", "inside the last line"])
def test_damage_anywhere_else_is_not_recovered(tmp_path, damage):
    folder = played(tmp_path, 2).folder
    log = bytearray(folder.events.read_bytes())
    at = log.index(b"\n") + 1 if damage == "earlier line" else len(log) - 90
    log[at : at + 8] = bytes(8)
    folder.events.write_bytes(log)
    with pytest.raises(BrokenLog, match="hash chain breaks"):
        recovered(folder)
    assert folder.events.read_bytes() == log


def test_no_clip_is_written_over(tmp_path):
    import numpy as np

    path = tmp_path / "K7Q-2M.front.mp4"
    path.write_bytes(b"the first")
    take = ClipWriter(Camera(name="front", source=0), path, lambda text: None)
    take.prime([Frame(take.began, np.zeros((72, 64), np.uint8))], np.zeros((48, 64, 3), np.uint8))
    take.thread.start()
    take.end(alive=True)
    take.thread.join()
    assert (take.clip, list(tmp_path.iterdir()), path.read_bytes()) == (None, [path], b"the first")
