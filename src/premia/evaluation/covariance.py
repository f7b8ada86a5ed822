"""Filipovic and Schneider's evaluation, for any forecast that has a covariance of returns."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from premia.backtest.step import Step
from premia.core.arrays import Floats
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.core.partialled import COLLINEAR
from premia.core.record import Record
from premia.core.scores import among, dawid_sebastiani, second_moment_error
from premia.core.sharpe import ANNUAL, sharpe
from premia.evaluation.inference import newey_west_t
from premia.evaluation.performance import ratio

BENCHMARK_MONTHS = 96
ROLLING_MONTHS = 24


def covariance_scores(step: Step) -> Mapping[str, ArrayLike] | None:
    """One row a month. Scores cover the assets whose return is known; portfolios, all present."""
    month, forecast, returns = step.month, step.forecast, step.returns
    if forecast.risk is None or returns is None or month.realized is None:
        return None
    if not (variance := benchmark_variance(step.history)) > 0:
        return None
    known = ~np.isnan(month.realized)
    x, mean, n = returns[known], forecast.mean[known], known.sum()
    risk = among(forecast.risk, known)
    benchmark = np.zeros(n), LowRank.from_variances(np.full(n, variance))
    exposures = risk.loadings if forecast.exposures is None else forecast.exposures[known]
    factors, residual_variance = gls_factors(exposures, risk.diagonal, x)
    cmve = forecast.risk.solve(forecast.mean)
    return {
        "assets": n,
        "score": dawid_sebastiani(x, mean, risk),
        "benchmark_score": dawid_sebastiani(x, *benchmark),
        "first_error": np.mean((x - mean) ** 2),
        "benchmark_first_error": np.mean(x**2),
        "second_error": second_moment_error(x, mean, risk) / n,
        "benchmark_second_error": second_moment_error(x, *benchmark) / n,
        "total_r2": 1 - np.sum((x - exposures @ factors) ** 2) / (x @ x) if x.any() else np.nan,
        "explained_variance": (np.sum(risk.loadings**2) + residual_variance)
        / risk.variance().sum(),
        "predicted_sharpe": np.sqrt(np.abs(cmve @ forecast.mean)),
        "cmve": cmve @ returns,
        "equal_weight": returns.mean(),
        "equal_weight_variance": forecast.risk.quad(np.full(month.n_rows, 1 / month.n_rows)),
    }


def factor_returns(step: Step) -> Mapping[str, ArrayLike] | None:
    """The GLS factor returns of a model that has its own exposures, a row for each factor."""
    risk, exposures, returns = step.forecast.risk, step.forecast.exposures, step.month.realized
    if risk is None or exposures is None or returns is None or np.isnan(returns).all():
        return None
    known = ~np.isnan(returns)
    factors, _ = gls_factors(exposures[known], risk.diagonal[known], returns[known])
    return {"factor": np.arange(1, len(factors) + 1), "ret": factors}


DIAGNOSTICS: dict[str, Callable[[Step], Mapping[str, ArrayLike] | None]] = {
    "covariance": covariance_scores,
    "gls_factors": factor_returns,
}


def gls_factors(exposures: Floats, variances: Floats, returns: Floats) -> tuple[Floats, float]:
    """f = (D^-1/2 Phi)^+ D^-1/2 x, and the total variance that Phi f takes from the residuals."""
    exposures = exposures.astype(np.float64, copy=False)
    weighted = exposures / variances[:, None]
    inverse = np.linalg.pinv(weighted.T @ exposures, rcond=COLLINEAR, hermitian=True)
    return inverse @ (returns @ weighted), float(np.sum(inverse * (exposures.T @ exposures)))


def benchmark_variance(history: Panel) -> float:
    """sigma_bm^2: the mean over recent months of each month's mean squared return."""
    recent = history.window(-BENCHMARK_MONTHS, None)
    squares = recent.monthly(_mean_squared_return)
    return ratio(float(np.nansum(squares)), np.isfinite(squares).sum())


def _mean_squared_return(month: Panel) -> Floats:
    known = month.target[~np.isnan(month.target)].astype(np.float64)
    return np.array(np.mean(known**2) if len(known) else np.nan)


def running_statistics(monthly: pd.DataFrame, months: int | None) -> pd.DataFrame:
    """The slides' statistics over the last `months` months, or, with None, over all so far."""
    frame = monthly.set_index("date")
    window = frame.expanding() if months is None else frame.rolling(months)
    mean, spread = window.mean(), window.std()
    statistics = {
        "score_gain": mean["benchmark_score"] - mean["score"],
        "first_moment_r2": 1 - mean["first_error"] / mean["benchmark_first_error"],
        "second_moment_r2": 1 - mean["second_error"] / mean["benchmark_second_error"],
        "total_r2": mean["total_r2"],
        "explained_variance": mean["explained_variance"],
        "predicted_sharpe": ANNUAL * mean["predicted_sharpe"],
        "cmve_sharpe": window["cmve"].apply(sharpe, raw=True),
        "equal_weight_sharpe": window["equal_weight"].apply(sharpe, raw=True),
        "predicted_volatility": ANNUAL * mean["equal_weight_variance"] ** 0.5,
        "realised_volatility": ANNUAL * spread["equal_weight"],
    }
    return pd.DataFrame(statistics).replace([np.inf, -np.inf], np.nan)


def overall_statistics(monthly: pd.DataFrame) -> dict[str, float]:
    """The same over all test months, with the score itself and the gain's Newey-West t."""
    gains = (monthly["benchmark_score"] - monthly["score"]) / monthly["assets"]
    last = running_statistics(monthly, None).iloc[-1]
    return {
        "score": monthly["score"].mean(),
        "benchmark_score": monthly["benchmark_score"].mean(),
        "score_gain_t": newey_west_t(gains.to_numpy()),
        **{str(name): float(value) for name, value in last.items()},
    }


def covariance_metrics(record: Record) -> dict[str, float]:
    """`overall_statistics` under their keys in metrics.json; none without a risk model."""
    if "covariance" not in record.diagnostics:
        return {}
    statistics = overall_statistics(record.diagnostics["covariance"])
    return {f"covariance_{name}": value for name, value in statistics.items()}
