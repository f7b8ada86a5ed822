"""Fits a `Network` under Lightning's Trainer, with its grid stacked beside its members."""

import copy
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from premia.core.errors import ConfigError, FitError
from premia.core.model import Window
from premia.models.network import Network, TrainerSettings
from premia.models.network.fit import NetworkFit
from premia.models.network.module import Blueprint, NetworkModule
from premia.models.network.samples import Samples

PENALTIES = ("selection", "l1", "l2")


def train(network: Network, window: Window) -> NetworkFit:
    """The ensemble, among the grid's, whose mean forecast does best on the validation months."""
    if network.trainer.accelerator == "gpu" and not torch.cuda.is_available():
        raise ConfigError("trainer=gpu needs a CUDA device and a CUDA build of torch; none found.")
    rng = np.random.default_rng(window.seed)
    samples = Samples(network, window, rng)

    # Candidates that differ only in their penalties are trained as one stack.
    stacks: dict[tuple[Any, ...], list[Network]] = {}
    for candidate in network.candidates():
        rest = tuple(value for key, value in candidate.grid().items() if key not in PENALTIES)
        stacks.setdefault(rest, []).append(candidate)

    results, state = [], dict[str, Any]()
    for number, stack in enumerate(stacks.values()):
        samples.screen(stack[0].screening[0])
        module = _build(stack, samples, rng)
        names = {f"{number}.{name}": name for name in module.state_dict()}
        if network.warm_start and window.previous:
            module.load_state_dict(
                {names[key]: torch.tensor(window.previous[key]) for key in names}
            )
        stopping = EarlyStopping(module, samples, network)
        with _quiet_lightning():
            _trainer(network, samples.batch_size, stopping).fit(module, samples)
        if network.warm_start:
            state |= {key: stopping.best[name].cpu().numpy() for key, name in names.items()}
        results += [(candidate, stopping, place) for place, candidate in enumerate(stack)]

    chosen, stopping, place = min(results, key=lambda result: result[1].lowest[result[2]])
    if not np.isfinite(stopping.lowest[place]):
        raise FitError("The network diverged in its first epoch. Lower model.learning_rate.")
    samples.screen(chosen.screening[0])
    module = _build([chosen], samples, rng)
    module.load_state_dict(stopping.weights(place))
    settings = {key: values[0] for key, values in chosen.grid().items()}
    return NetworkFit(
        module.eval().requires_grad_(False),
        samples.scaling,
        settings | {"best_epoch": int(stopping.best_epoch[place]) + 1},
        stopping.curves(place),
        state,
        spread=stopping.spread[place],
    )


class EarlyStopping(Callback):
    """Keeps each candidate's best epoch, and stops when none has improved for `patience` epochs.

    What is judged and kept is a moving average of the weights, which is free of most of the
    noise of stochastic gradients. Its memory grows to about one pass through the training rows.
    """

    def __init__(self, module: NetworkModule, samples: Samples, network: Network) -> None:
        self.samples, self.size, self.patience = samples, network.ensemble, network.patience
        self.average = copy.deepcopy(module).eval().requires_grad_(False)
        self.best = copy.deepcopy(module.state_dict())
        candidates = module.blueprint.members // self.size
        self.lowest, self.spread = np.full(candidates, np.inf), np.zeros(candidates)
        self.best_epoch = np.zeros(candidates, int)
        self.step_errors: list[Tensor] = []
        self.history: dict[str, list[Tensor]] = {"train_loss": [], "validation_loss": []}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.samples.device = module.device
        self.validation = self.samples.validation()
        means = self.average.to(module.device).state_dict().values()
        self.pairs = list(zip(means, module.state_dict().values(), strict=True))

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, step: int
    ) -> None:
        self.step_errors.append(outputs["errors"])
        steps_in_a_pass = len(self.samples.rows) // self.samples.batch_size
        memory = min(trainer.global_step + 2, 1.5 * steps_in_a_pass + 2) / 3
        for mean, current in self.pairs:
            mean.lerp_(current, 1 / memory)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        z, target = self.validation
        with trainer.precision_plugin.forward_context():
            forecasts = self.average.forecasts(z).float().view(-1, self.size, len(z)).mean(1)
        losses = (forecasts - target).double().square().mean(1).cpu()
        errors = torch.stack(self.step_errors).mean(0).view(-1, self.size).mean(1).cpu()
        self.step_errors.clear()
        self.history["train_loss"].append(errors)
        self.history["validation_loss"].append(losses)

        for place in np.flatnonzero(losses.numpy() < self.lowest).tolist():
            self.lowest[place], self.best_epoch[place] = losses[place], trainer.current_epoch
            self.spread[place] = forecasts[place].std(correction=0)
            for name, kept in self.weights(place).items():
                kept.copy_(self.average.state_dict()[name].split(self.size)[place])
        trainer.should_stop = bool(trainer.current_epoch - self.best_epoch.max() >= self.patience)

    def weights(self, place: int) -> dict[str, Tensor]:
        return {name: stacked.split(self.size)[place] for name, stacked in self.best.items()}

    def curves(self, place: int) -> dict[str, list[float]]:
        """Mean squared errors, in the targets' own units."""
        variance = self.samples.scaling.target_sd**2
        return {
            name: [float(epoch[place]) * variance for epoch in epochs]
            for name, epochs in self.history.items()
        }


def _build(stack: Sequence[Network], samples: Samples, rng: np.random.Generator) -> NetworkModule:
    network = stack[0]
    selection, l1, l2 = (
        torch.tensor([getattr(candidate, key)[0] for candidate in stack], dtype=torch.float32)
        .repeat_interleave(network.ensemble)
        .div(len(samples.rows) ** 0.5)
        for key in PENALTIES
    )
    blueprint = Blueprint(
        predictors=len(samples.scaling.centre),
        predictor_variance=float(np.mean((samples.scaling.sd * samples.scaling.weight) ** 2)),
        selection=selection,
        l1=l1,
        l2=l2,
        dropout=network.dropout[0],
        dropout_inputs=network.dropout_inputs,
        batch_norm=network.batch_norm,
        learning_rate=network.learning_rate[0],
        rng=rng,
    )
    module = network.build(blueprint)
    for name, values in module.state_dict().items():
        if values.shape[:1] != (blueprint.members,):
            raise ConfigError(
                f"model={network.name}: the first axis of {name} is not the ensemble's members. "
                "Make layers with the module's input_layer, dense and activation."
            )
    return module


def _precision(settings: TrainerSettings, batch_size: int) -> Literal["32-true", "bf16-mixed"]:
    """bfloat16 halves the time of large batches on a processor that has it, and slows the rest."""
    if settings.precision != "auto":
        return settings.precision
    large = settings.accelerator == "cpu" and batch_size >= 1024
    return "bf16-mixed" if large and torch.cpu.get_capabilities().get("avx512_bf16") else "32-true"


def _trainer(network: Network, batch_size: int, callback: Callback) -> Trainer:
    return Trainer(
        accelerator=network.trainer.accelerator,
        precision=_precision(network.trainer, batch_size),
        devices=1,
        max_epochs=network.epochs,
        callbacks=[callback],
        barebones=True,
        plugins=[LightningEnvironment()],  # a job under SLURM is still one process
    )


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Lightning greets every Trainer with hardware notes and tips; a run makes dozens."""
    previous = logging.root.manager.disable
    logging.disable(max(previous, logging.INFO))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", ".*LeafSpec.*")
            yield
    finally:
        logging.disable(previous)
