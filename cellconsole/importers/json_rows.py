"""Rows from JSON and JSON Lines. Nested keys are joined with dots, and a list stays JSON text."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from cellconsole.errors import InputError
from cellconsole.importers.cells import cell_text
from cellconsole.importers.grid import first_columns, most_columns

Records = Iterator[tuple[int, Any]]

_POSITION = re.compile(r"(.*) at line (\d+) column \d+")


def line_records(path: Path, lines: Iterable[str]) -> Records:
    return ((at, _parse(path, line, at)) for at, line in enumerate(lines, 1) if not line.isspace())


def document_records(path: Path, text: str) -> tuple[Records, int]:
    """The records, and how many there are."""
    document = _parse(path, text, None)
    if isinstance(document, list):
        return enumerate(document, 1), len(document)
    if isinstance(document.get("per_task"), list):
        return _lerobot(path, document["per_task"])
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    tables = [name for name, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) == 1:
        return enumerate(lists[tables[0]], 1), len(lists[tables[0]])
    if tables:
        raise InputError(f"{path} holds several lists ({', '.join(tables[:8])}). Save the one to read alone.")
    if not lists:
        return enumerate([document], 1), 1
    depth = max(map(len, lists.values()))
    columns = list(lists.items())[: most_columns(depth) + 1]
    return ((at + 1, {n: v[at] for n, v in columns if at < len(v)}) for at in range(depth)), depth


def record_rows(
    path: Path, records: Records, columns: int, header: dict[str, int], unread: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """`header` grows as new keys are met, up to `columns`, so earlier rows may be short."""
    names: list[str] = []
    for at, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {at}, is not an object. Write each row as {{"column": value}}.')
        if list(record) == names and {dict, list}.isdisjoint(map(type, record.values())):
            yield at, list(map(cell_text, record.values()))
            continue
        flat = dict(_flatten(record, ""))
        for name in (name for name in flat if name not in header):
            if len(header) < columns:
                header[name] = len(header)
            elif not unread:
                unread.append(f"{first_columns(columns)} More begin in row {at}.")
        names = list(header)
        yield at, [flat.get(name, "") for name in names]


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, list) else cell_text(value)


def _parse(path: Path, text: str, line: int | None) -> Any:
    try:
        # Several times quicker than json.loads on short lines.
        return from_json(text)
    except ValueError as error:
        found = _POSITION.match(str(error))
        why, where = (found[1], line or found[2]) if found else (error, line or 1)
        raise InputError(f"{path}, line {where}, is not valid JSON ({why}). Correct it.") from None


def _lerobot(path: Path, tasks: list[Any]) -> tuple[Records, int]:
    try:
        runs = [
            (f"{task['task_group']} {task['task_id']}", list(task["metrics"]["successes"])) for task in tasks
        ]
    except (KeyError, TypeError):
        raise InputError(
            f"{path} is not a whole eval_info.json. "
            "Each entry of per_task needs task_group, task_id and metrics.successes."
        ) from None
    records = (
        {"task": name, "episode": episode, "success": success}
        for name, successes in runs
        for episode, success in enumerate(successes)
    )
    return enumerate(records, 1), sum(len(successes) for _, successes in runs)
