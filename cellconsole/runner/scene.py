"""The scene as a person sets it: each start value in words, and what differs from the last trial."""

from collections.abc import Mapping
from dataclasses import dataclass

from cellconsole.session.events import BlockOpened
from cellconsole.session.schedule import Schedule
from cellconsole.spec.terms import Scalar
from cellconsole.util.text import count, spoken

SAME = "same scene"
# The last word of a key, where its value is a number.
_UNITS = {
    unit: unit for unit in ("um", "mm", "cm", "m", "in", "deg", "rad", "g", "kg", "ml", "ms", "s", "lux")
}
_UNITS |= {"n": "N", "nm": "Nm", "pct": "%", "percent": "%"}


@dataclass(frozen=True)
class StartValue:
    """One line of the card, such as "x 13 cm"."""

    text: str
    change: str | None = None  # Such as "was 10 cm", where it differs from the last trial's.


@dataclass(frozen=True)
class Scene:
    values: tuple[StartValue, ...] = ()  # In the protocol's order.
    change: str | None = None  # In a few words. None where there is nothing to compare.
    new_condition: bool = False


def scene_of(block: BlockOpened, last: BlockOpened | None, schedule: Schedule) -> Scene:
    """This block's scene, beside that of the last trial that ran."""
    plain = tuple(StartValue(_line(key, value)) for key, value in block.start_state.items())
    if last is None:
        return Scene(plain)
    now, before = schedule.scenarios[block.scenario], schedule.scenarios[last.scenario]
    new_condition = now.condition != before.condition
    if now.task.name != before.task.name:
        return Scene(plain, "new task", new_condition)
    values = tuple(
        StartValue(value.text, _change(key, block.start_state, last.start_state))
        for key, value in zip(block.start_state, plain, strict=True)
    )
    changed = sum(value.change is not None for value in values)
    gone = [spoken(key) for key in last.start_state if key not in block.start_state]
    changes = ["new setup"] if new_condition else []
    changes += [f"{count(changed, 'value')} changed"] if changed else []
    changes += [f"no {key}" for key in gone]
    # Where the protocol gives no start states, the operator chooses a scene for each block.
    unchanged = SAME if values or block.block == last.block else None
    return Scene(values, ", ".join(changes) or unchanged, new_condition)


def _change(key: str, now: Mapping[str, Scalar], before: Mapping[str, Scalar]) -> str | None:
    if key not in before:
        return "new"
    return None if now[key] == before[key] else f"was {_worded(key, before[key])[1]}"


def _line(key: str, value: Scalar) -> str:
    return " ".join(filter(None, _worded(key, value)))


def _worded(key: str, value: Scalar) -> tuple[str, str]:
    """The name, and the value with its unit."""
    if isinstance(value, bool):
        return spoken(key), "yes" if value else "no"
    if isinstance(value, str):
        return "" if key == "name" else spoken(key), value
    name, _, ending = key.rpartition("_")
    number = str(value).removesuffix(".0") if value else "0"
    if name and ending.lower() in _UNITS:
        return spoken(name), f"{number} {_UNITS.get(ending, ending)}"
    return spoken(key), number
