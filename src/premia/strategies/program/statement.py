"""The program in cvxpy, in factor form: the reference for the default solver."""

# mypy: disable-error-code="attr-defined, no-untyped-call"

import cvxpy as cp
import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import FitError
from premia.strategies.program import Program

_TOLERANCE = 1e-10
_DUST = 1e-9  # an interior-point method never reaches zero, and dust would count as a holding


def solve(program: Program) -> Floats:
    # Clarabel's tolerances are absolute, so the weights and the objective get units of their size.
    diagonal = program.covariance.diagonal
    sizes = (program.mean / diagonal, program.held, program.net or 0)
    unit = float(max(np.abs(values).max() for values in sizes)) or 1.0
    w = cp.Variable(len(program.mean))
    exposures = program.covariance.loadings.T @ w
    variance = diagonal @ cp.square(w)
    if exposures.size:
        variance += cp.sum_squares(exposures)
    frictions = cp.sum(cp.multiply(program.holding, cp.abs(w)))
    frictions += program.trading * cp.norm1(w - program.held / unit)

    limits = []
    if np.isfinite(program.lower):
        limits.append(w >= program.lower / unit)
    if np.isfinite(program.upper):
        limits.append(w <= program.upper / unit)
    if program.net is not None:
        limits.append(cp.sum(w) == program.net / unit)
    if program.leverage is not None:
        limits.append(cp.norm1(w) <= program.leverage / unit)

    gain = (program.mean @ w - frictions) / unit - variance / 2
    problem = cp.Problem(cp.Maximize(gain / diagonal.mean()), limits)
    try:
        problem.solve(cp.CLARABEL, tol_gap_abs=_TOLERANCE, tol_gap_rel=_TOLERANCE)
    except cp.SolverError as error:
        raise FitError(f"cvxpy failed on a portfolio: {error}") from error
    if problem.status != cp.OPTIMAL:
        raise FitError(f"cvxpy did not find the best portfolio: it ended as {problem.status}.")
    weights = np.asarray(w.value)
    return (unit * np.where(np.abs(weights) > _DUST, weights, 0)).clip(program.lower, program.upper)
