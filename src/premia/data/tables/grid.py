"""Cells as a spreadsheet shows them: where the table starts, and how it writes numbers."""

import re
import statistics
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from premia.data.tables.dates import DATE_LIKE, DATE_NAMES
from premia.data.tables.table import FrameTable, InputTable, plain

Grid = list[list[str]]

TOP_ROWS = 60  # within which the header lies, and enough rows to judge it by
_NUMBER = re.compile(r"[-+(]?[\d.,]*\d(e[-+]?\d+)?[%)]?", re.IGNORECASE)
# Numbers that can be read in one way only: 1,234 and 1.234 are in neither.
_POINT = re.compile(r"[-+]?(0?\.\d+|\d{4,}\.\d+|\d+,[\d,]+\.\d+|\d+\.(\d\d?|\d{4,}))%?")
_COMMA = re.compile(r"[-+]?(0?,\d+|\d{4,},\d+|\d+\.[\d.]+,\d+|\d+,(\d\d?|\d{4,}))%?")


class Header(NamedTuple):
    """Positions in a grid: the row of names, and the first row of data."""

    names: int
    data: int


def find_header(grid: Grid) -> Header:
    """Titles are narrower than the names; groups and units repeat; descriptions have no date."""
    top = grid[:TOP_ROWS]
    filled = [sum(map(bool, row)) for row in top]
    width = statistics.median_high([count for count in filled if count] or [0])
    dated = [
        position
        for position, cells in enumerate(zip_longest(*top, fillvalue=""))
        if 2 * sum(bool(DATE_LIKE.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))
    ]

    def is_data(row: list[str]) -> bool:
        keys = [row[position] for position in dated if position < len(row)]
        if any(keys):
            return any(DATE_LIKE.fullmatch(key) or key[:1].isdigit() for key in keys)
        return any(map(_NUMBER.fullmatch, row)) and (not dated or 0 not in dated)

    def merit(number: int) -> tuple[int, ...]:
        row = top[number]
        names_date = any(plain(cell) in DATE_NAMES for cell in row)
        distinct = len(set(filter(None, row[1:])))
        return 2 * filled[number] >= width, not is_data(row), distinct, names_date, not row[0]

    # Only rows above the last row of data: a footer is no header.
    last = max((number for number, row in enumerate(top) if is_data(row)), default=len(top))
    names = max((n for n, count in enumerate(filled[: last + 1]) if count), key=merit, default=0)
    below = (number for number in range(names + 1, len(top)) if is_data(top[number]))
    return Header(names, next(below, names + 1))


def describe(table: InputTable, grid: Grid, header: Header, separator: str = "") -> None:
    """Tell a table what the grid's first rows show of it."""
    table.first_row = header.data + 1
    above = grid[max(header.names - 2, 0) : header.data]
    table.headings = [(row + [""] * len(table.names))[: len(table.names)] for row in above]
    if skipped := sum(map(any, grid[header.names + 1 : header.data])):
        table.ledger.counts["rows of descriptions under the header skipped"] = skipped
    cells = [cell for row in grid[header.data :][:TOP_ROWS] for cell in row]
    points, commas = (sum(bool(mark.fullmatch(c)) for c in cells) for mark in (_POINT, _COMMA))
    table.decimal_comma = commas > points or (commas == points and separator == ";")


def grid_table(label: str, grid: Grid, header: Header) -> InputTable:
    """The table that a whole grid holds."""
    columns = list(zip_longest(grid[header.names], *grid[header.data :], fillvalue=""))
    frame = pl.DataFrame(
        [pl.Series(str(n), column[1:], pl.String) for n, column in enumerate(columns)]
    )
    table = FrameTable(label, frame, [column[0] for column in columns])
    describe(table, grid, header)
    return table
