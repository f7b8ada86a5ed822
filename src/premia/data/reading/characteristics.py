"""Streaming the characteristics into one float32 matrix, and judging them by their values."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from premia.core.arrays import Floats, Ints, Mask
from premia.core.errors import ConfigError
from premia.core.factors import STYLES
from premia.core.panel import Panel
from premia.data.memory import empty_matrix
from premia.data.options import Stocks
from premia.data.reading.assemble import with_industries
from premia.data.reading.codes import SAMPLE_ROWS, blank_codes
from premia.data.reading.columns import DESCRIPTIVE, PRICE_LEVEL, excluded, named, objection
from premia.data.reading.daily import last_known
from premia.data.reading.rows import Rows
from premia.data.tables.cells import holds_numbers, numbers
from premia.data.tables.table import InputTable
from premia.data.threads import thread_map

_CHUNK = 8192
_JUDGED_ROWS = 5000  # enough to see whether a column moves with the return


def add(
    panel: Panel,
    rows: Rows,
    selection: Stocks,
    reserved: Collection[str] = (),
    derived: Mapping[str, Floats] | None = None,
    prices: bool = True,
) -> Panel:
    """The panel with the industries and characteristics of the table that `rows` came from.

    `reserved` and `prices` are as in `objection`; `derived` stands in for columns that it lacks.
    """
    panel = with_industries(panel, rows, selection.industries)
    table, roles, trusted = rows.table, rows.ledger.roles, panel.choice.trusted
    derived = {name: v for name, v in (derived or {}).items() if not table.find(name)}
    chosen = selection.characteristics
    asked = named(table, chosen or (), "characteristics", derived)
    if (target := rows.names.get("next_ret")) in asked:
        raise ConfigError(f"data.characteristics lists {target!r}, which is the target. Remove it.")
    keys = [rows.names.get(role) for role in ("date", "asset", "ret", "next_ret")]
    vouched = {*asked, *(name for name in map(table.find, trusted) if name not in keys)}
    objections = {name: objection(rows, name, reserved, prices) for name in table.names}
    left_out = {name: why for name, why in objections.items() if why and name not in vouched}
    offered = [name for name in (*table.names, *derived) if name not in left_out]

    unwanted = {n.lower() for n in (*excluded(table, selection, derived), *selection.exclude)}
    wanted = {name.lower() for name in (offered if chosen is None else (*chosen, *asked))}
    for name in offered:
        if name.lower() in unwanted or name.lower() not in wanted:
            key = "in data.exclude" if name.lower() in unwanted else "not in data.characteristics"
            left_out[name] = key
    names = [name for name in offered if name not in left_out]
    x = _load(rows, [name for name in names if name not in derived], len(names))
    for name in derived.keys() & names:
        x[:, names.index(name)] = derived[name]

    described = {rows.names[role] for role in DESCRIPTIVE if role in rows.names}
    doubted = ~np.isin(names, [*filter(None, vouched), *described, *derived])
    useless = _useless(rows, x, panel.offsets, doubted)
    if not prices:
        sized = [name.lower() in STYLES["size"] for name in names]
        useless = _price_levels(panel, x, doubted & ~np.array(sized, bool)) | useless
    left_out |= {names[column]: why for column, why in useless.items()}
    for name, why in left_out.items():
        roles.setdefault(name, f"not used: {why}")
    unusable = described | {names[column] for column in useless}
    names = [name for name in names if name not in left_out]
    for name in names:
        roles[name] = f"{roles[name]}, characteristic" if name in roles else "characteristic"

    # Factor loadings find size by its name.
    size = rows.names.get("market_cap")
    if size in names and not any(name.lower() in STYLES["size"] for name in names):
        names[names.index(size)] = "market_cap"
    has_own = any(name not in unusable and not objections.get(name) for name in offered)
    return replace(
        panel,
        x=_without_columns(x, list(useless)),
        names=tuple(names),
        choice=replace(panel.choice, has_characteristics=has_own),
        summary=rows.ledger.summary(panel.summary.label),
    )


def _load(rows: Rows, names: list[str], width: int) -> Floats:
    """The named columns in the order of `rows`, in a matrix of this width; codes are NaN."""
    order = rows["row"] if rows.days is None else rows.days
    x = empty_matrix(len(order) if names else len(rows), width, rows.table.label)
    if not names:
        return x
    place = np.full(order.max() + 1, -1)
    place[order] = np.arange(len(order))

    def fill(numbered: tuple[int, pl.DataFrame]) -> None:
        start, batch = numbered
        places = place[start : start + len(batch)]
        block = batch.to_numpy(order="fortran")[: len(places)]
        wanted = places >= 0
        x[places[wanted], : len(names)] = block if wanted.all() else block[wanted]

    thread_map(fill, _numeric_batches(rows.table, names))
    sample = np.vstack([x[:: len(x) // SAMPLE_ROWS + 1], np.fmin.reduce(x)]).T.copy()
    for column, name in enumerate(names):
        blank_codes(x[:, column], name, rows.ledger, sample[column])
    if rows.days is None:
        return x
    return np.column_stack([last_known(values, rows["first"], rows["row"]) for values in x.T])


def _numeric_batches(table: InputTable, names: list[str]) -> Iterator[tuple[int, pl.DataFrame]]:
    """The columns as float32, each batch with its first row. The file is never held whole."""
    start = 0
    for batch in table.batches(names, dict.fromkeys(names, pl.Float32)):
        for cells in [cells for cells in batch if not cells.dtype.is_numeric()]:
            # A column whose first cells were empty may turn out to hold words.
            words = table.head[cells.name].is_null().all() and not holds_numbers(cells)
            values = np.full(len(cells), np.nan) if words else numbers(table, cells, start)
            batch = batch.with_columns(pl.Series(cells.name, values))
        yield start, batch.cast(pl.Float32)
        start += len(batch)


def _sample_months(offsets: Ints) -> list[slice]:
    """Evenly spread months that hold enough rows to judge a column by."""
    months = [slice(start, stop) for start, stop in pairwise(offsets) if stop > start]
    return months[:: max(min(offsets[-1] // SAMPLE_ROWS, len(months) // 24), 1)]


def _useless(rows: Rows, x: Floats, offsets: Ints, doubted: Mask) -> dict[int, str]:
    """Columns that cannot tell assets apart, or (if `doubted`) that only number or date them."""
    sample = _sample_months(offsets)
    varies = np.any([np.fmax.reduce(x[m]) > np.fmin.reduce(x[m]) for m in sample], axis=0)
    starts = np.unique(offsets)[:-1]
    reasons = {}
    for column in np.flatnonzero(~varies).tolist():
        low, high = (extreme.reduceat(x[:, column], starts) for extreme in (np.fmin, np.fmax))
        if np.isnan(low).all():
            reasons[column] = "empty"
        elif np.nanmin(low) == np.nanmax(high):
            reasons[column] = "constant"
        elif len(starts) < len(x) and not (high > low).any():
            reasons[column] = "the same for all assets in a month (see data.macro_columns)"
    largest = x[max(sample, key=lambda month: month.stop - month.start)]
    whole = ~(np.abs(largest - largest.round()) > 0).any(axis=0) & np.isfinite(largest).any(axis=0)
    for column in np.flatnonzero(whole & varies & doubted).tolist():
        if reason := _numbering(rows, x[:, column].copy(), largest[:, column]):
            reasons[column] = reason
    return reasons


def _numbering(rows: Rows, values: Floats, month: Floats) -> str | None:
    dates = values[values > 0] if np.nanmin(month) > 18e6 else values[:0]  # as YYYYMMDD
    if len(dates) and dates.max() < 21e6 and (np.abs(dates % 10_000 - 665) < 570).all():
        return "a date"
    if len(np.unique(month)) < len(month) or not (values == values.round()).all():
        return None
    if np.ptp(values) <= 2 * rows["row"].max() and len(np.unique(values)) == len(values):
        return "a saved row index"
    assets = rows["asset"].codes
    of_asset = np.empty(assets.max() + 1, values.dtype)
    of_asset[assets] = values
    fixed = (of_asset[assets] == values).all()
    return "an identifier" if fixed and values.min() >= 1000 else None  # a rank starts lower


def _price_levels(panel: Panel, x: Floats, doubted: Mask) -> dict[int, str]:
    """Columns that grow, or whose exponentials grow, by the return in nearly every month.

    Market caps and valuation ratios do not: shares are issued and accounts renewed.
    """
    pairs = list(pairwise(map(slice, panel.offsets, panel.offsets[1:])))
    matched, judged = np.zeros((2, 2, x.shape[1]))
    for now, after in pairs[:: len(pairs) // 25 + 1] if doubted.any() else ():
        _, early, late = np.intersect1d(panel.asset[now], panel.asset[after], return_indices=True)
        early, late = (rows[: _JUDGED_ROWS // 25] for rows in (early, late))
        earned = np.log1p(np.maximum(panel.target[now][early], -0.99))
        if np.isfinite(earned).sum() < 3:
            continue
        with np.errstate(all="ignore"):
            first, second = x[now][early], x[after][late]
            errors = np.stack([np.log(second / first), second - first]) - earned[:, None]
            errors = np.abs(np.diff(errors, axis=1))  # between assets, so that RF cancels
        matched += (errors < 0.2 * np.nanmedian(np.abs(earned))).sum(axis=1)
        judged += np.isfinite(errors).sum(axis=1)
    levels = ((judged > 30) & (matched > 0.95 * judged)).any(axis=0) & doubted
    return dict.fromkeys(np.flatnonzero(levels).tolist(), PRICE_LEVEL)


def _without_columns(x: Floats, dropped: list[int]) -> Floats:
    """`np.delete(x, dropped, axis=1)`, within the memory of `x`."""
    if not dropped:
        return x
    width = x.shape[1] - len(dropped)
    narrow = x.reshape(-1)[: len(x) * width].reshape(len(x), width)
    for start in range(0, len(x), _CHUNK):
        narrow[start : start + _CHUNK] = np.delete(x[start : start + _CHUNK], dropped, axis=1)
    return narrow
