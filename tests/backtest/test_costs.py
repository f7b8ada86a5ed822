"""costs=liquidity, suspensions and the capacity curve, against plain pandas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia.api import ConfigError, DataError, Experiment
from tests.backtest.fund import ROBUST, backtest, books, market, table, wide

LIQUIDITY = {"name": "liquidity", "aum": 2e8, "borrow_fee": 0.02, "capacity": []}


@pytest.mark.parametrize("own_columns", [False, True])
def test_every_portfolio_pays_spread_impact_and_borrowing(own_columns):
    frame, costs = market(), LIQUIDITY | ({"borrow_fee": "fee"} if own_columns else {})
    if own_columns:
        frame["spread"] = 0.1 * frame["daily_volatility"]
    results = backtest(frame, ["hl", "equal_weight", ROBUST], costs=costs)
    volume, volatility = (wide(frame, c).ffill() for c in ("dollar_volume", "daily_volatility"))
    half = 0.05 * volatility if own_columns else 4 * volatility ** (2 / 3) / volume ** (1 / 3)
    fee = wide(frame, "fee") if own_columns else 0.02
    for name in ("hl_ew", "hl_vw", "equal_weight", "robust"):
        w, before, ret = books(frame, results, name)
        d = (w - before).abs()
        parts = [d * half, 0.1 * 2e8 * d**2 / volume, -w.clip(upper=0) * fee / 12]
        paid = np.column_stack([part.sum(axis=1) for part in parts])
        ours = table(results, "portfolios", name)[["spread_cost", "impact_cost", "borrow_cost"]]
        assert_allclose(ours, paid, rtol=1e-5, atol=1e-12)
        net = table(results, "returns", name)["net"]
        assert_allclose(net, (ret - paid.sum(axis=1))[:-1], atol=1e-7)


def test_the_capacity_curve_is_a_run_at_each_size():
    frame = market()
    curve = backtest(frame, ROBUST, costs=LIQUIDITY | {"capacity": 5e9}).diagnostics["capacity"]
    small, large = (rows for _, rows in curve.groupby("aum"))
    alone = backtest(frame, ROBUST, costs=LIQUIDITY | {"aum": 5e9}).returns
    assert_allclose(large["net"], alone["net"])
    assert large["turnover"].mean() < 0.7 * small["turnover"].mean()


def test_a_size_at_which_the_mandate_fails_is_left_off_the_curve():
    fund = ROBUST | {"long_only": True, "max_position_to_volume": 1}
    results = backtest(market(), fund, costs=LIQUIDITY | {"capacity": 1e12})
    assert set(results.diagnostics["capacity"]["aum"]) == {2e8}
    assert any("no point at $1,000,000,000,000" in note for note in results.notes)


def test_an_asset_of_unknown_volume_is_dear_not_free():
    frame = market(gaps=False)
    blank = frame.assign(dollar_volume=frame["dollar_volume"].mask(frame["asset"] >= "S040", 0))
    known, unknown = (
        table(backtest(f, "equal_weight", costs=LIQUIDITY), "portfolios", "equal_weight")
        for f in (frame, blank)
    )
    assert (unknown["impact_cost"].to_numpy() > known["impact_cost"].to_numpy()).all()


def test_a_suspended_asset_is_neither_traded_nor_written_off():
    frame = market(gaps=False)
    halted = (frame["asset"] < "S015") & frame["date"].between("2003-06", "2003-10")
    frame = frame.assign(suspended=1.0 * halted, ret=frame["ret"].mask(halted))
    strategies = ["hl", "equal_weight", ROBUST | {"max_weight": 0.03}]
    results = backtest(frame, strategies, trading={"vanished_return": -0.5})
    stuck = wide(frame, "suspended").to_numpy() > 0
    for name, net in {"hl_ew": 0, "equal_weight": 1, "robust": 0}.items():
        w, before, ret = books(frame, results, name)
        assert before.to_numpy()[stuck].any()
        assert_allclose(w.to_numpy()[stuck], before.to_numpy()[stuck], atol=1e-12)
        assert_allclose(w.sum(axis=1), net, atol=1e-7)
        assert_allclose(table(results, "returns", name)["ret"], ret[:-1], atol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="dollar_volume"), "needs each asset's dollar_volume"),
        (lambda frame: frame.drop(columns="daily_volatility"), "spread or daily_volatility"),
        (lambda frame: frame.assign(fee=100 * frame["fee"]), "decimal"),
    ],
)
def test_missing_or_misscaled_liquidity_is_named(change, message):
    with pytest.raises(DataError, match=message):
        backtest(change(market()), "hl", costs=LIQUIDITY | {"borrow_fee": "fee"})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"trading": {"cost": 10}}, "0.005 is 25 bp"),
        ({"sorts": {"groups": 10**9}}, "1000"),
        ({"costs": {"name": "liquidity", "borrow_fee": 50}}, "borrow_fee"),
        ({"trading": {"rebalance_every": 0}}, "rebalance_every"),
    ],
)
def test_settings_past_their_limits_are_refused_before_any_data_is_read(config, message):
    with pytest.raises(ConfigError, match=message):
        Experiment.from_config(config)
