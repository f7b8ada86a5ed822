"""What a component returns is checked before it can become a number in a table."""

import numpy as np

from premia.core.arrays import Floats
from premia.core.component import Component
from premia.core.errors import FitError
from premia.core.lowrank import LowRank
from premia.core.panel import Panel


def checked_values(values: Floats, month: Panel, source: Component) -> Floats:
    """One finite number for each asset."""
    values = np.asarray(values, np.float64)
    if values.shape != (month.n_rows,):
        raise _fault(source, month, f"the shape {values.shape} for {month.n_rows} assets")
    if not np.isfinite(values).all():
        raise _fault(source, month, "a value that is NaN or infinite")
    return values


def checked_covariance(covariance: LowRank, month: Panel, source: Component) -> LowRank:
    """The loadings become float32, which halves what the cache holds."""
    loadings = np.ascontiguousarray(covariance.loadings, np.float32)
    diagonal = checked_values(covariance.diagonal, month, source)
    if loadings.ndim != 2 or len(loadings) != month.n_rows:
        raise _fault(source, month, f"loadings of shape {loadings.shape} for {month.n_rows} assets")
    if not np.isfinite(loadings).all() or (diagonal < 0).any():
        raise _fault(source, month, "a covariance that is negative, NaN or infinite")
    return LowRank(loadings, diagonal)


def _fault(source: Component, month: Panel, what: str) -> FitError:
    return FitError(f"{source.group}={source.name} gave {what} in {month.months[0]}.")
