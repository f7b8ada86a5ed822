# %% [markdown]
# # A long-only fund's monthly trades
#
# A fund of $50m holds no shorts, stays near a value-weighted benchmark, and limits its turnover.
# Each month it reruns the backtest, whose last month is traded from what the fund really holds.
# The market is **simulated**: put your own frame or file in its place.

# %%
from pathlib import Path

import pandas as pd

from premia import api

FOLDER = Path("outputs/examples/long_only_fund")
CAPITAL = 50e6
MANDATE = {
    "name": "robust",  # weighs the forecast against its error, the risk and the cost of trading
    "long_only": True,
    "benchmark": "value_weight",
    "tracking_error": 0.04,  # yearly
    "max_weight": 0.15,
    "max_turnover": 0.10,  # monthly
    "error_aversion": 30.0,
    "trading_aversion": 1.0,
}


def backtest(**trading):
    """The mandate, at 20 basis points on each dollar bought or sold."""
    return api.run(
        "small_market",
        model="empirical_bayes",
        strategy={"fund": MANDATE},
        trading={"cost": 0.004, **trading},
    )


# %% [markdown]
# First, how would the mandate have done?

# %%
history = backtest()
print(history)
print(history.table("tracking").to_string())

# %% [markdown]
# Your custodian's statement becomes a file of `asset` and `weight`. This one is made up: the
# backtest's own holdings, rounded to half a percent.

# %%
held = history.diagnostics["trades"].set_index("asset")["held"]
rounded = (held / 0.005).round()
FOLDER.mkdir(parents=True, exist_ok=True)
(rounded / rounded.sum()).rename("weight").to_csv(FOLDER / "holdings.csv")

# %% [markdown]
# With `holdings`, this month's trades start from that file and keep the same limits.

# %%
live = backtest(holdings=FOLDER / "holdings.csv")
trades = live.diagnostics["trades"].set_index("asset")
orders = pd.DataFrame({"dollars": (CAPITAL * trades["trade"]).round()}).query("dollars != 0")
print("Orders on a simulated market:", orders.sort_values("dollars"), sep="\n")

today = live.weights["date"].max()
month = live.at(today)
target = live.weights[live.weights["date"] == today].set_index("asset")["weight"]
print(f"Premium {target @ month.mean[target.index]:.2%} a month,", end=" ")
print(f"standard error {month.se(target):.2%}, volatility {month.volatility(target):.2%}")
print(live.save(FOLDER / "run") / "trades.csv")
