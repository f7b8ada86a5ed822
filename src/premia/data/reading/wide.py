"""Tables with a row for each month and a column for each asset."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa

from premia.core.errors import DataError
from premia.data.reading.cells import holds_numbers, labels
from premia.data.reading.columns import is_row_index
from premia.data.reading.french import monthly_blocks
from premia.data.reading.returns import to_decimal
from premia.data.reading.rows import Rows
from premia.data.reading.series import read_monthly
from premia.data.reading.table import Table, plain


def wide_rows(
    table: Table,
    role: str,
    exclude: Collection[str] = (),
    date_format: str | None = None,
    date: str | None = None,
) -> Rows:
    """A sorted row for each filled cell, whose value takes the given role."""
    assets = [name for name in table.names if name not in exclude and not is_row_index(name)]
    assets = [name for name in assets if plain(name) not in ("year", "month", "yyyymm")]
    assets = [name for name in assets if holds_numbers(table.head[name])]
    frame, positions = read_monthly(table, assets, date_format, date)
    row, column = np.nonzero(frame.notna().to_numpy())
    if not len(row):
        raise table.no_rows()
    columns = {
        "row": positions[row],
        "date": frame.index.to_numpy().astype("datetime64[M]")[row],
        "asset": labels(pa.array(list(frame.columns)))[column],
        role: frame.to_numpy()[row, column],
    }
    rows = Rows(table, {"date": str(frame.index.name)}, columns)
    rows.ledger.roles = {name: "not used" for name in table.names if name not in frame.columns}
    rows.ledger.roles |= {rows.names["date"]: "date", f"{frame.shape[1]} asset columns": role}
    rows.sort()
    return rows


def french_rows(path: Path, weighting: str) -> Rows:
    """The portfolios of one of French's files, with their market caps where it gives them."""
    blocks = monthly_blocks(path)

    def block(title: str) -> Table | None:
        return next((table for name, table in blocks.items() if re.search(title, name, re.I)), None)

    returns = block(f"{weighting}[ -]weight.*monthly")
    if returns is None:
        raise DataError(
            f"{path.name} has no block of {weighting}-weighted monthly returns. Give one of "
            "French's monthly portfolio files as published, or read it with data=file."
        )
    rows = wide_rows(returns, "ret")
    to_decimal(rows, "percent")
    rows.keep(~np.isnan(rows["ret"]), "with a code for a missing return")
    counts, sizes = block("number of firms"), block("average (firm size|market cap)")
    if counts and sizes:
        # The file's sizes are those at the start of the month, so the end of the month before.
        firms, size = wide_rows(counts, "value"), wide_rows(sizes, "value")
        at_start, at_end = (
            firms.take("value", firms.locate(rows, later))
            * size.take("value", size.locate(rows, later))
            for later in (0, 1)
        )
        rows["market_cap"] = np.where(at_end > 0, at_end, at_start * (1 + rows["ret"]))
    return rows


def returns_from_prices(rows: Rows) -> None:
    """Keep the rows that have a price in the calendar month before, and give them a `ret`."""
    if (worthless := rows["price"] <= 0).any():
        problem = "a price must be positive. Empty the cell; for returns, data.layout=wide_returns."
        raise rows.fault("price", worthless.argmax(), problem)
    rows["ret"] = rows["price"] / rows.take("price", rows.locate(rows, later=-1)) - 1
    rows.keep(~np.isnan(rows["ret"]), "with no price in the month before")
    rows.ledger.notes.append(
        "Returns are price changes: the prices must be adjusted for splits and dividends."
    )
