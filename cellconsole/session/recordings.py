"""Where the robot's own software recorded each attempt. It is sealed: a dataset may be one policy's."""

import json
from contextlib import suppress

from cellconsole.session.folder import Folder

_FILE = "datasets.jsonl"


def note_episode(folder: Folder, ticket: str, dataset: str, episode: int) -> None:
    """A full disk must not cost the trial."""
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
