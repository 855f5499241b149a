"""The tries that came before a retest, as they are frozen with its protocol."""

import json
from dataclasses import dataclass, field

from cellconsole.session.store import Session

EARLIER_FILE = "earlier-tries.json"
_MOST_TOLD = 4


@dataclass(frozen=True)
class EarlierTry:
    name: str
    session: str
    began: str
    head: str
    simulated: bool
    scenarios: list[str]  # One finding for each policy and scenario.
    changed: list[str] = field(default_factory=list)  # In the terms of the retest that followed.

    def summary(self) -> str:
        """How it came out, and how the terms changed after it."""
        more = len(self.scenarios) - _MOST_TOLD
        text = "; ".join(self.scenarios[:_MOST_TOLD]) + (f"; and {more:,} more." if more > 0 else ".")
        text += " It was SIMULATED." if self.simulated else ""
        return f"{text} The terms changed after it: {' '.join(self.changed)}" if self.changed else text


def parse_tries(content: bytes | None) -> list[EarlierTry]:
    return [EarlierTry(**stored) for stored in json.loads(content)["tries"]] if content else []


def stored_tries(session: Session) -> list[EarlierTry]:
    path = session.attachment(EARLIER_FILE)
    return parse_tries(path.read_bytes() if path else None)
