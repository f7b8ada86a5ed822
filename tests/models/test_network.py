from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from premia.api import ConfigError, FitError, Network, NetworkModule, build
from premia.core.model import mean_squared_error
from premia.data.allena_sim import AllenaSim
from premia.models.network import NN1, NN3, NN5
from premia.models.network.layers import Dropout
from premia.models.network.module import Blueprint, FeedForward
from premia.models.network.samples import Samples
from premia.plugins.skip_net import SkipNet
from tests.panels import small_panel, window

QUICK = {"ensemble": 2, "epochs": 3, "screening": 1}


def simulated(model, characteristics=5):
    return AllenaSim.numbered(model, characteristics=characteristics, months=90).load(0)


def real_error(fit, panel):
    months = list(panel.window(70, 90).each_month())
    return np.sqrt(np.mean([(fit.predict(month) - month.truth) ** 2 for month in months]))


@pytest.mark.parametrize("batch_norm", [False, True])
def test_a_stacked_member_trains_like_a_plain_torch_network(batch_norm):
    penalties = torch.tensor([[0.0, 0.03], [0.0, 0.01], [0.0, 0.02]])
    rng = np.random.default_rng(0)
    stack = FeedForward(Blueprint(6, 1.0, *penalties, 0, False, batch_norm, 0.01, rng), (5, 3))
    linears = [nn.Linear(6, 5), nn.Linear(5, 3), nn.Linear(3, 1)]
    for linear, dense in zip(linears, stack.dense_layers(), strict=True):
        linear.load_state_dict({"weight": dense.weight[1], "bias": dense.bias[1, :, 0]})
    norms = [nn.BatchNorm1d(n, affine=False) if batch_norm else nn.Identity() for n in (5, 3)]
    plain = nn.Sequential(
        linears[0], nn.ReLU(), norms[0], linears[1], nn.ReLU(), norms[1], linears[2]
    )
    optimisers = [torch.optim.SGD(net.parameters(), 0.05) for net in (stack, plain)]

    for z in torch.from_numpy(rng.standard_normal((10, 50, 6), np.float32)):
        target = z[:, 0] * z[:, 1]
        loss = nn.functional.mse_loss(plain(z)[:, 0], target)
        loss += 0.03 * linears[0].weight.norm(dim=0).sum()
        loss += sum(0.01 * x.weight.abs().sum() + 0.02 * x.weight.square().sum() for x in linears)
        (loss + stack.training_step((z, target))["loss"]).backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    assert torch.allclose(stack.eval().forecasts(z)[1], plain.eval()(z)[:, 0], atol=1e-4)


def test_training_masks_are_inverted_and_differ_by_row_member_and_step():
    layer, ones = Dropout(2, 0.25, np.random.default_rng(0)), torch.ones(2, 32, 500)
    first, second = layer(ones), layer(ones)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.015)
    for a, b in ((first, second), (first[0], first[1]), (first[..., 1:], first[..., :-1])):
        assert abs(np.corrcoef(a.flatten(), b.flatten())[0, 1]) < 0.03
    assert torch.equal(layer.eval()(ones), ones)


@pytest.mark.parametrize("model", [3, 4])
def test_nn3_beats_lasso_on_a_nonlinear_premium_among_idle_predictors(model):
    panel = simulated(model, characteristics=30)
    data = window(panel, 50, 20)
    lasso = build("model", "lasso").fit(data)
    assert real_error(NN3(ensemble=3).fit(data), panel) < 0.9 * real_error(lasso, panel)


@pytest.mark.parametrize("network", [NN1(**QUICK), NN5(**QUICK), SkipNet(**QUICK)])
def test_other_shapes_learn_a_linear_premium(network):
    panel = simulated(1)
    fit = network.model_copy(update={"epochs": 8}).fit(window(panel, 50, 20))
    assert real_error(fit, panel) < 0.4 * panel.truth.std()
    assert "warning" not in fit.summary()


def test_the_kept_weights_are_those_of_the_best_candidate_and_epoch():
    data = window(simulated(1), 20, 20)
    network = NN3(ensemble=2, screening=1, l2=[300, 0.1], dropout=[0.9, 0.05], patience=2)
    fit = network.fit(data)
    losses, summary = fit.curves()["validation_loss"], fit.summary()
    assert (summary["l2"], summary["dropout"]) == (0.1, 0.05)
    assert summary["best_epoch"] == np.argmin(losses) + 1 <= len(losses) - 2 < 50
    assert mean_squared_error(fit, data.validation) == pytest.approx(min(losses), rel=1e-5)


