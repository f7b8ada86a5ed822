import pickle
import sys
from dataclasses import replace

import lightning as L
import numpy as np
import pytest
import pytorch_lightning
import torch
from torch import nn

from premia.api import ConfigError, FitError, build
from premia.core.codec import pack, unpack
from premia.core.events import listening
from premia.core.fingerprint import digest
from premia.core.model import mean_squared_error
from premia.data.allena_sim import AllenaSim
from premia.models.network import NN1, NN3, Lightning
from tests.models.tutorial import Net
from tests.panels import small_panel, window

QUICK = {"ensemble": 1, "epochs": 2}


class Line(pytorch_lightning.LightningModule):
    """From Lightning's other package, with a column of outputs and no `batch_idx`."""

    def __init__(self, n_predictors, lr=0.02):
        super().__init__()
        self.line, self.lr = nn.Linear(n_predictors, 1), lr

    def forward(self, z):
        return self.line(z)

    def training_step(self, batch):
        return self.loss(self(batch[0])[:, 0], batch[1])

    def loss(self, outputs, target):
        return nn.functional.huber_loss(outputs, target)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), self.lr)


@pytest.fixture(scope="module")
def data():
    return window(small_panel(), 30, 10)


@pytest.fixture(scope="module")
def linear():
    return AllenaSim.numbered(1, characteristics=3, months=61).load(0)


def real_error(fit, panel):
    months = panel.window(panel.n_months - 10, panel.n_months).each_month()
    return np.mean([np.std(fit.predict(month) - month.truth) for month in months])


def test_a_tutorial_module_beats_lasso_on_a_nonlinear_premium():
    panel = AllenaSim.numbered(3, characteristics=20, months=90).load(0)
    data = window(panel, 60, 20)
    fit = build(
        "model", {"name": "lightning", "module": "tests.models.tutorial.Net", "ensemble": 1}
    )
    lasso = build("model", "lasso").fit(data)
    assert real_error(fit.fit(data), panel) < 0.9 * real_error(lasso, panel)


def test_the_module_is_given_standardised_rows_or_whole_months(data):
    seen = []

    class Spy(Line):
        def on_train_batch_start(self, batch, batch_idx):
            seen.append(batch)

    Lightning(module=Spy, ensemble=1, epochs=1, screening=0).fit(data)
    z, target = (torch.cat(part) for part in zip(*seen, strict=True))
    assert np.allclose(z[:, :5].mean(0), 0, atol=0.02) and np.allclose(
        z[:, :5].std(0), 1, atol=0.02
    )
    assert target.std() == pytest.approx(1, abs=0.02)

    seen.clear()
    fit = Lightning(module=Spy, ensemble=1, epochs=1, batches="months").fit(data)
    totals = sorted(float(target.sum()) * fit.scaling.target_sd for _, target in seen)
    expected = sorted(np.nansum(month.target) for month in data.train.each_month())
    assert np.allclose(totals, expected, atol=1e-4)


def test_epochs_are_announced_with_the_module_s_own_metrics(data):
    events = []
    with listening(events.append):
        fit = Lightning(module=Net, ensemble=2, epochs=3).fit(data)
    assert [(e.values["member"], e.values["epoch"]) for e in events] == [
        (member, epoch) for member in (0, 1) for epoch in (1, 2, 3)
    ]
    maes = np.reshape([event.values["metrics"]["val_mae"] for event in events], (2, 3))
    assert np.allclose(fit.curves()["val_mae"], maes.mean(0))

    alone = Lightning(module=Net, ensemble=1, epochs=3).fit(data)
    errors = [m.target - alone.predict(m) for m in data.validation.each_month()]
    logged = alone.curves()["val_mae"][alone.summary()["best_epoch"] - 1] * alone.scaling.target_sd
    assert np.nanmean(np.abs(np.concatenate(errors))) == pytest.approx(logged, rel=1e-5)


