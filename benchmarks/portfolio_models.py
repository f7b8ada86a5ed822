"""`msrr`, `attention` and `autoencoder` beside lasso and NN-3, out of sample on the shared panels.

Every model has its default settings. The networks take tens of minutes on one core.
"""

import argparse

import numpy as np

from benchmarks.harness import SHARED_DATA, print_table
from premia.api import run
from premia.core.sharpe import sharpe

FACTORS = {"factors": SHARED_DATA / "french" / "F-F_Research_Data_Factors.csv"}
PANELS = {
    "Stocks, 1963-1993": {"name": "file", "path": SHARED_DATA / "us_stocks_1963_1993.parquet"},
    "Stocks, 1985-2017": {"name": "file", "path": SHARED_DATA / "us_daily_1985_2017.parquet"},
    "49 industries": {
        "name": "french",
        "path": SHARED_DATA / "french" / "49_Industry_Portfolios.csv",
        "start": "1970-01",  # when all 49 have returns
        "end": "2025-09",  # where the factors end
    },
}
MODELS = {
    "lasso": {"name": "lasso"},
    "nn3": {"name": "nn3"},
    "msrr": {"name": "msrr"},
    "msrr, 1,000 random features": {"name": "msrr", "features": 1000},
    "attention": {"name": "attention"},
    "autoencoder": {"name": "autoencoder"},
}
NETWORKS = ("nn3", "attention", "autoencoder")
REFIT_EVERY = 120  # months
PORTFOLIOS = ("hl_ew", "cmve", "robust")


def measure(data, model: dict, accelerator: str, **keys) -> dict[str, str]:
    """Annual Sharpe ratios, gross and net of costs, and the out-of-sample R^2."""
    trainer = {"trainer": {"accelerator": accelerator}} if model["name"] in NETWORKS else {}
    results = run(
        data,
        model=model | trainer,
        strategy=["hl", "cmve", "robust"],
        split={"refit_every": REFIT_EVERY},
        **keys,
    )
    returns, rows = (
        results.returns.dropna(subset="ret"),
        results.forecasts.dropna(subset="realized"),
    )
    errors = rows["realized"] - rows["forecast"]
    row = {
        "months": f"{returns['date'].min():%Y-%m} to {returns['date'].max():%Y-%m}",
        "R^2": f"{1 - np.sum(errors**2) / np.sum(rows['realized'] ** 2):.2%}",
    }
    for name in PORTFOLIOS:
        own = returns[returns["portfolio"] == name]
        row[name] = " / ".join(f"{sharpe(own[key].to_numpy()):.2f}" for key in ("ret", "net"))
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainer", choices=["cpu", "gpu"], default="cpu")
    arguments = parser.parse_args()
    for title, data in PANELS.items():
        table = [
            {"model": name} | measure(data | FACTORS, model, arguments.trainer)
            for name, model in MODELS.items()
        ]
        print_table(f"{title}: Sharpe ratios, gross / net", table)
