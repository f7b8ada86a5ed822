"""The Gibbs sampler beside PyMC on the same lasso posterior, at 176 predictors."""

import warnings

import numpy as np

from benchmarks.harness import print_table, timed
from premia.api import Universe, Window
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.models.linear import Lasso
from premia.uncertainty.gibbs import Gibbs
from premia.uncertainty.posterior import Posterior
from premia.uncertainty.pymc import PyMC, import_arviz


def main() -> None:
    warnings.simplefilter("ignore")
    arviz = import_arviz()
    market = Market(assets=1000, months=217, characteristics=94, industries=74, macro=8)
    panel = prepare(market.load(seed=0), Rank(), Universe())
    fit = Lasso(l1=2e-4, macro_penalty=1).fit(
        Window(panel.window(0, 216), panel.window(216, 216), seed=0)
    )
    posterior = Posterior.of(fit.regression)
    PyMC(draws=4, tune=4).sample(posterior, seed=0)  # so that compiling is not counted
    samplers = {
        "gibbs": lambda: Gibbs().sample(posterior, np.random.default_rng(0))[0][None],
        "pymc": lambda: PyMC().sample(posterior, seed=0).posterior["beta"].to_numpy(),
    }
    rows, means, errors = [], [], []
    for name, sample in samplers.items():
        draws, seconds = timed(sample)
        ess = np.array([float(arviz.ess(draws[:, :, j])) for j in range(draws.shape[2])])
        means.append(draws.mean((0, 1)))
        errors.append(draws.var((0, 1)) / ess)
        rows.append({"sampler": name, "seconds": seconds, "median ESS": np.median(ess)})
        rows[-1] |= {"least ESS": ess.min(), "median ESS a second": np.median(ess) / seconds}
    z = (means[0] - means[1]) / np.sqrt(sum(errors))
    assert np.abs(z).max() < 4.5
    rows[0]["ratio"] = rows[0]["median ESS a second"] / rows[1]["median ESS a second"]
    rows[0]["RMS gap in Monte Carlo errors"] = np.sqrt(np.mean(z**2))
    print_table("Effective samples at 176 predictors, default settings", rows)


if __name__ == "__main__":
    main()
