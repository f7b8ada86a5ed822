"""Intervals for premiums, and how often they hold a simulated truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.record import Record
from premia.evaluation.accuracy import by_month
from premia.evaluation.performance import ratio

_TAILS = 0.05
_LEVEL = 1 - _TAILS


def has_errors(record: Record) -> bool:
    """Whether the run has standard errors."""
    return bool(record.forecasts["se"].notna().any())


def has_truth(record: Record) -> bool:
    """Whether the true premiums are known, as in simulated data."""
    return "truth" in record.forecasts and bool(record.forecasts["truth"].notna().any())


def critical_values(record: Record, levels: Sequence[float]) -> pd.DataFrame:
    """Student's t for two-sided intervals: a row for each fit date, a column for each level."""
    from scipy.special import stdtrit

    dof = record.diagnostics["refits"].set_index("fit_date")["dof"].astype(float).fillna(np.inf)
    values = stdtrit(dof.to_numpy()[:, None], (1 + np.array(levels)) / 2)
    return pd.DataFrame(values, dof.index, pd.Index(levels))


def monthly_coverage(record: Record, levels: Sequence[float]) -> pd.DataFrame:
    """For each month and level, the share of intervals that hold the truth; and `assets`."""
    critical = critical_values(record, levels)
    fits = critical.index.get_indexer(pd.Index(record.forecasts["fit_date"]))
    forecasts = record.forecasts.assign(fit=fits)
    quantiles = critical.to_numpy()
    rows = {
        date: [len(se), *(abs(mean - truth) <= quantiles[int(fit[0]), :, None] * se).mean(1)]
        for date, (mean, se, truth, fit) in by_month(forecasts, "forecast", "se", "truth", "fit")
    }
    return pd.DataFrame(list(rows.values()), pd.DatetimeIndex(list(rows)), ["assets", *levels])


def pooled_coverage(monthly: pd.DataFrame) -> Floats:
    """Each level's coverage over all asset-months, from `monthly_coverage`."""
    shares = monthly.drop(columns="assets").to_numpy()
    pooled: Floats = np.average(shares, axis=0, weights=monthly["assets"])
    return pooled


def truth_metrics(record: Record) -> dict[str, float]:
    """The real error and, for 95% intervals, coverage and Gneiting and Raftery's score."""
    forecasts = record.forecasts
    miss = (forecasts["forecast"].astype(float) - forecasts["truth"]).abs()
    rmse = float(np.sqrt((miss**2).mean()))
    if not has_errors(record):
        return {"truth_rmse": rmse}
    critical = critical_values(record, [_LEVEL])[_LEVEL].reindex(forecasts["fit_date"])
    half_width = forecasts["se"] * critical.to_numpy()
    overshoot = (miss - half_width).clip(0)
    return {
        "truth_rmse": rmse,
        "coverage": float((miss <= half_width).mean()),
        "se_over_rmse": ratio(forecasts["se"].mean(), rmse),
        "interval_score": float((2 * half_width + 2 / _TAILS * overshoot).mean()),
    }
