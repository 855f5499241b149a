"""Which of a file's tables hold its results."""

from dataclasses import replace
from pathlib import Path

from cellconsole.external.readers import headings, lerobot
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.question import Question, Reading
from cellconsole.util.tables.cells import key
from cellconsole.util.tables.table import Table
from cellconsole.util.tables.tablefile import Tables, find_tables, with_rows
from cellconsole.util.text import some

_MOST_TABLES = 50  # Looked into, or offered, in one file.


def result_tables(path: Path, flags: Columns) -> dict[str, Table]:
    """The file's one table, or those that --sheet names."""
    found = {}
    for sheet in flags.sheet or [""]:
        tables = find_tables(path, sheet or None, flags.encoding)
        name, table = _only_table(path, tables, flags)
        found[name] = lerobot.episodes(table) if lerobot.is_eval_info(name, table) else table
    return found


def has_results(table: Table, flags: Columns) -> bool:
    """Whether any of its headings speaks of an outcome, or several are named as policies are."""
    policies = sum(
        len(name) > 1 and name.isalnum() and bool(headings.policy_words(name)) for name in table.header
    )
    named = {*map(key, flags.outcome)} & {*map(key, table.header)}
    return policies > 1 or bool(named) or any(map(headings.speaks_of_results, table.header))


def _only_table(path: Path, tables: Tables, flags: Columns) -> tuple[str, Table]:
    """Any other table might hold results too, but for a JSON list with no such key."""
    names, parsed = list(tables)[:_MOST_TABLES], {}
    if len(tables) == 1 or (path.suffix.lower() != ".xlsx" and len(tables) <= _MOST_TABLES):
        parsed[names[0]] = _own_results(tables[names[0]]())
        if parsed[names[0]].form == "JSON":
            parsed |= {name: _own_results(tables[name]()) for name in names[1:]}
            names = _innermost_results(parsed, flags) or names
    if len(names) == 1:
        return names[0], with_rows(parsed[names[0]])
    readings = [Reading(f"Only {name!r} is read.", {"sheet": [name]}) for name in names]
    if len(tables) <= _MOST_TABLES and not flags.sheet:
        if not (
            flags.policy or any(headings.called(table, headings.PART_OF_POLICY) for table in parsed.values())
        ):
            readings.insert(0, Reading("Each is a policy.", {"sheet": names, "policy": headings.TITLE}))
        readings.append(Reading("All of them are pooled.", {"sheet": names}))
    raise Question(f"{path} holds several tables: {some(names)}.", readings)


def _own_results(table: Table) -> Table:
    """In nested JSON, what an outer record says of its episodes is no outcome of theirs."""
    lent = {
        name for name in table.inherited if headings.speaks_of_results(name) or key(name) in headings.TRIALS
    }
    return replace(table, header=["" if name in lent else name for name in table.header])


def _innermost_results(tables: dict[str, Table], flags: Columns) -> list[str]:
    """A list that only sums up the results inside it gives way to them."""
    found = [name for name, table in tables.items() if has_results(table, flags)]
    whole = [name for name in found if lerobot.is_eval_info(name, tables[name])]
    return whole or [
        name
        for name in found
        if headings.called(tables[name], headings.OUTCOME)
        or not any(inner.startswith(f"{name}.") for inner in found)
    ]
