"""The sieve: a flexible Bayesian model of the premium, with nothing to tune.

Its posterior also gives every other model's default errors (`premia.uncertainty.sieve`).
"""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.errors import FitError
from premia.core.lowrank import LowRank
from premia.core.model import Fit, Model, Summary, Window
from premia.core.panel import Panel
from premia.models.sieve.error import error_parts
from premia.models.sieve.likelihood import Likelihood
from premia.models.sieve.sample import Sample
from premia.models.sieve.selection import select
from premia.models.sieve.shrinkage import shrink
from premia.models.sieve.terms import Terms

__all__ = ["Sieve", "SieveFit", "posterior"]


@dataclass(frozen=True)
class SieveFit(Fit):
    """The posterior of the premium as a function of the ranks, macro series and industry."""

    terms: Terms
    mean: Floats
    """The coefficients' posterior mean, in monthly returns."""
    root: Floats
    """Terms x rank: the leading directions of their covariance."""
    rest: Floats
    """Times the squared terms, it gives the variance that `root` leaves to each asset alone."""
    volatilities: dict[str, float]
    """The standard deviation across assets of each term's part of the forecast, largest first."""
    dof: float
    """The independent months behind the errors, less one."""
    effective_terms: float

    def predict(self, month: Panel) -> Floats:
        """The posterior mean of each row's premium."""
        return np.asarray(np.einsum("nk,k->n", self.terms(month), self.mean))

    def error(self, month: Panel, forecast: Floats | None = None) -> LowRank:
        """E[(f - premium)(f - premium)'] = V + (f - m)(f - m)', for its own or any forecast f."""
        values = self.terms(month)
        loadings = values @ np.column_stack([self.mean.astype(np.float32), self.root])
        loadings[:, 0] = 0 if forecast is None else forecast - loadings[:, 0]  # the bias factor
        alone = np.square(values, out=values) @ self.rest
        return LowRank(loadings, alone.astype(np.float64))

    def summary(self) -> Summary:
        """The number of terms, and how many of them the data decide."""
        return {"terms": len(self.mean), "effective_predictors": self.effective_terms}


@register("sieve")
class Sieve(Model):
    """Curves and products of the ranks, each shrunk by its own evidence, with nothing to tune."""

    def fit(self, window: Window) -> SieveFit:
        """On the training months, which for an untuned model include the validation months."""
        return posterior(window.train)


def posterior(history: Panel) -> SieveFit:
    """The sieve fitted on all of `history`."""
    sample = Sample.of(history)
    if len(sample.counts) < 2:
        raise FitError("The sieve needs two or more months of returns: raise split.train.")
    selection = select(sample, history)
    likelihood = Likelihood.of(sample, selection, history)
    fitted = shrink(likelihood, selection)
    root, rest = error_parts(fitted, likelihood.gram, selection)
    volatilities = np.abs(fitted.mean) * np.sqrt(np.diag(likelihood.gram).clip(0))
    names, order = selection.terms.names(history), np.argsort(-volatilities, kind="stable")
    return SieveFit(
        selection.terms,
        fitted.mean,
        root,
        rest,
        {names[term]: float(volatilities[term]) for term in order if not selection.level[term]},
        max(len(sample.counts) / history.horizon - 1, 1),
        fitted.effective_terms,
    )
