"""Measures of one series of monthly excess returns. Each is NaN where it is undefined."""

import numpy as np

from premia.core.arrays import Floats
from premia.core.sharpe import sharpe, volatility


def ratio(top: float, bottom: float) -> float:
    """`top / bottom`, where `bottom` is positive."""
    return float(top / bottom) if bottom > 0 else np.nan


def log_wealth(returns: Floats) -> Floats:
    """Cumulative log returns; minus infinity from the first loss of 100% or more."""
    with np.errstate(divide="ignore"):
        return np.log1p(np.maximum(returns, -1)).cumsum()


def log_drawdown(returns: Floats) -> float:
    """The largest fall in cumulative log returns (Allena, Table V); infinite after ruin."""
    path = np.r_[0, log_wealth(returns)]
    return float((np.maximum.accumulate(path) - path).max())


def drawdown(returns: Floats) -> float:
    """The largest fall from a peak, as a fraction of wealth."""
    return float(-np.expm1(-log_drawdown(returns)))


def omega(returns: Floats) -> float:
    """Mean gains over mean losses."""
    return ratio(np.maximum(returns, 0).mean(), np.maximum(-returns, 0).mean())


def sortino(returns: Floats) -> float:
    """Monthly, with threshold 0."""
    return ratio(returns.mean(), _downside_deviation(returns))


def upside_potential(returns: Floats) -> float:
    """Mean gains over the downside deviation; monthly, with threshold 0."""
    return ratio(np.maximum(returns, 0).mean(), _downside_deviation(returns))


def break_even_cost(returns: Floats, turnover: Floats) -> float:
    """The cost per unit of turnover that uses up the mean return; NaN if there is none to use."""
    return ratio(returns.mean(), turnover.mean()) if returns.mean() > 0 else np.nan


def gain_at_equal_variance(returns: Floats, benchmark: Floats) -> float:
    """The yearly mean return above the benchmark's, once scaled to the benchmark's variance."""
    return (sharpe(returns) - sharpe(benchmark)) * volatility(benchmark)


def _downside_deviation(returns: Floats) -> float:
    return float(np.sqrt((np.minimum(returns, 0) ** 2).mean()))
