"""Which dataset and episode the robot's own software recorded for each attempt.

The list is in `sealed/`, because a dataset's name may reveal the policy.
"""

import json
from contextlib import suppress

from cellconsole.session.folder import Folder

_FILE = "datasets.jsonl"


def note_episode(folder: Folder, ticket: str, dataset: str, episode: int) -> None:
    """Add an attempt's dataset and episode to the list.

    A failed write is ignored, so the trial is not lost.
    """
    with suppress(OSError), (folder.sealed / _FILE).open("a", encoding="utf-8") as file:
        file.write("\n" + json.dumps([ticket, dataset, episode]))


def recorded_episodes(folder: Folder) -> dict[str, tuple[str, int]]:
    found = {}
    with suppress(OSError):
        for line in (folder.sealed / _FILE).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A crash can cut a line short.
                ticket, dataset, episode = json.loads(line)
                found[ticket] = dataset, episode
    return found
