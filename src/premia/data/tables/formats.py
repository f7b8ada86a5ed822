"""Opening a file, a folder of files or a DataFrame as an `InputTable`."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from premia.core.errors import DataError
from premia.data.memory import require_memory
from premia.data.options import FileOptions
from premia.data.tables import text
from premia.data.tables.dates import is_dated
from premia.data.tables.grid import Grid, find_header, grid_table
from premia.data.tables.stacked import stacked
from premia.data.tables.table import FrameTable, InputTable, Types, listing

Input = Path | pd.DataFrame | pl.DataFrame | pl.LazyFrame

FILE_NAME = "file name"  # the column that a folder's table gets
_TEXT = (".csv", ".tsv", ".txt", ".tab", ".zip", *text.OPENERS)
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq", ".parq")
_FEATHER = (".feather", ".arrow", ".ipc")
_STATISTICAL = {".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav"}
_BINARY = (*_PARQUET, *_FEATHER, *_STATISTICAL)
_UNREAD = (".rds", ".rdata", ".pkl", ".pickle", ".mat", ".h5", ".json")
_RESULT_MARKS = ("run.json", ".premia-files.json")  # of a run's folder, and of a comparison's


def open_table(source: Input, options: FileOptions) -> InputTable:
    """The table in `source`, in long form if its columns are pairs of an asset and a field."""
    if isinstance(source, Path):
        table = FolderTable(source, options) if source.is_dir() else _open_file(source, options)
    elif isinstance(source, pd.DataFrame):
        table = _from_pandas("the DataFrame", source)
    else:
        table = FrameTable("the DataFrame", source)
    table = stacked(table)
    if table.repeated:
        name = min(table.repeated)
        raise DataError(f"{table.label} has several columns named {name!r}. Rename or drop one.")
    table.date_format = options.date_format
    return table


def read_grid(source: Input, options: FileOptions) -> Grid:
    """Every cell of a small text file or workbook; nothing for any other source."""
    if not isinstance(source, Path) or source.is_dir() or source.suffix.lower() in _BINARY:
        return []
    if source.suffix.lower() in _WORKBOOKS:
        return _read_sheet(source, options.sheet)[1]
    with _reading(source):
        return text.split(text.read_lines(source, options.encoding))[0]


def _open_file(path: Path, options: FileOptions) -> InputTable:
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise DataError(f"{path.name}: save it as Parquet, CSV, Feather, Stata, SAS or Excel.")
    if suffix in _WORKBOOKS:
        label, grid = _read_sheet(path, options.sheet)
        return grid_table(label, grid, find_header(grid))
    if suffix not in _BINARY:
        return text.TextTable(path, options.encoding)
    with _reading(path):
        if suffix in _PARQUET:
            stored = parquet.read_metadata(path)
            require_memory(100 * stored.num_rows, f"{path.name}, with {stored.num_rows:,} rows,")
            # Only pandas restores its periods, ordered categories and levels of columns.
            own = str(stored.schema.to_arrow_schema().pandas_metadata)
            if not re.search(r"period\[|'ordered': True|'field_name': \"\(", own):
                return FrameTable(path.name, pl.scan_parquet(path, glob=False))
        require_memory(3 * path.stat().st_size, path.name)
        if suffix in _STATISTICAL:
            return _read_statistical(path)
        read = pd.read_parquet if suffix in _PARQUET else pd.read_feather
        return _from_pandas(path.name, read(path))


def _read_statistical(path: Path) -> InputTable:
    import pyreadstat

    try:
        frame, about = getattr(pyreadstat, f"read_{_STATISTICAL[path.suffix.lower()]}")(path)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from error
    for name, form in about.original_variable_types.items():
        if str(form).startswith("%tm"):
            frame[name] = np.datetime64("1960-01") + frame[name].to_numpy(float).astype("m8[M]")
    table = _from_pandas(path.name, frame)
    table.value_labels = about.variable_value_labels
    return table


def _from_pandas(label: str, frame: pd.DataFrame) -> InputTable:
    """An index that means something counts among the columns."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [n for n in levels if not isinstance(n, pd.RangeIndex)]
    levels = [n for n in levels if n.name not in frame.columns.to_flat_index()]
    columns = [*map(pd.Series, levels), *(column for _, column in frame.items())]
    cells = pl.DataFrame([_to_polars(column).alias(str(n)) for n, column in enumerate(columns)])
    table = FrameTable(label, cells, [*(level.name or "" for level in levels), *frame.columns])
    table.headings = [
        [*[""] * len(levels), *map(str, frame.columns.get_level_values(level))]
        for level in range(frame.columns.nlevels)
    ]
    for name, column in zip(table.names, columns, strict=True):
        if _is_graded(column):
            table.value_labels[name] = dict(enumerate(map(str, column.cat.categories)))
    return table


