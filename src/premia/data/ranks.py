"""Cross-sectional ranks of many columns at once: the hot loop of preparing a panel."""

import numpy as np

from premia.core.arrays import Floats, Ints

_BLOCK = 2**16  # values ranked together: few calls, yet within the processor's cache
_LARGEST = np.iinfo(np.int32).max


def scaled_ranks(x: Floats) -> Floats:
    """(2 average rank - 1) / N - 1 in each column, among its N known values; 0 where missing."""
    columns = np.array(x.T, np.float32, order="C")
    step = max(_BLOCK // max(len(x), 1), 1)
    for start in range(0, len(columns), step):
        _rank_rows(columns[start : start + step])
    return columns.T


def _rank_rows(block: Floats) -> None:
    """Overwrite each row with its scaled ranks."""
    order = _argsort(block)
    order += block.shape[1] * np.arange(len(block))[:, None]
    ordered = block.take(order)
    counts = np.array([row.searchsorted(np.float32("nan")) for row in ordered], np.float32)[:, None]

    odd = np.arange(1, 2 * block.shape[1], 2, dtype=np.float32)
    ranks = np.where(odd < 2 * counts, odd - counts, 0)
    tied = np.zeros(block.size + 1, bool)  # whether a value equals the one before it; NaN does not
    np.equal(ordered[:, 1:], ordered[:, :-1], out=tied[:-1].reshape(block.shape)[:, 1:])

    # A run of equal values takes the mean of its first and last rank.
    first, last = np.flatnonzero(tied[1:] != tied[:-1]).reshape(-1, 2).T
    flat = ranks.reshape(-1)
    flat[tied[1:] | tied[:-1]] = np.repeat((flat[first] + flat[last]) / 2, last - first + 1)
    ranks /= np.maximum(counts, 1)
    block.reshape(-1)[order.reshape(-1)] = flat


def _argsort(block: Floats) -> Ints:
    """Two to four times faster than `np.argsort`, since NumPy sorts 16-bit keys by counting."""
    bits = block.view(np.int32)
    keys = (bits & _LARGEST) * np.sign(bits)  # integers in the order of the floats
    np.maximum(keys, -np.isnan(block).astype(np.int32) ^ ~_LARGEST, out=keys)  # NaN goes last
    order: Ints = np.lexsort([keys.astype(np.uint16), (keys >> 16).astype(np.int16)])
    return order
