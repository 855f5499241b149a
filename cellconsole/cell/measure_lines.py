"""Reading the measurements that a program prints, as in `MEASURE peak_force=31.0 parts_placed=3`."""

import math
import re
from collections.abc import Iterable

from cellconsole.spec.measurements import as_value

# A logger's prefix or a progress bar may come before it.
_MARK = re.compile(r"\bMEASURE\s")
_PAIR = re.compile(r"(?<![^\s,;])(\w+) ?=(?: (?!\w+ ?=))?(\S*)")


def printed_values(lines: Iterable[str]) -> dict[str, float]:
    """The last value that was given for each name, in lower case. What is not a number gives NaN."""
    values = {}
    for line in lines:
        if mark := _MARK.search(line):
            for name, written in _PAIR.findall(line[mark.end() :]):
                value = as_value(written.rstrip(",;"))
                values[name.lower()] = math.nan if value is None else value
    return values
