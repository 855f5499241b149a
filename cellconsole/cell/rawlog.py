"""The log of devices' own words. It lies in `sealed/`, because they can name a policy."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cellconsole.util.passwords import redact

_log = logging.getLogger("cellconsole.devices")

# These lines can name a policy, so they must not reach the log of a program that uses the API.
logging.getLogger("cellconsole").propagate = False


class RawFile:
    """A line that repeats is written once, so a device that is down for a night fills no disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._latest: dict[str, str] = {}

    def __call__(self, line: str) -> None:
        device = line.partition(":")[0][:40]
        if self._latest.get(device) != line:
            self._latest[device] = line
            _log.info("%s", redact(line))
            with suppress(OSError), self._path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{datetime.now(UTC).isoformat(timespec='milliseconds')} {redact(line)}\n")
