"""The keywords by which `analyze` and `screen` are told how to read result files."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypedDict

from cellconsole.external.readers.flags import Columns

Names = str | Sequence[str]


class ReadingKeywords(TypedDict, total=False):
    policy: str | None
    outcome: Names
    pair: Names
    task: str | None
    condition: Names
    success: Names
    ignore: Names
    where: Names
    sheet: Names | None
    encoding: str | None
    blank: str | None
    keep_sums: bool
    drop_sums: bool
    repeats: str | None
    scenarios: str | None
    spellings: str | None
    path_part: int | None


def as_columns(keywords: ReadingKeywords, trials_per_rate: int | None) -> Columns:
    """Where a flag may be repeated, its keyword takes one name or several."""
    repeatable = {field.name for field in fields(Columns) if field.default == ()}
    given: dict[str, Any] = dict(keywords)
    given |= {name: listed(given[name] or ()) for name in repeatable & given.keys()}
    return Columns(**given, trials_per_rate=trials_per_rate)


def listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
