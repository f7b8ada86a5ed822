"""Which predictors move a fit's forecasts. It needs only `predict`, so it serves any model."""

from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats
from premia.core.model import Fit
from premia.core.panel import Panel

SAMPLED_ASSETS = 100


def importance(fit: Fit, month: Panel, forecast: Floats) -> dict[str, float]:
    """The root mean square change in the forecast when a predictor is set to its mean.

    That is the month's mean for a characteristic, and the historical mean for a macro series.
    """
    # Evenly spaced by forecast, so that the sample does not depend on the order of the rows.
    ranks = np.unique(np.linspace(0, month.n_rows - 1, SAMPLED_ASSETS).astype(int))
    rows = np.argsort(forecast)[ranks]
    sample, width = month.repeat(rows), len(month.names)
    changed = []
    if width:
        stacked = month.repeat(np.tile(rows, width))
        column, means = np.arange(width), month.x.mean(0, float)
        stacked.x.reshape(width, len(rows), width)[column, :, column] = means[:, None]
        changed += list(np.reshape(fit.predict(stacked), (width, -1)))
    for others in 1 - np.eye(len(month.macro_names)):
        changed.append(fit.predict(replace(sample, macro=sample.macro * others)))
    names, baseline = (*month.names, *month.macro_names), fit.predict(sample)
    return {
        name: round(float(np.sqrt(np.mean((moved - baseline) ** 2))), 10)
        for name, moved in zip(names, changed, strict=True)
    }
