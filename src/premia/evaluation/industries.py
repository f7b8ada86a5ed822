"""Industry premiums with their standard errors, and a strategy on them (Allena, Tables G-I)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from premia.backtest.step import Step
from premia.core.arrays import Floats, Ints
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.core.record import Record
from premia.core.scores import among
from premia.core.sharpe import sharpe, volatility
from premia.evaluation.groups import value_weights
from premia.evaluation.inference import FEWEST_MONTHS, bootstrap_sharpes, newey_west_t
from premia.evaluation.table import Table, Unavailable, p_value

RISK_MONTHS = 120
_RIDGE = 1e-10  # of each variance: two industries can be one and the same


def industry_premiums(step: Step) -> Mapping[str, ArrayLike] | None:
    """One month: each industry portfolio's forecast, error (eq. 21), return and strategy weight."""
    month = step.month
    rows, industry, weights = _members(month)
    present = np.flatnonzero(np.bincount(industry))
    if len(present) < 2:
        return None
    from scipy.sparse import csc_array

    sizes = np.bincount(industry)[present]
    starts = np.r_[0, np.bincount(rows, minlength=month.n_rows).cumsum()]
    position = ((np.bincount(industry) > 0).cumsum() - 1)[industry]
    portfolios = csc_array((weights, position, starts), (len(present), month.n_rows))
    forecast, returns = portfolios @ step.forecast.mean, step.returns
    error = LowRank.from_variances(np.zeros(len(present)))
    if (own := step.forecast.error) is not None:
        diagonal = np.bincount(position, weights**2 * own.diagonal[rows]).astype(float)
        error = LowRank(portfolios @ own.loadings, diagonal)
    unknown = np.full(len(present), np.nan)
    return {
        "industry": np.array(month.industry_names)[present],
        "assets": sizes,
        "forecast": forecast,
        "se": unknown if own is None else np.sqrt(error.variance()),
        "ret": unknown if returns is None else portfolios @ returns,
        "weight": _mean_variance(forecast, error, step.history, present),
    }


def _members(month: Panel) -> tuple[Ints, Ints, Floats]:
    """The rows in an industry portfolio, their industries and their weights in them."""
    industry = np.full(month.n_rows, -1) if month.industry is None else month.industry
    caps = value_weights(month)
    size = np.ones(month.n_rows) if caps is None else caps
    rows = np.flatnonzero((industry >= 0) & (size > 0))
    industry, size = industry[rows].astype(int), size[rows]
    return rows, industry, size / np.bincount(industry, size)[industry]


def _industry_returns(month: Panel) -> Floats:
    """A monthly statistic; NaN for an industry without assets, and in a month without returns."""
    count = len(month.industry_names)
    if np.isnan(month.target).all():
        return np.full(count, np.nan)
    rows, industry, weights = _members(month)
    totals = np.bincount(industry, weights * np.nan_to_num(month.target[rows]), count)
    return np.where(np.bincount(industry, minlength=count) > 0, totals, np.nan)


def _mean_variance(forecast: Floats, error: LowRank, history: Panel, present: Ints) -> Floats:
    """(risk + error)^-1 forecast, scaled to the predicted volatility of equal weights.

    Risk is a single-index model of the industries' past returns. Those with too short a past
    get NaN, and so are in neither portfolio.
    """
    weights = np.full(len(present), np.nan)
    if history.n_months < FEWEST_MONTHS:
        return weights
    recent = history.window(-RISK_MONTHS, None)
    past = recent.monthly(_industry_returns)[:, present]
    varies = np.fmax.reduce(past) > np.fmin.reduce(past)
    kept = varies & (np.isfinite(past).sum(0) >= FEWEST_MONTHS)
    if kept.sum() < 2:
        return weights
    covariance = (_single_index(past[:, kept]) + among(error, kept)).dense()
    ridge = _RIDGE * np.diag(covariance.diagonal())
    best = np.linalg.solve(covariance + ridge, forecast[kept])
    risk = best @ covariance @ best
    weights[kept] = best * np.sqrt(covariance.mean() / risk) if risk > 0 else 0
    return weights


def _single_index(past: Floats) -> LowRank:
    """The covariance of months x industries, with their mean as the factor. NaN is unknown."""
    known = np.isfinite(past)
    past = np.where(known, past, 0)
    market = known * (past.sum(1) / np.maximum(known.sum(1), 1))[:, None]
    past, market = (known * (v - v.sum(0) / known.sum(0)) for v in (past, market))
    beta = (past * market).sum(0) / (market**2).sum(0)
    residual_variances = ((past - market * beta) ** 2).sum(0) / (known.sum(0) - 2)
    market_volatility = np.sqrt((market**2).sum() / known.sum())
    return LowRank(beta[:, None] * market_volatility, residual_variances)


def premium_table(record: Record) -> Table:
    """Each industry's mean forecast, standard error and return."""
    if "industries" not in record.diagnostics:
        raise Unavailable("Industry premiums", "the data has fewer than two industries")
    monthly = record.diagnostics["industries"].astype({"industry": str})
    mean = monthly.groupby("industry")[["assets", "forecast", "se", "ret"]].mean()
    frame = pd.DataFrame(
        {
            "Assets": mean["assets"],
            "Forecast": mean["forecast"],
            "Standard error": mean["se"],
            "t-ratio": mean["forecast"] / mean["se"],
            "Realised": mean["ret"],
        }
    ).sort_values(["t-ratio", "Forecast"], ascending=False)
    return Table(
        "industry_premiums",
        "Industry premiums and their standard errors",
        frame.dropna(axis="columns", how="all").rename_axis("Industry").reset_index(),
        "Monthly means. Industries are value-weighted where the data "
        "has market caps. Their errors allow for the correlation between assets' errors.",
        {"Assets": ".0f", "Forecast": ".2%", "Standard error": ".3%", "Realised": ".2%"},
        source="Allena (2023), Tables G and H",
    )


def strategy_table(record: Record) -> Table:
    """Mean-variance weights across the industries, against equal weights."""
    monthly = record.diagnostics["industries"].dropna(subset=["ret", "weight"])
    if monthly["date"].nunique() < FEWEST_MONTHS:
        reason = f"fewer than {FEWEST_MONTHS} test months have a history of industry returns"
        raise Unavailable("The industry mean-variance strategy", reason)
    equal = monthly.groupby("date")["ret"].mean()
    best = (monthly["weight"] * monthly["ret"]).groupby(monthly["date"]).sum()
    returns = np.column_stack([equal, best])
    frame = pd.DataFrame(
        {
            "Strategy": ["Equal weights", "Mean-variance"],
            "Mean": returns.mean(0),
            "t": [newey_west_t(series) for series in returns.T],
            "Volatility": [volatility(series) for series in returns.T],
            "Sharpe": [sharpe(series) for series in returns.T],
            "p (Sharpe)": [np.nan, bootstrap_sharpes(returns).p_value(1, 0)],
        }
    )
    return Table(
        "industry_strategy",
        "Trading the industries",
        frame,
        "Before costs. The covariance is the forecasts' error "
        f"plus a single-index model of up to {RISK_MONTHS} past months. Mean-variance is scaled "
        "to the predicted volatility of equal weights; p is for equal Sharpe ratios.",
        {"Mean": ".2%", "Volatility": ".1%", "p (Sharpe)": p_value},
        source="Allena (2023), Table I of the appendix",
    )
