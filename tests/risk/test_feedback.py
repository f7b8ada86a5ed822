"""The correction of a risk model by its record, where the true covariance is known."""

import numpy as np
import pytest

from premia.api import Forecast, LowRank
from premia.core.bets import neutral_bet
from premia.risk.feedback import RiskFeedback

ASSETS = 300


def bias_statistics(missed_volatility):
    """True over predicted volatility of the optimised bet, without and with the correction.

    The forecast is a signal whose own factor, of that volatility, the risk model does not know.
    """
    rng, feedback, ratios = np.random.default_rng(0), RiskFeedback(), []
    model = LowRank(0.05 * rng.normal(1, 0.3, (ASSETS, 1)), np.full(ASSETS, 0.08**2))
    for _ in range(240):
        signal = rng.normal(size=ASSETS)
        truth = model + LowRank.from_loadings(missed_volatility * signal[:, None])
        forecast = Forecast(0.003 * signal, risk=model)
        risks = model, feedback.corrected(forecast)
        bets = [neutral_bet(forecast.mean, risk) for risk in risks]
        ratios.append([truth.quad(w) / risk.quad(w) for w, risk in zip(bets, risks, strict=True)])
        noise = truth.loadings @ rng.normal(size=2) + 0.08 * rng.normal(size=ASSETS)
        feedback.learn(forecast.mean + noise)
    return np.sqrt(np.mean(ratios, axis=0))


def test_a_factor_that_the_model_lacks_is_learned():
    plain, corrected = bias_statistics(0.012)
    assert plain > 2.5
    assert corrected == pytest.approx(1, abs=0.15)


def test_a_model_that_is_right_is_left_nearly_alone():
    assert bias_statistics(0) == pytest.approx(1, abs=0.05)
