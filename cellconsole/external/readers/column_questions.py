"""The questions about a column that several checks ask."""

from collections.abc import Mapping, Sequence

from cellconsole.external.readers import headings
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.question import Question, Reading
from cellconsole.util.tables.cells import key
from cellconsole.util.tables.table import Table

_MOST_OFFERED = 6  # Values of a column.


def which_outcome(table: Table, places: Sequence[int], why: str = "") -> Question:
    """The question for several columns that are each named as the outcome is."""
    names = [table.header[at] for at in places]
    return Question(
        f"In {table.path}, the outcome could be {' or '.join(map(repr, names))}{why}.",
        (Reading(f"The outcome is {name!r}.", {"outcome": [name]}) for name in names),
    )


def which_rows(
    cause: str, heading: str, values: list[str], roles: Mapping[str, list[str]], flags: Columns
) -> Question:
    """The ways to deal with a column that sorts the rows. `roles` has the columns that are read already."""
    only = [
        Reading(f"Only the rows with {value!r} count.", {"where": [f"{heading}={value}"]})
        for value in (values if len(values) <= _MOST_OFFERED else ())
    ]
    pooled = Reading(f"{heading!r} does not matter, and the rows are pooled.", {"ignore": [heading]})
    return Question(cause, [*only, *as_a_label(heading, roles, flags), pooled])


def as_a_label(heading: str, roles: Mapping[str, list[str]], flags: Columns) -> list[Reading]:
    """The readings in which a column is part of the policy's name, or a condition."""
    conditions = [name for name in roles.get("condition", ()) if name not in flags.condition]
    readings = [
        Reading(
            f"Each value of {heading!r} makes a policy of its own.",
            {"policy": ",".join([*roles.get("policy", ()), heading])},
        ),
        Reading(
            f"{heading!r} is a condition, and only what every policy ran is compared.",
            {"condition": [*conditions, heading], "scenarios": "shared"},
        ),
    ]
    if flags.policy or len(roles.get("outcome", ())) > 1:  # The user, or the headings, named the policies.
        return readings[1:]
    if "policy" in roles and key(heading) in headings.LIKELY_POLICY:
        readings.insert(0, Reading(f"{heading!r} alone names the policy.", {"policy": heading}))
    return readings
