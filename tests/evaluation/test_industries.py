from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from premia.api import Trading
from premia.backtest.step import Step
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.data.universe import Universe
from premia.evaluation.industries import industry_premiums


@pytest.fixture
def step():
    panel = prepare(Market(assets=60, months=60, industries=3).load(0), Rank(), Universe())
    month, rng = panel.month(50), np.random.default_rng(0)
    n = month.n_rows
    error = LowRank(rng.normal(0, 0.01, (n, 2)), rng.uniform(0, 1e-3, n))
    forecast = Forecast(rng.normal(0.01, 0.02, n), error)
    return Step(month, panel.window(0, 50), forecast, month.months[0], {}, Trading().returns(month))


def portfolios(month):
    members = (month.industry == np.arange(3)[:, None]) * month.market_cap.astype(float)
    return members / members.sum(1, keepdims=True)


def test_errors_and_weights_agree_with_dense_matrices(step):
    found, w, error = industry_premiums(step), portfolios(step.month), step.forecast.error
    errors = w @ (error.loadings @ error.loadings.T + np.diag(error.diagonal)) @ w.T
    assert found["se"] == pytest.approx(np.sqrt(errors.diagonal()))

    past = pd.DataFrame(portfolios(m) @ np.nan_to_num(m.target) for m in step.history.each_month())
    market = past.mean(axis=1)
    (beta, _), squares, *_ = np.polyfit(market, past, 1, full=True)
    covariance = np.outer(beta, beta) * market.var(ddof=0) + np.diag(squares / 48) + errors
    weights = found["weight"]
    ratios = covariance @ weights / (w @ step.forecast.mean)
    assert ratios == pytest.approx(np.full(3, abs(ratios[0])))
    assert weights @ covariance @ weights == pytest.approx(covariance.mean())


def test_the_weights_do_not_see_the_months_returns(step):
    blind = replace(step, month=step.month.without_outcomes(), returns=None)
    assert (industry_premiums(blind)["weight"] == industry_premiums(step)["weight"]).all()
    assert np.isnan(industry_premiums(blind)["ret"]).all()


def test_an_absent_or_unknown_industry_is_skipped(step):
    industry = np.where(step.month.industry == 0, -1, step.month.industry)
    found = industry_premiums(replace(step, month=replace(step.month, industry=industry)))
    assert found["forecast"] == pytest.approx(industry_premiums(step)["forecast"][1:])
    assert list(found["industry"]) == list(step.month.industry_names[1:])


def test_a_month_without_returns_is_a_gap_and_not_a_return_of_zero(step):
    past, kept = step.history, step.history.month_of_row % 4 > 0
    blank = replace(past, target=np.where(kept, past.target, np.nan))
    found, expected = (
        industry_premiums(replace(step, history=h)) for h in (blank, past.keep(kept))
    )
    assert found["weight"] == pytest.approx(expected["weight"])
