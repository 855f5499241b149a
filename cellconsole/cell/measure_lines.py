"""Reading the measurements that a program prints, as in `MEASURE peak_force=31.0 parts_placed=3`."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress

from cellconsole.cell.interfaces import Order
from cellconsole.spec.measurements import as_value
from cellconsole.util.files import replacing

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


class PrintedValues:
    """The values that a program has printed during one episode.

    The last of each name counts, unless an earlier one was further past a limit. A value past its limit goes
    to the disk at once, where the next console finds it if this one crashes.
    """

    def __init__(self, order: Order) -> None:
        self._declared = {measurement.name.lower(): measurement for measurement in order._measurements}
        self._file = order._values_file
        self._saved: dict[str, float] = {}
        self.values: dict[str, float] = {}

    def hear(self, lines: Iterable[str]) -> None:
        for line in lines:
            for name, value in printed_values([line]).items():
                if measurement := self._declared.get(name):
                    standing = measurement.standing(self.values.pop(name, None), as_value(value))
                    if standing is not None:
                        self.values[name] = standing
        past = {
            name: value for name, value in self.values.items() if self._declared[name].is_past_limit(value)
        }
        if self._file and past != self._saved:
            self._saved = past
            with suppress(OSError):  # A full disk must not cost the trial.
                self._file.parent.mkdir(mode=0o700, exist_ok=True)
                with replacing(self._file) as draft:
                    draft.write_text(json.dumps({"values": past}), "utf-8")
