"""Regressions on a few combinations of the predictors (Gu, Kelly and Xiu, 2020, section 1.4)."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from premia.core.arrays import Floats
from premia.core.component import Grid, register
from premia.core.model import Model, Window
from premia.core.moments import squared_error
from premia.core.partialled import COLLINEAR, Partialled, inverse_root
from premia.core.spectrum import eigenpairs
from premia.models.linear import Design, LinearFit


class Reduced(Model):
    """Least squares on the first few directions of the standardised predictors."""

    tuned: ClassVar = True

    components: Grid[PositiveInt] = (1, 2, 3, 5, 8, 12, 20, 30, 50)
    """How many combinations are kept; never more than the predictors allow."""
    macro_penalty: Grid[PositiveFloat] = (1, 10, 100)
    """Standardised macro series are divided by this, so that they cannot fill the directions."""

    @abstractmethod
    def directions(self, gram: Floats, cross: Floats, count: int) -> Floats:
        """Up to `count` orthonormal columns, the most important first."""

    def fit(self, window: Window) -> LinearFit:
        train, design = window.train, Design()
        total = design.moments(train).total()
        problem = Partialled.of(total, design.penalised(train, len(total) - 1))
        squares = np.diag(problem.gram)
        standardising = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
        fits = []
        for weight in self.macro_penalty if train.macro_names else self.macro_penalty[:1]:
            unit = standardising * Design(macro_penalty=weight).scale(train)[1:]
            gram, cross = problem.gram * np.outer(unit, unit), problem.cross * unit
            directions = self.directions(gram, cross, max(self.components))
            for count in sorted({min(k, directions.shape[1]) for k in self.components}):
                basis = directions[:, :count]
                root = basis @ inverse_root(basis.T @ gram @ basis)
                beta = problem.complete(unit * (root @ (cross @ root)))
                notes = {"components": count, "macro_penalty": weight}
                fits.append(LinearFit(train, None, design, beta, 0.0, 0.0, notes))
        if len(fits) == 1:
            return fits[0]
        held_out = design.moments(window.validation).total()
        losses = np.array([squared_error(held_out, fit.beta) for fit in fits])
        return fits[np.argmax(losses <= losses.min() * (1 + 1e-10))]  # rounding breaks no tie


@register("pcr")
class PCR(Reduced):
    """Principal component regression: the directions in which the predictors vary most."""

    def directions(self, gram: Floats, cross: Floats, count: int) -> Floats:
        _, vectors = eigenpairs(gram, share=COLLINEAR)
        return vectors[:, ::-1][:, :count]


@register("pls")
class PLS(Reduced):
    """Partial least squares: the directions that covary most with returns."""

    components: Grid[PositiveInt] = (1, 2, 3, 4, 6, 10)
    """How many combinations are kept; never more than the predictors allow."""

    def directions(self, gram: Floats, cross: Floats, count: int) -> Floats:
        """With one target they span s, Gs, G^2 s... (Helland, 1988)."""
        basis, direction = np.zeros((len(cross), 0)), cross
        for _ in range(min(count, len(cross))):
            size = np.linalg.norm(direction)
            for _ in range(2):  # once leaves rounding errors that grow with each direction
                direction = direction - basis @ (direction @ basis)
            if not np.linalg.norm(direction) > 1e-8 * size:
                break
            basis = np.column_stack([basis, direction / np.linalg.norm(direction)])
            direction = gram @ basis[:, -1]
        return basis
