"""Delimited text, which polars parses a block at a time."""

import bz2
import csv
import gzip
import io
import lzma
import re
import statistics
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from premia.core.errors import DataError
from premia.data.tables.grid import TOP_ROWS, Grid, describe, find_header
from premia.data.tables.table import InputTable, Types, listing

T = TypeVar("T")
BLOCK_BYTES = 2**24
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SAMPLE_BYTES = 2**18
_ENCODINGS = ["utf_16", "utf_16_le", "cp1252", "gb18030"]
_UNREADABLE = (OSError, EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file, which may be compressed or the only table in a zip archive."""
    try:
        with ExitStack() as stack:
            if path.suffix.lower() != ".zip":
                yield stack.enter_context(OPENERS.get(path.suffix.lower(), open)(path, "rb"))
                return
            archive = stack.enter_context(zipfile.ZipFile(path))
            members = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX|(^|/)\.", n)]
            tables = [n for n in members if n.lower().endswith((".csv", ".tsv"))] or members
            if len(tables) != 1:
                raise DataError(f"{path.name} holds [{listing(members)}], not one table. Unzip it.")
            yield archive.open(tables[0])
    except UnicodeError as error:
        raise DataError(
            f"{path.name} cannot be decoded ({error}). Save it as UTF-8, or give its encoding, as "
            "in data.encoding=cp1252."
        ) from error
    except _UNREADABLE as error:
        raise DataError(f"{path.name} cannot be read ({error}). Export it again.") from error


def _encoding(path: Path, stated: str | None) -> str:
    """Unicode shows itself, so one stated encoding serves a run's other files."""
    with _opened(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    # The sample may end within a character, and UTF-16 is the only text with a zero near its start.
    is_utf_8 = "\ufffd" not in sample.decode(errors="replace")[:-1] and b"\0" not in sample[:4]
    if is_utf_8 and not (stated and sample.isascii() and "utf" not in stated):
        return "utf-8-sig"
    if stated and "utf" not in stated and b"\0" not in sample[:4]:
        return stated
    guess = from_bytes(sample, threshold=1, cp_isolation=_ENCODINGS).best()
    return guess.encoding if guess else "cp1252"


def read_lines(path: Path, encoding: str | None = None, limit: int | None = None) -> list[str]:
    """The first lines of a text file, or all."""
    with _opened(path) as stream:
        return list(islice(io.TextIOWrapper(stream, _encoding(path, encoding)), limit))


def split(lines: Sequence[str]) -> tuple[Grid, str]:
    """Cells, and the separator that gives most. A comma loses ties: it may be the decimal mark."""
    filled = [line for line in lines[:TOP_ROWS] if line.strip()] or [""]
    mark = max("\t;|,", key=lambda mark: statistics.median_high(map(len, _cells(filled, mark))))
    return _cells(lines, mark), mark


def _cells(lines: Sequence[str], separator: str) -> Grid:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _read_ahead(blocks: Iterator[T]) -> Iterator[T]:
    """Each block is read from disk while the one before is parsed."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while block := coming.result():
            coming = reader.submit(next, blocks, None)
            yield block


class TextTable(InputTable):
    """CSV and its kin. The file is never held whole."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self._path, self._encoding, self.label = path, _encoding(path, encoding), path.name
        self._regular: dict[int, bool] = {}  # for each block: whether its rows are of full length
        with _opened(path) as stream:
            text = io.TextIOWrapper(stream, self._encoding, newline="")
            lines = list(islice(text, 2 * TOP_ROWS))
            grid, self._separator = split(lines)
        if not any(map(any, grid)):
            raise self.no_rows()
        header = find_header(grid)
        names, body = grid[header.names], list(filter(any, grid[header.data : TOP_ROWS]))
        if body and all(len(row) == len(names) + 1 for row in body):
            # R leaves its row names without a heading; other programs end rows with a separator.
            names = ["", *names] if any(row[-1] for row in body) else [*names, ""]
        super().__init__(path.name, names)
        describe(self, grid, header, self._separator)
        above = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        list(islice(above, header.data))
        self._header_lines = above.line_num
        self._writes_na = any("NA" in row for row in body)  # as R does; looking for it takes time
        self._is_native = self._encoding == "utf-8-sig" and "\r" not in (n[-1] for n in lines)

    def batches(self, names: Sequence[str], types: Types) -> Iterator[pl.DataFrame]:
        """A block is text where any of its cells is not plainly of its type."""
        row = 0
        for block, is_regular in _read_ahead(self._checked_blocks()):
            if not is_regular:
                block = self._rewritten(block, row)
            try:
                batch = self._parse(block, names, {} if self.decimal_comma else types)
            except pl.exceptions.ComputeError:  # a word among numbers, or a stray quote
                block = self._rewritten(block, row) if b'"' in block else block
                batch = self._parse(block, names, {})
            yield batch
            row += len(batch)

    def _checked_blocks(self) -> Iterator[tuple[bytes, bool]]:
        for number, block in enumerate(self._blocks()):
            if number not in self._regular:
                self._regular[number] = self._is_regular(block)
            yield block, self._regular[number]

    def _blocks(self) -> Iterator[bytes]:
        """UTF-8 below the header, cut at line ends that are outside quotes."""
        with _opened(self._path) as raw:
            stream: Any = raw if self._is_native else io.TextIOWrapper(raw, self._encoding)
            quote = b'"' if self._is_native else '"'
            list(islice(stream, self._header_lines))
            size = BLOCK_BYTES // 16  # the first block serves as the head, so is small
            while block := stream.read(size) + stream.readline():
                if quote in block and block.count(quote) % 2:
                    for line in stream:
                        block += line
                        if line.count(quote) % 2 or len(block) > 2 * BLOCK_BYTES:
                            break
                yield block if self._is_native else block.encode()
                size = BLOCK_BYTES

    def _parse(self, block: bytes, names: Sequence[str], types: Types) -> pl.DataFrame:
        schema = {name: types.get(name, pl.String) for name in self.names}
        rows = pl.scan_csv(
            block,
            has_header=False,
            separator=self._separator,
            schema=schema,
            null_values=dict.fromkeys(types, "NA") if types and self._writes_na else None,
            encoding="utf8-lossy",
        )
        return rows.select(pl.nth(self.names.index(name)) for name in names).collect()

    def _is_regular(self, block: bytes) -> bool:
        """polars pads a short row in silence, and overlooks a long one."""
        outside = b"".join(block.split(b'"')[::2]) if b'"' in block else block
        marks = np.frombuffer(outside, np.uint8)
        rows = np.count_nonzero(marks == ord("\n")) + (not block.endswith(b"\n"))
        return bool(np.count_nonzero(marks == ord(self._separator)) == rows * (len(self.names) - 1))

    def _rewritten(self, block: bytes, start: int) -> bytes:
        """Rows of the wrong length pass only if they are blank, or a remark in a single cell."""
        width, mended = len(self.names), io.StringIO()
        rows = _cells(list(io.StringIO(block.decode(errors="replace"), None)), self._separator)
        for number, row in enumerate(rows, start + self.first_row):
            if any(row[width:]) or (1 < len(row) < width and any(row)):
                raise DataError(
                    f"{self.label}, row {number}, has {len(row)} fields where the header has "
                    f"{width}: {self._separator.join(row)[:80]!r}. Mend or delete that row."
                )
        padded = ((row + [""] * width)[:width] for row in rows)
        csv.writer(mended, delimiter=self._separator).writerows(padded)
        return mended.getvalue().encode()
