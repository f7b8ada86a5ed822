"""Tables with a column for each asset and field, as yfinance, quantmod and Bloomberg give them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, combinations

import polars as pl

from premia.data.tables.cells import holds_numbers, is_text, numbers
from premia.data.tables.dates import is_dated
from premia.data.tables.table import UNNAMED, FrameTable, InputTable, plain

STACKED_ASSET = "heading"  # the column that a stacked table gets for its assets
_VALUE = r"adj[._ ]?close|adjusted|close|px_last|price|ret|returns?"
_FIELD = rf"(?:{_VALUE}|open|high|low|volume|px_\w+)"


def stacked(table: InputTable) -> InputTable:
    """The long form of such a table, with a row for each date and asset; any other as it is."""
    for fields, assets in _pairings(table):
        columns: dict[str, dict[str, str]] = defaultdict(dict)  # asset -> field -> column
        for name, field, asset in zip(table.names, fields, assets, strict=True):
            if field and asset:
                columns[asset][field] = name
        used = {name for group in columns.values() for name in group.values()}
        shared = [name for name in table.names if name not in used]
        dates = [name for name in shared if is_dated(table.head[name])]
        in_common = columns and set.intersection(*map(set, columns.values()))
        words = (
            n for n in used if not holds_numbers(table.head[n]) and not is_dated(table.head[n])
        )
        others = (n for n in shared if n not in dates and not n.startswith(UNNAMED))
        if in_common and not any(others) and not any(words):
            return _long(table, columns, dates)
    return table


def _pairings(table: InputTable) -> Iterator[tuple[list[str], list[str]]]:
    """Each way to read a field and an asset in every column's heading; empty for a shared date."""
    for upper, lower in combinations(table.headings, 2):
        if not _has_values([*upper, *lower]):
            continue
        if not any(is_dated(table.head[name]) for name in table.names[1:]):
            upper = ["", *upper[1:]]
        merged = list(accumulate(upper, _or_last))  # a merged cell is written only once
        if _has_values(merged):
            yield merged, lower
        if _has_values(lower) and sum(map(bool, upper)) > 1:  # one cell is a title, not an asset
            yield lower, merged
    names = [re.sub(r"^\('(.*)', '(.*)'\)$", r"\1 \2", name) for name in table.names]
    for form in (rf"(?P<field>{_FIELD})[._ ](?P<of>.+)", rf"(?P<of>.+?)[._ ](?P<field>{_FIELD})"):
        parts = [re.fullmatch(form, name, re.IGNORECASE) for name in names]
        if len(assets := {part["of"] for part in parts if part}) > 1:
            # Beside AAPL_Volume, AAPL alone is the price.
            bare = [("price", name) if name in assets else ("", "") for name in names]
            pairs = [(p["field"], p["of"]) if p else b for p, b in zip(parts, bare, strict=True)]
            yield [field for field, _ in pairs], [asset for _, asset in pairs]


def _has_values(fields: list[str]) -> bool:
    return any(re.fullmatch(_VALUE, plain(field)) for field in fields)


def _or_last(last: str, cell: str) -> str:
    return cell or last


def _long(table: InputTable, columns: dict[str, dict[str, str]], shared: list[str]) -> InputTable:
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
    frame = frame.drop(cells.name for cells in frame if not cells.count())
    long = FrameTable(f"{table.label} (stacked by asset)", frame)
    long.ledger = table.ledger
    return long
