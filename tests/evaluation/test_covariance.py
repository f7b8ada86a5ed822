from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from premia import api
from premia.api import Trading
from premia.backtest.step import Step
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.evaluation.covariance import (
    covariance_scores,
    factor_returns,
    overall_statistics,
    running_statistics,
)
from premia.report.covariance import covariance_section
from premia.report.page import write_page
from premia.store.comparing import compare

ASSETS, MONTHS = 12, 100
MARKET = {"name": "market", "assets": 60, "months": 70, "characteristics": 6, "industries": 0}
SPLIT = {"name": "rolling", "train": 36, "validation": 1, "refit_every": 6}


@pytest.fixture
def step():
    rng = np.random.default_rng(0)
    returns = 0.1 * rng.standard_normal(ASSETS * MONTHS)
    returns[-1] = np.nan
    panel = Panel(
        months=np.datetime64("2000-01") + np.arange(MONTHS),
        offsets=ASSETS * np.arange(MONTHS + 1),
        asset=np.tile(np.arange(ASSETS), MONTHS),
        asset_names=np.arange(ASSETS),
        x=np.zeros((len(returns), 0), np.float32),
        names=(),
        target=returns,
        realized=returns,
        macro=np.zeros((MONTHS, 0)),
        factors=np.zeros((MONTHS, 0)),
    )
    phi = rng.standard_normal((ASSETS, 3))
    risk = LowRank(phi @ rng.normal(0, 0.03, (3, 2)), rng.uniform(0.004, 0.02, ASSETS))
    forecast = Forecast(phi @ [0.01, 0.0, -0.01], risk=risk, exposures=phi)
    month, history = panel.month(MONTHS - 1), panel.window(0, MONTHS - 1)
    return Step(month, history, forecast, panel.months[-1], {}, Trading().returns(month))


def test_a_month_agrees_with_the_slides_dense_formulas(step):
    forecast, x, n = step.forecast, step.month.realized[:-1], ASSETS - 1
    whole = forecast.risk.loadings @ forecast.risk.loadings.T + np.diag(forecast.risk.diagonal)
    sigma, mean, phi = whole[:n, :n], forecast.mean[:n], forecast.exposures[:n]
    benchmark = np.mean(step.history.target[-96 * ASSETS :] ** 2) * np.eye(n)
    whiten = np.diag(forecast.risk.diagonal[:n] ** -0.5)
    gls = np.linalg.pinv(whiten @ phi) @ whiten
    cmve, constant = np.linalg.solve(whole, forecast.mean), n * np.log(2 * np.pi)
    expected = {
        "assets": n,
        "score": -2 * multivariate_normal(mean, sigma).logpdf(x) - constant,
        "benchmark_score": -2 * multivariate_normal(0 * x, benchmark).logpdf(x) - constant,
        "first_error": np.mean((x - mean) ** 2),
        "benchmark_first_error": np.mean(x**2),
        "second_error": np.sum((np.outer(x, x) - sigma - np.outer(mean, mean)) ** 2) / n,
        "benchmark_second_error": np.sum((np.outer(x, x) - benchmark) ** 2) / n,
        "total_r2": 1 - np.sum((x - phi @ gls @ x) ** 2) / (x @ x),
        "explained_variance": np.trace(phi @ gls @ sigma @ gls.T @ phi.T) / sigma.trace(),
        "predicted_sharpe": np.sqrt(cmve @ forecast.mean),
        "cmve": cmve[:n] @ x,  # the asset that vanished was held, and earned nothing
        "equal_weight": x.sum() / ASSETS,
        "equal_weight_variance": whole.mean(),
    }
    assert covariance_scores(step) == pytest.approx(expected, rel=1e-9)
    np.testing.assert_allclose(factor_returns(step)["ret"], gls @ x)


def test_it_does_not_apply_without_risk_or_returns(step):
    unknown = replace(step.month, realized=np.full(ASSETS, np.nan))
    live = replace(step, month=unknown, returns=None)
    for other in replace(step, forecast=Forecast(step.forecast.mean)), live:
        assert covariance_scores(other) is None
        assert factor_returns(other) is None


def test_a_covariance_without_factors_explains_nothing(step):
    forecast = Forecast(step.forecast.mean, risk=LowRank.from_variances(np.full(ASSETS, 0.01)))
    scores = covariance_scores(replace(step, forecast=forecast))
    assert (scores["total_r2"], scores["explained_variance"]) == pytest.approx((0, 0))


def test_running_statistics_are_ratios_of_sums(step):
    rng, columns = np.random.default_rng(1), list(covariance_scores(step))
    monthly = pd.DataFrame(rng.uniform(1, 2, (40, len(columns))), columns=columns)
    monthly["date"] = pd.date_range("2000-01-31", periods=40, freq="ME")
    rolling = running_statistics(monthly, 24).iloc[-1]
    for statistics, part in (rolling, monthly[16:]), (overall_statistics(monthly), monthly):
        r2 = 1 - part["second_error"].sum() / part["benchmark_second_error"].sum()
        assert statistics["second_moment_r2"] == pytest.approx(r2)
        gain = (part["benchmark_score"] - part["score"]).mean()
        assert statistics["score_gain"] == pytest.approx(gain)
        sharpe = 12**0.5 * part["cmve"].mean() / part["cmve"].std()
        assert statistics["cmve_sharpe"] == pytest.approx(sharpe)


def test_any_mean_with_cocos_risk_is_scored_and_reported(tmp_path):
    strategy = {"cmve": {"name": "cmve", "gross": None}}
    records = {
        name: api.run(MARKET, model=name, risk="coco", split=SPLIT, strategy=strategy)
        for name in ("ols", "ridge")
    }
    metrics = records["ols"].metrics
    assert metrics["covariance_score_gain"] > 0
    assert metrics["covariance_cmve_sharpe"] == pytest.approx(metrics["cmve/sharpe"])
    section, sections = covariance_section(records["ols"]), compare(records).sections
    (comparison,) = [other for other in sections if other.title == section.title]
    assert list(comparison.tables[0].frame["ols"]) == list(section.tables[0].frame["Value"])
    write_page(tmp_path, "Covariances", [section, comparison], simulated=True)
    assert len(list((tmp_path / "figures").glob("*.svg"))) == 4


def test_a_run_without_risk_says_why_it_has_no_scores():
    record = api.run(MARKET, model="ols", split=SPLIT, strategy="hl")
    assert "risk model" in covariance_section(record).omitted[0]
