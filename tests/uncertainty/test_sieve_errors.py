from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia.api import Fitted, build, run
from premia.models.sieve import posterior
from premia.studies.planted import plant, steps
from premia.uncertainty.sieve import errors_against
from tests.panels import SHORT, SMALL, small_panel, window


def covered(miss, variance):
    return np.mean(miss**2 < 1.98**2 * variance)


def test_they_count_what_a_linear_model_leaves_out_where_clustered_errors_do_not():
    noise, ols, shares = small_panel(assets=300, months=97, macro=0), build("model", "ols"), []
    for seed in range(8):
        panel = plant(noise, steps, 0.015, np.random.default_rng(seed))
        data, month = window(panel, 96), panel.month(96)
        fitted = Fitted(ols, ols.fit(data), data)
        miss = fitted.fit.predict(month) - month.truth
        methods = (build("uncertainty", name).estimate(fitted) for name in ("auto", "clustered"))
        variances = (errors.covariance(month).centred_variance() for errors in methods)
        shares.append([covered(miss - miss.mean(), variance) for variance in variances])
    default, clustered = np.mean(shares, axis=0)
    assert 0.9 < default < 0.995 and clustered < 0.75


def test_a_portfolios_error_is_its_gap_to_the_posterior_and_the_posteriors_own():
    panel = small_panel()
    data, month = window(panel), panel.month(45)
    reference, fit = posterior(data.train), build("model", "ols").fit(data)
    weights = np.random.default_rng(0).normal(size=month.n_rows)
    gap = weights @ (fit.predict(month) - reference.predict(month))
    error = errors_against(reference, fit).covariance(month)
    assert error.quad(weights) == pytest.approx(gap**2 + reference.error(month).quad(weights))


def test_factor_residuals_change_the_gap_alone():
    """The posterior keeps the factor's sampling error, so it must not be added again."""
    keys = {"split": SHORT, "strategy": "hl", "uncertainty": {"name": "sieve", "drift": False}}
    own = run(SMALL, model="sieve", **keys).forecasts
    for model in ("ols", "sieve"):
        other = run(SMALL, model=model, residual="factor", **keys).forecasts
        gap = other["forecast"] - own["forecast"]
        assert gap.abs().max() > 1e-4
        assert_allclose(other["se"], np.hypot(own["se"], gap), rtol=1e-4)


def test_external_forecasts_without_errors_get_those_of_the_run_that_made_them(tmp_path):
    original, path = run(SMALL, split=SHORT, strategy="hl"), tmp_path / "theirs.csv"
    original.forecasts.drop(columns="se").to_csv(path)
    results = run(SMALL, split=SHORT, strategy="hl", model={"name": "external", "path": path})
    assert_allclose(results.forecasts["se"], original.forecasts["se"], rtol=1e-4)


@pytest.mark.parametrize("method", ["sieve", "clustered", {"name": "bootstrap", "draws": 200}])
def test_overlapping_targets_are_worth_no_more_than_the_months_in_them(method):
    """Six-month means estimate the market's premium as well as single months do, and no better."""
    assets, months, horizon = 10, 1200, 6
    panel = small_panel(assets=assets, months=months, characteristics=1, industries=0, macro=0)
    market = np.random.default_rng(0).normal(0, 0.05, months + horizon - 1)
    means = np.convolve(market, np.full(horizon, 1 / horizon), "valid")
    data = window(replace(panel, target=means[panel.month_of_row], horizon=horizon), months - 1)
    ols, month = build("model", "ols"), panel.month(months - 1)
    errors = build("uncertainty", method).estimate(Fitted(ols, ols.fit(data), data))
    se = errors.covariance(month).quad(np.full(month.n_rows, 1 / month.n_rows)) ** 0.5
    assert se == pytest.approx(0.05 / months**0.5, rel=0.2)
    assert errors.dof <= months / horizon
