"""Allena's regularised mean-variance strategies (eq. 78-80)."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from premia.core.arrays import Floats
from premia.core.component import Grid, register
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.strategy import Opportunity, Strategy
from premia.strategies.plain import scale_to_gross
from premia.strategies.program import Program, Solver
from premia.strategies.program.terms import HoldingCost, Return, Variance


@register("mean_variance")
class MeanVariance(Strategy):
    """Eq. 78: min w'(Sigma + gamma1 I)w - 2 mu'w + gamma2 |w|_1, with Sigma = risk + error.

    gamma1 is `ridge` times the mean idiosyncratic variance, and gamma2 / 2 is `lasso` times the
    forecasts' standard deviation, so that one grid suits any universe.
    """

    ridge: Grid[NonNegativeFloat] = (1.0, 0.0, 10.0)
    """Added to each variance, in units of the mean idiosyncratic variance."""
    lasso: Grid[NonNegativeFloat] = (0.25, 0.0, 1.0)
    """The mean premium that a position must clear, in standard deviations of the forecasts."""
    gross: PositiveFloat = 2.0
    """The sum of absolute weights."""
    solver: Solver = "newton"
    """cvxpy gives the same answer as newton, slower."""

    @property
    def needs_risk(self) -> bool:
        return True

    def weights(self, month: Opportunity) -> Floats:
        return scale_to_gross(self.program(month.forecast).solve(self.solver), self.gross)

    def program(self, forecast: Forecast) -> Program:
        """This month's problem, before its weights are scaled to `gross`."""
        assert forecast.risk is not None
        mean = forecast.mean.astype(np.float64)
        total = forecast.risk if forecast.error is None else forecast.risk + forecast.error
        gamma1 = self.ridge[0] * forecast.risk.diagonal.mean(dtype=np.float64)
        penalty = self.lasso[0] * mean.std() * self.penalty_shares(forecast)
        variance = Variance(LowRank(total.loadings, total.diagonal + gamma1))
        return Program(len(mean), [Return(mean), variance, HoldingCost(penalty, penalty)])

    def penalty_shares(self, forecast: Forecast) -> Floats:
        """Each asset's L1 penalty, relative to the average."""
        return np.ones(len(forecast.mean))


@register("adaptive_lasso")
class AdaptiveLasso(MeanVariance):
    """Eq. 80: as eq. 78, with each asset's gamma2 proportional to its forecast's variance."""

    @property
    def needs_error(self) -> bool:
        return True

    def penalty_shares(self, forecast: Forecast) -> Floats:
        variance = forecast.se**2
        return variance / variance.mean() if variance.any() else super().penalty_shares(forecast)
