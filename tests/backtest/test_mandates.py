"""Every limit of a mandate, recomputed from the stored weights."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia.api import ConfigError, Forecast, Robust, run
from tests.backtest.fund import EXTRAS, ROBUST, backtest, books, market, table, wide
from tests.panels import SHORT

LIQUIDITY = {"name": "liquidity", "aum": 1e9, "capacity": []}


def test_a_long_short_fund_keeps_to_every_limit_and_each_binds():
    frame = market()
    # Steady, or a fall in volume could leave a position too large to cut in one month.
    frame["dollar_volume"] = frame.groupby("asset")["dollar_volume"].transform("first")
    limits = {
        "volatility": 0.2,
        "neutral": ["industry", "quality"],
        "no_short": "hard",
        "leverage": 0.7,
        "max_weight": 0.04,
        "max_short": 0.03,
        "max_turnover": 0.2,
        "max_trade_to_volume": 0.4,
        "max_position_to_volume": 0.6,
        "trading_aversion": 0.05,
    }
    results = backtest(frame, ROBUST | limits, costs=LIQUIDITY)
    w, before, _ = books(frame, results, "robust")
    volume = wide(frame, "dollar_volume") / 1e9
    reached = {
        "leverage": w.abs().sum(axis=1).max(),
        "max_weight": w.max(axis=None),
        "max_short": -w.min(axis=None),
        "max_turnover": table(results, "returns", "robust")["turnover"].max(),
        "max_trade_to_volume": ((w - before).abs() / volume).max(axis=None),
        "max_position_to_volume": (w.abs() / volume).max(axis=None),
    }
    assert reached == pytest.approx({key: limits[key] for key in reached}, rel=1e-5)
    assert (w * wide(frame, "hard")).min(axis=None) == 0
    assert_allclose((w * wide(frame, "quality")).sum(axis=1), 0, atol=1e-6)
    assert_allclose(w.T.groupby(frame.groupby("asset")["industry"].first()).sum(), 0, atol=1e-8)


@pytest.mark.parametrize("benchmark", ["equal_weight", "value_weight", "index_weight"])
def test_a_long_only_fund_tracks_its_benchmark(benchmark):
    frame = market().assign(equal_weight=1)
    fund = {"long_only": True, "benchmark": benchmark, "tracking_error": 0.02}
    strategy = ROBUST | fund | {"neutral": "industry", "trading_aversion": 0}
    results = backtest(frame.drop(columns="equal_weight"), strategy)
    w, _, _ = books(frame, results, "robust")
    sizes = wide(frame, benchmark.replace("value_weight", "market_cap")).fillna(0)
    index = sizes.div(sizes.sum(axis=1), axis=0)
    rows = table(results, "portfolios", "robust")
    assert [w.min(axis=None), *w.sum(axis=1)] == pytest.approx([0] + [1] * len(w))
    assert rows["tracking_error"].max() * 12**0.5 == pytest.approx(0.02)
    earned = (index * wide(frame, "ret").shift(-1)).sum(axis=1)
    assert_allclose(rows["benchmark_ret"][:-1], earned[:-1], atol=1e-7)
    industries = frame.groupby("asset")["industry"].first()
    assert_allclose((w - index).T.groupby(industries).sum(), 0, atol=1e-6)


def test_beta_is_derived_where_the_data_lacks_it_and_a_list_bars_shorts():
    barred = [f"S{number:03}" for number in range(20)]
    frame = market()
    results = backtest(frame, ROBUST | {"neutral": "beta", "no_short": [*barred, "TYPO"]})
    w, _, _ = books(frame, results, "robust")
    assert w[barred].min(axis=None) == 0 > w.min(axis=None) >= -0.05
    assert "no_short lists assets that the data lacks: TYPO." in results.notes


def test_a_turnover_limit_gives_way_to_the_first_purchase_and_says_so():
    results = backtest(market(gaps=False), ROBUST | {"long_only": True, "max_turnover": 0.02})
    turnover = results.returns["turnover"].to_numpy()
    assert [turnover[0], turnover[1:].max()] == pytest.approx([0.5, 0.02])
    note = "In 1 of 24 months, robust: max_turnover=0.02 conflicted with net=1,"
    assert any(text.startswith(note) for text in results.notes)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"net": 1, "max_weight": 0.01}, "2003-01.* meets net=1 and max_weight=0.01 together"),
        ({"long_only": True, "neutral": "industry"}, "net=1 and neutral=industry together"),
        (
            {"benchmark": "value_weight", "tracking_error": 0.001, "max_weight": 0.03},
            "meets tracking_error=0.001 and max_weight=0.03 together",
        ),
        ({"tracking_error": 0.03}, "needs a benchmark"),
        ({"max_trade_to_volume": 1}, "costs=liquidity"),
        ({"neutral": "qualty"}, "no column qualty"),
        ({"no_short": ["AAPL"]}, "no asset of the data"),
    ],
)
def test_limits_that_cannot_hold_are_named(limits, message):
    with pytest.raises(ConfigError, match=message):
        backtest(market(), ROBUST | limits)


def test_both_solvers_give_the_same_backtest():
    fund = ROBUST | {"neutral": "industry", "max_turnover": 0.1, "adaptive": True}
    frame = market()
    results = backtest(
        frame, {s: fund | {"solver": s} for s in ("newton", "cvxpy")}, costs=LIQUIDITY
    )
    fast, reference = (books(frame, results, name)[0] for name in ("newton", "cvxpy"))
    assert np.abs(fast - reference).max(axis=None) < 1e-4 * fast.max(axis=None)


def test_robust_trades_its_own_forecast_and_not_the_one_that_gives_its_errors():
    seen = []

    class Spy(Robust):
        def weights(self, month):
            seen.append(month)
            return super().weights(month)

    frame = market()
    backtest(frame, Spy(trading_aversion=1))
    forecast = seen[-1].forecast
    sieve = run(frame, returns="excess", exclude=EXTRAS, model="sieve", split=SHORT).forecasts
    distance = forecast.mean - sieve["forecast"].to_numpy()[-len(forecast.mean) :]
    assert_allclose(forecast.se**2 - forecast.noise.variance(), distance**2, atol=1e-9)
    without = replace(seen[-1], forecast=Forecast(forecast.mean, forecast.noise, forecast.risk))
    assert_allclose(Robust().weights(seen[-1]), Robust().weights(without))
