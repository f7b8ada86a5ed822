import numpy as np
import pytest
import statsmodels.api as sm
import torch

from premia.api import Fitted
from premia.data.allena_sim import AllenaSim
from premia.models.network import NN2, NN3
from premia.plugins.skip_net import SkipNet
from premia.uncertainty.network_sandwich import network_errors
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
    ours = linearised.error(month, linearised.root(prior), prior)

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


def test_a_collapsed_network_keeps_errors_like_those_of_the_mean():
    panel, network = small_panel(), NN3(ensemble=2, screening=1, epochs=6, l1=1000)
    data = window(panel, 30, 2)
    errors = network_errors(Fitted(network, network.fit(data), data))
    of_mean = np.std([np.nanmean(month.target) for month in data.train.each_month()]) / 30**0.5
    ratios = errors.covariance(panel.month(40)).variance() ** 0.5 / of_mean
    assert ratios.min() > 0.8 and ratios.max() < 3
