"""Two policies whose names and slots are easy to search for, and orders to run them."""

import json
import sys
from pathlib import Path

from cellconsole.cell.interfaces import Order
from cellconsole.spec.protocol import Policy

HERE = Path(__file__).parent
SLOTS = {"zebrafish": 0x7A11, "quokka": 0x7A22}
SECRETS = [*SLOTS, *map(str, SLOTS.values()), "7a11", "7a22"]


def program(folder, name, *more):
    return [sys.executable, "-I", "-S", "-u", str(HERE / "policy_program.py"), str(folder), name, *more]


def policies(folder, *more):
    urls = json.loads((folder / "urls").read_text())
    return [
        Policy(name=name, slot=slot, command=program(folder, name, *more), url=urls.get(name))
        for name, slot in SLOTS.items()
    ]


def order_for(policy, **changes):
    keys = {"ticket": "K7Q-2M", "attempt": 5, "scene": 3, "task": "tray", "instruction": "load the tray"}
    keys |= {"condition": {}, "start_state": {"x_mm": 12.5}, "time_limit": 30} | changes
    return Order(**keys, policy=policy)
