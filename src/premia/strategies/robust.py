"""Mean-variance that pays for risk, estimation error and trading together."""

from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from premia.core.arrays import Floats
from premia.core.component import Grid, register
from premia.core.errors import ConfigError
from premia.core.lowrank import LowRank
from premia.core.strategy import Opportunity, Strategy
from premia.strategies.program import Program, Solver

# A forecast with a lower annual Sharpe ratio is not levered up to the volatility target.
_WEAKEST_SHARPE = 0.25


@register("robust")
class Robust(Strategy):
    """max mu'w - gamma w'(risk + kappa error)w / 2 - tau cost |w - held|_1 / 2, within limits.

    kappa is `error_aversion`. It gives the Bayesian portfolio under the prior that premiums have
    covariance risk / kappa: each independent bet has a squared monthly Sharpe ratio near 1 / kappa.
    tau is `trading_aversion`: below one if forecasts persist, so that a trade earns for months.
    gamma is set each month so that, without costs or limits, the portfolio has `volatility`.
    """

    error_aversion: Grid[NonNegativeFloat] = (100.0,)
    """The weight of the forecasts' error covariance, beside risk's 1."""
    trading_aversion: Grid[NonNegativeFloat] = (0.5, 0.25, 1.0, 2.0, 4.0)
    """A multiple of the trading cost; below 1 suits forecasts that persist."""
    volatility: PositiveFloat = 0.05
    """Annual, of the portfolio that would be held without costs or limits."""
    net: float | None = 0.0
    """The sum of the weights: 0 is dollar neutral, 1 fully invested, null free."""
    leverage: PositiveFloat | None = 10.0
    """The most that absolute weights may sum to; null sets no limit."""
    max_weight: PositiveFloat | None = None
    """The largest position, long or short; null sets no limit."""
    long_only: bool = False
    """Hold no short position. It needs net=1, or null."""
    solver: Solver = "newton"
    """cvxpy gives the same answer as newton, slower."""

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.long_only and self.net is not None and self.net <= 0:
            raise ValueError("long_only needs a positive net; set net=1 to be fully invested")
        if self.leverage is not None and abs(self.net or 0) > self.leverage:
            raise ValueError(f"net={self.net} needs a leverage at least as large")
        return self

    @property
    def needs_error(self) -> bool:
        return any(self.error_aversion)

    @property
    def needs_risk(self) -> bool:
        return True

    def weights(self, month: Opportunity) -> Floats:
        return self.program(month).solve(self.solver)

    def program(self, month: Opportunity) -> Program:
        mean, risk = month.forecast.mean.astype(np.float64), month.forecast.risk
        cap = self.max_weight or np.inf
        if abs(self.net or 0) > cap * len(mean) * (1 + 1e-12):
            raise ConfigError(
                f"strategy.robust: a month has {len(mean)} assets, too few to reach net={self.net} "
                f"with max_weight={cap}. Raise max_weight or widen the universe."
            )
        assert risk is not None
        penalised = risk
        if kappa := self.error_aversion[0]:
            assert month.forecast.error is not None
            penalised += month.forecast.error.scaled(kappa)
        sharpe = np.sqrt(12 * risk.quad(self._aim(mean, penalised)))
        return Program(
            mean=mean,
            covariance=penalised.scaled(max(sharpe, _WEAKEST_SHARPE) / self.volatility),
            trading=self.trading_aversion[0] * month.cost / 2,
            held=month.held,
            lower=0.0 if self.long_only else -cap,
            upper=cap,
            net=self.net,
            leverage=self.leverage,
        )

    def _aim(self, mean: Floats, covariance: LowRank) -> Floats:
        """The bet at unit risk aversion; dollar neutral if the net position is fixed."""
        aim = covariance.solve(mean)
        if self.net is None:
            return aim
        safest = covariance.solve(np.ones(len(mean)))
        return aim - safest * float(aim.sum() / safest.sum())
