"""Tables with a column, or a row, for each asset; and the columns there that are no assets."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from premia.core.errors import DataError
from premia.data.options import FileOptions
from premia.data.reading import daily
from premia.data.reading.codes import blank_codes
from premia.data.reading.columns import ASSET_NAMES, is_row_index
from premia.data.reading.french import dated_blocks
from premia.data.reading.rows import Rows, dated
from premia.data.reading.series import Monthly, read_dated
from premia.data.reading.units import MONTH_DAYS, to_decimal
from premia.data.tables.cells import holds_numbers, labels, numbers
from premia.data.tables.dates import DATE_LIKE, find_date
from premia.data.tables.table import FrameTable, InputTable, listing, plain

_BENCHMARK = (
    r"\^.+|.* index|(mkt|rm)_?rf|mkt_excess|smb|hml|umd|risk_?free|t_?bill|[ev]wret[dx]|sprtrn"
    r"|s&?p_?500|(.*_)?(benchmark|market|index)|average"
)
_BESIDE_SMB = r"rmw|cma|mom|mkt"  # tickers too
_CALENDAR = ("year", "month", "day", "yyyymm")
_WILD = 0.12  # a typical monthly move, above that of nearly all stocks
_SAME = 1e-4  # two returns that differ by less differ by their rounding


def has_assets_in_rows(table: InputTable) -> bool:
    """Whether the dates run across the header."""
    return 2 * sum(bool(DATE_LIKE.fullmatch(name)) for name in table.names) > len(table.names)


def transposed(table: InputTable, asset: str | None) -> InputTable:
    """A table whose dates run across the header, with a column for each asset instead."""
    dates = [name for name in table.names if DATE_LIKE.fullmatch(name)]
    others = [name for name in table.names if name not in dates]
    others.sort(key=lambda name: (table.head[name].is_duplicated().any(), is_row_index(name)))
    asset = asset or table.find(*ASSET_NAMES) or (others or dates)[0]
    cells = table.read([asset, *dates])
    assets = labels(table, cells[asset])
    values = np.array([numbers(table, cells[date], coded=True) for date in dates])
    frame = pl.DataFrame(values[:, ~assets.isna()]).insert_column(0, pl.Series("date", dates))
    turned = FrameTable(f"{table.label} (transposed)", frame, ["date", *assets.dropna()])
    if turned.repeated:
        raise DataError(
            f"{table.label} has several rows for {min(turned.repeated)}. Keep one field of each "
            "asset, or name its identifier with data.columns.asset."
        )
    turned.ledger, turned.date_format = table.ledger, table.date_format
    return turned


def wide_rows(
    table: InputTable, role: str | None, exclude: Collection[str] = (), date: Sequence[str] = ()
) -> Rows:
    """A row for each filled cell, by asset. Without a `role`, cells below zero show returns."""
    date = date or find_date(table) or table.names[:1]
    assets = [n for n in table.names if n not in (*exclude, *date) and plain(n) not in _CALENDAR]
    assets = [name for name in assets if not is_row_index(name) and holds_numbers(table.head[name])]
    if len(fields := table.find_all("open", "high", "low", "close", "volume")) > 3:
        raise DataError(
            f"{table.label} holds {listing(fields)} of a single asset. Give several assets: with a "
            "column of tickers, or as a folder with a file for each."
        )
    frame = read_dated(table, date, assets)
    column, row = np.nonzero(frame.notna().to_numpy().T)
    if not len(row):
        raise table.no_rows()
    values = frame.to_numpy()[row, column]
    role = role or ("ret" if np.mean((values < 0) & (values > -66)) > 0.01 else "price")
    if role == "price":
        blank_codes(values, "the prices", table.ledger)
    columns = {"row": row, "asset": labels(table, pl.Series(assets))[column], role: values}
    rows = Rows(table, {"date": date[0]}, columns | dated(pd.Categorical(frame.index)[row]))
    rows.ledger.roles |= {name: "not used" for name in table.names if name not in frame.columns}
    meaning = {"ret": "returns", "price": "prices"}.get(role, role)
    rows.ledger.roles |= dict.fromkeys(date, "date") | {f"{len(assets)} asset columns": meaning}
    return rows


def refuse_other_fields(rows: Rows) -> None:
    """Stop where many "prices" swing widely and back again from month to month, as volumes do."""
    if "price" not in rows:
        return
    now = np.log1p(rows["ret"])
    before = np.log1p(rows.take("ret", rows.locate(rows, later=-1)))
    terms = pd.DataFrame({"product": now * before, "square": now**2, "size": np.abs(now)})
    by_asset = terms.groupby(rows["asset"].codes)
    sums = by_asset.sum()
    reversal = sums["product"] / sums["square"] * np.sqrt(by_asset.size())  # a z-score
    wild = (reversal < -2) & (by_asset["size"].median() > _WILD)
    if wild.sum() >= max(3, 0.15 * len(wild)):
        names = rows["asset"].categories[wild.index[wild]].astype(str).tolist()
        raise DataError(
            f"In {rows.table.label}, {listing(names, 5)} move like volumes, not prices. Keep one "
            "price for each asset, or name each column like AAPL_Close and AAPL_Volume."
        )


def drop_benchmarks(rows: Rows, factors: Monthly, trusted: Collection[str]) -> None:
    """Leave out what stands among the assets only for comparison: an index, a factor, a rate."""
    names = rows["asset"].categories.astype(str)
    pattern = f"{_BENCHMARK}|{_BESIDE_SMB}" if "smb" in names.str.lower() else _BENCHMARK
    found = np.array([bool(re.fullmatch(pattern, plain(name))) for name in names])
    if "ret" in rows:
        found |= _behaves_like_a_benchmark(rows, factors)
    found &= ~names.str.lower().isin([name.lower() for name in trusted])
    # Where most are factors or indices, those are what is traded.
    if 0 < found.sum() < len(found) / 2:
        rows.keep(~found[rows["asset"].codes], "of a benchmark")
        rows.ledger.notes.append(
            f"Not traded, as an index, a factor or a riskless rate: {listing(list(names[found]))}. "
            "List one in data.trusted to trade it."
        )


def _behaves_like_a_benchmark(rows: Rows, factors: Monthly) -> np.ndarray:
    """For each asset: whether it never loses, or repeats a factor or the mean of the others."""
    months = np.arange(rows["date"][0], rows["date"][-1] + 1)
    known = np.flatnonzero(~np.isnan(rows["ret"]))[:: len(rows) // 1_000_000 + 1]
    month, returns = (rows["date"][known] - months[0]).astype(int), rows["ret"][known]
    assets, count = rows["asset"].codes[known], len(rows["asset"].categories)
    observed = np.bincount(assets, minlength=count)

    def usually(holds: np.ndarray, share: float) -> np.ndarray:
        return np.asarray(
            (observed >= 12) & (np.bincount(assets, holds, count) >= share * observed)
        )

    series = factors.at(list(factors.series), months).T
    market = factors.at([name for name in ("mkt", "rf") if name in factors.series], months)
    mean = np.bincount(month, returns) / np.maximum(np.bincount(month), 1)
    moves = usually(returns != 0, 0.5)
    # In a long table what never loses is a fund of bills, which can be bought.
    found = usually((returns >= 0) & (returns < 0.015), 1) & ("asset" not in rows.names)
    for values in (*series, market.sum(axis=1), mean):
        found |= usually(np.abs(returns - values[month]) < _SAME, 0.8)
    return np.asarray(found & moves)


def french_rows(path: Path, weighting: str, options: FileOptions) -> Rows:
    """The portfolios of one of French's files, with their market caps where it gives them."""
    blocks = dated_blocks(path, options)

    def block(title: str, role: str) -> Rows | None:
        table = next((t for name, t in blocks.items() if re.search(title, name, re.I)), None)
        if table is None:
            return None
        rows = wide_rows(table, role, _coarser_sorts(table.names))
        rows.sort(by_day=daily.days_per_row(rows) < MONTH_DAYS)
        return rows

    rows = block(f"{weighting}[ -]weight.*(monthly|daily)", "ret")
    if rows is None:
        raise DataError(
            f"{path.name} has no block of {weighting}-weighted monthly returns. Give one of "
            "French's portfolio files as published, or read it with data=file."
        )
    step = daily.days_per_row(rows)
    to_decimal(rows, "percent", step)
    rows.keep(~np.isnan(rows["ret"]), "with a code for a missing return")
    daily.to_months(rows, step)
    firms, size = (
        block("number of firms", "value"),
        block("average (firm size|market cap)", "value"),
    )
    if firms and size and step == MONTH_DAYS:
        # The file's sizes are those at the start of the month, so the end of the month before.
        at_start, at_end = (
            firms.take("value", firms.locate(rows, later))
            * size.take("value", size.locate(rows, later))
            for later in (0, 1)
        )
        rows["market_cap"] = np.where(at_end > 0, at_end, at_start * (1 + rows["ret"]))
    return rows


def _coarser_sorts(names: list[str]) -> list[str]:
    """A file of one sort holds the same stocks thrice; only its finest partition is a universe."""
    for share in (10, 20, 30):
        if f"Lo {share}" in names and f"Hi {share}" in names:
            return names[1 : names.index(f"Lo {share}")] + names[names.index(f"Hi {share}") + 1 :]
    return []
