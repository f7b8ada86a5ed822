import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from premia.api import ConfigError, Forecast, LowRank, Opportunity, Sorts, build

SORTS = ["hl", "confident_hl", "low_confident_hl", "one_percent_hl", "low_ivol_hl"]


def month(n, seed=0, mean=None, **known):
    rng = np.random.default_rng(seed)
    error = LowRank(rng.normal(0, 0.003, (n, 3)), rng.uniform(1e-6, 1e-5, n))
    forecast = Forecast(rng.normal(0.002, 0.01, n) if mean is None else mean, error)
    known = {"market_cap": rng.lognormal(size=n), "ivol": rng.uniform(0.05, 0.2, n)} | known
    return Opportunity(forecast, np.zeros(n), **known)


def weights(spec, opportunity, by_value=False, **sorts):
    return build("strategy", spec).weights(opportunity, Sorts(**sorts), by_value)


def decile(series, top):
    u = (series.rank() - 0.5) / len(series)
    return series.index[u > 0.9 if top else u < 0.1]


@pytest.mark.parametrize("by_value", [False, True])
@pytest.mark.parametrize("name", [*SORTS, "t_sorted"])
def test_sorts_agree_with_plain_pandas(name, by_value):
    m = month(1237)
    forecast, se = pd.Series(m.forecast.mean), pd.Series(m.forecast.se)
    expected = pd.Series(0.0, forecast.index)
    for sign in (1, -1):
        leg = decile(forecast, sign > 0)
        held = {
            "hl": leg,
            "confident_hl": decile((forecast.abs() / se)[leg], True),
            "low_confident_hl": decile((forecast.abs() / se)[leg], False),
            "one_percent_hl": decile(forecast[leg], sign > 0),
            "low_ivol_hl": decile((forecast.abs() / m.ivol)[leg], True),
            "t_sorted": decile(forecast / se, sign > 0),
        }[name]
        size = m.market_cap[held] if by_value else np.ones(len(held))
        expected[held] = sign * size / size.sum()
    assert_allclose(weights(name, m, by_value), expected)


@pytest.mark.parametrize("measure", ["inverse_se", "precision", "relative"])
def test_confidence_measures(measure):
    m = month(500)
    mean, error = m.forecast.mean, m.forecast.error
    matrix, centring = (
        error.loadings @ error.loadings.T + np.diag(error.diagonal),
        np.eye(500) - 1 / 500,
    )
    confidence = {
        "inverse_se": np.diag(matrix) ** -0.5,
        "precision": np.abs(mean) / np.diag(matrix),
        "relative": np.abs(centring @ mean) / np.diag(centring @ matrix @ centring) ** 0.5,
    }[measure]
    expected = decile(pd.Series(confidence)[decile(pd.Series(mean), True)], True)
    held = weights({"name": "confident_hl", "confidence": measure}, m)
    assert list(np.flatnonzero(held > 0)) == list(expected)


@given(st.integers(8, 400), st.integers(0, 99))
def test_every_leg_has_two_assets_and_the_one_percent_sort_matches_in_size(n, seed):
    m = month(n, seed)
    held = {name: weights(name, m) for name in SORTS}
    for w in held.values():
        assert min((w > 0).sum(), (w < 0).sum()) >= 2
        assert_allclose([w[w > 0].sum(), w[w < 0].sum()], [1, -1])
    assert np.count_nonzero(held["one_percent_hl"]) == np.count_nonzero(held["confident_hl"])


@given(st.integers(1, 300), st.integers(1, 40), st.integers(0, 99))
def test_tied_forecasts_stay_together(n, distinct, seed):
    mean = np.random.default_rng(seed).integers(distinct, size=n) / 100
    for name in ("hl", "one_percent_hl", "matching_hl"):
        held = pd.Series(weights(name, month(n, mean=mean)))
        assert (held.groupby(mean).nunique() == 1).all()


@pytest.mark.parametrize("name", [*SORTS, "matching_hl", "t_sorted"])
def test_a_constant_forecast_or_a_tiny_month_takes_no_position(name):
    assert not weights(name, month(500, mean=np.full(500, 0.01))).any()
    assert not any(weights(name, month(n)).any() for n in (1, 2, 3))


def test_the_matching_sort_predicts_what_confident_hl_predicts():
    m = month(2000)
    ordered = np.sort(m.forecast.mean)
    target = weights("confident_hl", m) @ m.forecast.mean
    best = min(abs(ordered[-k:].mean() - ordered[:k].mean() - target) for k in range(1, 1000))
    assert abs(weights("matching_hl", m) @ m.forecast.mean - target) == pytest.approx(best)


def test_nyse_breakpoints_and_capped_value_weights():
    nyse = np.arange(100) % 2 == 0
    mean = np.where(nyse, np.arange(100), np.arange(100) * 10 - 500) / 1e4  # the rest spread wider
    m = month(100, mean=mean, nyse=nyse, market_cap=np.arange(1.0, 101))
    held = weights("hl", m, by_value=True, breakpoints="nyse", cap_percentile=80)
    assert (held > 0).tolist() == (mean > 0.0090 - 1e-9).tolist()
    capped = np.minimum(m.market_cap, np.percentile(m.market_cap[nyse], 80))[held > 0]
    assert_allclose(held[held > 0], capped / capped.sum())
    with pytest.raises(ConfigError, match="exchange"):
        weights("hl", month(100), breakpoints="nyse")
