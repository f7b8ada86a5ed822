"""Daily and weekly rows, against pandas and statsmodels on the same days."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from premia.data.frame import panel_from_frame
from tests.data.samples import SHARED, assert_same, by_row, load, needs_shared

DAYS = pd.bdate_range("2010-01-01", "2011-06-30", name="date")
ASSETS = pd.Index(list("ABCDEF"), name="asset")
RNG = np.random.default_rng(0)
RETURNS = pd.DataFrame(RNG.normal(0, 0.01, (len(DAYS), 6)), DAYS, ASSETS)
RETURNS += RNG.normal(0, 0.01, (len(DAYS), 1))
PRICES = 30 * (1 + RETURNS).cumprod()
VOLUMES = pd.DataFrame(RNG.integers(100, 9000, RETURNS.shape), DAYS, ASSETS)
LONG = pd.DataFrame({"close": PRICES.stack(), "volume": VOLUMES.stack()}).reset_index()


def read(frame, **keys):
    return panel_from_frame(frame, returns="excess", **keys)


def at_month_ends(table):
    return table.resample("ME").last()[1:].to_numpy().ravel()


def test_returns_and_trading_measures():
    panel, moves, dollars = read(LONG.sample(frac=1, random_state=0)), RETURNS[1:], PRICES * VOLUMES
    expected = {
        "total_ret": PRICES.resample("ME").last().pct_change(),
        "dollar_volume": dollars.rolling(126, min_periods=1).mean(),
        "daily_volatility": moves.rolling(126, min_periods=10).std(),
        "daily_maxret": moves.resample("ME").max(),
        "illiquidity": (moves.abs() / dollars).resample("ME").mean(),
    }
    for name, table in expected.items():
        np.testing.assert_allclose(panel.columns[name], at_month_ends(table), rtol=1e-9)
    assert panel.names == ()
    assert not panel.columns["suspended"].any()


@pytest.mark.parametrize("weighted", [False, True])
def test_the_market_model_of_the_last_twelve_months(weighted):
    caps = PRICES * np.arange(1, 7) if weighted else PRICES * 0 + 1
    market = (RETURNS * caps.shift()).sum(axis=1) / caps.shift().sum(axis=1)
    fit = sm.OLS(RETURNS["F"]["2010-07":], sm.add_constant(market["2010-07":])).fit()
    panel = read(LONG.assign(market_cap=caps.stack().to_numpy()) if weighted else LONG)
    assert panel.columns["daily_beta"][-1] == pytest.approx(fit.params.iloc[1])
    assert panel.ivol[-1] == pytest.approx(np.sqrt(21 * fit.scale))


def test_daily_returns_compound_and_a_characteristic_keeps_its_last_value():
    frame = RETURNS.stack().rename("ret").reset_index()
    frame["news"] = frame["ret"].where(frame["date"].dt.day.between(8, 14))
    panel = read(frame.sample(frac=1, random_state=0))
    np.testing.assert_allclose(panel.ret, ((1 + RETURNS).resample("ME").prod() - 1).stack())
    news = frame.pivot(index="date", columns="asset", values="news")
    np.testing.assert_allclose(panel.x[6:, 0], at_month_ends(news), rtol=1e-6)


def test_wide_and_weekly_prices():
    assert_same(read(PRICES), read(LONG))
    fridays = PRICES[PRICES.index.day_of_week == 4]
    expected = fridays.resample("ME").last().pct_change()
    np.testing.assert_allclose(read(fridays).ret, at_month_ends(expected))


def test_later_days_change_nothing_and_an_unfinished_month_is_left_out():
    full, cut = read(LONG), read(LONG[LONG["date"] < "2011-03-15"])
    assert str(cut.months[-1]) == "2011-02"
    for name, values in cut.columns.items():
        np.testing.assert_array_equal(values, full.columns[name][: cut.n_rows], err_msg=name)


@pytest.mark.parametrize("rows", ["absent", "without volume"])
def test_a_suspended_stock_stays_and_its_holder_bears_the_jump(rows):
    halted = (LONG["asset"] == "B") & LONG["date"].between("2010-09-10", "2010-11-15")
    frozen = LONG.assign(close=LONG["close"].mask(halted, PRICES["B"]["2010-09-09"]))
    frame = LONG[~halted] if rows == "absent" else frozen.assign(volume=LONG["volume"] * ~halted)
    panel = read(frame)
    suspended = [key for key, flag in by_row(panel, panel.columns["suspended"]).items() if flag]
    assert suspended == [("2010-09", "B"), ("2010-10", "B")]
    jump = PRICES["B"]["2010-11-30"] / PRICES["B"]["2010-09-09"] - 1
    assert [by_row(panel, panel.target)[key] for key in suspended] == pytest.approx([0, jump])


@needs_shared
def test_the_real_daily_panel():
    factors = SHARED / "french" / "F-F_Research_Data_Factors.csv"
    path = SHARED / "us_daily_1985_2017.parquet"
    panel = load(path, returns=None, factors=factors, start=2016)
    closes = pd.read_parquet(path, filters=[("Ticker", "==", "AA")]).set_index("Date")["Close"]
    returns = closes.astype(float).resample("ME").last().pct_change()["2016":]
    own = panel.asset_names[panel.asset] == "AA"
    np.testing.assert_allclose(panel.columns["total_ret"][own], returns)
    assert panel.names == ()
