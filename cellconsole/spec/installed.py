"""The drivers that installed packages offer, through their entry points."""

import sys
from functools import lru_cache
from importlib.metadata import EntryPoints, entry_points

_GROUP = "cellconsole.drivers"


def installed_drivers() -> EntryPoints:
    return _found_on(tuple(sys.path))


@lru_cache(1)
def _found_on(path: tuple[str, ...]) -> EntryPoints:
    """The search reads every installed package, so it is repeated only if Python's path has changed."""
    return entry_points(group=_GROUP)
