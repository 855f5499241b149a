"""The stop rule's power and mean pairs beside its peers', and its speed. Fails if a floor is missed."""

import sys
import time
from math import sqrt

from cellconsole.spec.protocol import Protocol
from cellconsole.stats import SequentialMcNemar, forecast
from cellconsole.study.planning.forecast import plan_study
from tests.benchmarks.peer_figures import FIGURES, PEERS, SIMULATED_RUNS

PAIRS_PER_ROW = 40_000
POWER_ERROR = 0.002  # allowed for our sample of tie patterns


def measure(budget, correlation, rate_a, rate_b, futility):
    patterns = PAIRS_PER_ROW // budget
    found = forecast(rate_a, rate_b, budget, futility=futility, correlation=correlation, patterns=patterns)
    return found.first_better + found.second_better, found.mean_pairs


def missed_floors(row, power, pairs):
    budget, correlation, rate_a, rate_b = row
    peers = dict(zip(PEERS, FIGURES[row], strict=True))
    if rate_a == rate_b:
        checks = {"false winners over alpha": power > 0.05, "over 0.70 of the budget": pairs > 0.7 * budget}
    elif correlation == 0:
        checks = {
            "power over 0.04 below STEP's": power < peers["STEP"][0] - 0.04,
            "over 1.04 of STEP's pairs": pairs > 1.04 * peers["STEP"][1],
        }
    else:
        checks = {}
        for name, (their_power, their_pairs) in peers.items():
            runs = SIMULATED_RUNS.get(name)
            error = POWER_ERROR + (2 * sqrt(their_power * (1 - their_power) / runs) if runs else 0)
            checks[f"less power than {name}"] = power < their_power - error
            checks[f"more pairs than {name}"] = pairs > their_pairs
    return [f"{row}: {what}" for what, missed in checks.items() if missed]


def compare():
    print("Power / mean pairs, two-sided alpha 0.05. With equal rates, power is the false-winner rate.")
    print("   N corr.   rates  " + "".join(f"{name:>15}" for name in ("futility", "no futility", *PEERS)))
    missed, against_step = [], []
    for row, peers in FIGURES.items():
        ours = [measure(*row, futility) for futility in (True, False)]
        figures = "".join(f"{power:9.3f}/{pairs:5.1f}" for power, pairs in (*ours, *peers))
        print("{:4} {:4.1f} {:5.2f} {:4.2f}".format(*row) + figures, flush=True)
        missed += missed_floors(row, *ours[0])
        if row[1] == 0 and row[2] != row[3]:
            against_step.append((ours[0][0] - peers[0][0], ours[0][1] / peers[0][1]))
    gaps, ratios = zip(*against_step, strict=True)
    print(f"At correlation 0, with futility: power {min(gaps):+.3f} to {max(gaps):+.3f} against STEP's,")
    print(f"on {min(ratios):.2f} to {max(ratios):.2f} of its pairs.")
    print(f"Target, no less power than STEP: met in {sum(gap >= 0 for gap in gaps)} of {len(gaps)} rows.")
    print("Floors:", "\n  ".join(["MISSED", *missed]) if missed else "all met.")
    return missed


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - start) * 1000


def speed():
    for look_every in (1, 2500):
        test, replay, asking = SequentialMcNemar(5000, futility=False), 0, []
        for pair in range(1, 5001):
            replay += timed(lambda t, n, k: t.update(n % 2, 0.5, look=n % k == 0), test, pair, look_every)
            if pair % 100 == 99:
                asking.append(timed(test.wins_needed, range(0, 5000, look_every)))
        print(
            f"5,000 pairs, look every {look_every}: replay {replay:.0f} ms, wins_needed {max(asking):.1f} ms"
        )
    slowest = max(
        timed(plan_study, Protocol.model_validate(protocol(policies, trials, rates)))
        for policies, trials in [(2, 1), (2, 50), (2, 3000), (2, 10_000), (8, 2500)]
        for rates in [(0.3, 0.9), (0.5, 0.523), (0.95, 0.96)]
    )
    print(f"The slowest of 15 plans, without start-up: {slowest:.0f} ms")


def protocol(policies, trials, rates):
    return {
        "name": "bench",
        "policies": [f"policy-{index}" for index in range(policies)],
        "tasks": ["task"],
        "trials_per_task_per_condition": trials,
        "pass_rule": {"threshold": 0.8},
        "planning": {"rates": rates},
    }


def main():
    missed = compare()
    speed()
    if missed:
        sys.exit(1)
