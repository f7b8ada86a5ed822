"""What is learned of a forecast, against markets in which the truth is known."""

import numpy as np
import pytest

from premia.api import Forecast, LowRank, Opportunity, Panel, Rates, Robust
from premia.backtest.outlook import OutlookRecord

ASSETS, PERSISTENCE = 400, 0.9
RISK = LowRank(np.full((ASSETS, 1), 0.05), np.full(ASSETS, 0.06**2))


def learned(true_slopes, months=100):
    """The forecast is a fleeting signal, a lasting one and their product, which may not be true."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(months, ASSETS, 2))
    for t in range(1, months):
        x[t, :, 1] = PERSISTENCE * x[t - 1, :, 1] + (1 - PERSISTENCE**2) ** 0.5 * x[t, :, 1]
    panel = Panel(
        months=np.datetime64("2000-01") + np.arange(months),
        offsets=ASSETS * np.arange(months + 1),
        asset=np.tile(np.arange(ASSETS), months),
        asset_names=np.arange(ASSETS),
        x=x.reshape(-1, 2).astype(np.float32),
        names=("fleeting", "lasting"),
        target=np.zeros(months * ASSETS),
        macro=np.zeros((months, 0)),
        factors=np.zeros((months, 0)),
    )
    record = OutlookRecord(panel)
    for month, signals in zip(panel.each_month(), x, strict=True):
        parts = 0.004 * np.column_stack([signals, signals.prod(axis=1)])
        forecast = Forecast(0.005 + parts.sum(axis=1), risk=RISK)
        outlook = record.outlook(month, forecast)
        noise = 0.05 * rng.normal() + 0.06 * rng.normal(size=ASSETS)
        record.learn(forecast, 0.005 + parts @ true_slopes + noise)
    return record, outlook, forecast, x[-1]


@pytest.mark.parametrize("slopes", [(1, 1, 1), (1, 0.4, 0), (0, 0, 0)])
def test_each_part_is_scaled_by_what_came_true_of_it(slopes):
    assert learned(slopes)[0].confirmed == pytest.approx(slopes, abs=0.2)


def test_a_signal_is_discounted_as_garleanu_and_pedersen_say():
    _, outlook, _, x = learned((1, 1, 1))
    now, held, later = (
        np.linalg.lstsq(x, premiums)[0]
        for premiums in (outlook.premiums(1), outlook.premiums(4), outlook.later(2).premiums())
    )
    assert held / now == pytest.approx([1 / 4, 1 / (1 + 3 * (1 - PERSISTENCE))], abs=0.05)
    assert later / now == pytest.approx([0, PERSISTENCE**2], abs=0.05)


def weights(outlook, forecast, impact):
    rates = Rates(np.zeros(ASSETS), np.full(ASSETS, impact), np.zeros(ASSETS))
    month = Opportunity(forecast, np.zeros(ASSETS), rates=rates, outlook=outlook)
    recipe = Robust(adaptive=True, hold_market=True, error_aversion=0, trading_aversion=1)
    return recipe.weights(month)


def test_dearer_trading_favours_the_lasting_signal():
    _, outlook, forecast, x = learned((1, 1, 1))
    free, dear = (weights(outlook, forecast, impact) @ x for impact in (0, 5))
    assert free[1] / free[0] == pytest.approx(1, abs=0.3)
    assert dear[1] / dear[0] > 2.5


def test_a_forecast_that_never_comes_true_leaves_the_market_at_low_risk():
    _, outlook, forecast, _ = learned((-0.5, -0.5, -0.5))
    held = weights(outlook, forecast, 0)
    assert held == pytest.approx(np.full(ASSETS, held.mean()))
    assert held.sum() > 0
    assert np.sqrt(12 * RISK.quad(held)) == pytest.approx(0.05)
