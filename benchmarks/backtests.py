"""An optimised backtest beside cvxportfolio's, with the same forecasts, risk, costs and limits.

Forecasts and covariances are made first and given to both. premia's time also covers its decay
and attribution tables. Times are CPU seconds on one thread.
"""

import argparse
import os
import subprocess
import time
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import ROOT, SCRATCH, print_table
from premia.api import Forecast, LowRank, Opportunity, Panel, Robust, Sorts, Trading, build
from premia.backtest.desk import Desk
from premia.strategies.program.terms import Variance

FACTORS, AUM, BORROW_FEE, LEVERAGE = 15, 1e9, 0.005, 2.0
PEERS = [("CLARABEL", "plain"), ("CLARABEL", "parametrised"), ("OSQP", "plain")]


class Recorded(Robust):
    """Keeps each month's scaled covariance, so that the peer has the same risk aversion."""

    def terms(self, month):
        terms = super().terms(month)
        COVARIANCES.append(next(term.covariance for term in terms if isinstance(term, Variance)))
        return terms


COVARIANCES: list[LowRank] = []


def market(assets: int, months: int) -> tuple[Panel, list[Forecast]]:
    """A balanced panel whose signals and factor exposures change a little every month."""
    rng = np.random.default_rng(0)
    x = np.empty((months, assets, FACTORS))
    x[0] = rng.normal(size=x.shape[1:])
    for month in range(1, months):
        x[month] = 0.9 * x[month - 1] + 0.44 * rng.normal(size=x.shape[1:])
    loadings, own = 0.01 * x + 0.05 * np.eye(FACTORS)[0], 0.08 * rng.lognormal(0, 0.3, assets)
    mean = x @ rng.normal(0, 0.001, FACTORS)
    returns = mean + np.einsum("tnk,tk->tn", loadings, rng.normal(size=(months, FACTORS)))
    returns += own * rng.normal(size=mean.shape)
    columns = {"dollar_volume": rng.lognormal(17, 1, assets), "daily_volatility": own / 21**0.5}
    panel = Panel(
        months=np.datetime64("2000-01") + np.arange(months),
        offsets=assets * np.arange(months + 1),
        asset=np.tile(np.arange(assets), months),
        asset_names=np.arange(assets),
        x=x.reshape(-1, FACTORS).astype(np.float32),
        names=tuple(f"x{k}" for k in range(FACTORS)),
        target=returns.ravel(),
        macro=np.zeros((months, 0)),
        factors=np.zeros((months, 0)),
        columns={name: np.tile(values, months) for name, values in columns.items()},
    )
    forecasts = [Forecast(m, risk=LowRank(b, own**2)) for m, b in zip(mean, loadings, strict=True)]
    return replace(panel, realized=panel.target), forecasts


def peer_python(given: Path | None) -> Path:
    folder = given or SCRATCH / "cvxportfolio"
    if not folder.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "cvxportfolio"], check=True)
    return folder / "bin/python"


def compare(assets: int, months: int, python: Path) -> dict:
    panel, forecasts = market(assets, months)
    costs = build("costs", {"name": "liquidity", "aum": AUM, "borrow_fee": BORROW_FEE})
    costs, cap = costs.model_copy(update={"capacity": ()}), 5 / assets
    limits = {"leverage": LEVERAGE, "max_weight": cap}
    strategy = Recorded(error_aversion=0, trading_aversion=1, volatility=0.1, **limits)
    strategy.weights(Opportunity(forecasts[0], np.zeros(assets)))  # imports are not timed
    COVARIANCES.clear()
    start = time.process_time()
    desk = Desk(panel, range(months), {"robust": strategy}, Sorts(), Trading(), costs)
    weights = np.array([desk.trade(*month)["robust"].weights for month in enumerate(forecasts)])
    desk.tables()
    ours = time.process_time() - start

    rates = [costs.rates(month, 0) for month in panel.each_month()]
    inputs, output = SCRATCH / "backtest.npz", SCRATCH / "backtest_weights.npy"
    np.savez(
        inputs,
        mean=[forecast.mean for forecast in forecasts],
        loadings=[covariance.loadings for covariance in COVARIANCES],
        diagonal=[covariance.diagonal for covariance in COVARIANCES],
        spread=[month.spread for month in rates],
        impact=[month.impact for month in rates],
        returns=panel.target.reshape(months, assets),
        aum=AUM,
        borrow_fee=BORROW_FEE,
        **limits,
    )
    row, script = {"stocks": assets, "premia, s": ours}, "benchmarks/peers/cvxportfolio_backtest.py"
    matching = []
    for peer in PEERS:
        if assets > 1000 and "parametrised" in peer:
            continue  # compiling it takes gigabytes
        printed = subprocess.check_output(
            [python, ROOT / script, inputs, output, *peer],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        seconds = float(printed.split()[-1])
        gap = (np.abs(np.load(output) - weights).sum(1) / np.abs(weights).sum(1)).max()
        row[f"{' '.join(peer).lower()}, s (worst month's gap)"] = f"{seconds:.3g} ({gap:.2%})"
        matching += [seconds] * bool(gap < 0.02)
    assert matching, f"No solver of the peer gave premia's weights: {row}"
    return row | {"speed-up": min(matching) / ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=60)
    parser.add_argument("--peer", type=Path, help="a virtual environment that has cvxportfolio")
    arguments = parser.parse_args()
    SCRATCH.mkdir(parents=True, exist_ok=True)
    python = peer_python(arguments.peer)
    with threadpool_limits(1):
        rows = [compare(assets, arguments.months, python) for assets in (500, 3000)]
    print_table(f"{arguments.months} months, {FACTORS} factors", rows)


if __name__ == "__main__":
    main()
