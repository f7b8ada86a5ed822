"""The checks on real returns, against linearmodels, statsmodels and worked cases."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from linearmodels import PanelOLS

from premia.evaluation import calibration
from premia.evaluation.accuracy import horizon_scores, monthly_scores
from premia.evaluation.returns import Returns
from premia.report.sections.calibration import calibration_section
from tests.evaluation.runs import market_run

LAGS = 3  # Newey and West's rule at 61 months


def hac_error(series):
    return (
        sm.OLS(series, np.ones(len(series))).fit(cov_type="HAC", cov_kwds={"maxlags": LAGS}).bse[0]
    )


def formed_and_earned(run, portfolio):
    formed, earned = (
        t[t.portfolio == portfolio] for t in (run.diagnostics["portfolios"], run.returns)
    )
    formed = formed.assign(date=formed.date + pd.offsets.MonthEnd())
    return formed.merge(earned[["date", "ret"]], on="date")


def test_the_slope_agrees_with_linearmodels():
    forecasts = market_run().forecasts
    rows = forecasts.dropna(subset="realized").set_index(["asset", "date"])
    model = PanelOLS(rows.realized.astype(float), rows.forecast.astype(float), time_effects=True)
    fit = model.fit(
        cov_type="kernel", bandwidth=LAGS, debiased=False, auto_df=False, count_effects=False
    )
    found = calibration.slope_table(market_run(), monthly_scores(forecasts)).frame.iloc[0]
    assert found["Slope"] == pytest.approx(fit.params.forecast)
    assert found["Standard error"] == pytest.approx(fit.std_errors.forecast)


def slow_panel(rng, months=120, assets=12):
    """Forecasts that never change, and are each asset's true premium."""
    dates = pd.date_range("2000-01-31", periods=months, freq="ME")
    rows = pd.MultiIndex.from_product([dates, range(assets)], names=["date", "asset"]).to_frame(
        False
    )
    forecast = np.tile(rng.normal(0, 0.01, assets), months)
    return rows.assign(forecast=forecast, realized=forecast + rng.normal(0, 0.05, len(rows)))


def test_a_longer_forecast_meets_the_returns_of_all_its_months():
    rows = market_run().forecasts[["date", "asset", "forecast", "realized"]]
    outcomes = rows.drop(columns="forecast").dropna()
    pairs = pd.concat(
        rows.drop(columns="realized")
        .assign(date=rows.date + pd.offsets.MonthEnd(lag), lag=lag)
        .merge(outcomes)
        for lag in range(3)
    )
    values = pairs[["forecast", "realized"]].astype(float)
    centred = values - values.groupby([pairs.date, pairs.lag]).transform("mean")
    run = replace(market_run(), config={"horizon": 3})
    found = calibration.slope_table(run, monthly_scores(run.forecasts)).frame["Slope"][0]
    assert found == pytest.approx(sm.OLS(centred.realized, centred.forecast).fit().params.forecast)


def test_the_slopes_error_holds_when_outcomes_overlap():
    rng = np.random.default_rng(0)
    fits = [
        calibration.calibration_slope(horizon_scores(slow_panel(rng, 60), 6)) for _ in range(100)
    ]
    # Errors that ignored the overlap would give about the root of six.
    assert np.std([(slope - 1) / se for slope, se in fits]) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("slope", "noise", "finding"),
    [
        (1, 0.01, "above 0, and cannot be told from 1"),
        (0.5, 0.01, "overstate"),
        (2, 0.01, "understate"),
        (-1, 0.01, "significantly negative"),
        (0, 0.01, "It cannot be told from 0"),
        (0.5, 5, "cannot be told from 0, nor from 1"),
    ],
)
def test_the_words_follow_the_slope(slope, noise, finding):
    run = market_run()
    errors = np.random.default_rng(0).normal(0, noise, len(run.forecasts))
    forecasts = run.forecasts.assign(realized=slope * run.forecasts.forecast + errors)
    assert finding in calibration_section(run, Returns.of(run), monthly_scores(forecasts)).text


def test_a_portfolios_gap_is_judged_by_both_errors():
    run = market_run()
    table = calibration.portfolio_forecast_table(run, Returns.of(run))
    found, own = table.frame.set_index("Portfolio").loc["hl_vw"], formed_and_earned(run, "hl_vw")
    gap = (own.ret - own.forecast).to_numpy()
    assert found["Forecast"] == pytest.approx(own.forecast.mean())
    assert found["Sampling error"] == pytest.approx(hac_error(own.ret.to_numpy()))
    assert found["t"] == pytest.approx(gap.mean() / np.hypot(own.se.mean(), hac_error(gap)))


def test_the_bias_statistic_pairs_each_return_with_the_prediction_before_it():
    run, rng = market_run(), np.random.default_rng(0)
    formed = run.diagnostics["portfolios"]
    formed = formed.assign(volatility=rng.uniform(0.01, 0.1, len(formed)))
    run = replace(run, diagnostics=run.diagnostics | {"portfolios": formed})
    found = calibration.bias_table(run, Returns.of(run)).frame.set_index("Portfolio").loc["hl_ew"]
    own = formed_and_earned(run, "hl_ew")
    scaled = (own.ret / own.volatility).to_numpy()
    assert found["Bias statistic"] == pytest.approx(scaled.std(ddof=1))
    error = hac_error((scaled - scaled.mean()) ** 2) / (2 * scaled.std(ddof=1))
    assert found["Standard error"] == pytest.approx(error)
