"""Packed blocks and checkpoints change what a console holds and reads, and nothing else."""

import gc
import random
import shutil
import stat
import tracemalloc

import pytest

from cellconsole.results.unblinded import named_results, unblind
from cellconsole.runner.commands import Correct
from cellconsole.runner.upkeep import CHECKPOINTS_FROM, Upkeep
from cellconsole.session import events as ev
from cellconsole.session.checkpoint import checkpoint_path
from cellconsole.session.folder import Folder
from cellconsole.session.log import BrokenLog
from cellconsole.session.shelf import PAGE
from cellconsole.session.state import State
from cellconsole.session.store import Session
from cellconsole.status.masking import Mask
from cellconsole.study.live import LiveStudy
from tests.rig import Rig
from tests.sessions import new_session, play
from tests.support import until

STUDY = {"trials_per_task_per_condition": 1000, "futility": False, "alpha": 1e-5}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    draw, home = random.Random(1), tmp_path_factory.mktemp("played")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda file: None)
        play(new_session(home, **STUDY), lambda order: draw.random() < 0.6, CHECKPOINTS_FROM)
    return home / "session"


@pytest.fixture
def folder(played, tmp_path):
    return Folder(shutil.copytree(played, tmp_path / "session"))


def kept_up(folder):
    replay = LiveStudy(Session(folder, resuming=True))
    upkeep = Upkeep(replay)
    for _ in range(CHECKPOINTS_FROM // PAGE + 2):
        upkeep.step()
    return replay


def standing(folder, **options):
    return Mask(LiveStudy(Session(folder, **options))).standing()


def test_a_packed_trial_takes_a_fraction_of_the_room(folder):
    def held():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    Session(folder)  # Loads what is loaded once.
    tracemalloc.start()
    try:
        state = Session(folder).state
        loose = held()
        while state.shelf.pack(None):
            pass
        packed = held()
    finally:
        tracemalloc.stop()
    assert PAGE <= len(list(state.attempts.at_hand())) < 2 * PAGE
    assert packed < loose / 2


def test_a_resume_folds_only_what_follows_the_checkpoint(folder, monkeypatch):
    kept_up(folder)
    play(Session(folder), lambda order: True, 2)
    expected, folded = standing(folder), []
    monkeypatch.setattr("cellconsole.session.state.State.apply", _noting(folded))
    assert standing(folder, resuming=True) == expected
    assert sum(isinstance(each, ev.Scored) for each in folded) == 2


def _noting(folded):
    apply = State.apply
    return lambda state, event: (folded.append(event), apply(state, event))


def test_only_the_owner_can_read_it_and_it_is_not_in_the_session(folder):
    kept_up(folder)
    path = checkpoint_path(folder)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    assert not path.is_relative_to(folder.path)
    assert Session(folder).saved_study is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-500] + bytes([content[-500] ^ 1]) + content[-499:],
        lambda content: bytes(32) + content[32:],
    ],
    ids=["empty", "cut", "flipped", "other code"],
)
def test_a_spoiled_checkpoint_is_passed_over(folder, spoil):
    kept_up(folder)
    path = checkpoint_path(folder)
    path.write_bytes(spoil(path.read_bytes()))
    assert Session(folder, resuming=True).saved_study is None
    assert standing(folder, resuming=True) == standing(folder)


def test_it_does_not_hide_a_changed_log(folder):
    kept_up(folder)
    folder.events.write_bytes(folder.events.read_bytes().replace(b'"failure"', b'"success"', 1))
    with pytest.raises(BrokenLog, match="hash chain breaks"):
        Session(folder, resuming=True)


def test_a_log_restored_from_an_older_copy_is_read_anew(folder):
    older = folder.events.read_bytes()
    play(Session(folder), lambda order: True, 2)
    kept_up(folder)
    folder.events.write_bytes(older)
    assert standing(folder, resuming=True)["trials_done"] == CHECKPOINTS_FROM


def test_a_cache_that_cannot_be_written_stops_nothing(folder, own_home):
    (own_home / "cache").write_text("a file where the folder should be")
    assert kept_up(folder).study.blocks_done == CHECKPOINTS_FROM // 2
    assert Session(folder, resuming=True).saved_study is None


def test_grades_reach_packed_trials_and_are_packed_with_them(folder):
    replay = kept_up(folder)
    session, tickets = replay.session, list(replay.session.state.attempts)
    grades = tuple(ev.Grade(ticket=each, outcome="failure") for each in tickets[:300])
    session.record(
        ev.BundleExported(bundle=1, stage="rescore", trials=300, key="key"),
        ev.Graded(bundle=1, grader="grader-1", grades=grades, counts=True),
    )
    unblind(session, "engineer-1", "a test")
    kept_up(folder)
    resumed = LiveStudy(Session(folder, resuming=True))
    assert len(list(resumed.session.state.attempts.at_hand())) < 2 * PAGE
    assert not any(resumed.session.state.attempts[each].success for each in tickets[:300])
    assert named_results(resumed) == named_results(replay) == named_results(LiveStudy(Session(folder)))


def test_the_console_resumes_from_it_and_corrects_its_oldest_trial(folder):
    with Rig(folder.path.parent, **STUDY) as rig:
        until(checkpoint_path(folder).exists)
        rig.close()
        rig.open()
        assert rig.session.saved_study
        rig.confirm()
        rig.trial()
        (oldest,) = rig.runner.history(next(iter(rig.state.attempts)))
        other = ev.Score(outcome="failure" if oldest.score.outcome == "success" else "success")
        assert "is now" in rig.send(Correct(oldest.ticket, other, "mis-keyed"))
        assert rig.runner.history(oldest.ticket)[0].score == other
        assert rig.view.status["results"] == standing(folder)["results"]
