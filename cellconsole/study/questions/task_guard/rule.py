"""One candidate against the baseline on one slice: a task, or a condition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cellconsole.session.schedule import Schedule, describe
from cellconsole.stats import SequentialGuard, newcombe_paired
from cellconsole.study.outcomes import Trial
from cellconsole.study.slice_shapes import GuardedSlice, SliceKind, SliceStanding
from cellconsole.study.tally import PairTable


@dataclass(frozen=True)
class Slice:
    """One task or one condition, with the scenarios that belong to it."""

    by: SliceKind
    label: str
    scenarios: tuple[int, ...]


def slices_of(schedule: Schedule) -> Iterator[Slice]:
    """The slices to guard: each task if there are several, and each condition if there are several."""
    groups: dict[SliceKind, dict[str, list[int]]] = {"task": {}, "condition": {}}
    for at in schedule.kept:
        scenario = schedule.scenarios[at]
        groups["task"].setdefault(scenario.task.name, []).append(at)
        groups["condition"].setdefault(describe(scenario.condition) or "not given", []).append(at)
    for by, members in groups.items():
        if len(members) > 1:
            yield from (Slice(by, label, tuple(scenarios)) for label, scenarios in members.items())


class SliceWatch:
    """The pairs of one slice, under the guard's rule."""

    def __init__(self, part: Slice, depth: int, alpha: float) -> None:
        """`depth` is the planned budget of one scenario."""
        self.part, self.table, self.extra_pairs = part, PairTable(), 0
        self.max_pairs = depth * len(part.scenarios)
        self.rule = SequentialGuard(self.max_pairs, alpha)
        self._with_voids_as_failures = SequentialGuard(self.max_pairs, alpha)

    def add(self, baseline: Trial, candidate: Trial, *, extra: bool) -> None:
        self.table.add(baseline.success, candidate.success)
        self.extra_pairs += extra
        self.rule.update(baseline.success, candidate.success)
        self._with_voids_as_failures.update(
            baseline.success and not baseline.voids, candidate.success and not candidate.voids
        )

    def result(self, *, more_to_come: bool) -> GuardedSlice:
        flagged_at = self.rule.flagged_at
        standing: SliceStanding = "flagged" if flagged_at else "not_flagged"
        if self.rule.in_doubt:
            standing = "open" if more_to_come else "in_doubt"
        return replace(
            described(self.part.by, self.part.label, self.table, standing, flagged_at),
            extra_pairs=self.extra_pairs,
            flagged_with_voids=not flagged_at and self._with_voids_as_failures.flagged_at is not None,
        )


def described(
    by: SliceKind, label: str, table: PairTable, standing: SliceStanding, flagged_at: int | None
) -> GuardedSlice:
    """The result of one slice, from the table of all its pairs. The baseline is the table's `a`."""
    return GuardedSlice(
        by=by,
        label=label,
        standing=standing,
        flagged_at=flagged_at,
        pairs=table.pairs,
        baseline_successes=table.both + table.only_a,
        candidate_successes=table.both + table.only_b,
        difference=table.mirrored().difference,
        difference_interval=newcombe_paired(*table.mirrored().counts),
    )
