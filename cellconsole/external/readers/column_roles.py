"""Finding a table's layout. A column gets its role from a flag or from its name."""

from dataclasses import replace

from cellconsole.external.readers import headings
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.headings import called, named_by
from cellconsole.external.readers.layout import FEW_VALUES, Layout
from cellconsole.external.readers.sample import Sample
from cellconsole.external.readers.shape_search import ShapeSearch
from cellconsole.util.errors import InputError
from cellconsole.util.tables.table import Table

_MOST_UNREAD = 20  # Columns that are checked.


def find_layout(table: Table, flags: Columns) -> Layout:
    ignored, sample = named_by(table, "--ignore", flags.ignore), Sample(table)
    where: dict[int, list[str]] = {}
    for column, value in flags.wanted:
        where.setdefault(named_by(table, "--where", [column])[0], []).append(value)
    table = replace(table, header=["" if at in ignored else name for at, name in enumerate(table.header)])
    labels = {
        "task": named_by(table, "--task", [flags.task] if flags.task else [])
        or called(table, headings.TASK)[:1],
        "condition": named_by(table, "--condition", flags.condition) or called(table, headings.CONDITION),
        "pair": named_by(table, "--pair", flags.pair) or called(table, headings.PAIR)[:1],
    }
    layout = ShapeSearch(table, sample, flags, [at for places in labels.values() for at in places]).find()
    task, condition, pair = ([at for at in places if at not in layout.used] for places in labels.values())
    layout.task, layout.condition = ([], task + condition) if layout.tasks else (task, condition)
    if layout.shape == "trials":
        layout.pair = named_by(table, "--pair", flags.pair) or pair
    elif flags.pair and layout.shape == "counts":
        raise InputError(f"{table.path} holds counts, which cannot be paired. Leave out --pair.")
    if flags.trials_per_rate and (layout.shape != "counts" or layout.counts.keys() & {"trials", "failures"}):
        raise InputError(f"{table.path} shows its own number of trials. Leave out --trials.")
    layout.where, layout.ignored = where, ignored
    _place_the_rest(table, sample, layout)
    return layout


def _place_the_rest(table: Table, sample: Sample, layout: Layout) -> None:
    layout.marks = called(table, (*headings.STATUS, *headings.VALID, *headings.INVALID))
    if layout.shape == "counts" or (layout.shape == "trials" and not layout.pair):
        layout.number, layout.batch = called(table, headings.TRIAL_NUMBER)[:1], called(table, headings.BATCH)
    taken = {*layout.used, *layout.marks, *layout.where, *layout.number, *layout.batch}
    rest = (at for at, name in enumerate(table.header) if at not in taken and name != headings.TITLE)
    recurring = [at for at in rest if sample.distinct([at]) <= max(FEW_VALUES, len(sample) / 2)]
    layout.unread = sorted(recurring, key=lambda at: not headings.is_setting(table.header[at]))[:_MOST_UNREAD]
