"""Mean-variance that pays for risk, estimation error and trading together."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from premia.core.arrays import Floats
from premia.core.bets import covariances_with, neutral_bet
from premia.core.component import Grid, register
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.rates import Rates
from premia.core.strategy import Opportunity
from premia.strategies.mandate import Mandate
from premia.strategies.program import Program, Solver
from premia.strategies.program.terms import HoldingCost, Return, Term, TradingCost, Variance

# A forecast with a lower annual Sharpe ratio is not levered up to the volatility target.
_WEAKEST_SHARPE = 0.25
_LEAST_MARKET_SHARPE = 0.1  # annual; a quarter of what stock markets have paid
_PRICED_BETA = 0.5  # of the CAPM's slope: low betas have paid more than it says, in most markets
# A spread stops small trades and leaves large ones whole, so it slows a portfolio less than
# impact of the same cost; and some of what it is paid for would have been traded later anyway.
_SPREAD_DRAG, _SPREAD_AVOIDED = 0.3, 0.5


@register("robust")
class Robust(Mandate):
    """max mu'w - gamma a'(risk + kappa error)a / 2 - tau trading costs - borrowing, within limits.

    a is w less the benchmark, if there is one. kappa is `error_aversion`. It gives the Bayesian
    portfolio under the prior that premiums have covariance risk / kappa: each independent bet has
    a squared monthly Sharpe ratio near 1 / kappa. tau is `trading_aversion`. gamma is set each
    month so that, without costs or limits, a has `volatility`.

    To add a gain or a limit of your own, subclass it and extend `terms`.
    """

    error_aversion: Grid[NonNegativeFloat] = (100.0,)
    """The weight of the forecasts' error covariance, beside risk's 1."""
    trading_aversion: Grid[NonNegativeFloat] = (0.5, 0.25, 1.0, 2.0, 4.0)
    """A multiple of the trading costs; below 1 suits forecasts that persist."""
    volatility: PositiveFloat = 0.05
    """Annual, of the bets that would be made without costs or limits."""
    adaptive: bool = False
    """Scale the forecast by what past returns have confirmed, and favour its slow signals as
    costs rise. It spreads a trade's cost over the months held, so set `trading_aversion=1`."""
    solver: Solver = "newton"
    """cvxpy gives the same answer as newton, slower."""

    @property
    def needs_error(self) -> bool:
        return any(self.error_aversion)

    @property
    def needs_risk(self) -> bool:
        return True

    @property
    def needs_outlook(self) -> bool:
        return self.adaptive

    def weights(self, month: Opportunity) -> Floats:
        weights = self.program(month).solve(self.solver)
        self.warn_of_breaches(month, weights)
        return weights

    def program(self, month: Opportunity) -> Program:
        """This month's problem, ready to solve."""
        return Program(len(month.held), self.terms(month))

    def terms(self, month: Opportunity) -> list[Term]:
        """What is maximised, in returns a month, and the limits."""
        rates = month.rates or Rates.flat(len(month.held), month.cost)
        penalised, months = self._penalised(month.forecast), float(month.months_to_hold)
        if self.adaptive:
            months = max(months, self._months_held(month, penalised, rates))
        mean, weight = self._premiums(month, months), self.trading_aversion[0] / months
        _, aversion = self._aim(mean, penalised, month.forecast)
        spread = rates.spread * (_SPREAD_AVOIDED if self.adaptive else 1)
        return [
            Return(mean),
            Variance(penalised.scaled(aversion), self.benchmark_weights(month)),
            TradingCost(weight * spread, month.held),
            Variance(LowRank.from_variances(2 * weight * rates.impact), month.held),
            HoldingCost(long=0.0, short=rates.borrow),
            *self.limits(month),
        ]

    def _penalised(self, forecast: Forecast) -> LowRank:
        assert forecast.risk is not None
        if not (kappa := self.error_aversion[0]):
            return forecast.risk
        noise = forecast.noise
        assert noise is not None
        return forecast.risk + noise.scaled(kappa)

    def _premiums(self, month: Opportunity, months: float) -> Floats:
        """What each asset should earn a month, over a position that lasts `months`."""
        if not self.adaptive:
            return month.forecast.mean.astype(np.float64)
        assert month.outlook is not None
        premiums = month.outlook.premiums(months)
        # A fund whose net position is fixed must not buy the market through high betas instead.
        return premiums + _market_premiums(month.forecast) if self.fixed_net is None else premiums

    def _aim(self, mean: Floats, penalised: LowRank, forecast: Forecast) -> tuple[Floats, float]:
        """The bets without costs or limits, and the risk aversion that gives them `volatility`."""
        assert forecast.risk is not None
        bet = penalised.solve(mean) if self.fixed_net is None else neutral_bet(mean, penalised)
        sharpe = float(np.sqrt(12 * forecast.risk.quad(bet)))
        aversion = max(sharpe, _WEAKEST_SHARPE) / self.volatility
        return bet / aversion, aversion

    def _months_held(self, month: Opportunity, penalised: LowRank, rates: Rates) -> float:
        """One over Garleanu and Pedersen's trading rate, from how long the aim takes to pay."""
        mean = self._premiums(month, 1)
        aim, _ = self._aim(mean, penalised, month.forecast)
        cost = _SPREAD_DRAG * rates.spread @ np.abs(aim) + rates.impact @ aim**2
        payback = self.trading_aversion[0] * cost / (aim @ mean) if aim.any() else 0.0
        return float(1 + np.sqrt(1 + 8 * payback)) / 2


def _market_premiums(forecast: Forecast) -> Floats:
    """The mean forecast, shared among the assets partly by their betas and partly alike.

    It is never a bet against the market, as Campbell and Thompson advise: ten years of returns
    say little about a market's premium, and can give it the wrong sign.
    """
    assert forecast.risk is not None
    covariances = covariances_with(
        np.full(len(forecast.mean), 1 / len(forecast.mean)), forecast.risk
    )
    variance = float(covariances.mean())
    premium = max(float(forecast.mean.mean()), _LEAST_MARKET_SHARPE * (variance / 12) ** 0.5)
    return premium * (1 + _PRICED_BETA * (covariances / variance - 1))
