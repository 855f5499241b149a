"""Checking every device at once. Nothing here moves anything."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

from cellconsole.cell.disk import (
    USUAL_ATTACHMENTS,
    USUAL_CLIP,
    bytes_free,
    bytes_needed,
    disk_problem,
    expects_attachments,
    size,
)
from cellconsole.cell.driver import RawLog
from cellconsole.cell.examination import Checked, Examination
from cellconsole.cell.hosted import HostedDriver
from cellconsole.cell.interfaces import Cell
from cellconsole.cell.ports import ports_found
from cellconsole.cell.wired import WiredCell
from cellconsole.session.folder import Folder
from cellconsole.spec.camera import Camera
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.redacted import same_policies, shared_policy
from cellconsole.spec.wiring import Wiring
from cellconsole.util.errors import Problem
from cellconsole.util.text import spoken
from cellconsole.video.check import CameraCheck, check_camera, unrecorded
from cellconsole.video.interfaces import Recorder

_SLOW_CAMERA = 5
_FIRST_FRAME = 4.0


def examine(
    cell: WiredCell, wiring: Wiring, protocol: Protocol | None, disk: Path, raw_log: RawLog
) -> Examination:
    cameras = wiring.cell.cameras
    failures = cell.check()  # First, since a driver may serve a camera.
    with ThreadPoolExecutor(len(cameras) + 1) as pool:
        filmed = list(pool.map(lambda camera: check_camera(camera, raw_log), cameras))
    devices = {
        name: Checked(
            name, [] if problems else cell.drivers[name].findings(), problems, cell.drivers[name].warnings()
        )
        for name, problems in failures.items()
        if name != "manual"
    }
    reading = cell.reading()
    for kind in sorted(reading.stops):
        active = Problem("controller", f"{spoken(kind).capitalize()} is active.", "Clear it at the cell.")
        devices[wiring.cell.driver("safety")].problems.append(active)
    rate = sum(each.bytes_per_second or USUAL_CLIP for each in filmed)
    needed = bytes_needed(protocol, wiring, protocol.max_trials, rate) if protocol else 0
    short = disk_problem(disk, needed)
    space = Checked("disk", [f"{size(bytes_free(disk))} free in {disk}"], [short] if short else [])
    if protocol and expects_attachments(protocol, wiring):
        assumed = f"if attachments take {size(USUAL_ATTACHMENTS)} a second"
        space.findings.append(f"the plan needs about {size(needed)}, {assumed}")
    elif protocol:
        space.findings.append(f"the plan needs at most {size(needed)}")
    doubtful = [*_alike_policies(wiring, protocol), *_without_source(cell, protocol)] if protocol else []
    planned = [Checked("protocol", warnings=doubtful)] if doubtful else []
    return Examination(
        reading.simulated,
        [*planned, *devices.values(), *map(_camera, cameras, filmed), space],
        _notes(cell, wiring, protocol),
        ports_found(),
    )


def _alike_policies(wiring: Wiring, protocol: Protocol) -> list[str]:
    """Warnings of policies that this cell would run as one and the same."""
    policies = wiring.cell.fleet.reached(protocol.policies)
    same = same_policies(policies)
    warnings = [
        f"{a} and {b} are reached in the same way, with the same weights. The study may be run, "
        "but the gate will not pass it."
        for a, b in same
    ]
    if wiring.cell.driver("select") == "command":
        warnings += [
            f"{a.name} and {b.name} have the same command, so one of them does not load its own weights."
            for a, b in combinations(map(shared_policy, policies), 2)
            if a.command == b.command and (a.name, b.name) not in same
        ]
    return warnings


def _without_source(cell: WiredCell, protocol: Protocol) -> list[str]:
    """Warnings of measurements that nothing in this cell can give. A program or a plug-in can give any."""
    from cellconsole.cell.drivers.command import Commands
    from cellconsole.cell.drivers.controller import ModbusController

    if any(isinstance(driver, Commands | HostedDriver) for driver in cell.drivers.values()):
        return []
    controllers = [driver for driver in cell.drivers.values() if isinstance(driver, ModbusController)]
    read = {name.lower() for controller in controllers for name in controller.measurement_names}
    return [
        f"Nothing in this cell gives {measurement.name}, so every value would be missing. Name it under "
        "`measurements` in the controller's profile, or give it `ask: true` in the protocol."
        for measurement in protocol.measurements
        if not (measurement.ask or measurement.trace or measurement.name.lower() in read)
    ]


def check_before_trials(
    cell: Cell, recorder: Recorder, cameras: Sequence[Camera], disk: Path
) -> list[Problem]:
    """The same checks, through the devices that a console already holds."""

    def unfit() -> list[Problem]:
        seen = zip(cameras, recorder.health(), strict=True)
        return [found for camera, now in seen if (found := now.problem or _too_slow(camera, now.fps))]

    problems, since = cell.connect(), time.monotonic()
    while (blind := unfit()) and time.monotonic() - since < _FIRST_FRAME:
        time.sleep(0.01)
    full = disk_problem(disk)
    return [*problems, *([full] if full else blind or _test_clips(recorder, Folder(disk).clips))]


def _test_clips(recorder: Recorder, folder: Path) -> list[Problem]:
    if not (cameras := [each.name for each in recorder.health()]):
        return []
    from cellconsole.video.remux import playable_seconds

    for left in folder.glob("check.*"):  # By a console that was killed. No clip is ever written over.
        left.unlink()
    recorder.begin("check")
    time.sleep(0.1)
    clips = recorder.finish()
    good = {clip.camera for clip in clips if clip.complete and playable_seconds(clip.path) is not None}
    for path in (path for clip in clips for path in (clip.path, clip.still) if path):
        path.unlink(missing_ok=True)
    return [unrecorded(name) for name in cameras if name not in good]


def _too_slow(camera: Camera, fps: float) -> Problem | None:
    if fps >= (0.8 * camera.fps if camera.fps else _SLOW_CAMERA):
        return None
    return Problem(camera.name, f"It gives only {fps:.0f} frames a second.", "Add light, or ask for less.")


def size_warnings(camera: Camera, found: CameraCheck) -> list[str]:
    """A USB camera gives the nearest size that it has, and says nothing."""
    if "://" in str(camera.source):
        return []
    came = f"It gives {found.width}x{found.height}"
    if (camera.width is None) != (camera.height is None):
        return [f"{came}. A camera ignores a width or a height alone. Give both."]
    if camera.width and (camera.width, camera.height) != (found.width, found.height):
        return [f"{came}, not the {camera.width}x{camera.height} asked for. Ask for a size that it has."]
    return [f"{came}, its default. Give a width and a height for more."] * (
        found.width <= 640 and not camera.width
    )


def _camera(camera: Camera, found: CameraCheck) -> Checked:
    name = f"camera {camera.name}"
    if found.problem:
        return Checked(name, [], [found.problem])
    slow = _too_slow(camera, found.fps)
    findings = [
        f"{found.width}x{found.height} at {found.fps:.0f} fps; a test clip decodes",
        f"clips take about {size(found.bytes_per_second * 60)} a minute",
    ]
    return Checked(name, findings, [slow] if slow else [], size_warnings(camera, found))


def _notes(cell: WiredCell, wiring: Wiring, protocol: Protocol | None) -> list[str]:
    config, profile = wiring.cell, wiring.controller
    notes = {
        "The operator loads the policies, so sessions are recorded as not blind.": not cell.traits.blind,
        "Abort cannot stop this robot.": not cell.traits.can_stop,
        "Only the operator logs safety events.": config.driver("safety") == "manual",
        "Plain bits have no heartbeat: if the console dies, the episode runs on.": bool(
            profile and profile.signals
        ),
        "The start key loads the policy, so the record will say that load times could be seen. "
        "See `commands.ready`.": cell.traits.loads_after_start,
        "A server's first answer is slow, which would count against a trial. Set `warm_up: 1`.": bool(
            config.driver("select") == "openpi" and protocol and not protocol.warm_up
        ),
        "There is no camera, so there will be no clips to grade.": not config.cameras,
    }
    return [note for note, holds in notes.items() if holds]
