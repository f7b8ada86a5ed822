"""Solves the program through its dual, whose size is the number of factors, not of assets.

Put prices on the factor exposures and on the exposures that are fixed, and the assets decouple:
each best weight has a closed form. The limits on leverage and on trading are two more prices,
charges on |w| and on |w - held| that cannot be negative. The dual is then concave and piecewise
quadratic, so Newton's method with an exact line search ends after a few steps. A limit on
tracking error is met by raising the aversion to risk, found by bracketing.
"""

from functools import cache

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq

from premia.core.arrays import Floats, Mask
from premia.strategies.program.form import EXCESS_TRADING_CHARGE, Form

_TOLERANCE = 1e-10  # of the dual's gradient, relative to the problem's size
_RISK_TOLERANCE = 1e-8  # of the tracking error, relative to its limit
_MOST_STEPS = 200
_MOST_BRACKETS = 12
_RIDGE = 1e-9  # keeps the Hessian invertible where no weight is free, or two limits say the same


class _UnconvergedError(Exception):
    """The dual has no maximum if the limits conflict."""


def solve(form: Form) -> Floats | None:
    """The best weights; None if the method does not converge."""
    if (form.lower > form.upper).any():
        return None
    try:
        return _Dual(form).maximise() if form.risk_limit is None else _within_risk_limit(form)
    except (_UnconvergedError, np.linalg.LinAlgError):
        return None


def _within_risk_limit(form: Form) -> Floats:
    assert form.risk_limit is not None
    risk, benchmark, most = form.risk_limit
    last_prices = None

    @cache
    def best(aversion: float) -> Floats:
        nonlocal last_prices
        dual = _Dual(form.with_risk_priced(aversion), last_prices)
        weights, last_prices = dual.maximise(), dual.prices
        return weights

    def slack(aversion: float) -> float:
        """Nearly linear in the aversion, since risk falls as its inverse."""
        share = most / max(np.sqrt(risk.quad(best(aversion) - benchmark)), most / 1e6) - 1
        return float(share) if abs(share) > _RISK_TOLERANCE else 0.0

    if slack(0.0) >= 0:
        return best(0.0)
    low, high = 0.0, float(form.diagonal.mean() / risk.diagonal.mean())
    for _ in range(_MOST_BRACKETS):
        if slack(high) >= 0:
            aversion = brentq(slack, low, high, xtol=1e-300, disp=False)
            if slack(aversion) == 0:
                return best(aversion)
            break
        low, high = high, 4 * high
    raise _UnconvergedError


