"""Which episode of a LeRobot dataset a program is about to record."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def dataset_of(arguments: Sequence[str], flag: str | None, folder: Path) -> str | None:
    """The dataset that a program which runs in `folder` is told to write."""
    named = (each.removeprefix(f"{flag}=") for each in arguments if each.startswith(f"{flag}="))
    return next((str((folder / each).resolve()) for each in named if flag), None)


def episodes_in(dataset: str | None) -> int:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads(Path(str(dataset), "meta", "info.json").read_bytes())["total_episodes"])
    return 0
