"""Runs the reference URScript program as Python, one scan at a time, over a robot's registers.

It shows what the program's arithmetic does. It says nothing of whether a robot accepts the file.
"""

import math
import re

from tests.cell.rig import DEVICES

BASE = 128
REWRITES = {
    r"#.*": "",
    r"(?m)^ *end$": "",
    r"\bglobal ": "",
    r"\bthread ": "def ",
    r"\bsync\(\)": "yield",
    r"\bkill mover": "robot.moving = False",
    r"\brun motion\(\)": "robot.moving = True",
}


class UrRobot:
    """Its motions never end by themselves. `chance` is what `random()` gives."""

    def __init__(self, chance):
        self.registers, self.moving = [0] * 32, False
        source = (DEVICES / "reference" / "handshake.script").read_text("utf-8")
        for pattern, replacement in REWRITES.items():
            source = re.sub(pattern, replacement, source)
        names = {
            "robot": self,
            "floor": math.floor,
            "random": lambda: chance,
            "get_steptime": lambda: 0.008,
            "stopj": lambda deceleration: None,
            "read_port_register": self._read,
            "write_port_register": self._write,
        }
        exec(source, names)
        self._scans = names["cell_handshake"]()
        self.scan()

    def scan(self):
        next(self._scans)

    def _read(self, address):
        """As the robot's does, it gives -32768 to 32767."""
        return (self.registers[address - BASE] + 32768) % 65536 - 32768

    def _write(self, address, value):
        assert 0 <= value < 65536
        self.registers[address - BASE] = value
