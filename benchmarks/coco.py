"""COCO's rolling step against recomputed features and cvxpy, and its growth in the stocks.

`kernels` times whole runs on 2,000 stocks and 200 months, and `paper` at the papers' scale, both
beside another installation of premia if one is given.
"""

import argparse
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, process_cost, timed
from benchmarks.inputs import SIZES
from benchmarks.pipeline import PREMIA, command_line, fresh, medians
from premia.core.design import predictors
from premia.core.model import Window
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.data.universe import Universe
from premia.models.coco import Coco
from premia.models.coco.covariates import Covariates
from premia.models.coco.loss import MonthlySums
from premia.models.coco.solver import Solver
from premia.models.coco.symmetric import svec

MODEL = Coco(rank=40, lambda_sy=0.001)
TRAIN, STEPS, REPEATS = 96, 5, 3
KERNELS = ("model.kernel=cosine", "model.kernel=gaussian", "model.idiosyncratic=kernel")
HUNDRED = {"characteristics": 100, "industries": 0, "macro": 0}
PAPER = {"assets": 6000, "characteristics": 94, "industries": 74, "macro": 8}


def market(seed=0, **keys):
    return prepare(Market(**keys).load(seed), Rank(), Universe())


def step(panel, start, train=TRAIN):
    """Fit on a window and forecast the next month: the objective, means and variances."""
    end = start + train
    fit = MODEL.fit(Window(panel.window(start, end), panel.window(end, end), seed=0))
    month = panel.month(end)
    return fit.objective, fit.predict(month), fit.risk(month).variance()


def recomputed_step(panel, start, solver):
    """The same from the rows, in numpy and cvxpy. It borrows premia's well-scaled program."""
    train = panel.window(start, start + TRAIN)
    scales = Covariates.of(MODEL, train).base_scales(panel)

    def normalised(month):
        z = np.column_stack([np.ones(month.n_rows), predictors(month)[:, : len(scales) - 1]])
        z *= scales
        z /= np.sqrt(np.vecdot(z, z))[:, None]
        return z

    def products(month):
        known = ~np.isnan(month.target)
        both = np.column_stack([normalised(month), month.target])[known]
        return both.T @ both, known.sum()

    moments, counts = map(np.array, zip(*map(products, train.each_month()), strict=True))
    values, vectors = np.linalg.eigh((moments[:, :-1, :-1] / counts[:, None, None]).mean(0))
    values, vectors = values[-MODEL.rank[0] :], vectors[:, -MODEL.rank[0] :]
    basis = np.pad(vectors / np.sqrt(values), (0, 1))
    basis[-1, -1] = 1
    sample = MonthlySums.isotropic(basis.T @ moments @ basis, counts.astype(float))
    loss, unit = sample.loss(sample.weights()), sample.benchmark_variance(sample.weights())
    penalty = np.append(MODEL.lambda_sy[0] * unit * svec(np.diag(np.r_[0, 1 / values])), 0)
    theta = Solver(loss, solver).minimise(penalty, floor=0.0).theta
    systematic, level, _ = loss.matrices(theta)
    phi = normalised(panel.month(start + TRAIN)) @ basis[:-1, :-1]
    mean = phi @ systematic[0, 1:]
    variance = np.vecdot(phi @ systematic[1:, 1:], phi) - mean**2 + level.item()
    return loss(theta) + penalty @ theta, mean, variance


def rolling_steps(panel, train=TRAIN):
    """The last step's result, and the best of the last `REPEATS` steps' seconds."""
    results, seconds = zip(
        *(timed(partial(step, panel, start, train)) for start in range(STEPS + 1)), strict=True
    )
    return results[-1], min(seconds[-REPEATS:])