def test_the_module_s_scheduler_runs_and_its_metric_stops_training(data):
    class Scheduled(Line):
        def validation_step(self, batch, batch_idx):
            self.log("score", -float(abs(self.current_epoch - 2)))

        def configure_optimizers(self):
            optimiser = torch.optim.SGD(self.parameters(), 0.1)
            return [optimiser], [torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.5)]

    trainer = {"callbacks": [{"_target_": "LearningRateMonitor", "logging_interval": "epoch"}]}
    keys = {"module": Scheduled, "ensemble": 1, "patience": 2, "trainer": trainer}
    fit = Lightning(**keys, monitor="score", monitor_mode="max").fit(data)
    assert fit.summary()["best_epoch"] == 3 and fit.curves()["score"] == [-2, -1, 0, -1, -2]
    assert fit.curves()["lr-SGD"] == pytest.approx([0.1, 0.05, 0.025, 0.0125, 0.00625])
    with pytest.raises(ConfigError, match=r"logs: .*score"):
        Lightning(**keys, monitor="scroe").fit(data)


def test_a_module_may_optimise_by_hand(linear):
    class Manual(Line):
        automatic_optimization = False

        def training_step(self, batch):
            self.optimizers().zero_grad()
            self.manual_backward(super().training_step(batch))
            self.optimizers().step()

    fit = Lightning(module=Manual, ensemble=1, epochs=6).fit(window(linear, 40, 10))
    assert real_error(fit, linear) < 0.3 * linear.truth.std()


