"""The real markets that the portfolio benchmarks run on."""

from dataclasses import dataclass

import pandas as pd

from benchmarks.harness import SHARED_DATA
from premia.api import Experiment, Results
from premia.app.config import compose

FACTORS = f"data.factors={SHARED_DATA}/french/F-F_Research_Data_Factors.csv"


@dataclass(frozen=True)
class Market:
    overrides: tuple[str, ...]
    development_end: str
    """The last month of the panel's first two thirds, on which the defaults were chosen."""

    def experiment(self, *overrides: str, development: bool = False, **strategies) -> Experiment:
        """The recipe. `strategies` adds portfolios: its `robust`, with those settings changed."""
        end = [f"data.end={self.development_end}"] * development
        config = compose(["experiment=recommended", "workers=1", *self.overrides, *overrides, *end])
        recipe = config["strategy"]["robust"]
        config["strategy"] |= {name: recipe | changes for name, changes in strategies.items()}
        return Experiment.from_config(config)


def _file(name: str) -> tuple[str, ...]:
    return ("data=file", f"data.path={SHARED_DATA}/{name}", FACTORS)


_INDUSTRIES = ("data=french", f"data.path={SHARED_DATA}/french/49_Industry_Portfolios.csv", FACTORS)
_FUND = ("universe.most_liquid=500", "costs=liquidity", "costs.aum=1e8", "costs.capacity=[]")
ALL = {
    "stocks": Market(_file("us_stocks_1963_1993.parquet"), "1983-12"),
    "industries": Market((*_INDUSTRIES, "data.end=2025-09"), "1992-12"),  # where the factors end
    "liquid": Market((*_file("us_daily_1985_2017.parquet"), *_FUND), "2007-03"),
    "portfolios": Market(("data=portfolios",), "1994-10"),
}
MARKETS = {k: m for k, m in ALL.items() if SHARED_DATA.is_dir() or FACTORS not in m.overrides}


def outcomes(results: Results) -> pd.DataFrame:
    """Each month's returns beside what was predicted of them, dated when they were earned."""
    formed = results.diagnostics["portfolios"]
    formed = formed.assign(date=formed["date"] + pd.offsets.MonthEnd())
    return results.returns.merge(formed, on=["date", "portfolio"])
