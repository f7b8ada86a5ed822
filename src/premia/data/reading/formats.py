"""Opening a file as a `Table`, by its extension."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from premia.core.errors import DataError
from premia.data.memory import require_memory
from premia.data.reading import text
from premia.data.reading.table import BATCH_ROWS, FrameTable, Table, listing

Input = Path | pd.DataFrame

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq", ".parq")
_OTHER_BINARY = (".sas7bdat", ".rds", ".rdata", ".pkl", ".pickle", ".feather", ".mat", ".h5")


def open_table(source: Input, encoding: str = "utf-8", sheet: str | None = None) -> Table:
    if isinstance(source, pd.DataFrame):
        return FrameTable("the DataFrame", source)
    suffix = source.suffix.lower()
    if suffix in _PARQUET:
        return ParquetTable(source)
    if suffix == ".dta":
        require_memory(3 * source.stat().st_size, source.name)
        with _reading(source):
            return FrameTable(source.name, pd.read_stata(source))
    if suffix in _WORKBOOKS:
        label, grid = _read_sheet(source, sheet)
        return grid_table(label, grid, text.find_header(grid[:200]))
    if suffix in _OTHER_BINARY:
        raise DataError(f"{source.name}: save it as Parquet, CSV, Stata or Excel, which are read.")
    return text.TextTable(source, encoding)


def read_grid(source: Path) -> text.Grid:
    """Every cell of a small text file or workbook; nothing for any other format."""
    if source.suffix.lower() in (*_PARQUET, *_OTHER_BINARY, ".dta"):
        return []
    if source.suffix.lower() in _WORKBOOKS:
        return _read_sheet(source, None)[1]
    with text.open_text(source) as stream:
        lines = list(stream)
        return text.split(lines, text.find_separator(lines))


def grid_table(label: str, grid: text.Grid, header: int, stop: int | None = None) -> Table:
    """The rows below `grid[header]`, up to `stop`."""
    columns = list(zip_longest(*grid[header:stop], fillvalue=""))
    frame = pd.DataFrame({n: column[1:] for n, column in enumerate(columns)}, dtype="string")
    table = FrameTable(label, frame.set_axis([column[0] for column in columns], axis=1))
    table.first_row = header + 2
    table.decimal_comma = text.uses_decimal_comma(grid[header + 1 : stop], "")
    return table


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self._path = path
        with _reading(path), parquet.ParquetFile(path) as file:
            stored, rows = file.schema_arrow.names, file.metadata.num_rows
        require_memory(100 * rows, f"{path.name}, with {rows:,} rows,")
        super().__init__(path.name, stored)
        self._stored = dict(zip(self.names, stored, strict=True))

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        stored = [self._stored[name] for name in names]
        # A small buffer keeps a huge row group from being read whole.
        with (
            _reading(self._path),
            parquet.ParquetFile(self._path, buffer_size=2**18, pre_buffer=False) as file,
        ):
            for batch in file.iter_batches(BATCH_ROWS, columns=stored):
                yield pa.Table.from_batches([batch]).select(stored)


def _read_sheet(path: Path, sheet: str | None) -> tuple[str, text.Grid]:
    """The named sheet, or else the first that holds a table, with every cell as text."""
    with _reading(path), CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            if sheet is None or name.lower() == sheet.lower():
                cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                grid = [[_cell_text(cell) for cell in row] for row in cells]
                if sum(sum(map(bool, row)) > 1 for row in grid) > 1:
                    return f"{path.name} (sheet {name})", grid
        raise DataError(
            f"{path.name} has no table{f' on a sheet {sheet!r}' if sheet else ''}. "
            f"Its sheets, for data.sheet, are {listing(book.sheet_names)}."
        )


def _cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, struct.error, pa.ArrowException, CalamineError) as error:
        raise DataError(
            f"{path.name} cannot be read as a {path.suffix} file ({error}). Export it again."
        ) from error
