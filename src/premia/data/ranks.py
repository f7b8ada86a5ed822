"""Cross-sectional ranks of many columns at once: the hot loop of preparing a panel."""

import numpy as np

from premia.core.arrays import Floats, Ints

_BLOCK = 2**16  # values ranked together: few calls, yet within the processor's cache
_GROUPS = 48  # ranked side by side, padded to the largest of them
_HALF = 32  # bits in each half of a sort key


def scaled_ranks(x: Floats) -> Floats:
    """(2 average rank - 1) / N - 1 in each column, among its N known values; 0 where missing.

    `x` is assets x columns, and is compared in single precision. The result is float32.
    """
    columns = np.array(x.T, np.float32, order="C")
    step = max(_BLOCK // max(len(x), 1), 1)
    for start in range(0, len(columns), step):
        _rank_rows(columns[start : start + step])
    return columns.T


def ranks_by_group(x: Floats, offsets: Ints) -> Floats:
    """`scaled_ranks` of each group of rows, `offsets[i]:offsets[i + 1]`; quick for small groups."""
    ranks = np.empty(x.shape, np.float32)
    for first in range(0, len(offsets) - 1, _GROUPS):
        bounds = offsets[first : first + _GROUPS + 1]
        rows, sizes = slice(bounds[0], bounds[-1]), np.diff(bounds)
        group = np.repeat(np.arange(len(sizes)), sizes)
        place = np.arange(bounds[0], bounds[-1]) - bounds[group]
        side_by_side = np.full((sizes.max(), len(sizes), x.shape[1]), np.nan, np.float32)
        side_by_side[place, group] = x[rows]
        ranked = scaled_ranks(side_by_side.reshape(sizes.max(), len(sizes) * x.shape[1]))
        ranks[rows] = ranked.reshape(side_by_side.shape)[place, group]
    return ranks


def _rank_rows(block: Floats) -> None:
    """Overwrite each row with its scaled ranks."""
    places = _sorted_places(block)
    ordered = block.take(places)
    known = (~np.isnan(block)).sum(axis=1, dtype=np.int32, keepdims=True).astype(np.float32)

    # Whole numbers until the last step, so that ties are averaged without rounding.
    doubled_ranks = np.arange(1, 2 * block.shape[1], 2, dtype=np.float32)  # 2 rank - 1
    centred = np.where(doubled_ranks < 2 * known, doubled_ranks - known, 0)
    _average_ties(centred, ordered)
    centred /= np.maximum(known, 1)
    block.reshape(-1)[places] = centred


def _sorted_places(block: Floats) -> Ints:
    """The places in the flattened block that sort each row, with NaN last.

    NumPy sorts integers three times as fast as it argsorts floats. So each value becomes the upper
    half of an integer key, and its place rides along in the lower half.
    """
    magnitudes = np.abs(block).view(np.int32)  # positive floats, then NaN, rise as their bits do
    signs = 1 - 2 * (block < 0).astype(np.int8)
    keys = (signs * magnitudes).astype(np.int64)
    keys <<= _HALF
    keys += np.arange(block.size).reshape(block.shape)
    keys.sort()
    keys &= 2**_HALF - 1
    return keys


def _average_ties(ranks: Floats, ordered: Floats) -> None:
    """Give each run of equal values in a row of `ordered` the mean of its first and last rank."""
    joins = np.zeros(ordered.size + 1, bool)  # whether a value equals the one before it
    np.equal(ordered[:, 1:], ordered[:, :-1], out=joins[:-1].reshape(ordered.shape)[:, 1:])
    equals_previous, equals_next = joins[:-1], joins[1:]
    first, last = np.flatnonzero(equals_previous != equals_next).reshape(-1, 2).T
    flat = ranks.reshape(-1)
    flat[equals_previous | equals_next] = np.repeat(
        (flat[first] + flat[last]) / 2, last - first + 1
    )
