import numpy as np
import pytest

from premia.core.design import predictor_names
from premia.data.allena_sim import AllenaSim


def load(model, seed=0):
    return AllenaSim.numbered(model, characteristics=4, months=400).load(seed)


def test_characteristics_are_persistent_ranks():
    c = load(1).x.reshape(400, 200, 4)
    assert np.allclose(np.sort(c[7, :, 2]), 2 * np.arange(1, 201) / 201 - 1)
    assert 0.88 < np.corrcoef(c[1:].ravel(), c[:-1].ravel())[0, 1] < 1


def test_the_predictors_are_those_of_equation_49():
    assert predictor_names(load(1))[3:6] == ["c4", "x", "c1 x x"]


@pytest.mark.parametrize(
    ("model", "mean", "variance"),
    [(1, 0, 3 * 0.02**2 / 3), (3, 0.04 / 3, 0.04**2 * 4 / 45 + 0.03**2 / 9 + 0.012**2)],
)
def test_the_premium_has_the_moments_of_uniform_characteristics(model, mean, variance):
    truth = load(model).truth
    assert truth.mean() == pytest.approx(mean, abs=5e-4)
    assert truth.var() == pytest.approx(variance, rel=0.08)


@pytest.mark.parametrize(("model", "factor_variance"), [(1, 0), (2, 0.05**2), (4, 0.05**2)])
def test_only_models_2_and_4_have_factors(model, factor_variance):
    panel = load(model)
    noise = panel.target - panel.truth
    slopes = [np.linalg.lstsq(m.x[:, :3], m.target - m.truth)[0] for m in panel.each_month()]
    assert np.var(slopes) == pytest.approx(factor_variance + 3 * 0.05**2 / 200, rel=0.15)
    assert noise.var() == pytest.approx(0.05**2 + factor_variance, rel=0.08)


def test_ret_is_the_last_months_target():
    panel = load(2)
    assert np.array_equal(panel.month(5).ret, panel.month(4).target)
    assert np.isnan(panel.month(0).ret).all()
