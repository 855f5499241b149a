"""The reference URScript program, with the signed registers that a Universal Robots controller has."""

import pytest

from cellconsole.cell import handshake as hs
from tests.cell.urscript import UrRobot


def status(robot):
    robot.scan()
    return hs.StatusRegisters(*robot.registers[hs.STATUS :])


@pytest.mark.parametrize("chance", [0.0, 0.2, 0.499, 0.501, 0.8, 0.99999])
def test_it_starts_and_aborts_every_command_whatever_its_boot_number(chance):
    robot = UrRobot(chance)
    for seq in range(1, 41):
        before = status(robot)
        command = hs.Command(seq, before.boot, 0, before.tick, hs.Code.START, 1, 3, 1601 * seq)
        robot.registers[hs.COMMAND : hs.ABORT] = command.block()
        after = status(robot)
        assert (after.ack_seq, after.ack_result, robot.moving) == (seq, hs.Ack.ACCEPTED, True)
        robot.registers[hs.ABORT : hs.HEARTBEAT] = before.boot, seq
        after = status(robot)
        assert (after.done_seq, after.done_result, robot.moving) == (seq, hs.Done.ABORTED, False)
