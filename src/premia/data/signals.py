"""Characteristics derived from each asset's own past excess returns, by calendar month."""

from collections import deque
from collections.abc import Callable, Collection
from itertools import pairwise

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel

WARM_UP = 12
"""The months dropped from the start of a panel whose signals are derived."""

_MEMORY = 36
_LEAST_MONTHS = 12  # for a market model
_WORST_RETURN = -0.9999  # keeps the logarithm of a total loss finite
_ROUNDING = 1e-12  # a sum of squares below this is rounding error


def _mean(window: Floats) -> Floats:
    """Over the months that are known, which must be two thirds of them."""
    count = (~np.isnan(window)).sum(axis=0)
    mean: Floats = np.nansum(window, axis=0) / np.where(3 * count >= 2 * len(window), count, np.nan)
    return mean


def _compounded(window: Floats) -> Floats:
    """A missing month is taken to have grown like the others."""
    return np.expm1(len(window) * _mean(np.log1p(np.maximum(window, _WORST_RETURN))))


def _volatility(window: Floats) -> Floats:
    return np.sqrt(_mean((window - _mean(window)) ** 2))


def _maximum(window: Floats) -> Floats:
    return np.where(np.isnan(_mean(window)), np.nan, np.fmax.reduce(window))


def _same_calendar_month(window: Floats) -> Floats:
    count = (~np.isnan(window)).sum(axis=0)
    mean: Floats = np.nansum(window, axis=0) / np.where(count, count, np.nan)
    return mean


# r[k] is the return earned k months before the row's own month. The names are Gu, Kelly and Xiu's.
_SIGNALS: dict[str, Callable[[Floats], Floats]] = {
    "mom1m": lambda r: r[0],
    "mom6m": lambda r: _compounded(r[1:6]),
    "mom12m": lambda r: _compounded(r[1:12]),
    "mom36m": lambda r: _compounded(r[12:36]),
    "chmom": lambda r: _compounded(r[:6]) - _compounded(r[6:12]),
    "retvol": lambda r: _volatility(r[:12]),
    "maxret": lambda r: _maximum(r[:12]),
    "season": lambda r: _same_calendar_month(r[11::12]),
}

FROM_RETURNS = (*_SIGNALS, "beta", "idiovol")
"""The signals that monthly returns give."""

FROM_DAILY_ROWS = {
    **{"beta": "daily_beta", "idiovol": "daily_ivol", "maxret": "daily_maxret"},
    **{"ill": "illiquidity", "dolvol": "dollar_volume"},
}
"""Signals that are a column of `Panel.columns`, where there is one. It replaces a monthly one."""

DERIVED = (*FROM_RETURNS, "ill", "dolvol", "market_cap")
"""Every signal that can be derived. `data.characteristics` and `data.exclude` take these names."""


def price_signals(panel: Panel, returns: Floats, names: Collection[str]) -> dict[str, Floats]:
    """The named ones of momentum, reversal, volatility and seasonality; NaN on a short history.

    `returns` are those of the month that ends at each row's date.
    """
    signals = {name: np.empty(panel.n_rows, np.float32) for name in _SIGNALS if name in names}
    if not signals:
        return {}
    ring = np.full((_MEMORY, len(panel.asset_names)), np.nan)
    for month, (start, stop) in enumerate(pairwise(panel.offsets)):
        assets = panel.asset[start:stop]
        ring[month % _MEMORY] = np.nan
        ring[month % _MEMORY, assets] = returns[start:stop]
        history = ring.take(assets, axis=1)[(month - np.arange(_MEMORY)) % _MEMORY]
        for name, values in signals.items():
            values[start:stop] = _SIGNALS[name](history)
    return dict(signals)


def market_model(panel: Panel, returns: Floats) -> tuple[Floats, Floats]:
    """Each row's beta and residual volatility over the last 36 months, given 12 of them."""
    beta, ivol = np.empty((2, panel.n_rows))
    sums = np.zeros((6, len(panel.asset_names)))
    window: deque[tuple[Ints, Floats, float]] = deque()

    def tally(sign: int, assets: Ints, r: Floats, m: float) -> None:
        terms: list[Floats | float] = [1.0, m, m * m, r, r * m, r * r]
        for total, term in zip(sums, terms, strict=True):
            np.add.at(total, assets, sign * term)

    for month, (start, stop) in enumerate(pairwise(panel.offsets)):
        assets, r = panel.asset[start:stop].astype(np.intp), returns[start:stop].astype(np.float64)
        known = ~np.isnan(r)
        window.append((assets[known], r[known], _market_return(panel, month, r[known])))
        tally(1, *window[-1])
        if len(window) > _MEMORY:
            tally(-1, *window.popleft())
        beta[start:stop], ivol[start:stop] = _regress(*sums.take(assets, axis=1))
    return beta, ivol


def _market_return(panel: Panel, month: int, returns: Floats) -> float:
    """The market factor earned in `month`; failing that, the panel's average return."""
    if month and "mkt" in panel.factor_names:
        observed = float(panel.factors[month - 1, panel.factor_names.index("mkt")])
        if not np.isnan(observed):
            return observed
    return float(np.sort(returns).sum() / max(len(returns), 1))  # sorted: row order cannot matter


def _regress(
    n: Floats, m: Floats, mm: Floats, r: Floats, rm: Floats, rr: Floats
) -> tuple[Floats, Floats]:
    """The slope and residual standard deviation of r on m, from their sums."""
    n = np.where(n >= _LEAST_MONTHS, n, np.nan)
    variation, covariation = mm - m * m / n, rm - r * m / n
    beta = covariation / np.where(variation > _ROUNDING, variation, np.nan)
    residual = rr - r * r / n - beta * covariation
    # A stale price leaves only rounding error, which is no estimate of risk.
    return beta, np.sqrt(np.where(residual > _ROUNDING, residual, np.nan) / (n - 2))
