"""Tables with a column for each asset and field, as yfinance, quantmod and Bloomberg give them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, permutations

import polars as pl

from premia.data.tables.cells import is_text, numbers
from premia.data.tables.dates import is_dated
from premia.data.tables.table import UNNAMED, FrameTable, Table, plain

STACKED_ASSET = "heading"  # the column that a stacked table gets for its assets
_VALUE = r"adj[._ ]?close|adjusted|close|px_last|price|ret|returns?"
_FIELD = rf"(?:{_VALUE}|open|high|low|volume|px_\w+)"


def stacked(table: Table) -> Table:
    """The long form of such a table, with a row for each date and asset; any other as it is."""
    for fields, assets in _pairings(table):
        columns: dict[str, dict[str, str]] = defaultdict(dict)  # asset -> field -> column
        for name, field, asset in zip(table.names, fields, assets, strict=True):
            if field and asset:
                columns[asset][field] = name
        used = {name for group in columns.values() for name in group.values()}
        shared = [name for name in table.names if name not in used and is_dated(table.head[name])]
        alike = len({frozenset(group) for group in columns.values()}) == 1
        if alike and all(n in shared or n.startswith(UNNAMED) for n in {*table.names} - used):
            return _long(table, columns, shared)
    return table


def _pairings(table: Table) -> Iterator[tuple[list[str], list[str]]]:
    """Each way to read a field and an asset in every column's heading; empty for a shared date."""
    if len(table.headings) > 1:
        own_dates = any(is_dated(table.head[name]) for name in table.names[1:])
        rows = [row if own_dates else ["", *row[1:]] for row in table.headings]
        # A merged cell is written only once.
        filled = [list(accumulate(row, _or_last)) for row in rows]
        for upper, lower in permutations(range(len(rows)), 2):
            above, below = filled[min(upper, lower)], rows[max(upper, lower)]
            fields, assets = (above, below) if upper < lower else (below, above)
            if any(re.fullmatch(_VALUE, plain(field)) for field in fields):
                yield fields, assets
    for form in (rf"(?P<field>{_FIELD})[._ ](?P<of>.+)", rf"(?P<of>.+?)[._ ](?P<field>{_FIELD})"):
        parts = [re.fullmatch(form, name, re.IGNORECASE) for name in table.names]
        if len({part["of"] for part in parts if part}) > 1:
            yield [p["field"] if p else "" for p in parts], [p["of"] if p else "" for p in parts]


def _or_last(last: str, cell: str) -> str:
    return cell or last


def _long(table: Table, columns: dict[str, dict[str, str]], shared: list[str]) -> Table:
    cells = table.read(table.names)

    def typed(name: str) -> pl.Series:
        if is_dated(table.head[name]) and (is_text(cells[name]) or cells[name].dtype.is_temporal()):
            return cells[name]
        return pl.Series(numbers(table, cells[name]), dtype=pl.Float64, nan_to_null=True)

    dates = {"date": cells[shared[0]]} if shared else {}
    parts = [
        pl.DataFrame(dates | {field: typed(name) for field, name in group.items()}).with_columns(
            pl.lit(asset).alias(STACKED_ASSET)
        )
        for asset, group in columns.items()
    ]
    filled = pl.any_horizontal(pl.selectors.float().is_not_null())
    frame = pl.concat(parts, how="diagonal_relaxed").filter(filled)
    long = FrameTable(f"{table.label} (stacked by asset)", frame)
    long.ledger = table.ledger
    return long
