"""Filling a line or an argument with an attempt's values, and matching what comes back."""

import re
from collections.abc import Mapping

from cellconsole.cell.interfaces import Order
from cellconsole.spec.typed import Typed
from cellconsole.spec.wiring import PLACEHOLDER

_PROGRESS = re.compile(r"\d%|\d/\d|[.#=\u2588-\u258f\u2501]{3}")
# A space alone ends no bar, or "1/2 ready" would say that it is ready.
_BAR_END = re.compile(r"(?:[]|]|100%|\.{3}) *|[^\w\s]|\d(?=[^\W\d])")


def values_of(order: Order) -> dict[str, object]:
    return {
        "task": order.task,
        "instruction": order.instruction or order.task,
        **({"attachments": order.attachments} if order.attachments else {}),
        **order.condition,
        **order.start_state,
        "ticket": order.ticket,
        "scene": order.scene,
        "time_limit": order.time_limit,
    }


def fill(template: str, values: Mapping[str, object]) -> str:
    """Braces around anything that is no known name stay as they are."""
    return PLACEHOLDER.sub(lambda found: _written(values.get(found[1], found[0])), template)


def matches(line: str, pattern: str) -> bool:
    """Only * is special. A pattern may hold a ticket, and fnmatch would compile and keep every one."""
    if "*" not in pattern:
        return line == pattern
    first, *between, last = pattern.split("*")
    rest = line[len(first) :]
    for part in filter(None, between):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return line.startswith(first) and rest.endswith(last)


def says(line: str, pattern: str) -> bool:
    """Whether a program's line matches, itself or after a progress bar that was left without its newline."""
    if pattern.partition("*")[0] not in line:
        return False
    bar = _PROGRESS.search(line)
    starts = (end.end() for end in _BAR_END.finditer(line)) if bar else ()
    after_bar = (line[start:] for start in starts if bar and start >= bar.end())
    return matches(line, pattern) or any(matches(rest, pattern) for rest in after_bar)


def starred_part(line: str, pattern: str) -> str:
    """What the pattern's last * stands for, in a line that says it. Empty if it has none."""
    *before, after = pattern.split("*")
    for part in filter(None, before):
        line = line.partition(part)[2]
    return line.removesuffix(after).strip() if before else ""


def _written(value: object) -> str:
    if isinstance(value, Typed) and str(value).replace(".", "").isdecimal():
        return str(value)  # Such as the firmware 1.10.
    # Never with an exponent: to a G-code reader, 1e-05 is two words.
    return f"{value:.9f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
