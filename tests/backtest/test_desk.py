"""What a strategy sees, when it trades, and the tables of its trades."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from premia.api import DataError, Strategy
from tests.backtest.fund import ROBUST, backtest, books, market, table, wide

seen = []


class Spy(Strategy):
    @property
    def columns(self):
        return ("quality",)

    @property
    def needs_risk(self):
        return True

    def weights(self, month):
        seen.append(month)
        return month.held


def test_a_strategy_sees_the_month_and_can_change_none_of_it():
    frame = market()
    backtest(frame, Spy())
    month = seen[-1]
    rows = frame[frame["date"] == month.date].set_index("asset").loc[month.assets]
    assert month.date == frame["date"].max()
    assert_allclose(month.columns["quality"], rows["quality"], rtol=1e-6)
    assert (month.characteristics["value"].argsort() == rows["value"].to_numpy().argsort()).all()
    assert [month.industry_names[code] for code in month.industry] == list(rows["industry"])
    forecast = month.forecast
    arrays = [month.held, month.assets, month.market_cap, month.rates.spread, forecast.mean]
    arrays += [forecast.se, forecast.risk.loadings, *month.columns.values()]
    assert not any(a.flags.writeable for a in [*arrays, *month.characteristics.values()])
    with pytest.raises(TypeError):
        month.columns["quality"] = 0


def test_a_signal_sort_uses_a_column_that_is_no_predictor_and_skips_its_blanks():
    frame = market(gaps=False)
    frame["quality"] = np.random.default_rng(0).normal(size=len(frame))
    frame.loc[frame["asset"] >= "S030", "quality"] = np.nan
    w, _, _ = books(
        frame, backtest(frame, {"name": "signal_hl", "signal": "quality"}), "signal_hl_ew"
    )
    rank = wide(frame, "quality").rank(axis=1)
    assert_allclose(w, (1.0 * (rank > 27) - (rank <= 3)) / 3)


def test_a_sort_on_a_dummy_holds_the_ones_against_the_zeros():
    frame = market(gaps=False)
    results = backtest(frame, {"name": "signal_hl", "signal": "hard"})
    w, _, _ = books(frame, results, "signal_hl_ew")
    assert_allclose(w, np.where(wide(frame, "hard"), 1 / 17, -1 / 33))


def test_trades_name_assets_as_the_weights_do():
    frame = market()
    results = backtest(frame.assign(asset=frame["asset"].str[1:].astype(int) + 10_000), "hl")
    assert set(results.diagnostics["trades"]["asset"]) <= set(results.weights["asset"])


def test_a_lag_holds_the_weights_of_that_many_months_before():
    frame = market(gaps=False)
    prompt, late = (backtest(frame, "hl", trading={"lag": lag}) for lag in (0, 2))
    for name in ("hl_ew", "hl_vw"):
        assert_allclose(books(frame, late, name)[0][2:], books(frame, prompt, name)[0][:-2])
        delayed = table(prompt, "delayed_returns", name).query("delay == 2")
        assert_allclose(delayed["ret"], table(late, "returns", name)["ret"], atol=1e-12)


def test_a_lagged_optimiser_knows_nothing_of_the_last_months_signals():
    frame, fund = market(), ROBUST | {"adaptive": True, "max_turnover": 0.3}
    last = frame["date"] == frame["date"].max()
    changed = frame.assign(value=frame["value"].mask(last, -frame["value"]))
    one, other = (backtest(f, fund, trading={"lag": 1}) for f in (frame, changed))
    pd.testing.assert_frame_equal(one.weights, other.weights)
    assert one.returns["turnover"].max() <= 0.3 + 1e-7


def test_between_rebalancings_weights_drift_and_leavers_are_sold():
    frame = market()
    monthly, quarterly = (backtest(frame, "hl", trading={"rebalance_every": n}) for n in (1, 3))
    w, before, _ = books(frame, quarterly, "hl_ew")
    due = np.arange(len(w)) % 3 == 0
    assert_allclose(w[due], books(frame, monthly, "hl_ew")[0][due])
    assert_allclose(w[~due], (before * wide(frame, "ret").notna())[~due], atol=1e-12)


def test_the_decay_table_agrees_with_pandas():
    results = backtest(market(), "hl")
    forecast, realized = (
        results.forecasts.pivot(index="date", columns="asset", values=column)
        for column in ("forecast", "realized")
    )
    ours, old = results.diagnostics["decay"].query("delay == 3"), forecast.shift(3)
    assert_allclose(ours["persistence"], old.corrwith(forecast, axis=1)[3:-1])
    assert_allclose(ours["correlation"], old.corrwith(realized, axis=1)[3:-1])


def test_attribution_adds_up_and_finds_a_pure_bet():
    class Value(Strategy):
        def weights(self, month):
            value = month.characteristics["value"].astype(float)
            return (value - value.mean()) / len(value)

    results = backtest(
        market(), {"value": Value(), "hl": "hl", "even": "equal_weight"}, risk="factor"
    )
    parts = results.diagnostics["attribution"].dropna(subset="ret")
    totals = parts.groupby(["date", "portfolio"], sort=False)[["ret", "risk_share"]].sum()
    assert_allclose(totals["ret"], results.returns["ret"], atol=1e-12)
    assert_allclose(totals["risk_share"], 1)
    shares = parts.groupby(["portfolio", "factor"])["risk_share"].mean()
    assert [shares["even", "market"], shares["value", "specific"]] == pytest.approx(
        [1, 0], abs=1e-6
    )
    assert shares["value", "value"] > 0.9


def holdings_file(folder, **weights):
    path = folder / "holdings.csv"
    pd.Series(weights, name="weight").rename_axis("asset").to_csv(path)
    return path


def test_the_trade_list_leads_from_the_drifted_weights_to_the_last_ones():
    frame = market()
    results = backtest(frame, ["hl", ROBUST])
    for name in ("hl_ew", "robust"):
        w, before, _ = books(frame, results, name)
        trades = table(results, "trades", name).set_index("asset").reindex(w.columns)
        expected = [before.iloc[-1], w.iloc[-1], w.iloc[-1] - before.iloc[-1]]
        assert_allclose(trades[["held", "target", "trade"]].fillna(0).T, expected, atol=1e-12)


def test_real_holdings_change_the_last_month_alone(tmp_path):
    frame, fund = market(gaps=False), ROBUST | {"max_turnover": 0.1}
    held = {"S001": 0.04, "S002": -0.04, "GONE": 0.02}
    timing = {"rebalance_every": 5}  # the last month is not due, and trades all the same
    paper = backtest(frame, fund, trading=timing)
    live = backtest(
        frame, fund, trading=timing | {"holdings": holdings_file(tmp_path, CASH=0.9, **held)}
    )
    pd.testing.assert_frame_equal(live.returns, paper.returns)
    trades = live.diagnostics["trades"].set_index("asset")
    assert trades["held"][trades["held"] != 0].to_dict() == held
    assert [trades["trade"].abs().sum() / 2, trades["target"]["GONE"]] == pytest.approx([0.1, 0])
    assert any("GONE" in note for note in live.notes)


@pytest.mark.parametrize(
    ("held", "message"),
    [({"S001": 5, "S002": -4}, "shares of capital"), ({"AAPL": 0.1}, "no asset of the data")],
)
def test_holdings_that_cannot_be_this_portfolio_are_refused(tmp_path, held, message):
    with pytest.raises(DataError, match=message):
        backtest(market(), "hl", trading={"holdings": holdings_file(tmp_path, **held)})
