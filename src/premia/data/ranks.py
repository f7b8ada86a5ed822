"""Cross-sectional ranks of many columns at once: the hot loop of preparing a panel."""

import numpy as np

from premia.core.arrays import Floats, Ints

_BLOCK = 2**16  # values ranked together: few calls, yet within the processor's cache
_POSITION_BITS = 29
_MISSING = np.iinfo(np.int32).max  # the key of NaN, above that of every number
_OFFSET = 2**62  # makes each packed integer's bits those of an ordinary positive float


def scaled_ranks(x: Floats) -> Floats:
    """(2 average rank - 1) / N - 1 in each column, among its N known values; 0 where missing."""
    columns = np.array(x.T, np.float32, order="C")
    step = max(_BLOCK // max(len(x), 1), 1)
    tags = _OFFSET + np.arange(min(step * len(x), x.size))
    for start in range(0, len(columns), step):
        _rank_rows(columns[start : start + step], tags)
    return columns.T


def _rank_rows(block: Floats, tags: Ints) -> None:
    """Overwrite each row with its scaled ranks."""
    # Sorting keys packed with their positions is several times faster than `argsort`,
    # and NumPy sorts floats faster than integers.
    packed = _keys(block).astype(np.int64)
    packed <<= _POSITION_BITS
    packed += tags[: block.size].reshape(block.shape)
    packed.view(np.float64).sort()
    keys = packed >> _POSITION_BITS
    packed &= 2**_POSITION_BITS - 1

    ranks = np.zeros(block.shape, np.float32)
    tied = np.zeros(block.size + 1, bool)  # whether a known value equals the one before it
    counts = [row.searchsorted(_MISSING + (_OFFSET >> _POSITION_BITS)) for row in keys]
    odd = np.arange(1, 2 * block.shape[1], 2, dtype=np.float32)
    for row, ties, n, key in zip(ranks, tied[:-1].reshape(block.shape), counts, keys, strict=True):
        np.subtract(odd[:n], int(n), out=row[:n])
        np.equal(key[:n][1:], key[:n][:-1], out=ties[1:n])

    # A run of equal values takes the mean of its first and last rank.
    first, last = np.flatnonzero(tied[1:] != tied[:-1]).reshape(-1, 2).T
    flat = ranks.reshape(-1)
    flat[tied[1:] | tied[:-1]] = np.repeat((flat[first] + flat[last]) / 2, last - first + 1)
    ranks /= np.maximum(counts, 1, dtype=np.float32)[:, None]
    block.reshape(-1)[packed.reshape(-1)] = flat


def _keys(values: Floats) -> Ints:
    """Integers in the order of the float32 values, with NaN last and both zeros equal."""
    bits = values.view(np.int32)
    keys: Ints = (bits & _MISSING) * np.sign(bits)
    floor = -np.isnan(values).astype(np.int32) ^ ~_MISSING  # the largest integer, else the least
    np.maximum(keys, floor, out=keys)
    return keys
