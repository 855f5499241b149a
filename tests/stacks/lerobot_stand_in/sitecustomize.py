"""Replaces the serial bus under LeRobot's own SO-101 with motors that note what they are told."""

import json
import os
from contextlib import nullcontext
from pathlib import Path

from lerobot.robots.so_follower import so_follower

FOLDER = Path(os.environ["STAND_IN"])


class Motors:
    is_connected, is_calibrated = False, True

    def __init__(self, port, motors, calibration):
        self.motors, self._pose = motors, dict.fromkeys(motors, 5.0)

    def _note(self, line):
        with (FOLDER / "motors").open("a") as file:
            file.write(line + "\n")

    def connect(self):
        self.is_connected = True

    def disconnect(self, disable_torque=True):
        self.is_connected = False
        self._note("limp" if disable_torque else "holding")

    def sync_read(self, name, *_, **__):
        return dict(self._pose)

    def sync_write(self, name, values, **_):
        self._pose |= values
        self._note(json.dumps(round(float(values["gripper"]), 2)))

    def torque_disabled(self):
        return nullcontext()

    def configure_motors(self, *_):
        pass

    set_operating_mode = write = configure_motors


so_follower.SerialMotorsBus = Motors
