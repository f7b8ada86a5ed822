"""The optimised strategies, against cvxpy, dense algebra and their own limits."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from pydantic import ValidationError

from premia.core.errors import ConfigError
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.strategy import Opportunity
from premia.strategies.ambiguity import AmbiguityAverse
from premia.strategies.mean_variance import AdaptiveLasso, MeanVariance
from premia.strategies.plain import ConditionalMVE, EqualWeight
from premia.strategies.robust import Robust
from premia.strategies.sorts import ConfidentHL
from tests.strategies.months import dense, opportunity

LONG_ONLY = Robust(long_only=True, net=1)
STRATEGIES = [
    *(EqualWeight(), ConditionalMVE(), MeanVariance(), AdaptiveLasso(), AmbiguityAverse()),
    *(Robust(), Robust(net=None), LONG_ONLY),
]
each_strategy = pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda s: s.name)


def test_cmve_is_the_inverse_covariance_times_the_mean():
    month = opportunity()
    expected = np.linalg.solve(dense(month.forecast.risk), month.forecast.mean)
    assert ConditionalMVE(gross=None).weights(month) == pytest.approx(expected)
    assert ConditionalMVE().weights(month) == pytest.approx(2 * expected / abs(expected).sum())
    assert EqualWeight().weights(month) == pytest.approx(1 / 60)


@pytest.mark.parametrize("strategy", [MeanVariance, AdaptiveLasso])
def test_mean_variance_solves_the_papers_dense_program(strategy):
    month = opportunity()
    forecast = month.forecast
    mu, sigma = forecast.mean, dense(forecast.risk) + dense(forecast.error)
    gamma1, gamma2 = 0.5 * forecast.risk.diagonal.mean(), 2 * 0.4 * mu.std() * np.ones(60)
    if strategy is AdaptiveLasso:
        gamma2 *= forecast.se**2 / np.mean(forecast.se**2)
    w = cp.Variable(60)
    pricing_error = cp.quad_form(mu - sigma @ w, np.linalg.inv(sigma), assume_PSD=True)
    loss = pricing_error + gamma1 * cp.sum_squares(w) + gamma2 @ cp.abs(w)
    cp.Problem(cp.Minimize(loss)).solve(cp.CLARABEL)
    weights = strategy(ridge=0.5, lasso=0.4).weights(month)
    assert weights == pytest.approx(2 * w.value / abs(w.value).sum(), abs=1e-5)
    assert 0 < np.count_nonzero(weights) < 60


@pytest.mark.parametrize("solver", ["newton", "cvxpy"])
@pytest.mark.parametrize("size", [1, 1e-2, 1e-4])
def test_a_penalty_that_no_premium_clears_takes_no_position(solver, size):
    month = opportunity()
    month = replace(month, forecast=replace(month.forecast, mean=size * month.forecast.mean))
    for lasso in 10, 50:
        assert not MeanVariance(lasso=lasso, solver=solver).weights(month).any()


@pytest.mark.parametrize("cap", [1, 0.3, 0.05])
def test_ambiguity_averse_solves_each_legs_linear_program(cap):
    month = opportunity(300)
    mu, se = month.forecast.mean, month.forecast.se
    weights = AmbiguityAverse(width=1.5, max_weight=cap).weights(month)
    expected = np.zeros(300)
    for sign in 1, -1:
        leg, w = np.argsort(sign * mu)[-30:], cp.Variable(30, nonneg=True)
        worst_case = w @ (sign * mu[leg] - 1.5 * se[leg])
        cp.Problem(cp.Maximize(100 * worst_case), [cp.sum(w) == 1, w <= cap]).solve(cp.CLARABEL)
        expected[leg] = sign * w.value
    assert weights == pytest.approx(expected, abs=1e-5)


def test_ambiguity_averse_is_confident_hl_when_each_legs_forecasts_are_equal():
    month = opportunity(300)
    mean = np.r_[np.full(30, 0.02), np.linspace(-0.01, 0.01, 240), np.full(30, -0.02)]
    month = replace(month, forecast=replace(month.forecast, mean=mean))
    assert AmbiguityAverse().weights(month) == pytest.approx(ConfidentHL().weights(month))


@pytest.mark.parametrize("net", [None, 0])
def test_robust_without_frictions_is_the_bayesian_portfolio_at_its_volatility(net):
    month = replace(opportunity(), cost=0)
    risk, error = dense(month.forecast.risk), dense(month.forecast.error)
    prior = risk / 80
    aim = np.linalg.solve(risk, prior @ np.linalg.solve(prior + error, month.forecast.mean))
    if net == 0:
        safest = np.linalg.solve(risk + 80 * error, np.ones(60))
        aim -= safest * aim.sum() / safest.sum()
    weights = Robust(
        error_aversion=80, volatility=0.08, net=net, leverage=None, max_short=None
    ).weights(month)
    assert weights == pytest.approx(aim * 0.08 / np.sqrt(12 * aim @ risk @ aim), abs=1e-6)


def test_robust_trades_less_as_trading_gets_dearer():
    month = opportunity()
    month = replace(month, held=month.held - month.held.mean())
    trades = [
        Robust(trading_aversion=tau, max_short=None).weights(month) - month.held
        for tau in (0, 1, 4, 1000)
    ]
    assert (np.diff(np.abs(trades).sum(1)) < 0).all()
    assert trades[-1] == pytest.approx(0, abs=1e-9)


def test_robust_keeps_to_its_limits():
    month = opportunity()
    weights = Robust(volatility=1, leverage=2, max_weight=0.06, max_short=None).weights(month)
    assert [weights.sum(), abs(weights).sum(), abs(weights).max()] == pytest.approx(
        [0, 2, 0.06], abs=1e-7
    )
    weights = LONG_ONLY.weights(month)
    assert [weights.sum(), weights.min()] == pytest.approx([1, 0])


def test_infeasible_limits_are_named():
    with pytest.raises(ValidationError, match="set net=1"):
        Robust(long_only=True, net=0)
    with pytest.raises(ValidationError, match="leverage"):
        Robust(net=1, leverage=0.5)
    with pytest.raises(ConfigError, match=r"60 assets.*max_weight"):
        Robust(net=1, max_weight=0.01).weights(opportunity())
    with pytest.raises(ConfigError, match=r"6 assets.*max_weight"):
        AmbiguityAverse(max_weight=0.1).weights(opportunity())


@each_strategy
def test_weights_follow_the_rows(strategy):
    month, order = opportunity(), np.random.default_rng(1).permutation(60)
    forecast = month.forecast
    error, risk = (
        LowRank(c.loadings[order], c.diagonal[order]) for c in (forecast.error, forecast.risk)
    )
    shuffled = Opportunity(Forecast(forecast.mean[order], error, risk), month.held[order], 0.005)
    assert strategy.weights(shuffled) == pytest.approx(strategy.weights(month)[order], abs=1e-7)


@pytest.mark.parametrize("strategy", STRATEGIES[:5], ids=lambda s: s.name)
def test_the_units_of_returns_do_not_matter(strategy):
    month = opportunity()
    forecast = month.forecast
    percent = Forecast(100 * forecast.mean, forecast.error.scaled(1e4), forecast.risk.scaled(1e4))
    weights = strategy.weights(replace(month, forecast=percent))
    assert weights == pytest.approx(strategy.weights(month), abs=1e-6)


@each_strategy
@pytest.mark.parametrize("assets", [1, 2, 60])
@pytest.mark.parametrize("level", [0, 0.01])
def test_one_stock_or_a_constant_forecast_gives_a_modest_position(strategy, assets, level):
    month = opportunity(assets)
    forecast = replace(month.forecast, mean=np.full(assets, float(level)))
    weights = strategy.weights(replace(month, forecast=forecast, held=np.zeros(assets)))
    assert abs(weights).sum() <= 2 + 1e-9
    if strategy in (Robust(), AmbiguityAverse()):
        assert not weights.any()
