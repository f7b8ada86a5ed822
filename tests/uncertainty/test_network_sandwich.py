from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
import torch

from premia.api import Fitted, LowRank
from premia.data.allena_sim import AllenaSim
from premia.models.network import NN2, NN3
from premia.plugins.skip_net import SkipNet
from premia.uncertainty.network_sandwich import network_errors
from premia.uncertainty.network_sandwich.bias import (
    MISSED,
    nonlinear_variance,
    residual_autocovariance,
    squared_bias,
    with_bias,
)
from premia.uncertainty.network_sandwich.errors import Linearised
from premia.uncertainty.network_sandwich.sandwich import Sandwich
from premia.uncertainty.network_sandwich.tangent import Tangent
from tests.panels import small_panel, window

QUICK = {"epochs": 3, "screening": 1}


def exact_jacobian(fit, panel):
    """Members x rows x weights, by automatic differentiation."""
    z = torch.from_numpy(fit.scaling.predictors(panel))
    weights = dict(fit.module.named_parameters())

    def forecasts(weights):
        return torch.func.functional_call(fit.module, weights, (z.T,)).sum((0, 1))

    blocks = torch.func.jacrev(forecasts, chunk_size=64)(weights).values()
    return torch.cat([block.flatten(2) for block in blocks], 2).double().numpy().swapaxes(0, 1)


@pytest.mark.parametrize("network", [NN3, SkipNet])
def test_tangent_features_give_the_members_mean_kernel(network):
    data = window(small_panel(), 30, 10)
    fit, month = network(ensemble=2, batch_norm=True, **QUICK).fit(data), data.train.month(0)
    kernel, rows = np.mean([j @ j.T for j in exact_jacobian(fit, month)], 0), np.arange(60)
    features, _ = Tangent(fit, month, rows)(month, rows)
    assert np.allclose(features @ features.T, kernel, atol=1e-3 * kernel.max())
    features, rest = Tangent(fit, month, rows[:5])(month, rows)
    assert np.allclose((features**2).sum(1) + 2 * rest, np.diag(kernel), rtol=1e-3)


def test_the_low_rank_errors_are_close_to_the_exact_sandwich():
    panel = AllenaSim.numbered(4, assets=40, characteristics=3, months=41).load(0)
    data, month = window(panel, 30, 10), panel.month(40)
    fit = NN2(ensemble=1, **QUICK).fit(data)
    linearised = Linearised(fit, data.train, np.random.default_rng(0))
    prior = linearised.sandwich.prior()
    ours = linearised.error(month, linearised.root(prior, 1), prior)

    (train,), (test,) = exact_jacobian(fit, data.train), exact_jacobian(fit, month)
    residuals = data.train.target - fit.predict_rows(data.train)
    noise, constant = np.mean(residuals**2), train.shape[1] - 1  # the output's bias is last
    precision = np.diag(np.r_[np.full(constant, noise / prior), 0])
    scores = (train * residuals[:, None]).reshape(30, 40, -1).sum(1)
    bread = np.linalg.solve(train.T @ train + precision, test.T)
    exact = bread.T @ (scores.T @ scores + noise * precision) @ bread

    assert np.allclose(ours.variance() ** 0.5, np.diag(exact) ** 0.5, rtol=0.15)
    spread = np.sign(month.x[:, 0]) / 20
    assert ours.quad(spread) == pytest.approx(spread @ exact @ spread, rel=0.1)


def clustered_rows(rng, months, assets):
    """Only the constant and the first slope have a factor."""
    x = np.dstack([np.ones((months, assets)), rng.normal(size=(months, assets, 4))])
    noise = (
        rng.normal(size=(months, assets))
        + 0.5 * (x[..., :2] @ rng.normal(size=(months, 2, 1)))[..., 0]
    )
    return x.reshape(-1, 5), noise.ravel(), np.arange(months).repeat(assets)


def test_without_a_prior_the_sandwich_is_statsmodels_clustered_covariance():
    x, y, months = clustered_rows(np.random.default_rng(0), 40, 50)
    ols = sm.OLS(y, x).fit(cov_type="cluster", cov_kwds={"groups": months, "use_correction": False})
    assert np.allclose(Sandwich.of(x, y, ols.resid, months).covariance(1e12), ols.cov_params())


