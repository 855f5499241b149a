"""Pre-scoring. Most tests describe a clip by its pixels; one uses the real pretrained model."""

import json
import sys

import numpy as np
import pytest

from cellconsole.grading.prescore.fitting import held_out_chances
from cellconsole.grading.prescore.stored import disputed, store_prescores
from cellconsole.grading.prescore.suggesting import by_fitting
from cellconsole.results.build import session_results
from cellconsole.results.unblinded import unblind
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.study.live import LiveStudy
from cellconsole.video.remux import last_frame
from tests.evidence.footage import bars, done, filmed_session, record, watch
from tests.sessions import cli

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]
MISSCORED = (7, 20)


class Pixels:
    identity = "pixels"

    def describe(self, clip):
        return last_frame(clip, 16, 16).astype(np.float32).flatten()


def truly(order):
    return order.attempt % 3 > 0


def scored(folder, pairs=20, shows=truly):
    """A success ends with a bright band at the bottom. Two trials are scored wrongly."""

    def film(session):
        return lambda order: [
            record(session, "front", [bars(order.attempt, 255 * shows(order))] * 2, (0, 0.1))
        ]

    def judge(order):
        return truly(order) != (order.attempt in MISSCORED)

    return filmed_session(folder, judge, film=film, trials_per_task_per_condition=pairs, scoring={})


def suggested(session, *earlier):
    return by_fitting(session, earlier, Pixels(), lambda done, total: None)


def test_wrong_scores_are_disputed_sent_out_among_others_and_change_no_verdict(tmp_path):
    session = scored(tmp_path)
    head, found = session.log.head, suggested(session)
    store_prescores(session, found)
    assert (found.labelled_by, found.tasks[0].agreed, Session(session.folder).log.head) == ("model", 38, head)
    assert tuple(each.number for each in disputed(session)) == MISSCORED
    assert "2 trials" in done("grades", "status", session.folder.path)
    done("export", session.folder.path, "--disputed", "--out", tmp_path / "bundle")
    sent = {each.number for each in watch(session, tmp_path / "bundle").values()}
    assert set(MISSCORED) < sent and len(sent) >= 2 * len(MISSCORED)
    texts = "".join(each.read_text() for each in (tmp_path / "bundle").glob("*.*"))
    assert "disputed" not in texts and "pixels" not in texts
    unblind(session, "qa", "finished")
    assert "A model picked some scores" in " ".join(session_results(LiveStudy(session)).verdict)


def test_it_declines_with_too_few_examples_or_no_signal_and_learns_from_earlier_sessions(tmp_path):
    small, blank = scored(tmp_path / "small", 4), scored(tmp_path / "blank", shows=lambda order: False)
    for session, why in ((small, "it needs 20"), (blank, "no better than chance")):
        found = suggested(session)
        assert why in found.tasks[0].declined and not found.suggestions
    assert len(suggested(small, scored(tmp_path / "earlier")).suggestions) == 8


def test_no_fit_sees_the_block_that_it_judges():
    features, blocks = np.random.default_rng(0).random((40, 30), np.float32), [at // 2 for at in range(40)]
    labels = [at % 3 > 0 for at in range(40)]
    flipped = [not each for each in labels[:2]] + labels[2:]
    before, after = (held_out_chances(features, each, blocks) for each in (labels, flipped))
    assert list(before[:2]) == list(after[:2]) and list(before[2:]) != list(after[2:])


def test_a_sites_own_model_is_told_no_policy(tmp_path):
    session, script = scored(tmp_path, 2), tmp_path / "model.py"
    script.write_text(
        "import sys\nlines = list(sys.stdin)\nopen('seen', 'w').writelines(lines)\nprint('0.9\\n' * "
        "len(lines))"
    )
    ran = cli(
        "grades", "prescore", session.folder.path, "--command", f"{sys.executable} {script}", cwd=tmp_path
    )
    assert ran.returncode == 0 and "Model-labelled" in ran.stdout, ran.stderr
    assert {tuple(json.loads(line)) for line in (tmp_path / "seen").read_text().splitlines()} == {
        ("task", "instruction", "clips")
    }


@pytest.mark.stacks
def test_the_default_model_is_downloaded_only_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    folder = scored(tmp_path).folder.path
    assert "Give --download" in cli("grades", "prescore", folder).stderr
    assert (
        "facebook/dinov2-small, sha256" in cli("grades", "prescore", folder, "--download", check=True).stdout
    )
    assert tuple(each.number for each in disputed(Session(Folder(folder)))) == MISSCORED
