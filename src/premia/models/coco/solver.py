"""The semidefinite program: minimise the loss and its trace penalties over the slides' set D."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, cholesky

from premia.core.arrays import Floats
from premia.models.coco.loss import Loss
from premia.models.coco.settings import SolverName
from premia.models.coco.symmetric import smat, svec, triangle

TOLERANCE = 1e-9  # of ADMM's residual, relative to the size of the unknowns
MAX_STEPS = 2000
MEMORY = 10  # of Anderson's acceleration
RHO = 0.5  # ADMM's step; the balanced Hessian has a unit diagonal


@dataclass(frozen=True)
class Solution:
    """The minimiser, with the solver that found it and its number of steps."""

    theta: Floats
    solver: SolverName
    steps: int


class Solver:
    """Minimises one loss under any number of penalties, which share the factorisation.

    The matrices are first rescaled to D U D, for a diagonal D. That keeps them semidefinite and
    brings the Hessian of whitened features close to the identity.
    """

    def __init__(self, loss: Loss, name: SolverName) -> None:
        self._name = name
        scale = _balance(loss)
        size = float(np.linalg.norm(loss.gradient / scale))
        self._scale, self._objective = scale / size, size**2
        hessian = loss.hessian / scale
        hessian /= scale[:, None]
        self._loss = Loss(hessian, loss.gradient / scale / size, 0.0, loss.sizes)

    def minimise(self, penalty: Floats, floor: float) -> Solution:
        """Minimise loss(theta) + penalty' theta, with U_sy[0, 0] = 1 and u >= floor."""
        gradient = self._loss.gradient + penalty / self._scale / self._objective
        loss = replace(self._loss, gradient=gradient)
        corner, floor = self._scale[0], floor * self._scale[loss.blocks[1].start]
        solution = self._admm(loss, corner, floor) if self._name == "admm" else None
        if solution is None:  # a nearly singular program can stall ADMM, but no interior method
            from premia.models.coco.reference import solve_with_cvxpy

            name: SolverName = "scs" if self._name == "scs" else "clarabel"
            theta, steps = solve_with_cvxpy(loss, corner, floor, name)
            solution = Solution(_project(loss, theta, floor), name, steps)
        theta = solution.theta / self._scale
        theta[1 : loss.sizes[0]] /= np.sqrt(theta[0])  # exactly feasible: a congruence again
        theta[0] = 1
        return replace(solution, theta=theta)

    def _admm(self, loss: Loss, corner: float, floor: float) -> Solution | None:
        """ADMM as a fixed-point iteration on `point`, the primal plus the scaled dual."""

        def minimiser(anchor: Floats) -> Floats:
            half = blas.dtrsv(self._factor, RHO * anchor - loss.gradient, trans=1)
            theta: Floats = blas.dtrsv(self._factor, half)
            theta[0] = corner  # the loss does not involve it
            return theta

        point = minimiser(-loss.gradient)
        anderson = _Anderson(len(point))
        for step in range(1, MAX_STEPS + 1):
            feasible = _project(loss, point, floor)
            residual = minimiser(2 * feasible - point) - feasible
            if np.linalg.norm(residual) <= TOLERANCE:
                return Solution(feasible, "admm", step)
            point = anderson.advance(point, residual)
        return None

    @cached_property
    def _factor(self) -> Floats:
        shifted = self._loss.hessian.copy()
        shifted[np.diag_indices_from(shifted)] += RHO
        # The transpose is in LAPACK's order, so it is factorised where it lies.
        return np.asarray(cholesky(shifted.T, overwrite_a=True, check_finite=False))


class _Anderson:
    """Extrapolates point -> point + residual from its last steps, unless that made things worse."""

    def __init__(self, width: int) -> None:
        self._changes = np.zeros((2, MEMORY, width))
        self._count = 0
        self._last: Floats | None = None

    def advance(self, point: Floats, residual: Floats) -> Floats:
        current, last = np.stack([point + residual, residual]), self._last
        if last is not None and self._count and residual @ residual > last[1] @ last[1]:
            self._count, self._last = 0, None
            return np.asarray(last[0])
        self._last = current
        if last is None:
            return np.asarray(current[0])
        self._changes[:, self._count % MEMORY] = current - last
        self._count += 1
        images, residuals = self._changes[:, : self._count]
        gram = residuals @ residuals.T
        ridge = 1e-12 * (gram.trace() + residual @ residual) * np.eye(len(gram))
        return np.asarray(current[0] - np.linalg.solve(gram + ridge, residuals @ residual) @ images)


def _project(loss: Loss, point: Floats, floor: float) -> Floats:
    """The nearest theta whose matrices are semidefinite and whose u is at least `floor`."""
    systematic, level, idiosyncratic = loss.blocks
    theta = np.empty_like(point)
    theta[level] = np.maximum(point[level], floor)
    for block in (systematic, idiosyncratic):
        if block.stop > block.start:
            values, vectors = np.linalg.eigh(smat(point[block]))
            theta[block] = svec((vectors * np.maximum(values, 0)) @ vectors.T)
    return theta


def _balance(loss: Loss) -> Floats:
    """The multiplier of each unknown under the D that gives diagonal entries unit curvature."""
    scales = []
    for size, block in zip(loss.sizes, loss.blocks, strict=True):
        rows, columns, _ = triangle(size)
        # A resample may lack a feature.
        curvature = np.maximum(loss.hessian.diagonal()[block], 1e-12)
        diagonal = curvature[rows == columns] ** 0.25
        if block.start == 0:  # the fixed corner has no curvature, so it balances b instead
            diagonal[0] = np.median(np.sqrt(curvature[1:size]) / diagonal[1:])
        scales.append(diagonal[rows] * diagonal[columns])
    return np.concatenate(scales)
