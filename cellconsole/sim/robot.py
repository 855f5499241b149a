"""The simulated robot: what each policy does, and a record of every motion."""

import random
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from cellconsole.cell.handshake import Done
from cellconsole.sim.stage import Act, Stage
from cellconsole.spec.terms import Motion, SafetyKind

PolicyFault = Literal["crash", "hang"]

_GOLDEN = 0.6180339887
_SPREAD = 0.8  # Gives the two outcomes of a pair a correlation of about 0.2, as on real cells.
_STOPPING_SHARE = 0.25  # Of a failing episode's interventions, those that are protective stops.


@dataclass(frozen=True)
class SimPolicy:
    success: float
    interventions: float = 0.0  # The chance of one in an episode.


@dataclass(frozen=True)
class Pace:
    """All in seconds."""

    episode: float
    reset: float
    stop: float  # How long a protective stop holds.
    tick: float
    operator: float  # How long the simulated operator looks before pressing a key.


LIVE = Pace(episode=2.0, reset=0.3, stop=1.0, tick=0.1, operator=0.15)
INSTANT = Pace(episode=0.03, reset=0.0, stop=0.02, tick=0.02, operator=0.0)


@dataclass(frozen=True)
class Fate:
    act: Act
    intervention: SafetyKind | None


@dataclass(frozen=True)
class Moved:
    motion: Motion
    slot: int
    scene: int
    trial: int
    at: float


def fate(policy: SimPolicy, seed: int, trial: int, scene: int, slot: int) -> Fate:
    """Start states differ in difficulty, evenly about the first, so the mean stays the policy's rate."""
    ease = 2 * ((0.5 + (scene - 1) * _GOLDEN) % 1) - 1
    chance = policy.success + _SPREAD * min(policy.success, 1 - policy.success) * ease
    draw = random.Random(f"{seed}/{trial}/{scene}/{slot}")
    act: Act = "place" if draw.random() < chance else "drop" if draw.random() < 0.6 else "miss"
    if draw.random() >= policy.interventions:
        return Fate(act, None)
    return Fate(
        act, "protective_stop" if act != "place" and draw.random() < _STOPPING_SHARE else "shield_veto"
    )


class Robot:
    """Not thread-safe: the controller's lock covers it."""

    def __init__(self, policies: Mapping[int, SimPolicy], seed: int, pace: Pace, stage: Stage) -> None:
        self.policies, self.pace = policies, pace
        # The policy in a slot as it does now, which may depend on the task that the cell is set up for.
        self.policy_in: Callable[[int], SimPolicy] = lambda slot: self.policies[slot]
        self.motions: list[Moved] = []
        self.counts: Counter[SafetyKind] = Counter()
        self.next_fault: PolicyFault | None = None
        self.moving: Motion | None = None
        self.result = Done.FINISHED  # Of the last motion.
        self.peak_force = 0.0  # In newtons, of the last episode.
        self._seed, self._stage = seed, stage
        self._held: dict[SafetyKind, float] = {}  # Each stop, and when it will be cleared.
        self._ends = self._midway = 0.0
        self._due: SafetyKind | PolicyFault | None = None
        self._natural = Done.FINISHED

    @property
    def stops(self) -> set[SafetyKind]:
        return set(self._held)

    def begin(self, motion: Motion, slot: int, scene: int, trial: int) -> None:
        now, self.moving = time.monotonic(), motion
        self.motions.append(Moved(motion, slot, scene, trial, now))
        if motion == "reset":
            self._stage.reset(scene, self.pace.reset)
            self._ends, self._due, self._natural = now + self.pace.reset, None, Done.FINISHED
            return
        drawn, fault, self.next_fault = (
            fate(self.policy_in(slot), self._seed, trial, scene, slot),
            self.next_fault,
            None,
        )
        self.peak_force = random.Random(f"{self._seed}/{trial}/force").uniform(20, 35)
        self._stage.play(drawn.act, self.pace.episode * 0.9)
        self._ends, self._midway = now + self.pace.episode, now + self.pace.episode / 2
        self._due = fault or drawn.intervention
        self._natural = Done.SUCCEEDED if drawn.act == "place" else Done.FAILED

    def end(self, result: Done) -> None:
        if self.moving:
            self.moving, self.result = None, result
            if result is not self._natural:
                self._stage.freeze()

    def stop(self, kind: SafetyKind, seconds: float) -> None:
        self.counts[kind] += kind not in self._held
        self._held[kind] = time.monotonic() + seconds
        self._stage.lamp(True)
        self.end(Done.SAFETY_STOP)

    def advance(self) -> None:
        now = time.monotonic()
        if self._held:
            self._held = {kind: until for kind, until in self._held.items() if until > now}
            self._stage.lamp(bool(self._held))
        if self.moving and self._due and now >= self._midway:
            due, self._due = self._due, None
            if due == "crash":
                self.end(Done.ERROR)
            elif due == "hang":
                self._stage.freeze()
                self._ends = float("inf")
            elif due == "protective_stop":
                self.stop(due, self.pace.stop)
            else:
                self.counts[due] += 1
        if now >= self._ends:
            self.end(self._natural)
