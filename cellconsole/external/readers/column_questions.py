"""The questions about a column that several checks ask."""

from collections.abc import Mapping, Sequence

from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.question import Question, Reading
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
    has_room = not flags.policy and len(roles.get("outcome", ())) < 2  # No policy has a column of its own.
    return readings if has_room else readings[1:]