class _Dual:
    """The prices are those of the factors, of the fixed exposures, of leverage and of trading."""

    def __init__(self, form: Form, prices: Floats | None = None) -> None:
        self.form = form
        self.below, self.above = np.minimum(form.held, 0), np.maximum(form.held, 0)
        self.side = np.sign(form.held)
        self.unit = float(np.sqrt(form.diagonal.mean()))  # gives every limit a loading's units
        self.columns = np.hstack([form.loadings, self.unit * form.exposures])
        factors, linear = form.loadings.shape[1], self.columns.shape[1]
        self.curvature = (np.arange(linear + 2) < factors).astype(float)
        limits = np.array([form.leverage, form.traded])
        limited = np.isfinite(limits)
        self.required = (
            self.unit * np.r_[np.zeros(factors), form.required, np.where(limited, limits, 0)]
        )
        dearest = np.where(limited, [np.inf, EXCESS_TRADING_CHARGE / self.unit], 0)
        self.lowest = np.r_[np.full(linear, -np.inf), 0, 0]
        self.highest = np.r_[np.full(linear, np.inf), dearest]
        self.prices = np.zeros(linear + 2) if prices is None else prices
        self.hessian = np.diag(self.curvature + _RIDGE)
        self.free: Mask = np.zeros(len(form.mean), bool)
        size = (form.mean**2 / form.diagonal + form.diagonal * form.held**2).sum()
        self.tolerance = _TOLERANCE * np.sqrt(size + self.required @ self.required)

    def maximise(self) -> Floats:
        for _ in range(_MOST_STEPS):
            alpha = self.form.mean - self.columns @ self.prices[:-2]
            weights, free = self._respond(alpha, self.prices[-2:])
            used = np.concatenate([weights @ self.columns, self._sizes(weights)])
            gradient = used - self.curvature * self.prices - self.required
            movable = ~self._blocked(gradient)
            if np.linalg.norm(gradient[movable]) <= self.tolerance:
                return weights
            self._update_hessian(weights, free)
            step = self._step(gradient, movable)
            moved = self.prices + step * self._length(step, alpha, float(gradient @ step))
            self.prices = moved.clip(self.lowest, self.highest)
        raise _UnconvergedError

    def _respond(self, alpha: Floats, charges: Floats) -> tuple[Floats, Mask]:
        """Each asset's best weight, and whether it is free: off every kink and bound."""
        form = self.form
        holding = form.holding + self.unit * charges[0]
        trading = form.trading + self.unit * charges[1]
        left = (alpha + holding + trading) / form.diagonal
        right = (alpha - holding - trading) / form.diagonal
        between = (alpha + self.side * (trading - holding)) / form.diagonal
        weights = between.clip(self.below, self.above).clip(right, left)
        weights = weights.clip(form.lower, form.upper)
        return weights, (weights == left) | (weights == between) | (weights == right)

    def _sizes(self, weights: Floats) -> Floats:
        """Leverage and trading, which the two charges price."""
        leverage, traded = np.abs(weights).sum(), np.abs(weights - self.form.held).sum()
        return np.array([self.unit * leverage, self.unit * traded])

    def _blocked(self, direction: Floats) -> Mask:
        """The charges that stand at the end of their range, and would leave it."""
        at_floor, at_cap = self.prices <= self.lowest, self.prices >= self.highest
        blocked: Mask = (at_floor & (direction <= 0)) | (at_cap & (direction >= 0))
        return blocked

    def _update_hessian(self, weights: Floats, free: Mask) -> None:
        """Only the assets freed or pinned since the last step change the factors' part."""
        diagonal = self.form.diagonal
        for sign, changed in ((1, free & ~self.free), (-1, self.free & ~free)):
            rows = self.columns[changed] / np.sqrt(diagonal[changed, None])
            self.hessian[:-2, :-2] += sign * (rows.T @ rows)
        self.free = free
        signs = self.unit * np.sign([weights, weights - self.form.held]) * free
        self.hessian[-2:, :-2] = signs / diagonal @ self.columns
        self.hessian[:-2, -2:] = self.hessian[-2:, :-2].T
        self.hessian[-2:, -2:] = signs / diagonal @ signs.T + _RIDGE * np.eye(2)

    def _step(self, gradient: Floats, movable: Mask) -> Floats:
        """Newton's step, without the charges that it would push out of their range."""
        while True:
            step = np.zeros(len(gradient))
            factor = cho_factor(self.hessian[movable][:, movable], check_finite=False)
            step[movable] = cho_solve(factor, gradient[movable], check_finite=False)
            if not (blocked := movable & self._blocked(step)).any():
                return step
            movable = movable & ~blocked

    def _length(self, step: Floats, alpha: Floats, first_slope: float) -> float:
        """The share of `step`, at most all of it, that raises the dual most."""
        shift = self.columns @ step[:-2]
        wanted = (self.curvature * self.prices + self.required) @ step
        bend = (self.curvature * step) @ step

        @cache
        def slope(length: float) -> float:
            if length == 0:
                return first_slope
            charges = self.prices[-2:] + length * step[-2:]
            weights, _ = self._respond(alpha - length * shift, charges)
            used = weights @ shift + self._sizes(weights) @ step[-2:]
            return float(used - wanted - length * bend)

        moving = step != 0
        room = (np.where(step > 0, self.highest, self.lowest) - self.prices)[moving] / step[moving]
        # A shade over the room, so that rounding cannot leave a charge just short of its bound.
        longest = float((room * (1 + 1e-12)).min(initial=1.0))
        if first_slope <= 0 or slope(longest) >= 0:
            return longest
        return float(brentq(slope, 0.0, longest, xtol=1e-300, rtol=1e-4, disp=False))
