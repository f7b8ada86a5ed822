from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia.api import ConfigError, build
from premia.models.linear import OLS
from premia.residuals.factor import FactorResiduals
from tests.panels import dense, small_panel, window


def market_shock(train):
    m = np.column_stack([np.ones(train.n_months), train.macro])
    market = train.factors[:, train.factor_names.index("mkt")]
    return m, market - m @ np.linalg.lstsq(m, market)[0]


def test_a_linear_model_fits_slopes_and_loadings_jointly_and_owns_up_to_the_hidden_error():
    panel = small_panel(industries=0)
    data, new = window(panel), panel.month(45)
    (z, r, month), (m, shock) = dense(data.train), market_shock(data.train)
    expected = np.linalg.lstsq(np.hstack([z, z[:, :4] * shock[month, None]]), r)[0]
    fitted = FactorResiduals().fit(OLS(), data)
    assert_allclose(fitted.fit.regression.coefficients, expected, atol=1e-10)

    loadings, now = expected[-4] + new.x[:, :3] @ expected[-3:], np.r_[1, new.macro[0]]
    factor_error = shock @ shock / (40 - 3) * now @ np.linalg.solve(m.T @ m, now)
    assert_allclose(fitted.hidden_error(new).variance(), loadings**2 * factor_error)


def test_any_other_model_is_refitted_on_targets_without_the_factor():
    data = window(small_panel(assets=200), validation=12)
    fitted = FactorResiduals().fit(build("model", "sklearn"), data)
    shock = market_shock(data.train)[1][data.train.month_of_row]
    known = ~np.isnan(data.train.target)
    before, after = (
        np.corrcoef(w.train.target[known], shock[known])[0, 1] for w in (data, fitted.window)
    )
    assert before > 0.2
    assert abs(after) < 0.01
    assert fitted.window.validation is data.validation


def test_a_true_macro_slope_survives():
    panel = small_panel(months=300, macro=1, industries=0)
    rng = np.random.default_rng(0)
    market = 0.05 * panel.macro[:, 0] + rng.normal(0, 0.04, 300)
    target = market[panel.month_of_row] + rng.normal(0, 0.05, panel.n_rows)
    panel = replace(panel, target=target, factors=panel.factors[:, :0], factor_names=())
    coefficients = FactorResiduals().fit(OLS(), window(panel, 290)).fit.regression.coefficients
    assert coefficients[6] == pytest.approx(0.05, abs=0.01)


def test_several_factors_and_unknown_ones():
    train = window(small_panel()).train
    assert FactorResiduals(factors=["MKT", "smb"]).shocks(train).values.shape == (40, 2)
    assert FactorResiduals(factors="slopes", loadings="bm").shocks(train).values.shape == (40, 2)
    with pytest.raises(ConfigError, match="names rmw, but the data offers: mkt, smb"):
        FactorResiduals(factors="rmw").shocks(train)
