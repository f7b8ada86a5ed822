"""Is a fund's risk as predicted, and do its books add up? On the real markets.

`risk` gives realised over predicted volatility. `mandates` runs a long-only and a long-short fund
under every limit, and recomputes their costs and limits from the weights with pandas.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import print_table
from benchmarks.markets import MARKETS, outcomes
from premia.api import Experiment, Panel, Results, month_end

SPARSE_SHARE = 0.2
TRACKER = {"long_only": True, "benchmark": "equal_weight", "tracking_error": 0.03}
LIMITS = {
    "leverage": 1.0,
    "max_weight": 0.02,
    "max_short": 0.01,
    "max_turnover": 0.1,
    "max_trade_to_volume": 0.1,
}


def with_predictors(panel: Panel, kind: str) -> Panel:
    """All of them; momentum alone; or three that only a fifth of the assets have."""
    if kind == "all":
        return panel
    names = ("mom12m",) if kind == "one" else ("mom1m", "mom12m", "chmom")
    x = panel.x[:, [panel.names.index(name) for name in names]]
    if kind == "sparse":
        covered = np.random.default_rng(0).random((len(panel.asset_names), 3)) < SPARSE_SHARE
        x, names = x * covered[panel.asset], ("a", "b", "c")  # a missing rank is filled with zero
    return replace(panel, x=np.ascontiguousarray(x), names=names)


def risk(name: str, overrides: list[str]) -> list[dict]:
    chosen = [*overrides, "strategy=[robust,cmve,hl]"]
    experiment, rows = MARKETS[name].experiment(*chosen, neutral={"net": 0}), []
    panel = experiment.panel()
    for kind in ("all", "one", "sparse"):
        months = outcomes(experiment.backtest(with_predictors(panel, kind))).query("volatility > 0")
        rows.append({"market": name, "predictors": kind})
        for portfolio in ("robust", "neutral", "cmve", "hl_ew"):
            own = months[months["portfolio"] == portfolio]
            bias = (own["ret"] / own["volatility"]).std()
            overall = own["ret"].std() / np.sqrt((own["volatility"] ** 2).mean())
            rows[-1][portfolio] = f"{bias:.2f} ({overall:.2f})"
    return rows


def wide(panel: Panel, values: np.ndarray) -> pd.DataFrame:
    rows = [month_end(panel.months)[panel.month_of_row], panel.asset_names[panel.asset]]
    return pd.Series(values, pd.MultiIndex.from_arrays(rows), float).unstack()


def recomputed(panel: Panel, results: Results, portfolio: str) -> dict[str, pd.Series]:
    """Monthly figures, from the stored weights and the data alone."""
    own = results.weights[results.weights["portfolio"] == portfolio]
    r = wide(panel, panel.realized).loc[results.forecasts["date"].min() :]
    w = own.pivot(index="date", columns="asset", values="weight").reindex_like(r).fillna(0)
    ret = (w * r).sum(axis=1)
    d = (w - (w * (1 + r.fillna(0))).div(1 + ret, axis=0).shift().fillna(0)).abs()
    figures = {
        "net": ret - 0.0025 * d.sum(axis=1),
        "leverage": w.abs().sum(axis=1),
        "max_weight": w.abs().max(axis=1),
        "max_short": -w.min(axis=1),
        "max_turnover": d.sum(axis=1) / 2,
        "beta": (w * wide(panel, panel.columns["beta"]).T.pipe(lambda b: b.fillna(b.mean())).T)
        .sum(axis=1)
        .loc[w.index],
    }
    if results.choices["costs"] == "liquidity":
        volume, volatility = (
            wide(panel, panel.columns[c]).loc[w.index]
            for c in ("dollar_volume", "daily_volatility")
        )
        v, s = volume.ffill(), volatility.ffill()
        paid = (
            d * 4 * s ** (2 / 3) / v ** (1 / 3)
            + 0.1 * 1e8 * d**2 / v
            - w.clip(upper=0) * 0.005 / 12
        )
        figures |= {
            "net": ret - paid.sum(axis=1),
            "max_trade_to_volume": (1e8 * d / volume).max(axis=1),
        }
    return figures


def solver_gap(experiment: Experiment, panel: Panel) -> float:
    """The largest difference in a weight, over two years of the limited fund under each solver."""
    fund = experiment.strategy["limited"]
    solvers = {name: fund.model_copy(update={"solver": name}) for name in ("newton", "cvxpy")}
    months = experiment.split.forecast_months(panel, 1).start + 24
    weights = replace(experiment, strategy=solvers).backtest(panel.window(0, months)).weights
    table = weights.pivot(index=["date", "asset"], columns="portfolio", values="weight").fillna(0)
    return (table["newton"] - table["cvxpy"]).abs().max()


def mandates(name: str, overrides: list[str]) -> list[dict]:
    market = MARKETS[name]
    by_volume = "costs=liquidity" in market.overrides
    limits = {key: most for key, most in LIMITS.items() if by_volume or "volume" not in key}
    funds = {"tracker": TRACKER, "limited": limits | {"net": 0, "neutral": "beta"}}
    experiment = market.experiment(*overrides, "strategy=[robust]", **funds)
    experiment = replace(experiment, strategy={key: experiment.strategy[key] for key in funds})
    panel = experiment.panel()
    results = experiment.backtest(panel)
    months = outcomes(results).set_index("portfolio")
    tracker, limited = months.loc["tracker"], months.loc["limited"]
    figures = recomputed(panel, results, "limited")
    active = tracker["ret"] - tracker["benchmark_ret"]
    errors = np.abs(figures["net"].to_numpy()[: len(limited)] - limited["net"].to_numpy())
    return [
        {
            "market": name,
            "tracking error, realised": f"{active.std() * 12**0.5:.2%}",
            "predicted": f"{np.sqrt(12 * (tracker['tracking_error'] ** 2).mean()):.2%}",
            "net return's largest error": errors.max(),
            **{f"{key} / limit": figures[key].max() / most for key, most in limits.items()},
            "largest beta": figures["beta"].abs().max(),
            "months with a warning": int((limited["warning"] != "").sum()),
            "largest gap to cvxpy": solver_gap(experiment, panel),
        }
    ]


STUDIES = {
    "risk": (risk, "The bias statistic (and realised over root mean predicted variance)"),
    "mandates": (mandates, "A long-only fund within 3% of 1/N, and a long-short fund's limits"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=list(STUDIES))
    parser.add_argument("overrides", nargs="*", help="changes to the recipe, as for `premia`")
    parser.add_argument("--markets", nargs="+", choices=list(MARKETS), default=list(MARKETS))
    given = parser.parse_args()
    study, title = STUDIES[given.study]
    print_table(title, [row for name in given.markets for row in study(name, given.overrides)])


if __name__ == "__main__":
    main()
