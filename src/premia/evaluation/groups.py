"""Cross-sectional groups, numbered from 0, with the sorts' rule for ties and boundaries."""

from functools import lru_cache

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel


def quantile(values: Floats, groups: int = 10) -> Ints:
    """The sorts' groups of u = (average rank - 0.5) / N: a value on a boundary falls inward.

    It finds each group's lowest value, which is several times faster than ranking every one.
    `values` must hold no NaN.
    """
    if not len(values):
        return np.zeros(0, int)
    group: Ints = (values >= _lowest(np.sort(values), groups)[:, None]).sum(0, np.int8).astype(int)
    return group


def _lowest(ordered: Floats, groups: int) -> Floats:
    """The lowest value of each group but the first; NaN if it and all above it are empty."""
    needed, places = _cuts(len(ordered), groups)
    nearest = ordered[places]
    first, after = ordered.searchsorted(nearest), ordered.searchsorted(nearest, "right")
    start = np.where((first + after) * groups >= needed, first, after)
    return np.where(start < len(ordered), ordered.take(start, mode="clip"), np.nan)


@lru_cache(maxsize=4096)
def _cuts(count: int, groups: int) -> tuple[Ints, Ints]:
    """The u, times 2 N groups, that passes each cut; and the place in sorted order nearest it."""
    cuts = np.arange(1, groups)
    needed = 2 * count * cuts + (2 * cuts > groups)
    return needed, np.minimum(needed // (2 * groups), count - 1)


def within(outer: Ints, values: Floats, groups: int = 10) -> Ints:
    """The quantile of each value among those in the same outer group."""
    order = np.argsort(values)
    order = order[np.argsort(outer[order].astype(np.int8), kind="stable")]
    outer, values, sizes = outer[order], values[order], np.bincount(outer)
    # Runs of tied values, each within one outer group.
    starts = np.flatnonzero(np.r_[True, (values[1:] != values[:-1]) | (outer[1:] != outer[:-1])])
    lengths, own = np.diff(starts, append=len(values)), outer[starts]
    below = starts - (sizes.cumsum() - sizes)[own]
    group, remainder = np.divmod((2 * below + lengths) * groups, 2 * sizes[own])  # u times groups
    group -= (remainder == 0) & (2 * group > groups)
    inner = np.empty(len(values), int)
    inner[order] = group.repeat(lengths)
    return inner


def t_ratio(forecast: Floats, se: Floats) -> Floats:
    """Allena's confidence, |forecast| / se (eq. 27). A zero forecast has none."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(forecast == 0, 0, abs(forecast) / se)


def means(group: Ints, values: Floats, groups: int = 10, weights: Floats | None = None) -> Floats:
    """The mean of `values` in each group; NaN in an empty one."""
    totals = np.bincount(group, values if weights is None else values * weights, groups)
    sizes = np.bincount(group, weights, groups)
    return totals / np.where(sizes > 0, sizes, np.nan)


def value_weights(month: Panel) -> Floats | None:
    """Market caps, zero where unknown."""
    return None if month.market_cap is None else np.nan_to_num(month.market_cap.astype(np.float64))
