from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import linear_model

from premia.api import ConfigError
from premia.models.linear import OLS, ElasticNet, Lasso, Lewellen, Ridge
from tests.panels import dense, small_panel, window

TIGHT = {"tol": 1e-14, "max_iter": 100_000}


def test_ols_agrees_with_statsmodels():
    data = window(small_panel(industries=0))
    z, r, _ = dense(data.train)
    assert_allclose(OLS().fit(data).regression.coefficients, sm.OLS(r, z).fit().params, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (Lasso(l1=4e-4, macro_penalty=1), lambda n: linear_model.Lasso(2e-4, **TIGHT)),
        (Ridge(l2=0.05, macro_penalty=1), lambda n: linear_model.Ridge(0.05 * n)),
        (
            ElasticNet(l1=4e-4, l2=0.05, macro_penalty=1),
            lambda n: linear_model.ElasticNet(0.0502, l1_ratio=2e-4 / 0.0502, **TIGHT),
        ),
    ],
)
def test_penalised_coefficients_agree_with_scikit_learn(model, peer):
    data = window(small_panel(interactions=True))
    z, r, _ = dense(data.train)
    fitted = peer(len(r)).fit(z[:, 1:], r)
    expected = [fitted.intercept_, *fitted.coef_]
    assert_allclose(model.fit(data).regression.coefficients, expected, atol=1e-7)


def test_the_penalty_with_the_least_validation_error_is_chosen():
    data = window(small_panel(assets=200), train=36, validation=20)
    (z, r, _), (held_z, held_r, _) = dense(data.train), dense(data.validation)
    grid = (1e-2, 3e-3, 1e-3, 1e-4)
    peers = [linear_model.Lasso(l1 / 2, **TIGHT).fit(z[:, 1:], r) for l1 in grid]
    losses = [np.mean((held_r - peer.predict(held_z[:, 1:])) ** 2) for peer in peers]
    model = Lasso(l1=grid, macro_penalty=1)
    fit = model.fit(data)
    assert fit.summary()["l1"] == grid[np.argmin(losses)]
    assert model.validation_loss(fit, data.validation) == pytest.approx(min(losses))


def test_the_macro_penalty_is_a_lasso_on_smaller_macro_series():
    panel = small_panel()
    data, smaller = (
        window(p, validation=12) for p in (panel, replace(panel, macro=panel.macro / 4))
    )
    ours, plain = Lasso(macro_penalty=4).fit(data), Lasso(macro_penalty=1).fit(smaller)
    assert_allclose(
        ours.predict(data.validation.month(0)), plain.predict(smaller.validation.month(0))
    )
    fits = [Lasso(macro_penalty=weight).fit(data) for weight in (1, 10, 100, (1, 10, 100))]
    losses = [Lasso().validation_loss(fit, data.validation) for fit in fits]
    assert losses[-1] == pytest.approx(min(losses[:-1]))


def test_collinear_constant_and_huge_columns_change_no_ols_forecast():
    panel = small_panel()
    extra = [panel.x[:, 0], np.full(panel.n_rows, 0.3), np.zeros(panel.n_rows)]
    x = np.column_stack([panel.x * [1, 2.0**30, 1, 2.0**-30, 1], *extra]).astype(np.float32)
    messy = replace(panel, x=x, names=(*panel.names, "copy", "constant", "empty"))
    z, r, _ = dense(panel.window(0, 40))
    expected = dense(panel.month(50))[0] @ np.linalg.lstsq(z, r)[0]
    known = ~np.isnan(panel.month(50).target)
    assert_allclose(OLS().fit(window(messy)).predict(messy.month(50))[known], expected, atol=1e-10)


def test_lewellen_takes_the_listed_characteristics_that_the_data_has():
    panel = small_panel()
    fit = Lewellen().fit(window(panel))
    assert fit.summary()["predictors"] == "market_cap bm mom12m"
    z, r, _ = dense(panel.window(0, 40))
    assert_allclose(fit.regression.coefficients, sm.OLS(r, z[:, :4]).fit().params, atol=1e-12)
    with pytest.raises(ConfigError, match=r"model\.predictors names nope"):
        Lewellen(predictors=["BM", "nope"]).fit(window(panel))


def test_a_bootstrap_refit_equals_a_fit_on_the_resampled_rows():
    data, model = window(small_panel()), Lasso(l1=3e-4, macro_penalty=10)
    months = np.sort(np.random.default_rng(0).integers(40, size=40))
    quick = model.refit(model.fit(data), data, months)
    plain = model.fit(replace(data, train=data.train.resample(months)))
    assert_allclose(quick.regression.coefficients, plain.regression.coefficients, atol=1e-9)
