"""Loading a policy only while its weights on disk are those that were frozen."""

from threading import Event

from cellconsole.cell.interfaces import Cell, DeviceError, Order, Overrun, PolicyNotLoaded
from cellconsole.session.weights import Weights, WeightsCheck
from cellconsole.util.errors import Problem

WEIGHTS_CHANGED = Problem(
    "policies",
    "The weights of one are missing, or are not those that were frozen.",
    "Call an engineer, who can put them back or close the study.",
)
_TOUCHED = Problem("policies", "A policy's files were touched during the load.", "Reset again.")


class CheckedLoader:
    """Checks the weights around each of a cell's loads. `in_use` is always the frozen weights, by policy."""

    def __init__(self, cell: Cell) -> None:
        self._cell, self._weights = cell, WeightsCheck()

    def untouched(self, order: Order, in_use: dict[str, Weights]) -> bool:
        """Whether no file that this attempt needs has been seen to change. It reads none, so it is quick."""
        return self._weights.untouched(_needed_for(order, in_use))

    def problems(self, in_use: dict[str, Weights]) -> list[Problem]:
        """The problem, if any policy's weights have changed. It may hash them, so call it on the worker."""
        return [] if self._weights.vouch(in_use, self._cell.unload) else [WEIGHTS_CHANGED]

    def load(self, order: Order, halt: Event, in_use: dict[str, Weights]) -> Overrun | None:
        """Select the order's policy, on the worker. Raises DeviceError if its weights may have differed."""
        weights = _needed_for(order, in_use)
        if self.problems(weights):
            # If no candidate's weights are intact, the disk is at fault, and none may leave the race for it.
            intact = (not self.problems({name: in_use[name]}) for name in in_use.keys() - weights.keys())
            raise (PolicyNotLoaded if any(intact) else DeviceError)(WEIGHTS_CHANGED)
        overrun = self._cell.select(order, halt)
        if not self._weights.untouched(weights):
            raise DeviceError(next(iter(self.problems(weights)), _TOUCHED))
        return overrun


def _needed_for(order: Order, in_use: dict[str, Weights]) -> dict[str, Weights]:
    """The weights that must be intact before this attempt runs.

    In a race those are its own alone, so that a candidate whose files changed leaves, and the others go on.
    """
    return {name: in_use[name] for name in in_use if name == order.policy.name or not order.others_may_fail}
