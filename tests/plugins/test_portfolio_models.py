from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from premia.api import build, exposures, run
from premia.models.implied import CharacteristicRisk
from premia.models.network import Lightning
from premia.plugins.msrr import Signals
from tests.models.test_lightning import Line
from tests.panels import SHORT, SMALL, small_panel, window


def planted(premium, assets=150, months=110, industries=6):
    """The simulated market's noise, with fresh characteristics and the given premium."""
    panel = small_panel(assets=assets, months=months, industries=industries, macro=0)
    x = np.random.default_rng(0).uniform(-1, 1, panel.x.shape).astype(np.float32)
    truth = premium(replace(panel, x=x))
    return replace(panel, x=x, truth=truth, target=panel.target - panel.truth + truth)


def correlation(fit, panel):
    """With the truth, in the last ten months. A constant forecast has found nothing."""
    months = panel.window(panel.n_months - 10, panel.n_months).each_month()
    pairs = [(fit.predict(month), month.truth) for month in months]
    return np.mean([np.corrcoef(f, truth)[0, 1] if np.ptp(f) else 0 for f, truth in pairs])


@pytest.mark.parametrize("features", [0, 200])
def test_msrr_is_the_ridge_regression_of_one_on_its_signals_returns(features):
    data, signals = window(small_panel(), 40, 12), Signals(5, features, draw=0)
    fit = build("model", {"name": "msrr", "features": features, "ridge": 0.3}).fit(data)
    returns = np.array(
        [np.nanmean(signals.of(m) * m.target[:, None], axis=0) for m in data.train.each_month()]
    )
    penalty = 40 * 0.3 * np.mean(returns[:, :9] ** 2)
    slopes = Ridge(penalty, fit_intercept=False).fit(returns, np.ones(40)).coef_
    month = data.validation.month(0)
    assert_allclose(fit.weights(month) * month.n_rows, signals.of(month) @ slopes, atol=1e-8)


def test_a_linear_module_trained_on_the_portfolio_s_loss_finds_msrr_s_weights():
    class Portfolio(Line):
        def loss(self, outputs, target):
            return (1 - 10 * (outputs * target).mean()) ** 2

    panel = planted(lambda p: 0.006 + 0.01 * (p.x[:, 0] - p.x[:, 1]), months=70, industries=0)
    data = window(panel, 60)
    data, month = replace(data, validation=data.train), panel.month(65)
    keys = {"batches": "months", "output": "weights", "ensemble": 1, "epochs": 15}
    trained = Lightning(module=Portfolio, params={"lr": 0.01}, **keys).fit(data).weights(month)
    solved = build("model", {"name": "msrr", "ridge": 1e-8}).fit(data).weights(month)
    assert trained @ solved > 0.99 * np.linalg.norm(trained) * np.linalg.norm(solved)


def test_msrr_s_premiums_have_the_true_size_and_random_features_find_a_product():
    def fitted(panel, features):
        return build("model", {"name": "msrr", "features": features}).fit(window(panel, 200, 90))

    panel = planted(lambda p: 0.006 + 0.01 * p.x[:, 0], months=300, industries=0)
    month = panel.month(295)
    assert np.std(fitted(panel, 0).predict(month) - month.truth) < 0.5 * month.truth.std()
    panel = planted(lambda p: 0.03 * p.x[:, 0] * p.x[:, 1], months=300, industries=0)
    assert correlation(fitted(panel, 300), panel) > 0.7 > 0.2 > correlation(fitted(panel, 0), panel)


def test_the_implied_risk_recovers_a_known_covariance():
    panel, rng = small_panel(assets=200, months=600, industries=0), np.random.default_rng(0)
    factors = rng.normal(size=(600, 2))[panel.month_of_row] * [0.04, 0.03]
    noise = rng.normal(size=panel.n_rows) * np.sqrt(0.01 + 0.005 * panel.x[:, 2])
    panel = replace(panel, target=factors[:, 0] + factors[:, 1] * panel.x[:, 1] + noise)
    month = panel.month(0)
    risk, loadings = CharacteristicRisk.of(panel)(month), exposures(month)[:, [0, 2]] * [0.04, 0.03]
    assert_allclose(risk.diagonal, 0.01 + 0.005 * month.x[:, 2], rtol=0.1)
    assert_allclose(risk.loadings @ risk.loadings.T, loadings @ loadings.T, atol=4e-4)


def test_attention_finds_a_premium_in_a_stock_s_peers_which_nn3_cannot():
    def peers_mean(panel):
        group, signal = panel.month_of_row * 6 + panel.industry, panel.x[:, 0]
        others = np.bincount(group, signal)[group] - signal
        return 0.15 * others / np.maximum(np.bincount(group)[group] - 1, 1)

    panel = planted(peers_mean, assets=120)
    data = window(panel, 76, 24)
    attention = build("model", {"name": "attention", "ensemble": 1, "epochs": 4}).fit(data)
    nn3 = build("model", {"name": "nn3", "ensemble": 2}).fit(data)
    assert correlation(attention, panel) > 0.6 > 0.2 > correlation(nn3, panel)


def test_the_autoencoder_recovers_premiums_of_a_nonlinear_beta():
    panel, rng = small_panel(assets=150, months=90, industries=0, macro=0), np.random.default_rng(0)
    beta, factor = np.abs(panel.x[:, 0]) * 2, rng.normal(0.01, 0.04, 90)
    panel = replace(
        panel, target=beta * factor[panel.month_of_row] + rng.normal(0, 0.02, len(beta))
    )
    keys = {"name": "autoencoder", "factors": 1, "ensemble": 1, "epochs": 8, "learning_rate": 0.01}
    fit = build("model", keys).fit(window(panel, 70, 12))
    expected = beta[panel.month_of_row == 85] * factor[:70].mean()
    assert np.abs(fit.predict(panel.month(85)) - expected).mean() < 0.15 * expected.mean()


@pytest.mark.parametrize("name", ["msrr", "attention", "autoencoder"])
def test_each_works_with_the_sorts_and_the_optimisers(name):
    model = {"name": name} | ({} if name == "msrr" else {"ensemble": 1, "epochs": 1})
    strategies = ["hl", "confident_hl", "robust", "mean_variance", "cmve"]
    results = run(SMALL | {"months": 44}, model=model, split=SHORT, strategy=strategies)
    assert (results.forecasts["se"] > 0).all()
    volatility = results.returns.groupby("portfolio", observed=True)["ret"].std()
    assert len(volatility) == 7 and (volatility > 0).all()  # each sort has two weightings


def test_the_implied_premiums_give_the_model_s_own_weights_back():
    data = window(small_panel(), 40, 12)
    fit, month = build("model", "msrr").fit(data), data.validation.month(3)
    risk = fit.risk(month)
    dense = risk.loadings @ risk.loadings.T + np.diag(risk.diagonal)
    assert fit.scale > 0
    assert_allclose(np.linalg.solve(dense, fit.predict(month)), fit.scale * fit.weights(month))
