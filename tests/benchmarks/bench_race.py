"""The race's chance of picking the best, beside equal shares and sequential halving, and its false winners.

`python -m tests.benchmarks.bench_race SEED` runs it with another seed.
"""

import math
import random
import sys

import numpy as np

from cellconsole.spec.protocol import Protocol
from cellconsole.stats import simulate_races
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.study import Study
from tests.sessions import pairings
from tests.torture.size import scaled

# The first are the rates of Dream Machines' published sweep of serving settings.
SWEEP = (0.758, 0.925, 0.875, 0.85, 0.80, 0.725, 0.55, 0.525, 0.50)
TRAINING_RUN = (0.20, 0.40, 0.55, 0.65, 0.72, 0.78, 0.85, 0.75, 0.70, 0.68)
CASES = (
    ("The published sweep of 9", SWEEP, 150),
    ("The same", SWEEP, 300),
    ("A training run of 10, from 0.20 to 0.85", TRAINING_RUN, 150),
    ("Nine at 0.60, one at 0.80", (0.6,) * 9 + (0.8,), 150),
)


def equal_shares(rates, budget, draw):
    share = budget // rates.shape[1]
    return (draw.binomial(share, rates) + draw.random(rates.shape)).argmax(1), share * rates.shape[1]


def halving(rates, budget, draw):
    """Each round has an equal part of what is left, and keeps the better half on all the trials so far."""
    field, left = np.tile(np.arange(rates.shape[1]), (len(rates), 1)), budget
    scores = draw.random(rates.shape)
    for rounds in range(math.ceil(math.log2(rates.shape[1])), 0, -1):
        share = left // rounds // field.shape[1]
        left -= share * field.shape[1]
        scores = scores + draw.binomial(share, np.take_along_axis(rates, field, 1))
        best = np.argsort(-scores, 1)[:, : math.ceil(field.shape[1] / 2)]
        field, scores = np.take_along_axis(field, best, 1), np.take_along_axis(scores, best, 1)
    return field[:, 0], budget - left


def figures(rates, picks, trials):
    lost = rates.max(1) - rates[np.arange(len(rates)), picks]
    return f"{(lost == 0).mean():.2f} / {100 * lost.mean():.1f} / {np.mean(trials):.0f}"


def false_winners(candidates, studies, seed, alpha=0.05, pairs=40):
    """The share of whole studies in which the pick beats a baseline that every candidate only equals.

    One task is easy and one hard, and the cell drifts down by up to 30 points, trial by trial.
    """
    protocol = Protocol.model_validate(
        {
            "name": "null",
            "policies": [f"p{number}" for number in range(candidates + 1)],
            "tasks": ["easy", "hard"],
            "race": {"trials": 8 * candidates},
            "trials_per_task_per_condition": pairs // 2,
            "blocks_per_visit": 1,
            "alpha": alpha,
        }
    )
    draw, won = random.Random(seed), 0
    for _ in range(studies):
        study, done = Study(protocol), 0
        while needed := study.needed:
            in_turn = ((study.schedule.number(at, study.spent[at]), at) for at in needed)
            number, scenario, *_ = study.next_place or min(in_turn)
            order = sorted(set(range(candidates + 1)) - study.absent)
            draw.shuffle(order)
            trials = {}
            for position, policy in enumerate(order):
                rate, done = (0.9, 0.5)[scenario] - 0.3 * done / protocol.max_trials, done + 1
                trials[policy] = Trial(draw.random() < rate, position=position)
            study.add(Block(number, scenario, trials, owner=study.next_owner and study.next_owner.kind))
        won += pairings(study)[0].winner == 1
    return won / studies


def main(seed=1):
    runs, studies, draw = scaled(20_000), scaled(1_000), np.random.default_rng(seed)
    cases = [(name, np.tile(rates, (runs, 1)), budget) for name, rates, budget in CASES]
    cases += [
        (f"{k} drawn from 0.4 to 0.9", draw.uniform(0.4, 0.9, (runs, k)), 15 * k) for k in (4, 8, 16, 32)
    ]
    print("| True rates | Budget | Equal shares | Halving | The race | Equal shares, on twice its trials |")
    for name, rates, budget in cases:
        race = simulate_races(rates, budget, seed + 1)
        found = [
            equal_shares(rates, budget, draw),
            halving(rates, budget, draw),
            (race.picks, race.trials),
            equal_shares(rates, round(2 * race.trials.mean()), draw),
        ]
        print(f"| {name} | {budget} | {' | '.join(figures(rates, *method) for method in found)} |")
    for size in (4, 12, 32):
        rate = false_winners(size, studies, seed)
        print(f"{size} equal candidates: the pick beats the baseline in {rate:.3f} of {studies:,} studies")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
