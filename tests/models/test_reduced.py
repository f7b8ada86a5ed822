from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from premia.api import build
from tests.panels import dense, small_panel, window

PEERS = {
    "pls": PLSRegression,
    "pcr": lambda k: make_pipeline(StandardScaler(), PCA(k), LinearRegression()),
}


@pytest.mark.parametrize("name", PEERS)
def test_the_validated_number_of_components_agrees_with_scikit_learn(name):
    data, grid = window(small_panel(interactions=True), validation=12), (1, 3, 7)
    (z, r, _), (held_z, held_r, _) = dense(data.train), dense(data.validation)
    peers = [PEERS[name](k).fit(z[:, 1:], r).predict(held_z[:, 1:]).ravel() for k in grid]
    for count, peer in zip(grid, peers, strict=True):
        fit = build("model", {"name": name, "components": count, "macro_penalty": 1}).fit(data)
        assert_allclose(held_z @ fit.coefficients().values, peer, atol=1e-9)
    fit = build("model", {"name": name, "components": grid, "macro_penalty": 1}).fit(data)
    best = np.argmin([np.mean((held_r - peer) ** 2) for peer in peers])
    assert fit.summary()["components"] == grid[best]


@pytest.mark.parametrize("name", PEERS)
def test_with_every_component_it_is_least_squares(name):
    data, month = window(small_panel()), small_panel().month(50)
    fit = build("model", {"name": name, "components": 999, "macro_penalty": 1}).fit(data)
    assert_allclose(fit.predict(month), build("model", "ols").fit(data).predict(month), atol=1e-8)


@pytest.mark.parametrize("quantile", [0.999, 0.8])
def test_huber_agrees_with_scipy(quantile):
    data = window(small_panel(industries=0))
    z, r, _ = dense(data.train)
    start = np.linalg.lstsq(z, r)[0]
    threshold = np.quantile(np.abs(r - z @ start), quantile)
    tight = {"xtol": 1e-14, "ftol": 1e-14, "gtol": 1e-14}
    peer = least_squares(
        lambda b: r - z @ b, start, lambda b: -z, loss="huber", f_scale=threshold, **tight
    )
    fit = build("model", {"name": "huber", "quantile": quantile}).fit(data)
    assert_allclose(fit.coefficients().values, peer.x, atol=1e-7)


@pytest.mark.parametrize("level", [0.0, 0.01])
@pytest.mark.parametrize("name", ["ols", "lasso", "elastic_net", "ridge", "pls", "pcr", "huber"])
def test_constant_returns_are_forecast_as_they_are(name, level):
    panel = small_panel()
    panel = replace(panel, target=np.full(panel.n_rows, level))
    forecast = build("model", name).fit(window(panel, validation=12)).predict(panel.month(55))
    assert_allclose(forecast, level, atol=1e-12)
