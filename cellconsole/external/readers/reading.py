"""The account of how a file was read."""

from dataclasses import dataclass

from cellconsole.external.readers.shapes import Unfolded
from cellconsole.external.readers.sheet import LeftOut, Sheet
from cellconsole.util.tables.cells import fold
from cellconsole.util.text import count, some

SHAPES = {
    "trials": "one row per trial",
    "wide": "one column per policy",
    "counts": "counts",
    "duels": "two policies on each row",
}


@dataclass(frozen=True, kw_only=True)
class ReadingAccount:
    file: str
    form: str
    shape: str
    trials: int
    simulated: bool
    columns: dict[str, list[str]]  # By what they were taken for.
    unused_columns: list[str]
    left_out: list[LeftOut]
    remarks: list[str]
    cautions: list[str]  # Sentences, on a doubt that bears on the verdict.
    unread: list[str]  # Sentences, on what was past a limit.

    def lines(self) -> list[str]:
        roles = "; ".join(
            f"{role} from {some(list(map(repr, names)))}" for role, names in self.columns.items()
        )
        lines = [f"{self.file}: {self.form}, {SHAPES[self.shape]}, {count(self.trials, 'trial')}."]
        lines.append(f"Took {roles}.")
        if self.unused_columns:
            lines.append(f"Columns not read: {some(self.unused_columns)}.")
        lines += [*self.unread, *self.cautions, *self.remarks]
        for left in self.left_out:
            rows = some(list(map(str, left.rows)), left.count)
            lines.append(f"Left out ({left.why}): {'row' if left.count == 1 else 'rows'} {rows}.")
        return lines if self.left_out else [*lines, "No row was left out."]


def describe(sheet: Sheet, found: Unfolded) -> ReadingAccount:
    table, layout = sheet.table, sheet.layout
    remarks = list(sheet.remarks)
    names = found.policy.names
    if not layout.policy and not layout.names:
        remarks.append(f"It has no policy column, so it is one policy, {names[0]}. --policy names a column.")
    if len({fold(name) for name in names}) < len(names):
        remarks.append("Policy names that differ only in letter case or Unicode form were taken as one.")
    return ReadingAccount(
        file=str(table.path),
        form=table.form,
        shape=layout.shape,
        trials=int(found.repeats.sum()),
        simulated=sheet.simulated,
        columns=sheet.roles,
        unused_columns=[
            name for at, name in enumerate(table.header[: sheet.title]) if name and at not in sheet.used
        ],
        left_out=sheet.left_out,
        remarks=remarks,
        cautions=sheet.cautions,
        unread=table.unread,
    )
