"""The no-worse rule's power and mean pairs beside its peers', and its speed."""

from dataclasses import astuple

from cellconsole.stats import SequentialNoWorse, no_worse_forecast
from tests.benchmarks.measuring import median_of, scratch, show, timed
from tests.sessions import cli, write_protocol

# Budget, margin and true rates: then power and mean pairs, as recorded, of a plain form of this rule with
# no futility, and of plug-in betting in 20,000 runs; then the power of Tango's test at the last pair.
PEERS = {
    (100, 0.10, 0.95, 0.95): (0.739, 78.7, 0.598, 74.0, 0.832),
    (100, 0.10, 0.90, 0.90): (0.530, 84.7, 0.314, 85.1, 0.605),
    (100, 0.10, 0.80, 0.90): (0.961, 55.7, 0.818, 56.1, 0.977),
    (100, 0.15, 0.95, 0.95): (0.976, 58.5, 0.909, 49.2, 0.991),
    (200, 0.10, 0.90, 0.90): (0.858, 132.7, 0.572, 140.9, 0.902),
}


def main():
    print("| N | Margin | Rates | With futility | Without | Quadratic spending | Betting | Tango, once |")
    for (budget, margin, *rates), peers in PEERS.items():
        ours = [astuple(no_worse_forecast(*rates, budget, margin, futility=each)) for each in (True, False)]
        cells = [
            f"{power:.3f} / {pairs:.1f}"
            for power, pairs in (*ours, peers[:2], peers[2:4], (peers[4], budget))
        ]
        print(f"| {budget} | {margin:.2f} | {rates[0]:.2f}, {rates[1]:.2f} | {' | '.join(cells)} |")
    show(
        "95% against 70%, N = 100: mean pairs", no_worse_forecast(0.95, 0.7, 100, 0.1).mean_used, "pairs", 35
    )
    test = SequentialNoWorse(500, 0.0501, futility=False)
    looks = [timed(lambda pair=pair: test.update(pair % 9 > 0, pair % 6 > 0)) for pair in range(500)]
    show("the slowest look at N = 500", 1000 * max(looks), "ms", 50)
    with scratch() as home:
        keys = {"no_worse": {"margin": 0.05}, "comparisons": "none", "trials_per_task_per_condition": 500}
        protocol = write_protocol(home, **keys)
        small = write_protocol(home / "small", **keys | {"trials_per_task_per_condition": 5})
        took, least = (
            median_of(3, lambda each=each: timed(lambda: cli("plan", each, check=True, env=None)))
            for each in (protocol, small)
        )
        show("plan at N = 500, from the shell", took, "s", 3, least, "at N = 5")
