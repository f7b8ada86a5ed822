"""Allena's Algorithms 1 and 2, on the moments. They take the residuals to be independent."""

import numpy as np
from pydantic import Field, NonNegativeInt

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.estimation import Errors, Fitted, Uncertainty
from premia.core.model import Capability, Model
from premia.core.partialled import inverse_root
from premia.core.regression import HasRegression
from premia.uncertainty.posterior import Posterior


@register("gibbs")
class Gibbs(Uncertainty):
    """Allena's Algorithms 1 and 2, for the linear family. They take residuals to be independent."""

    draws: int = Field(default=1000, ge=2)
    """Draws kept. Without an L1 penalty the posterior is exact, and nothing is drawn."""
    burn_in: NonNegativeInt = 100
    """Draws discarded at the start."""
    loading_weight: float = Field(default=1.0, gt=0, le=1)
    """h = nu / (nu + sigma^2). Below 1, a prior shrinks the loadings of residual=factor."""

    def accepts(self, model: Model) -> bool:
        """Any model that offers `Capability.PRIOR`, whose fits have a `regression`."""
        return Capability.PRIOR in model.offers

    def estimate(self, fitted: Fitted) -> Errors:
        """The posterior's second moment about the point forecast."""
        assert isinstance(fitted.fit, HasRegression)
        posterior = Posterior.of(fitted.fit.regression, self.loading_weight, fitted.window.horizon)
        if posterior.lambda1 == 0 or not posterior.problem.cross.size:
            return posterior.errors(*_closed_form(posterior), {})
        slopes, variances = self.sample(posterior, np.random.default_rng(fitted.window.seed))
        return posterior.errors(slopes, float(variances.mean()), {})

    def sample(self, posterior: Posterior, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws of the penalised coefficients and of sigma^2 (Algorithm 1, corrected)."""
        from scipy.linalg.lapack import dpotrf, dtrtrs

        problem, lambda1, gram = posterior.problem, posterior.lambda1, posterior.ridged_gram
        size, sweeps = len(gram), self.burn_in + self.draws
        slopes, variances = np.empty((sweeps, size)), np.empty(sweeps)
        gamma, variance = np.full(size, lambda1**2 / 2), posterior.variance
        precision, diagonal = np.empty_like(gram, order="F"), np.diag_indices(size)
        for sweep in range(sweeps):
            precision[:] = gram.T
            precision[diagonal] += gamma
            lower, _ = dpotrf(precision, lower=True, overwrite_a=True, clean=False)
            whitened, _ = dtrtrs(lower, problem.cross, lower=True)
            whitened += variance**0.5 * rng.standard_normal(size)
            beta, _ = dtrtrs(lower, whitened, lower=True, trans=1)
            gamma = rng.wald(lambda1 * variance**0.5 / np.abs(beta), lambda1**2)
            squares = problem.squares + beta @ (gram @ beta + gamma * beta - 2 * problem.cross)
            variance = squares / rng.chisquare(posterior.rows + size)
            slopes[sweep], variances[sweep] = beta, variance
        return slopes[self.burn_in :], variances[self.burn_in :]


def _closed_form(posterior: Posterior) -> tuple[Floats, float]:
    """Without an L1 penalty the posterior is a t: points with its exact mean and covariance."""
    problem, root = posterior.problem, inverse_root(posterior.ridged_gram)
    mean, rank = root @ (problem.cross @ root), root.shape[1]
    dof = posterior.rows - (0 if posterior.lambda2 else rank)
    variance = float(problem.squares - problem.cross @ mean) / max(dof - 2, 1)
    spread = np.sqrt(variance * rank) * root.T
    return (mean + np.vstack([spread, -spread]) if rank else mean[None]), variance
