import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from premia.api import Grid, Rates, Strategy, run
from premia.backtest.book import Book
from tests.panels import SHORT, SMALL, long_frame


def traded(book, assets, weights, returns):
    book.open(np.array(assets))
    earned = None if returns is None else np.array(returns)
    return book.trade(np.array(weights), earned, Rates.flat(len(assets), 0.01))


def test_turnover_and_cost_of_two_months_worked_by_hand():
    book = Book(assets=3)
    first = traded(book, [0, 1], [1.0, -1.0], [0.2, -0.05])
    assert (first.ret, first.turnover, first.net) == pytest.approx((0.25, 1, 0.24))
    # The drifted weights are 1.2 / 1.25 and -0.95 / 1.25; asset 1 has left the panel.
    second = traded(book, [0, 2], [1.0, -1.0], [0, 0])
    assert second.turnover == pytest.approx((0.04 + 0.76 + 1) / 2)


def test_trades_in_a_month_without_returns_are_charged_in_the_next():
    book = Book(assets=2)
    traded(book, [0, 1], [1.0, -1.0], None)
    assert traded(book, [0, 1], [-1.0, 1.0], [0, 0]).net == pytest.approx(-0.03)
    assert traded(book, [0, 1], [-1.0, 1.0], [0, 0]).net == 0


def test_the_diagnostics_earn_what_the_portfolios_do_when_assets_vanish():
    keys = {"strategy": ["hl", "equal_weight"], "risk": "factor"}
    results = run(
        long_frame(), returns="excess", split=SHORT, trading={"vanished_return": -0.3}, **keys
    )
    earned = results.returns.pivot(index="date", columns="portfolio", values="ret")
    deciles = results.diagnostics["deciles"].pivot(index="date", columns="decile", values="ew")
    assert_allclose(deciles[10] - deciles[1], earned["hl_ew"])
    assert_allclose(results.diagnostics["covariance"]["equal_weight"], earned["equal_weight"])


@pytest.mark.parametrize("vanished", [0.0, -0.3])
def test_returns_and_turnover_agree_with_plain_pandas(vanished):
    frame = long_frame()
    results = run(frame, returns="excess", split=SHORT, trading={"vanished_return": vanished})
    next_returns = frame.pivot(index="date", columns="asset", values="ret").shift(-1)
    for name, held in results.weights.groupby("portfolio"):
        r = next_returns.iloc[36:-1].fillna(vanished)
        w = held.pivot(index="date", columns="asset", values="weight").reindex_like(r).fillna(0)
        ret = (w * r).sum(axis=1)
        drifted = (w * (1 + r)).div(1 + ret, axis=0).shift().fillna(0)
        turnover = (w - drifted).abs().sum(axis=1) / 2
        ours = results.returns[results.returns["portfolio"] == name]
        assert list(ours["date"]) == list(r.index + pd.offsets.MonthEnd())
        expected = np.column_stack([ret, turnover, ret - 0.005 * turnover])
        assert_allclose(ours[["ret", "turnover", "net"]], expected, atol=1e-12)
    assert results.diagnostics["portfolios"]["vanished"].sum() > 0


class Tilt(Strategy):
    sign: Grid[float] = (-1, 1)

    def weights(self, month):
        return self.sign[0] * (month.forecast.percentile - 0.5) / len(month.held)


def test_a_tuned_strategy_follows_the_best_net_sharpe_ratio_so_far():
    strategy = {"tuned": Tilt(), "-1": Tilt(sign=-1), "1": Tilt(sign=1)}
    results = run(SMALL | {"months": 120}, model="ols", split=SHORT, strategy=strategy)
    net, ret = (
        results.returns.pivot(index="date", columns="portfolio", values=v) for v in ("net", "ret")
    )
    past = net[["-1", "1"]].expanding()
    best = (past.mean() / past.std()).shift().iloc[36:].idxmax(axis=1)
    followed = ["-1"] * 36 + list(best)
    assert "1" in followed
    assert_allclose(ret["tuned"], [ret[name].iloc[i] for i, name in enumerate(followed)])
