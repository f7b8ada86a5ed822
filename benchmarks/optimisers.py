"""One month of each optimised strategy at 6,000 stocks, beside plain cvxpy in factor form.

Each side gives its best of three, or of as many as the first argument says.
"""

import sys
from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np

from benchmarks.harness import print_table, timed
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.strategy import Opportunity
from premia.strategies.mean_variance import AdaptiveLasso, MeanVariance
from premia.strategies.program import Program
from premia.strategies.robust import Robust

FACTORS, PREDICTORS = 40, 20
PEERS = {"Clarabel": {}, "OSQP": {"eps_abs": 1e-6, "eps_rel": 1e-6}, "SCS": {"eps": 1e-6}}


def month(assets: int) -> Opportunity:
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (assets, FACTORS))
    loadings = np.column_stack([rng.normal(0.05, 0.015, assets), 0.01 * x[:, 1:]])
    risk = LowRank(loadings.astype("f4"), (0.1 * rng.lognormal(0, 0.4, assets)).astype("f4") ** 2)
    error = LowRank.from_loadings((0.0005 * x[:, :PREDICTORS]).astype("f4"))
    mean = 0.006 + x[:, :PREDICTORS] @ rng.normal(0, 0.0015, PREDICTORS)
    held = rng.normal(0, 2 / assets, assets)
    return Opportunity(Forecast(mean + rng.normal(0, 0.002, assets), error, risk), held, 0.005)


def plain_cvxpy(program: Program, solver: str) -> np.ndarray:
    """The program's terms as they state themselves, with the solver's usual tolerances."""
    w = cp.Variable(program.assets)
    gain = sum(term.gain(w) for term in program.terms)
    limits = [limit for term in program.terms for limit in term.limits(w)]
    cp.Problem(cp.Maximize(gain), limits).solve(solver.upper(), **PEERS[solver])
    return w.value


def compare(name: str, program: Program, peers: list[str], repeats: int) -> dict:
    weights, ours = timed(program.solve, repeats)
    row = {"strategy": name, "premia, s": ours}
    for peer in peers:
        reference, row[f"{peer}, s"] = timed(partial(plain_cvxpy, program, peer), repeats)
        row["gap"] = gap = np.linalg.norm(weights - reference) / np.linalg.norm(weights)
        assert gap < 0.02, f"{name}: the weights differ from {peer}'s by {gap:.1%}"
    return row | {"speed-up": min(row[f"{peer}, s"] for peer in peers) / ours}


def main(repeats: int = 3) -> None:
    now = month(6000)
    robust = Robust(net=0, leverage=2, max_weight=0.002)
    mandate = {"benchmark": "equal_weight", "tracking_error": 0.01, "neutral": "industry"}
    fund = Robust(long_only=True, max_turnover=0.1, max_weight=0.002, **mandate)
    invested = replace(now, held=np.full(6000, 1 / 6000), industry=np.arange(6000) % 49)
    rows = [
        compare("mean_variance", MeanVariance().program(now.forecast), list(PEERS), repeats),
        compare("adaptive_lasso", AdaptiveLasso().program(now.forecast), list(PEERS), repeats),
        compare("robust, long-short with limits", robust.program(now), ["Clarabel"], repeats),
        compare("robust, long-only mandate", fund.program(invested), ["Clarabel"], repeats),
    ]
    print_table(f"One month, 6,000 stocks, rank {FACTORS + PREDICTORS}", rows)
    rows = [
        {"stocks": n, "mean_variance, s": timed(partial(MeanVariance().weights, month(n)), 3)[1]}
        for n in (6000, 60000)
    ]
    print_table("Ten times the stocks", rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
