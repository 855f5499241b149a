"""Rows from JSON and JSON Lines. Nested keys are joined with dots, and a list stays JSON text."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from cellconsole.errors import InputError
from cellconsole.records.cells import cell_text
from cellconsole.records.grid import FIRST_ROWS, MAX_COLUMNS, MAX_ROWS, too_large, too_wide

Records = Iterator[tuple[int, Any]]

_POSITION = re.compile(r"(.*) at line (\d+) column \d+")


def line_records(path: Path, lines: Iterable[str]) -> Records:
    return ((at, _parse(path, line, at)) for at, line in enumerate(lines, 1) if not line.isspace())


def document_records(path: Path, text: str, *, partial: bool) -> Records:
    """If `partial`, the text may break off."""
    document = _parse(path, text, None, partial=partial)
    if isinstance(document, list):
        return enumerate(document, 1)
    if isinstance(document.get("per_task"), list):
        return enumerate(_lerobot(path, document["per_task"]), 1)
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    tables = [name for name, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) == 1:
        return enumerate(lists[tables[0]], 1)
    if tables:
        raise InputError(f"{path} holds several lists ({', '.join(tables[:8])}). Save the one to read alone.")
    if not lists:
        return enumerate([document], 1)
    if (depth := max(map(len, lists.values()))) > MAX_ROWS:
        raise too_large(path, f"{MAX_ROWS:,} rows")
    return ((at + 1, {n: v[at] for n, v in lists.items() if at < len(v)}) for at in range(depth))


def record_rows(
    path: Path, records: Records, header: dict[str, int], remarks: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """`header` grows as new keys are met, so earlier rows may be short."""
    names: list[str] = []
    for at, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {at}, is not an object. Write each row as {{"column": value}}.')
        if list(record) == names and {dict, list}.isdisjoint(map(type, record.values())):
            yield at, list(map(cell_text, record.values()))
            continue
        flat = dict(_flatten(record, ""))
        for name in (name for name in flat if name not in header):
            if len(header) < MAX_COLUMNS:
                header[name] = len(header)
            elif at <= FIRST_ROWS:
                raise too_wide(path, "Write one object for each row.")
            elif not remarks:
                remarks.append(f"Only its first {MAX_COLUMNS:,} keys were read. More begin in row {at}.")
        names = list(header)
        yield at, [flat.get(name, "") for name in names]


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, list) else cell_text(value)


def _parse(path: Path, text: str, line: int | None, *, partial: bool = False) -> Any:
    try:
        # Several times quicker than json.loads on short lines.
        return from_json(text, allow_partial=partial)
    except ValueError as error:
        found = _POSITION.match(str(error))
        why, where = (found[1], line or found[2]) if found else (error, line or 1)
        raise InputError(f"{path}, line {where}, is not valid JSON ({why}). Correct it.") from None


def _lerobot(path: Path, tasks: list[Any]) -> Iterator[dict[str, Any]]:
    try:
        if sum(len(task["metrics"]["successes"]) for task in tasks) > MAX_ROWS:
            raise too_large(path, f"{MAX_ROWS:,} rows")
        for task in tasks:
            name = f"{task['task_group']} {task['task_id']}"
            yield from (
                {"task": name, "episode": episode, "success": success}
                for episode, success in enumerate(task["metrics"]["successes"])
            )
    except (KeyError, TypeError):
        raise InputError(
            f"{path} is not a whole eval_info.json. "
            "Each entry of per_task needs task_group, task_id and metrics.successes."
        ) from None
