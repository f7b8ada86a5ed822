"""A small market with volumes and industries, and plain pandas to check a fund's books against."""

import numpy as np
import pandas as pd

from premia.api import run
from tests.panels import SHORT, long_frame

FIRST = SHORT["train"] + SHORT["validation"]
ROBUST = {"name": "robust", "trading_aversion": 1}
EXTRAS = ["index_weight", "hard", "fee", "quality"]


def market(gaps=True):
    frame = long_frame()
    if not gaps:
        rows = pd.MultiIndex.from_product([frame["date"].unique(), sorted(set(frame["asset"]))])
        frame = frame.set_index(["date", "asset"]).reindex(rows).ffill()
        frame = frame.reset_index(names=["date", "asset"])
    rng, number = np.random.default_rng(1), frame["asset"].str[1:].astype(int)
    return frame.assign(
        industry="I" + (number % 4).astype(str),
        dollar_volume=rng.lognormal(17, 0.3, len(frame)) * (1 + number / 10),
        daily_volatility=rng.uniform(0.01, 0.03, len(frame)),
        index_weight=1.0 + number % 5,
        hard=1.0 * (number % 3 == 0),
        fee=0.01 * (number % 7),
    )


def backtest(frame, strategy, **settings):
    given = {"returns": "excess", "exclude": EXTRAS, "keep": EXTRAS}
    return run(frame, model="ols", split=SHORT, strategy=strategy, **(given | settings))


def wide(frame, column):
    """Test months x assets."""
    return frame.pivot(index="date", columns="asset", values=column).iloc[FIRST:]


def books(frame, results, portfolio):
    """The weights, the weights before each trade, and the gross returns."""
    r = wide(frame, "ret").shift(-1).fillna(0)
    own = results.weights[results.weights["portfolio"] == portfolio]
    w = own.pivot(index="date", columns="asset", values="weight").reindex_like(r).fillna(0)
    ret = (w * r).sum(axis=1)
    return w, (w * (1 + r)).div(1 + ret, axis=0).shift().fillna(0), ret


def table(results, name, portfolio):
    rows = results.returns if name == "returns" else results.diagnostics[name]
    return rows[rows["portfolio"] == portfolio]
