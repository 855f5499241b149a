"""One table while it is read: its columns, and which of its rows still count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Flags, Labels, Scores, crossed, read_labels, side_by_side
from cellconsole.external.readers.layout import Layout, ambiguous, found
from cellconsole.external.readers.question import Question, Reading
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold, key
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

LISTED_ROWS = 1000


@dataclass(frozen=True)
class LeftOut:
    why: str
    count: int
    rows: list[int]  # The first LISTED_ROWS.


class Sheet:
    def __init__(self, table: Table, layout: Layout, flags: Columns) -> None:
        self.table, self.layout, self.flags = table, layout, flags
        self.marks = found(table, (*words.STATUS, *words.VALID, *words.INVALID, "simulated"))
        self.marks = [at for at in self.marks if table.header[at] not in flags.ignore]
        self.used = {*layout.used, *self.marks}
        # The first column may name totals.
        self.numbers, self.column = read_labels(
            table, {0, *self.used, *layout.settings, *layout.world, *layout.numbering}
        )
        self.kept: Flags = np.ones(len(self.numbers), np.bool_)
        self.remarks: list[str] = []
        self.cautions: list[str] = []  # Remarks that the verdict repeats.
        self.left_out: list[LeftOut] = []
        if skipped := sorted(table.skipped):
            self.left_out.append(
                LeftOut("title, comment or repeated header", len(skipped), skipped[:LISTED_ROWS])
            )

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
    def simulated(self) -> bool:
        marks = (at for at in self.marks if key(self.table.header[at]) == "simulated")
        return self.labels(self.layout.world).where(words.is_simulation)[self.kept].any().item() or any(
            key(n) == "simulated" or words.score(n) == 1 for at in marks for n in self.column[at].names
        )

    def leave_out_invalid(self) -> None:
        for at in self.marks:
            if (name := key(self.table.header[at])) != "simulated":
                mark = 0.0 if name in words.VALID else 1.0 if name in words.INVALID else words.VOID
                marked = self.column[at].values(words.score) == mark
                self.leave_out(marked, f"marked invalid in {self.table.header[at]!r}")

    def leave_out_totals(self) -> None:
        layout = self.layout
        totals = np.zeros_like(self.kept)
        policy = self.labels(layout.policy[:1]).codes
        for at in {0, *layout.policy, *layout.task, *layout.condition, *layout.pair}:
            column = self.column[at]
            named = column.where(words.is_totals)
            if layout.shape != "counts":
                # A task may be called "all" or "sum". A row of totals comes once for a policy.
                groups = crossed(column.codes, policy)
                named &= np.bincount(groups)[groups] == 1
            elif at not in layout.policy:
                # Where a policy has no other row, its total is all that is known of it.
                named &= np.isin(policy, policy[~named]) | self.labels(layout.policy[:1]).blank()
            if layout.shape == "counts":
                unsure = named & self.kept & ~column.where(words.is_only_totals)
                self.settle(np.flatnonzero(unsure).tolist(), "are named like sums")
                named &= ~unsure
            totals |= named
        self.leave_out(totals, "totals")

    def settle(self, rows: list[int], doubt: str) -> None:
        """These rows may only sum up others. The flags decide, or else the user is asked."""
        if not rows or self.flags.keep_sums:
            return
        if not self.flags.drop_sums:
            labels = self.labels([*self.layout.task, *self.layout.condition] or [0])
            listed = some([f"row {self.numbers[row]} ({labels[row][:30] or 'no name'})" for row in rows])
            raise Question(
                f"{self.table.path} may have rows that only sum up others. These {doubt}: {listed}.",
                [
                    Reading("The rows that look like sums are trials of their own.", {"keep_sums": True}),
                    Reading("The rows that look like sums are left out.", {"drop_sums": True}),
                ],
            )
        self.leave_out(np.isin(np.arange(len(self.kept)), rows), "the sum of other rows")

    def policy(self, otherwise: str) -> Labels:
        """Of several likely columns, those that never vary say nothing, and the rest must agree."""
        places = self.layout.policy
        if self.flags.policy:  # The columns that the user names make one name together.
            self.require_policies()
            return self.labels(places)
        groups = {at: self.column[at].merged(fold).take(self.kept) for at in places if len(places) > 1}
        varying = [at for at, column in groups.items() if len(column.names) > 1]
        if any(not np.array_equal(groups[at].codes, groups[varying[0]].codes) for at in varying):
            raise ambiguous(self.table, varying, "policy")
        self.layout.policy = (varying or places)[:1]
        self.require_policies()
        return self.labels(self.layout.policy, otherwise)

    def require_policies(self) -> None:
        for at in self.layout.policy:
            self.refuse(self.column[at].blank(), at, "names no policy. Fill it in, on every row.")

    def scores(self, at: int) -> Scores:
        """From 0 to 1, or BLANK or VOID."""
        column, success = self.column[at], self.flags.success
        scores = column.values(lambda cell: words.score(cell, success))
        if (scores == words.UNKNOWN).any():
            example = next((name for name in column.names if words.score(name) == 1), "VALUE")
            self.refuse(
                scores == words.UNKNOWN,
                at,
                "is not a known outcome, nor a score from 0 to 1 or a percentage with its sign. Correct it, "
                f"or give --success {example} to count every other value as a failure. "
                "--outcome names another column.",
            )
        successes, failures = (column.take(self.kept & (scores == each)).names for each in (1, 0))
        if not success and (letter := words.doubtful_letter(successes)):
            self.refuse(
                column.where(letter.__eq__),
                at,
                f"could be a success or a way of failing, since the column has {_listed(successes)}. "
                "Give --success VALUE once for each value that is a success.",
            )
        if success or not all(map(words.is_plain, successes + failures)):
            self.remarks.append(
                f"In {self.table.header[at]!r}, a success is {_listed(successes)}; "
                f"a failure is {_listed(failures)}."
            )
        return scores


def _listed(values: list[str]) -> str:
    shown = ", ".join(repr(value[:30]) for value in values[:12])
    return shown + " and more" * (len(values) > 12) or "not found"
