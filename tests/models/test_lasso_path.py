import numpy as np
import pytest

from premia.models.lasso_path import lasso_path

L1S = np.geomspace(1e-1, 1e-7, 7)


def problem(seed, rows, width):
    """Correlated columns in any units, with a copy, an empty column and a full set of dummies."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, width)) + rng.uniform(0, 10) * rng.standard_normal((rows, 1))
    x *= 10 ** rng.uniform(-2, 2, width)
    dummies = np.eye(6)[rng.integers(6, size=rows)]
    x = np.column_stack([x, x[:, 0], -2 * x[:, 1], np.zeros(rows), dummies])
    x -= x.mean(0)
    y = rng.standard_normal(rows) + dummies @ rng.standard_normal(6) + x[:, 0] / x[:, 0].std()
    return x.T @ x / rows, x.T @ y / rows


@pytest.mark.parametrize(("rows", "width"), [(500, 30), (60, 40), (20, 60), (3, 5)])
def test_every_solution_meets_the_optimality_conditions(rows, width):
    for seed in range(10):
        gram, cross = problem(seed, rows, width)
        slack = 1e-7 * np.sqrt(np.diag(gram))
        for l1, slopes in zip(L1S, lasso_path(gram, cross, L1S), strict=True):
            pull, active = cross - gram @ slopes, slopes != 0
            assert (np.abs(pull) <= l1 / 2 + slack).all()
            assert (np.abs(pull - np.sign(slopes) * l1 / 2) <= slack)[active].all()


def test_orthogonal_columns_are_soft_thresholded():
    (slopes,) = lasso_path(np.diag([1.0, 4.0, 2.0]), np.array([0.5, -1.0, 0.05]), [0.2])
    np.testing.assert_allclose(slopes, [0.4, -0.225, 0])
