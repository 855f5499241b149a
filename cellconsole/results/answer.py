"""The shape of a study's whole answer: its results, its doubts, and what the gate makes of them."""

from dataclasses import dataclass, field
from typing import Literal

from cellconsole.results.earlier_tries import EarlierTry
from cellconsole.results.measurements import MeasurementResult
from cellconsole.results.milestones import MilestoneFigures
from cellconsole.results.workload import Workload
from cellconsole.study.coverage import Coverage
from cellconsole.study.doubts import Doubt
from cellconsole.study.shapes import Finding, Grading, Rate, Results
from cellconsole.util.document import Part, Section
from cellconsole.util.jsonable import NOT_IN_JSON
from cellconsole.util.text import count

GateOutcome = Literal["pass", "fail", "no_answer"]
_HEADLINES: dict[GateOutcome, str] = {"pass": "PASS", "fail": "FAIL", "no_answer": "NO ANSWER YET"}


@dataclass(frozen=True, kw_only=True)
class CellFigures:
    """What one cell ran."""

    name: str
    blocks: int
    policies: list[Rate]
    grading: Grading | None
    head: str


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """The p-value of the test that the cells disagree on which of two policies wins more pairs."""

    a: str
    b: str
    p: float


@dataclass(frozen=True, kw_only=True)
class AcceptedDoubts:
    """A named person's acceptance of some kinds of doubt."""

    kinds: list[str]
    by: str
    reason: str
    at: str
    holds: bool  # False once the facts behind all that it covered have changed.


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """Whether one candidate may ship."""

    candidate: str
    result: GateOutcome
    reasons: list[str] = field(default_factory=list)  # Why it fails, or has no answer.
    questions: list[Finding] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def headline_in(self, study: str, *, simulated: bool) -> str:
        subject = f"{self.candidate}, in {study}" if self.candidate else study  # An unread log names nobody.
        text = f"{_HEADLINES[self.result]}: {subject}{' (SIMULATED)' if simulated else ''}"
        accepted = sum(doubt.accepted for doubt in self.doubts)
        return f"{text}, with {count(accepted, 'doubt')} accepted" if accepted else text


@dataclass(frozen=True, kw_only=True)
class StudyResults(Results):
    """The results of a session or a fleet.

    In a fleet, `head` is the SHA-256 of the cells' heads, sorted and joined.
    """

    gate: list[Judgement] = field(default_factory=list)  # One for each candidate.
    acceptances: list[AcceptedDoubts] = field(default_factory=list)
    earlier_tries: list[EarlierTry] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)  # Of each task's listed start states.
    measurements: list[MeasurementResult] = field(default_factory=list)
    workload: Workload | None = None
    load_times_showed: bool = False
    milestones: list[MilestoneFigures] = field(default_factory=list)
    cells: list[CellFigures] = field(default_factory=list)
    disagreements: list[Disagreement] = field(default_factory=list)
    # What its questions add to a document: their sections, and by candidate their part of the page to sign.
    sections: list[Section] = field(default_factory=list, repr=False, metadata=NOT_IN_JSON)
    to_sign: dict[str, list[Part]] = field(default_factory=dict, repr=False, metadata=NOT_IN_JSON)

    def judgement(self, candidate: str) -> Judgement:
        return next(found for found in self.gate if found.candidate == candidate)
