"""The linear family's posterior in PyMC, on the same moments as the Gibbs sampler."""

import logging
import warnings
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from premia.core.component import register
from premia.core.estimation import Errors, Fitted, Uncertainty
from premia.core.model import Capability, Model
from premia.core.partialled import inverse_root
from premia.core.regression import HasRegression
from premia.uncertainty.posterior import Posterior

WORST_R_HAT = 1.05


@register("pymc")
class PyMC(Uncertainty):
    """The linear family's posterior by NUTS. R-hat and effective sample size go to the report."""

    prior: Literal["penalty", "horseshoe"] = "penalty"
    """`penalty` is the prior that the model's penalty implies, as in gibbs."""
    draws: int = Field(default=500, ge=4)
    """Draws kept in each chain."""
    tune: PositiveInt = 500
    """Steps of adaptation in each chain."""
    chains: int = Field(default=2, ge=2)
    """How many chains are run."""
    target_accept: float = Field(default=0.9, gt=0, lt=1)
    """The acceptance rate to which the step size adapts."""

    def accepts(self, model: Model) -> bool:
        """Any model that offers `Capability.PRIOR`, whose fits have a `regression`."""
        return Capability.PRIOR in model.offers

    def estimate(self, fitted: Fitted) -> Errors:
        """The posterior's second moment about the point forecast."""
        assert isinstance(fitted.fit, HasRegression)
        posterior = Posterior.of(fitted.fit.regression, horizon=fitted.window.horizon)
        arviz = import_arviz()
        with warnings.catch_warnings(action="ignore"):  # R-hat and divergences are reported below
            trace = self.sample(posterior, fitted.window.seed)
        beta, sigma = (trace.posterior[name].to_numpy() for name in ("beta", "sigma"))
        drawn = np.dstack([beta, sigma])
        moving = [drawn[:, :, j] for j in np.flatnonzero(drawn.std(axis=(0, 1)) > 0)]
        r_hat = max(float(arviz.rhat(chains)) for chains in moving)
        summary: dict[str, float | str] = {
            "r_hat": r_hat,
            "ess": min(float(arviz.ess(chains)) for chains in moving),
            "divergences": int(trace.sample_stats["diverging"].sum()),
        }
        if r_hat > WORST_R_HAT:
            summary["warning"] = (
                f"PyMC's chains disagree (R-hat above {WORST_R_HAT}): "
                "raise uncertainty.tune and uncertainty.draws."
            )
        return posterior.errors(np.vstack(beta), float(np.mean(sigma**2)), summary)

    def sample(self, posterior: Posterior, seed: int) -> Any:
        """NUTS draws of `beta`, the penalised coefficients, and `sigma`."""
        import pymc as pm

        logging.getLogger("pymc").setLevel(logging.ERROR)
        problem = posterior.problem
        with pm.Model():
            # Flat in log sigma, and scaled so that the posterior is near a standard normal.
            shift = pm.Flat("log_sigma") / np.sqrt(2 * posterior.rows)
            sigma = pm.Deterministic("sigma", posterior.variance**0.5 * pm.math.exp(shift))
            prior = _horseshoe if self.prior == "horseshoe" else _penalty
            beta = pm.Deterministic("beta", prior(posterior, sigma))
            change = (beta * (pm.math.dot(problem.gram, beta) - 2 * problem.cross)).sum()
            squares = problem.squares + change
            pm.Potential("likelihood", -posterior.rows * shift - squares / (2 * sigma**2))
            return pm.sample(
                self.draws,
                tune=self.tune,
                chains=self.chains,
                cores=1,
                target_accept=self.target_accept,
                random_seed=seed,
                progressbar=False,
                compute_convergence_checks=False,
            )


def import_arviz() -> Any:
    """On its first import each day, ArviZ 0.23 renames a file, which fails in one of two jobs."""
    with warnings.catch_warnings(action="ignore"), suppress(FileNotFoundError):
        import arviz
    import arviz

    return arviz


def _penalty(posterior: Posterior, sigma: Any) -> Any:
    """Eq. 4's prior, sampled in coordinates that make the posterior nearly round."""
    import pymc as pm

    size, lambda1, lambda2 = len(posterior.problem.gram), posterior.lambda1, posterior.lambda2
    root = inverse_root(posterior.ridged_gram + lambda1**2 / 2 * np.eye(size))
    steps = pm.math.dot(posterior.variance**0.5 * root, pm.Flat("z", shape=root.shape[1]))
    beta = root @ (posterior.problem.cross @ root) + steps
    if lambda1 or lambda2:
        penalty = lambda1 * abs(beta).sum() / sigma + lambda2 * (beta**2).sum() / (2 * sigma**2)
        pm.Potential("prior", -penalty - size * pm.math.log(sigma))
    return beta


def _horseshoe(posterior: Posterior, sigma: Any) -> Any:
    """Carvalho, Polson and Scott (2010), in units of each coefficient's own standard error.

    Given the scales the posterior is normal, so it is whitened exactly and leaves no funnel.
    """
    import pymc as pm
    import pytensor.tensor as pt

    problem, squares = posterior.problem, np.diag(posterior.problem.gram)
    size, unit = len(squares), 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
    scale = unit * pm.HalfCauchy("global", 1) * pm.HalfCauchy("local", 1, shape=size)
    precision = np.eye(size) + scale[:, None] * problem.gram * scale
    lower = pt.linalg.cholesky(precision, on_error="nan")
    solve = partial(pt.linalg.solve_triangular, check_finite=False)
    centre = solve(lower, scale * problem.cross, lower=True)
    standard = solve(lower.T, centre + sigma * pm.Flat("z", shape=size), lower=False)
    pm.Potential("prior", -(standard**2).sum() / (2 * sigma**2) - pt.log(lower.diagonal()).sum())
    return scale * standard
