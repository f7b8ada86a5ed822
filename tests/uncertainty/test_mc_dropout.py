import numpy as np
import pytest
import torch

from premia.api import ConfigError, Experiment, Fitted
from premia.models.network import NN1
from premia.uncertainty.mc_dropout import MCDropout
from tests.panels import small_panel, window


def fitted(**settings):
    data, network = window(small_panel(), 30, 10), NN1(epochs=2, screening=0, **settings)
    return Fitted(network, network.fit(data), data), data.validation.month(0)


def test_covariances_match_the_closed_form_for_one_hidden_layer():
    """Dropping the last layer's units alone gives Cov = rate / (1 - rate) (w h)'(w h)."""
    model, month = fitted(ensemble=1, dropout=0.2)
    hidden, output = model.fit.module.dense_layers()
    units = torch.relu(hidden(torch.from_numpy(model.fit.scaling.predictors(month)).T))[0]
    parts = (output.weight[0].T * units).numpy() * model.fit.scaling.target_sd
    exact = 0.25 * parts.T @ parts

    error = MCDropout(draws=3000).estimate(model).covariance(month)
    assert np.linalg.norm(error.loadings @ error.loadings.T - exact) < 0.1 * np.linalg.norm(exact)
    weights = np.full(month.n_rows, 1 / month.n_rows)
    assert error.quad(weights) == pytest.approx(weights @ exact @ weights, rel=0.1)


def test_stocks_share_their_masks_and_forecasts_stay_as_they_were():
    model, month = fitted(ensemble=3, dropout=0.3, dropout_inputs=True)
    covariance, before = MCDropout(draws=10).estimate(model).covariance, model.fit.predict(month)
    some = np.arange(month.n_rows) % 3 == 0
    everyone = covariance(month).loadings
    assert everyone.shape == (month.n_rows, 10)
    assert np.allclose(covariance(month.keep(some)).loadings, everyone[some], atol=1e-7)
    assert np.array_equal(model.fit.predict(month), before)


def test_a_network_without_dropout_is_refused_before_any_data():
    with pytest.raises(ConfigError, match="mc_dropout"):
        Experiment.from_config({"model": NN1(dropout=[0.1, 0]), "uncertainty": "mc_dropout"})
