"""Where a shadow's log is, and the limits that it is held to."""

from collections.abc import Sequence
from pathlib import Path

from cellconsole.cell.shadow_log_format import SHADOW_LOG
from cellconsole.external.shadow.divergence import Limits
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.folder import Folder, find_session
from cellconsole.session.store import Session
from cellconsole.spec.model import nearest
from cellconsole.spec.yamlfile import Document, Source
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key, number

_EVERY = "all"


def find_log(path: Path | None) -> tuple[Path, bool]:
    """The log, and whether its session was simulated. A blind session's log stays shut by either path."""
    if path is None or path.is_dir():
        folder = find_session(path)
        path = folder.sealed / SHADOW_LOG
    else:
        folder = Folder(path.resolve().parent.parent)
        if path.resolve().parent != folder.sealed or not folder.holds_session:
            return path, False
    session = Session(folder)
    if not path.exists():
        raise InputError(f"{path} does not exist. To have it written, set `openpi.shadow` in the cell file.")
    if len(session.protocol.policies) > 1 and not is_unblinded(session):
        raise InputError(
            f"{folder.path} is still blind, and divergence by episode would tell which policy ran. "
            "`cellconsole unblind DIR --by NAME --reason TEXT` opens it, and is logged."
        )
    return path, session.state.simulated


def read_limits(file: Path | None, flags: Sequence[str], dimensions: Sequence[str]) -> Limits:
    """A flag replaces the file's entry, and a named dimension's limits replace those for all."""
    written: list[tuple[str, str, list[str]]] = []
    if file:
        data = Document.parse(Source.read(file)).data
        if not isinstance(data, dict):
            raise InputError(
                f"{file} is not a list of limits. Write each on a line, such as `wrist: [-1, 1]`."
            )
        for name, ends in data.items():
            written.append(
                (f"{file}, {name}", str(name), [*map(str, ends)] if isinstance(ends, list) else [])
            )
    for flag in flags:
        name, _, span = flag.rpartition("=")
        written.append((f"--limit {flag[:60]}", name or _EVERY, span.split(":")))
    limits: Limits = {}
    for where, name, texts in written:
        low, high = map(number, texts) if len(texts) == 2 else (None, None)
        if low is None or high is None or low > high:
            form = "--limit wrist=-1:1, or in a file `wrist: [-1, 1]`"
            raise InputError(f"{where}: give the lowest and then the highest value, such as {form}.")
        if key(name) not in (*dimensions, _EVERY):
            raise InputError(
                f"{where}: the log has no such dimension. {nearest(name, [*dimensions, _EVERY])}"
            )
        limits[key(name)] = low, high
    return {name: ends for name in dimensions if (ends := limits.get(name, limits.get(_EVERY)))}