def _is_graded(column: pd.Series) -> bool:
    """Whether the categories have an order and no numbers of their own, as `pd.qcut`'s."""
    kind = column.dtype
    return (
        isinstance(kind, pd.CategoricalDtype)
        and bool(kind.ordered)
        and (kind.categories.dtype.kind == "O" and not isinstance(kind.categories, pd.PeriodIndex))
    )


def _to_polars(column: pd.Series) -> pl.Series:
    if _is_graded(column):
        column = column.cat.codes.where(column.notna())
    elif isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(column.cat.categories.array.take(column.cat.codes, allow_fill=True))
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.end_time.dt.normalize()
    if isinstance(column.dtype, pd.DatetimeTZDtype) and str(column.dt.tz) != "UTC":
        column = column.dt.tz_localize(None)
    if column.dtype.kind in "Oc":
        column = column.astype("string")
    return pl.Series(pa.array(column))


def _read_sheet(path: Path, wanted: Sequence[str]) -> tuple[str, Grid]:
    """The first sheet that is wanted; else the first with a dated table, or with any table."""
    with _reading(path), CalamineWorkbook.from_path(path) as book:
        named = [name for name in book.sheet_names if name.lower() in map(str.lower, wanted)]
        tables = []
        for name in named or book.sheet_names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            grid = [list(map(_cell_text, row)) for row in cells.to_python(skip_empty_area=False)]
            if sum(sum(map(bool, row)) > 1 for row in grid) > 1:
                tables.append((f"{path.name} (sheet {name})", grid))
                head = grid_table(name, grid[:200], find_header(grid)).head
                if any(map(is_dated, head.get_columns()[:3])) and (named or not wanted):
                    return tables[-1]
        if len(tables) == 1 or (tables and not wanted):
            return tables[0]
        where = f" on a sheet {listing(wanted)}" if wanted else ""
        raise DataError(
            f"{path.name} has no table{where}. Its sheets are {listing(book.sheet_names)}; "
            "data.sheet takes one for each workbook."
        )


def _cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pa.ArrowException, CalamineError, csv.Error) as error:
        raise DataError(
            f"{path.name} cannot be read as a {path.suffix} file ({error}). Export it again."
        ) from error


class FolderTable(InputTable):
    """The tables under a folder, end to end. File names and `key=value` folders become columns."""

    def __init__(self, folder: Path, options: FileOptions) -> None:
        self._parts: list[tuple[InputTable, dict[str, str]]] = []
        # The folder may be the working one, with the results of earlier runs under it.
        results = {mark.parent for name in _RESULT_MARKS for mark in folder.glob(f"*/**/{name}")}
        for path in sorted(p for p in folder.rglob("*") if results.isdisjoint(p.parents)):
            inner = path.relative_to(folder)
            skipped = re.search(r"(^|/)([._~]|readme|licen[cs]e)", inner.as_posix(), re.IGNORECASE)
            known = path.suffix.lower() in (*_TEXT, *_WORKBOOKS, *_BINARY)
            if known and not skipped and path.is_file() and path.stat().st_size:
                keys = dict(part.split("=", 1) for part in inner.parent.parts if "=" in part)
                stem = Path(path.stem).stem if path.suffix.lower() in text.OPENERS else path.stem
                self._parts.append((open_table(path, options), keys | {FILE_NAME: stem}))
        if not self._parts:
            raise DataError(f"The folder {folder} holds no CSV, Parquet or other table.")
        names = (name for table, keys in self._parts for name in (*table.names, *keys))
        super().__init__(f"the folder {folder.name}", dict.fromkeys(names))
        self.decimal_comma = self._parts[0][0].decimal_comma
        self.value_labels = self._parts[0][0].value_labels

    def batches(self, names: Sequence[str], types: Types) -> Iterator[pl.DataFrame]:
        """A column that a file lacks is empty in its rows."""
        for table, keys in self._parts:
            own = [name for name in names if name in table.names]
            others = [pl.lit(keys.get(name)).alias(name) for name in names if name not in own]
            for batch in table.batches(own or table.names[:1], types):
                batch = batch.with_columns(others)
                yield batch.select(pl.nth(batch.columns.index(name)) for name in names)

    def fault(self, column: str, row: int, problem: str) -> DataError:
        """Names the file that holds the row."""
        for table, _ in self._parts:
            if row < (length := sum(map(len, table.batches(table.names[:1], {})))):
                break
            row -= length
        return table.fault(column, row, problem)
