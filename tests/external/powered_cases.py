"""Seeded simulators. It needs only numpy, so that another package can be run on the same cases."""

import numpy as np

# The chance that the simulator succeeds where the robot does, and where the robot fails.
SIMULATORS = {
    "perfect": (1, 0),
    "good": (0.95, 0.05),
    "fair": (0.85, 0.25),
    "useless": (0.7, 0.7),
    "rosy": (1, 0.5),
    "gloomy": (0.6, 0),
    "contrary": (0.2, 0.8),
}


def draw(random, simulator, rate, trials, rollouts):
    """Real outcomes, their simulated twins, and further rollouts. "graded" gives fractional scores."""
    truth = random.random_sample(trials + rollouts) < rate
    noise = random.random_sample(trials + rollouts)
    scores = (
        0.5 * truth + 0.5 * noise
        if simulator == "graded"
        else noise < np.where(truth, *SIMULATORS[simulator])
    )
    return truth[:trials] * 1.0, scores[:trials] * 1.0, scores[trials:] * 1.0


def large_case(simulator, rate):
    """RandomState, because numpy promises that its stream never changes."""
    return draw(np.random.RandomState(7), simulator, rate, 5_000, 50_000)
