"""Parquet files, as pyarrow writes them."""

import random
import sys

import pyarrow
import pytest
from pyarrow.parquet import write_table

from cellconsole import api
from cellconsole.util.errors import InputError
from cellconsole.util.tables import grid
from tests.importers.result_files import ANSWERS, analysed, saved, tallies
from tests.importers.test_result_shapes import records


@pytest.fixture
def parquet(tmp_path):

    def write(rows, name="results.parquet", **options):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        write_table(pyarrow.Table.from_pylist(rows), path, **options)
        return path

    return write


@pytest.mark.parametrize("shape", ANSWERS)
def test_every_shape(parquet, shape):
    assert tallies(analysed(parquet(records(shape()), row_group_size=7))) == ANSWERS[shape]


def test_structs_lists_pictures_and_gaps(parquet):
    outcomes = [True, False, None, True]
    rows = [{"policy": "a", "metrics": {"success": won, "why": "x"}, "frame": b"\xff\0"} for won in outcomes]
    assert tallies(analysed(parquet(rows, row_group_size=3))) == {"a": (2, 3)}
    assert tallies(analysed(parquet([{"policy": "a", "success": [True, False, True]}]))) == {"a": (2, 3)}


def test_a_folder_of_parts(parquet, tmp_path):
    for name, won in (("red/0", 0), ("red/1", 1), ("blue/0", 1), ("blue/1", 1)):
        parquet([{"success": won}], f"{name}.parquet")
    assert tallies(api.analyze([tmp_path / "red", tmp_path / "blue"])) == {"red": (1, 2), "blue": (2, 2)}


def test_past_the_limit_of_rows_it_is_refused(parquet, monkeypatch):
    monkeypatch.setattr(grid, "MAX_ROWS", 3)
    assert tallies(analysed(parquet([{"success": 1}] * 3))) == {"results": (3, 3)}
    with pytest.raises(InputError, match="limit of 3 rows"):
        analysed(parquet([{"success": 1}] * 4))


def test_a_damaged_file_gives_a_result_or_a_message(parquet, tmp_path):
    whole, refused = (
        parquet([{"policy": "ab"[at % 2], "success": at % 3 == 0} for at in range(9)]).read_bytes(),
        0,
    )
    for seed in range(150):
        dice, damaged = random.Random(seed), bytearray(whole)
        damaged[dice.randrange(4, len(whole))] = dice.randrange(256)
        try:
            assert analysed(saved(tmp_path, bytes(damaged))).policies
        except InputError:
            refused += 1
    assert refused > 10


def test_without_the_extra_the_message_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"cellconsole\[parquet\]"):
        analysed(saved(tmp_path, b"PAR1\0\0PAR1"))
