"""The harm that each policy of a pairing did, pair by pair."""

from collections import Counter

from cellconsole.stats import mcnemar_exact
from cellconsole.study.outcomes import Trial
from cellconsole.study.shapes import Gap


class Harms:
    """Interventions, failures that were major or critical, critical failures, and voids."""

    def __init__(self) -> None:
        self._pairs: Counter[tuple[tuple[int, ...], tuple[int, ...]]] = Counter()

    def add(self, a: Trial, b: Trial) -> None:
        self._pairs[_harm(a), _harm(b)] += 1

    def gaps(self) -> list[Gap]:
        """Of the first three."""
        return [self._gap(kind) for kind in range(3)]

    def voids(self) -> Gap:
        return self._gap(3)

    def _gap(self, kind: int) -> Gap:
        """The test counts pairs, since one lasting fault can strike the same trial many times."""
        harms = [(a[kind], b[kind], pairs) for (a, b), pairs in self._pairs.items()]
        worse_a = sum(pairs for a, b, pairs in harms if a > b)
        worse_b = sum(pairs for a, b, pairs in harms if b > a)
        return Gap(
            count_a=sum(a * pairs for a, _, pairs in harms),
            count_b=sum(b * pairs for _, b, pairs in harms),
            worse_a=worse_a,
            worse_b=worse_b,
            p=mcnemar_exact(worse_a, worse_b),
        )


def _harm(trial: Trial) -> tuple[int, ...]:
    grave, critical = trial.severity in ("major", "critical"), trial.severity == "critical"
    return trial.interventions.total(), grave, critical, trial.voids
