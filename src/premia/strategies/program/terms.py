"""The terms of a portfolio program. Each states itself in cvxpy, where `w` is the weights."""

# mypy: disable-error-code="attr-defined, no-untyped-call"

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from premia.core.arrays import Floats
from premia.core.lowrank import LowRank
from premia.strategies.program.form import EXCESS_TRADING_CHARGE, Form

Expression = Any
"""A cvxpy expression or constraint. cvxpy is imported only when a program is stated in it."""

ROUNDING = 1e-6
"""A limit is not broken by less."""


class Term:
    """A gain to maximise, limits to keep, or both. Subclass it to add to an optimiser.

    >>> class SmallCaps(Term):
    ...     def __init__(self, small):
    ...         self.small = small
    ...     def limits(self, w):
    ...         return [self.small @ w <= 0.1]
    """

    @property
    def label(self) -> str:
        """What an error calls this term when its limits conflict with others."""
        return getattr(self, "setting", type(self).__name__)

    def gain(self, w: Expression) -> Expression:
        """A concave function of the weights, as a monthly return; a cost is negative."""
        return 0.0

    def limits(self, w: Expression) -> list[Expression]:
        """Convex constraints on the weights."""
        return []

    def allows(self, weights: Floats) -> bool:
        """Whether these weights keep to its limits."""
        import cvxpy as cp

        limits = self.limits(cp.Constant(weights))
        return all(np.max(limit.violation()) <= ROUNDING for limit in limits)


class FastTerm(Term, ABC):
    """A built-in term, which the Newton solver covers too."""

    @abstractmethod
    def add_to(self, form: Form) -> None:
        """State the same gain and limits in the Newton solver's form."""


@dataclass(frozen=True)
class Return(FastTerm):
    """The expected return, mean'w."""

    mean: Floats

    def gain(self, w: Expression) -> Expression:
        return self.mean @ w

    def add_to(self, form: Form) -> None:
        form.mean = form.mean + self.mean


@dataclass(frozen=True)
class Variance(FastTerm):
    """Less (w - centre)' covariance (w - centre) / 2: risk, forecast error or price impact."""

    covariance: LowRank
    centre: Floats | None = None

    def gain(self, w: Expression) -> Expression:
        import cvxpy as cp

        away = w if self.centre is None else w - self.centre
        return -cp.sum_squares(_independent_parts(self.covariance, away)) / 2

    def add_to(self, form: Form) -> None:
        form.add_variance(self.covariance, self.centre)


@dataclass(frozen=True)
class HoldingCost(FastTerm):
    """Less `long` on each unit held long, and `short` on each unit held short."""

    long: Floats | float
    short: Floats | float

    def gain(self, w: Expression) -> Expression:
        import cvxpy as cp

        return -cp.sum(cp.multiply(self.long, cp.pos(w)) + cp.multiply(self.short, cp.neg(w)))

    def add_to(self, form: Form) -> None:
        form.holding = form.holding + (self.long + self.short) / 2
        form.mean = form.mean + (self.short - self.long) / 2


@dataclass(frozen=True)
class TradingCost(FastTerm):
    """Less `rate` on each unit traded away from `held`."""

    rate: Floats | float
    held: Floats

    def gain(self, w: Expression) -> Expression:
        import cvxpy as cp

        return -cp.sum(cp.multiply(self.rate, cp.abs(w - self.held)))

    def add_to(self, form: Form) -> None:
        form.trading, form.held = form.trading + self.rate, self.held


@dataclass(frozen=True)
class Bounds(FastTerm):
    """lower <= w <= upper, asset by asset; a bound may be infinite."""

    setting: str
    lower: Floats
    upper: Floats

    def limits(self, w: Expression) -> list[Expression]:
        fixed = self.lower == self.upper  # as two bounds, these would leave a solver no interior
        floors, caps = (np.isfinite(bound) & ~fixed for bound in (self.lower, self.upper))
        limits = [w[fixed] == self.lower[fixed]] if fixed.any() else []
        limits += [w[floors] >= self.lower[floors]] if floors.any() else []
        return limits + ([w[caps] <= self.upper[caps]] if caps.any() else [])

    def allows(self, weights: Floats) -> bool:
        return bool(np.abs(weights - weights.clip(self.lower, self.upper)).max() <= ROUNDING)

    def add_to(self, form: Form) -> None:
        form.lower = np.maximum(form.lower, self.lower)
        form.upper = np.minimum(form.upper, self.upper)


@dataclass(frozen=True)
class Exposure(FastTerm):
    """columns'w = required, with a column (assets x k) for each exposure that is fixed."""

    setting: str
    columns: Floats
    required: Floats

    def limits(self, w: Expression) -> list[Expression]:
        columns, required = self._in_like_units()
        return [columns.T @ w == required]

    def add_to(self, form: Form) -> None:
        columns, required = self._in_like_units()
        form.exposures = np.hstack([form.exposures, columns])
        form.required = np.r_[form.required, required]

    def _in_like_units(self) -> tuple[Floats, Floats]:
        """A column may be a market cap in dollars, and solvers' tolerances are absolute."""
        size = np.sqrt(np.mean(self.columns**2, axis=0))
        size[size == 0] = 1
        return self.columns / size, self.required / size


@dataclass(frozen=True)
class Leverage(FastTerm):
    """|w|_1 <= most."""

    setting: str
    most: float

    def limits(self, w: Expression) -> list[Expression]:
        import cvxpy as cp

        return [cp.norm1(w) <= self.most]

    def add_to(self, form: Form) -> None:
        form.leverage = min(form.leverage, self.most)


@dataclass(frozen=True)
class TradingLimit(FastTerm):
    """|w - held|_1 <= most. Where other limits force more trading, it gives way by the least."""

    most: float
    held: Floats

    def gain(self, w: Expression) -> Expression:
        import cvxpy as cp

        return -EXCESS_TRADING_CHARGE * cp.pos(cp.norm1(w - self.held) - self.most)

    def add_to(self, form: Form) -> None:
        form.traded, form.held = min(form.traded, self.most), self.held


@dataclass(frozen=True)
class TrackingLimit(FastTerm):
    """The monthly volatility of w - benchmark is at most `most`."""

    setting: str
    risk: LowRank
    benchmark: Floats
    most: float

    def limits(self, w: Expression) -> list[Expression]:
        import cvxpy as cp

        return [cp.norm2(_independent_parts(self.risk, w - self.benchmark)) / self.most <= 1]

    def add_to(self, form: Form) -> None:
        if form.risk_limit is not None:
            raise ValueError("A program takes one TrackingLimit. State another as a Term.")
        form.risk_limit = self.risk, self.benchmark, self.most


def _independent_parts(covariance: LowRank, w: Expression) -> Expression:
    """A vector whose squares sum to w' covariance w, so that no N x N matrix is built."""
    import cvxpy as cp

    own = cp.multiply(np.sqrt(covariance.diagonal, dtype=np.float64), w)
    loadings = covariance.loadings.astype(np.float64)
    return cp.hstack([loadings.T @ w, own]) if loadings.size else own
