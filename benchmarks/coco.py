"""COCO's rolling step against recomputed features and cvxpy, and its growth in the stocks.

With `paper`, it runs every monthly step at the papers' scale instead.
"""

import argparse
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness import print_table, timed
from benchmarks.inputs import SIZES
from benchmarks.pipeline import command_line
from premia.app.run_folder import open_run
from premia.core.design import predictors
from premia.core.model import Window
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.data.universe import Universe
from premia.models.coco import Coco
from premia.models.coco.covariates import Covariates
from premia.models.coco.loss import Sample
from premia.models.coco.solver import Solver
from premia.models.coco.symmetric import svec

MODEL = Coco(rank=40, lambda_sy=0.001)
TRAIN, STEPS = 96, 5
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
    sample = Sample.isotropic(basis.T @ moments @ basis, counts.astype(float))
    loss, unit = sample.loss(sample.weights()), sample.benchmark_variance(sample.weights())
    penalty = np.append(MODEL.lambda_sy[0] * unit * svec(np.diag(np.r_[0, 1 / values])), 0)
    theta = Solver(loss, solver).minimise(penalty, floor=0.0).theta
    systematic, level, _ = loss.matrices(theta)
    phi = normalised(panel.month(start + TRAIN)) @ basis[:-1, :-1]
    mean = phi @ systematic[0, 1:]
    variance = np.vecdot(phi @ systematic[1:, 1:], phi) - mean**2 + level.item()
    return loss(theta) + penalty @ theta, mean, variance


def rolling_steps(panel, train=TRAIN):
    """The last step's result, and the median seconds of a step once the first window is read."""
    results, seconds = zip(
        *(timed(partial(step, panel, start, train)) for start in range(STEPS + 1)), strict=True
    )
    return results[-1], float(np.median(seconds[1:]))


def against_cvxpy(label, **keys):
    panel = market(months=TRAIN + STEPS + 2, **keys)
    ours, seconds = rolling_steps(panel)
    rows = []
    for solver in ("scs", "clarabel"):
        theirs, peer = timed(partial(recomputed_step, panel, STEPS, solver), repeats=2)
        np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-6)
        np.testing.assert_allclose(ours[1], theirs[1], atol=1e-5)
        np.testing.assert_allclose(ours[2], theirs[2], rtol=1e-3)
        times = {"premia, s": seconds, "peer, s": peer, "ratio": peer / seconds}
        gap = abs(ours[0] / theirs[0] - 1)
        rows.append({"panel": label, "cvxpy with": solver, **times, "objectives differ by": gap})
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


def paper_scale():
    """The whole run, from the file to the report, with errors, sorts and scores."""
    keys = ["model=coco", f"model.lambda_sy={MODEL.lambda_sy[0]}"]
    cost, out = command_line(replace(SIZES["paper"], train=TRAIN, validation=1), *keys)
    forecasts = open_run(out).info.timings["forecasts"]
    steps = SIZES["paper"].months - TRAIN - 1
    peer = min(row["peer, s"] for row in against_cvxpy("", **PAPER)) * steps
    rows = [
        {"premia": work, "seconds": seconds, "peer's fits alone, s": peer, "ratio": peer / seconds}
        for work, seconds in (("fits and errors", forecasts), ("whole run", cost.seconds))
    ]
    rows[-1]["peak, GB"] = cost.peak_gb
    print_table("COCO at paper scale, every month (the peer: one step times their number)", rows)


def speed():
    rows = against_cvxpy("6,000 x 100", assets=6000, **HUNDRED)
    rows += against_cvxpy("6,000 x 176", **PAPER)
    print_table("One rolling step of COCO, m = 40, on 96 months", rows)
    print_table("COCO as the stocks grow, on 24 months", [growth(6000), growth(60_000)])


def main(arguments=None):
    parts = {"speed": speed, "paper": paper_scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="speed")
    parts[parser.parse_args(arguments).part]()


if __name__ == "__main__":
    main()
