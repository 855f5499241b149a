"""`status.json`: what the operator may see, and all that `status` and `watch` read.

It is derived from the log, and replaced atomically.
"""

import json
import time
from functools import cache
from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict  # Before Python 3.12, pydantic cannot read typing's.

from cellconsole.session.folder import Folder
from cellconsole.session.night_account import NightAccount
from cellconsole.util.errors import InputError

FORMAT = 1
HEARTBEAT = 2.0  # Seconds between writes while a console runs.
UNCHECKED = "not checked"  # The cell's detail until a trial is owed.
WHOLE_FLEET = "fleet"  # The phase in the status of a study that several cells run.
_DEAD_AFTER = 5 * HEARTBEAT
_MOST_BYTES = 1_000_000

# Bounded, so that whatever is read can be drawn.
Whole = Annotated[int, Field(gt=-(10**15), lt=10**15)]
Finite = Annotated[float, Field(gt=-1e15, lt=1e15)]
Range = tuple[Finite, Finite]


class ShownRate(TypedDict):
    successes: Whole
    trials: Whole
    wilson: Range


class PanelRow(ShownRate):
    """One policy's figures. Its label is its rank, or its name if the display is open."""

    label: str
    interventions: Whole
    progress: Finite | None
    acceptance: dict[str, Whole]  # Scenarios by their standing.
    left: bool


class Pair(TypedDict):
    """The comparison on show. `a` is the one that leads."""

    a: str
    b: str
    both: Whole
    only_a: Whole
    only_b: Whole
    neither: Whole
    wins_a: Whole  # On the primary endpoint.
    wins_b: Whole
    mcnemar_p: Finite
    difference: Finite
    interval: Range
    open: bool
    wins_needed: Whole | None
    max_pairs: Whole
    path: list[tuple[Whole, Whole, Whole | None]]  # Pairs, lead and boundary, at the rule's looks.
    expected: NotRequired[list[Range]]  # About where the boundary lies over the whole budget.


class Gauge(TypedDict):
    """How near an open question is to its answer."""

    label: str
    done: Whole
    away: Whole  # The fewest further trials or pairs that could answer it.
    unit: str


class Course(TypedDict):
    """A chart of how a question has gone so far. Each point is a count of trials or pairs, and a value."""

    caption: str
    budget: Whole
    path: list[Range]
    limits: list[list[Range]]  # Lines that the path is held against.
    target: Range | None  # The nearest point at which the question could be answered.


class Panel(TypedDict):
    """The figures that the console shows under the decision."""

    display: str
    endpoint: str
    stopping_rule: str
    concordant: Whole
    discordant: Whole
    rows: list[PanelRow]
    pair: Pair | None
    comparisons: Whole
    comparisons_open: Whole | None
    gauges: NotRequired[list[Gauge]]
    courses: NotRequired[list[Course]]


class CanaryState(TypedDict):
    fraction: Finite
    jobs: Whole  # The jobs that were assigned at random, before any rollback.
    rollback: str | None  # Its cause: "rule", or the kind of safety event whose limit was reached.


class Stage(TypedDict):
    """How far a study with a race has come."""

    name: str  # "race" or "confirmation".
    still_in: Whole
    candidates: Whole
    trials_left: Whole  # At most, in this stage.


class Device(TypedDict):
    name: str
    ok: bool
    detail: str


class CellState(TypedDict):
    name: str
    state: str
    blocks: Whole
    cause: NotRequired[str]  # What its console last gave as the reason for that state. It names no policy.


class Standing(TypedDict):
    """The part of the status that follows from the log alone, with no console running."""

    format: Annotated[int, Field(le=FORMAT)]
    name: str
    simulated: bool
    unblinded: bool
    decision: str
    headline: str
    explanation: str
    trials_done: Whole
    trials_max: Whole  # Those done, and the most that may still be run.
    blocks_done: Whole
    voids: Whole
    pooled: ShownRate
    safety: dict[str, Whole]
    safety_sampled: bool
    grades_owed: Whole
    results: Panel
    canary: CanaryState | None
    operator: str | None
    seconds_left: Finite | None
    head: str
    stage: NotRequired[Stage]
    cells: NotRequired[list[CellState]]  # Of a study that several run.
    unattended: NotRequired[NightAccount]


@with_config(ConfigDict(strict=True, extra="allow"))
class Status(Standing):
    """All of `status.json`: the study's standing, and what its console is doing."""

    console: Literal["running", "closed", "dead"]
    heartbeat: Finite  # Unix time.
    blind: bool  # False where the display is open, or the operator loads the policies.
    phase: str
    ticket: str | None
    alert: str | None
    devices: list[Device]


def write_status(folder: Folder, status: Status) -> None:
    """Replace `status.json`. The caller must hold the session's lock, since all share one temporary name."""
    draft = folder.status.with_suffix(".new")
    try:
        draft.write_text(json.dumps(status), "utf-8")
        draft.replace(folder.status)
    finally:
        draft.unlink(missing_ok=True)


def read_status(folder: Folder) -> Status:
    """Read `status.json`. A console that has stopped writing it without closing is reported as dead."""
    try:
        with folder.status.open("rb") as file:
            status = _adapter().validate_json(file.read(_MOST_BYTES))
    except PermissionError as error:
        raise InputError(f"{folder.status}: {error.strerror}. Ask its owner for read access.") from error
    except (OSError, ValidationError) as error:
        faults = error.errors() if isinstance(error, ValidationError) else []
        if any((each["loc"], each["type"]) == (("format",), "less_than_equal") for each in faults):
            raise InputError(f"{folder.status} is from a later cellconsole. Upgrade it.") from error
        raise InputError(
            f"{folder.status} is missing or damaged. Resume the session to write it again."
        ) from error
    # A heartbeat in the future was written before the clock was set back, and not since.
    if status["console"] == "running" and abs(time.time() - status["heartbeat"]) > _DEAD_AFTER:
        status["console"] = "dead"
    return status


@cache
def _adapter() -> TypeAdapter[Status]:
    return TypeAdapter(Status)


def moment(status: Status) -> object:
    """A value that changes whenever the results do.

    The head is not enough: other cells' trials leave it as is.
    """
    return status["head"], status["trials_done"], status["decision"], status.get("cells"), status["pooled"]


def age(status: Status) -> float:
    return max(time.time() - status["heartbeat"], 0.0)
