"""The premium's covariance about the sieve's forecast, as a few directions and a remainder."""

import numpy as np

from premia.core.arrays import Floats
from premia.core.partialled import inverse_root
from premia.models.sieve.selection import Selection
from premia.models.sieve.shrinkage import ShrunkSlopes
from premia.models.sieve.terms import Block

_RANK = 96
# No list of terms is complete, and those of a step or a kink fall off slowly. So what the list
# cannot express is put in proportion to the curved part of the premium, which it can. These
# shares were chosen on the development shapes and markets (docs/errors.md).
_BEYOND_LOW = 0.28  # of the mean square of the curves and plain pairs
_BEYOND_HIGH = 0.7  # of that of the higher terms
_EVEN = 0.5  # of which all assets bear this much alike; the rest goes where the terms are large
_ALONG = 0.3  # of the curved part itself: what was missed tends to sharpen what was found
_UNTIMED = 0.6  # of a slope's variance that macro series explain: it moves by so much besides


def error_parts(fitted: ShrunkSlopes, gram: Floats, selection: Selection) -> tuple[Floats, Floats]:
    """`SieveFit.root` and `SieveFit.rest`, given the terms' second moments `gram`."""
    blocks, sizes = selection.blocks, np.diag(gram)
    covariance = fitted.covariance.astype(np.float64)
    premiums = (covariance + np.outer(fitted.mean, fitted.mean)) * gram
    squares = np.diag(covariance) + fitted.mean**2

    timed, linear = blocks >= Block.TIMING, np.flatnonzero(blocks == Block.LINEAR)
    ranks = selection.terms.array[0, timed, 0]
    timing = np.bincount(ranks, (fitted.mean**2 * sizes)[timed], len(linear))
    covariance[linear, linear] += _UNTIMED * timing
    kept = _leading_root(covariance, gram, fitted.mean, selection)
    dropped = covariance - kept @ kept.T

    def spread(variance: float, shape: Floats) -> Floats:
        return shape * max(variance, 0) / max(float(shape @ sizes), 1e-300)

    curved = (blocks >= Block.CURVE) & ~timed
    low = np.isin(blocks, (Block.CURVE, Block.PAIR))
    shares = curved * np.where(low, _BEYOND_LOW, _BEYOND_HIGH)
    beyond = float(shares**0.5 @ premiums @ shares**0.5)
    rest = spread(float((dropped * gram).sum()), np.diag(dropped).clip(0))
    rest += spread((1 - _EVEN) * beyond, squares * shares)
    rest[blocks == Block.INTERCEPT] += _EVEN * max(beyond, 0)
    root = np.column_stack([kept, _ALONG * fitted.mean * curved])
    return root.astype(np.float32), rest.astype(np.float32)


def _leading_root(covariance: Floats, gram: Floats, mean: Floats, selection: Selection) -> Floats:
    """Nystrom's root: exact for the forecast's own portfolio and the most doubtful terms'."""
    weights = gram + np.diag(0.01 * (np.diag(gram) == 0))  # a term may begin to vary later
    doubt = np.where(selection.level, np.inf, np.diag(covariance) * np.diag(weights))
    doubtful = np.argsort(-doubt, kind="stable")[: _RANK - 1]
    portfolios = np.column_stack([gram @ mean, weights[:, doubtful]])
    responses = covariance @ portfolios
    return np.asarray(responses @ inverse_root(portfolios.T @ responses))
