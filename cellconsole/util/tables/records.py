"""Tables of records: JSON, JSON Lines and dicts in memory.

Nested keys are joined with dots, and a list stays JSON text. Each list of records in a document is a table
of its own, whose rows also have the plain values of the records that they lie in.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from cellconsole.util.errors import InputError
from cellconsole.util.tables import grid
from cellconsole.util.tables.cells import cell_text
from cellconsole.util.tables.grid import Row, too_large
from cellconsole.util.tables.table import Table

Records = Callable[[], Iterable[tuple[int, Any]]]
Groups = list[tuple[dict[str, Any], list[Any]]]  # Lists of records, each with the values that lie around it.

_POSITION = re.compile(r"(.*) at line (\d+) column \d+")
_DEEPEST = 4  # Lists within lists.


def memory_table(rows: Iterable[Mapping[str, object]], name: str = "rows") -> Table:
    """`name` stands for a file's: in messages, and as the policy if no column gives one."""
    records = [dict(row) if isinstance(row, Mapping) else row for row in rows]
    table = _table(Path(name), "rows in memory", lambda: enumerate(records, 1), len(records))
    if not any(table):
        raise InputError(f"{name} has no rows of data. Give at least one.")
    return table


def lines_table(path: Path, lines: Callable[[], Iterable[str]], size: int) -> Table:
    def records() -> Iterator[tuple[int, Any]]:
        return ((at, _parse(path, line, at)) for at, line in enumerate(lines(), 1) if not line.isspace())

    return _table(path, "JSON Lines", records, size)


def document_tables(path: Path, content: bytes) -> dict[str, Callable[[], Table]]:
    """By their keys, such as "tasks" and "tasks.episodes". The document itself is called "rows"."""
    remedy = "Save it as JSON Lines or CSV."
    if len(content) > grid.MAX_JSON_MB * 1e6:
        raise too_large(path, f"{grid.MAX_JSON_MB} MB for JSON", remedy)
    # Parsed, a value takes up to thirty times its text.
    if content.count(b",") >= grid.MAX_JSON_VALUES or sum(map(content.count, b"{[")) > grid.MAX_ROWS:
        limit = f"{grid.MAX_ROWS:,} objects and {grid.MAX_JSON_VALUES:,} values for JSON"
        raise too_large(path, limit, remedy)
    document = _parse(path, content, None)
    if not isinstance(document, list | dict):
        raise InputError(f'{path} holds one value, and no table. Write a list of {{"column": value}}.')
    if isinstance(document, list):
        return dict(_nested(path, "rows", [({}, document)], _DEEPEST))
    tables: dict[str, Callable[[], Table]] = {}
    for name, records in _flatten(document).items():
        if _holds_records(records):
            tables.update(_nested(path, name, [({}, records)], _DEEPEST))
    return tables or dict(_objects(path, "", document))


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _nested(path: Path, name: str, groups: Groups, depth: int) -> Iterator[tuple[str, Callable[[], Table]]]:
    """The table of these records, and then one for each key under which they hold further records."""
    yield name, partial(_joined, path, groups)
    inner: dict[str, Groups] = {}
    for outer, records in groups if depth > 1 else ():
        for record in records:
            values = _flatten(record) if isinstance(record, dict) else {}
            if keys := [key for key, value in values.items() if _holds_records(value)]:
                plain = outer | {key: value for key, value in values.items() if not isinstance(value, list)}
                for key in keys:
                    inner.setdefault(key, []).append((plain, values[key]))
    for key, held in inner.items():
        yield from _nested(path, f"{name}.{key}", held, depth - 1)


def _joined(path: Path, groups: Groups) -> Table:
    """Where an outer record and an inner one have the same key, the inner value stands."""

    def own() -> Iterator[tuple[dict[str, Any], Any]]:
        return ((outer, record) for outer, records in groups for record in records)

    def records() -> Iterator[tuple[int, Any]]:
        for at, (outer, record) in enumerate(own(), 1):
            yield at, outer | record if outer and isinstance(record, dict) else record

    table = _table(path, "JSON", records, sum(len(records) for _, records in groups))
    if inherited := {key for outer, _ in groups for key in outer}:
        inherited -= {key for _, record in own() for key in _flatten(record)}
    return replace(table, sparse=True, inherited=frozenset(inherited))


def _objects(path: Path, name: str, value: dict[str, Any]) -> Iterator[tuple[str, Callable[[], Table]]]:
    """The tables of a document that has no list of records."""
    entries = list(value.values())
    if not (entries and all(isinstance(entry, dict) for entry in entries)):
        yield name or "rows", partial(_from_columns, path, value)
    elif all(entry.keys() == entries[0].keys() and _flatten(entry) is entry for entry in entries):
        yield name or "rows", partial(_from_keys, path, value)
    else:
        for key, entry in value.items():
            yield from _objects(path, f"{name}.{key}" if name else key, entry)


def _from_keys(path: Path, keyed: dict[str, dict[str, Any]]) -> Table:
    """Like objects are rows, with a column called `key`. Those of pandas are columns, keyed by row."""
    inner = list(next(iter(keyed.values())))
    if inner and all(map(str.isdigit, inner)):
        return _from_columns(path, {name: [column[row] for row in inner] for name, column in keyed.items()})
    return _joined(path, [({}, [{"key": key} | record for key, record in keyed.items()])])


def _from_columns(path: Path, document: dict[str, Any]) -> Table:
    """An object that has a list for each column, or else is the only row."""
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    if not lists:
        return _joined(path, [({}, [document])])
    depth = max(map(len, lists.values()))
    columns = list(lists.items())[: grid.most_columns(depth) + 1]

    def across() -> Iterator[tuple[int, Any]]:
        return ((at + 1, {n: v[at] for n, v in columns if at < len(v)}) for at in range(depth))

    return replace(_table(path, "JSON", across, depth), sparse=True)


def _table(path: Path, form: str, records: Records, size: int) -> Table:
    """Any record may bring a new column, so all are looked through first."""
    header: dict[str, None] = {}
    unread: list[str] = []
    most = grid.most_columns(size)
    for at, record in records():
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {at}, is not an object. Write each row as {{"column": value}}.')
        for name in _flatten(record):
            if name in header or len(header) < most:
                header[name] = None
            elif not unread:
                unread.append(f"{grid.first_columns(most)} More begin in row {at}.")

    def rows() -> Iterator[Row]:
        for at, record in records():
            if any(cells := list(map(_text, map(_flatten(record).get, header)))):
                yield Row(at, cells)

    return Table(path, form, [cell_text(name) for name in header], rows, size, unread=unread)


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{inner}": each for inner, each in _flatten(value).items()}
        else:
            flat[name] = value
    return flat


def _text(value: object) -> str:
    return json.dumps(value, default=str) if isinstance(value, list) else cell_text(value)


def _parse(path: Path, text: str | bytes, line: int | None) -> Any:
    try:
        # Several times quicker than json.loads on short lines.
        return from_json(text)
    except ValueError as error:
        found = _POSITION.match(str(error))
        why, where = (found[1], line or found[2]) if found else (error, line or 1)
        raise InputError(f"{path}, line {where}, is not valid JSON ({why}). Correct it.") from None
