"""Coverage: how many of a task's listed start states a study uses, as planned and as it turned out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cellconsole.session.schedule import Schedule
from cellconsole.study.doubts import Doubt, doubt
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import TRIALS_KEY, Forecast
from cellconsole.util.document import Paragraph, Section, Table
from cellconsole.util.text import some


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """One task's list of start states, under all of its conditions together."""

    task: str
    used: int
    listed: int
    order: str  # `shuffled` or `listed`.
    whole_passes: bool  # Whether, under each condition, every start state ran as often as the others.

    def __str__(self) -> str:
        return f"{self.used:,} of {self.listed:,} start states"

    @property
    def is_biased(self) -> bool:
        """Whether a list ran in a fixed order and stopped part-way, so that its top ran more often."""
        return self.order == "listed" and not self.whole_passes


def coverage(schedule: Schedule, blocks: Iterable[Block]) -> list[Coverage]:
    """The coverage of these blocks, for each task that lists several start states."""
    indices: dict[int, list[int]] = {}
    for block in blocks:
        if schedule.states_in_a_pass(block.scenario):
            indices.setdefault(block.scenario, []).append(schedule.index_of(block.scenario, block.number))
    return _by_task(schedule, indices)


def _by_task(schedule: Schedule, indices: dict[int, list[int]]) -> list[Coverage]:
    """Each task's coverage. `indices` lists, for each scenario, which of its blocks have run."""
    scenarios_of: dict[str, list[int]] = {}
    for at in schedule.kept:
        scenarios_of.setdefault(schedule.scenarios[at].task.name, []).append(at)
    found = []
    for name, scenarios in scenarios_of.items():
        task = schedule.scenarios[scenarios[0]].task
        if len(task.listed_states) < 2:
            continue
        runs = {at: Counter(schedule.start_state(at, i)[0] for i in indices.get(at, ())) for at in scenarios}
        found.append(
            Coverage(
                task=name,
                used=len(set().union(*runs.values())),
                listed=len(task.listed_states),
                order="listed" if schedule.keeps_listed_order(task) else "shuffled",
                whole_passes=all(
                    len({runs[at][state] for state in schedule.states_in_a_pass(at)}) == 1 for at in scenarios
                ),
            )
        )
    return found


def coverage_text(tasks: Sequence[Coverage]) -> str:
    """Such as "7 of 20 start states of tray, cable". Tasks with the same figures are named together."""
    alike: dict[str, list[str]] = {}
    for task in sorted(tasks, key=lambda task: task.used / task.listed):
        alike.setdefault(str(task), []).append(task.task)
    return "; ".join(f"{figures} of {some(names)}" for figures, names in alike.items())


def coverage_doubts(tasks: Sequence[Coverage]) -> Iterator[Doubt]:
    if biased := [task for task in tasks if task.is_biased]:
        text = (
            "The trials end part-way through a list that ran in a fixed order, "
            f"so its first start states ran more often than the rest. They cover {coverage_text(biased)}."
        )
        yield doubt("stopped_mid_list", text, [(task.task, task.used, task.listed) for task in biased])
    if partial := [task for task in tasks if task.used < task.listed and not task.is_biased]:
        text = f"The trials cover {coverage_text(partial)}. The result includes no trial of the others."
        yield doubt("start_states_left", text)


def coverage_section(tasks: Sequence[Coverage]) -> Section:
    return Section("Start states", [_table("Covered", tasks)] if tasks else [])


def _table(heading: str, tasks: Sequence[Coverage]) -> Table:
    """Tasks with the same figures share a row."""
    alike: dict[tuple[str, str], list[str]] = {}
    for task in tasks:
        alike.setdefault((str(task), task.order), []).append(task.task)
    rows = [
        (f"Each of {len(names):,} tasks" if len(names) == len(tasks) > 1 else ", ".join(names), *figures)
        for figures, names in alike.items()
    ]
    return Table(("Task", heading, "Order"), "lrl", rows)


def coverage_forecast(schedule: Schedule) -> Forecast:
    """What the whole budget would cover."""

    def after(blocks: int) -> list[Coverage]:
        return _by_task(schedule, {at: list(range(blocks)) for at in schedule.kept})

    if not (tasks := after(schedule.depth)):
        return Forecast()
    notes, warnings = [], []
    if any(task.order == "shuffled" for task in tasks):
        notes.append("A shuffled list gives a random sample however early the study stops.")
    if listed := [task for task in tasks if task.order == "listed"]:
        notes.append(
            f"With `order: listed`, the rule looks only where every pass ends: "
            f"after each {schedule.look_step:,} trials per task and condition."
        )
    if short := [task for task in tasks if task.used < task.listed and not task.is_biased]:
        warnings.append(f"The whole budget covers only {coverage_text(short)}.")
    if biased := [task for task in listed if task.is_biased]:
        warnings.append(
            f"The budget ends part-way through the list of {some([task.task for task in biased])}, which "
            f"would block the gate. Make {TRIALS_KEY} a multiple of {schedule.pass_length:,}, "
            "or remove `order: listed`."
        )
    section = Section("Start states", [_table("At most", tasks), Paragraph(" ".join(notes))])
    return Forecast(figures={"coverage": tasks}, sections=[section], warnings=warnings)
