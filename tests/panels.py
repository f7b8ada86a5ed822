"""Small panels and settings that tests in several folders use."""

from dataclasses import replace

import numpy as np
import pandas as pd

from premia.api import Universe, Window, predictors
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare

SMALL = {"name": "market", "assets": 60, "months": 60, "characteristics": 5, "industries": 3}
SHORT = {"name": "expanding", "train": 24, "validation": 12, "refit_every": 12}


def small_panel(seed=0, interactions=False, **keys):
    settings = {key: value for key, value in SMALL.items() if key != "name"} | keys
    return prepare(Market(**settings).load(seed), Rank(interactions=interactions), Universe())


def window(panel, train=40, validation=0):
    known = replace(panel, realized=None, truth=None)
    return Window(known.window(0, train), known.window(train, train + validation), seed=0)


def dense(panel):
    """[1, Z], the target and the month of each row with a known target, in float64."""
    known = ~np.isnan(panel.target)
    macro = panel.macro[panel.month_of_row]
    z = predictors(replace(panel, macro=panel.macro[:, :0], macro_names=())).astype(float)
    for series in macro.T:
        z = np.column_stack([z, series, *(series * panel.x.T if panel.interactions else [])])
    z = np.column_stack([np.ones(len(z)), z])
    return z[known], panel.target[known], panel.month_of_row[known]


def long_frame(seed=0, assets=50, months=60):
    """A user's table, with gaps: date, asset, ret, market_cap and two signals."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2000-01-31", periods=months, freq="ME")
    signals = rng.normal(size=(2, months, assets))
    ret = rng.normal(0.005, 0.08, (months, assets)) + rng.normal(0, 0.04, (months, 1))
    ret[1:] += 0.01 * signals[0, :-1]
    frame = pd.DataFrame(
        {
            "date": dates.repeat(assets),
            "asset": np.tile([f"S{i:03}" for i in range(assets)], months),
            "ret": ret.ravel(),
            "market_cap": rng.lognormal(6, 1, months * assets),
            "value": signals[0].ravel(),
            "quality": signals[1].ravel(),
        }
    )
    return frame[rng.random(len(frame)) > 0.03].reset_index(drop=True)


class MemoryCache(dict):
    def load(self, key):
        return self.get(key)

    def store(self, key, arrays):
        self[key] = {name: np.array(array) for name, array in arrays.items()}
