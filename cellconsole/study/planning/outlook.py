"""What one question expects of a study, before the first trial."""

from dataclasses import dataclass, field
from typing import Any, Literal

from cellconsole.util.document import Section

TRIALS_KEY = "trials_per_task_per_condition"
DEFAULT_RATES = (0.5, 0.7)
Rates = tuple[float, ...]  # Two, the baseline's first. A race has one for each policy.


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """How a question is likely to come out."""

    question: str
    assuming: str
    chance: float  # The chance that the candidate passes it.
    mean_blocks: float
    hours: float = 0.0
    warning: str | None = None


@dataclass(frozen=True)
class Chance:
    """The chance of something at a true rate: in one scenario, and over all that the session has."""

    rate: float
    one_scenario: float
    session: float


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """A question's part of a plan."""

    outlook: Outlook | None = None  # None where it cannot pass a candidate.
    figures: dict[str, Any] = field(default_factory=dict)  # Fields of `StudyPlan`, for the JSON.
    sections: list[Section] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Whether the plan shows what a count of successes can tell: of one policy alone, or of two compared.
    precision: Literal["alone", "compared"] | None = None
    blinding: str | None = None  # In place of the usual words on a blinded display.
