"""The tries that came before a retest. A pass on the third must not read as a first."""

import json
from dataclasses import dataclass
from pathlib import Path

from cellconsole.errors import InputError
from cellconsole.results.unblinded import unblinded_results
from cellconsole.session.folder import find_session
from cellconsole.session.store import Session
from cellconsole.study.live import LiveStudy
from cellconsole.study.wording.verdicts import acceptance_line

EARLIER_FILE = "earlier-tries.json"


@dataclass(frozen=True)
class EarlierTry:
    name: str
    session: str
    began: str
    head: str
    simulated: bool
    scenarios: list[str]  # One finding for each policy and scenario.


def stored_tries(session: Session) -> list[EarlierTry]:
    path = session.attachment(EARLIER_FILE)
    return [EarlierTry(**each) for each in json.loads(path.read_bytes())["tries"]] if path else []


def earlier_tries(path: Path) -> list[EarlierTry]:
    """That session and all those that it retested, oldest first."""
    session = Session(find_session(path))
    results = unblinded_results(LiveStudy(session))
    if results.decision == "continue" or not results.acceptance:
        raise InputError(
            f"`retest_of` names {path}, which is no acceptance that has ended. Finish it, or close it first."
        )
    lines = [f"{line.policy}, {line.scenario}: {acceptance_line(line)}" for line in results.acceptance]
    started = session.started
    last = EarlierTry(
        results.name, started.session, f"{started.at:%Y-%m-%d}", session.log.head, results.simulated, lines
    )
    return [*stored_tries(session), last]
