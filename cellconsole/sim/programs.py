"""The simulated controller's two programs, one for each handshake. They share the robot."""

import time
from dataclasses import dataclass, field

from cellconsole.cell import handshake as hs
from cellconsole.sim.robot import Robot

_WATCHDOG = 2.0
_NEW_BOOT_AT = 65_000
_PEAK_FORCE = 40  # The input register that holds it, in tenths of a newton, under either handshake.


@dataclass
class Memory:
    coil: list[int] = field(default_factory=lambda: [0] * 16)
    discrete: list[int] = field(default_factory=lambda: [0] * 16)
    holding: list[int] = field(default_factory=lambda: [0] * 64)
    input: list[int] = field(default_factory=lambda: [0] * 48)


class SequenceProgram:
    """What `devices/reference/handshake.st` does, for the `generic-plc` profile."""

    def __init__(self, memory: Memory, robot: Robot, boot: int) -> None:
        self._words, self._robot, self.boot = memory.holding, robot, boot
        self._born = self._beaten = time.monotonic()
        self._ack = self._done = (0, 0)
        self._slot = self._beat = self._revision = 0
        self._running = False

    def scan(self) -> None:
        words, robot, now = self._words, self._robot, time.monotonic()
        tick = int((now - self._born) / robot.pace.tick) % 65536
        stops = (robot.counts["emergency_stop"] + robot.counts["protective_stop"]) % 65536
        if words[hs.ABORT] == self.boot:
            if words[hs.ABORT + 1] == self._ack[0] + 1:
                self._ack = (self._ack[0] + 1, hs.Ack.CANCELLED)
            elif words[hs.ABORT + 1] == self._ack[0] and self._running:
                robot.end(hs.Done.ABORTED)
        if words[hs.HEARTBEAT] != self._beat:
            self._beat, self._beaten = words[hs.HEARTBEAT], now
        if self._running and now - self._beaten > _WATCHDOG:
            robot.end(hs.Done.HEARTBEAT_LOST)
        if self._running and not robot.moving:
            self._running, self._done = False, (self._ack[0], robot.result)
        command = hs.Command(*words[hs.COMMAND : hs.COMMAND + 8])
        whole = words[hs.COMMAND : hs.ABORT] == command.block()
        if whole and command.boot_echo == self.boot and command.seq == self._ack[0] + 1 and not self._running:
            self._ack = (command.seq, self._score(command, tick, stops))
            if self._ack[1] == hs.Ack.ACCEPTED:
                self._running, self._beaten, self._slot = True, now, command.slot
                starts = command.code == hs.Code.START
                robot.begin("episode" if starts else "reset", command.slot, command.scene, command.trial)
        if self._ack[0] >= _NEW_BOOT_AT and not self._running and now - self._beaten > 2 * _WATCHDOG:
            self.boot, self._ack, self._done = self.boot % 65535 + 1, (0, 0), (0, 0)
        self._report(tick, stops)

    def _score(self, command: hs.Command, tick: int, stops: int) -> hs.Ack:
        robot = self._robot
        refusals = {
            hs.Ack.STOPPED: bool(robot.stops),
            hs.Ack.BUSY: robot.moving is not None,
            hs.Ack.STOPS_CHANGED: command.stops_echo != stops,
            hs.Ack.TOO_OLD: (tick - command.tick_echo) % 65536 * robot.pace.tick > _WATCHDOG,
            hs.Ack.UNKNOWN_COMMAND: command.code not in tuple(hs.Code),
            hs.Ack.UNKNOWN_SLOT: command.code == hs.Code.START and command.slot not in robot.policies,
        }
        return next((reason for reason, holds in refusals.items() if holds), hs.Ack.ACCEPTED)

    def _report(self, tick: int, stops: int) -> None:
        robot, self._revision = self._robot, (self._revision + 1) % 65536
        state = {
            None: hs.ControllerState.IDLE,
            "episode": hs.ControllerState.RUNNING,
            "reset": hs.ControllerState.RESETTING,
        }[robot.moving]
        held = hs.Stop.EMERGENCY * ("emergency_stop" in robot.stops)
        held |= hs.Stop.PROTECTIVE * ("protective_stop" in robot.stops)
        counts = (robot.counts[kind] % 65536 for kind in ("emergency_stop", "protective_stop", "shield_veto"))
        self._words[hs.STATUS : hs.END] = [
            *(self._revision, hs.SIGNATURE, self.boot, tick, *self._ack, *self._done, self._slot),
            *(state | hs.SIMULATED, held, stops, *counts, self._revision),
        ]


class BitsProgram:
    """The plain-bits handshake, at the addresses of the `generic-plc-bits` profile."""

    def __init__(self, memory: Memory, robot: Robot) -> None:
        self._memory, self._robot = memory, robot
        self._before = (0, 0)
        self._running = self._done = self._success = self._answering = False
        self._fault_until = 0.0

    def scan(self) -> None:
        memory, robot, now = self._memory, self._robot, time.monotonic()
        (start, stop, reset), (program, scene) = memory.coil[:3], memory.holding[40:42]
        if stop and self._running:
            robot.end(hs.Done.ABORTED)
        if self._running and not robot.moving:
            self._running, self._done, self._success = False, True, robot.result is hs.Done.SUCCEEDED
            self._fault_until = now + robot.pace.stop + 0.1 if robot.result is hs.Done.ERROR else 0
        starts, resets = start > self._before[0] and program in robot.policies, reset > self._before[1]
        self._before = (start, reset)
        if (starts or resets) and not (stop or robot.moving or robot.stops):
            self._running, self._done, self._answering = True, False, True
            robot.begin("episode" if starts else "reset", program * starts, scene, len(robot.motions))
        held = (kind in robot.stops for kind in ("emergency_stop", "protective_stop"))
        # Busy stays on until the trigger falls, so that no poll can miss a short motion.
        self._answering &= bool(start or reset)
        busy = robot.moving is not None or self._answering
        flags = (busy, self._done, now < self._fault_until, self._success, *held)
        memory.discrete[:6] = map(int, flags)
        counts = (robot.counts[kind] % 65536 for kind in ("emergency_stop", "protective_stop", "shield_veto"))
        memory.input[:5] = [0xCCB1, program * (program in robot.policies), *counts]
        memory.input[_PEAK_FORCE] = round(robot.peak_force * 10)
