from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from premia import api
from premia.core.errors import ConfigError, DataError
from premia.core.panel import ROW_FIELDS
from premia.data.features import Features, Rank, Standardize, Untransformed, standardize_on_history
from premia.data.frame import panel_from_frame
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.data.ranks import scaled_ranks
from premia.data.universe import Universe
from tests.data.samples import assert_same, by_row, clean_frame, factor_frame

FEATURES = [Rank, Standardize, Untransformed]
SCREENS = Universe(min_nyse_size=0.2, min_price=5, largest=25)


def market():
    return replace(Market(assets=40, months=60, characteristics=8).load(0), ivol=None)


def pandas_ranks(x):
    frame = pd.DataFrame(x)
    return ((2 * frame.rank() - 1) / frame.count() - 1).fillna(0)


@settings(derandomize=True, deadline=None, database=None)
@given(
    arrays(
        np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.floats(width=32)
    )
)
def test_ranks_agree_with_scipy_on_any_floats(x):
    ranks = stats.rankdata(x, axis=0, nan_policy="omit")
    expected = np.nan_to_num((2 * ranks - 1) / (~np.isnan(x)).sum(axis=0) - 1)
    np.testing.assert_allclose(scaled_ranks(x), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(6000, 25), (70_000, 2), (0, 3)])
