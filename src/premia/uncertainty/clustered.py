"""Errors clustered by month: stocks move together, so the sample size is the number of months."""

import numpy as np

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.errors import FitError
from premia.core.estimation import Errors, Fitted, Uncertainty
from premia.core.model import Capability, Model
from premia.core.moments import Moments, squared_error
from premia.core.partialled import Partialled, inverse_root
from premia.core.regression import HasRegression, Regression
from premia.uncertainty.overlap import Overlap


@register("clustered")
class Clustered(Uncertainty):
    """The jackknife for least squares; the sandwich with the penalty's prior for the rest."""

    def accepts(self, model: Model) -> bool:
        """Regressions on monthly moments, and networks that give their Jacobian."""
        return bool({Capability.MOMENTS, Capability.JACOBIAN} & model.offers)

    def estimate(self, fitted: Fitted) -> Errors:
        """The sampling error alone: nothing that the model's form leaves out is counted."""
        if Capability.JACOBIAN in fitted.model.offers:
            from premia.uncertainty.network_sandwich import network_errors

            return network_errors(fitted)
        assert isinstance(fitted.fit, HasRegression)
        regression = fitted.fit.regression
        months = int(np.count_nonzero(regression.moments.counts))
        if months < 2:
            raise FitError("Clustered errors need two or more training months: raise split.train.")
        overlap = Overlap(fitted.window.horizon, months)
        if regression.l1 or regression.l2:
            covariance = sandwich(regression, overlap)
        else:
            shifts = overlap.long_run(jackknife_shifts(regression.moments, regression.coefficients))
            covariance = (months - 1) / months * shifts.T @ shifts
        return Errors(regression.forecast_error(covariance), overlap.dof)


def sandwich(regression: Regression, overlap: Overlap) -> Floats:
    """V = H^-1 (sum_t s_t s_t' + s s' + sigma^2 D) H^-1, with H = Z'Z + D, D the prior precision.

    The last two terms are the shrinkage's bias: s = sum_t s_t is how hard the penalty pulls the
    estimate, and D what the prior expects. Validation weighs a penalty against the noise that a
    coefficient really has, so sigma^2 is that clustered noise, column by column.
    """
    moments, beta, penalised = regression.moments, regression.coefficients, regression.penalised
    total, scores = moments.total(), moments.scores(beta)
    pull, scores = scores.sum(axis=0), overlap.long_run(scores)
    noise = np.full(len(beta), squared_error(total, beta) / moments.counts.sum())
    problem = Partialled.of(total, penalised)
    own_scores = scores[:, penalised] - scores[:, ~penalised] @ problem.free_slopes[:, :-1]
    squares = np.diag(problem.gram)
    clustered = (own_scores**2).sum(axis=0) / np.where(squares > 0, squares, np.inf)
    noise[penalised] = np.maximum(noise[penalised], clustered)

    lambda1, lambda2 = regression.prior(1.0)
    # A coefficient held at zero is as uncertain as its Laplace prior, of variance 2 / lambda1^2.
    precision = penalised * (lambda2 + (beta == 0) * lambda1**2 / (2 * noise))
    root = inverse_root(total[:-1, :-1] + np.diag(precision))
    bread = root @ root.T
    meat = scores.T @ scores + np.outer(pull, pull) + np.diag(noise * precision)
    covariance: Floats = bread @ meat @ bread
    return covariance


def jackknife_shifts(moments: Moments, coefficients: Floats) -> Floats:
    """d_t = (G - G_t)^-1 s_t: how far the coefficients move when month t is left out."""
    from scipy.sparse.linalg import LinearOperator, cg

    # Whitened, each G - G_t is close to the identity, so all months solve in a few products.
    root = inverse_root(moments.total()[:-1, :-1])
    scores = moments.scores(coefficients) @ root

    def without_month(flat: Floats) -> Floats:
        vectors = flat.reshape(scores.shape)
        return (vectors - moments.gram_times(vectors @ root.T) @ root).ravel()

    system = LinearOperator((scores.size, scores.size), without_month, dtype=float)
    solution, unconverged = cg(system, scores.ravel(), rtol=1e-8, maxiter=5_000)
    if unconverged:
        raise FitError(
            "The jackknife did not converge: single months decide some coefficients. "
            "Raise split.train, or use fewer predictors or a penalised model."
        )
    shifts: Floats = solution.reshape(scores.shape) @ root.T
    return shifts
