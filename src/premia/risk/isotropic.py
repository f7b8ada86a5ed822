"""The plainest risk model: uncorrelated assets of equal variance."""

import numpy as np
from pydantic import Field

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.errors import FitError
from premia.core.estimation import Risk
from premia.core.lowrank import LowRank
from premia.core.model import Covariance
from premia.core.panel import Panel


@register("isotropic")
class IsotropicRisk(Risk):
    """sigma^2 I, with sigma^2 the pooled variance of the window's returns (Allena, eq. 31)."""

    window: int = Field(default=120, ge=2)
    """Months of returns."""

    def fit(self, history: Panel, seed: int) -> Covariance:
        recent = history.window(max(history.n_months - self.window, 0), history.n_months)
        count, total, squares = recent.monthly(_power_sums).sum(0)
        if count * squares <= total**2:
            raise FitError(
                f"risk=isotropic found no variation in the {recent.n_months} months of returns "
                f"up to {recent.months[-1]}. Raise risk.window, or check the returns."
            )
        variance = (squares - total**2 / count) / (count - 1)
        return lambda month: LowRank.from_variances(np.full(month.n_rows, variance))


def _power_sums(month: Panel) -> Floats:
    returns = month.target[~np.isnan(month.target)].astype(np.float64)
    return np.array([len(returns), returns.sum(), returns @ returns])
