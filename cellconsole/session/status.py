"""`status.json`: what the operator may see. Derived, replaced atomically, and all that watchers read."""

import json
import time
from types import UnionType
from typing import Any, Literal, TypedDict, Union, cast, get_args, get_origin, is_typeddict

from cellconsole.errors import InputError
from cellconsole.session.folder import Folder

FORMAT = 1
HEARTBEAT = 2.0  # Seconds between writes while a console runs.
UNCHECKED = "not checked"  # The cell's detail until a trial is owed.
_DEAD_AFTER = 5 * HEARTBEAT
_MOST_BYTES = 1_000_000
_LARGEST = 1e15

Range = tuple[float, float]


class ShownRate(TypedDict):
    successes: int
    trials: int
    wilson: Range


class PanelRow(ShownRate):
    """A policy, under its rank unless the display is open."""

    label: str
    interventions: int
    progress: float | None
    acceptance: dict[str, int]  # Scenarios by their standing.
    left: bool


class Pair(TypedDict):
    """The comparison on show. `a` is the one that leads."""

    a: str
    b: str
    both: int
    only_a: int
    only_b: int
    neither: int
    wins_a: int  # On the primary endpoint.
    wins_b: int
    mcnemar_p: float
    difference: float
    interval: Range
    open: bool
    wins_needed: int | None
    max_pairs: int
    path: list[tuple[int, int, int | None]]  # Pairs, lead and boundary, at the rule's looks.


class Panel(TypedDict):
    display: str
    endpoint: str
    stopping_rule: str
    concordant: int
    discordant: int
    rows: list[PanelRow]
    pair: Pair | None
    comparisons: int
    comparisons_open: int | None


class CanaryState(TypedDict):
    fraction: float
    jobs: int  # Those that chance gave out.
    rollback: str | None  # Its cause: "rule", or the kind of safety event whose limit was reached.


class Device(TypedDict):
    name: str
    ok: bool
    detail: str


class Standing(TypedDict):
    """The part that follows from the log alone."""

    format: int
    name: str
    simulated: bool
    unblinded: bool
    decision: str
    headline: str
    explanation: str
    trials_done: int
    trials_max: int  # Those done, and the most that may still be run.
    blocks_done: int
    voids: int
    pooled: ShownRate
    safety: dict[str, int]
    safety_sampled: bool
    grades_owed: int
    results: Panel
    canary: CanaryState | None
    operator: str | None
    seconds_left: float | None
    head: str


class Status(Standing):
    console: Literal["running", "closed", "dead"]
    heartbeat: float  # Unix time.
    blind: bool  # False where the display is open, or the operator loads the policies.
    phase: str
    ticket: str | None
    alert: str | None
    devices: list[Device]


def write_status(folder: Folder, status: Status) -> None:
    """For whoever holds the session's lock. With one name, a killed console's draft is written over."""
    draft = folder.status.with_suffix(".new")
    try:
        draft.write_text(json.dumps(status), "utf-8")
        draft.replace(folder.status)
    finally:
        draft.unlink(missing_ok=True)


def status_bytes(folder: Folder) -> bytes:
    """Cut short where the file is far longer than any status."""
    with folder.status.open("rb") as file:
        return file.read(_MOST_BYTES)


def read_status(folder: Folder) -> Status:
    """A console that has stopped writing without closing is reported as dead."""
    try:
        status = json.loads(status_bytes(folder), parse_constant=int)  # NaN is no JSON.
        if status["format"] > FORMAT:
            raise InputError(f"{folder.status} is from a later cellconsole. Upgrade it.")
        if not _fits(status, Status):
            raise ValueError("not the shape of a status")
        if status["console"] == "running" and age(status) > _DEAD_AFTER:
            status["console"] = "dead"
    except PermissionError as error:
        raise InputError(f"{folder.status}: {error.strerror}. Ask its owner for read access.") from error
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{folder.status} is missing or damaged. Resume the session to write it again."
        ) from error
    return cast(Status, status)


def _fits(value: Any, kind: Any) -> bool:
    """Whether JSON is of this type. Importing pydantic would cost `status` more than all its work."""
    origin, parts = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        return isinstance(value, dict) and all(_fits(value[k], t) for k, t in kind.__annotations__.items())
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in parts)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(each, parts[1]) for each in value.values())
    if origin is list:
        return isinstance(value, list) and all(_fits(each, parts[0]) for each in value)
    if origin is tuple:
        return isinstance(value, list) and len(value) == len(parts) and all(map(_fits, value, parts))
    if kind in (int, float):
        return isinstance(value, int | kind) and abs(value) < _LARGEST
    return value in parts if origin is Literal else isinstance(value, kind)


def age(status: Status) -> float:
    return max(time.time() - status["heartbeat"], 0.0)
