"""Returns that may be bad prints, and the targets that models learn from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from premia.core.arrays import MONTH, Floats, Mask
from premia.core.panel import Panel
from premia.data.features import Features
from premia.data.summary import noted

_UNDONE = 0.5  # the share of an extreme rise, in logarithms, that a fall must take back


def extreme_returns(returns: Floats, before: Floats, features: Features) -> Mask:
    """The returns that models must not learn from, given each asset's return a month `before`.

    Where bad prints are omitted, so is the fall that undoes one.
    """
    limit = features.max_return or np.inf
    extreme: Mask = returns > limit
    if features.omit_extreme_returns:
        after = np.flatnonzero(before > limit)
        extreme[after] |= 1 + returns[after] < (1 + before[after]) ** -_UNDONE
    return extreme


def with_training_targets(panel: Panel, features: Features) -> Panel:
    """Keep returns as earned in `realized`, apart from the `target` that models learn from."""
    realized = panel.target if panel.realized is None else panel.realized
    extreme = extreme_returns(panel.target, np.asarray(panel.ret), features)
    target = np.where(extreme, np.nan, panel.target)
    counts = {
        "rows with no return in the next month": int(np.isnan(realized[: panel.offsets[-2]]).sum()),
        "extreme returns left out of training": int(extreme.sum()),
        "training targets winsorised": _winsorize(target, panel, features.winsorize),
    }
    notes = [_extreme_note(panel, extreme, features)] if extreme.any() else []
    if features.omit_extreme_returns:
        realized = np.where(extreme, 0.0, realized)  # NaN would mean that the asset vanished
    return noted(replace(panel, target=target, realized=realized), counts=counts, notes=notes)


def _winsorize(target: Floats, panel: Panel, share: float) -> int:
    """Clip each month's targets in place, and say how many changed."""
    clipped = 0
    for start, stop in pairwise(panel.offsets) if share else ():
        month = target[start:stop]
        if not np.isnan(month).all():
            low, high = np.nanquantile(month, [share, 1 - share])
            clipped += int(((month < low) | (month > high)).sum())
            month.clip(low, high, out=month)
    return clipped


def _extreme_note(panel: Panel, extreme: Mask, features: Features) -> str:
    row = np.argmax(np.where(extreme, panel.target, -np.inf))
    rises = int((extreme & (panel.target > 0)).sum())
    treatment = (
        "Models do not learn from them. They, and the falls that undo them, count as 0%."
        if features.omit_extreme_returns
        else "Models do not learn from them, but portfolio returns and scores count them in full. "
        "If they are errors, mend the file or set features.omit_extreme_returns=true."
    )
    return (
        f"Extreme returns: {rises} above {features.max_return:,.0%} (features.max_return), "
        f"the largest {panel.target[row]:,.0f}x for asset {panel.asset_names[panel.asset[row]]} in "
        f"{panel.months[panel.month_of_row[row]] + MONTH}. {treatment}"
    )
