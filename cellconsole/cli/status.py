"""The work of `cellconsole status`."""

import json
import shutil
import time
from pathlib import Path

from cellconsole.results.status_text import status_lines
from cellconsole.session.folder import find_session
from cellconsole.session.status import HEARTBEAT, Status, age, read_status
from cellconsole.util.errors import CheckError
from cellconsole.util.text import inert


def show_status(session: Path | None, *, wait: bool, as_json: bool) -> None:
    folder = find_session(session)
    seen = read_status(folder)
    while wait and _undecided(seen):
        # Once the clock has been set, a live console looks dead until its next heartbeat.
        doubted = seen["console"] == "dead"
        time.sleep(1.5 * HEARTBEAT if doubted else 0.5)
        seen = read_status(folder)
        if doubted and seen["console"] == "dead":
            break
    if as_json:
        print(json.dumps({**seen, "age": round(age(seen), 1)}, indent=2))
    else:
        print("\n".join(map(inert, status_lines(seen, min(shutil.get_terminal_size().columns, 120)))))
    if wait and _undecided(seen):
        raise CheckError("The console died before a decision. Resume the session with `cellconsole run`.")


def _undecided(seen: Status) -> bool:
    """A canary's rollback is its decision, though the jobs go on."""
    return seen["decision"] == "continue" and not (seen["canary"] and seen["canary"]["rollback"])
