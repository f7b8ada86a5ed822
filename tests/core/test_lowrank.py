import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from premia.api import FitError, LowRank, percentile
from premia.core.lowrank import square_root


@given(st.integers(0, 999), st.integers(1, 12), st.integers(0, 15))
def test_every_operation_agrees_with_the_dense_matrix(seed, n, k):
    rng = np.random.default_rng(seed)
    low = LowRank(rng.normal(size=(n, k)), rng.uniform(0.1, 2, n))
    matrix, v = low.loadings @ low.loadings.T + np.diag(low.diagonal), rng.normal(size=n)
    centring = np.eye(n) - 1 / n
    assert_allclose(low.dense(), matrix)
    assert_allclose(low.variance(), np.diag(matrix))
    assert_allclose(low.centred_variance(), np.diag(centring @ matrix @ centring), atol=1e-12)
    assert_allclose(low.quad(v), v @ matrix @ v)
    assert_allclose(low.solve(v), np.linalg.solve(matrix, v), atol=1e-10)
    assert_allclose(low.logdet(), np.linalg.slogdet(matrix)[1], atol=1e-10)
    assert_allclose((low + low.scaled(2)).quad(v), 3 * v @ matrix @ v)


def test_draws_give_their_second_moment_about_the_forecast():
    low = LowRank.from_draws(np.array([[1.0, 3.0], [0.0, 0.0]]), centre=np.array([0.0, 1.0]))
    assert_allclose(low.variance(), [5, 1])
    with pytest.raises(FitError, match="cannot be inverted"):
        low.solve(np.ones(2))


def test_a_square_root_keeps_columns_of_very_different_units():
    x = np.random.default_rng(0).normal(size=(50, 3)) * [1e-9, 1, 1e9]
    root = square_root(x.T @ x)
    assert_allclose(root @ root.T, x.T @ x, rtol=1e-9)


@given(st.lists(st.sampled_from([-1.5, 0.0, 0.25, 2.0, 7.0, np.nan]), min_size=1))
def test_percentiles_are_average_ranks(values):
    values = np.array(values)
    expected = (rankdata(values, nan_policy="omit") - 0.5) / max((~np.isnan(values)).sum(), 1)
    assert_allclose(percentile(values), expected)
