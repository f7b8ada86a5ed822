from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

from premia.api import run
from premia.models.linear import OLS, Lasso, Ridge
from premia.residuals.iid import IID
from premia.uncertainty.bootstrap import Bootstrap
from premia.uncertainty.clustered import Clustered, sandwich
from premia.uncertainty.overlap import Overlap
from tests.panels import SHORT, SMALL, dense, small_panel, window


def test_the_jackknife_equals_refitting_without_each_month():
    panel = small_panel()  # a full set of industries: collinear
    z, r, month = dense(panel.window(0, 40))
    fitted, new = IID().fit(OLS(), window(panel)), panel.month(45)
    rows = dense(replace(new, target=np.zeros(new.n_rows)))[0]
    refits = [rows @ np.linalg.lstsq(z[month != t], r[month != t])[0] for t in range(40)]
    shifts = np.array(refits) - fitted.fit.predict(new)
    errors = Clustered().estimate(fitted)
    covariance, weights = errors.covariance(new), np.linspace(-1, 1, new.n_rows)
    assert errors.dof == 39
    assert_allclose(covariance.variance(), 39 / 40 * (shifts**2).sum(0), rtol=1e-6)
    assert covariance.quad(weights) == pytest.approx(39 / 40 * ((shifts @ weights) ** 2).sum())


def test_the_jackknife_survives_a_column_that_one_month_decides():
    panel = small_panel()
    lone = np.where(panel.month_of_row == 5, panel.x[:, 0], 0)
    panel = replace(panel, x=np.column_stack([panel.x, lone]), names=(*panel.names, "lone"))
    errors = Clustered().estimate(IID().fit(OLS(), window(panel)))
    assert 0 < errors.covariance(panel.month(45)).variance().max() < 0.1**2


@pytest.mark.parametrize(
    "model", [Ridge(l2=1e-12, macro_penalty=1), Lasso(l1=1e-12, macro_penalty=1)]
)
def test_without_shrinkage_the_sandwich_is_that_of_statsmodels(model):
    data = window(small_panel(industries=0))
    z, r, month = dense(data.train)
    options = {"groups": month, "use_correction": False}
    expected = sm.OLS(r, z).fit(cov_type="cluster", cov_kwds=options).cov_params()
    assert_allclose(
        sandwich(model.fit(data).regression, Overlap(1, 40)), expected, rtol=1e-4, atol=1e-12
    )


def test_the_bootstrap_is_close_to_the_jackknife():
    panel = small_panel(months=150, macro=0)
    fitted = IID().fit(OLS(), window(panel, 140))
    drawn, exact = (
        method.estimate(fitted).covariance(panel.month(145)).variance() ** 0.5
        for method in (Bootstrap(draws=400), Clustered())
    )
    assert_allclose(drawn, exact, rtol=0.15)


def test_the_uncertainty_method_never_changes_a_forecast():
    methods = ("none", "sieve", "clustered", "gibbs", {"name": "bootstrap", "draws": 3})
    runs = [run(SMALL, split=SHORT, uncertainty=method).forecasts for method in methods]
    for other in runs[1:]:
        assert_array_equal(other["forecast"], runs[0]["forecast"])
        assert (other["se"] > 0).all()


@pytest.mark.parametrize(("model", "residual"), [("ols", "iid"), ("lasso", "factor")])
def test_clustered_intervals_hold_the_simulated_truth(model, residual):
    data = SMALL | {"nonlinear": 0, "months": 100, "macro": 0}
    keys = {"model": model, "residual": residual, "strategy": "hl", "uncertainty": "clustered"}
    split = SHORT | {"train": 84}
    rows = [run(data, split=split, seed=seed, **keys).forecasts for seed in range(40)]
    z = np.concatenate([(f["forecast"] - f["truth"]) / f["se"] for f in rows])
    assert 0.88 < np.mean(np.abs(z) < 1.99) < 0.995
