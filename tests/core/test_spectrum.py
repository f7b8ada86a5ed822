import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

from premia.core.spectrum import eigenpairs, root_less_noise, symmetric_inverse_root

TURN = ortho_group.rvs(4, random_state=0)


def with_values(*values):
    return TURN * values @ TURN.T


MATRIX = with_values(0, 1e-6, 4, 100)


def test_the_stricter_bound_decides_what_is_kept():
    assert_allclose(eigenpairs(MATRIX, share=1e-9)[0], [1e-6, 4, 100], rtol=1e-6)
    assert_allclose(eigenpairs(MATRIX, above=1, share=1e-9)[0], [4, 100])
    assert_allclose(eigenpairs(MATRIX, above=1, share=0.1)[0], [100])
    assert eigenpairs(np.zeros((3, 3)))[1].shape == (3, 0)


def test_roots_act_on_each_eigenvalue():
    whiten = symmetric_inverse_root(MATRIX, above=1e-4)
    assert_allclose(whiten, with_values(0, 0, 0.5, 0.1), atol=1e-12)
    root = root_less_noise(MATRIX, noise=1)
    assert_allclose(root @ root.T, with_values(0, 0, 3, 99), atol=1e-10)
