"""A log of executed and proposed actions: the router's, or anyone's table."""

import json
import math
import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cellconsole.cell.shadow_log_format import FORMAT
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key, number
from cellconsole.util.tables.delimited import SEPARATORS
from cellconsole.util.tables.grid import too_large
from cellconsole.util.tables.table import Table
from cellconsole.util.tables.tablefile import read_bytes, read_table

MAX_MB = 100
MAX_CELLS = 20_000_000  # Each number in a list is one.
MOST_DIMENSIONS = 1_000
_SIDES = ("executed", "proposed")
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)?", re.IGNORECASE)
_LARGEST = 1e100  # No robot's action is larger, and the squares of larger numbers can overflow.


@dataclass
class ActionLog:
    """A step is one request. Its chunk of actions is `lengths` rows of `executed` and of `proposed`."""

    dimensions: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # Sentences, on whatever of the file is not here.
    policies: dict[str, str] = field(default_factory=dict)  # By episode, in the order of the log.
    missed: Counter[str] = field(default_factory=Counter)
    episodes: list[str] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    seconds: list[float | None] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    executed: np.ndarray = field(default_factory=lambda: np.empty(0))  # NaN where there is none to compare.
    proposed: np.ndarray = field(default_factory=lambda: np.empty(0))  # NaN where it is no finite number.


def read_actions(path: Path, horizon: int | None = None, encoding: str | None = None) -> ActionLog:
    """`horizon` keeps only the first actions of each chunk."""
    if sum(map(read_bytes(path, MAX_MB).count, "".join(SEPARATORS).encode())) > MAX_CELLS:
        raise too_large(path, f"{MAX_CELLS:,} values", "Split it by episode.")
    return _from_table(read_table(path, encoding=encoding), horizon)


def _from_table(table: Table, horizon: int | None) -> ActionLog:
    path = table.path
    names, *sides = _action_columns(table)
    columns = [
        table.find("format"),
        table.find("episode", "episode_index", "episode_id", "ticket", "trial"),
        table.find("policy"),
        table.find("missed"),
        table.find("step", "frame_index", "frame"),
        table.find("seconds", "timestamp"),
    ]
    log, values, seen = ActionLog(names, [*table.unread]), (array("d"), array("d")), Counter[str]()
    for row, cells in table:
        version, episode, policy, missed, step, seconds = ("" if at is None else cells[at] for at in columns)
        try:
            if version and number(version) != FORMAT:
                raise ValueError(f"is in format {version[:20]}, not {FORMAT}. Upgrade cellconsole.")
            if not episode and columns[1] is not None:
                raise ValueError("names no episode. Fill it in, or remove the row.")
            episode = episode or "1"
            log.policies.setdefault(episode, policy)
            seen[episode] += 1
            if not any(cells[at] for at in sides[1]):
                log.missed[episode] += _whole(missed or "1")
                continue
            log.steps.append(_whole(step) if step else seen[episode] - 1)
            executed, proposed = (_chunk([cells[at] for at in side], horizon) for side in sides)
            _store(log, values, executed, proposed)
        except ValueError as error:
            raise InputError(f"{path}, row {row}, {error}") from None
        log.episodes.append(episode)
        log.seconds.append(number(seconds))
        log.rows.append(row)
    if not log.rows:
        raise InputError(
            f"{path} holds no proposed action: the shadow missed every step. Check that its server answers. "
            "In a session, sealed/ has its errors."
        )
    log.executed, log.proposed = (np.frombuffer(each).reshape(-1, len(log.dimensions)) for each in values)
    if (width := len(log.dimensions)) > MOST_DIMENSIONS:
        log.unread.append(
            f"Only the first {MOST_DIMENSIONS:,} of its {width:,} dimensions were read. "
            "In a chunk of actions, write one list for each."
        )
        log.dimensions = log.dimensions[:MOST_DIMENSIONS]
        log.executed, log.proposed = log.executed[:, :MOST_DIMENSIONS], log.proposed[:, :MOST_DIMENSIONS]
    for each in (log.executed, log.proposed):
        each[~(np.abs(each) <= _LARGEST)] = np.nan
    return log


def _action_columns(table: Table) -> tuple[list[str], list[int], list[int]]:
    """The dimensions' names, which a column of lists lacks, and the columns of each side."""
    whole = [table.find(side, f"{side}_action", f"{side}_actions") for side in _SIDES]
    if whole[0] is not None and whole[1] is not None:
        return [], [whole[0]], [whole[1]]
    found: dict[str, dict[str, int]] = {side: {} for side in _SIDES}
    for at, words in enumerate(key(name).split("_") for name in table.header):
        for side in (side for side in _SIDES if side in (words[0], words[-1]) and len(words) > 1):
            name = "_".join(words[1:] if words[0] == side else words[:-1])
            if found[side].setdefault(name, at) != at:
                raise InputError(f"{table.path} has two columns for {side} {name}. Remove one.")
    executed, proposed = found.values()
    for name in sorted(executed.keys() ^ proposed.keys()):
        raise InputError(f"{table.path} lacks one of executed_{name} and proposed_{name}. Give both.")
    if not executed and table.find("missed") is None:
        raise InputError(
            f"{table.path} has no columns of actions. Name them `executed` and `proposed`, or give a pair "
            "for each dimension, such as `executed_wrist` and `proposed_wrist`."
        )
    return list(executed), list(executed.values()), [proposed[name] for name in executed]


def _whole(text: str) -> int:
    value = number(text)
    if value is None or not 0 <= value < 1e15 or value % 1:
        raise ValueError(f"has {text[:40]!r} where a whole number belongs. Correct it.")
    return int(value)


def _value(text: str) -> float:
    value = number(text)
    if value is None and not _NOT_FINITE.fullmatch(text):
        raise ValueError(f"has {text[:40]!r} where a number belongs. Correct it.")
    return math.nan if value is None else value


def _chunk(cells: list[str], horizon: int | None) -> list[list[float]]:
    if len(cells) > 1 or not cells[0].startswith("["):
        return [list(map(_value, cells))]
    try:
        chunk = np.array(json.loads(cells[0]), float, ndmin=2)
    except (ValueError, TypeError, OverflowError, RecursionError):
        chunk = np.empty(0)
    if chunk.ndim != 2 or not chunk.size:
        raise ValueError(f"has {cells[0][:40]!r}. Write an action as [0.1, 0.2], or a list of such actions.")
    actions: list[list[float]] = chunk[:horizon].tolist()
    return actions


def _store(
    log: ActionLog,
    values: tuple["array[float]", "array[float]"],
    executed: list[list[float]],
    proposed: list[list[float]],
) -> None:
    width = len(log.dimensions) or len(executed[0])
    if not len(executed[0]) == len(proposed[0]) == width:
        raise ValueError(
            f"has {len(executed[0])} executed and {len(proposed[0])} proposed values, not {width} of each. "
            "Both policies must use one action space."
        )
    log.dimensions = log.dimensions or [str(at) for at in range(width)]
    log.lengths.append(len(proposed))
    for at, action in enumerate(proposed):
        values[0].extend(executed[at] if at < len(executed) else [math.nan] * width)
        values[1].extend(action)
