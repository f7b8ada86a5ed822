"""Solves the program through its dual, whose size is the number of factors, not of assets.

Put prices on the factor exposures and on the net position, and the assets decouple: each best
weight has a closed form. The dual is then concave and piecewise quadratic, so Newton's method
with an exact line search ends after a few steps. The leverage limit is one more price, a
charge on |w|, found by bracketing.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq

from premia.core.arrays import Floats, Mask
from premia.core.errors import FitError
from premia.strategies.program import Program

_TOLERANCE = 1e-10
_MOST_STEPS = 200


def solve(program: Program) -> Floats:
    dual = _Dual(program)
    weights = dual.maximise(0.0)
    if program.leverage is None or np.abs(weights).sum() <= program.leverage * (1 + 1e-8):
        return weights
    limit = program.leverage

    def excess(charge: float) -> float:
        share = float(np.abs(dual.maximise(charge)).sum()) / limit - 1
        return share if abs(share) > 1e-8 else 0.0

    low, high = 0.0, float(np.abs(weights * program.covariance.diagonal).mean())
    for _ in range(_MOST_STEPS):
        if excess(high) <= 0:
            charge, outcome = brentq(excess, low, high, xtol=1e-300, full_output=True, disp=False)
            if outcome.converged:
                return dual.maximise(charge)
            break
        low, high = high, 4 * high
    raise _unconverged()


class _Dual:
    """Keeps its prices and Hessian from one charge to the next, as a warm start."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.diagonal = program.covariance.diagonal.astype(np.float64)
        self.below, self.above = np.minimum(program.held, 0), np.maximum(program.held, 0)
        self.columns = program.covariance.loadings.astype(np.float64)
        self.curvature = np.ones(self.columns.shape[1])
        self.required = np.zeros(self.columns.shape[1])
        if program.net is not None:
            unit = np.sqrt(self.diagonal.mean())  # gives the net position a loading's units
            self.columns = np.column_stack([self.columns, np.full(len(self.diagonal), unit)])
            self.curvature = np.append(self.curvature, 0.0)
            self.required = np.append(self.required, unit * program.net)
        self.prices = np.zeros(len(self.curvature))
        self.hessian = np.diag(self.curvature + 1e-9)  # invertible even if no weight is free
        self.free: Mask = np.zeros(len(self.diagonal), bool)
        size = (program.mean**2 / self.diagonal + self.diagonal * program.held**2).sum()
        self.tolerance = _TOLERANCE * np.sqrt(size + self.required @ self.required)

    def maximise(self, charge: float) -> Floats:
        """The best weights, under an extra `charge` on each unit of |w|."""
        for _ in range(_MOST_STEPS):
            alpha = self.program.mean - self.columns @ self.prices
            weights, free = self._respond(alpha, charge)
            gradient = weights @ self.columns - self.curvature * self.prices - self.required
            if np.linalg.norm(gradient) <= self.tolerance:
                return weights
            self._update_hessian(free)
            step = cho_solve(cho_factor(self.hessian, check_finite=False), gradient)
            self.prices += step * self._length(step, alpha, charge)
        raise _unconverged()

    def _respond(self, alpha: Floats, charge: float) -> tuple[Floats, Mask]:
        """Each asset's best weight, and whether it is free: off every kink and bound."""
        program, holding = self.program, self.program.holding + charge
        left = (alpha + holding + program.trading) / self.diagonal
        right = (alpha - holding - program.trading) / self.diagonal
        between = (alpha + np.sign(program.held) * (program.trading - holding)) / self.diagonal
        weights = between.clip(self.below, self.above).clip(right, left)
        weights = weights.clip(program.lower, program.upper)
        return weights, (weights == left) | (weights == between) | (weights == right)

    def _update_hessian(self, free: Mask) -> None:
        """Only the assets that were freed or pinned since the last step change it."""
        for sign, changed in ((1, free & ~self.free), (-1, self.free & ~free)):
            rows = self.columns[changed]
            rows /= np.sqrt(self.diagonal[changed, None])
            self.hessian += sign * (rows.T @ rows)
        self.free = free

    def _length(self, step: Floats, alpha: Floats, charge: float) -> float:
        """The share of `step`, at most all of it, that raises the dual most."""
        shift = self.columns @ step

        def slope(length: float) -> float:
            weights, _ = self._respond(alpha - length * shift, charge)
            wanted = self.curvature * (self.prices + length * step) + self.required
            return float(weights @ shift - wanted @ step)

        if slope(1.0) >= 0 or slope(0.0) <= 0:
            return 1.0
        return float(brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=1e-6, disp=False))


def _unconverged() -> FitError:
    return FitError(
        "The portfolio optimiser did not converge. Loosen the strategy's limits, "
        "or set its solver=cvxpy."
    )
