"""Padding every policy's load to one common time, so that the wait does not tell which policy is next."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import Event

from cellconsole.cell.driver import RawLog
from cellconsole.cell.interfaces import DeviceError, Order, Overrun, PolicyNotLoaded
from cellconsole.spec.protocol import Policy
from cellconsole.util.errors import Problem

_HEADROOM = 1.25  # The common time, as a multiple of the slowest load.
# Seconds by which a load may pass a measured time. Headroom alone leaves a quick load no room for jitter.
_JITTER = 0.3
_NONE_LOADS = Problem(
    "policies",
    "None of them loads, so the cell is at fault.",
    "Call an engineer, who can read the output in sealed/.",
)


class LoadPadding:
    """The common time is the cell file's `load_time`. Where that has none, it is measured.

    A measurement lasts as long as the console is open, since the next one may find the PC in another state.
    """

    def __init__(self, load: Callable[[Order, Event], None], raw_log: RawLog, *, needed: bool) -> None:
        self.needed = needed  # False where a load's time can tell the operator nothing new.
        self.seconds = 0.0  # The measured common time.
        self._load, self._raw_log = load, raw_log
        self._measured: tuple[Policy, ...] = ()

    def must_measure(self, order: Order) -> bool:
        """Whether this order's load will first time the load of every policy."""
        unmeasured = any(policy not in self._measured for policy in order.policies)
        return self._hides(order) and not order.load_time and unmeasured

    def padded_load(self, order: Order, halt: Event) -> Overrun | None:
        """Load the order's policy, and wait out the rest of the common time."""
        if self.must_measure(order):
            self._measure(order, halt)
        common = order.load_time or self.seconds
        allowed = order.load_time or self.seconds + _JITTER
        try:
            took, overrun = self._timed_load(order, halt), None
        except PolicyNotLoaded as error:
            # A candidate that will not load leaves a race for good, so a full GPU must not be blamed on it.
            if order.others_may_fail and not self._another_loads(order, halt):
                raise DeviceError(_NONE_LOADS) from error
            raise
        if took > allowed and self._hides(order) and not halt.is_set():
            self._raw_log(f"cell: loading took {took:.1f} s, more than the {common:.1f} s that hide it")
            overrun = Overrun(padded_to=common, raised_to=round(took * _HEADROOM, 3))
            common = self.seconds = overrun.raised_to
        halt.wait(max(common - took, 0))
        return overrun

    def _another_loads(self, order: Order, halt: Event) -> bool:
        others = (policy for policy in order.policies if policy != order.policy)
        for number, policy in enumerate(others, 1):
            with suppress(PolicyNotLoaded):
                self._load(replace(order, policy=policy, ticket=f"{order.ticket}-check{number}"), halt)
                return True
        return False

    def _hides(self, order: Order) -> bool:
        return self.needed and len(order.policies) > 1

    def _measure(self, order: Order, halt: Event) -> None:
        """Load every policy twice, in the protocol's order.

        The first round only fills the caches. Its times would make every later trial wait for a cold start.
        """
        times = []
        for number, policy in enumerate(order.policies * 2, 1):
            # A ticket of its own, since a program may name its files by the ticket.
            trying = replace(order, policy=policy, ticket=f"{order.ticket}-load{number}")
            try:
                times.append(self._timed_load(trying, halt))
            except PolicyNotLoaded:
                if not order.others_may_fail:
                    raise
                times.append(0.0)
        if not halt.is_set():
            self.seconds = round(max(times[len(order.policies) :]) * _HEADROOM, 3)
            self._measured = order.policies
            self._raw_log(f"cell: loads are padded to {self.seconds:.1f} s")

    def _timed_load(self, order: Order, halt: Event) -> float:
        began = time.monotonic()
        self._load(order, halt)
        return time.monotonic() - began
