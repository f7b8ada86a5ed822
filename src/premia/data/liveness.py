"""Which rows stand for an asset that still trades, judged on their own month and earlier ones."""

from collections.abc import Iterator

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.panel import Panel
from premia.data.links import ABSENT, run_lengths, values_at

LONGEST_SUSPENSION = 12
"""The months after which a suspended asset counts as delisted: its name may be another firm's."""

# A frozen price has an excess return of minus the risk-free rate: a small loss that hardly changes.
_HIGHEST_RATE = 0.015
_STEADY = 0.02  # a change in that loss, as a share of the month's mean absolute return
_CHUNK = 8192  # rows of characteristics read at a time


def suspended_rows(panel: Panel) -> Mask:
    """The rows of assets that are listed but cannot be traded."""
    marked: Mask = panel.columns.get("suspended", np.zeros(panel.n_rows)) == 1
    return marked


def liveness_screens(
    panel: Panel, returns: Floats, previous: Ints, max_idle: int | None
) -> Iterator[tuple[str, Mask]]:
    """Whom each screen drops, and the rows that pass it. `returns` end at each row's date."""
    suspended = suspended_rows(panel)
    # In a month without any return, such as one given only to be forecast, none can be missed.
    reported = _monthly_mean(~np.isnan(returns), panel) > 0
    yield "with no sign of trading", suspended | _trading(panel, returns, previous, reported)
    if max_idle:
        idle = ~suspended & ((reported & np.isnan(returns)) | _frozen(panel, returns, previous))
        months_idle = run_lengths(idle, previous, panel.offsets)
        yield f"unmoved for {max_idle} months (universe.max_idle_months)", months_idle < max_idle
    if suspended.any():
        months_suspended = run_lengths(suspended, previous, panel.offsets)
        yield (
            f"suspended for over {LONGEST_SUSPENSION} months",
            months_suspended <= LONGEST_SUSPENSION,
        )


def _trading(panel: Panel, returns: Floats, previous: Ints, reported: Mask) -> Mask:
    """A return or a new quote shows trade. Characteristics do only where no return is due yet."""
    traded = ~np.isnan(returns)
    described = np.zeros(panel.n_rows, bool)
    for quotes in (panel.price, panel.market_cap):
        if quotes is not None:
            traded |= (quotes > 0) & (quotes != values_at(quotes, previous))
            described |= quotes > 0
    doubtful = np.flatnonzero(~traded)
    for rows in np.array_split(doubtful, len(doubtful) // _CHUNK + 1):
        described[rows] |= ~np.isnan(panel.x[rows]).all(axis=1)
    seen_before = (previous != ABSENT) & (traded | described)[previous]
    trading: Mask = traded | (described & ~(seen_before & reported))
    return trading


def _frozen(panel: Panel, returns: Floats, previous: Ints) -> Mask:
    typical = _monthly_mean(np.abs(np.nan_to_num(returns)), panel)
    unchanged = np.abs(returns - values_at(returns, previous)) < _STEADY * typical
    if panel.price is not None:
        unchanged |= panel.price == values_at(panel.price, previous)
    loses_the_rate = (returns < 0) & (returns > -_HIGHEST_RATE) & unchanged
    frozen: Mask = loses_the_rate | (panel.columns.get("total_ret", returns) == 0)
    return frozen


def _monthly_mean(values: Floats | Mask, panel: Panel) -> Floats:
    """Each row's month's mean."""
    month = panel.month_of_row
    return np.bincount(month, values)[month] / np.diff(panel.offsets)[month]
