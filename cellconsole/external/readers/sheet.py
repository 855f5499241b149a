"""One table while it is read: its columns, and which of its rows still count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellconsole.external.readers import headings, outcomes
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Flags, Labels, Scores, crossed, read_labels, side_by_side
from cellconsole.external.readers.layout import Layout
from cellconsole.external.readers.titles import find_titles
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold, key, number
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

LISTED_ROWS = 1000


@dataclass(frozen=True)
class LeftOut:
    why: str
    count: int
    rows: list[int]  # The first LISTED_ROWS.


class Sheet:
    """The last column of the table's header is headings.TITLE. `name` is its value if no row has a title."""

    def __init__(self, table: Table, layout: Layout, flags: Columns, name: str) -> None:
        self.table, self.layout, self.flags = table, layout, flags
        self.title = len(table.header) - 1
        self.used = {*layout.used, *layout.marks, *layout.where}
        # The first column may hold titles and name totals.
        wanted = {0, *self.used, *layout.number, *layout.batch, *layout.unread} - {self.title}
        self.numbers, self.column = read_labels(table, wanted)
        self.kept: Flags = np.ones(len(self.numbers), np.bool_)
        self.remarks: list[str] = []
        self.cautions: list[str] = []  # Remarks that the verdict repeats.
        self.left_out: list[LeftOut] = []
        if skipped := sorted(table.skipped):
            self.left_out.append(
                LeftOut("title, comment or repeated header", len(skipped), skipped[:LISTED_ROWS])
            )
        titles, title_rows = find_titles(table, layout, self.numbers, self.column)
        self.is_stacked = len(titles.names) > 1
        self.column[self.title] = titles if self.is_stacked else Labels.same(name, len(self.numbers))
        self.leave_out(title_rows, "title")

    def note(self, rows: Flags, why: str) -> None:
        if len(numbers := self.numbers[rows & self.kept]):
            self.left_out.append(LeftOut(why, len(numbers), numbers[:LISTED_ROWS].tolist()))

    def leave_out(self, rows: Flags, why: str) -> None:
        self.note(rows, why)
        self.kept &= ~rows

    def refuse(self, rows: Flags, at: int, problem: str) -> None:
        """Stop at the first of these rows that still counts."""
        if len(bad := np.flatnonzero(rows & self.kept)):
            cell = repr(text[:60]) if (text := self.column[at][bad[0]]) else "the blank"
            where = f"{self.table.path}, row {self.numbers[bad[0]]}"
            raise InputError(f"{where}: {cell} in column {self.table.header[at]!r} {problem}")

    def labels(self, places: Sequence[int], otherwise: str = "") -> Labels:
        if not places:
            return Labels.same(otherwise, len(self.numbers))
        return side_by_side([self.column[at] for at in places])

    @property
    def roles(self) -> dict[str, list[str]]:
        """The headings of the columns that are read, by what they are taken for."""
        layout = self.layout
        roles = {
            "policy": layout.policy,
            "outcome": layout.outcome,
            **{role: [at] for role, at in layout.counts.items()},
            "preference": layout.preference,
            "task": layout.task,
            "condition": layout.condition,
            "pair": layout.pair,
        }
        return {role: [self.table.header[at] for at in places] for role, places in roles.items() if places}

    @property
    def unread(self) -> list[int]:
        """The columns that may tell a policy's rows apart, and of which the user has said nothing."""
        return [at for at in self.layout.unread if at not in self.layout.ignored and self.table.header[at]]

    @property
    def simulated(self) -> bool:
        """Whether a row says `sim`, or is marked in a column called `simulated`."""
        for at in (*self.layout.unread, *self.layout.where, *self.layout.condition):
            values = self.column[at].take(self.kept).names
            is_mark = key(self.table.header[at]) == "simulated"
            if any(
                outcomes.is_simulation(value) or (is_mark and outcomes.score(value) == 1) for value in values
            ):
                return True
        return False

    def leave_out_unwanted(self) -> None:
        """The rows that --where does not keep."""
        for at, wanted in self.layout.where.items():
            column, heading = self.column[at], self.table.header[at]
            if at == self.title and not self.is_stacked:
                continue  # The titles are those of other tables, or of a folder's files.
            kept = np.isin(list(map(fold, column.names)), list(map(fold, wanted)))
            if missing := {*map(fold, wanted)} - {*map(fold, column.names)}:
                raise InputError(
                    f"No row of {self.table.path} has {heading} {min(missing)!r}, only {some(column.names)}. "
                    "Check --where."
                )
            self.leave_out(~kept[column.codes], f"another {heading}")

    def leave_out_invalid(self) -> None:
        second_outcomes = self.layout.outcome[1:] if self.layout.shape == "trials" else []
        for at in (*self.layout.marks, *second_outcomes):
            name = key(self.table.header[at])
            mark = 0.0 if name in headings.VALID else 1.0 if name in headings.INVALID else outcomes.VOID
            marked = self.column[at].values(outcomes.score) == mark
            self.leave_out(marked, f"marked invalid in {self.table.header[at]!r}")

    def leave_out_totals(self) -> None:
        """A total is named as one, and comes once, among other rows of its policy.

        So a task may be called "all", and a total is kept where it is all that is known of a policy.
        """
        layout = self.layout
        places = {0, *layout.policy, *layout.task, *layout.condition, *layout.pair, *layout.batch}
        named = {at: self.column[at].where(outcomes.is_totals) for at in places}
        totals = np.any(list(named.values()), axis=0)
        if not totals.any():
            return
        policy = self.labels(layout.policy[:1]).codes
        labels = {*layout.task, *layout.condition, *(at for at in places if named[at].any())}
        alike = crossed(policy, *(self.column[at].codes for at in labels))
        once = (np.bincount(alike, self.kept)[alike] == 1) | (layout.shape == "counts")
        is_policy = ~self.labels(layout.policy[:1]).where(lambda name: not name or outcomes.is_totals(name))
        alone = is_policy & ~np.isin(policy, policy[~totals]) if layout.policy else totals.all()
        self.leave_out(totals & once & ~alone, "totals")

    def require_policies(self) -> None:
        for at in self.layout.policy:
            self.refuse(self.column[at].blank(), at, "names no policy. Fill it in, on every row.")

    def scores(self, at: int) -> Scores:
        """From 0 to 1, or BLANK or VOID."""
        column, success = self.column[at], self.flags.success
        scores = column.values(lambda cell: outcomes.score(cell, success))
        if (scores == outcomes.UNKNOWN).any():
            example = next((name for name in column.names if outcomes.score(name) == 1), "VALUE")
            figures = column.where(lambda cell: number(cell) is not None)
            self.refuse(
                (scores == outcomes.UNKNOWN) & figures,
                at,
                "is no score from 0 to 1, nor a percentage with its sign. If the row sums up others, "
                "write Total in its first cell. --success VALUE names a figure that means success, "
                "and --outcome another column.",
            )
            self.refuse(
                scores == outcomes.UNKNOWN,
                at,
                f"is not a known outcome. Correct it, or give --success {example} to count every other value "
                "as a failure. --outcome names another column.",
            )
        successes, failures = (column.take(self.kept & (scores == score)).names for score in (1, 0))
        if not success and (letter := outcomes.doubtful_letter(successes)):
            self.refuse(
                column.where(letter.__eq__),
                at,
                f"could be a success or a way of failing, since the column has {_listed(successes)}. "
                "Give --success VALUE once for each value that is a success.",
            )
        if success or not all(map(outcomes.is_plain, successes + failures)):
            self.remarks.append(
                f"In {self.table.header[at]!r}, a success is {_listed(successes)}; "
                f"a failure is {_listed(failures)}."
            )
        return scores


def _listed(values: list[str]) -> str:
    shown = ", ".join(repr(value[:30]) for value in values[:12])
    return shown + " and more" * (len(values) > 12) or "not found"
