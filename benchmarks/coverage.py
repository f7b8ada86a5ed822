"""How often the default errors hold a known premium, for each model and market.

A trial is one refit and its next three months, through the product's own loop and strategies.
All of a trial's models share one sieve posterior, as they learn from the same months. The shapes
in `benchmarks.held_out`, the daily panel and seeds from 1000 played no part in development.

    python -m benchmarks.coverage run       # appends to outputs/benchmarks/coverage.csv
    python -m benchmarks.coverage report
"""

import argparse
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SCRATCH, SHARED_DATA, print_table
from benchmarks.held_out import HELD_OUT
from premia.api import Experiment, Panel
from premia.backtest.threads import pinned
from premia.data.allena_sim import AllenaSim
from premia.data.market import Market
from premia.models.sieve import SieveFit, posterior
from premia.studies.coverage import ASSETS, RELATIVE, summary, trial
from premia.studies.planted import SHAPES, plant
from premia.uncertainty.sieve import SieveErrors, errors_against

MODELS = ("sieve", "ols", "lasso", "empirical_bayes", "coco", "lightgbm", "nn3")
RIVALS = ("lasso", "lightgbm", "nn3")
SIMULATED = ("Model 1", "Model 2", "Model 3", "Model 4", "market")
FACTORS = SHARED_DATA / "french" / "F-F_Research_Data_Factors.csv"
PANELS = {
    "1963-1993": {"path": SHARED_DATA / "us_stocks_1963_1993.parquet"},
    "1985-2017": {"path": SHARED_DATA / "us_daily_1985_2017.parquet"},
}
SIZE, LEARNING, VALIDATION, MONTHS = 0.007, 144, 36, 3
PORTFOLIOS = {"HL": "hl_ew", "Confident-HL": "confident_hl_ew", "robust": "robust"}
_POSTERIORS: dict[tuple[np.datetime64, ...], SieveFit] = {}


class SharedErrors(SieveErrors):
    """`uncertainty=sieve`, with the posterior of given months fitted once in a trial."""

    def estimate(self, fitted):
        months = tuple(fitted.history.months[[0, -1]])
        if months not in _POSTERIORS:
            own = isinstance(fitted.fit, SieveFit)
            _POSTERIORS[months] = fitted.fit if own else posterior(fitted.history)
        return errors_against(_POSTERIORS[months], fitted.fit)


class Memory(dict):
    """A cache, through which a trial's models share their risk model."""

    load, store = dict.get, dict.__setitem__


def experiment(**config) -> Experiment:
    strategy = {"hl": "hl", "confident_hl": "confident_hl", "robust": {"name": "robust"}}
    strategy["robust"] |= {"trading_aversion": 0.5}  # the candidate that a run starts with
    risk = {"name": "factor", "refit_every": MONTHS}
    return Experiment.from_config({"strategy": strategy, "risk": risk} | config)


@cache
def real_panel(name: str) -> Panel:
    return experiment(data={"name": "file", "factors": FACTORS, **PANELS[name]}).panel()


def market(name: str, shape: str, seed: int) -> tuple[Panel, int]:
    """A panel with a truth, whose last `MONTHS` are the test; and its months of validation."""
    if name in PANELS:
        panel, rng = real_panel(name), np.random.default_rng([seed, *f"{name}{shape}".encode()])
        start = int(rng.integers(panel.n_months - LEARNING - MONTHS))
        window = panel.window(start, start + LEARNING + MONTHS)
        return plant(window, (SHAPES | HELD_OUT)[shape], SIZE, rng), VALIDATION
    if name == "market":  # the seeds take turns through the default run's twenty refits
        source, validation = Market(months=120 + 12 * (7 * seed % 20) + MONTHS), VALIDATION
    else:  # the paper's 60 months of training and 60 of validation
        source, validation = AllenaSim.numbered(int(name[-1]), months=120 + MONTHS), 60
    return experiment(data=source, seed=seed).panel(), validation