def test_a_tenth_of_the_rows_gives_the_errors_of_all():
    x, y, months = clustered_rows(np.random.default_rng(0), 300, 1000)
    whole = Sandwich.of(x, y, y, months).covariance(1e12)
    tenth = Sandwich.of(x[::10], y[::10], y[::10], months[::10], scale=10).covariance(1e12)
    assert np.allclose(np.diag(tenth) / np.diag(whole), 1, atol=0.3)


def test_the_prior_variance_is_recovered():
    rng = np.random.default_rng(0)
    x, slopes = rng.normal(size=(4000, 151)), rng.normal(0, 0.05, 150)
    x[:, 0], noise = 1, rng.normal(size=4000)
    sandwich = Sandwich.of(x, x[:, 1:] @ slopes + noise, noise, np.arange(4000) // 100)
    assert sandwich.prior() == pytest.approx(np.mean(slopes**2), rel=0.15)


@pytest.mark.parametrize("reversal", [0, 0.1])
def test_the_autocovariance_finds_a_known_error_despite_reversal(reversal):
    panel = AllenaSim.numbered(1, assets=1000, characteristics=3, months=100).load(0)
    noise = panel.target - panel.truth
    panel = replace(panel, target=panel.target - reversal * np.roll(noise, 1000))
    mean, se = residual_autocovariance(panel, panel.truth)
    assert abs(mean) < 3 * se
    assert se == pytest.approx(0.05**2 / np.sqrt(1000 * 6 * 95), rel=0.15)
    error = np.tile(np.random.default_rng(0).normal(0, 0.01, 1000), 100)
    assert residual_autocovariance(panel, panel.truth + error)[0] == pytest.approx(1e-4, rel=0.15)


def test_validation_bounds_the_guess_of_the_bias_if_it_is_long_enough():
    panel = AllenaSim.numbered(1, assets=1000, characteristics=3, months=100).load(0)
    assert squared_bias(1.0, panel, panel.truth) < 1e-4
    assert squared_bias(0.0, panel, 0 * panel.truth) > panel.truth.var()
    assert squared_bias(1.0, panel.window(0, 2), panel.truth[:2000]) == MISSED


def test_the_nonlinear_variance_leaves_out_what_is_linear_or_common():
    panel = AllenaSim.numbered(1, assets=500, characteristics=3, months=40).load(0)
    rows, linear = np.arange(panel.n_rows), panel.truth + panel.macro[panel.month_of_row, 0]
    assert nonlinear_variance(panel, rows, linear) < 1e-10
    # The square of a uniform variable on [-1, 1] has a variance of 4 / 45.
    bent = linear + panel.x[:, 0] ** 2
    assert nonlinear_variance(panel, rows, bent) == pytest.approx(4 / 45, rel=0.02)


def test_the_bias_reaches_portfolios():
    loadings = np.column_stack([np.ones(400), np.tile([0.1, -0.1], 200)])
    error, spread = LowRank(loadings, np.zeros(400)), np.tile([1, -1], 200) / 200
    higher = with_bias(error, 1.0)
    assert higher.centred_variance().mean() == pytest.approx(1.01, rel=0.01)
    assert higher.quad(spread) == pytest.approx(4 * (0.01 + 1 / 2), rel=0.01)
    assert higher.quad(np.full(400, 1 / 400)) == pytest.approx(1, rel=0.01)
    assert np.array_equal(with_bias(error, 0.0).variance(), error.variance())


def test_a_collapsed_network_keeps_errors_like_those_of_the_mean():
    panel, network = small_panel(), NN3(ensemble=2, screening=1, epochs=6, l1=1000)
    data = window(panel, 30, 2)
    errors = network_errors(Fitted(network, network.fit(data), data))
    of_mean = np.std([np.nanmean(month.target) for month in data.train.each_month()]) / 30**0.5
    ratios = errors.covariance(panel.month(40)).variance() ** 0.5 / of_mean
    assert ratios.min() > 0.8 and ratios.max() < 3


@pytest.mark.parametrize("model", [1, 3])
def test_intervals_cover_a_simulated_premium(model):
    covered = []
    for seed in range(8):
        panel = AllenaSim.numbered(model, characteristics=10, months=92).load(seed)
        data, network = window(panel, 40, 40), NN3(ensemble=2, screening=2)
        fit = network.fit(data)
        covariance = network_errors(Fitted(network, fit, data)).covariance
        for month in panel.window(80, 92).each_month():
            covered.append(
                (fit.predict(month) - month.truth) ** 2 < 4 * covariance(month).variance()
            )
    assert 0.85 < np.mean(covered) < 0.995
