"""How often default NN-3's 95% intervals hold the simulated premium, and its error beside lasso's.

Each seed is a new market and one fit. Models 1-4 take the paper's 60 + 60 + 60 months. On
`market` the seeds take turns through the default run's twenty refits, each with its twelve months.
Seeds under 1000 were used to develop the method.
"""

import argparse
import itertools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from benchmarks.harness import SCRATCH, print_table
from premia.api import Fitted, Panel, Universe, Window, build
from premia.data.allena_sim import AllenaSim
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare

MARKETS = ("Model 1", "Model 2", "Model 3", "Model 4", "market")
METHODS = ("clustered", "mc_dropout")


def simulate(market: str, seed: int) -> tuple[Window, Panel]:
    """What the fit may see, and its test months."""
    if market == "market":
        source, lengths = Market(), (84 + 12 * (seed % 20), 36, 12)
    else:
        source, lengths = AllenaSim.numbered(int(market[-1])), (60, 60, 60)
    panel = prepare(source.load(seed), Rank(), Universe())
    known, (train, fit, end) = replace(panel, truth=None, realized=None), np.cumsum(lengths)
    return Window(known.window(0, train), known.window(train, fit), seed), panel.window(fit, end)


def trial(market: str, seed: int, accelerator: str) -> dict[str, float | str]:
    window, test = simulate(market, seed)
    months = [month.without_outcomes() for month in test.each_month()]
    network = build("model", {"name": "nn3", "trainer": {"accelerator": accelerator}})
    fit, lasso = network.fit(window), build("model", "lasso").fit(window)
    miss, lasso_miss = (
        np.abs(np.concatenate([model.predict(month) for month in months]) - test.truth)
        for model in (fit, lasso)
    )
    row = {"market": market, "seed": seed, "nn3": np.mean(miss**2), "lasso": np.mean(lasso_miss**2)}
    for method in METHODS:
        errors = build("uncertainty", method).estimate(Fitted(network, fit, window))
        se = np.sqrt(np.concatenate([errors.covariance(month).variance() for month in months]))
        half_width = se * stdtrit(errors.dof, 0.975)
        row[f"{method} coverage"] = np.mean(miss <= half_width)
        row[f"{method} se"] = se.mean()
        # Gneiting and Raftery's interval score: lower is better.
        row[f"{method} score"] = np.mean(2 * half_width + 40 * (miss - half_width).clip(0))
    return row


def report(trials: pd.DataFrame) -> None:
    intervals, accuracy = [], []
    for market, seeds in trials.groupby("market"):
        rmse = seeds[["nn3", "lasso"]].mean() ** 0.5
        for method in METHODS:
            coverage = 100 * seeds[f"{method} coverage"]
            intervals.append(
                {
                    "data": market,
                    "uncertainty": method,
                    "coverage, %": f"{coverage.mean():.1f} ± {coverage.sem():.1f}",
                    "mean s.e. / real error": f"{seeds[f'{method} se'].mean() / rmse['nn3']:.2f}",
                    "interval score, %": f"{100 * seeds[f'{method} score'].mean():.2f}",
                }
            )
        accuracy.append(
            {
                "data": market,
                "NN-3, %": f"{100 * rmse['nn3']:.2f}",
                "lasso, %": f"{100 * rmse['lasso']:.2f}",
                "seeds that NN-3 wins": f"{(seeds['nn3'] < seeds['lasso']).sum()} of {len(seeds)}",
            }
        )
    print_table("NN-3's 95% intervals on simulated data (± the Monte Carlo error)", intervals)
    print_table("Root mean squared error against the true premium, out of sample", accuracy)


def main(seeds: int = 50, first: int = 1000, workers: int = 2, trainer: str = "cpu") -> None:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # in each worker
    numbers, markets = zip(*itertools.product(range(first, first + seeds), MARKETS), strict=True)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        trials = pd.DataFrame(pool.map(trial, markets, numbers, itertools.repeat(trainer)))
    SCRATCH.mkdir(parents=True, exist_ok=True)
    trials.to_csv(SCRATCH / "network_coverage.csv", index=False)
    report(trials)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("seeds", 50), ("first", 1000), ("workers", 2)):
        parser.add_argument(f"--{option}", type=int, default=default)
    parser.add_argument("--trainer", choices=["cpu", "gpu"], default="cpu")
    main(**vars(parser.parse_args()))
