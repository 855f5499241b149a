"""Packing a stretch of CSV whole gives what reading it by rows does."""

from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from cellconsole.errors import InputError
from cellconsole.importers import delimited
from cellconsole.importers.tablefile import read_table

PLAIN = st.sampled_from(["1", "é", " x ", "", '"q"', '""', "a", "b"])
ODD = st.sampled_from([" ", "#", '"1@2"', '"1\n2"', '"a""b"', 'a"b"', '"', ' "q"', '"q" ', "\u00a0", " b"])
ROWS = st.lists(st.lists(PLAIN, min_size=2, max_size=2) | st.lists(PLAIN | ODD, max_size=3), max_size=8)


def read(path):
    try:
        table = read_table(path)
    except InputError as error:
        return str(error)
    rows = list(table)
    assert [cell.strip() for (cells,) in table.columns([1]) for cell in cells] == [
        row.cells[1] for row in rows
    ]
    return rows, table.skipped


@settings(max_examples=300, deadline=None)
@given(
    ROWS, st.sampled_from(",\t|"), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.integers(1, 30)
)
def test_stretches_agree_with_single_rows(tmp_path_factory, rows, separator, end, ended, stretch):
    path = tmp_path_factory.getbasetemp() / "stretches.csv"
    lines = ["a@b", *["1@0"] * 70, *map("@".join, rows)]
    path.write_bytes((end.join(lines) + end * ended).replace("@", separator).encode())
    with patch.object(delimited, "_STRETCH", stretch):
        packed = read(path)
    with patch.object(delimited, "_unquoted", return_value=None):
        assert packed == read(path)
