from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from premia.api import DataError, Fit, FitError, Model, Strategy, run
from tests.panels import SHORT, SMALL, MemoryCache, long_frame

SEEN = []


class Spy(Model):
    tuned: ClassVar = True

    def fit(self, window):
        SEEN.append(window)
        return SpyFit()


class SpyFit(Fit):
    def predict(self, month):
        assert month.truth is None and month.realized is None
        assert np.isnan(month.target).all() and np.isnan(month.factors).all()
        return month.x[:, 0]


def spy(**keys):
    SEEN.clear()
    return run(**{"data": SMALL, "model": Spy(), "uncertainty": "none", "split": SHORT} | keys)


@pytest.mark.parametrize(("name", "starts"), [("expanding", [0, 0]), ("rolling", [0, 12])])
def test_windows_end_the_month_before_the_fit(name, starts):
    results = spy(split=SHORT | {"name": name})
    first = SEEN[0].train.months[0]
    spans = [
        [int((m - first).astype(int)) for p in (w.train, w.validation) for m in p.months[[0, -1]]]
        for w in SEEN
    ]
    assert spans == [[starts[0], 23, 24, 35], [starts[1], 35, 36, 47]]
    assert all(w.train.truth is None and not w.train.target.flags.writeable for w in SEEN)
    dates = results.forecasts[["date", "fit_date"]].drop_duplicates().to_numpy("datetime64[M]")
    assert (dates - first).astype(int).tolist() == [[t, t // 12 * 12] for t in range(36, 60)]
    assert results.forecasts.groupby("date")["realized"].count().iloc[-1] == 0  # the live forecast


def test_an_untuned_model_learns_from_both_windows_but_is_validated_on_one():
    frame = long_frame()
    results = run(frame, returns="excess", model="ols", features="none", split=SHORT)
    wide = frame.pivot(index="date", columns="asset", values="ret").shift(-1)
    rows = frame.join(wide.stack().rename("y"), on=["date", "asset"]).dropna()
    z = np.column_stack([np.ones(len(rows)), rows[["market_cap", "value", "quality"]]])
    month, y = pd.factorize(rows["date"])[0], rows["y"].to_numpy()

    def forecasts(months):
        return z @ np.linalg.lstsq(z[month < months], y[month < months])[0]

    first = results.forecasts[results.forecasts["date"] == "2003-01-31"].dropna()
    assert_allclose(first["forecast"], forecasts(36)[month == 36], atol=1e-8)
    held_out = (month >= 24) & (month < 36)
    assert results.validation_loss == pytest.approx(np.mean((y - forecasts(24))[held_out] ** 2))


def test_the_cache_gives_the_same_results_and_refits_only_when_it_must():
    cache = MemoryCache()
    cold = spy(cache=cache, strategy=["hl", "cmve"])
    warm = spy(cache=cache, strategy=["hl", "cmve"])
    assert not SEEN
    for name in ("forecasts", "weights", "returns"):
        pd.testing.assert_frame_equal(getattr(warm, name), getattr(cold, name), check_exact=True)
    for name, table in cold.diagnostics.items():
        pd.testing.assert_frame_equal(warm.diagnostics[name], table, check_exact=True)
    assert warm.data == cold.data
    spy(cache=cache, strategy="one_percent_hl", trading={"cost": 0.02}, sorts={"groups": 5})
    assert not SEEN
    for change in ({"seed": 1}, {"features": "standardize"}, {"split": SHORT | {"train": 25}}):
        spy(cache=cache, **change)
        assert len(SEEN) == 2


def test_gaps_in_the_calendar_and_a_month_with_one_stock():
    frame = long_frame()
    lone = (frame["date"] == "2004-03-31") & (frame["asset"] != "S001")
    frame = frame[~lone & ~frame["date"].isin(pd.to_datetime(["2001-06-30", "2003-06-30"]))]
    results = run(frame, returns="excess", split=SHORT | {"validation": 1, "refit_every": 1})
    assert np.isfinite(results.returns[["ret", "net"]]).all(axis=None)
    assert pd.Timestamp("2003-06-30") not in set(results.returns["date"])  # unknown is not zero
    assert pd.Timestamp("2004-03-31") not in set(results.weights["date"])


def test_returns_that_never_vary_are_refused():
    with pytest.raises(DataError, match="same return in every row"):
        run(long_frame().assign(ret=0.01), returns="excess", split=SHORT)


def test_too_short_a_history_names_the_keys():
    with pytest.raises(DataError, match=r"60 usable months.*split.train=84"):
        run(SMALL)


@pytest.mark.parametrize(
    ("wrong", "message"), [(lambda x: x[1:], "shape"), (lambda x: x * np.nan, "NaN")]
)
def test_a_wrong_prediction_stops_the_run(wrong, message, monkeypatch):
    monkeypatch.setattr(SpyFit, "predict", lambda self, month: wrong(month.x[:, 0]))
    with pytest.raises(FitError, match=f"model=spy gave .*{message}"):
        spy()


def tables(results, last="2100", names=None):
    for name in ("forecasts", "weights", "returns"):
        frame = getattr(results, name).drop(columns="realized", errors="ignore")
        if names and "asset" in frame:
            frame["asset"] = frame["asset"].map(names)
        keys = [key for key in ("date", "portfolio", "asset") if key in frame]
        yield frame[frame["date"] <= last].sort_values(keys, ignore_index=True)


SETTINGS = st.fixed_dictionaries(
    {
        "model": st.sampled_from(["ols", "lasso", "ridge"]),
        "residual": st.sampled_from(["iid", "factor"]),
        "features": st.fixed_dictionaries(
            {"name": st.sampled_from(["rank", "standardize"]), "price_signals": st.booleans()}
        ),
        "returns": st.just("excess"),
        "split": st.just(SHORT),
    }
)


@settings(max_examples=8)
@given(SETTINGS, st.integers(73, 88), st.integers(0, 99))
def test_scrambling_the_future_changes_nothing_in_the_past(keys, month, seed):
    frame, rng = long_frame(seed, months=90), np.random.default_rng(seed)
    cut, scrambled = frame["date"].unique()[month], frame.copy()
    later = frame["date"] > cut
    for column in ("ret", "market_cap", "value", "quality"):
        scrambled.loc[later, column] = rng.permutation(frame.loc[later, column])
    scrambled = scrambled[~later | (rng.random(len(frame)) < 0.8)]
    pairs = zip(tables(run(frame, **keys), cut), tables(run(scrambled, **keys), cut), strict=True)
    for ours, theirs in pairs:
        assert len(ours)
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


# Errors are stored in float32, and the default ones' allowance for drift magnifies that rounding.
@pytest.mark.parametrize(("uncertainty", "tolerance"), [("clustered", 1e-6), ("auto", 1e-4)])
@settings(max_examples=8)
@given(SETTINGS, st.integers(0, 99))
def test_row_order_and_asset_names_change_nothing(uncertainty, tolerance, keys, seed):
    keys = keys | {"uncertainty": uncertainty}
    frame = long_frame(seed, months=90)
    old = frame["asset"].unique()
    names = dict(
        zip(old, np.random.default_rng(seed).permutation([f"x{n}" for n in old]), strict=True)
    )
    renamed = frame.assign(asset=frame["asset"].map(names)).sample(frac=1, random_state=seed)
    pairs = zip(tables(run(frame, **keys), names=names), tables(run(renamed, **keys)), strict=True)
    for ours, theirs in pairs:
        pd.testing.assert_frame_equal(ours, theirs, rtol=tolerance, atol=1e-12)


class Meddler(Strategy):
    def weights(self, month):
        month.forecast.mean[:] = 0
        return month.held


def test_a_strategy_cannot_change_the_forecast_that_others_and_the_cache_share():
    with pytest.raises(ValueError, match="read-only"):
        run(SMALL, split=SHORT, strategy=Meddler())