def test_ranks_of_large_months(shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    x[:, ::2], x[x > 1] = x[:, ::2].round(1), np.nan
    np.testing.assert_allclose(scaled_ranks(x), pandas_ranks(x).astype(float), atol=1e-6)


def test_standardize_and_none():
    x = np.array([[1, 5, np.nan], [2, 5, np.nan], [np.nan, 5, np.nan], [6, 5, np.nan]], np.float32)
    scores = np.nan_to_num(stats.zscore(x[:, 0], nan_policy="omit"))
    np.testing.assert_allclose(Standardize().transform(x), np.c_[scores, np.zeros((4, 2))], 1e-6)
    assert Untransformed().transform(x)[2].tolist() == [2, 5, 0]


def test_macro_is_standardised_on_its_own_past():
    series = np.array([np.nan, 0.1, 0.1, 0.4, np.nan, 0.9])
    filled = [0.1, 0.1, 0.4, 0.4, 0.9]
    expected = [0, 0, 0, *(stats.zscore(filled[:n], ddof=1)[-1] for n in (3, 4, 5))]
    np.testing.assert_allclose(standardize_on_history(series[:, None])[:, 0], expected)


def test_price_signals_agree_with_pandas_by_calendar_month():
    frame = clean_frame(assets=5, months=60)[["date", "asset", "ret"]].drop(index=[100, 105, 231])
    factors = factor_frame()
    raw = panel_from_frame(frame, returns="excess", factors=factors)
    panel = prepare(raw, Untransformed(), Universe())
    assert panel.months[0] == raw.months[12]

    r = frame.pivot(index="date", columns="asset", values="ret")
    m = factors.set_index("date")["mktrf"][r.index]
    m.iloc[0] = r.iloc[0].mean()  # a panel holds no factors for its first month

    def growth(lag, months):
        known = np.log1p(r).shift(lag).rolling(months, -(-2 * months // 3))
        return np.expm1(months * known.mean())

    window = r.rolling(36, 12)
    n, correlation = window.count(), window.corr(m)
    expected = {
        "mom1m": r,
        "mom6m": growth(1, 5),
        "mom12m": growth(1, 11),
        "mom36m": growth(12, 24),
        "chmom": growth(0, 6) - growth(6, 6),
        "retvol": r.rolling(12, 8).std(ddof=0),
        "maxret": r.rolling(12, 8).max(),
        "season": pd.concat(map(r.shift, (11, 23, 35))).groupby(level=0).mean(),
        "beta": correlation * window.std() / (r * 0).add(m, axis=0).rolling(36, 12).std(),
        "idiovol": window.std() * np.sqrt((1 - correlation**2) * (n - 1) / (n - 2)),
    }
    assert panel.names == tuple(expected)
    for column, (name, values) in enumerate(expected.items()):
        values = values.to_numpy()[12:][r.notna()[12:]]
        known = ~np.isnan(values)
        np.testing.assert_allclose(panel.x[known, column], values[known], atol=1e-6, err_msg=name)
        assert panel.summary.missing[name] == pytest.approx(1 - known.mean())
    np.testing.assert_allclose(panel.ivol, values)


def test_signals_from_next_ret_equal_those_from_ret():
    frame = clean_frame(months=30)[["date", "asset", "ret"]]
    frame.loc[:11, "ret"] = np.nan
    led = frame.assign(next_ret=frame.groupby("asset")["ret"].shift(-1)).drop(columns="ret")
    ours, theirs = (
        prepare(panel_from_frame(f, returns="excess"), Rank(), Universe()) for f in (led, frame)
    )
    assert_same(ours, theirs, but=["ret"])


@pytest.mark.parametrize("features", FEATURES)
def test_nothing_after_a_month_changes_it(features):
    features = features(price_signals=True, winsorize=0.05)
    raw, rng, last = market(), np.random.default_rng(0), 40
    cut = raw.offsets[last + 1]
    for name in ("x", "ret", "market_cap", "price", "nyse"):
        rng.shuffle(getattr(raw, name)[cut:])
    rng.shuffle(raw.target[raw.offsets[last] :])
    rng.shuffle(raw.factors[last:])
    rng.shuffle(raw.macro[last + 1 :])
    ours, theirs = (prepare(p, features, SCREENS).window(0, last - 11) for p in (raw, market()))
    assert ours.months[-1] == raw.months[last]
    assert_same(ours.without_outcomes(), theirs.without_outcomes())
    assert_same(ours.window(0, last - 12), theirs.window(0, last - 12))


@pytest.mark.parametrize("features", FEATURES)
def test_row_order_asset_names_and_threads_change_no_bit(features, monkeypatch):
    features = features(price_signals=True, winsorize=0.05)
    raw, rng = replace(market(), factor_names=("a", "b", "c", "d")), np.random.default_rng(0)
    order = np.lexsort([rng.random(raw.n_rows), raw.month_of_row])
    rows = {
        name: getattr(raw, name)[order] for name in ROW_FIELDS if getattr(raw, name) is not None
    }
    rows["asset"] = len(raw.asset_names) - 1 - rows["asset"]
    moved = replace(raw, asset_names=raw.asset_names[::-1], **rows)
    theirs = prepare(raw, features, SCREENS)
    monkeypatch.setattr(pyarrow, "cpu_count", lambda: 3)
    ours = prepare(moved, features, SCREENS)
    bits = [
        by_row(p, np.column_stack([p.x, p.target, p.ivol]).view(np.int64)) for p in (ours, theirs)
    ]
    assert bits[0] == bits[1]


def test_screens_come_before_ranks_and_keep_targets():
    raw = market()
    rows = pd.DataFrame({"cap": raw.market_cap, "month": raw.month_of_row})
    breakpoint_ = rows["month"].map(rows[raw.nyse].groupby("month")["cap"].quantile(0.2))
    place = rows.groupby("month")["cap"].rank(ascending=False)
    kept = ((rows["cap"] >= breakpoint_) & (raw.price >= 5) & (place <= 25)).to_numpy()
    expected = raw.keep(kept)
    panel = prepare(raw, Rank(), SCREENS)
    np.testing.assert_array_equal(panel.realized, expected.target)
    for month, before in zip(panel.each_month(), expected.each_month(), strict=True):
        np.testing.assert_allclose(month.x, pandas_ranks(before.x), atol=1e-6)
    assert sum(n for what, n in panel.summary.counts.items() if "dropped" in what) == (~kept).sum()


def test_winsorising_never_touches_realised_returns():
    raw = market()
    returns = pd.Series(raw.target, copy=True)
    panel = prepare(raw, Rank(winsorize=0.1), Universe())
    low, high = (returns.groupby(raw.month_of_row).transform("quantile", q) for q in (0.1, 0.9))
    np.testing.assert_allclose(panel.target, returns.clip(low, high))
    np.testing.assert_array_equal(panel.realized, returns)


@pytest.mark.parametrize("price_signals", [False, True])
def test_a_return_of_8000x_is_reported_and_not_learned_from(price_signals):
    frame = clean_frame(assets=30, months=60)
    keys = {"returns": "excess", "model": "ols", "split": {"train": 24, "validation": 12}}
    keys["features"] = {"name": "rank", "price_signals": price_signals}
    frame.loc[600, "ret"] = np.nan
    without = api.run(frame, **keys)
    frame.loc[600, "ret"] = 8000
    results = api.run(frame, **keys)
    pd.testing.assert_frame_equal(results.forecasts, without.forecasts)
    assert any("8,000x for asset 101 in 2001-09" in note for note in results.data.notes)


def test_settings_that_the_data_cannot_meet():
    class Broken(Features):
        def transform(self, x):
            return x

    def raw():
        return panel_from_frame(clean_frame(), returns="excess")

    with pytest.raises(ConfigError, match="exchange"):
        prepare(raw(), Rank(), Universe(min_nyse_size=0.2))
    with pytest.raises(ConfigError, match=r"data\.macro"):
        prepare(raw(), Rank(interactions=True), Universe())
    with pytest.raises(ConfigError, match="finite"):
        prepare(raw(), Broken(), Universe())
    with pytest.raises(DataError, match="too short"):
        prepare(raw().window(0, 12), Rank(price_signals=True), Universe())
    with pytest.raises(DataError, match="No row passes"):
        prepare(market(), Rank(), Universe(min_price=1e9))
