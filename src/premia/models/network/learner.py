"""A module as training sees it, whether it is a stack of networks or an ordinary one."""

import inspect
import random
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
from pytorch_lightning.utilities.seed import isolate_rng
from torch import Tensor

from premia.core.arrays import Arrays, Floats
from premia.core.errors import ConfigError
from premia.models.network.lightning import LightningModel, Output
from premia.models.network.module import Blueprint
from premia.models.network.scaling import Scaling
from premia.models.network.stacked import PENALTIES, Network

State = Mapping[str, Tensor]
_NUDGE = 0.01  # of the target's standard deviation


class Learner(ABC):
    """A LightningModule that trains one or more candidates of a grid."""

    module: Any
    candidates: int = 1
    loss_unit: float = 1.0  # turns its losses into those that are reported
    monitor: str | None = None  # the module's own metric that must stop training
    maximise: bool = False

    @abstractmethod
    def outputs(self, z: Tensor) -> Tensor:
        """Candidates x rows, from rows x predictors."""

    @abstractmethod
    def kind(self, example: Floats) -> Output:
        """What the outputs are, judged on some predictors if the settings do not say."""

    def share(self, state: State, candidate: int) -> State:
        """A view of one candidate's part of the module's state."""
        return state

    def losses(self, step: Mapping[str, Tensor]) -> Tensor:
        """Each candidate's training loss, from what `training_step` returned."""
        return step["loss"].detach().reshape(1)

    def state(self) -> State:
        """The module's parameters and buffers: views, not copies."""
        state = self.module.state_dict()
        return {name: values for name, values in state.items() if isinstance(values, Tensor)}

    def load(self, weights: Arrays) -> None:
        """Take stored values of `state`."""
        tensors = {name: torch.tensor(values) for name, values in weights.items()}
        self.module.load_state_dict(self.module.state_dict() | tensors)

    def restored(self, weights: Arrays) -> Self:
        """With these weights, and ready to forecast."""
        self.load(weights)
        self.module.eval().requires_grad_(False)
        return self

    def predict(self, z: Floats) -> Floats:
        """The first candidate's outputs, in float64."""
        with torch.no_grad():
            return self.outputs(torch.from_numpy(z))[0].double().numpy()


class StackedLearner(Learner):
    """A `NetworkModule`, with each candidate's members in turn on the first axis."""

    def __init__(self, stack: Sequence[Network], scaling: Scaling, seed: int) -> None:
        network = stack[0]
        self.candidates, self.members = len(stack), network.ensemble
        self.loss_unit = scaling.target_sd**2
        selection, l1, l2 = (
            torch.tensor([getattr(candidate, key)[0] for candidate in stack], dtype=torch.float32)
            .repeat_interleave(network.ensemble)
            .div(scaling.rows**0.5)
            for key in PENALTIES
        )
        blueprint = Blueprint(
            predictors=len(scaling.centre),
            predictor_variance=float(np.mean((scaling.sd * scaling.weight) ** 2)),
            selection=selection,
            l1=l1,
            l2=l2,
            dropout=network.dropout[0],
            dropout_inputs=network.dropout_inputs,
            batch_norm=network.batch_norm,
            learning_rate=network.learning_rate[0],
            rng=np.random.default_rng(seed),
        )
        self.module = network.build(blueprint)
        for name, values in self.state().items():
            if values.shape[:1] != (blueprint.members,):
                raise ConfigError(
                    f"model={network.name}: the first axis of {name} is not the ensemble's "
                    "members. Make layers with the module's input_layer, dense and activation, or "
                    "run an ordinary module with model=lightning."
                )

    def outputs(self, z: Tensor) -> Tensor:
        """The mean of each candidate's members."""
        return self._by_candidate(self.module.forecasts(z).cpu().double())

    def kind(self, example: Floats) -> Output:
        """The loss is the squared error."""
        return "premiums"

    def share(self, state: State, candidate: int) -> State:
        """The candidate's members."""
        return {name: stacked.chunk(self.candidates)[candidate] for name, stacked in state.items()}

    def losses(self, step: Mapping[str, Tensor]) -> Tensor:
        """The members' mean squared error, without the penalties."""
        return self._by_candidate(step["errors"])

    def _by_candidate(self, members: Tensor) -> Tensor:
        return members.reshape(self.candidates, self.members, *members.shape[1:]).mean(1)


class PlainLearner(Learner):
    """One ordinary LightningModule."""

    def __init__(self, model: LightningModel, scaling: Scaling, seed: int) -> None:
        self.model, self.monitor, self.maximise = model, model.monitor, model.monitor_mode == "max"
        with seeded(seed), torch.no_grad():
            self.module = model.build(len(scaling.centre))
            # Gives lazy layers their shapes, and finds a wrong `forward` before any training.
            with evaluating(self.module):
                self.outputs(torch.randn(8, len(scaling.centre)))

    def outputs(self, z: Tensor) -> Tensor:
        """The module's `forward`, which may give rows or rows x 1."""
        values = self.module(z)
        if not isinstance(values, Tensor) or values.numel() != len(z) or values.dim() > 2:
            given = f"the shape {tuple(values.shape)}" if isinstance(values, Tensor) else None
            raise ConfigError(
                f"{type(self.module).__name__}.forward must give one number a row, but gave "
                f"{given or type(values).__name__} for {len(z)} rows."
            )
        return values.reshape(1, -1)

    def kind(self, example: Floats) -> Output:
        """A loss of forecasts is least where the targets equal the outputs; no other is."""
        if self.model.output != "auto":
            return self.model.output
        z = torch.from_numpy(example)
        with torch.no_grad(), evaluating(self.module), warnings.catch_warnings(action="ignore"):
            outputs = self.outputs(z)[0]
            level, signs = torch.ones_like(outputs), (outputs - outputs.mean()).sign()
            nudges = [
                sign * _NUDGE * way for way in (level, signs) if way.any() for sign in (1, -1)
            ]
            try:
                least = self._loss(z, outputs.clone())
                nudged = [self._loss(z, outputs + nudge) for nudge in nudges]
            except Exception:  # a step that needs its Trainer cannot be tried alone
                return "premiums"
        return "premiums" if min(nudged) > least + 1e-6 * max(abs(least), 1) else "scores"

    def _loss(self, z: Tensor, target: Tensor) -> float:
        step = self.module.training_step
        with seeded(0):
            result = step(*((z.clone(), target), 0)[: len(inspect.signature(step).parameters)])
        return float(result["loss"] if isinstance(result, Mapping) else result)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators that a module may draw from, and put them back afterwards."""
    on_cuda = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    with isolate_rng(include_cuda=on_cuda):
        torch.manual_seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        yield


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Evaluation mode, after which each layer has the mode that it had."""
    modes = [(layer, layer.training) for layer in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training
