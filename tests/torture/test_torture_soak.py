"""The soak's short form, and faults planted in the product to show that its oracle can fail."""

from dataclasses import replace

import pytest

from cellconsole.cell.drivers.sequence import SequenceController
from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.presenter import Presenter
from tests.torture.oracle import POLICIES
from tests.torture.soak import soak

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("bits", [False, True], ids=["sequence", "bits"])
def test_every_kind_of_fault_once(tmp_path, bits):
    counts, violations = soak(tmp_path, 1, 28, bits=bits, lasting=0)
    assert violations == []
    assert counts["kinds of fault"] == 28


def test_the_oracle_sees_planted_faults(tmp_path, monkeypatch):
    run, devices, doubled = SequenceController.run, Presenter.devices, []

    def one_policy_and_once_twice(self, order, receipt, halt, started):
        order = replace(order, policy=order.policy.model_copy(update={"slot": POLICIES[0]["slot"]}))
        episode = run(self, order, receipt, halt, started)
        if episode.ending == "finished" and not doubled:
            doubled.append(run(self, order, self.reserve(), halt, started))
        return episode

    monkeypatch.setattr(SequenceController, "run", one_policy_and_once_twice)
    monkeypatch.setattr(CellMonitor, "count", lambda *_: None)
    monkeypatch.setattr(CellMonitor, "confirm", lambda self: self._alerts.clear())
    naming = [{"name": "slot 63029", "ok": True, "detail": ""}]
    monkeypatch.setattr(Presenter, "devices", lambda self: devices(self) + naming)
    _, violations = soak(tmp_path, 1, 1, only=["emergency_stop"], lasting=0)
    kinds = {each.partition(":")[0] for each in violations}
    assert kinds >= {"wrong policy", "twice", "missed", "unconfirmed", "leak"}
