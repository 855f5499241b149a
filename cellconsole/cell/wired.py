"""A cell made of the drivers that its cell file chooses."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Literal

from cellconsole.cell.changeover import ChangeoverProgram
from cellconsole.cell.disk import full_disk
from cellconsole.cell.driver import (
    Driver,
    Moves,
    RawLog,
    ReportsSafety,
    ResetsScene,
    RunsEpisodes,
    SelectsPolicy,
)
from cellconsole.cell.episode_clock import EpisodeClock
from cellconsole.cell.interfaces import (
    DeviceError,
    Episode,
    Order,
    Overrun,
    Reading,
    Receipt,
    Started,
    Traits,
)
from cellconsole.cell.load_padding import LoadPadding
from cellconsole.spec.terms import STOP_KINDS, Motion
from cellconsole.util.errors import Problem
from cellconsole.util.stalls import stall_detector

_LOOK = 0.005
_GRACE = 1.0  # Past the time limit, before the drivers stop an episode without being told.
_CUT_SHORT = Problem("cell", "A stop or a fault ended the reset.", "Check the scene, then reset again.")
_CHANGEOVER_CUT = Problem("cell", "A stop or a fault ended the changeover.", "Finish it by hand.")
_RESTARTED = Problem("controller", "It restarted.", "Check the robot and the scene.")
_LATE = Problem("console", "The command was delayed, so it was not sent to the robot.", "Check the scene.")
_LATEST = 2.0  # Seconds from a key to its motion, as a controller allows its commands.
_TO_RETURN = 5.0  # Seconds after an abort, past which a driver is closed although its call hangs.
_CHARGED = ("finished", "timeout", "abort", "policy_error")  # Endings that count as the policy's own.
_CRASHED = Episode("policy_error")


@dataclass(frozen=True)
class Roles:
    """Which driver does each job."""

    select: SelectsPolicy
    start: RunsEpisodes
    reset: Sequence[ResetsScene]  # In the order that they move.
    safety: ReportsSafety
    changeover: ChangeoverProgram | None = None


class WiredCell:
    """The `Cell` that the runner drives. It gives each job to its driver, and stops them all together."""

    def __init__(
        self,
        drivers: dict[str, Driver],
        roles: Roles,
        traits: Traits,
        raw_log: RawLog,
        sealed: Path,
        *,
        simulated: bool = False,
    ) -> None:
        self.drivers, self.traits = drivers, traits
        self.padding = LoadPadding(self._load, raw_log, needed=traits.blind and not roles.select.loads_all)
        self._roles, self._sealed, self._simulated = roles, sealed, simulated
        self._reserved, self._reserved_at = Reading(), 0.0
        self._stalls = stall_detector()
        self._unsent = False  # The last start is known not to have moved anything.
        self._reported: Mapping[str, float] = {}  # The measurements that came with the last episode.
        self._halt = Event()  # That of the latest call that blocks.
        self._motion = Lock()  # Held for a reset or an episode.
        self.retime: Callable[[Order, Episode], Episode] = lambda order, episode: episode  # For simulation.
        self._loader = ThreadPoolExecutor(1, "loading")
        self._loading: tuple[Order, Future[Overrun | None]] | None = None  # Begun with the reset.

    def connect(self) -> list[Problem]:
        return [problem for problems in self.check().values() for problem in problems]

    def check(self) -> dict[str, list[Problem]]:
        with ThreadPoolExecutor(len(self.drivers)) as pool:
            found = pool.map(lambda driver: driver.connect(), self.drivers.values())
            return dict(zip(self.drivers, found, strict=True))

    def reading(self) -> Reading:
        readings = [driver.reading() for driver in self.drivers.values()]
        problems = [problem for reading in readings for problem in reading.problems]
        return replace(
            self._roles.safety.reading(),
            problems=tuple(filter(None, [*problems, full_disk(self._sealed)])),
            simulated=self._simulated or any(reading.simulated for reading in readings),
            prompt=next((reading.prompt for reading in readings if reading.prompt), None),
        )

    def reserve(self, motion: Motion | Literal["changeover"]) -> Receipt:
        if problems := self.reading().problems:
            raise DeviceError(problems[0])
        self._reserved, self._unsent = self._roles.safety.reading(), False
        self._reserved_at = time.monotonic()
        movers = () if motion == "changeover" else self._movers(motion)
        return {key: value for mover in movers for key, value in mover.reserve().items()}

    def reset(self, order: Order, receipt: Receipt, halt: Event, *, preload: bool = True) -> None:
        self._halt = halt
        if self.traits.loads_during_reset and preload:
            self._loading = order, self._loader.submit(self.padding.padded_load, order, halt)
        for index, mover in enumerate(self._roles.reset):
            if not (halt.is_set() or mover.by_hand) and self._held_up(first=not index):
                raise DeviceError(_LATE)
            if index and halt.is_set():
                return  # The first is always told, so that the command which it reserved is cancelled.
            if mover.by_hand:
                mover.reset(order, receipt, halt)
                continue
            with self._motion, self._guarded(mover, halt, None) as causes:
                mover.reset(order, receipt, halt)
            if causes:
                raise DeviceError(causes[0].problem or _CUT_SHORT)

    def change_over(self, values: Mapping[str, object], halt: Event) -> None:
        self._halt, program = halt, self._roles.changeover
        assert program
        if self._held_up(first=True):
            raise DeviceError(_LATE)
        with self._motion, self._guarded(program, halt, None) as causes:
            program.run(values, halt)
        if causes:
            raise DeviceError(causes[0].problem or _CHANGEOVER_CUT)

    def will_time_loads(self, order: Order) -> bool:
        return self.padding.must_measure(order)

    def select(self, order: Order, halt: Event) -> Overrun | None:
        self._halt, loading, self._loading = halt, self._loading, None
        if loading and loading[0] is order:
            return loading[1].result()
        wait([loading[1]] if loading else [])
        return self.padding.padded_load(order, halt)

    def _load(self, order: Order, halt: Event) -> None:
        for driver in dict.fromkeys((self._roles.select, self._roles.start)):
            if halt.is_set() or not isinstance(driver, SelectsPolicy):
                continue
            if driver is self._roles.select or driver.prepares:
                driver.select(order, halt)

    def unload(self) -> None:
        loading, self._loading = self._loading, None
        wait([loading[1]] if loading else [])
        self._roles.select.unload()

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        clock, self._reported = EpisodeClock(), {}

        def overdue() -> bool:
            if self._roles.start.reading().prompt:
                clock.wait_for_person()
            return time.monotonic() - clock.zero > order.time_limit + _GRACE

        def begun(at: float | None = None) -> None:
            started(clock.begin(at))

        if self._held_up(first=True):
            self._unsent = True
            return Episode("never_started", problem=_LATE)
        self._halt, select = halt, self._roles.select
        with self._motion:
            try:
                with self._guarded(self._roles.start, halt, overdue) as causes:
                    select.serve(not halt.is_set())
                    episode = self._roles.start.run(order, receipt, halt, begun)
            finally:
                select.serve(False)
        self._reported = episode.measurements
        if all(end.ending in _CHARGED for end in (episode, *causes)) and (problem := select.unserved()):
            episode = Episode("never_started", problem=problem)
        self._unsent = episode.ending == "never_started"
        longest = max(time.monotonic() - clock.zero, order.time_limit) + _GRACE
        if episode.seconds is not None and not 0 <= episode.seconds <= longest:
            episode = replace(episode, seconds=None)  # It cannot be the length, so the runner's own is used.
        if causes and episode.ending in ("abort", "policy_error"):
            return causes[0]
        # A controller can finish its program in good order although the policy behind it has died.
        if _CRASHED in causes and episode.ending == "finished":
            return _CRASHED
        episode = self.retime(order, episode)
        self._reported = episode.measurements
        return episode

    def measurements(self) -> Mapping[str, float]:
        found = [*(driver.measurements() for driver in self.drivers.values()), self._reported]
        return {name: value for values in found for name, value in values.items()}

    def abort(self) -> None:
        self._halt.set()
        for driver in self.drivers.values():
            if isinstance(driver, Moves):
                driver.abort()
        self._roles.select.withhold()

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        """Every mover is asked, so that one which cannot be reached does not leave the next moving."""
        episodes, errors = [], []
        for mover in self._movers(motion):
            try:
                episodes.append(mover.settle(motion, receipt))
            except DeviceError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return Episode("never_started") if self._unsent else next(iter(episodes), Episode("interrupted"))

    def acknowledge(self) -> None:
        for driver in self.drivers.values():
            driver.acknowledge()

    def close(self) -> None:
        """A driver is closed only once the call that it was in has returned."""
        self.abort()
        wait([self._loading[1]] if self._loading else [], _TO_RETURN)
        if self._motion.acquire(timeout=_TO_RETURN):
            self._motion.release()
        for driver in self.drivers.values():
            driver.close()

    def _held_up(self, *, first: bool) -> bool:
        """Motion follows its key at once, or not at all. A later mover follows the one before it."""
        if first:
            return self._stalls.woke() > self._reserved_at or time.monotonic() - self._reserved_at > _LATEST
        return self._stalls.casts_doubt()

    def _movers(self, motion: Motion) -> Sequence[Moves]:
        return self._roles.reset if motion == "reset" else [self._roles.start]

    @contextmanager
    def _guarded(
        self, mover: Driver, halt: Event, overdue: Callable[[], bool] | None
    ) -> Iterator[list[Episode]]:
        """Stop every driver when one of them sees a stop, whatever the runner is doing. Gives the cause."""
        over, causes = Event(), list[Episode]()

        def look() -> None:
            if not halt.is_set() and (cause := self._cause(mover, overdue)):
                causes.append(cause)
                self.abort()

        def watch() -> None:
            while not over.wait(_LOOK):
                look()

        look()
        thread = Thread(target=watch, name="guard", daemon=True)
        thread.start()
        try:
            yield causes
        finally:
            over.set()
            thread.join()
        look()  # The mover may have seen it first, and ended between two looks.

    def _cause(self, mover: Driver, overdue: Callable[[], bool] | None) -> Episode | None:
        now, before = self._roles.safety.reading(), self._reserved.counters or {}
        counted = now.epoch == self._reserved.epoch and any(
            (now.counters or {}).get(kind) != before.get(kind) for kind in STOP_KINDS
        )
        if now.stops or counted:
            return Episode("safety_stop")
        if mover is not self._roles.safety and (now.problems or now.epoch != self._reserved.epoch):
            # A stop could pass unseen.
            return Episode("interrupted", problem=next(iter(now.problems), _RESTARTED))
        if full := full_disk(self._sealed):  # Before the policy is blamed for what that does to it.
            return Episode("interrupted", problem=full)
        if overdue and self._roles.select.policy_failed():
            return _CRASHED
        return Episode("abort") if overdue and overdue() else None
