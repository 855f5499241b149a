"""A table from a Parquet file. It needs the extra `parquet`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from cellconsole.util.errors import InputError, needs_extra
from cellconsole.util.tables import grid
from cellconsole.util.tables.cells import cell_text
from cellconsole.util.tables.grid import Row, too_large
from cellconsole.util.tables.table import Table

_MOST_VALUES = 40_000_000
_AT_ONCE = 4096  # Rows that are turned into text.


def parquet_table(path: Path, content: bytes) -> Table:
    """The keys of a struct are joined with dots, as in JSON."""
    with needs_extra("parquet"):
        import pyarrow
        import pyarrow.parquet

    with _reading(path):
        about = pyarrow.parquet.read_metadata(pyarrow.BufferReader(content))
        _check_limits(path, about)
        # As dictionaries, any number of rows may share one long text.
        texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content), read_dictionary=texts)
        data = pyarrow.Table.from_batches(list(file.iter_batches(about.num_rows or 1)), file.schema_arrow)
        while any(map(pyarrow.types.is_struct, data.schema.types)):
            data = data.flatten()
        header = list(map(cell_text, data.column_names))

    def rows() -> Iterator[Row]:
        with _reading(path):
            columns = (chain.from_iterable(map(_texts, column.chunks)) for column in data.columns)
            for number, cells in enumerate(zip(*columns, strict=True), 1):
                if any(cells):
                    yield Row(number, list(cells))

    return Table(path, "Parquet", header, rows, data.num_rows)


def _check_limits(path: Path, about: Any) -> None:
    """From the file's footer, before any value is unpacked."""
    if about.num_rows > grid.MAX_ROWS:
        raise too_large(path, f"{grid.MAX_ROWS:,} rows")
    if about.num_columns > grid.MAX_COLUMNS:
        raise too_large(path, f"{grid.MAX_COLUMNS:,} columns", "Remove those that are not needed.")
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    values = sum(group.column(at).num_values for group in groups for at in range(about.num_columns))
    if values > _MOST_VALUES or sum(group.total_byte_size for group in groups) > grid.MAX_TEXT_MB * 1e6:
        limit = f"{_MOST_VALUES:,} values and {grid.MAX_TEXT_MB} MB unpacked for Parquet"
        raise too_large(path, limit, "Remove the columns that are not needed.")


def _texts(values: Any) -> Iterator[str]:
    names = None
    if hasattr(values, "dictionary"):
        names, values = list(map(_text, values.dictionary.to_pylist())), values.indices
    for start in range(0, len(values), _AT_ONCE):
        part = values.slice(start, _AT_ONCE).to_pylist()
        yield from map(_text, part) if names is None else ("" if at is None else names[at] for at in part)


def _text(value: object) -> str:
    """Bytes, such as a picture's, are no cell's text."""
    if isinstance(value, list):
        return json.dumps(value, default=str)
    return "" if isinstance(value, bytes) else cell_text(value)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is not a readable Parquet file. Write it again, or save it as CSV."
        ) from error
