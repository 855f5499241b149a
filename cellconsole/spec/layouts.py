"""Start states that come from spreadsheets, and the form in which they are frozen.

What is frozen is each task's rows as they were understood, and not the file. So a study never depends on
how a later release reads a spreadsheet, and a workbook's other sheets stay out of the record.
"""

import csv
import json
import posixpath
from collections.abc import Mapping
from io import StringIO
from typing import TYPE_CHECKING, TypedDict

from cellconsole.spec.model import KeyProblem
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.task import Task, UnreadSheet, Values, state_key
from cellconsole.spec.yamlfile import Document
from cellconsole.spec.yamlnodes import MAX_BYTES
from cellconsole.util.errors import InputError

if TYPE_CHECKING:
    from cellconsole.spec.layout_sheet import LayoutSheet

LAYOUTS_FILE = "start-states.json"
_FORMAT = 1


class TaskLayouts(TypedDict):
    """One task's rows of a sheet, as they are frozen."""

    columns: list[str]  # In the sheet's order, without `task` and `photo`.
    states: list[Values]
    photos: dict[str, str]  # Paths relative to the protocol, by a state's name or else its number.


def frozen_layouts(document: Document, protocol: Protocol) -> tuple[bytes, dict[str, str]]:
    """Read every sheet that the protocol names. Gives the content of LAYOUTS_FILE, and each photo's row."""
    from cellconsole.spec.layout_sheet import read_sheet

    sheets: dict[str, LayoutSheet] = {}
    tasks: dict[str, TaskLayouts] = {}
    photo_rows: dict[str, str] = {}
    names, size = [task.name for task in protocol.tasks], 0
    for index, task in enumerate(protocol.tasks):
        if not isinstance(task.start_states, UnreadSheet):
            continue
        path = task.start_states.path
        try:
            if path not in sheets:
                sheets[path] = read_sheet(document.path.parent / path, names)
            rows = sheets[path].rows_of(task.name)
        except InputError as error:
            raise document.error(str(error), "tasks", index, "start_states") from error
        photos = {}
        for number, row in enumerate(rows, 1):
            if row.photo:
                photo = posixpath.join(posixpath.dirname(path), row.photo)
                photos[str(row.values.get("name", number))] = photo
                photo_rows.setdefault(photo, f"{sheets[path].path}, row {row.row}")
        tasks[task.name] = TaskLayouts(
            columns=sheets[path].columns,
            states=[row.values for row in rows],
            photos=photos,
        )
        size += len(_encoded({task.name: tasks[task.name]}))
        if size > MAX_BYTES:
            message = "the tasks' rows together are past the limit of 1 MB. Use fewer rows or columns."
            raise document.error(message, "tasks", index, "start_states")
    return _encoded(tasks), photo_rows


def _encoded(tasks: Mapping[str, TaskLayouts]) -> bytes:
    return json.dumps({"format": _FORMAT, "tasks": tasks}, ensure_ascii=False).encode() + b"\n"


def _decoded(frozen: bytes) -> dict[str, TaskLayouts]:
    stored = json.loads(frozen)
    if stored["format"] > _FORMAT:
        raise InputError(f"{LAYOUTS_FILE} was written by a later cellconsole. Upgrade it.")
    return dict(stored["tasks"])


def with_layouts(document: Document, protocol: Protocol, frozen: bytes) -> Protocol:
    """The protocol with each sheet's rows in its place. A task's own `photos` come before the sheet's."""
    layouts, tasks = _decoded(frozen), list(protocol.tasks)
    for index, task in enumerate(protocol.tasks):
        if isinstance(task.start_states, UnreadSheet):
            rows = layouts[task.name]
            task = task.model_copy(update={"start_states": tuple(rows["states"])})
            try:
                task.require_known_photos()
            except KeyProblem as problem:
                raise document.error(str(problem), "tasks", index, *problem.path) from problem
            tasks[index] = task.model_copy(update={"photos": _photos(task, rows["photos"])})
    return protocol.model_copy(update={"tasks": tuple(tasks)})


def _photos(task: Task, of_sheet: Mapping[str, str]) -> dict[str | int, str]:
    own = task.model_copy(update={"photo": None})
    states = enumerate(task.listed_states, 1) if task.photos else ()
    replaced = {state_key(state.get("name", at)) for at, state in states if own.photo_of(at, state)}
    return {key: path for key, path in of_sheet.items() if state_key(key) not in replaced} | task.photos


def as_sheet(frozen: bytes, tasks: list[str], photo_paths: Mapping[str, str]) -> bytes:
    """The frozen rows of these tasks as one CSV file again. `photo_paths` gives each photo's new path."""
    layouts = _decoded(frozen)
    rows = {
        task: [
            state
            | {"photo": photo_paths.get(layouts[task]["photos"].get(str(state.get("name", at)), ""), "")}
            for at, state in enumerate(layouts[task]["states"], 1)
        ]
        for task in tasks
    }
    shared = all(own == rows[tasks[0]] for own in rows.values())
    lines = rows[tasks[0]] if shared else [row | {"task": task} for task in tasks for row in rows[task]]
    extra = [column for column in ("task", "photo") if any(line.get(column) for line in lines)]
    text = StringIO()
    writer = csv.DictWriter(text, [*layouts[tasks[0]]["columns"], *extra], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads accents.