def test_lists_are_searched_unless_the_argument_takes_one(linear):
    class Deep(Line):
        def __init__(self, n_predictors, lr, widths=(4, 2)):
            super().__init__(n_predictors, lr)
            assert widths == [8, 4]

    model = Lightning(module=Deep, params={"lr": [0, 0.05], "widths": [8, 4]}, **QUICK)
    data = window(linear, 40, 10)
    fit = model.fit(data)
    assert (fit.summary()["params.lr"], fit.summary()["params.widths"]) == (0.05, "[8, 4]")
    assert model.refit(fit, data, np.arange(40) // 2).summary()["params.lr"] == 0.05


@pytest.mark.parametrize(
    "loss",
    [
        lambda w, r: (1 - 0.01 * w @ r) ** 2,
        lambda w, r: -torch.corrcoef(torch.stack([w, r]))[0, 1],
        lambda w, r: nn.functional.mse_loss(w, 30 * r),
    ],
    ids=["portfolio", "correlation", "other units"],
)
def test_outputs_of_another_loss_become_premiums_of_the_right_size(linear, loss):
    module = type("Scorer", (Line,), {"loss": staticmethod(loss)})
    model = Lightning(module=module, batches="months", ensemble=1, epochs=4)
    fit = model.fit(window(linear, 40, 10))
    assert fit.summary()["output"] == "scores"
    assert real_error(fit, linear) < 0.3 * linear.truth.std()


@pytest.mark.parametrize(
    "model",
    [NN3(ensemble=2, epochs=2, batch_norm=True), Lightning(module=Net, **QUICK, output="weights")],
    ids=["stacked", "ordinary"],
)
def test_a_fit_is_stored_as_plain_arrays(data, model):
    fit, month = model.fit(data), data.validation.month(0)
    forecast = fit.predict(month)
    for copy in (unpack(pack(fit, model), model), pickle.loads(pickle.dumps(fit))):
        assert np.array_equal(copy.predict(month), forecast)
        assert (copy.summary(), copy.curves()) == (fit.summary(), fit.curves())


def test_a_fit_depends_on_its_seed_alone_and_leaves_no_trace(data, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    state, month = torch.random.get_rng_state(), data.validation.month(0)
    model = Lightning(module=Net, **QUICK)
    first, again, other = (model.fit(replace(data, seed=s)).predict(month) for s in (0, 0, 1))
    assert np.array_equal(first, again) and not np.allclose(first, other)
    assert torch.equal(state, torch.random.get_rng_state())
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_editing_the_module_changes_the_cache_s_key(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    keys = set()
    for width in (1, 1, 22):
        source = f"import lightning\nclass Net(lightning.LightningModule):\n    width = {width}\n"
        (tmp_path / "edited.py").write_text(source)
        keys.add(digest(Lightning(module="edited.Net")))
        del sys.modules["edited"]
    assert len(keys) == 2


class Broadcast(Line):
    def training_step(self, batch):
        return nn.functional.mse_loss(self(batch[0]), batch[1])


class Forgetful(Line):
    shift = 0.0

    def forward(self, z):
        return self.line(z) + self.shift

    def on_train_epoch_start(self):
        self.shift = 0.5


class Wide(Line):
    def forward(self, z):
        return z


@pytest.mark.parametrize(
    ("module", "error", "advice"),
    [
        (Broadcast, ConfigError, "squeeze"),
        (Forgetful, FitError, "register_buffer"),
        (Wide, ConfigError, "one number a row"),
    ],
)
def test_a_module_that_would_mislead_is_refused(data, module, error, advice):
    with pytest.raises(error, match=advice):
        Lightning(module=module, **QUICK).fit(data)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"module": "no.such.Class"}, "cannot import"),
        ({"module": "torch.nn.Linear"}, "not a subclass of LightningModule"),
        ({"params": {"wdith": 3}}, "wdith"),
        ({"params": {"width": []}}, "no values"),
        ({"trainer": {"gradient_clip": 1}}, "Did you mean gradient_clip_val"),
        ({"trainer": {"devices": 2}}, "one device"),
        ({"trainer": {"callbacks": "EarlyStop"}}, "cannot import EarlyStop"),
        ({"trainer": {"callbacks": {"_target_": "Timer", "length": 1}}}, "length"),
        ({"trainer": {"callbacks": [L.Callback()]}}, "_target_"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_data_is_read(keys, message):
    with pytest.raises(ConfigError, match=message):
        build("model", {"name": "lightning", "module": Net} | keys)


@pytest.mark.parametrize(("model", "keys"), [(NN1, {}), (Lightning, {"module": Net})])
def test_the_trainer_s_arguments_and_callbacks_take_effect(data, model, keys):
    def epochs(**trainer):
        fit = model(**keys, ensemble=1, patience=9, trainer=trainer).fit(data)
        return len(fit.curves()["validation_loss"])

    stop = {"_target_": "lightning.pytorch.callbacks.EarlyStopping", "monitor": "validation_loss"}
    assert epochs(max_epochs=3, gradient_clip_val=1.0, precision="bf16-mixed") == 3
    assert epochs(max_steps=5) == 1
    assert (
        epochs(
            callbacks={
                "stop": stop | {"min_delta": 9, "patience": 1, "check_on_train_epoch_end": True}
            }
        )
        == 2
    )
    with pytest.raises(ConfigError, match=r"trainer: .*[Pp]recision"):
        epochs(precision="8-true")


def test_what_is_kept_is_what_was_judged_without_averaging_too(data):
    fit = Lightning(module=Line, ensemble=1, epochs=4, averaging=False).fit(data)
    lowest = min(fit.curves()["validation_loss"]) * fit.scaling.target_sd**2
    assert mean_squared_error(fit, data.validation) == pytest.approx(lowest, rel=1e-5)


def test_months_of_one_stock_or_none_do_not_spoil_a_loss_across_stocks(linear):
    class Correlation(Line):
        def loss(self, outputs, target):
            return -torch.corrcoef(torch.stack([outputs, target]))[0, 1]

    first = np.isin(np.arange(linear.n_rows), linear.offsets)
    month = linear.month_of_row
    thin = linear.keep((first | ~np.isin(month, [3, 44])) & ~np.isin(month, [5, 45]))
    fit = Lightning(module=Correlation, batches="months", **QUICK).fit(window(thin, 40, 10))
    assert real_error(fit, thin) < 0.5 * linear.truth.std()
    assert fit.predict(thin.month(45)).shape == (0,)
