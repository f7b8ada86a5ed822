"""Pooled linear models (Allena, eq. 1-7), fitted from monthly moments."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat

from premia.core import design
from premia.core.arrays import Floats, Ints
from premia.core.component import Grid, Many, register
from premia.core.design import Term
from premia.core.errors import ConfigError, FitError
from premia.core.factors import STYLES, named_columns
from premia.core.model import Capability, Fit, HasRegression, Model, Regression, Summary, Window
from premia.core.moments import Moments, squared_error
from premia.core.panel import Panel
from premia.core.partialled import Partialled, inverse_root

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
    regression: Regression
    notes: Summary

    def predict(self, month: Panel) -> Floats:
        return self.regression.project(month, self.regression.coefficients)

    def summary(self) -> Summary:
        return self.notes


class Linear(Model):
    """Least squares with an unpenalised intercept and, under `residual=factor`, loadings."""

    offers: ClassVar = frozenset({Capability.MOMENTS, Capability.PRIOR, Capability.LOADINGS})

    def short_list(self, panel: Panel) -> tuple[int, ...] | None:
        """The characteristics to use, or None for every predictor."""
        return None

    def fit(self, window: Window) -> LinearFit:
        chosen = self.short_list(window.train)
        moments = _moments(window.train, chosen)
        width = sum(len(term.columns) for term in moments.terms)
        if window.shocks is not None:
            moments = moments.with_terms(*window.shocks.terms())
        total = moments.total()
        position = np.arange(len(total) - 1)
        problem = Partialled.of(total, (position > 0) & (position < width))

        grid, rows = self.grid(), moments.counts.sum()
        l1s = sorted(set(grid.get("l1", [0.0])), reverse=True)
        fits = {
            (l1, l2): coefficients
            for l2 in grid.get("l2", [0.0])
            for l1, coefficients in zip(l1s, _path(problem, rows, l1s, l2), strict=True)
        }
        # Ties go to the weakest penalty, whose prior claims the least.
        l1, l2 = min(fits)
        if len(fits) > 1:
            held_out = _moments(window.validation, chosen).total()
            l1, l2 = min(sorted(fits), key=lambda key: squared_error(held_out, fits[key][:width]))

        project = partial(_project, width=width, chosen=chosen)
        regression = Regression(moments, fits[l1, l2], problem.penalised, l1, l2, project)
        notes: dict[str, float | str] = {k: v for k, v in {"l1": l1, "l2": l2}.items() if k in grid}
        notes["active"] = int(np.count_nonzero(fits[l1, l2][1:width]))
        if chosen is not None:
            notes["predictors"] = " ".join(window.train.names[column] for column in chosen)
        return LinearFit(regression, notes)

    def refit(self, fit: Fit, window: Window, months: Ints) -> LinearFit:
        """A resample only reweights the months' moments; the chosen penalty stays."""
        assert isinstance(fit, HasRegression)
        old = fit.regression
        repeats = np.bincount(months, minlength=window.train.n_months).astype(float)
        problem = Partialled.of(old.moments.total(repeats), old.penalised)
        (coefficients,) = _path(problem, old.moments.counts @ repeats, [old.l1], old.l2)
        return LinearFit(replace(old, coefficients=coefficients), {})


@register("ols")
class OLS(Linear):
    """Pooled least squares on every predictor."""


@register("lewellen")
class Lewellen(Linear):
    """Pooled least squares on a short list of characteristics."""

    predictors: Many[str] = ()  # empty: those of Lewellen's fifteen that the data has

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


@register("ridge")
class Ridge(Linear):
    tuned: ClassVar = True
    l2: Grid[NonNegativeFloat] = (1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4)


@register("lasso")
class Lasso(Linear):
    tuned: ClassVar = True
    l1: Grid[NonNegativeFloat] = (2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 5e-5, 2e-5, 1e-5)


@register("elastic_net")
class ElasticNet(Lasso):
    l2: Grid[NonNegativeFloat] = (0.3, 0.03, 3e-3)


def _moments(panel: Panel, chosen: tuple[int, ...] | None) -> Moments:
    moments = Moments.of(panel)
    if chosen is None:
        return moments
    return replace(moments, terms=(Term(np.array([-1, *chosen]) + 1, np.ones(panel.n_months)),))


def _project(
    month: Panel, coefficients: Floats, *, width: int, chosen: tuple[int, ...] | None
) -> Floats:
    if chosen is None:
        return design.project(month, coefficients[:width])
    product: Floats = coefficients[0] + month.x[:, list(chosen)] @ coefficients[1:width]
    return product


def _path(problem: Partialled, rows: float, l1s: Sequence[float], l2: float) -> list[Floats]:
    """The minimisers of eq. 3 for each of the falling `l1s`."""
    gram, cross = problem.gram / rows + l2 * np.eye(len(problem.gram)), problem.cross / rows
    positive = [l1 for l1 in l1s if l1 > 0 and len(cross)]
    slopes = list(_lasso_path(gram, cross, problem.squares / rows, positive)) if positive else []
    if len(positive) < len(l1s):
        root = inverse_root(gram)
        slopes += [root @ (cross @ root)] * (len(l1s) - len(positive))
    return [problem.complete(beta) for beta in slopes]


def _lasso_path(gram: Floats, cross: Floats, mean_square: float, l1s: list[float]) -> Floats:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lasso_path

    # Given the Gram matrix, scikit-learn reads only the shape of X and the norm of y.
    x, y = np.zeros((1, len(cross))), np.array([mean_square**0.5])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        _, slopes, gaps = lasso_path(
            x,
            y,
            alphas=np.array(l1s) / 2,
            precompute=gram,
            Xy=cross,
            check_input=False,
            tol=1e-10,
            max_iter=20_000,
        )
    if gaps.max() > 1e-6 * mean_square:
        raise FitError(
            f"The lasso did not converge at l1={l1s[gaps.argmax()]:g}. Raise model.l1, add an L2 "
            "penalty (model=elastic_net), or put the predictors on one scale (features=rank)."
        )
    return np.asarray(slopes.T)
