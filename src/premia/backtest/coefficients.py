"""The standard errors of a linear fit's coefficients."""

from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats
from premia.core.estimation import Errors, Fitted
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.model import Capability, Coefficients
from premia.core.panel import Panel
from premia.core.partialled import inverse_root
from premia.core.regression import HasRegression, LinearError
from premia.uncertainty.clustered import Clustered


def coefficient_table(
    fitted: Fitted, errors: Errors | None, month: Panel, forecast: Forecast
) -> Coefficients | None:
    """The fit's coefficients, if it has any, with errors unless the run has none.

    A regression takes those of the run's method if that works on coefficients, and otherwise
    those of `clustered`. Any other fit takes what `month`'s forecast errors imply.
    """
    # A plugin may well keep an array of its own under this name.
    table = fitted.fit.coefficients() if callable(fitted.fit.coefficients) else None
    if table is None or table.se is not None or errors is None:
        return table
    if Capability.PRIOR in fitted.model.offers and isinstance(fitted.fit, HasRegression):
        covariance = errors.covariance
        if not isinstance(covariance, LinearError):
            if np.count_nonzero(fitted.fit.regression.moments.counts) < 2:
                return table
            covariance = Clustered().estimate(fitted).covariance
        assert isinstance(covariance, LinearError)
        own = np.linalg.norm(covariance.root[: len(table.names)], axis=1)
        return replace(table, se=own * table.units)
    if forecast.error is None:
        return table
    implied = dict(zip(month.names, _slope_errors(month, forecast.error), strict=True))
    return replace(table, se=np.array([implied.get(name, np.nan) for name in table.names]))


def _slope_errors(month: Panel, error: LowRank) -> Floats:
    """Of the slopes of one month's forecasts on its characteristics; NaN for one that is flat."""
    centred = month.x - month.x.mean(0, np.float64)
    root = inverse_root(centred.T @ centred)
    se = np.sqrt(error.variances_of(root @ (centred @ root).T))
    return np.where(se > 0, se, np.nan)
