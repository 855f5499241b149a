"""Pooling takes only the same policies, and carries their voids into its verdict."""

import pytest

from cellconsole.external.pooling import pool
from cellconsole.results.unblinded import unblind
from tests.sessions import TWO, cli, new_session, play
from tests.study.test_qualifications import reasons, scripted

pytestmark = pytest.mark.slow


def cell(folder, incumbent="0" * 8, candidate="1" * 8, **identity):
    keys = {"stopping_rule": "fixed", "trials_per_task_per_condition": 8}
    session = new_session(folder, folder.name.encode(), policies=[TWO[0], TWO[1] | identity], **keys)
    play(session, scripted(incumbent=incumbent, candidate=candidate))
    unblind(session, "engineer", "ended")
    return session.folder.path


@pytest.mark.parametrize("key", ["checkpoint", "settings"])
@pytest.mark.parametrize("other", ["step-90k", None])
def test_policies_that_share_only_a_name_are_refused(tmp_path, key, other):
    east, west = cell(tmp_path / "east", **{key: "step-10k"}), cell(tmp_path / "west", **{key: other})
    done = cli("analyze", east, west)
    assert (done.returncode, done.stdout) == (2, "")
    for word in ("candidate", key, "step-10k", other or "not given", str(east), str(west)):
        assert word in done.stderr


def test_the_same_checkpoint_in_another_slot_is_pooled(tmp_path):
    east = cell(tmp_path / "east", checkpoint="step-10k", settings="horizon 8")
    west = cell(tmp_path / "west", checkpoint="step-10k", settings="horizon  8\n", slot=9)
    found = pool([east, west])
    assert (found.comparisons[0].winner, found.qualifications) == ("candidate", [])


def test_voids_that_are_lopsided_only_together_qualify_the_pooled_verdict(tmp_path):
    found = pool([cell(tmp_path / name, incumbent="v0" * 4 + "0" * 4) for name in ("east", "west")])
    assert [reasons(each.results) for each in found.cells] == [[], []]
    assert reasons(found) == [("comparison", "lopsided_voids")]
    assert "but voids put that in doubt" in found.verdict[1]


def test_a_pooled_winner_that_rests_on_one_cells_voids(tmp_path):
    tied = "00011111"
    found = pool([cell(tmp_path / "east", tied), cell(tmp_path / "west", tied, "v" + "1" * 8)])
    assert (found.comparisons[0].winner, reasons(found)) == (
        "candidate",
        [("comparison", "voids_change_verdict")],
    )
