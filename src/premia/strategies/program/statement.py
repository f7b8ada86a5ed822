"""Solves the terms as they state themselves in cvxpy, and names the limits that conflict."""

# mypy: disable-error-code="attr-defined, no-untyped-call"

import warnings
from contextlib import suppress

import cvxpy as cp
import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import ConfigError, FitError
from premia.strategies.program.form import Form
from premia.strategies.program.terms import Expression, Term

# Clarabel aims for the first tolerance, and settles for the second where rounding stops it.
_TOLERANCES = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-9}
_TOLERANCES |= {f"reduced_{name}": 1e-6 for name in _TOLERANCES}
# Cones, as in a power of a trade, can stall it there: then shorter steps, then its own defaults.
_ATTEMPTS = (_TOLERANCES, _TOLERANCES | {"max_step_fraction": 0.9}, dict[str, float]())
_DUST = 1e-8  # an interior-point method never reaches zero, and dust would count as a holding


def solve(terms: list[Term], form: Form) -> Floats:
    """The best weights. `form` holds the built-in terms, which give the problem its units."""
    # Clarabel's tolerances are absolute, so the weights and the objective get units of their size.
    sizes = (form.mean / form.diagonal, form.held, form.required)
    unit = float(max(np.abs(values).max(initial=0) for values in sizes)) or 1.0
    scaled = cp.Variable(len(form.mean))
    w = unit * scaled
    gain = sum(term.gain(w) for term in terms) / (unit**2 * form.diagonal.mean())
    problem = cp.Problem(cp.Maximize(gain), [limit for term in terms for limit in term.limits(w)])
    if not problem.is_dcp():
        raise ConfigError(
            f"The optimiser needs concave gains and convex limits, unlike {_not_convex(terms, w)}."
        )
    if not _solved(problem):
        if conflict := _conflict(terms, len(form.mean)):
            together = " together" * (len(conflict) > 1)
            raise ConfigError(
                f"No portfolio of these {len(form.mean)} assets meets "
                f"{' and '.join(term.label for term in conflict)}{together}. Loosen one of them."
            )
        raise FitError(f"cvxpy did not find the best portfolio: it ended as {problem.status}.")
    weights = np.asarray(scaled.value)
    weights = unit * np.where(np.abs(weights) > _DUST, weights, 0)
    return weights.clip(form.lower, form.upper)


def _solved(problem: cp.Problem) -> bool:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        for settings in _ATTEMPTS:
            with suppress(cp.SolverError):
                problem.solve(cp.CLARABEL, warm_start=False, **settings)
                if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE, cp.INFEASIBLE):
                    return bool(problem.status != cp.INFEASIBLE)
    return False


def _conflict(terms: list[Term], assets: int) -> list[Term]:
    """Terms whose limits cannot all hold, though any fewer of them can; none if all can."""
    w = cp.Variable(assets)

    def feasible(chosen: list[Term]) -> bool:
        limits = [limit for term in chosen for limit in term.limits(w)]
        return _solved(cp.Problem(cp.Minimize(cp.sum_squares(w)), limits))

    needed = [term for term in terms if term.limits(w)]
    if feasible(needed):
        return []
    for term in needed[::-1]:
        others = [other for other in needed if other is not term]
        if not feasible(others):
            needed = others
    return needed


def _not_convex(terms: list[Term], w: Expression) -> str:
    problems = ((t.label, cp.Problem(cp.Maximize(t.gain(w)), t.limits(w))) for t in terms)
    return " and ".join(label for label, problem in problems if not problem.is_dcp())
