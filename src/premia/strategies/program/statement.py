"""The program in cvxpy, in factor form: the reference for the default solver."""

# mypy: disable-error-code="attr-defined, no-untyped-call"

import cvxpy as cp
import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import FitError
from premia.strategies.program import Program

_TOLERANCE = 1e-10


def solve(program: Program) -> Floats:
    w = cp.Variable(len(program.mean))
    exposures = program.covariance.loadings.T @ w
    variance = program.covariance.diagonal @ cp.square(w)
    if exposures.size:
        variance += cp.sum_squares(exposures)
    frictions = cp.norm1(cp.multiply(program.holding, w))
    frictions += program.trading * cp.norm1(w - program.held)

    limits = []
    if np.isfinite(program.lower):
        limits.append(w >= program.lower)
    if np.isfinite(program.upper):
        limits.append(w <= program.upper)
    if program.net is not None:
        limits.append(cp.sum(w) == program.net)
    if program.leverage is not None:
        limits.append(cp.norm1(w) <= program.leverage)

    problem = cp.Problem(cp.Maximize(program.mean @ w - variance / 2 - frictions), limits)
    try:
        problem.solve(cp.CLARABEL, tol_gap_abs=_TOLERANCE, tol_gap_rel=_TOLERANCE)
    except cp.SolverError as error:
        raise FitError(f"cvxpy failed on a portfolio: {error}") from error
    if problem.status != cp.OPTIMAL:
        raise FitError(f"cvxpy did not find the best portfolio: it ended as {problem.status}.")
    return np.asarray(w.value).clip(program.lower, program.upper)
