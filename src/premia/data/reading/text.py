"""Delimited text: finding the separator, the header and the decimal mark, then streaming it."""

import bz2
import csv
import gzip
import io
import lzma
import re
import statistics
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from premia.core.errors import DataError
from premia.data.reading.table import Table, listing

Grid = list[list[str]]

_HEAD_LINES = 200
_BLOCK_CHARACTERS = 2**23
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNREADABLE = (OSError, EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile)
_DATE_OR_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?|\d+[-/.]\d+([-/.]\d+.*)?", re.I)
# Numbers that can be read in one way only: 1,234 and 1.234 are in neither.
_POINT = re.compile(r"[-+]?(0?\.\d+|\d{4,}\.\d+|\d+,[\d,]+\.\d+|\d+\.(\d\d?|\d{4,}))")
_COMMA = re.compile(r"[-+]?(0?,\d+|\d{4,},\d+|\d+\.[\d.]+,\d+|\d+,(\d\d?|\d{4,}))")


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """A text file, which may be compressed or the only file in a zip archive."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with ExitStack() as stack:
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                raw = archive.open(_only_member(archive, path))
            else:
                raw = _OPENERS.get(path.suffix.lower(), open)(path, "rb")
            yield stack.enter_context(io.TextIOWrapper(raw, codec))
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not {encoding} text ({error}). Save it as UTF-8, or give data.path's "
            "encoding, as in data.encoding=cp1252 or utf-16."
        ) from error
    except _UNREADABLE as error:
        raise DataError(f"{path.name} cannot be read ({error}). Export it again.") from error


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    members = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX|(^|/)\.", n)]
    tables = [n for n in members if n.lower().endswith((".csv", ".tsv"))] or members
    if len(tables) != 1:
        raise DataError(
            f"{path.name} must hold one table, but holds [{listing(members)}]. Unzip it."
        )
    return tables[0]


def split(lines: Sequence[str], separator: str) -> Grid:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def find_separator(lines: Sequence[str]) -> str:
    """The one that gives most columns. A comma loses ties, since it may be the decimal mark."""
    filled = [line for line in lines[:_HEAD_LINES] if line.strip()] or [""]
    return max("\t;|,", key=lambda mark: statistics.median_high(map(len, split(filled, mark))))


def find_header(head: Grid) -> int:
    """The last row of names at or above the first of the fullest rows: titles are narrower."""
    filled = [[cell for cell in row if cell] for row in head]
    fullest = max(range(len(head)), key=lambda row: len(filled[row]))
    for row in range(fullest, -1, -1):
        cells = filled[row]
        if len(cells) > 1 or (cells and len(filled[fullest]) <= 2):
            is_data = cells[0].isdigit() or any(map(_DATE_OR_FRACTION.fullmatch, cells))
            if not is_data:
                return row
    # The names are numbers, as are the identifiers that head a wide table.
    return next(row for row, cells in enumerate(filled) if len(cells) >= len(filled[fullest]) - 1)


def uses_decimal_comma(rows: Grid, separator: str) -> bool:
    cells = [cell for row in rows[:_HEAD_LINES] for cell in row]
    points, commas = (sum(bool(mark.fullmatch(c)) for c in cells) for mark in (_POINT, _COMMA))
    return commas > points or (commas == points and separator == ";")


class TextTable(Table):
    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self._path, self._encoding, self.label = path, encoding, path.name
        with open_text(path, encoding) as stream:
            lines = list(islice(stream, _HEAD_LINES))
            self._separator = find_separator(lines)
            head = split(lines, self._separator)
        if not any(map(any, head)):
            raise self.no_rows()
        position = find_header(head)
        header, body = head[position], [row for row in head[position + 1 :] if any(row)]
        if body and all(len(row) == len(header) + 1 for row in body):
            # R leaves its row names without a heading; other programs end rows with a separator.
            header = ["", *header] if any(row[-1] for row in body) else [*header, ""]
        super().__init__(path.name, header)
        self.first_row = position + 2
        self.decimal_comma = uses_decimal_comma(body, self._separator)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        row = 0
        with open_text(self._path, self._encoding) as stream:
            list(islice(csv.reader(stream, delimiter=self._separator), self.first_row - 1))
            while block := _whole_rows(stream):
                try:
                    batch = self._parse(block, names)
                except pa.ArrowInvalid:
                    batch = self._parse_ragged(block, names, row)
                yield batch
                row += len(batch)

    def _parse(self, block: str, names: Sequence[str]) -> pa.Table:
        return arrow_csv.read_csv(
            pa.py_buffer(block.encode()),
            arrow_csv.ReadOptions(column_names=self.names),
            arrow_csv.ParseOptions(
                delimiter=self._separator, newlines_in_values='"' in block, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                include_columns=names,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    def _parse_ragged(self, block: str, names: Sequence[str], start: int) -> pa.Table:
        """Rows of the wrong length pass only if what they lack or add is blank."""
        rows, width = split(list(io.StringIO(block)), self._separator), len(self.names)
        for number, row in enumerate(rows, start + self.first_row):
            if any(row[width:]) or (any(row) and len(row) < width):
                raise DataError(
                    f"{self.label}, row {number}, has {len(row)} fields where the header has "
                    f"{width}: {self._separator.join(row)[:80]!r}. Mend or delete that row."
                )
        columns = [[r[i] if any(r) else None for r in rows] for i in map(self.names.index, names)]
        return pa.table([pa.array(column, pa.string()) for column in columns], names=names)


def _whole_rows(stream: IO[str]) -> str:
    """The next block of text, up to a line end that is outside quotes."""
    parts = [stream.read(_BLOCK_CHARACTERS) + stream.readline()]
    quotes = parts[0].count('"')
    while quotes % 2 and (line := stream.readline()):
        parts.append(line)
        quotes += line.count('"')
    return "".join(parts)
