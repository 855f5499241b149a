"""Pooled sessions answer for their measurements and grave events as one session does."""

import pytest

from cellconsole import api
from cellconsole.external.recorded.document import analysis_document
from tests.measurements.measured_sessions import FORCE, is_candidate, play_measured, unblinded
from tests.sessions import new_session, play

pytestmark = pytest.mark.usefixtures("unsynced")
SHORT = {"stopping_rule": "fixed", "trials_per_task_per_condition": 10}


def measured(folder, first, **keys):
    """A cell in which the candidate's first force is that, and every other is 9 N."""
    allowed = {"allow": {"measurement_limit": 1}}
    session = new_session(folder, folder.name.encode(), measurements=[FORCE], safety=allowed, **SHORT, **keys)
    left = iter([first])
    play_measured(session, lambda order: {"peak_force": next(left, 9) if is_candidate(order) else 9})
    return unblinded(session).path


@pytest.mark.parametrize("keys", [{}, {"no_worse": {"margin": 0.3}, "comparisons": "none"}])
def test_an_allowance_holds_for_all_cells_together(tmp_path, keys):
    found = api.analyze([measured(tmp_path / "east", 50, **keys), measured(tmp_path / "west", 70, **keys)])
    assert not any(doubt.kind == "past_limit" for cell in found.cells for doubt in cell.results.doubts)
    (past,) = (doubt for doubt in found.doubts if doubt.kind == "past_limit")
    assert past.blocks and "in 2 attempts" in past.text
    assert "went past a measurement's limit" in " ".join(found.verdict)
    own = found.to_dict()["measurements"][0]["policies"][1]
    assert (own["measured"], own["median"], own["worst"], own["past_limit"]) == (20, 9, 70, 2)
    assert "Measurements" in [section.title for section in analysis_document(found).sections]


def test_grave_events_in_warm_ups_add_up_over_the_cells(tmp_path):
    def judge(order):
        warming_up = order.attempt <= 2
        return (False, "emergency_stop") if warming_up and is_candidate(order) else is_candidate(order)

    paths = []
    for name in ("east", "west"):
        keys = {"warm_up": 1, "safety": {"allow": {"emergency_stop": 1}}} | SHORT
        play(session := new_session(tmp_path / name, name.encode(), **keys), judge)
        paths.append(unblinded(session).path)
    (riskier,) = (doubt for doubt in api.analyze(paths).doubts if doubt.kind == "riskier")
    assert "2 emergency stops" in riskier.text and "2 in practice or a warm-up" in riskier.text
