import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from linearmodels import FamaMacBeth
from numpy.testing import assert_allclose

from premia.api import ConfigError, run
from premia.evaluation.signal import SignalTest
from tests.panels import SHORT, long_frame

KEYS = {"returns": "excess", "split": SHORT, "model": "ols", "uncertainty": "none"}
COLUMNS = ["market_cap", "value", "quality"]


@pytest.fixture(scope="module")
def frame():
    return long_frame(assets=120, months=100)


@pytest.fixture(scope="module")
def tested(frame):
    return run(frame, experiment="signal", signal="value", features="none", **KEYS)


def newey_west(series, regressors=None):
    x = np.ones(len(series)) if regressors is None else sm.add_constant(regressors.to_numpy())
    lags = int(4 * (len(series) / 100) ** (2 / 9))
    return sm.OLS(np.asarray(series), x).fit(cov_type="HAC", cov_kwds={"maxlags": lags})


def test_slopes_agree_with_linearmodels(frame, tested):
    wide = frame.pivot(index="date", columns="asset", values="ret").shift(-1)
    rows = frame.join(wide.stack().rename("y"), on=["date", "asset"]).dropna()
    rows = rows.set_index(["asset", "date"]).assign(one=1.0)
    table = tested.table("signal_slopes")
    for row, columns in enumerate([["value"], COLUMNS]):
        peer = FamaMacBeth(rows["y"], rows[["one", *columns]]).fit()
        assert table["Slope"][row] == pytest.approx(peer.params["value"], rel=1e-5)
        assert table["t"][row] == pytest.approx(
            newey_west(peer.all_params["value"]).tvalues[0], rel=1e-5
        )


def test_clark_west_is_that_of_two_separate_runs(frame, tested):
    without = run(frame, exclude="value", features="none", strategy="hl", **KEYS)
    rows = tested.forecasts.assign(small=without.forecasts["forecast"]).dropna(subset="realized")
    terms = 2 * (rows["realized"] - rows["small"]) * (rows["forecast"] - rows["small"])
    expected = newey_west(terms.groupby(rows["date"]).mean()).tvalues[0]
    assert tested.table("signal_accuracy")["Clark-West t"][0] == pytest.approx(expected)
    gains = tested.table("signal_gains").set_index("Portfolio")
    assert gains.loc["HL (EW)", "Without"] == pytest.approx(without.metrics["hl_ew/net_sharpe"])


def test_sorts_and_their_spanning_agree_with_pandas_and_statsmodels():
    full = long_frame(assets=100, months=70).groupby("asset").filter(lambda own: len(own) == 70)
    full = full[full["asset"].isin(full["asset"].unique()[:10])]
    results = run(full, signal="value", strategy="equal_weight", **KEYS)
    rows = full.assign(y=full.groupby("asset")["ret"].shift(-1)).dropna()

    def spread(column):
        group = rows.groupby("date")[column].transform(lambda v: pd.qcut(v, 5, labels=False))
        means = rows.groupby(["date", group])["y"].mean().unstack()
        return means[4] - means[0]

    sorts = results.table("signal_sorts").set_index(["Weights", "Group"])
    assert_allclose(sorts.loc[("Equal", "High - low"), "Mean"], spread("value").mean(), rtol=1e-5)
    peer = newey_west(spread("value"), pd.concat([spread("market_cap"), spread("quality")], axis=1))
    spanning = results.table("signal_spanning").iloc[0]
    assert_allclose(
        [spanning["Alpha"], spanning["t"]], [peer.params[0], peer.tvalues[0]], rtol=1e-4
    )


def test_a_real_signal_is_useful_and_a_noisy_copy_of_it_is_not(frame, tested):
    assert SignalTest.of(tested).verdict().startswith("Yes.")
    noise = np.random.default_rng(1).normal(size=len(frame))
    copy = run(frame.assign(copy=frame["value"] + noise), signal="copy", strategy="hl", **KEYS)
    assert copy.table("signal_slopes")["p"][0] < 0.001  # alone it predicts
    assert SignalTest.of(copy).verdict().startswith("No.")


def test_a_dummy_is_sorted_into_its_two_values(frame):
    flagged = frame.assign(flag=(frame["quality"] > 1).astype(float)).drop(columns="quality")
    table = run(flagged, signal="flag", strategy="hl", **KEYS).table("signal_sorts")
    assert table.query("Weights == 'Equal'")["Group"].tolist() == ["1", "5", "High - low"]


def test_a_signal_must_be_named_and_be_a_characteristic(frame):
    with pytest.raises(ConfigError, match="signal=COLUMN"):
        run(frame, experiment="signal", **KEYS)
    with pytest.raises(ConfigError, match="ret"):
        run(frame, signal="ret", **KEYS)
