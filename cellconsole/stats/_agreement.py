"""Agreement between two graders."""

from collections.abc import Iterable

from cellconsole.stats._checks import whole


def cohen_kappa(table: Iterable[Iterable[int]]) -> float | None:
    """Cohen's kappa from a square table of counts: one grader's scores by row, the other's by column.

    None where it is undefined: with no counts, or when both graders only ever gave one and the same score.
    """
    try:
        rows = [[whole("each count", entry) for entry in row] for row in table]
    except TypeError:
        raise ValueError("table must be rows of counts") from None
    if any(len(row) != len(rows) for row in rows):
        raise ValueError("table must be square")
    total = sum(map(sum, rows))
    agreed = sum(row[index] for index, row in enumerate(rows))
    by_chance = sum(sum(row) * sum(other[index] for other in rows) for index, row in enumerate(rows))
    if by_chance == total * total:
        return None
    return (total * agreed - by_chance) / (total * total - by_chance)
