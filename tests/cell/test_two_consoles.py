"""One controller takes one console, however its address is spelled and wherever the other runs."""

import pytest

from cellconsole.cell.drivers.sequence import SequenceController
from cellconsole.cell.presence import OTHER_CONSOLE
from cellconsole.session.folder import Folder
from cellconsole.session.locks import Held, hold_cell
from cellconsole.sim.cell import SimulatedCell
from cellconsole.sim.robot import INSTANT, SimPolicy
from cellconsole.spec.wiring import load_wiring
from tests.support import until


@pytest.mark.parametrize("other", ["localhost:1502", "LOCALHOST:1502", "127.1:1502"])
def test_another_spelling_of_the_address_is_the_same_cell(tmp_path, other):
    with (
        hold_cell(["127.0.0.1:1502"], Folder(tmp_path)),
        pytest.raises(Held),
        hold_cell([other], Folder(tmp_path)),
    ):
        pass


def test_a_link_to_a_serial_port_is_the_same_port(tmp_path):
    (tmp_path / "port").touch()
    (tmp_path / "by-id").symlink_to(tmp_path / "port")
    with (
        hold_cell([str(tmp_path / "port")], Folder(tmp_path)),
        pytest.raises(Held),
        hold_cell([str(tmp_path / "by-id")], Folder(tmp_path)),
    ):
        pass


def test_a_console_that_holds_no_lock_here_is_noticed_on_the_controller():
    with SimulatedCell({1: SimPolicy(1)}, 1, INSTANT, cameras=0) as cell:
        wiring = load_wiring(cell.cell_file)
        device = wiring.cell.controller.model_copy(update={"timeout": 5, "patience": 10})
        first, second = (SequenceController(device, wiring.controller, print) for _ in range(2))
        try:
            assert first.connect() == []
            until(lambda: first._presence.marked)
            assert second.connect() == [OTHER_CONSOLE]
            assert first.reading().problems == ()
            first.close()
            until(lambda: not second.reading().problems)
        finally:
            first.close()
            second.close()
