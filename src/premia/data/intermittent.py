"""Characteristics that are reported only in some months, such as yearly accounts."""

from itertools import pairwise

import numpy as np

from premia.core.arrays import Ints, Mask
from premia.core.panel import Panel
from premia.data.links import ABSENT
from premia.data.summary import noted


def with_last_values(panel: Panel, previous: Ints, months: int) -> Panel:
    """Fill an intermittent column's gaps, in place, with values that are up to `months` old."""
    intermittent = _intermittent(panel, previous)
    columns = np.flatnonzero(intermittent.any(axis=0))
    if not months or not len(columns):
        return panel
    latest = np.full((len(panel.asset_names), len(columns)), np.nan, np.float32)
    reported_in = np.zeros(latest.shape, np.int32)
    filled = np.zeros(len(columns), int)
    for month, (start, stop) in enumerate(pairwise(panel.offsets)):
        assets, values = panel.asset[start:stop], panel.x[start:stop, columns]
        missing = np.isnan(values)
        latest[assets] = last = np.where(missing, latest[assets], values)
        reported_in[assets] = dated = np.where(missing, reported_in[assets], month)
        held = missing & ~np.isnan(last) & (month - dated <= months) & intermittent[month, columns]
        panel.x[start:stop, columns] = np.where(held, last, values)
        filled += held.sum(axis=0)
    if not filled.any():
        return panel
    names = ", ".join(panel.names[column] for column in columns[filled > 0])
    note = (
        f"Known only in some months: {names}. An asset's last value holds for up to {months} "
        "months (features.hold_months)."
    )
    counts = {"missing characteristic values given the last known": int(filled.sum())}
    return noted(panel, counts=counts, notes=[note])


def _intermittent(panel: Panel, previous: Ints) -> Mask:
    """Months x columns: whether most values so far had none the month after, or none is given now.

    A monthly column with scattered gaps is not intermittent, so its gaps stay missing.
    """
    intermittent = np.zeros((panel.n_months, len(panel.names)), bool)
    given, renewed = np.zeros((2, len(panel.names)), int)
    known = np.zeros((0, len(panel.names)), bool)
    for month, (start, stop) in enumerate(pairwise(panel.offsets)):
        before, known = known, ~np.isnan(panel.x[start:stop])
        staying = previous[start:stop] != ABSENT
        before = before[previous[start:stop][staying] - (start - len(before))]
        given += count_by_column(before)
        renewed += count_by_column(before & known[staying])
        intermittent[month] = (2 * renewed < given) | (stop > start) & ~known.any(axis=0)
    return intermittent


def count_by_column(marked: Mask) -> Ints:
    """`marked.sum(axis=0)`, which is several times slower in 64 bits."""
    counts: Ints = marked.view(np.uint8).sum(axis=0, dtype=np.uint32)
    return counts
