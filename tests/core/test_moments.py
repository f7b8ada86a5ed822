import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from premia.api import Moments, predictor_names, predictors
from premia.core.design import project
from tests.panels import dense, small_panel


@pytest.mark.parametrize("interactions", [False, True])
def test_moments_and_products_agree_with_the_dense_rows(interactions):
    panel = small_panel(interactions=interactions).window(10, 30)
    z, r, month = dense(panel)
    rng, moments = np.random.default_rng(0), Moments.of(panel)
    beta, weights = rng.normal(size=z.shape[1]), rng.integers(3, size=20).astype(float)
    rows = np.column_stack([z, r])
    assert len(predictor_names(panel)) == z.shape[1] - 1
    assert_allclose(predictors(panel)[~np.isnan(panel.target)], z[:, 1:], atol=1e-6)
    assert_allclose(moments.total(weights), (rows.T * weights[month]) @ rows, atol=1e-9)
    scores = [(r - z @ beta)[month == t] @ z[month == t] for t in range(20)]
    assert_allclose(moments.scores(beta), scores, atol=1e-9)
    known = ~np.isnan(panel.month(3).target)
    assert_allclose(project(panel.month(3), beta)[known], z[month == 3] @ beta)


def test_windows_are_views_and_each_month_is_touched_once():
    panel, seen = small_panel(), []

    def count(month):
        seen.append(month.months[0])
        return np.array(month.n_rows)

    assert np.shares_memory(panel.window(5, 9).x, panel.x)
    panel.window(0, 10).monthly(count)
    assert_array_equal(panel.window(5, 15).monthly(count), np.diff(panel.offsets)[5:15])
    assert seen == list(panel.months[:15])


def test_a_resample_repeats_whole_months():
    panel = small_panel().window(0, 20)
    months = np.array([3, 3, 7, 19])
    repeats = np.bincount(months, minlength=20).astype(float)
    assert_allclose(Moments.of(panel.resample(months)).total(), Moments.of(panel).total(repeats))
