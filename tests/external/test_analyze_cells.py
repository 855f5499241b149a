"""Finished sessions from several cells, side by side and pooled."""

import json
import shutil

import pytest
from scipy.stats import binomtest, fisher_exact

from cellconsole.external.pooling import pool
from cellconsole.session import events as ev
from cellconsole.util.errors import InputError
from tests.sessions import cli, new_session, play

pytestmark = pytest.mark.slow

FIXED = {"stopping_rule": "fixed", "trials_per_task_per_condition": 8}


def cell(folder, signs, *, most=None, unblind=True, **keys):
    """`+` is a pair won by the candidate, `-` one won by the incumbent, and `0` a tie."""
    session, seen = new_session(folder, secret=folder.name.encode(), **keys), []

    def judge(order):
        sign = signs[len(seen) // 2]
        seen.append(sign)
        return sign in ("0", "+" if order.policy.name == "candidate" else "-")

    play(session, judge, most)
    if unblind:
        session.record(ev.Unblinded(by="engineer-1", reason="finished"))
    return folder / "session"


def test_cells_that_are_too_small_alone_can_show_a_difference_together(tmp_path):
    folders = cell(tmp_path / "east", "++0++00+", **FIXED), cell(tmp_path / "west", "+-++0+++", **FIXED)
    done = cli("analyze", *folders, "--json", "--report", tmp_path / "report.html")
    found = json.loads(done.stdout)
    (pooled,) = found["comparisons"]
    assert (pooled["pairs"], pooled["only_a"], pooled["only_b"], pooled["winner"]) == (16, 1, 11, "candidate")
    assert pooled["mcnemar_p"] == pytest.approx(binomtest(1, 12).pvalue)
    assert pooled["by_cell"] == [["east", 0, 5, None], ["west", 1, 6, None]]
    assert [each["results"]["policies"][1]["successes"] for each in found["cells"]] == [8, 7]
    assert "No disagreement between the cells was shown" in " ".join(found["verdict"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Verdict in west alone" in page
    assert "SIMULATED" in page


def test_disagreement_is_shown(tmp_path):
    found = pool([cell(tmp_path / "east", "+" * 8, **FIXED), cell(tmp_path / "west", "------00", **FIXED)])
    assert found.comparisons[0].winner is None
    assert found.comparisons[0].disagreement_p == pytest.approx(fisher_exact([[8, 0], [0, 6]]).pvalue)
    assert "The cells disagree" in " ".join(found.verdict)
    assert [bool(each.reversed) for each in found.exploratory.breakdowns[0].slices] == [False, True]


def test_sessions_that_stopped_early_are_not_judged_by_mcnemar(tmp_path):
    found = pool([cell(tmp_path / "east", "+" * 20), cell(tmp_path / "west", "+-+" + "0" * 17)])
    (pooled,) = found.comparisons
    assert (pooled.wins_a, pooled.wins_b) == (1, 9)
    assert pooled.wins_p < 0.05
    assert pooled.winner is None
    assert "anytime-valid 95% interval decided" in " ".join(found.verdict)


def test_each_cell_may_use_its_own_slots(tmp_path):
    policies = [{"name": "incumbent", "slot": 7}, {"name": "candidate", "slot": 9}]
    folders = cell(tmp_path / "east", "+" * 20), cell(tmp_path / "west", "+" * 20, policies=policies)
    assert pool(folders).comparisons[0].winner == "candidate"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"alpha": 0.1}, "they differ in alpha"),
        ({"most": 4}, "has not reached its decision"),
        ({"unblind": False}, "unblind"),
    ],
)
def test_what_cannot_be_pooled(tmp_path, keys, message):
    done = cli("analyze", cell(tmp_path / "east", "+" * 20), cell(tmp_path / "west", "+" * 20, **keys))
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "candidate" not in done.stderr


def test_a_copy_does_not_count_twice(tmp_path):
    folder = cell(tmp_path / "east", "+" * 20)
    with pytest.raises(InputError, match="a copy of it"):
        pool([folder, shutil.copytree(folder, tmp_path / "copy")])
