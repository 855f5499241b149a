"""How a plan writes a rate, a chance and a time."""

from collections.abc import Iterable, Sequence

from cellconsole.util.document import Table
from cellconsole.util.text import duration


def rate(share: float) -> str:
    return f"{share * 100:.6g}%"


def chance(share: float, digits: int = 0) -> str:
    """A chance as a percentage. It is never rounded to 0% or 100%."""
    least = 0.01 / 10**digits
    if share < least:
        return f"<{least:.{digits}%}"
    return f">{1 - least:.{digits}%}" if share > 1 - least else f"{share:.{digits}%}"


def floor_time(minutes: float) -> str:
    return f"{minutes / 60:,.0f} h" if minutes >= 6000 else duration(minutes * 60)


def figure_table(head: Sequence[str], rows: Iterable[Sequence[str]], columns: int | None = None) -> Table:
    """A table of figures, cut to its first `columns`."""
    return Table(head[:columns], "r" * len(head[:columns]), [row[:columns] for row in rows])
