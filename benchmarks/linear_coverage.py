"""How often the linear models' default 95% intervals hold the simulated true premium."""

import argparse
from collections import defaultdict

import numpy as np
from scipy.stats import t

from benchmarks.harness import print_table
from premia.api import Experiment
from premia.api.panels import prepared_panel
from premia.backtest.engine import Forecaster, RefitCache

MODELS = ("ols", "ridge", "lasso", "elastic_net")


def scores(experiment: Experiment, panel) -> tuple[float, float, float]:
    """One seed's coverage, mean standard error and mean squared error, over its test months."""
    uncertainty = experiment.uncertainty.resolve(experiment.model)
    forecaster = Forecaster(
        experiment.model, uncertainty, experiment.residual, experiment.split, experiment.seed
    )
    columns = []
    for now, refit in forecaster.walk(panel, RefitCache()):
        quantile = t.ppf(0.975, refit.summary["dof"])
        for month, forecast in enumerate(refit.forecasts, now):
            error = forecast.mean - panel.month(month).truth
            columns.append([np.abs(error) <= quantile * forecast.se, forecast.se, error**2])
    return tuple(np.hstack(columns).mean(axis=1))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=1000, help="0-99 served in development")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--uncertainty", default="auto")
    parser.add_argument("--macro-correlation", type=float, default=0.0)
    options = parser.parse_args(arguments)
    data = {"name": "market", "nonlinear": 0, "macro_correlation": options.macro_correlation}

    results = defaultdict(list)
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        config = {"data": data, "seed": seed, "uncertainty": options.uncertainty}
        base = Experiment.from_config(config)
        panel = prepared_panel(base.data, base.features, base.universe, seed, None)
        for model in options.models:
            for residual in ("iid", "factor"):
                experiment = Experiment.from_config(config | {"model": model, "residual": residual})
                results[model, residual].append(scores(experiment, panel))

    rows = []
    for (model, residual), by_seed in results.items():
        coverage, se, squared_error = np.array(by_seed).T
        rows.append(
            {
                "model": model,
                "residual": residual,
                "coverage": f"{coverage.mean():.1%}",
                "Monte Carlo error": f"{coverage.std(ddof=1) / len(coverage) ** 0.5:.1%}",
                "real error (RMSE)": f"{squared_error.mean() ** 0.5:.2%}",
                "mean se / real error": se.mean() / squared_error.mean() ** 0.5,
            }
        )
    print_table(f"SIMULATED: coverage of 95% intervals over {options.seeds} seeds", rows)


if __name__ == "__main__":
    main()
