"""How often each policy needed help, and where the floor time went, as sections of a document."""

from collections.abc import Iterator

from cellconsole.results.workload import FloorTime, HelpNeeded, Workload
from cellconsole.util.document import Entry, Paragraph, Part, Section, Table, sections
from cellconsole.util.text import count, duration, percent

_HELP = ("Policy", "Robot time", "Interventions per hour", "Minutes between assists")
_DESCRIBES = (
    "In brackets are exact 95% Poisson intervals. An assist is human help. Events cluster within episodes, "
    "so these figures describe and decide nothing."
)


def workload_sections(workload: Workload | None) -> list[Section]:
    if workload is None:
        return []
    rows = list(map(_help_row, workload.policies))
    helped: list[Part] = [Table(_HELP, "lrrr", rows), Paragraph(_DESCRIBES, "soft")] if rows else []
    return sections(
        Section("How often help was needed", helped, detail=True),
        Section("Floor time", list(_floor_time(workload.floor_time)), detail=True),
    )


def _help_row(policy: HelpNeeded) -> list[str | Entry]:
    hourly = " to ".join(map(_figure, policy.interventions_per_hour_interval))
    (least, most), mean = policy.minutes_between_assists_interval, policy.minutes_between_assists
    between = Entry("no assist", f"over {_figure(least)}")
    if mean is not None and most is not None:
        between = Entry(_figure(mean), f"{_figure(least)} to {_figure(most)}")
    robot_time = duration(policy.robot_hours * 3600)
    return [policy.name, robot_time, Entry(_figure(policy.interventions_per_hour), hourly), between]


def _floor_time(floor: FloorTime) -> Iterator[Part]:
    if floor.minutes_per_trial is None:
        return
    spent = [*((name.capitalize(), minutes) for name, minutes in floor.minutes_in.items())]
    rows = [
        (name, duration(minutes * 60), percent(minutes / floor.minutes, 0) if floor.minutes else "")
        for name, minutes in [*spent, ("In all", floor.minutes)]
    ]
    yield Table(("Spent on", "Time", "Share"), "lrr", rows)
    said = f"That is {_figure(floor.minutes_per_trial)} min a trial."
    if floor.minutes_in_breaks:
        said += f" It leaves out {duration(floor.minutes_in_breaks * 60)} in breaks of over an hour."
    yield Paragraph(said)
    if floor.trials_saved and floor.minutes_saved is not None:
        yield Paragraph(
            f"The stop rule saved {floor.trials_saved:,} of the {count(floor.trials_budgeted, 'trial')} "
            f"in the budget: about {duration(floor.minutes_saved * 60)} at that pace."
        )
    elif floor.trials_saved == 0:
        yield Paragraph(f"The whole budget of {count(floor.trials_budgeted, 'trial')} was used.")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{round(value, 4):.2g}"
