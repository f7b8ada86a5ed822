from dataclasses import dataclass

import numpy as np
import pytest

from premia.api import Fit
from premia.backtest.importance import importance
from tests.panels import small_panel


@dataclass(frozen=True)
class Rule(Fit):
    signal: object

    def predict(self, month):
        return 0.01 * self.signal(month.x[:, 0].astype(float), month) + 0.002 * month.macro[0, 1]


def industry_mean(x, month):
    return (np.bincount(month.industry, x) / np.bincount(month.industry).clip(1))[month.industry]


@pytest.mark.parametrize("assets", [40, 1500])
@pytest.mark.parametrize(
    "signal",
    [lambda x, _: x, industry_mean, lambda x, _: x / (x.std() + 0.1)],
    ids=["alone", "peers", "standardised"],
)
def test_only_the_predictors_that_a_model_uses_score(signal, assets):
    month, fit = small_panel(assets=assets, months=12).month(10), Rule(signal)
    scores = importance(fit, month, fit.predict(month))
    x = month.x[:, 0].astype(float)
    change = 0.01 * (signal(x, month) - signal(np.full_like(x, x.mean()), month))
    assert scores.pop(month.names[0]) == pytest.approx(np.sqrt(np.mean(change**2)), rel=0.03)
    assert scores.pop("macro2") == pytest.approx(0.002 * abs(month.macro[0, 1]), rel=1e-5)
    assert set(scores.values()) == {0}
