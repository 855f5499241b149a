"""What a check found: what holds, what does not, and what it could not look at."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

_MOST_LISTED = 50


@dataclass
class Findings:
    """What `verify` found. It is true, as `ok` and `passed` are, only if there is no problem."""

    confirmed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    head: str | None = None
    simulated: bool = False
    verdict: list[str] = field(default_factory=list)  # Of an archive, recomputed from its log.
    gate: list[str] = field(default_factory=list)  # What this release's gate says of each of its candidates.

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def passed(self) -> bool:
        return self.ok

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """The JSON lists the confirmed claims under `passed`."""
        found = asdict(self)
        return {"ok": self.ok, "passed": found.pop("confirmed"), **found}

    def check(self, claim: str, problems: list[str]) -> None:
        self.problems += problems
        if not problems:
            self.confirmed.append(claim)

    def lines(self) -> list[str]:
        more = len(self.problems) - _MOST_LISTED
        return [
            *(["SIMULATED"] if self.simulated else []),
            *(f"ok      {each}" for each in self.confirmed),
            *(f"skipped {each}" for each in self.not_checked),
            *(f"FAILED  {each}" for each in self.problems[:_MOST_LISTED]),
            *([f"FAILED  {more} more; --json lists them all"] if more > 0 else []),
            *(
                ["", "The verdict, recomputed from the log:", *self.gate, *self.verdict, ""]
                if self.verdict
                else []
            ),
            *([f"Head: {self.head}"] if self.head else []),
            "Verified." if self.ok else "Not verified.",
        ]


@contextmanager
def recomputing(found: Findings) -> Iterator[None]:
    """A rebuilt log can have a sound chain, and events that no console writes."""
    try:
        yield
    except (LookupError, ValueError, ArithmeticError) as error:
        found.problems.append(
            f"The events in events.jsonl do not fit the frozen protocol ({type(error).__name__}), "
            "so no figure follows from them. Restore the log from a copy."
        )
