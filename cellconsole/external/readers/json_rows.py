"""Tables of records: JSON, JSON Lines and dicts in memory.

Nested keys are joined with dots, and a list stays JSON text.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from cellconsole.external.readers import grid
from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.cells import cell_text, key
from cellconsole.external.readers.grid import Row, too_large
from cellconsole.external.readers.table import Table
from cellconsole.util.errors import InputError

Records = Callable[[], Iterable[tuple[int, Any]]]

_POSITION = re.compile(r"(.*) at line (\d+) column \d+")
_RESULTS = {*words.OUTCOME, *words.SUCCESSES, *words.RATE, *words.PREFERENCE}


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


def document_table(path: Path, content: bytes, wanted: str | None) -> Table:
    remedy = "Save it as JSON Lines or CSV."
    if len(content) > grid.MAX_JSON_MB * 1e6:
        raise too_large(path, f"{grid.MAX_JSON_MB} MB for JSON", remedy)
    # Parsed, a value takes up to thirty times its text.
    if content.count(b",") >= grid.MAX_JSON_VALUES or sum(map(content.count, b"{[")) > grid.MAX_ROWS:
        limit = f"{grid.MAX_ROWS:,} objects and {grid.MAX_JSON_VALUES:,} values for JSON"
        raise too_large(path, limit, remedy)
    document = _parse(path, content, None)
    if isinstance(document, list):
        records = document
    elif name := _chosen_list(path, values := _flatten(document), document, wanted):
        records = _lerobot(path, values[name]) if name.split(".")[-1] == "per_task" else values[name]
    elif lists := {name: value for name, value in document.items() if isinstance(value, list) and value}:
        depth = max(map(len, lists.values()))
        columns = list(lists.items())[: grid.most_columns(depth) + 1]

        def across() -> Iterator[tuple[int, Any]]:
            return ((at + 1, {n: v[at] for n, v in columns if at < len(v)}) for at in range(depth))

        return _table(path, "JSON", across, depth)
    else:
        records = [document]
    return _table(path, "JSON", lambda: enumerate(records, 1), len(records))


def _chosen_list(path: Path, values: dict[str, Any], top: dict[str, Any], wanted: str | None) -> str | None:
    """The name of the list of records to read. One that is nested must look like results, or be named."""
    lists = [name for name, each in values.items() if each and isinstance(each, list)]
    lists = [name for name in lists if isinstance(values[name][0], dict)]
    options = (
        [name for name in lists if wanted and wanted.casefold() in _spellings(name)],
        [name for name in lists if name in top and name == "per_task"],
        [name for name in lists if "per_task" in _spellings(name) and "metrics" in values[name][0]],
        [name for name in lists if name in top],
        [name for name in lists if not _RESULTS.isdisjoint(map(key, values[name][0]))],
    )
    names = next(filter(None, options), [])
    if len(names) > 1:
        raise InputError(f"{path} holds several lists ({', '.join(names[:8])}). Name one with --sheet NAME.")
    return next(iter(names), None)


def _spellings(name: str) -> tuple[str, str]:
    return name.casefold(), name.casefold().rpartition(".")[2]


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


def _lerobot(path: Path, tasks: list[Any]) -> list[dict[str, Any]]:
    rows = []
    try:
        for task in tasks:
            name, metrics = f"{task['task_group']} {task['task_id']}", task["metrics"]
            seeds = {at: {"seed": each.get("seed")} for at, each in enumerate(metrics.get("per_episode", ()))}
            rows += [
                {"task": name, "episode": episode, "success": success} | seeds.get(episode, {})
                for episode, success in enumerate(metrics["successes"])
            ]
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            f"{path} is not a whole eval_info.json. "
            "Each entry of per_task needs task_group, task_id and metrics.successes."
        ) from None
    return rows
