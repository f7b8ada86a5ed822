import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from premia import api
from tests.panels import SHORT, SMALL, long_frame


@pytest.fixture(scope="module")
def results():
    return api.run(SMALL, split=SHORT, model="ols", strategy=["hl", "cmve"], name="first")


@pytest.mark.parametrize("uncertainty", ["auto", "clustered"])
def test_ols_coefficients_and_errors_are_those_of_the_jackknife_over_months(uncertainty):
    frame = long_frame()
    keys = {"model": "ols", "features": "none", "split": SHORT, "uncertainty": uncertainty}
    table = api.run(frame, returns="excess", **keys).coefficients
    first = table[table["fit_date"] == "2003-01-31"].set_index("predictor")
    wide = frame.pivot(index="date", columns="asset", values="ret").shift(-1)
    rows = frame.join(wide.stack().rename("y"), on=["date", "asset"]).dropna()
    rows = rows[rows["date"] < "2003-01-31"].assign(intercept=1.0)

    def slopes(rows):
        return sm.OLS(rows["y"], rows[first.index]).fit().params

    shifts = np.array([slopes(rows[rows["date"] != d]) - slopes(rows) for d in set(rows["date"])])
    assert_allclose(first["coefficient"], slopes(rows), rtol=1e-5)
    assert_allclose(first["se"], np.sqrt(35 / 36 * (shifts**2).sum(0)), rtol=1e-5)


@pytest.mark.parametrize("model", ["lasso", "pls"])
def test_coefficients_rebuild_the_forecasts_and_have_errors(model):
    spec = {"name": model, "macro_penalty": 10}
    experiment = api.Experiment.from_config({"data": SMALL, "split": SHORT, "model": spec})
    results, month = experiment.run(), experiment.panel().month(-1)
    last = results.coefficients.groupby("predictor").last()
    slopes = last["coefficient"][api.predictor_names(month)]
    rebuilt = last["coefficient"]["intercept"] + api.predictors(month) @ slopes
    assert_allclose(results.at("2020-12").mean, rebuilt, atol=1e-8)
    assert_allclose(results.fits["2020-01"].predict(month), rebuilt, atol=1e-8)
    assert (last["se"][list(month.names)] > 0).all()


def test_a_month_gives_the_error_and_volatility_of_any_portfolio(results):
    date = pd.Timestamp("2019-06-30")
    month, held = (
        results.at("2019-06"),
        results.weights.query("date == @date and portfolio == 'cmve'"),
    )
    weights = held.set_index("asset")["weight"].sample(frac=1, random_state=0)
    told = results.diagnostics["portfolios"].set_index(["date", "portfolio"]).loc[date, "cmve"]
    assert month.se(weights) == pytest.approx(told["se"])
    assert month.volatility(weights) == pytest.approx(told["volatility"])
    assert weights @ month.error @ weights == pytest.approx(told["se"] ** 2, rel=1e-5)
    assert weights @ month.risk @ weights == pytest.approx(told["volatility"] ** 2, rel=1e-5)
    with pytest.raises(api.DataError, match="'nobody', which has no forecast"):
        month.se(pd.Series({"nobody": 1.0}))
    with pytest.raises(api.DataError, match="No forecast was made in 1990-01"):
        results.at("1990-01")


def test_a_saved_run_loads_with_the_covariances_that_were_asked_for(results, tmp_path):
    last, whole = (api.load(results.save(tmp_path / k, covariances=k)) for k in ("last", "all"))
    pd.testing.assert_frame_equal(last.coefficients, results.coefficients)
    pd.testing.assert_frame_equal(last.table("headline"), results.table("headline"))
    pd.testing.assert_frame_equal(last.at("2020-12").risk, results.at("2020-12").risk)
    pd.testing.assert_frame_equal(whole.at("2019-03").error, results.at("2019-03").error)
    assert (last.name, last.fingerprint) == ("first", results.fingerprint)
    with pytest.raises(api.DataError, match="covariances=all"):
        last.at("2019-03")
    other = api.run(SMALL, split=SHORT, strategy=["hl", "cmve"], name="second")
    assert {"first", "second"} <= set(repr(api.compare(tmp_path / "last", other)).split())


def test_results_can_be_pickled(results):
    copy = pickle.loads(pickle.dumps(results))
    pd.testing.assert_series_equal(copy.at("2019-03").mean, results.at("2019-03").mean)


def test_a_typed_default_beats_the_models_own_and_settings_need_no_name():
    overrides = ["model=coco", "split=expanding", "split.train=24", "split.validation=30"]
    keys = {"features": {"winsorize": 0.01}, "uncertainty": "none", "strategy": "hl"}
    config = api.run(SMALL, overrides=overrides, **keys).config
    assert (config["split"]["name"], config["features"]["name"]) == ("expanding", "rank")


def test_keywords_go_on_top_of_an_experiment():
    keys = {"experiment": "recommended", "overrides": ["split.validation=6"], "model": "ols"}
    results = api.run(long_frame(months=80), returns="excess", split={"train": 24}, **keys)
    assert (results.config["split"]["train"], results.config["split"]["validation"]) == (24, 6)
    assert results.choices["model"] == "ols" and "robust" in set(results.returns["portfolio"])
