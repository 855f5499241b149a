"""The whole simulated cell, behind real sockets and a real port, and the faults that it can be given."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any, Self, get_args

from cellconsole.sim.camera import SimCamera
from cellconsole.sim.fixture import SimFixture
from cellconsole.sim.plc import LinkFault, SimPlc
from cellconsole.sim.robot import INSTANT, Pace, PolicyFault, Robot, SimPolicy
from cellconsole.sim.stage import Stage
from cellconsole.spec.terms import SafetyKind
from cellconsole.util.errors import InputError
from cellconsole.util.system import POSIX
from cellconsole.video.mjpeg_server import CameraFault as CameraFault


class SimulatedCell:
    """Use as a context manager. `cell_file` then names a cell file that is wired to it."""

    def __init__(
        self, policies: Mapping[int, SimPolicy], seed: int, pace: Pace, *, cameras: int = 1, port: int = 0
    ) -> None:
        stage, self._port = Stage(), port
        self.robot = Robot(policies, seed, pace, stage)
        size, fps = ((160, 90), 40) if pace.episode < 0.5 else ((480, 270), 20)
        self.cameras = [SimCamera(stage, size, fps, view) for view in range(cameras)]
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(TemporaryDirectory(prefix="cellconsole-sim-")))
            try:
                self.plc = SimPlc(self.robot, self._port)
            except OSError as error:
                raise InputError(
                    f"Cannot listen on port {self._port} ({error.strerror}). Give another."
                ) from error
            self.fixture = SimFixture(self.folder / "fixture", self.robot.pace.reset / 3)
            parts: list[SimPlc | SimFixture | SimCamera] = [self.plc, *self.cameras]
            parts += [self.fixture] * POSIX  # It needs a pseudo-terminal.
            for part in parts:
                part.start()
                stack.callback(part.close)
            self.cell_file = self.folder / "cell.yaml"
            self.cell_file.write_text(as_yaml(self.wiring()), "utf-8")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def wiring(self) -> dict[str, Any]:
        """The content of its cell file."""
        quick = self.robot.pace.episode <= INSTANT.episode
        controller = {
            "profile": "generic-plc",
            "host": "127.0.0.1",
            "port": self.plc.port,
            "success_signal": True,
        }
        return {
            "simulated": True,
            "controller": controller | ({"poll": 0.004} if quick else {}),
            "fixtures": [{"name": "nest", "profile": "line-fixture", "port": str(self.fixture.port)}] * POSIX,
            "cameras": [
                {"name": name, "source": camera.url, "pre_roll": 0.05 if quick else 0.5}
                for name, camera in zip(("front", "side", "top", "back"), self.cameras, strict=False)
            ],
        }

    def faults(self, seconds: float) -> dict[str, Callable[[], object]]:
        """Every fault by name. Those that last, last for `seconds`."""
        return {
            **{name: partial(self.plc.faults.append, name) for name in get_args(LinkFault)},
            "reboot": self.plc.reboot,
            "frozen_program": partial(self.plc.freeze, seconds),
            "protective_stop": partial(self._stop, "protective_stop", seconds),
            "emergency_stop": partial(self._stop, "emergency_stop", seconds),
            "short_stop": partial(self._stop, "protective_stop", 0),
            "fixture_unplugged": partial(self.fixture.unplug, seconds),
            "fixture_reboot": self.fixture.reboot,
            **{f"policy_{name}": partial(self._spoil_policy, name) for name in get_args(PolicyFault)},
            **{
                f"camera_{name}": partial(self._spoil_camera, name, seconds) for name in get_args(CameraFault)
            },
        }

    def _stop(self, kind: SafetyKind, seconds: float) -> None:
        with self.plc.lock:
            self.robot.stop(kind, seconds)

    def _spoil_policy(self, fault: PolicyFault) -> None:
        self.robot.next_fault = fault

    def _spoil_camera(self, fault: CameraFault, seconds: float) -> None:
        for camera in self.cameras[:1]:
            camera.fault = fault
            timer = Timer(seconds, setattr, (camera, "fault", None))
            timer.daemon = True
            timer.start()


def as_yaml(wiring: Mapping[str, Any]) -> str:
    """One key to a line. JSON values are valid YAML."""
    return "# Written by the simulated cell.\n" + "".join(
        f"{key}: {json.dumps(value)}\n" for key, value in wiring.items()
    )
