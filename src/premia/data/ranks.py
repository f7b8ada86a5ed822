"""Cross-sectional ranks of many columns at once: the hot loop of preparing a panel."""

import sys

import numpy as np

from premia.core.arrays import Floats

_BLOCK = 2**16  # values ranked together: few calls, yet within the processor's cache
_LAST = np.iinfo(np.int32).max
_LOW, _HIGH = (0, 1) if sys.byteorder == "little" else (1, 0)


def scaled_ranks(x: Floats) -> Floats:
    """(2 average rank - 1) / N - 1 in each column, among its N known values; 0 where missing."""
    columns = np.add(x.T, 0, dtype=np.float32, order="C")  # adding zero turns -0.0 into 0.0
    step = max(_BLOCK // max(len(x), 1), 1)
    for start in range(0, len(columns), step):
        _rank_rows(columns[start : start + step])
    return columns.T


def _rank_rows(block: Floats) -> None:
    """Overwrite each row with its scaled ranks."""
    keys, origin = _sorted_with_origin(block)
    known = keys != _LAST
    count = np.array([row.searchsorted(_LAST) for row in keys], np.float32)[:, None]
    ranks = np.arange(1, 2 * block.shape[1], 2, dtype=np.float32) - count
    ranks *= known

    # A run of equal values takes the mean of its first and last rank.
    tied = np.zeros(block.size + 1, bool)  # whether an entry equals the one before it
    tied[:-1].reshape(block.shape)[:, 1:] = (keys[:, 1:] == keys[:, :-1]) & known[:, 1:]
    first, last = np.flatnonzero(tied[1:] != tied[:-1]).reshape(-1, 2).T
    flat = ranks.reshape(-1)
    flat[tied[1:] | tied[:-1]] = np.repeat((flat[first] + flat[last]) / 2, last - first + 1)

    ranks /= np.maximum(count, 1)
    block.reshape(-1)[origin] = flat


def _sorted_with_origin(block: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Each row's order-preserving integer keys, sorted, and the flat position that each came from.

    Sorting keys packed with their positions is several times faster than `argsort`.
    """
    bits = block.view(np.int32)
    keys = bits >> 31
    keys &= _LAST
    keys ^= bits  # negative floats order backwards as integers
    keys |= np.isnan(block) * np.int32(-1)
    keys ^= np.isnan(block) * np.int32(~_LAST)  # missing values go last
    pairs = np.empty((*block.shape, 2), np.int32)
    pairs[..., _HIGH] = keys
    pairs[..., _LOW] = np.arange(block.size, dtype=np.int32).reshape(block.shape)
    pairs.view(np.int64)[..., 0].sort()
    return pairs[..., _HIGH].copy(), pairs[..., _LOW].astype(np.intp).reshape(-1)
