"""What every driver is. Each does some of the jobs of a cell, and leaves the rest as they are here."""

from collections.abc import Callable
from threading import Event

from cellconsole.cell.interfaces import Episode, Order, Reading, Receipt, Started
from cellconsole.errors import Problem
from cellconsole.spec.terms import Motion

# Takes a device's own words, which may name a policy.
RawLog = Callable[[str], None]


class Driver:
    """The methods mean what those of `Cell` mean."""

    prepares = False  # Whether `select` must be called even where this driver only starts the episode.
    by_hand = False  # Its reset is a person's, who may well trip a guard on the way in.

    def connect(self) -> list[Problem]:
        return []

    def findings(self) -> list[str]:
        """What `doctor` says of a device that has passed."""
        return []

    def warnings(self) -> list[str]:
        """What `doctor` says of something that looks wrong, but may not be."""
        return []

    def reading(self) -> Reading:
        return Reading()

    def reserve(self) -> Receipt:
        return {}

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        """Nothing, where the scene needs no setting."""

    def select(self, order: Order, halt: Event) -> None:
        """Nothing, where the policy travels with the start command."""

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        raise NotImplementedError

    def serve(self, running: bool) -> None:
        """Tell the driver that selected the policy whether its episode is under way."""

    def policy_failed(self) -> bool:
        return False

    def abort(self) -> None:
        """Nothing, where watching `halt` is quick enough."""

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        return Episode("interrupted")

    def acknowledge(self) -> None:
        """Nothing, where there is no manual step."""

    def close(self) -> None:
        """Nothing, where nothing is held open."""