def against_cvxpy(label, **keys):
    """Each side gives its best of `REPEATS`. premia's steps are new ones, each with a new month."""
    panel = market(months=TRAIN + STEPS + 2, **keys)
    ours, seconds = rolling_steps(panel)
    training = MODEL.fit(Window(panel.window(0, TRAIN), panel.window(0, 0), seed=0)).training
    weights = training.sample.weights()
    loss, unit = training.sample.loss(weights), training.sample.benchmark_variance(weights)
    penalty = unit * training.penalty(MODEL.lambda_sy[0], 0)

    def solver_alone(name):
        return timed(lambda: Solver(loss, name).minimise(penalty, floor=0.0), REPEATS)[1]

    rows = []
    for solver in ("scs", "clarabel"):
        theirs, peer = timed(partial(recomputed_step, panel, STEPS, solver), REPEATS)
        np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-6)
        np.testing.assert_allclose(ours[1], theirs[1], atol=1e-5)
        np.testing.assert_allclose(ours[2], theirs[2], rtol=1e-3)
        times = {
            "a step, the peer reading all its months again": (seconds, peer),
            "the solver alone, on the same program": (solver_alone("admm"), solver_alone(solver)),
        }
        for work, (own, other) in times.items():
            row = {"panel": label, "work": work, "cvxpy with": solver}
            rows.append(row | {"premia, s": own, "peer, s": other, "ratio": other / own})
    return rows


def growth(assets, train=24):
    panel = market(assets=assets, months=train + STEPS + 2, **HUNDRED)
    tracemalloc.start()
    _, first = timed(partial(step, panel, 0, train))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    _, seconds = rolling_steps(panel, train)
    costs = {
        "first window, s": first,
        "rolling step, s": seconds,
        "peak beyond panel, MB": peak / 1e6,
    }
    return {"stocks": assets, **costs}


def whole_runs(label, run, options):
    """A row for each of premia's uncertainty methods. The other side has `clustered` errors."""
    sides = {name: partial(run, PREMIA, f"uncertainty={name}") for name in options.uncertainty}
    if options.other:
        sides["other"] = partial(run, (options.other.absolute(),), "uncertainty=clustered")
    costs = medians(sides, options.repeats)
    other, rows = costs.pop("other", None), []
    for name, cost in costs.items():
        row = {"run": label, "errors": name, "seconds": cost.seconds, "peak GB": cost.peak_gb}
        if other:
            row |= {"other, s": other.seconds, "ratio": other.seconds / cost.seconds}
        rows.append(row)
    return rows


def kernels(options):
    def run(keys, program, errors):
        shell = (f"hydra.run.dir={fresh('premia')}", f"cache.dir={fresh('cache')}")
        return process_cost(*program, "model=coco", *keys, errors, *shell)

    whole_runs("to warm up", partial(run, ("data.assets=100", "data.months=100")), options)
    size = ("data.assets=2000", "data.months=200")
    rows = [row for k in KERNELS for row in whole_runs(k, partial(run, (*size, k)), options)]
    print_table("COCO on 2,000 stocks and 200 months, from launch to exit", rows)


def paper_scale(options):
    size = replace(SIZES["paper"], train=TRAIN, validation=1)
    size.files()[0].read_bytes()  # into the system's cache, for whichever side comes first

    def run(program, errors):
        keys = ("model=coco", f"model.lambda_sy={MODEL.lambda_sy[0]}", errors)
        return command_line(size, *keys, program=program)[0]

    print_table("COCO refitted every month, file to report", whole_runs(str(size), run, options))


def speed(_):
    rows = against_cvxpy("6,000 x 100", assets=6000, **HUNDRED)
    rows += against_cvxpy("6,000 x 176", **PAPER)
    print_table("One rolling step of COCO, m = 40, on 96 months", rows)
    print_table("COCO as the stocks grow, on 24 months", [growth(6000), growth(60_000)])


def main(arguments=None):
    parts = {"speed": speed, "kernels": kernels, "paper": paper_scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="speed")
    parser.add_argument("--other", type=Path, help="another installation's premia command")
    parser.add_argument("--uncertainty", nargs="+", default=["clustered", "auto"])
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args(arguments)
    parts[options.part](options)


if __name__ == "__main__":
    main()
