"""Pooled linear models (Allena, eq. 1-7), fitted from monthly moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from premia.core.arrays import Floats, Ints, Mask
from premia.core.component import Grid, Many, register
from premia.core.design import ScaledColumns, predictor_names, project, terms
from premia.core.errors import ConfigError
from premia.core.factors import STYLES, Shocks, named_columns
from premia.core.model import Capability, Coefficients, Fit, Model, Summary, Window
from premia.core.moments import Moments, squared_error
from premia.core.panel import Panel
from premia.core.partialled import Partialled, inverse_root
from premia.core.regression import Regression
from premia.models.lasso_path import lasso_path

# Lewellen's (2015) fifteen characteristics, by their names in GKX, JKP and OSAP.
LEWELLEN = (
    *STYLES.values(),
    ("shareiss5y",),
    ("acc", "oaccruals_at", "accruals"),
    ("roaq", "niq_at"),
    ("agr", "at_gr1", "assetgrowth"),
    ("dy", "div12m_me", "divyieldst"),
    ("mom36m", "ret_60_12", "lrreversal"),
    ("chcsho", "chcsho_12m", "shareiss1y"),
    ("beta", "beta_60m"),
    ("retvol", "rvol_252d", "realizedvol"),
    ("turn", "turnover_126d"),
    ("lev", "debt_me", "leverage"),
    ("sp", "sale_me"),
)


@dataclass(frozen=True)
class LinearFit(Fit):
    """The minimum of eq. 3 on `train`."""

    train: Panel
    shocks: Shocks | None
    design: "Design"
    beta: Floats  # the intercept, the design's other columns, and any factor loadings
    l1: float
    l2: float
    notes: Summary

    @cached_property
    def regression(self) -> Regression:
        """The problem that was solved, and its solution."""
        moments = self.design.moments(self.train, self.shocks)
        penalised = self.design.penalised(self.train, len(self.beta))
        return Regression(moments, self.beta, penalised, self.l1, self.l2, self.design.project)

    def predict(self, month: Panel) -> Floats:
        return self.design.project(month, self.beta)

    def summary(self) -> Summary:
        return self.notes

    def coefficients(self) -> Coefficients:
        names, units = self.design.names(self.train), self.design.scale(self.train)
        return Coefficients(names, self.beta[: len(units)] * units, units=units)


class Linear(Model):
    """Least squares with an unpenalised intercept and, under `residual=factor`, loadings."""

    offers: ClassVar = frozenset({Capability.MOMENTS, Capability.PRIOR, Capability.LOADINGS})

    def short_list(self, panel: Panel) -> tuple[int, ...] | None:
        """The characteristics to use, or None for every predictor."""
        return None

    def fit(self, window: Window) -> LinearFit:
        design = Design(self.short_list(window.train))
        moments = design.moments(window.train, window.shocks)
        total, rows, grid = moments.total(), moments.counts.sum(), self.grid()
        l1s = sorted(set(grid.get("l1", [0.0])), reverse=True)
        weights = grid.get("macro_penalty", [1.0]) if window.train.macro_names else [1.0]
        width = len(design.scale(window.train))
        penalised = design.penalised(window.train, len(total) - 1)

        fits, scales = {}, {}
        for weight in weights:
            scales[weight] = replace(design, macro_penalty=weight).scale(window.train)
            scale = np.r_[scales[weight], np.ones(len(total) - width)]
            problem = Partialled.of(total * np.outer(scale, scale), penalised)
            for l2 in grid.get("l2", [0.0]):
                for l1, beta in zip(l1s, _path(problem, rows, l1s, l2), strict=True):
                    fits[weight, l1, l2] = beta
        weight, l1, l2 = min(fits)
        if len(fits) > 1:
            held_out = design.moments(window.validation).total()
            losses = {
                key: squared_error(held_out, beta[:width] * scales[key[0]])
                for key, beta in fits.items()
            }
            # Ties go to the weakest penalty, whose prior claims the least.
            least = min(losses.values()) * (1 + 1e-10)
            weight, l1, l2 = min(key for key, loss in losses.items() if loss <= least)

        design, beta = replace(design, macro_penalty=weight), fits[weight, l1, l2]
        chosen = {"l1": l1, "l2": l2, "macro_penalty": weight}
        notes: dict[str, float | str] = {key: chosen[key] for key in grid}
        notes["active"] = int(np.count_nonzero(beta[penalised]))
        if design.short_list is not None:
            notes["predictors"] = " ".join(window.train.names[j] for j in design.short_list)
        return LinearFit(window.train, window.shocks, design, beta, l1, l2, notes)

    def refit(self, fit: Fit, window: Window, months: Ints) -> LinearFit:
        """A resample only reweights the months' moments; the chosen penalty stays."""
        assert isinstance(fit, LinearFit)
        old = fit.regression
        repeats = np.bincount(months, minlength=window.train.n_months).astype(float)
        problem = Partialled.of(old.moments.total(repeats), old.penalised)
        (coefficients,) = _path(problem, old.moments.counts @ repeats, [old.l1], old.l2)
        return replace(fit, beta=coefficients, notes={})


