"""The roles that a driver can take: select a policy, run an episode, reset the scene, report safety.

`connect`, `select`, `unload`, `run`, `measurements`, `reset`, `settle` and `close` are called one at a time,
and may block. The other methods are called from any thread, and return at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, ClassVar

from pydantic import BaseModel

from cellconsole.cell.interfaces import Episode, Order, Reading, Receipt, Started
from cellconsole.spec.model import Model
from cellconsole.spec.protocol import Policy
from cellconsole.spec.terms import Motion
from cellconsole.spec.wiring import Wiring
from cellconsole.util.errors import Problem

# Takes a device's own words, which may name a policy.
RawLog = Callable[[str], None]


@dataclass(frozen=True)
class Setup:
    """What a driver is built from."""

    wiring: Wiring
    policies: Sequence[Policy]  # Empty when `doctor` is given no protocol.
    sealed: Path  # A folder for files that may name a policy.
    log: RawLog
    only_to_check: bool = False  # It will be given no command.
    settings: Any = None  # Its entry under `settings:` in the cell file, as its own `Settings` model.
    folder: Path = Path()  # What the paths in the protocol are relative to.


class Driver:
    """What every driver has. Subclass one or more of the roles, and not this."""

    Settings: ClassVar[type[BaseModel]] = Model

    def __init__(self, setup: Setup) -> None:
        """It must open nothing and move nothing."""
        self.setup, self.settings = setup, setup.settings

    @classmethod
    def create(cls, setup: Setup) -> "Driver":
        """Build it. Override this where the settings choose among several classes."""
        return cls(setup)

    def connect(self) -> list[Problem]:
        """Reach the device and check it, moving nothing. Give every problem found. It may be called again."""
        return []

    def findings(self) -> list[str]:
        """What `doctor` says of a device that has passed."""
        return []

    def warnings(self) -> list[str]:
        """What `doctor` says of something that looks wrong, but may not be."""
        return []

    def reading(self) -> Reading:
        """The device at its latest poll. While it has a problem, nothing is started."""
        return Reading()

    def measurements(self) -> Mapping[str, float]:
        """Values for the episode that has just ended, whichever driver ran it. It has 5 seconds."""
        return {}

    def acknowledge(self) -> None:
        """The operator has done the step in `Reading.prompt`."""

    def close(self) -> None:
        """Let go of the device, moving nothing."""


class SelectsPolicy(Driver, ABC):
    """The role that makes one policy ready."""

    blind: ClassVar[bool] = True  # False if it has to tell the operator which policy that is.
    prepares: ClassVar[bool] = False  # True if `select` must be called even where it only runs episodes.
    loads_all = False  # True if `select` loads every policy, so that its time tells nothing of any one.
    load_may_move = False  # True if `select` might move or release the arm. It then waits for a key.

    @abstractmethod
    def select(self, order: Order, halt: Event) -> None:
        """Load `order.policy`, moving nothing. Return early once `halt` is set. Raises PolicyNotLoaded."""

    def unload(self) -> None:
        """Let go of every policy that it keeps loaded, moving nothing: their files have been touched."""

    def serve(self, running: bool) -> None:
        """Told when the selected policy's episode begins and ends, whichever driver runs it."""

    def withhold(self) -> None:
        """Give the robot no further action. It is called at every abort, whichever driver moves."""

    def policy_failed(self) -> bool:
        """Whether the selected policy has died while another driver runs the episode."""
        return False

    def unserved(self) -> Problem | None:
        """Why the episode that has just ended got no action from the selected policy, if it got none.

        Such an episode is no trial of that policy, and is repeated.
        """
        return None


class Moves(Driver, ABC):
    """What the two roles that start motion share. Neither `abort` nor `settle` has a default.

    A motion is over only when the device says so. If it has not confirmed a stop within about 3 seconds,
    raise DeviceError. The console then calls `settle` until that returns, and moves nothing meanwhile.
    """

    def reserve(self) -> Receipt:
        """Name the next motion command, sending nothing. It is logged, for `settle` after a crash."""
        return {}

    @abstractmethod
    def abort(self) -> None:
        """Stop now. It must cause no motion, such as homing, and it may come while nothing moves."""

    @abstractmethod
    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        """Make sure that an earlier command is over and can never run, and say what became of it.

        Give `Episode("interrupted")` if that is unknown. Raises DeviceError while it cannot be sure.
        """


class RunsEpisodes(Moves):
    """The role that runs the selected policy once."""

    can_stop = True  # False if `abort` cannot stop the robot. The screen then says so.
    ends_itself = True  # False if only the operator can tell that an episode is over.
    success_signal = False  # True if `run` gives `Episode.signal`.
    exact_signal = False  # True in a simulator, where a success in under a second needs no person's look.
    loads_after_start = False  # True if `run` loads the policy. The record then says that load times showed.

    @abstractmethod
    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        """Start at most once, call `started()`, and wait for the end. Once `halt` is set, that is `abort`."""


class ResetsScene(Moves):
    """The role that puts the robot and the parts in the start state."""

    by_hand = False  # The reset is a person's, who may well trip a guard on the way in.

    @abstractmethod
    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        """Return when it is done, or once `halt` is set and motion has ended. Raises DeviceError."""


class ReportsSafety(Driver, ABC):
    """The role that reports stops and counts interventions."""

    @abstractmethod
    def reading(self) -> Reading:
        """With `stops`, and `counters` that only rise."""


# By the jobs under `drivers:` in a cell file.
ROLES: dict[str, type[Driver]] = {
    "select": SelectsPolicy,
    "start": RunsEpisodes,
    "reset": ResetsScene,
    "safety": ReportsSafety,
}
