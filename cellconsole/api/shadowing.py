"""What a shadow policy would have done, beside what was done."""

from collections.abc import Sequence
from dataclasses import dataclass

from cellconsole.api.arguments import AnyPath
from cellconsole.external.readers.actions import read_actions
from cellconsole.external.shadow.divergence import Divergence, diverge
from cellconsole.external.shadow.inputs import find_log, read_limits
from cellconsole.external.shadow.wording import verdict
from cellconsole.session.folder import given_path
from cellconsole.util.errors import InputError
from cellconsole.util.jsonable import Jsonable


@dataclass(frozen=True, kw_only=True)
class Shadowed(Divergence, Jsonable):
    """How far a shadow policy's actions lay from those executed, with the verdict's paragraphs."""

    verdict: list[str]


def shadow(
    log: AnyPath | None = None,
    *,
    limit: str | Sequence[str] = (),
    limits: AnyPath | None = None,
    horizon: int | None = None,
    worst: int = 5,
    encoding: str | None = None,
) -> Shadowed:
    """Compare actions from a log or a session, by default the newest. A `limit` is `NAME=LOW:HIGH`."""
    if worst < 0 or (horizon is not None and horizon < 1):
        raise InputError("--horizon must be 1 or more, and --worst 0 or more.")
    path, simulated = find_log(None if log is None else given_path(log))
    actions = read_actions(path, horizon, encoding)
    file, flags = None if limits is None else given_path(limits), [limit] if isinstance(limit, str) else limit
    found = diverge(actions, read_limits(file, flags, actions.dimensions), worst, simulated=simulated)
    return Shadowed(**vars(found), verdict=list(verdict(found)))
