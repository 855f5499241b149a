"""The night's short form, and a fault planted in the product to show that it can fail."""

import pytest

from cellconsole.cell.changeover import ChangeoverProgram
from tests.torture.night import one_key, planted_stops

pytestmark = pytest.mark.slow


def test_eight_tasks_with_crashes_and_failed_loads_finish_on_one_key(tmp_path):
    counts = one_key(tmp_path, 1, 16)
    assert counts["crashes"] and counts["put off"] and counts["changeovers"] >= 8


def test_a_planted_stop_halts_it_and_nothing_moves_afterwards(tmp_path):
    assert planted_stops(tmp_path, 1, 3)["steps at which they fell"]


def test_it_sees_a_changeover_that_was_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(ChangeoverProgram, "run", lambda *_: None)
    with pytest.raises(AssertionError, match="set up for another task"):
        one_key(tmp_path, 1, 16)
