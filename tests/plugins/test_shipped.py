from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from premia.api import ConfigError, DataError, build, predictors, run
from tests.panels import SHORT, SMALL, dense, small_panel, window


def test_sklearn_ridge_matches_the_built_in_one():
    data = window(small_panel(), validation=12)
    rows = (~np.isnan(data.train.target)).sum()
    spec = {"name": "sklearn", "estimator": "sklearn.linear_model.Ridge"}
    theirs = build("model", spec | {"params": {"alpha": [1e-4 * rows, 0.3 * rows]}}).fit(data)
    ours = build("model", {"name": "ridge", "l2": [1e-4, 0.3], "macro_penalty": 1}).fit(data)
    month = data.validation.month(0)
    assert_allclose(theirs.predict(month), ours.predict(month), atol=1e-8)


@pytest.mark.parametrize(
    "keys", [{"estimator": "sklearn.nope.Model"}, {"params": {"no_such_parameter": 1}}]
)
def test_a_wrong_estimator_is_refused_before_any_data_is_read(keys):
    with pytest.raises(ConfigError, match="cannot build"):
        build("model", {"name": "sklearn", **keys})


def test_sklearn_takes_a_pipeline_as_an_instance_or_as_a_config():
    data, pipeline = window(small_panel(), validation=12), make_pipeline(StandardScaler(), Ridge())
    steps = [
        {"_target_": f"sklearn.{s}"} for s in ("preprocessing.StandardScaler", "linear_model.Ridge")
    ]
    config = {"_target_": "sklearn.pipeline.make_pipeline", "_args_": steps}
    z, r, _ = dense(data.train)
    month = data.validation.month(0)
    peer = make_pipeline(StandardScaler(), Ridge(500)).fit(z[:, 1:], r)
    for estimator in (pipeline, config):
        spec = {"name": "sklearn", "estimator": estimator, "params": {"ridge__alpha": 500}}
        forecast = build("model", spec).fit(data).predict(month)
        assert_allclose(forecast, peer.predict(predictors(month).astype(float)), atol=1e-8)
    assert pipeline[-1].alpha == 1 and not hasattr(pipeline[-1], "coef_")


def test_lightgbm_learns_an_interaction_that_a_linear_model_cannot():
    panel = small_panel(assets=300, macro=0)
    truth = 0.05 * (panel.x[:, 0] > 0) * (panel.x[:, 1] > 0)
    panel = replace(panel, target=truth + np.random.default_rng(0).normal(0, 0.03, panel.n_rows))
    data, errors = window(panel, validation=12), {}
    for name in ("lightgbm", "ols"):
        forecast = build("model", name).fit(data).predict(panel.month(55))
        errors[name] = np.std(forecast - truth[panel.month_of_row == 55])
    assert errors["lightgbm"] < 0.4 * errors["ols"]


def test_ipca_recovers_a_known_factor_model():
    panel, rng = small_panel(assets=300, months=100), np.random.default_rng(0)
    betas = np.column_stack([np.ones(panel.n_rows), panel.x]) @ rng.normal(size=(6, 2))
    factors = rng.normal([0.01, 0.005], 0.02, (100, 2))
    target = (betas * factors[panel.month_of_row]).sum(1) + rng.normal(0, 0.005, panel.n_rows)
    model = build("model", {"name": "ipca", "factors": 2})
    fit = model.fit(window(replace(panel, target=target), train=80, validation=12))
    expected = betas[panel.month_of_row == 95] @ factors[:80].mean(0)
    assert_allclose(fit.predict(panel.month(95)), expected, atol=3e-4)


def test_external_forecasts_give_the_portfolios_of_the_run_that_made_them(tmp_path):
    original, path = run(SMALL, split=SHORT), tmp_path / "theirs.csv"
    original.forecasts.sample(frac=1, random_state=0).to_csv(path)
    results = run(SMALL, split=SHORT, model={"name": "external", "path": path})
    pd.testing.assert_frame_equal(results.returns, original.returns)
    assert_allclose(results.forecasts["se"], original.forecasts["se"])

    original.forecasts.iloc[1:].to_csv(path)
    with pytest.raises(DataError, match=r"no forecast for asset 100\d\d in 2019-01"):
        run(SMALL, split=SHORT, model={"name": "external", "path": path})
    filled = run(SMALL, split=SHORT, model={"name": "external", "path": path, "missing": "median"})
    first = filled.forecasts[filled.forecasts["date"] == "2019-01-31"]
    assert first["forecast"].iloc[0] == pytest.approx(first["forecast"].iloc[1:].median())
