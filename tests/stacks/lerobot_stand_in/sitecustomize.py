"""Replaces the serial bus under LeRobot's own SO-101 with motors that note what they are told.

Its USB camera gives a grey picture.
"""

import json
import os
import time
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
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
        self._note("sagging")  # As the real bus does, for as long as the motors are configured.
        return nullcontext()

    def configure_motors(self, *_):
        pass

    set_operating_mode = write = configure_motors


so_follower.SerialMotorsBus = Motors


class UsbCamera(dict):
    """Its settings are the dict's items."""

    def __init__(self, *_):
        super().__init__({cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480})

    def set(self, setting, value):
        self[setting] = value
        return True

    def read(self):
        time.sleep(1 / 30)
        return True, np.full(
            (int(self[cv2.CAP_PROP_FRAME_HEIGHT]), int(self[cv2.CAP_PROP_FRAME_WIDTH]), 3), 99, np.uint8
        )

    def isOpened(self):
        return True

    release = isOpened


cv2.VideoCapture = UsbCamera
