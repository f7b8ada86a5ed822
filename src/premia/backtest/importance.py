"""Which predictors move a fit's forecasts. It needs only `predict`, so it serves any model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.model import Fit
from premia.core.panel import Panel

SAMPLED_ASSETS = 100
SAMPLED_PEERS = 300  # stand for a larger month, if they give the same forecasts
PEER_TOLERANCE = 0.1  # of the forecasts' standard deviation
ROUNDING = 1e-5  # of the largest forecast: what float32 may lose in a batch of another size


def importance(fit: Fit, month: Panel, forecast: Floats) -> dict[str, float]:
    """The root mean square change in the forecast when a predictor is set to its mean.

    That is the month's mean for a characteristic, and the historical mean for a macro series.
    It is measured on a sample of the month's assets, for whom `forecast` is the fit's forecast.
    """
    rows = _evenly_spaced(forecast, SAMPLED_ASSETS)
    peers = np.union1d(rows, _evenly_spaced(forecast, SAMPLED_PEERS))
    lower_half = rows[: (len(rows) + 1) // 2]
    if _shift(fit, month, forecast, lower_half) <= ROUNDING * np.abs(forecast).max():
        changes = _sampled_rows(fit, month, rows)  # the fit looks at one asset at a time
    elif _shift(fit, month, forecast, peers) <= PEER_TOLERANCE * forecast.std():
        changes = _whole_months(fit, month.repeat(peers), peers.searchsorted(rows))
    else:
        changes = _whole_months(fit, month, rows)
    names = (*month.names, *month.macro_names)
    return {name: round(_size(change), 10) for name, change in zip(names, changes, strict=True)}


def _evenly_spaced(forecast: Floats, count: int) -> Ints:
    """By forecast, so that the sample does not depend on the order of the rows."""
    ranks = np.unique(np.linspace(0, len(forecast) - 1, count).astype(int))
    return np.argsort(forecast).take(ranks)


def _shift(fit: Fit, month: Panel, forecast: Floats, rows: Ints) -> float:
    """How far these assets' forecasts move once the others are gone."""
    return _size(fit.predict(month.repeat(rows)) - forecast[rows])


def _size(change: Floats) -> float:
    return float(np.sqrt(np.mean(change**2)))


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
