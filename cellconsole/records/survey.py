"""Holding result files to their limits, before the time is spent on reading them."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from cellconsole.records.grid import MAX_TEXT_MB, TooLarge, too_large
from cellconsole.records.layout import Columns, Layout, find_layout
from cellconsole.records.spellings import is_totals
from cellconsole.records.table import Table
from cellconsole.records.tablefile import previewing, read_start

MAX_TRIALS = 4_000_000
# Counts must be read to be summed, so a file of them is kept to what can be read at once.
MAX_COUNT_ROWS = 50_000
MAX_COUNT_MB = 5
_PLENTY = 10_000  # Policies are counted no further.

# Given the number of policies met so far, and whether they have preferences. It raises TooLarge.
Admit = Callable[[int, bool], None]


def check_trials(path: Path, trials: float) -> None:
    if trials > MAX_TRIALS:
        raise too_large(path, f"{MAX_TRIALS:,} trials in all", "Analyse it in parts.")


def survey(paths: Sequence[Path], columns: Columns, admit: Admit | None) -> list[int]:
    """The most trials that each file can hold, by its lines and first rows. 0 where those do not tell."""
    if len(paths) > 1 and sum(path.stat().st_size for path in paths if path.is_file()) > MAX_TEXT_MB * 1e6:
        raise TooLarge(f"Together, these files are past the limit of {MAX_TEXT_MB} MB. Analyse fewer.")
    sizes = [0] * len(paths)
    for at, path in enumerate(paths):
        with previewing():
            if table := read_start(path):
                layout = find_layout(table, columns)
                sizes[at] = _most_trials(table, layout)
                check_trials(path, sum(sizes))
                check_policies(table, layout, (), admit)
    return sizes


def _most_trials(table: Table, layout: Layout) -> int:
    rows = max(table.lines - table.numbers[0] + 1, 0)
    if layout.shape != "counts":
        return rows * {"trials": 1, "duels": 2, "wide": len(layout.outcome)}[layout.shape]
    if rows > MAX_COUNT_ROWS or table.path.stat().st_size > MAX_COUNT_MB * 1e6:
        limit = f"{MAX_COUNT_ROWS:,} rows and {MAX_COUNT_MB} MB for counts"
        raise too_large(
            table.path, limit, "Keep one row for each policy, task and condition, and no other columns."
        )
    return 0


def check_policies(table: Table, layout: Layout, earlier: Iterable[str], admit: Admit | None) -> None:
    """Each name counts, whatever becomes of its rows. `earlier` are those of other files."""
    if admit is None:
        return
    seen: list[set[str]] = [set() for _ in layout.policy]
    for chunk in table.columns(layout.policy) if layout.policy else ():
        for names, cells in zip(seen, chunk, strict=True):
            names |= {name.casefold() for name in map(str.strip, set(cells)) if name and not is_totals(name)}
        if max(map(len, seen)) > _PLENTY:
            break
    if layout.shape != "duels":
        # Of several likely columns, the policy's is one that varies.
        seen = sorted(seen, key=lambda names: (len(names) < 2, len(names)))[:1]
    known = {name.casefold() for name in (*earlier, *layout.names)}
    admit(len(known.union(*seen)), layout.preference is not None)
