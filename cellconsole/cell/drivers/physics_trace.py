"""The physics cell's trace: a MuJoCo environment's contact force and joint positions at every step."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

FILE = "physics.csv"
_ONE_NUMBER = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)  # A free joint is a loose part.


@contextmanager
def tracing(env: Any, folder: Path | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that notes one row, at the given seconds into the clip. The file is written last.

    An environment that is not MuJoCo's has no trace.
    """
    model, data = getattr(env, "model", None), getattr(env, "data", None)
    if folder is None or not (isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
        yield lambda seconds: None
        return
    joints = [joint for joint in map(model.joint, range(model.njnt)) if joint.type[0] in _ONE_NUMBER]
    places = [joint.qposadr[0] for joint in joints]
    rows: list[list[float]] = []
    try:
        yield lambda seconds: rows.append([seconds, _contact_force(model, data), *data.qpos[places]])
    finally:
        with suppress(OSError), (folder / FILE).open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(
                ["time", "contact_force", *(joint.name or f"joint_{joint.id}" for joint in joints)]
            )
            table.writerows([f"{value:.5f}" for value in row] for row in rows)


def _contact_force(model: Any, data: Any) -> float:
    """The largest force at any one contact, in newtons."""
    wrench, largest = np.zeros(6), 0.0
    for contact in range(data.ncon):
        mujoco.mj_contactForce(model, data, contact, wrench)
        largest = max(largest, float(np.linalg.norm(wrench[:3])))
    return largest
