"""`simulate --rates-for`: true success rates that hold only in some task or condition."""

from collections.abc import Mapping, Sequence

from cellconsole.session.schedule import Scenario, describe
from cellconsole.spec.model import nearest
from cellconsole.util.errors import InputError


def rates_by_scenario(
    rates_for: Mapping[str, list[float]], scenarios: Sequence[Scenario]
) -> dict[int, list[float]]:
    """The rates of each scenario that one of the names covers. Where several do, the last one holds."""
    names = [_names(scenario) for scenario in scenarios]
    return {at: rates for name, rates in rates_for.items() for at in _covered(name, names)}


def _names(scenario: Scenario) -> dict[str, set[str]]:
    """The names that cover it, by what each would stand for."""
    names = {f"task={scenario.task.name}": {scenario.task.name}}
    for axis, value in scenario.condition.items():
        names[f"{axis}={value}"] = {str(value), f"{axis} {value}"}
    found = {meaning: {meaning, *short} for meaning, short in names.items()}
    if len(scenario.condition) > 1:
        found[describe(scenario.condition)] = {describe(scenario.condition)}
    if scenario.condition:
        found[scenario.label] = {scenario.label}
    return found


def _covered(name: str, names: list[dict[str, set[str]]]) -> list[int]:
    covered: dict[str, list[int]] = {}
    for at, meanings in enumerate(names):
        for meaning, spellings in meanings.items():
            if name.strip().casefold() in map(str.casefold, spellings):
                covered.setdefault(meaning, []).append(at)
    if not covered:
        known = dict.fromkeys(
            min(spellings, key=len) for meanings in names for spellings in meanings.values()
        )
        raise InputError(f"--rates-for: no task or condition is called {name!r}. {nearest(name, known)}")
    if len(covered) > 1:
        raise InputError(f"--rates-for: {name!r} could mean {' or '.join(covered)}. Write one of those.")
    return covered.popitem()[1]
