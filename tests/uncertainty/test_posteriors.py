import sys
from unittest.mock import patch

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from premia.models.linear import OLS, ElasticNet, Lasso
from premia.residuals.factor import FactorResiduals
from premia.residuals.iid import IID
from premia.uncertainty.gibbs import Gibbs
from premia.uncertainty.posterior import Posterior
from premia.uncertainty.pymc import PyMC, import_arviz
from tests.panels import dense, small_panel, window


@pytest.mark.parametrize("model", [Lasso(l1=0.01), ElasticNet(l1=0.005, l2=0.2)])
def test_gibbs_agrees_with_quadrature_on_one_coefficient(model):
    data = window(small_panel(assets=12, characteristics=1, industries=0, macro=0), train=8)
    z, r, _ = dense(data.train)
    posterior = Posterior.of(model.fit(data).regression)
    x, y = z[:, 1] - z[:, 1].mean(), r - r.mean()
    beta, sigma = np.meshgrid(np.linspace(-0.15, 0.15, 1501), np.linspace(0.5, 2, 601) * y.std())
    squares = y @ y - 2 * beta * (x @ y) + beta**2 * (x @ x + posterior.lambda2)
    # n - 1 rows after the intercept; 1 / sigma for beta's prior, and again for sigma's own.
    log_density = -(len(y) + 1) * np.log(sigma) - squares / (2 * sigma**2)
    log_density -= posterior.lambda1 * np.abs(beta) / sigma
    density = np.exp(log_density - log_density.max())
    mean = np.average(beta, weights=density)
    spread = np.average((beta - mean) ** 2, weights=density) ** 0.5

    slopes, variances = Gibbs(draws=30_000).sample(posterior, np.random.default_rng(0))
    assert slopes.mean() == pytest.approx(mean, abs=0.03 * spread)
    assert slopes.std() == pytest.approx(spread, rel=0.025)
    assert variances.mean() == pytest.approx(np.average(sigma**2, weights=density), rel=0.004)


def test_without_a_penalty_gibbs_gives_the_classical_errors():
    panel = small_panel(industries=0)
    z, r, _ = dense(panel.window(0, 40))
    peer, new = sm.OLS(r, z).fit(), panel.month(45)
    expected = peer.get_prediction(dense(new)[0]).var_pred_mean
    variance = Gibbs().estimate(IID().fit(OLS(), window(panel))).covariance(new).variance()
    inflation = peer.df_resid / (peer.df_resid - 2)  # the variance of Student's t
    assert_allclose(variance[~np.isnan(new.target)], expected * inflation, rtol=1e-8)


def test_a_prior_on_the_loadings_scales_them_by_its_weight():
    fitted = FactorResiduals().fit(OLS(), window(small_panel(characteristics=3, macro=0)))
    regression = fitted.fit.regression
    slopes = regression.coefficients[regression.penalised]
    halved = Posterior.of(regression, loading_weight=0.5).problem.complete(slopes)
    assert_allclose(halved[-4:], regression.coefficients[-4:] / 2, atol=2e-3)


def test_gibbs_and_pymc_agree_within_monte_carlo_error():
    fitted = FactorResiduals().fit(
        ElasticNet(l1=2e-3, l2=0.03, macro_penalty=1), window(small_panel())
    )
    posterior = Posterior.of(fitted.fit.regression)
    gibbs, _ = Gibbs(draws=20_000).sample(posterior, np.random.default_rng(0))
    trace = PyMC(draws=1500).sample(posterior, seed=0)
    nuts = trace.posterior["beta"].to_numpy()
    ess = np.array([float(import_arviz().ess(nuts[:, :, j])) for j in range(nuts.shape[2])])
    assert (np.abs(nuts.mean((0, 1)) - gibbs.mean(0)) < 4 * gibbs.std(0) / ess**0.5).all()
    assert_allclose(nuts.std((0, 1)), gibbs.std(0), rtol=0.1)


def test_the_horseshoe_shrinks_noise_keeps_signal_and_reports_its_convergence(monkeypatch):
    panel = small_panel(assets=400, characteristics=12, industries=0, macro=0)
    panel.target[:] = 0.03 * panel.x[:, 0] + np.random.default_rng(0).normal(0, 0.1, panel.n_rows)
    fitted, method = IID().fit(OLS(), window(panel)), PyMC(prior="horseshoe", draws=200, tune=150)
    trace = method.sample(Posterior.of(fitted.fit.regression), seed=0)
    mean, ols = trace.posterior["beta"].to_numpy().mean((0, 1)), fitted.fit.regression.coefficients
    assert mean[0] == pytest.approx(ols[1], rel=0.05)
    assert np.abs(mean[1:]).sum() < 0.75 * np.abs(ols[2:]).sum()
    monkeypatch.setattr(PyMC, "sample", lambda *_: trace)  # spares a second run of the chains
    summary = method.estimate(fitted).summary
    assert summary["r_hat"] < 1.05
    assert summary["ess"] > 100


def test_losing_arvizs_race_for_its_daily_stamp_is_harmless(tmp_path, monkeypatch):
    (tmp_path / "arviz.py").write_text(
        "from pathlib import Path\n"
        "if not (stamp := Path(__file__).with_name('stamp')).exists():\n"
        "    stamp.touch()\n"
        "    raise FileNotFoundError\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with patch.dict(sys.modules):
        sys.modules.pop("arviz", None)
        assert import_arviz().stamp.exists()
