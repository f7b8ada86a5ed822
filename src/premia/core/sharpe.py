"""The Sharpe ratio, for every layer that needs one."""

import numpy as np

from premia.core.arrays import Floats

ANNUAL = 12**0.5
"""From a monthly volatility or Sharpe ratio to a yearly one."""


def volatility(returns: Floats) -> float:
    """The yearly sample standard deviation of monthly returns; NaN with fewer than two."""
    if len(returns) < 2:
        return np.nan
    return float(ANNUAL * returns.std(ddof=1)) if np.ptp(returns) else 0.0


def sharpe(returns: Floats) -> float:
    """The yearly Sharpe ratio of monthly excess returns; NaN unless they vary."""
    risk = volatility(returns)
    return float(12 * returns.mean() / risk) if risk > 0 else np.nan
