"""Where each candidate fails most: the list that a team collects data on next. It is exploratory."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cellconsole.session.schedule import Schedule, describe
from cellconsole.stats import fisher_exact, wilson
from cellconsole.study.outcomes import Block
from cellconsole.study.shapes import BEYOND_CHANCE
from cellconsole.study.slice_shapes import WeakSpot, WeakSpotKind
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally
from cellconsole.util.document import Entry, IntervalChart, IntervalRow, Paragraph, Part, Section
from cellconsole.util.text import percent, some, spoken

_MOST_OF_A_KIND = 3
_FEWEST_FAILURES = 2
_MOST_IN_SHORT_FORM = 2  # Candidates.


@dataclass
class _Place:
    """A policy's trials on one task, under one condition or from one start state."""

    label: str = ""
    tally: Tally = field(default_factory=Tally)
    tasks: set[str] = field(default_factory=set)


def weak_spots(study: Study) -> list[WeakSpot]:
    """Each candidate's weak spots. The task guard's extra blocks are left out, since they would bias them."""
    blocks = study.counted
    places = [list(_places(block, study.schedule)) for block in blocks]
    found: list[WeakSpot] = []
    for name in study.candidates:
        policy = study.names.index(name)
        by_kind: defaultdict[WeakSpotKind, defaultdict[str, _Place]] = defaultdict(
            lambda: defaultdict(_Place)
        )
        modes = Counter[str]()
        for block, own in zip(blocks, places, strict=True):
            if trial := block.trials.get(policy):
                for by, key, label in own:
                    (place := by_kind[by][key]).tally.add(trial)
                    place.label = label
                    place.tasks.add(study.schedule.scenarios[block.scenario].task.name)
                if trial.failure_mode and not trial.success:
                    modes[trial.failure_mode] += 1
        for by in by_kind:
            found += _weakest(name, by, by_kind[by], by_kind["task"])
        found += (
            _spot(name, "failure_mode", mode, failures, study.totals[policy].trials, stands_out=False)
            for mode, failures in modes.most_common(_MOST_OF_A_KIND)
            if failures >= _FEWEST_FAILURES
        )
    return found


def _places(block: Block, schedule: Schedule) -> Iterator[tuple[WeakSpotKind, str, str]]:
    """The task, condition and start state of a block, each as a kind, a key and a label.

    Tasks that share a start state share its row. A range of start states is cut into thirds.
    """
    scenario = schedule.scenarios[block.scenario]
    condition = describe(scenario.condition) or "not given"
    yield "task", scenario.task.name, scenario.task.name
    yield "condition", condition, condition
    if not (states := scenario.task.start_states):
        return
    values = schedule.start_state(block.scenario, schedule.index_of(block.scenario, block.number))[1]
    if not isinstance(states, dict):
        yield "start_state", describe(values), str(values.get("name", describe(values)))
        return
    for axis, (low, high) in states.items():
        third = min(int((float(values[axis]) - low) / (high - low) * 3), 2)
        begins, ends = (low + (high - low) * step / 3 for step in (third, third + 1))
        label = f"{axis} {begins:.4g} to {ends:.4g}"
        yield "start_state", label, label


def _weakest(
    name: str, by: WeakSpotKind, places: dict[str, _Place], tasks: dict[str, _Place]
) -> list[WeakSpot]:
    """The places where it did worse than elsewhere, lowest p-value first.

    A start state is compared only with the other trials of its own tasks.
    """
    found = []
    for place in places.values():
        own, whole = place.tally, [tasks[task].tally for task in (tasks if by == "task" else place.tasks)]
        successes = sum(tally.successes for tally in whole) - own.successes
        trials, failures = sum(tally.trials for tally in whole) - own.trials, own.trials - own.successes
        if failures >= _FEWEST_FAILURES and own.successes * trials < successes * own.trials:
            p = fisher_exact(own.successes, own.trials, successes, trials)
            of_some_tasks = by == "start_state" and len(place.tasks) < len(tasks)
            label = f"{place.label} ({some(sorted(place.tasks))})" if of_some_tasks else place.label
            stands_out = p * len(places) <= BEYOND_CHANCE
            found.append((p, _spot(name, by, label, failures, own.trials, stands_out=stands_out)))
    ranked = (spot for _, spot in sorted(found, key=lambda entry: entry[0]))
    return [spot for rank, spot in enumerate(ranked) if spot.stands_out or rank < _MOST_OF_A_KIND]


def _spot(
    name: str, by: WeakSpotKind, label: str, failures: int, trials: int, *, stands_out: bool
) -> WeakSpot:
    return WeakSpot(
        policy=name,
        by=by,
        label=label,
        failures=failures,
        trials=trials,
        wilson=wilson(failures, trials),
        stands_out=stands_out,
    )


def weak_spot_sections(spots: Sequence[WeakSpot]) -> list[Section]:
    names = list(dict.fromkeys(spot.policy for spot in spots))
    return [
        Section(
            f"Where {name} fails (exploratory)",
            list(_parts([spot for spot in spots if spot.policy == name])),
            detail=len(names) > _MOST_IN_SHORT_FORM,
        )
        for name in names
    ]


def _parts(spots: Sequence[WeakSpot]) -> Iterator[Part]:
    yield IntervalChart(("Where or how", "Failures", "95% interval", "Weakness"), list(map(_row, spots)))
    yield Paragraph("These were picked for being worst, so their rates are likely too high.", "soft")


def _row(spot: WeakSpot) -> IntervalRow:
    standing = Entry("beyond chance", tone="bad") if spot.stands_out else Entry("may be luck")
    figures = (
        f"{spot.failures:,} of {spot.trials:,}",
        " to ".join(percent(end, 0) for end in spot.wilson),
        "" if spot.by == "failure_mode" else standing,
    )
    return IntervalRow(f"{spoken(spot.by)}: {spot.label}", spot.failures / spot.trials, spot.wilson, figures)
