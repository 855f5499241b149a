"""All that the runner knows of a cell.

Every message here may reach the operator's screen and the event log, so it is fixed text that cannot
depend on the policy. A device's own words go to the sealed log.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Literal, Protocol

from cellconsole.cell.milestone_notes import write_note
from cellconsole.spec.measurements import Measurement
from cellconsole.spec.protocol import Policy
from cellconsole.spec.terms import Ending, Motion, SafetyKind, Scalar
from cellconsole.util.errors import Problem

# Names one motion command before it is sent. It is logged, so it says nothing of the policy.
Receipt = Mapping[str, int]


class Started(Protocol):
    """Called once the robot has begun. `at` is on the monotonic clock, if that was earlier than now."""

    def __call__(self, at: float | None = None, /) -> None: ...


class DeviceError(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(str(problem))
        self.problem = problem


class PolicyNotLoaded(DeviceError):
    """This one policy could not be made ready, and has moved nothing. The cell itself may be well."""


@dataclass(frozen=True)
class Order:
    """What the drivers are told of one attempt."""

    ticket: str
    attempt: int  # Counts from 1 through the session; the controller's `trial` register.
    scene: int  # The start state's number within its task, from 1; the controller's `scene` register.
    task: str
    instruction: str
    condition: Mapping[str, Scalar]
    start_state: Mapping[str, Scalar]
    time_limit: float
    policy: Policy = field(repr=False)
    load_time: float = 0  # Selecting the policy is padded to this. If 0, the console measures what to pad to.
    policies: tuple[Policy, ...] = field(default=(), repr=False)  # All that are in the study now.
    # Whether the load goes on where another of those will not load. In a race, each is found in its own turn.
    others_may_fail: bool = field(default=False, kw_only=True)
    # A folder for the attempt's traces and other files. None where an order is no attempt of a session.
    attachments: Path | None = field(default=None, kw_only=True)
    _milestone_notes: Path | None = field(default=None, repr=False, kw_only=True)
    # The protocol's measurements, and the file for values past their limits, which must outlast a crash.
    _measurements: tuple[Measurement, ...] = field(default=(), repr=False, kw_only=True)
    _values_file: Path | None = field(default=None, repr=False, kw_only=True)

    def reached(self, milestone: str | int | None = None) -> None:
        """Tick a milestone of the rubric during `run`, by its name or its number from 1, or else the next.

        The operator sees it, so tick for every policy alike.
        """
        if self._milestone_notes:
            write_note(self._milestone_notes, "" if milestone is None else str(milestone))


@dataclass(frozen=True)
class Episode:
    """What became of a start command."""

    ending: Ending
    signal: bool | None = None  # The cell's own success signal, where it has one.
    problem: Problem | None = None  # Why it was interrupted or never started.
    # Its length by the cell's own clock, where that is not the time that passed here.
    seconds: float | None = field(default=None, compare=False, kw_only=True)
    # The dataset that the robot's own software recorded it in, and its number there.
    dataset: tuple[str, int] | None = field(default=None, compare=False, kw_only=True)
    # Its values, by their names under the protocol's `measurements`.
    measurements: Mapping[str, float] = field(default_factory=dict, compare=False, kw_only=True, repr=False)
    # The cell stopped it for want of the console, so no stop that the console sent is the cause.
    cut_off: bool = False
    # For an interrupted one: the cell ran it to a stop, and still holds its measurements.
    holds_values: bool = field(default=False, compare=False, kw_only=True, repr=False)
    # False where the link was down at the end, so that its length is unknown.
    seen_ending: bool = field(default=True, compare=False)
    # The program that failed was launched by the start key, and may not have got as far as moving.
    maybe_loading: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Overrun:
    """A load took longer than the common time that hides it. Both are in seconds."""

    padded_to: float
    raised_to: float  # The common time from now on.


@dataclass(frozen=True)
class Reading:
    """The cell at its latest poll."""

    problems: tuple[Problem, ...] = ()  # While there is one, nothing may be started.
    stops: frozenset[SafetyKind] = frozenset()  # Stops that hold right now.
    counters: Mapping[SafetyKind, int] | None = None  # Modulo 65536; None while they cannot be read.
    epoch: int = 0  # Changes whenever the counters may have started again from zero.
    sampled: bool = False  # The console counts by polling, so it can miss a short stop.
    simulated: bool = False  # The cell file or the controller says that this is no real cell.
    prompt: str | None = None  # A manual step that waits for `acknowledge`.


@dataclass(frozen=True)
class Traits:
    """What the wiring can and cannot promise."""

    blind: bool = True  # False where the operator has to load the policy.
    can_stop: bool = True  # False where abort cannot stop the robot.
    ends_itself: bool = True  # False where only the operator can tell that an episode is over.
    reset_by_hand: bool = False  # A person sets the scene, and nothing moves before the start.
    load_may_move: bool = False  # Nobody has said that loading a policy leaves the robot as it is.
    automatic_reset: bool = False  # The cell is guarded, so the reset may follow the score.
    changeover: Literal["person", "program", "none"] = "person"  # With none, the reset does it all.
    success_signal: bool = False
    exact_signal: bool = False  # It is a simulator's, so an early success needs no second look.
    load_time: float = 0  # As the cell file declares it.
    loads_during_reset: bool = False
    loads_after_start: bool = False  # The start key loads the policy, so no padding can hide its load time.


class Cell(Protocol):
    """A wired cell, without its cameras.

    `reset`, `select`, `run`, `measurements` and `settle` block, and are called one at a time on one thread.
    The others are called from any thread and, but for `connect` and `close`, return at once.
    """

    @property
    def traits(self) -> Traits: ...

    def connect(self) -> list[Problem]:
        """Check every device, moving nothing, and return all failures. May be called again."""

    def reading(self) -> Reading:
        """Lost links are reconnected in the background, so problems can clear by themselves."""

    def reserve(self, motion: Motion | Literal["changeover"]) -> Receipt:
        """Name the next motion command, sending nothing. Raises DeviceError if none can be sent."""

    def reset(self, order: Order, receipt: Receipt, halt: Event, *, preload: bool = True) -> None:
        """Set the scene. Returns early once `halt` is set and motion has ended. Raises DeviceError.

        Where the cell file allows it, the policy loads meanwhile, unless `preload` is false.
        """

    def change_over(self, values: Mapping[str, object], halt: Event) -> None:
        """Run the changeover program, with these values in its arguments. It ends as `reset` does."""

    def unload(self) -> None:
        """Let go of every policy that is loaded, so that `select` reads its files again. Moves nothing."""

    def will_time_loads(self, order: Order) -> bool:
        """Whether `select` will first load every policy, to find the common load time."""

    def select(self, order: Order, halt: Event) -> Overrun | None:
        """Load the policy and wait out the common load time. Moves nothing. Raises DeviceError."""

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        """Start the episode at most once, call `started` once it is accepted, and wait for its end.

        Setting `halt` ends it as `abort`. Device faults are endings too, never exceptions. On return,
        `reading` includes the episode's safety counts.
        """

    def measurements(self) -> Mapping[str, float]:
        """The values that its drivers have for the episode that has just ended. They can name the policy."""

    def abort(self) -> None:
        """Put a stop on the wire now, ahead of whatever else is waiting. It causes no motion."""

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        """Make sure that an earlier command is over and can never run, and say what became of it.

        One that was still running is stopped, and is `interrupted`. Raises DeviceError while the
        device cannot be reached.
        """

    def acknowledge(self) -> None:
        """The operator has done the manual step in `Reading.prompt`."""

    def close(self) -> None: ...