def trials(name: str, shape: str, seed: int, models: list[str]) -> pd.DataFrame:
    (panel, validation), risks, frames = market(name, shape, seed), Memory(), []
    _POSTERIORS.clear()
    for model in models:
        split = {} if model == "coco" else {"train": 60, "validation": validation}
        run = replace(experiment(model=model, split=split, seed=seed), uncertainty=SharedErrors())
        rows = trial(run, panel, panel.n_months - MONTHS, MONTHS, risks)
        frames.append(rows.assign(market=name, shape=shape, seed=seed, model=model))
    return pd.concat(frames).reset_index()


def run(options: argparse.Namespace) -> None:
    """Seed by seed, so that the file is balanced wherever the run is stopped."""
    cases = list(product([name for name in options.markets if name in PANELS], options.shapes))
    cases += [(name, "own") for name in options.markets if name in SIMULATED]
    options.file.parent.mkdir(parents=True, exist_ok=True)
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for name, shape in cases:
            with pinned(1):
                rows = trials(name, shape, seed, options.models)
            rows.to_csv(options.file, mode="a", header=not options.file.exists(), index=False)


def report(options: argparse.Namespace) -> None:
    rows = pd.read_csv(options.file).rename(columns=lambda c: float(c) if c[0] == "0" else c)
    rows = rows.drop_duplicates(["market", "shape", "seed", "model", "subject"])
    cells = summary(rows, ["market", "model", "subject"])

    def share(cell: pd.Series, level: float = 0.95) -> str:
        return f"{100 * cell[level]:.0f} ± {100 * cell[f'mc {level}']:.0f}"

    table = []
    for (name, model), subjects in cells.groupby(["market", "model"], sort=False):
        cell = dict(subjects.droplevel([0, 1]).iterrows())
        assets, relative = cell[ASSETS], cell[RELATIVE]
        table.append(
            {"Market": name, "Model": model, "Trials": int(assets["trials"])}
            | {"Stocks": share(assets), "Less the mean": share(relative)}
            | {"Most confident 5%": share(cell["Most confident 5%"])}
            | {title: share(cell[key]) for title, key in PORTFOLIOS.items() if key in cell}
            | {"Ratio": f"{assets['ratio']:.2f}, {relative['ratio']:.2f}"}
            | {f"{p:.0%}": f"{share(assets, p)}, {share(relative, p)}" for p in (0.5, 0.8)}
        )
    table.sort(key=lambda row: (row["Market"], MODELS.index(row["Model"])))
    print_table("SIMULATED: coverage in percent, ± its Monte Carlo error", table)

    relative, table = rows[rows["subject"] == RELATIVE], []
    premiums = relative["shape"].where(relative["shape"] != "own", relative["market"])
    for shape, some in relative.groupby(premiums):
        squares = some.pivot(index=["market", "seed"], columns="model", values="squared_error")
        row = {"Premium": shape, "Sieve's error, %": f"{100 * squares['sieve'].mean() ** 0.5:.2f}"}
        row |= {f"Over {m}'s": _ratio(squares, m) for m in RIVALS if m in squares}
        covered = some.groupby("model")[0.95].mean()
        table.append(row | {"Coverage, by model": f"{covered.min():.0%} to {covered.max():.0%}"})
    print_table("SIMULATED: errors across stocks, less each month's mean", table)


def _ratio(squares: pd.DataFrame, other: str) -> str:
    """Of root mean square errors in the trials that both ran, with its delta-method error."""
    pair = squares[["sieve", other]].dropna()
    ratio, relative = (pair["sieve"].mean() / pair[other].mean()) ** 0.5, pair / pair.mean()
    return f"{ratio:.2f} ± {ratio / 2 * (relative['sieve'] - relative[other]).sem():.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["run", "report"])
    parser.add_argument("--file", type=Path, default=SCRATCH / "coverage.csv")
    parser.add_argument("--markets", nargs="+", default=[*PANELS, *SIMULATED])
    parser.add_argument("--shapes", nargs="+", default=list(HELD_OUT), help="for the real panels")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    {"run": run, "report": report}[arguments.step](arguments)
