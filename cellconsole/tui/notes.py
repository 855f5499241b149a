"""The note on the attempt under way, which is kept until its score carries it to the log."""

from collections.abc import Sequence
from dataclasses import dataclass, field

MOST_MARKS = 5  # One form at 80x24 has room for this many.


@dataclass
class PendingNote:
    """What the operator has written, and the moments that were marked during the episode."""

    ticket: str
    written: str = ""
    marks: list[float] = field(default_factory=list)  # Seconds into the episode, still without words.
    asked: bool = False  # The form for the marks has opened by itself, which it does once.

    @property
    def moments(self) -> list[str]:
        return [f"At {seconds:.1f} s" for seconds in self.marks]

    @property
    def text(self) -> str | None:
        """A mark is kept even if it was given no words."""
        return "; ".join(filter(None, [self.written, *self.moments])) or None

    def mark(self, seconds: float) -> bool:
        """False if no more fit."""
        if len(self.marks) < MOST_MARKS:
            self.marks = sorted({*self.marks, round(seconds, 1)})
            return True
        return False

    def describe_marks(self, words: Sequence[str]) -> None:
        said = (
            f"{moment}: {text.strip()}" if text.strip() else moment
            for moment, text in zip(self.moments, words, strict=True)
        )
        self.written, self.marks = "; ".join(said), []