def test_a_bootstrap_refit_keeps_the_chosen_hyperparameters():
    data, months = window(simulated(1), 20, 20), np.arange(20) // 2
    fit = NN3(**QUICK, l2=300).fit(data)
    assert NN3(**QUICK, l2=[0.1, 300]).refit(fit, data, months).summary()["l2"] == 300


def test_a_collapse_is_reported():
    fit = NN3(**QUICK | {"epochs": 6}, l1=1000, learning_rate=0.1).fit(window(simulated(1), 20, 20))
    assert "collapsed" in fit.summary()["warning"]


def test_a_warm_start_begins_where_the_last_refit_ended():
    panel, settings = simulated(1), QUICK | {"learning_rate": 0.002, "epochs": 8}
    network = NN3(**settings, warm_start=True)
    later = replace(window(panel, 32, 20), previous=network.fit(window(panel, 20, 20)).state())
    warm, cold = (model.fit(later) for model in (network, NN3(**settings)))
    assert warm.curves()["validation_loss"][0] < 0.95 * cold.curves()["validation_loss"][0]
    assert not cold.state()


def test_short_epochs_take_turns_through_all_rows():
    data = window(simulated(1), 16, 4)
    samples = Samples(NN3(epoch_rows=800), data, np.random.default_rng(0))
    samples.prepare(samples.standard, torch.device("cpu"))
    seen = torch.cat([target for _ in range(4) for _, target in samples])
    everything = torch.from_numpy(samples.standard.targets(data.train, np.arange(3200)))
    assert torch.equal(seen.sort().values, everything.sort().values)


def test_a_fit_depends_on_its_seed_alone_and_leaves_no_trace(capfd):
    data, state = window(small_panel(), 30, 10), torch.random.get_rng_state()
    network, month = NN3(**QUICK, batch_norm=True, dropout_inputs=True), data.validation.month(0)
    first, again, other = (network.fit(replace(data, seed=s)).predict(month) for s in (0, 0, 1))
    assert np.array_equal(first, again) and not np.allclose(first, other)
    assert torch.equal(state, torch.random.get_rng_state())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("field", ["x", "target"])
def test_constant_predictors_or_targets_give_a_finite_forecast(field):
    panel = small_panel(industries=0, macro=0)
    panel = replace(panel, **{field: np.full_like(getattr(panel, field), 0.1)})
    fit = NN3(**QUICK).fit(window(panel, 30, 10))
    assert np.allclose(fit.predict(panel.month(50)), np.nanmean(panel.target[:1700]), atol=0.01)
    assert "warning" in fit.summary()


def test_a_window_without_validation_returns_is_refused():
    data = window(small_panel(), 30, 10)
    with pytest.raises(FitError, match=r"split\.validation"):
        NN3(**QUICK).fit(replace(data, validation=data.validation.without_outcomes()))


def test_divergence_is_an_error():
    with pytest.raises(FitError, match="learning_rate"):
        NN3(**QUICK, learning_rate=1e30).fit(window(small_panel(), 30, 10))


def test_a_module_whose_members_would_share_weights_is_refused():
    class Shared(Network):
        def build(self, blueprint):
            module = NetworkModule(blueprint)
            module.linear = nn.Linear(blueprint.predictors, 1)
            return module

    with pytest.raises(ConfigError, match="input_layer"):
        Shared(**QUICK).fit(window(small_panel(), 30, 10))


def test_the_gpu_trains_or_is_refused_clearly():
    panel, network = simulated(1), NN3(**QUICK, trainer={"accelerator": "gpu"})
    if torch.cuda.is_available():
        assert real_error(network.fit(window(panel, 50, 20)), panel) < 0.4 * panel.truth.std()
    else:
        with pytest.raises(ConfigError, match="CUDA"):
            network.fit(window(panel, 50, 20))


def test_bfloat16_learns_what_float32_does():
    panel = AllenaSim.numbered(1, characteristics=3, months=41).load(0)
    settings, month = {"ensemble": 2, "screening": 0, "epochs": 6}, panel.month(40)
    full, half = (
        NN3(**settings, trainer={"precision": precision}).fit(window(panel, 30, 10)).predict(month)
        for precision in ("32-true", "bf16-mixed")
    )
    assert 0 < np.std(full - half) < 0.1 * np.std(month.truth)
    assert np.std(half - month.truth) < 0.3 * np.std(month.truth)
