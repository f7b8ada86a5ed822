"""Every registered component passes the conformance suite, and leaky ones do not."""

import itertools

import numpy as np
import pytest

from premia.api import ConfigError, Experiment, Fit, Model, Strategy, run
from premia.api.conformance import conformance
from premia.api.discovery import load_plugins
from premia.core.component import REGISTRY
from premia.data.market import Market
from premia.models.network import Network
from tests.panels import SHORT, SMALL, MemoryCache

load_plugins()
GROUPS = ("model", "uncertainty", "residual", "risk")
OPTIONS = {group: sorted(REGISTRY[group]) for group in (*GROUPS, "strategy", "features", "split")}
QUICK = {
    "bootstrap": {"draws": 2},
    "gibbs": {"draws": 20, "burn_in": 5},
    "pymc": {"draws": 10, "tune": 10},
    "mc_dropout": {"draws": 5},
    "lightgbm": {"trees": 10},
    "lightning": {"module": "tests.models.tutorial.Net", "ensemble": 1, "epochs": 1},
    "attention": {"ensemble": 1, "epochs": 1},
    "autoencoder": {"ensemble": 1, "epochs": 1},
    "signal_hl": {"signal": "bm"},
    "expanding": SHORT,
    "rolling": SHORT,
}


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """The cheapest honest settings of an option."""
    path = tmp_path_factory.mktemp("external") / "forecasts.parquet"
    run(SMALL, split=SHORT).forecasts.to_parquet(path)

    def spec(group, name):
        network = issubclass(REGISTRY[group][name], Network)
        keys = {"ensemble": 2, "epochs": 2} if network else QUICK.get(name, {})
        return keys | ({"path": path} if name == "external" else {}) | {"name": name}

    return spec


def faults(**config):
    experiment = Experiment.from_config({"data": SMALL, "split": SHORT} | config)
    return {check.name: check.fault for check in conformance(experiment) if check.fault}


@pytest.mark.parametrize(("group", "name"), [(g, n) for g, names in OPTIONS.items() for n in names])
def test_every_component_conforms(group, name, quick):
    partners = {
        "mc_dropout": {"model": quick("model", "nn2")},
        "pymc": {"model": "ols", "split": SHORT | {"train": 36}},
    }
    config = {"strategy": ["hl", "cmve"]} if group == "risk" else partners.get(name, {})
    assert not faults(**config | {group: quick(group, name)})


def test_a_network_conforms_with_two_passes(quick):
    assert not faults(model=quick("model", "nn3"), residual="factor")


@pytest.mark.parametrize("model", OPTIONS["model"])
def test_every_combination_runs_or_is_refused_at_once(model, quick):
    """Fits are cached, so each risk model after the first costs only its own work."""
    cache, outcomes = MemoryCache(), set()
    shared = {"data": SMALL, "split": SHORT | {"train": 46}, "strategy": "cmve"}
    for names in itertools.product([model], *(OPTIONS[group] for group in GROUPS[1:])):
        config = {group: quick(group, name) for group, name in zip(GROUPS, names, strict=True)}
        try:
            experiment = Experiment.from_config(shared | config)
        except ConfigError as error:
            assert f"model={model} works with" in str(error)
            outcomes.add("refused")
        else:
            results = experiment.run(cache)
            assert np.isfinite(results.returns["net"]).all()
            assert (results.forecasts["se"] > 0).all() == (names[1] != "none"), names
            outcomes.add("ran")
    assert outcomes == {"ran", "refused"}


class Constant(Fit):
    def __init__(self, values):
        self.values = values

    def predict(self, month):
        return self.values(month)


class PeeksBehindTheView(Model):
    def fit(self, window):
        future_mean = np.nanmean(window.train.target.base)
        return Constant(lambda month: future_mean * month.x[:, 0])


class ReadsTheAnswers(Model):
    def fit(self, window):
        data = Market(**{key: value for key, value in SMALL.items() if key != "name"}).load(0)

        def answers(month):
            source = data.month(int(data.months.searchsorted(month.months[0])))
            known = dict(zip(source.asset, np.nan_to_num(source.target), strict=True))
            return np.array([known.get(asset, 0) for asset in month.asset])

        return Constant(answers)


class Unseeded(Model):
    def fit(self, window):
        return Constant(lambda month: np.random.default_rng().random() * month.x[:, 0])


class FirstRow(Strategy):
    def weights(self, month):
        return np.eye(len(month.held))[0]


class TooFewWeights(Strategy):
    def weights(self, month):
        return month.held[1:]


@pytest.mark.parametrize(
    ("component", "check"),
    [
        (PeeksBehindTheView(), "no look-ahead"),
        (ReadsTheAnswers(), "cannot foresee the noise"),
        (Unseeded(), "same seed, same results"),
        (FirstRow(), "row order and asset names"),
        (TooFewWeights(), "shapes"),
    ],
)
def test_a_faulty_component_is_caught(component, check):
    assert check in faults(**{"uncertainty": "none", "strategy": "hl", component.group: component})
