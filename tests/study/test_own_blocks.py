"""A question can keep blocks to itself, and a study runs under the rule version with which it began."""

import pytest

from cellconsole import RULE_VERSION, api
from cellconsole.api import fleet
from cellconsole.session import events as ev
from cellconsole.study import study
from tests.fleet.cells import Fleet, second_wins
from tests.sessions import new_session, play
from tests.study.toy_question import SuddenDeath

pytestmark = pytest.mark.usefixtures("unsynced")


class Encore(SuddenDeath):
    """It takes three blocks of its own once the other questions have decided."""

    kind, can_pass, has_baseline, taken = "encore", False, True, 0

    @staticmethod
    def is_asked(protocol):
        return True

    def add(self, block):
        self.taken += self.keeps(block)

    def needed(self):
        return []

    def dismissed(self):
        return {}

    def needed_for_itself(self):
        return [] if self.taken >= 3 or any(other.needed() for other in self.counts.questions) else [0]


@pytest.fixture
def encore(monkeypatch):
    monkeypatch.setattr(study, "KINDS", (*study.KINDS, Encore))


def test_own_blocks_enter_no_pooled_figure_but_their_harms_and_voids_count(tmp_path, encore):
    session = new_session(tmp_path)
    play(session, second_wins, 14)
    play(session, lambda order: ev.Score(outcome="void", void_reason="fixture_fault"), 1)
    play(session, lambda order: (False, "human_help") if second_wins(order) else True)
    opened = api.open_session(session.folder.path)
    opened.unblind(by="qa", reason="finished")
    found = opened.results()
    assert [run.opened.owner for run in session.state.completed] == [None] * 7 + ["encore"] * 3
    assert [(policy.successes, policy.trials) for policy in found.policies] == [(0, 7), (7, 7)]
    assert (found.comparisons[0].pairs, found.comparisons[0].later_pairs) == (7, None)
    assert found.attempts == {"total": 21, "counted": 14, "for_one_question": 6, "void_after_start": 1}
    assert sum(policy.voids for policy in found.policies) == 1 and not found.with_dropped_tasks
    assert "riskier" in {doubt.kind for doubt in found.doubts}


def test_a_fleet_runs_a_question_s_own_blocks(tmp_path, encore):
    cells = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    cells.join("east")
    cells.finish()
    assert cells.results().attempts == {"total": 20, "counted": 14, "for_one_question": 6}


def test_a_new_cell_joins_a_fleet_under_that_fleet_s_rule_version(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(fleet, "RULE_VERSION", 1)
        cells = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    assert cells.join("east").session.started.rule_version == 1
    assert new_session(tmp_path / "new").started.rule_version == RULE_VERSION == 2
    cells.finish()
    assert cells.results().decision == "difference"
