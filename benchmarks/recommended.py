"""`experiment=recommended` beside cMVE and Allena's sorts, on the same forecasts, net of costs.

`python -m benchmarks.recommended development` leaves out the markets that were held out while
the recipe was chosen.
"""

import sys
from dataclasses import dataclass

from benchmarks.harness import SHARED_DATA, print_table
from premia.api import Experiment
from premia.app.config import compose
from premia.evaluation.performance import sharpe

FACTORS = f"data.factors={SHARED_DATA}/french/F-F_Research_Data_Factors.csv"
STOCKS = ("data=file", f"data.path={SHARED_DATA}/us_stocks_1963_1993.parquet", FACTORS)
INDUSTRIES = ("data=french", f"data.path={SHARED_DATA}/french/49_Industry_Portfolios.csv", FACTORS)


@dataclass(frozen=True)
class Market:
    name: str
    overrides: tuple[str, ...]
    first_year: int = 0  # of the returns that count


MARKETS = {
    "development": [
        Market("stocks to 1983", (*STOCKS, "data.end=1983-12")),
        Market("30 portfolios", ("data=portfolios",)),
        Market("simulated, seed 1", ("data=market", "seed=1")),
    ],
    "holdout": [
        Market("stocks from 1984", STOCKS, first_year=1984),
        Market("49 industries", (*INDUSTRIES, "data.end=2025-09")),  # where the factors end
        Market("simulated, seed 100", ("data=market", "seed=100")),
    ],
}


def measure(market: Market) -> dict[str, float | str]:
    config = compose(["experiment=recommended", *market.overrides])
    config["strategy"] |= {
        "robust, dollar neutral": config["strategy"]["robust"] | {"net": 0},
        "matching_hl": "matching_hl",
        "t_sorted": "t_sorted",
    }
    returns = Experiment.from_config(config).run().returns
    returns = returns[returns["date"].dt.year >= market.first_year]
    net = returns.groupby("portfolio", observed=True, sort=False)["net"]
    ratios = {name: float(sharpe(series.to_numpy())) for name, series in net}
    robust, best = ratios["robust"], max(v for k, v in ratios.items() if k.endswith(("_ew", "_vw")))
    targets = {
        "twice the best sort": robust >= 2 * best,
        "0.5 above the best sort": robust >= best + 0.5,
        "above cmve": robust > ratios["cmve"],
    }
    return {
        "months": f"{returns['date'].min():%Y-%m} to {returns['date'].max():%Y-%m}",
        **{target: "met" if met else "missed" for target, met in targets.items()},
        **ratios,
    }


def main(samples: tuple[str, ...] = tuple(MARKETS)) -> None:
    for sample in samples:
        markets = [m for m in MARKETS[sample] if SHARED_DATA.is_dir() or FACTORS not in m.overrides]
        columns = {market.name: measure(market) for market in markets}
        labels = dict.fromkeys(label for column in columns.values() for label in column)
        rows = [{"": k} | {name: col.get(k, "") for name, col in columns.items()} for k in labels]
        print_table(f"Annual net Sharpe ratios: {sample}", rows)


if __name__ == "__main__":
    main(tuple(sys.argv[1:] or MARKETS))
