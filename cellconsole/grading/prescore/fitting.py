"""A classifier on a few examples with many features: ridge regression, with its own calibration."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_FOLDS = 20
_RIDGES = (0.03, 0.1, 0.3, 1.0, 3.0)
_SLOPES = np.geomspace(0.1, 20, 40)


def held_out_chances(
    features: NDArray[np.float32], successes: Sequence[bool], blocks: Sequence[Hashable]
) -> Floats:
    """Each example's chance of being a success, from a fit that saw nothing of its block."""
    centred = features - features.mean(axis=0)
    similar = (centred @ centred.T).astype(np.float64)
    similar = similar / (np.trace(similar) / len(similar) or 1) + 1  # The constant is an intercept.
    numbers = {block: place % _FOLDS for place, block in enumerate(dict.fromkeys(blocks))}
    folds, signs = np.array([numbers[block] for block in blocks]), np.where(successes, 1.0, -1.0)
    chances = np.full(len(signs), 0.5)
    for fold in set(numbers.values()) if len(numbers) > 1 else ():
        seen = folds != fold
        weights, slope = _fit(similar[np.ix_(seen, seen)], signs[seen])
        chances[~seen] = 1 / (1 + np.exp(-slope * similar[np.ix_(~seen, seen)] @ weights))
    return chances


def _fit(similar: Floats, signs: Floats) -> tuple[Floats, float]:
    """The ridge and the slope are those that best predict each example from the others."""
    values, vectors = np.linalg.eigh(similar)
    tried = []
    for ridge in _RIDGES:
        weights = vectors @ (vectors.T @ signs / (values + ridge))
        alone = signs - weights / (vectors**2 @ (1 / (values + ridge)))
        chances = 1 / (1 + np.exp(-np.outer(_SLOPES, alone * signs)))
        losses = -np.log(0.03 + 0.94 * chances).mean(axis=1)  # Some of the scores are wrong themselves.
        tried.append((float(losses.min()), weights, float(_SLOPES[losses.argmin()])))
    return min(tried, key=lambda each: each[0])[1:]
