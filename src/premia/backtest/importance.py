"""Which predictors move a fit's forecasts. It needs only `predict`, so it serves any model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.model import Fit
from premia.core.panel import Panel

SAMPLED_ASSETS = 100
ROUNDING = 1e-5  # of the largest forecast: what float32 may lose in a batch of another size


def importance(fit: Fit, month: Panel, forecast: Floats) -> dict[str, float]:
    """The root mean square change in the forecast when a predictor is set to its mean.

    That is the month's mean for a characteristic, and the historical mean for a macro series.
    It is measured on a sample of the month's assets, for whom `forecast` is the fit's forecast.
    """
    # Evenly spaced by forecast, so that the sample does not depend on the order of the rows.
    ranks = np.unique(np.linspace(0, month.n_rows - 1, SAMPLED_ASSETS).astype(int))
    rows = np.argsort(forecast)[ranks]
    changes = _whole_months if _looks_across(fit, month, forecast, rows) else _sampled_rows
    names = (*month.names, *month.macro_names)
    return {
        name: round(float(np.sqrt(np.mean(change**2))), 10)
        for name, change in zip(names, changes(fit, month, rows), strict=True)
    }


def _looks_across(fit: Fit, month: Panel, forecast: Floats, rows: Ints) -> bool:
    """Whether some assets' forecasts change once the others are gone."""
    lower = rows[: (len(rows) + 1) // 2]
    alone = fit.predict(month.repeat(lower))
    return not np.allclose(alone, forecast[lower], rtol=0, atol=ROUNDING * np.abs(forecast).max())


def _whole_months(fit: Fit, month: Panel, rows: Ints) -> Iterator[Floats]:
    """One pass over the month for each predictor, so that every asset keeps its peers."""
    baseline = fit.predict(month)
    for column, mean in enumerate(month.x.mean(0, float)):
        x = month.x.copy()
        x[:, column] = mean
        yield (fit.predict(replace(month, x=x)) - baseline)[rows]
    for changed in _without_each_macro_series(month):
        yield (fit.predict(changed) - baseline)[rows]


def _sampled_rows(fit: Fit, month: Panel, rows: Ints) -> Iterator[Floats]:
    """One pass over copies of the sample, each with one characteristic at its mean."""
    sample, width = month.repeat(rows), len(month.names)
    baseline = fit.predict(sample)
    if width:
        copies = month.repeat(np.tile(rows, width))
        column, means = np.arange(width), month.x.mean(0, float)
        copies.x.reshape(width, len(rows), width)[column, :, column] = means[:, None]
        yield from np.reshape(fit.predict(copies), (width, -1)) - baseline
    for changed in _without_each_macro_series(sample):
        yield fit.predict(changed) - baseline


def _without_each_macro_series(month: Panel) -> Iterator[Panel]:
    for others in 1 - np.eye(len(month.macro_names)):
        yield replace(month, macro=month.macro * others)