@register("ols")
class OLS(Linear):
    """Pooled least squares on every predictor."""


@register("lewellen")
class Lewellen(Linear):
    """Pooled least squares on a short list of characteristics."""

    predictors: Many[str] = ()
    """The characteristics to use; empty takes those of Lewellen's fifteen that the data has."""

    def short_list(self, panel: Panel) -> tuple[int, ...]:
        present = {name.lower() for name in panel.names}
        found = ([name for name in names if name in present] for names in LEWELLEN)
        names = self.predictors or tuple(names[0] for names in found if names)
        if not names:
            raise ConfigError(
                "The data has none of Lewellen's characteristics. Name your own with "
                f"model.predictors=[...], from: {', '.join(panel.names)}."
            )
        return named_columns(panel, names, "model.predictors")


class Penalised(Linear):
    """A linear model whose penalty is chosen on the validation months."""

    tuned: ClassVar = True

    macro_penalty: Grid[PositiveFloat] = (1, 10, 100)
    """Macro series are divided by this, which raises their penalty; 1 is Allena's eq. 3.

    They have one value a month, not one a row, so a penalty that suits the characteristics
    leaves them almost free.
    """


@register("ridge")
class Ridge(Penalised):
    """Minimises MSE + l2 |beta|^2."""

    l2: Grid[NonNegativeFloat] = (1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4)
    """The penalty on the squared coefficients."""


@register("lasso")
class Lasso(Penalised):
    """Minimises MSE + l1 |beta|_1."""

    l1: Grid[NonNegativeFloat] = (2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 5e-5, 2e-5, 1e-5)
    """The penalty on the absolute coefficients."""


@register("elastic_net")
class ElasticNet(Lasso):
    """Minimises MSE + l1 |beta|_1 + l2 |beta|^2."""

    l2: Grid[NonNegativeFloat] = (0.3, 0.03, 3e-3)
    """The penalty on the squared coefficients."""


@dataclass(frozen=True)
class Design:
    """The columns of Z that a linear model uses, intercept first."""

    short_list: tuple[int, ...] | None = None  # of characteristics; None for every predictor
    macro_penalty: float = 1.0

    def scale(self, panel: Panel) -> Floats:
        """What each column is multiplied by."""
        base, *macro = (len(term.columns) for term in self._terms(panel))
        return np.repeat([1, 1 / self.macro_penalty], [base, sum(macro)])

    def names(self, panel: Panel) -> tuple[str, ...]:
        """Of the columns."""
        if self.short_list is not None:
            return ("intercept", *(panel.names[column] for column in self.short_list))
        return ("intercept", *predictor_names(panel))

    def penalised(self, panel: Panel, coefficients: int) -> Mask:
        """All but the intercept, and the factor loadings that follow the design's columns."""
        return np.isin(np.arange(coefficients), np.arange(1, len(self.scale(panel))))

    def moments(self, panel: Panel, shocks: Shocks | None = None) -> Moments:
        """Of the columns, and then of any factor loadings' regressors."""
        loadings = shocks.terms() if shocks else ()
        return replace(Moments.of(panel), terms=(*self._terms(panel), *loadings))

    def project(self, month: Panel, coefficients: Floats) -> Floats:
        """Z @ coefficients for one month."""
        return project(month, coefficients, self._terms(month))

    def _terms(self, panel: Panel) -> tuple[ScaledColumns, ...]:
        base, *macro = terms(panel)
        if self.short_list is not None:
            return (ScaledColumns(np.array([-1, *self.short_list]) + 1, base.series),)
        return (
            base,
            *(ScaledColumns(term.columns, term.series / self.macro_penalty) for term in macro),
        )


def _path(problem: Partialled, rows: float, l1s: Sequence[float], l2: float) -> list[Floats]:
    """The minimisers of eq. 3 for each of the falling `l1s`."""
    gram, cross = problem.gram / rows + l2 * np.eye(len(problem.gram)), problem.cross / rows
    positive = [l1 for l1 in l1s if l1 > 0]
    slopes = list(lasso_path(gram, cross, positive)) if positive else []
    if len(positive) < len(l1s):
        root = inverse_root(gram)
        slopes += [root @ (cross @ root)] * (len(l1s) - len(positive))
    return [problem.complete(beta) for beta in slopes]
