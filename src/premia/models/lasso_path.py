"""The lasso's exact minimisers from a Gram matrix, by an active-set method.

Given the signs of the slopes, the problem is a linear system. So the search is over signs alone,
and from the last penalty's signs it takes a few systems.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import FitError

_RIDGE = 1e-11  # of the diagonal: it decides between columns that are exactly collinear
_TOLERANCE = 1e-9  # of the largest pull, at slopes of zero
_ROUNDS = 1_000


def lasso_path(gram: Floats, cross: Floats, l1s: Sequence[float]) -> Iterator[Floats]:
    """The minimiser of b'Gb - 2 cross'b + l1 |b|_1, for each of the falling, positive `l1s`."""
    unit = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), np.inf))
    gram, cross = gram / np.outer(unit, unit) + _RIDGE * np.eye(len(unit)), cross / unit
    slopes: Floats = np.zeros(len(cross))
    for l1 in l1s:
        thresholds, signs = l1 / 2 / unit, np.sign(slopes)
        for _ in range(_ROUNDS):
            slopes = _descend(gram, cross - thresholds * signs, slopes, signs)
            pull = cross - gram @ slopes
            excess = np.where(slopes == 0, np.abs(pull) - thresholds, 0)
            if excess.max(initial=0) <= _TOLERANCE * np.abs(cross).max(initial=0):
                break
            signs = np.where(excess > 0, np.sign(pull), np.sign(slopes))
        else:
            raise FitError(
                f"The lasso did not converge at l1={l1:g}. Raise model.l1, add an L2 penalty "
                "(model=elastic_net), or put the predictors on one scale (features=rank)."
            )
        yield slopes / unit


def _descend(gram: Floats, cross: Floats, slopes: Floats, signs: Floats) -> Floats:
    """Move towards the minimum with these signs; a slope that reaches zero on the way stays."""
    slopes, active = slopes.copy(), np.flatnonzero(signs)
    while True:
        own, values = gram[active].take(active, 1), slopes[active]
        target = np.linalg.solve(own, cross[active])
        crossing = target * signs[active] < 0
        if not crossing.any():
            slopes[active] = target
            return slopes
        # To stop them all at once spares many systems, but need not lower the loss.
        jump = np.where(crossing, 0, target) - values
        if jump @ (own @ (2 * values + jump) - 2 * cross[active]) >= 0:
            steps = values[crossing] / (values - target)[crossing]
            jump = steps.min() * (target - values)
            crossing[crossing] = steps == steps.min()
        slopes[active] = np.where(crossing, 0, values + jump)
        active = active[~crossing]
