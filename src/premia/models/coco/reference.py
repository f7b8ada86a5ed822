"""The slides' semidefinite program, stated in cvxpy."""

# cvxpy does not declare its atoms to type checkers.
# mypy: disable-error-code="attr-defined, no-untyped-call, no-any-return"

import warnings
from typing import Any

import cvxpy as cp
import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import FitError
from premia.models.coco.loss import Loss
from premia.models.coco.settings import SolverName
from premia.models.coco.symmetric import triangle

OPTIONS: dict[SolverName, dict[str, Any]] = {
    "clarabel": {"solver": cp.CLARABEL},
    "scs": {"solver": cp.SCS, "eps": 1e-8},
}


def solve_with_cvxpy(
    loss: Loss, corner: float, floor: float, solver: SolverName
) -> tuple[Floats, int]:
    """The minimiser and the solver's step count. `corner` is U_sy[0, 0], 1 before rescaling."""
    systematic, level, *idiosyncratic = (cp.Variable((n, n), PSD=True) for n in loss.sizes if n)
    theta = cp.Variable(len(loss.gradient))
    problem = cp.Problem(
        cp.Minimize(cp.quad_form(theta, loss.hessian, assume_PSD=True) / 2 + loss.gradient @ theta),
        [
            theta == cp.hstack([_svec(matrix) for matrix in (systematic, level, *idiosyncratic)]),
            systematic[0, 0] == corner,
            level >= floor,
        ],
    )
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the status tells
            problem.solve(**OPTIONS[solver])
        status = problem.status
    except cp.SolverError:
        status = cp.SOLVER_ERROR
    if status != cp.OPTIMAL:
        raise FitError(
            f"COCO's semidefinite program did not converge ({solver}: {status}). "
            "Lower its rank, raise lambda_sy, or train on more months."
        )
    return np.asarray(theta.value), problem.solver_stats.num_iters or 0


def _svec(matrix: cp.Variable) -> cp.Expression:
    rows, columns, scale = triangle(matrix.shape[0])
    return cp.multiply(scale, matrix[rows, columns])
