"""Eigendecompositions of symmetric matrices, without the directions that are only noise.

Where noise begins depends on the matrix's units and precision, so each caller names its own bound.
"""

import numpy as np

from premia.core.arrays import Floats


def eigenpairs(matrix: Floats, *, above: float = 0.0, share: float = 0.0) -> tuple[Floats, Floats]:
    """The eigenvalues that exceed both `above` and `share` of the largest, and their vectors.

    The values rise, and each has a column of the vectors.
    """
    values, vectors = np.linalg.eigh(matrix)
    kept = values > max(above, share * values.max(initial=0))
    return values[kept], vectors[:, kept]


def symmetric_inverse_root(gram: Floats, above: float) -> Floats:
    """It whitens with the least change (Lowdin), and is zero in the directions left out."""
    values, vectors = eigenpairs(gram, above=above)
    return vectors / np.sqrt(values) @ vectors.T


def root_less_noise(covariance: Floats, noise: float) -> Floats:
    """A square root of the positive part of `covariance` - `noise` I."""
    values, vectors = eigenpairs(covariance, above=noise)
    root: Floats = vectors * np.sqrt(values - noise)
    return root
