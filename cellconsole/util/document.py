"""A document: what a result says, as typed parts. `cellconsole.pages` renders it as text, Markdown or HTML.

Every string in it is plain text, which the renderers escape. A part's type and tone tell a renderer how to
show it, so no code has to look inside a sentence.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "bad", "soft"]
Mark = Literal["none", "passed", "failed", "caution", "accepted"]


@dataclass(frozen=True)
class Claim:
    """A finding. `text` is the sentence that people quote, so it names whatever weighs against it."""

    text: str
    grounds: str = ""
    caveat: str = ""  # What it does not show.

    def __str__(self) -> str:
        return " ".join(filter(None, (self.text, self.grounds, self.caveat)))


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Heading:
    """A heading inside a section."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Point:
    """One item of a list."""

    text: str
    mark: Mark = "none"


@dataclass(frozen=True)
class Points:
    items: Sequence[Point]


@dataclass(frozen=True)
class Group:
    """A row that names the rows below it, in a table or an interval chart."""

    label: str


@dataclass(frozen=True)
class Entry:
    """An entry of a table that needs more than a string: a tone, or a note in small print."""

    text: str
    note: str = ""
    tone: Tone = "plain"

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.note else self.text


@dataclass(frozen=True)
class Table:
    """`align` has a letter for each column: `l` for words, and `r` for figures."""

    head: Sequence[str]
    align: str
    rows: Sequence[Sequence[str | Entry] | Group]
    anchor: str = ""


@dataclass(frozen=True)
class Facts:
    """Labelled values, one to a line."""

    rows: Sequence[tuple[str, str]]
    anchor: str = ""


@dataclass(frozen=True)
class Verbatim:
    """Text that keeps its lines and spaces: a command, a hash or a frozen file."""

    text: str


@dataclass(frozen=True)
class Link:
    text: str
    address: str


@dataclass(frozen=True)
class Signatures:
    """Room for each party to sign."""

    parties: Sequence[str]


@dataclass(frozen=True)
class IntervalRow:
    """An estimate and its interval, with the figures that stand beside the drawing."""

    label: str
    estimate: float | None  # None where there were no trials.
    interval: tuple[float, float]
    figures: Sequence[str | Entry]
    series: int = 0  # Chooses the colour.
    threshold: float | None = None
    bound: float | None = None  # The end that a pass rule holds against the threshold.


@dataclass(frozen=True)
class IntervalChart:
    """A table with a drawing in each row. `head` names the labels' column, and then each of the figures'."""

    head: Sequence[str]
    rows: Sequence[IntervalRow | Group]
    scale: Literal["rate", "difference"] = "rate"  # From 0 to 100%, or from -100 to +100 points.
    anchor: str = ""

    def as_table(self) -> Table:
        """Its labels and figures, without the drawing."""
        rows = [row if isinstance(row, Group) else [row.label, *row.figures] for row in self.rows]
        return Table(self.head, "l" + "r" * (len(self.head) - 1), rows, self.anchor)


@dataclass(frozen=True)
class Curve:
    points: Sequence[tuple[float, float]]
    style: Literal["lead", "sparse_lead", "boundary", "series", "tail"]
    label: str = ""


@dataclass(frozen=True)
class LineChart:
    """Curves over one axis. Only HTML draws it, so it must add no finding of its own."""

    curves: Sequence[Curve]
    across: str
    # From 0 to 100%, a count on either side of 0, or shares on a logarithmic scale. The first two are drawn
    # over an axis that starts at 0.
    scale: Literal["rate", "lead", "tail"]
    caption: str
    sides: tuple[str, str] | None = None  # What lies above 0, and what below.
    limit: float | None = None  # Where a tail's chart has an upright line.


Statement = Claim | Paragraph
Part = Statement | Heading | Points | Table | Facts | Verbatim | Link | Signatures | IntervalChart | LineChart


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]
    detail: bool = False  # Left out of the short form.
    tone: Tone = "plain"  # Of its title.
    style: Literal["plain", "boxed", "own_page"] = "plain"
    anchor: str = ""


@dataclass(frozen=True)
class Document:
    """The title, the kicker and the margins belong to a page. Text and Markdown begin with the sections."""

    sections: Sequence[Section]
    title: str = ""
    kicker: str = ""
    opening: Sequence[Part] = ()
    top_margin: str = ""  # Both are printed on every sheet.
    bottom_margin: str = ""

    def short(self) -> "Document":
        return Document([section for section in self.sections if not section.detail], self.title)


def sections(*given: Section) -> list[Section]:
    """Those that have anything in them."""
    return [section for section in given if section.parts]


def paragraphs(texts: Iterable[str], tone: Tone = "plain") -> list[Paragraph]:
    """One for each text that is not empty."""
    return [Paragraph(text, tone) for text in texts if text]


def weighed(finding: str, objections: Sequence[str], *grounds: str, caveat: str = "") -> Claim:
    """A claim whose first sentence ends with its objections: "A wins, but ..., and ..."."""
    against = f", but {', and '.join(objections)}" if objections else ""
    return Claim(f"{finding}{against}.", " ".join(filter(None, grounds)), caveat)
