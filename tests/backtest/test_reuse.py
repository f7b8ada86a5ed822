"""What a warm cache may reuse, and that it never changes a result."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

from premia.api import Errors, Fit, LowRank, Model, Uncertainty, build, run
from tests.panels import SHORT, MemoryCache, long_frame

WORK = []


@dataclass(frozen=True)
class Slopes(Fit):
    slopes: np.ndarray

    def predict(self, month):
        return month.x @ self.slopes

    def error(self, month):
        return LowRank.from_variances(np.full(month.n_rows, 1e-4))


class Counted(Model):
    tuned: ClassVar = True

    def fit(self, window):
        WORK.append("fit")
        return Slopes(np.nan_to_num(window.train.target) @ window.train.x / window.train.n_rows)


class CountedErrors(Uncertainty):
    def estimate(self, fitted):
        WORK.append("errors")
        return Errors(fitted.fit.error)


def growing(months=66):
    """Its last month brings a listing and an industry, each of which sorts first."""
    frame = long_frame(months=months)
    frame["industry"] = np.where(frame["asset"] < "S025", "mines", "shops")
    new = frame.tail(1).assign(asset="A new one", industry="airlines")
    return pd.concat([frame, new], ignore_index=True)


def until(frame, months):
    return frame[frame["date"] < frame["date"].unique()[months]]


def backtest(frame, **keys):
    WORK.clear()
    usual = {"model": Counted(), "uncertainty": CountedErrors(), "split": SHORT, "workers": 1}
    return run(frame, returns="excess", **usual | {"strategy": "confident_hl"} | keys)


def assert_same(ours, theirs):
    for name in ("forecasts", "weights", "returns", "coefficients"):
        pd.testing.assert_frame_equal(getattr(ours, name), getattr(theirs, name), check_exact=True)


@pytest.mark.parametrize("residual", ["iid", "factor"])
@pytest.mark.parametrize("name", ["lasso", "ipca"])
def test_a_new_month_with_a_new_listing_and_industry_fits_nothing_again(
    name, residual, monkeypatch
):
    cache, frame, model = MemoryCache(), growing(), build("model", name)
    keys = {"model": model, "residual": residual, "uncertainty": "auto"}
    cold = backtest(frame, **keys)
    backtest(until(frame, 65), cache=cache, **keys)
    monkeypatch.setattr(type(model), "fit", lambda self, window: pytest.fail("it was refitted"))
    assert_same(backtest(frame, cache=cache, **keys), cold)


@dataclass(frozen=True)
class ByCode(Slopes):
    def predict(self, month):
        return self.slopes[month.asset]


class OwnMeans(Model):
    def fit(self, window):
        WORK.append("fit")
        train = window.train
        return ByCode(np.bincount(train.asset, np.nan_to_num(train.target), len(train.asset_names)))


def test_a_plugins_fit_is_not_reused_once_a_listing_has_moved_the_assets_codes():
    cache, frame = MemoryCache(), growing()
    backtest(until(frame, 64), cache=cache, model=OwnMeans())
    backtest(until(frame, 65), cache=cache, model=OwnMeans())
    assert WORK == []
    warm = backtest(frame, cache=cache, model=OwnMeans())
    assert WORK == ["fit", "errors"]  # the last refit alone
    assert_same(warm, backtest(frame, model=OwnMeans()))


def test_a_month_that_is_due_a_refit_costs_that_one():
    cache, frame = MemoryCache(), growing(61)
    backtest(until(frame, 60), cache=cache)
    backtest(frame, cache=cache)
    assert WORK == ["fit", "errors"]


def test_another_uncertainty_method_trains_nothing():
    cache = MemoryCache()
    backtest(growing(), cache=cache, uncertainty="none", strategy="hl")
    backtest(growing(), cache=cache)
    assert WORK == ["errors"] * 3


def test_a_rolling_window_forgets_an_edit_that_it_has_passed():
    cache, frame, split = MemoryCache(), growing(100), SHORT | {"name": "rolling"}
    frame["ivol"] = 0.1  # else it is derived from 36 months of returns
    backtest(frame, cache=cache, split=split)
    frame.loc[frame["date"] == "2000-06-30", "value"] *= -1
    backtest(frame, cache=cache, split=split)
    assert WORK == ["fit", "errors"]


@pytest.mark.parametrize("column", ["ret", "value", "market_cap", "industry", "asset"])
def test_a_cache_from_a_longer_or_an_edited_panel_changes_nothing(column):
    cache, frame = MemoryCache(), growing(80)
    keys = {"model": "lasso", "uncertainty": "clustered", "strategy": ["hl", "cmve"]}
    backtest(frame, cache=cache, **keys)
    edited, rows = until(frame, 70).copy(), np.flatnonzero(frame["date"] == "2003-09-30")[[0, -1]]
    edited.loc[rows, column] = frame.loc[rows[::-1], column].to_numpy()
    assert_same(backtest(edited, cache=cache, **keys), backtest(edited, **keys))


def test_a_cache_folder_serves_later_runs_and_their_fits(tmp_path):
    cold = backtest(growing(), cache=tmp_path)
    warm = backtest(growing(), cache=str(tmp_path))
    assert_same(warm, cold)
    assert (warm.fits["2004-01"].slopes == cold.fits[pd.Timestamp("2004-01-31")].slopes).all()
    assert WORK == []
