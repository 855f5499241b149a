"""Comparing stored figures with recomputed ones, in a way that a later release can still pass.

Only what was stored is looked at, numbers may differ in their last digits, and sentences may be reworded.
The release that wrote them is held to more (`verbatim`): the same keys and the same words.
"""

import csv
import json
import math
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from cellconsole.util.sheets import printable

# The keys whose text is a finding. Any other text is wording.
_FINDINGS = frozenset(
    {"a", "b", "name", "policy", "winner", "winners"}
    | {"closed_by", "decision", "halted_by", "left", "screen", "standing", "question", "reason"}
    | {"commitment", "head"}
)
_PROSE = frozenset(
    {"verdict", "notes", "deviations", "entries", "plan", "rubric_asks", "changes", "with_dropped_tasks"}
    # A later release may find doubts that an earlier one did not.
    | {"gate", "doubts", "acceptances"}
)
_LONGEST_FIELD = 2**31 - 1


def _same_number(stored: float, found: float) -> bool:
    return stored == found or (
        abs(stored) < 1e300 and math.isclose(stored, found, rel_tol=1e-6, abs_tol=1e-9)
    )


def _brief(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:80]


def figure_differences(
    stored: object, found: object, path: str, key: str = "", *, verbatim: bool = False
) -> Iterator[str]:
    """`path` says where `stored` lies, for the messages."""
    if isinstance(stored, dict) and isinstance(found, dict):
        for name, value in stored.items():
            if name not in found:
                yield f"{path}.{name} does not follow from the log."
            elif verbatim or name not in _PROSE:
                yield from figure_differences(value, found[name], f"{path}.{name}", name, verbatim=verbatim)
        if verbatim:
            yield from (f"{path}.{name} is missing." for name in found if name not in stored)
    elif isinstance(stored, list | tuple) and isinstance(found, list | tuple):
        if len(stored) != len(found):
            yield f"{path} has {len(stored)} entries, but the log gives {len(found)}."
            return
        for index, (ours, theirs) in enumerate(zip(stored, found, strict=True)):
            yield from figure_differences(ours, theirs, f"{path}[{index}]", key, verbatim=verbatim)
    elif not _agrees(stored, found, verbatim or key in _FINDINGS):
        yield f"{path} is {_brief(stored)}, but the log gives {_brief(found)}."


def _agrees(stored: object, found: object, same_words: bool) -> bool:
    if isinstance(stored, str) and isinstance(found, str):
        return stored == found or not same_words
    if isinstance(stored, int | float) and isinstance(found, int | float):
        return _same_number(stored, found)
    return stored == found


def table_differences(stored: Path, found: Path) -> Iterator[str]:
    csv.field_size_limit(_LONGEST_FIELD)
    with (
        stored.open(encoding="utf-8", errors="replace", newline="") as ours,
        found.open(encoding="utf-8", newline="") as theirs,
    ):
        for number, (row, again) in enumerate(zip_longest(csv.DictReader(ours), csv.DictReader(theirs)), 2):
            if row is None or again is None:
                yield f"{stored.name} has {'fewer' if row is None else 'more'} rows than the log gives."
                return
            for column, cell in row.items():
                if cell != again.get(column) and not _same_cell(cell, again.get(column)):
                    yield (
                        f"{stored.name} row {number}: {column} is {_brief(cell)}, "
                        f"but the log gives {_brief(again.get(column))}."
                    )


def _same_cell(stored: str, found: str | None) -> bool:
    if isinstance(stored, str) and printable(stored) == found:  # Release 0.1.0 kept control characters.
        return True
    try:
        return _same_number(float(stored), float(found or ""))
    except (ValueError, TypeError):
        return False


def as_first_releases_reported(stored: dict[str, Any], report: dict[str, Any]) -> dict[str, Any]:
    """Today's report in the terms of releases 0.1.0 and 0.2.0, if one of them wrote the stored one.

    They called a session blind although its load times showed, and left some parts out of a fleet's report.
    """
    if not isinstance(stored.get("results"), dict) or "gate" in stored["results"]:
        return report
    results = report["results"]
    results["blind"] = not any(deviation["kind"] == "not_blind" for deviation in results["deviations"])
    if report["record"] is None:
        report |= {"grading": None, "earlier_tries": []}
        results |= {"grading": None, "blind_check": None}
        cuts = results["exploratory"]["breakdowns"]
        cuts[:] = [cut for cut in cuts if cut["by"] not in ("shift", "operator")]
        for line in report["lines"]:
            line |= {"scored_twice": None, "discrepancy": None, "over_limit": False}
    return report
