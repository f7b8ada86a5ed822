"""Regression under Huber's loss (Gu, Kelly and Xiu, 2020, eq. 6)."""

import numpy as np
from pydantic import Field

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.design import predictors
from premia.core.errors import FitError
from premia.core.model import Model, Window
from premia.core.panel import Panel
from premia.core.partialled import inverse_root
from premia.models.linear import Design, LinearFit

_MOST_STEPS = 500
_TOLERANCE = 1e-9  # on the forecasts' root mean square change, relative to the threshold


@register("huber")
class Huber(Model):
    """Pooled regression whose loss is squared for ordinary residuals and linear for the largest."""

    quantile: float = Field(default=0.999, ge=0.5, le=1)
    """The loss turns linear at this quantile of the least-squares residuals' sizes."""

    def fit(self, window: Window) -> LinearFit:
        """Huber's iteration: least squares on returns whose residuals are clipped."""
        train, design = window.train, Design()
        moments = design.moments(train)
        total, rows = moments.total(), moments.counts.sum()
        root = inverse_root(total[:-1, :-1])
        months = [month for month in train.each_month() if month.n_rows]
        least_squares = position = total[:-1, -1] @ root  # the coefficients, whitened

        def residuals(position: Floats) -> list[Floats]:
            beta = root @ position
            return [month.target - design.project(month, beta) for month in months]

        threshold = float(np.nanquantile(np.abs(np.hstack(residuals(position))), self.quantile))
        for _ in range(_MOST_STEPS):
            pairs = zip(months, residuals(position), strict=True)
            excess = np.sum([_excess(month, errors, threshold) for month, errors in pairs], axis=0)
            previous, position = position, least_squares - excess @ root
            if np.linalg.norm(position - previous) <= _TOLERANCE * threshold * rows**0.5 + 1e-15:
                notes = {"threshold": threshold}
                return LinearFit(train, None, design, root @ position, 0.0, 0.0, notes)
        raise FitError("The Huber regression did not converge. Raise model.quantile.")


def _excess(month: Panel, residuals: Floats, threshold: float) -> Floats:
    """Z'(e - clip(e)), for which only the rows beyond the threshold are built."""
    rows = np.flatnonzero(np.abs(residuals) > threshold)
    beyond = residuals[rows] - np.sign(residuals[rows]) * threshold
    product: Floats = np.r_[beyond.sum(), beyond @ predictors(month, rows)]
    return product
