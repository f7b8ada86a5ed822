"""How often a run's intervals hold a known premium."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from premia.api import Experiment, Results
from premia.core.arrays import Floats, percentile
from premia.core.panel import Panel
from premia.core.services import Cache
from premia.evaluation.intervals import critical_values

LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
ASSETS, RELATIVE = "All assets", "Less the month's mean"
CONFIDENCE = {
    "Least confident 20%": (0.0, 0.2),
    "Middle 60%": (0.2, 0.8),
    "Most confident 20%": (0.8, 1.0),
    "Most confident 5%": (0.95, 1.0),
}
"""Ranges of |forecast| / se, as percentiles of the month."""
BY_ASSET = (ASSETS, RELATIVE, *CONFIDENCE)


def trial(
    experiment: Experiment, panel: Panel, now: int, months: int, cache: Cache | None = None
) -> pd.DataFrame:
    """Fit at the month `now` of a prepared panel with a truth, and judge the next `months`.

    A row for each of `BY_ASSET` and each portfolio: the coverage at each of `LEVELS`, the mean
    `se`, and the mean `squared_error`.
    """
    split = experiment.split.model_copy(
        update={"test_start": str(panel.months[now]), "refit_every": months}
    )
    results = replace(experiment, split=split, workers=1).backtest(
        panel.window(0, min(now + months, panel.n_months)), cache
    )
    critical = critical_values(results, LEVELS).to_numpy()[0]
    rows = [
        (subject, *(np.abs(miss) <= critical[:, None] * se).mean(1), se.mean(), np.mean(miss**2))
        for subject, miss, se in _misses(results)
        if len(miss)
    ]
    frame = pd.DataFrame(rows, columns=["subject", *LEVELS, "se", "squared_error"])
    return frame.groupby("subject", sort=False).mean()


def summary(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Of `trial`'s rows, by `keys`: their means, with `error`, `ratio` and Monte Carlo errors.

    `error` is the real root mean square error, and `ratio` the mean standard error over it.
    """
    groups = trials.groupby(keys, sort=False)
    means = groups[[*LEVELS, "se", "squared_error"]].mean()
    error = np.sqrt(means["squared_error"])
    noise = groups[list(LEVELS)].sem().rename(columns=lambda level: f"mc {level}")
    return means.assign(error=error, ratio=means["se"] / error, trials=groups.size()).join(noise)


def _misses(results: Results) -> Iterator[tuple[str, Floats, Floats]]:
    """For each month and subject: forecast less truth, and the standard error."""
    for date, month in results.forecasts.groupby("date"):
        snapshot = results.at(date)
        forecast, truth = snapshot.forecast, month.set_index("asset")["truth"].astype(float)
        assert forecast.error is not None
        miss, se = forecast.mean - truth.loc[snapshot.assets].to_numpy(), forecast.se
        yield ASSETS, miss, se
        yield RELATIVE, miss - miss.mean(), np.sqrt(forecast.error.centred_variance())
        confidence = percentile(np.abs(forecast.mean) / se.clip(1e-300))
        for name, (low, high) in CONFIDENCE.items():
            among = (confidence > low) & (confidence <= high)
            yield name, miss[among], se[among]
        misses, held = snapshot.mean - truth, results.weights[results.weights["date"] == date]
        for portfolio, rows in held.groupby("portfolio", observed=True, sort=False):
            weights = rows.set_index("asset")["weight"].astype(float)
            gap = weights @ misses.loc[weights.index]
            yield str(portfolio), np.array([gap]), np.array([snapshot.se(weights)])
