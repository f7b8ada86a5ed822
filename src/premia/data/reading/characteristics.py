"""Streaming the characteristics into one float32 matrix, and vetting them by their values."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from premia.core.arrays import Floats, Ints, Mask
from premia.data.memory import empty_matrix
from premia.data.ranks import scaled_ranks
from premia.data.reading.cells import numbers
from premia.data.reading.rows import Rows
from premia.data.threads import thread_map

_SAMPLE_ROWS = 50_000
_COPY, _SUSPECT = 0.9, 0.25  # rank correlations with the target; real ones stay near 0.1 or below
_CHUNK = 8192


def load_matrix(rows: Rows, names: list[str]) -> Floats:
    """The named columns in the order of `rows`. The file is never held whole."""
    pa.default_memory_pool().release_unused()  # Arrow still holds the room of the key columns
    x = empty_matrix(len(rows), len(names), rows.table.label)
    if not names:
        return x
    place = np.full(rows["row"].max() + 1, -1)
    place[rows["row"]] = np.arange(len(rows))

    def fill(numbered: tuple[int, pa.Table]) -> None:
        start, batch = numbered
        places = place[start : start + len(batch)]
        wanted = np.flatnonzero(places >= 0)
        if not len(wanted):
            return
        # An odd row length keeps the transposition from thrashing the processor's cache.
        block = np.empty((len(names), len(batch) | 17), np.float32)[:, : len(batch)]
        with np.errstate(over="ignore"):  # too large a value becomes infinite, so missing
            for values, name, cells in zip(block, names, batch.columns, strict=True):
                values[:] = numbers(rows.table, name, cells, start)
        x[places[wanted]] = block.T if len(wanted) == len(batch) else block.T[wanted]

    thread_map(fill, _numbered(rows.table.batches(names)))
    pa.default_memory_pool().release_unused()
    return x


def _numbered(batches: Iterable[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
    start = 0
    for batch in batches:
        yield start, batch
        start += len(batch)


def sample_months(offsets: Ints) -> list[slice]:
    """Evenly spread months that hold enough rows to judge a column by."""
    months = [slice(start, stop) for start, stop in pairwise(offsets) if stop > start]
    return months[:: max(min(offsets[-1] // _SAMPLE_ROWS, len(months) // 24), 1)]


def useless_columns(rows: Rows, x: Floats, offsets: Ints, vouched: Mask) -> dict[int, str]:
    """Columns that cannot tell assets apart, or (unless `vouched` for) that only number them."""
    sample = sample_months(offsets)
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
    largest = np.sort(x[max(sample, key=lambda month: month.stop - month.start)], axis=0)
    counts = (largest == largest.round()).all(axis=0) & (largest[1:] > largest[:-1]).all(axis=0)
    for column in np.flatnonzero(counts & varies & ~vouched).tolist():
        if reason := _numbering(rows, x[:, column].copy()):
            reasons[column] = reason
    return reasons


def _numbering(rows: Rows, values: Floats) -> str | None:
    if not (values == values.round()).all():
        return None
    if np.ptp(values) <= 2 * rows["row"].max() and len(np.unique(values)) == len(values):
        return "a saved row index"
    assets = rows["asset"].codes
    of_asset = np.empty(assets.max() + 1, values.dtype)
    of_asset[assets] = values
    fixed = (of_asset[assets] == values).all()
    return "an identifier" if fixed and values.min() >= 1000 else None  # a rank starts lower


def without_columns(x: Floats, dropped: list[int]) -> Floats:
    """`np.delete(x, dropped, axis=1)`, within the memory of `x`."""
    if not dropped:
        return x
    width = x.shape[1] - len(dropped)
    narrow = x.reshape(-1)[: len(x) * width].reshape(len(x), width)
    for start in range(0, len(x), _CHUNK):
        narrow[start : start + _CHUNK] = np.delete(x[start : start + _CHUNK], dropped, axis=1)
    return narrow


def refuse_leaks(rows: Rows, x: Floats, names: list[str], offsets: Ints) -> None:
    """Stop at a column that orders assets as next month's return does; remark on a close one."""
    target = rows["next_ret"]
    sums = np.zeros((4, len(names)))
    for month in sample_months(offsets):
        known = ~np.isnan(target[month])
        values = x[month][known]
        ranks, outcome = scaled_ranks(values), scaled_ranks(target[month][known, None])[:, 0]
        present = ~np.isnan(values)
        sums += outcome @ ranks, (ranks**2).sum(0), outcome**2 @ present, (ranks != 0).sum(0)
    products, squares, outcome_squares, count = sums
    correlation = products / np.sqrt(np.maximum(squares * outcome_squares, 1e-12))
    significant = np.abs(correlation) * np.sqrt(count) > 5
    for column in np.flatnonzero(significant & (np.abs(correlation) > _SUSPECT)):
        name = names[column]
        finding = f"has a rank correlation of {correlation[column]:.2f} with next month's return"
        if abs(correlation[column]) > _COPY:
            row = np.argmax(~np.isnan(x[:, column] + target))
            raise rows.fault(
                name,
                row,
                f"it is {x[row, column]:.4g} where the target is {target[row]:.4g}. The column "
                f"{finding}, so it copies the target or nearly does, and was not known at its "
                "date. Lag it, or leave it out with data.exclude.",
            )
        rows.ledger.notes.append(
            f"Possible look-ahead: {name} {finding}, far more than real characteristics have. "
            "Check that it was known at its date."
        )
