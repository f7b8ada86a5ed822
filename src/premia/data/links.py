"""Following an asset from one month's rows to the next."""

from itertools import pairwise

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.panel import Panel

ABSENT = -1
"""The link of a row whose asset has no row in the other month."""


def previous_rows(panel: Panel) -> Ints:
    """For each row, its asset's row in the calendar month before."""
    previous = np.empty(panel.n_rows, np.intp)
    latest = np.full(len(panel.asset_names), ABSENT)
    for start, stop in pairwise(panel.offsets):
        assets = panel.asset[start:stop]
        previous[start:stop] = latest[assets]
        latest.fill(ABSENT)
        latest[assets] = np.arange(start, stop)
    return previous


def following_rows(previous: Ints) -> Ints:
    """For each row, its asset's row in the calendar month after."""
    following = np.full(len(previous), ABSENT)
    linked = np.flatnonzero(previous != ABSENT)
    following[previous[linked]] = linked
    return following


def values_at(values: Floats, links: Ints) -> Floats:
    """The values of the linked rows; NaN where there is no such row."""
    linked = values[links]
    linked[links == ABSENT] = np.nan
    return linked


def run_lengths(marked: Mask, previous: Ints, offsets: Ints) -> Ints:
    """For how many months in a row, its own included, each row's asset has been marked."""
    lengths = np.zeros(len(marked), np.int32)
    for start, stop in pairwise(offsets):
        links = previous[start:stop]
        before = np.where(links == ABSENT, 0, lengths[links])
        lengths[start:stop] = marked[start:stop] * (before + 1)
    return lengths
