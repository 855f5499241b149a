"""How far a shadow's proposals lie from the executed actions, and where they leave their limits."""

from dataclasses import dataclass

import numpy as np

from cellconsole.external.readers.actions import ActionLog

Limits = dict[str, tuple[float, float]]
_APART = 10  # Neighbouring steps are one moment.


@dataclass(frozen=True, kw_only=True)
class Moment:
    episode: str
    step: int
    seconds: float | None
    row: int  # Of the log.
    dimension: str
    offset: int  # The action's place in its chunk.
    executed: float | None
    proposed: float | None
    divergence: float | None


@dataclass(frozen=True, kw_only=True)
class Dimension:
    """A gap is proposed less executed, in the dimension's own unit. None where nothing could be compared."""

    name: str
    spread: float
    mean_gap: float | None
    mean_absolute_gap: float | None
    largest_absolute_gap: float | None
    limits: tuple[float, float] | None
    steps_outside: int
    steps_not_finite: int
    executed_steps_outside: int
    furthest_outside: Moment | None


@dataclass(frozen=True, kw_only=True)
class EpisodeDivergence:
    episode: str
    policy: str | None  # The one that acted.
    steps: int
    missed: int
    mean_divergence: float | None
    largest_divergence: float | None
    steps_outside: int


@dataclass(frozen=True, kw_only=True)
class Divergence:
    """A step's divergence is its largest gap in any dimension, in units of that dimension's spread."""

    simulated: bool
    steps: int
    missed: int
    steps_outside: int  # Those that are not finite included.
    unread: list[str]
    dimensions: list[Dimension]
    episodes: list[EpisodeDivergence]
    worst: list[Moment]


def diverge(log: ActionLog, limits: Limits, worst: int, *, simulated: bool = False) -> Divergence:
    steps = _Steps(log)
    dimensions = [steps.add(at, limits.get(name)) for at, name in enumerate(log.dimensions)]
    members: dict[str, list[int]] = {episode: [] for episode in log.policies}
    for step, episode in enumerate(log.episodes):
        members[episode].append(step)
    return Divergence(
        simulated=simulated,
        steps=len(log.steps),
        missed=log.missed.total(),
        steps_outside=int(steps.outside.sum()),
        unread=log.unread,
        dimensions=dimensions,
        episodes=[steps.episode(name, own) for name, own in members.items()],
        worst=steps.worst(worst),
    )


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _known(values: np.ndarray) -> np.ndarray:
    return np.compress(~np.isnan(values), values)


def _spread(executed: np.ndarray, proposed: np.ndarray) -> float:
    """The standard deviation of what was executed or, if that never moved, of both together."""
    for values in (_known(executed), _known(np.append(executed, proposed))):
        if values.size and np.ptp(values) and values.std():
            return float(values.std())
    return 1.0


class _Steps:
    """Takes one dimension at a time, so that a long log needs little more memory than itself."""

    def __init__(self, log: ActionLog) -> None:
        self._log, self._starts = log, np.cumsum([0, *log.lengths[:-1]])
        self._spreads = np.ones(len(log.dimensions))
        self._divergence = np.full(len(log.steps), np.nan)
        self.outside = np.zeros(len(log.steps), bool)

    def add(self, at: int, limits: tuple[float, float] | None) -> Dimension:
        executed, proposed = self._log.executed[:, at], self._log.proposed[:, at]
        self._spreads[at] = spread = _spread(executed, proposed)
        largest = np.fmax.reduceat(np.abs(proposed - executed), self._starts)
        self._divergence = np.fmax(self._divergence, largest / spread)
        low, high = limits or (-np.inf, np.inf)
        excess = np.maximum(low - proposed, proposed - high)
        not_finite, outside = self._any(np.isnan(proposed)), self._any(~(excess <= 0))
        self.outside |= outside
        gaps = _known(proposed - executed)
        return Dimension(
            name=self._log.dimensions[at],
            spread=spread,
            mean_gap=float(gaps.mean()) if gaps.size else None,
            mean_absolute_gap=float(np.abs(gaps).mean()) if gaps.size else None,
            largest_absolute_gap=float(np.abs(gaps).max()) if gaps.size else None,
            limits=limits,
            steps_outside=int(outside.sum()),
            steps_not_finite=int(not_finite.sum()),
            executed_steps_outside=int(self._any((executed < low) | (executed > high)).sum()),
            # To argmax, NaN is the largest.
            furthest_outside=self._moment(int(excess.argmax()), at) if outside.any() else None,
        )

    def episode(self, name: str, steps: list[int]) -> EpisodeDivergence:
        known = _known(self._divergence[steps])
        return EpisodeDivergence(
            episode=name,
            policy=self._log.policies[name] or None,
            steps=len(steps),
            missed=self._log.missed[name],
            mean_divergence=float(known.mean()) if known.size else None,
            largest_divergence=float(known.max()) if known.size else None,
            steps_outside=int(self.outside[steps].sum()),
        )

    def worst(self, most: int) -> list[Moment]:
        log, chosen, near = self._log, list[Moment](), set[tuple[str, int]]()
        for step in np.argsort(-self._divergence, kind="stable"):
            if len(chosen) == most or not self._divergence[step] > 0:
                break
            episode, number = log.episodes[step], log.steps[step]
            if (episode, number) not in near:
                near.update((episode, number + shift) for shift in range(1 - _APART, _APART))
                chunk = slice(self._starts[step], self._starts[step] + log.lengths[step])
                scaled = np.abs(log.proposed[chunk] - log.executed[chunk]) / self._spreads
                offset, at = divmod(int(np.nanargmax(scaled)), len(log.dimensions))
                chosen.append(self._moment(int(chunk.start) + offset, at))
        return chosen

    def _any(self, flags: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(flags, self._starts)

    def _moment(self, action: int, at: int) -> Moment:
        log, step = self._log, int(np.searchsorted(self._starts, action, "right")) - 1
        executed, proposed = log.executed[action, at], log.proposed[action, at]
        return Moment(
            episode=log.episodes[step],
            step=log.steps[step],
            seconds=log.seconds[step],
            row=log.rows[step],
            dimension=log.dimensions[at],
            offset=action - int(self._starts[step]),
            executed=_finite(executed),
            proposed=_finite(proposed),
            divergence=_finite(abs(proposed - executed) / self._spreads[at]),
        )
