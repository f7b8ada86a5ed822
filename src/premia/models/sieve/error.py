"""The premium's covariance about the sieve's forecast, as a few directions and a remainder."""

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.partialled import inverse_root
from premia.models.sieve.shrinkage import Posterior
from premia.models.sieve.terms import Block

_RANK = 96
# No list of terms is complete. What it cannot express is taken to be in proportion to the part of
# the premium that is not linear, as the terms of a step or a kink fall off slowly.
_BEYOND = 0.35  # of that part's mean square
_EVEN = 0.5  # the share of it that all assets bear alike; the rest goes where the terms are large
_ALONG = 0.3  # of that part itself: what was missed tends to sharpen what was found


def error_parts(fitted: Posterior, gram: Floats, blocks: Ints) -> tuple[Floats, Floats]:
    """`SieveFit.root` and `SieveFit.rest`, given the terms' second moments `gram`."""
    covariance, sizes = fitted.covariance.astype(np.float64), np.diag(gram)
    # The root is exact for the forecast's own portfolio and those of the most doubtful terms. A
    # term that has not varied yet may do so later, so it keeps a little weight.
    weights, variances = gram + np.diag(0.01 * (sizes == 0)), np.diag(covariance)
    doubt = np.where(blocks < Block.LINEAR, np.inf, variances * np.diag(weights))
    doubtful = np.argsort(-doubt, kind="stable")[: _RANK - 1]
    portfolios = np.column_stack([gram @ fitted.mean, weights[:, doubtful]])
    responses = covariance @ portfolios
    kept = responses @ inverse_root(portfolios.T @ responses)
    dropped = covariance - kept @ kept.T

    def spread(variance: float, shape: Floats) -> Floats:
        return shape * variance / max(float(shape @ sizes), 1e-300)

    nonlinear = blocks >= Block.CURVE
    found = fitted.mean * nonlinear
    moment = covariance * np.outer(nonlinear, nonlinear) + np.outer(found, found)
    beyond = _BEYOND * float((moment * gram).sum())
    rest = spread(max(float((dropped * gram).sum()), 0), np.diag(dropped).clip(0))
    rest += spread((1 - _EVEN) * beyond, np.diag(moment))
    rest[blocks == Block.INTERCEPT] += _EVEN * beyond
    return np.column_stack([kept, _ALONG * found]).astype(np.float32), rest.astype(np.float32)
