"""The convex program behind every optimised portfolio: a sum of terms, and two solvers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from premia.core.arrays import Floats
from premia.strategies.program.form import Form
from premia.strategies.program.terms import FastTerm, Term

Solver = Literal["newton", "cvxpy"]

_DUST = 1e-8  # of the largest weight that one asset's premium alone would call for


@dataclass(frozen=True)
class Program:
    """Maximise the sum of the terms' gains, within all their limits."""

    assets: int
    terms: list[Term]

    def solve(self, solver: Solver = "newton") -> Floats:
        """The best weights. Limits that no portfolio meets together raise `ConfigError`.

        `newton` is the fast path. cvxpy takes over for a term that it does not cover and for a
        program on which it does not converge, such as one whose limits conflict.
        """
        form, weights = Form.empty(self.assets), None
        fast = [term for term in self.terms if isinstance(term, FastTerm)]
        for term in fast:
            term.add_to(form)
        form.check()
        if solver == "newton" and len(fast) == len(self.terms):
            from premia.strategies.program import newton

            weights = newton.solve(form)
        if weights is None:
            from premia.strategies.program import statement

            weights = statement.solve(self.terms, form)
        # No position at all comes back as numerical dust, which rescaling would turn into one.
        dust = _DUST * np.abs(form.mean / form.diagonal).max()
        return weights if np.abs(weights).max() > dust else np.zeros(self.assets)
