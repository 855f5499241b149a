"""`status.json`: what the operator may see. Derived, replaced atomically, and all that watchers read."""

import json
import time
from typing import Literal, TypedDict, cast

from cellconsole.errors import InputError
from cellconsole.session.folder import Folder

FORMAT = 1
HEARTBEAT = 2.0  # Seconds between writes while a console runs.
_DEAD_AFTER = 5 * HEARTBEAT

Range = tuple[float, float]


class Rate(TypedDict):
    successes: int
    trials: int
    wilson: Range


class Row(Rate):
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
    rows: list[Row]
    pair: Pair | None
    comparisons: int
    comparisons_open: int | None


class CanaryState(TypedDict):
    fraction: float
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
    pooled: Rate
    safety: dict[str, int]
    safety_sampled: bool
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


def read_status(folder: Folder) -> Status:
    """A console that has stopped writing without closing is reported as dead."""
    try:
        status = json.loads(folder.status.read_bytes())
        if status["format"] > FORMAT:
            raise InputError(f"{folder.status} is from a later cellconsole. Upgrade it.")
        if missing := Status.__required_keys__ - status.keys():
            raise KeyError(missing)
        if status["console"] == "running" and age(status) > _DEAD_AFTER:
            status["console"] = "dead"
    except PermissionError as error:
        raise InputError(f"{folder.status}: {error.strerror}. Ask its owner for read access.") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder.status} is missing or damaged. Resume the session to write it again."
        ) from error
    return cast(Status, status)


def age(status: Status) -> float:
    return max(time.time() - status["heartbeat"], 0.0)
