"""A Gymnasium environment as a simulated cell, with a network camera on loopback that films it."""

import os
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cellconsole import drivers
from cellconsole.util.errors import needs_extra
from cellconsole.video.libraries import cv2
from cellconsole.video.mjpeg_server import MjpegServer

if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "osmesa")  # It needs no display and no GPU.
with needs_extra("mujoco"):
    import gymnasium

    from cellconsole.cell.drivers.physics_trace import tracing

_NO_RENDERER = "On Debian or Ubuntu, install libosmesa6. The details are in sealed/driver-mujoco.log."
_FPS = 15


class PhysicsCell(drivers.SelectsPolicy, drivers.RunsEpisodes, drivers.ResetsScene):
    success_signal = exact_signal = True

    class Settings(drivers.Settings):
        environment: str = "cellconsole.cell.drivers.pick_and_place:PickAndPlace"  # Called with no arguments.
        policy: str = "cellconsole.cell.drivers.pick_and_place:scripted"  # Called with the policy and a seed.
        camera_port: Annotated[int, Field(ge=1, le=65535)] = 8765
        speed: Annotated[float, Field(gt=0, le=1000)] = 1  # Times real time, if the PC keeps up.

    def __init__(self, setup: drivers.Setup) -> None:
        super().__init__(setup)
        sys.path.append(str(Path.cwd()))  # For a team's own environment and policies.
        self._env: Any = None
        self._camera: MjpegServer | None = None
        self._halt, self._noise = Event(), np.random.default_rng(0)

    def connect(self) -> list[drivers.Problem]:
        try:
            if self._env is None:
                self._make_policy = resolve_name(self.settings.policy)
                env: gymnasium.Env[Any, Any] = resolve_name(self.settings.environment)()
                self._seen, _ = env.reset(seed=0)
                self._picture, self._env = env.render(), env
        except Exception as error:
            self.setup.log(repr(error))
            return [drivers.Problem("mujoco", f"The simulation cannot start: {error}.", _NO_RENDERER)]
        try:
            if self._camera is None:
                (camera := MjpegServer(self._film, _FPS, self.settings.camera_port)).start()
                self._camera = camera
        except OSError:
            return [drivers.Problem("mujoco", "Its camera's port is taken.", "Change `camera_port`.")]
        return []

    def findings(self) -> list[str]:
        return [f"SIMULATED: {self.settings.environment} renders. Nothing here says how a real robot does"]

    def reading(self) -> drivers.Reading:
        return drivers.Reading(simulated=True)

    def select(self, order: drivers.Order, halt: Event) -> None:
        self._act: Callable[[Any], Any] = self._make_policy(order.policy, zlib.crc32(order.ticket.encode()))

    def reset(self, order: drivers.Order, receipt: drivers.Receipt, halt: Event) -> None:
        """The seed follows from the start state, so every policy of a block meets the same scene."""
        seed = zlib.crc32(f"{order.task}/{order.scene}".encode())
        options = {"task": order.task, **order.condition, **order.start_state}
        self._seen, _ = self._env.reset(seed=seed, options=options)
        self._picture = self._env.render()
        halt.wait(1 / self.settings.speed)  # So that a clip's pre-roll shows this scene.

    def run(
        self, order: drivers.Order, receipt: drivers.Receipt, halt: Event, started: drivers.Started
    ) -> drivers.Episode:
        self._halt = halt
        with tracing(self._env.unwrapped, order.attachments) as trace:
            started()
            return self._episode(order, halt, trace)

    def _episode(self, order: drivers.Order, halt: Event, trace: Callable[[float], None]) -> drivers.Episode:
        env = self._env
        tick = getattr(env.unwrapped, "dt", None) or 1 / env.metadata["render_fps"]
        began = filmed = time.monotonic()
        seconds = 0.0
        while not halt.wait(max(began + seconds / self.settings.speed - time.monotonic(), 0)):
            try:
                action = self._act(self._seen)
            except Exception as error:
                self.setup.log(repr(error))
                return drivers.Episode("policy_error", seconds=seconds)
            self._seen, _, terminated, truncated, info = env.step(action)
            seconds += tick
            trace(time.monotonic() - began)  # By the clip's clock, which is not the simulation's.
            success = bool(info.get("success") or info.get("is_success"))
            over = success or terminated or truncated or seconds >= order.time_limit
            if over or time.monotonic() - filmed >= 1 / _FPS:
                self._picture = env.render()
                filmed = time.monotonic()  # After it, so that a slow renderer costs frames and not time.
            if over:
                halt.wait(3 / _FPS)  # So that the clip ends on the last scene.
                ended = success or terminated or truncated
                return drivers.Episode("finished" if ended else "timeout", success, seconds=seconds)
        return drivers.Episode("abort", seconds=seconds)

    def abort(self) -> None:
        self._halt.set()

    def settle(self, motion: drivers.Motion, receipt: drivers.Receipt) -> drivers.Episode:
        """The simulation ends with its console."""
        return drivers.Episode("interrupted")

    def close(self) -> None:
        if self._camera:
            self._camera.close()

    def _film(self, _: object) -> Any:
        """With a sensor's noise, without which a scene at rest is a frozen picture."""
        picture = cv2.cvtColor(np.ascontiguousarray(self._picture), cv2.COLOR_RGB2BGR)
        return cv2.add(picture, self._noise.integers(0, 4, picture.shape, np.uint8))
