"""The LightningModule that every network derives from, and the feed-forward one."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from premia.core.arrays import Floats
from premia.models.network.kernels import Penalty
from premia.models.network.layers import Activation, BatchNorm, Dense, Dropout


@dataclass(frozen=True)
class Blueprint:
    """What a module is built from. Each penalty has one entry for each member."""

    predictors: int
    """The number of inputs."""
    predictor_variance: float
    """The mean variance of the inputs, which scales the first weights."""
    selection: Tensor
    """The group lasso on each predictor's first-layer weights."""
    l1: Tensor
    """The L1 penalty on all weights."""
    l2: Tensor
    """The L2 penalty on all weights."""
    dropout: float
    """The share of hidden units that are dropped in training."""
    dropout_inputs: bool
    """Whether predictors are dropped too."""
    batch_norm: bool
    """Whether each hidden layer is normalised by its batch."""
    learning_rate: float
    """Adam's step size."""
    rng: np.random.Generator
    """The only source of randomness, for the first weights and for dropout."""

    @property
    def members(self) -> int:
        """The number of networks in the stack."""
        return len(self.l1)


class NetworkModule(LightningModule):
    """Many networks of one shape, trained side by side and independently.

    A subclass makes its layers with the methods below, and defines `forward` from the
    standardised predictors (predictors x rows) to the forecasts (members x 1 x rows).
    """

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self._input_layers: list[Dense] = []
        self._penalties: list[tuple[Dense, tuple[Tensor | None, ...]]] = []
        rate = blueprint.dropout
        self.drop = Dropout(blueprint.members, rate, blueprint.rng)
        self.drop_inputs = Dropout(
            blueprint.members, rate * blueprint.dropout_inputs, blueprint.rng
        )

    def input_layer(self, units: int) -> Dense:
        """A layer that reads the predictors. The `selection` penalty falls on it."""
        gain = 0.3 / (self.blueprint.predictor_variance or 1.0) ** 0.5
        self._input_layers.append(self.dense(self.blueprint.predictors, units, gain))
        return self._input_layers[-1]

    def dense(self, inputs: int, units: int, gain: float = 1.0) -> Dense:
        """A layer that reads other layers."""
        return Dense(self.blueprint.members, inputs, units, gain, self.blueprint.rng)

    def activation(self, units: int) -> nn.Module:
        """ReLU, then batch normalisation if it is on, then dropout."""
        norm = BatchNorm(self.blueprint.members, units) if self.blueprint.batch_norm else None
        return Activation(norm, self.drop)

    def dense_layers(self) -> list[Dense]:
        """All layers that have weights."""
        return [layer for layer in self.modules() if isinstance(layer, Dense)]

    def forecasts(self, z: Tensor) -> Tensor:
        """Members x rows, from rows x predictors, in pieces that stay in the processor's cache."""
        pieces = torch.split(z, 1024 if z.is_cpu else 2**16)
        return torch.cat([self(piece.T)[:, 0] for piece in pieces], dim=1)

    def dropout_draws(self, z: Floats, draws: int, rng: np.random.Generator) -> Floats:
        """Rows x draws (eq. 19), from rows x predictors. The members take turns."""
        layers = [layer for layer in self.modules() if isinstance(layer, Dropout)]
        try:
            for layer in layers:
                layer.draws = rng
            inputs = torch.from_numpy(z).T
            passes = [self(inputs)[:, 0] for _ in range(0, draws, self.blueprint.members)]
        finally:
            for layer in layers:
                layer.draws = None
        return torch.cat(passes)[:draws].T.numpy()

    def jacobian(self, z: Floats) -> list[tuple[Tensor, Tensor]]:
        """Each dense layer's inputs, and the gradient of each member's forecast in its outputs.

        A row's Jacobian in the layer's weights is the outer product of the two. Both are
        (members x) units x rows, in standardised units.
        """
        inputs, outputs = [], []

        def record(layer: nn.Module, arguments: Any, output: Tensor) -> None:
            inputs.append(arguments[0].detach())
            outputs.append(output.requires_grad_())

        hooks = [layer.register_forward_hook(record) for layer in self.dense_layers()]
        try:
            with torch.enable_grad():
                total = self(torch.from_numpy(z).T).sum()
        finally:
            for hook in hooks:
                hook.remove()
        return list(zip(inputs, torch.autograd.grad(total, outputs), strict=True))

    def training_step(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        """Eq. 14, summed over the members, so that each gets the gradient it would get alone."""
        z, target = batch
        errors = (self(z.T)[:, 0] - target).square().mean(1)
        return {"loss": errors.sum() + self.penalty(), "errors": errors.detach()}

    def penalty(self) -> Tensor:
        """L1 and L2 on all weights, and a group lasso on those that leave each predictor."""
        if not self._penalties:  # the layers and their device are known only now
            plan = self.blueprint
            l1, l2, selection = (
                strength.view(-1, 1, 1).to(self.device) if strength.any() else None
                for strength in (plan.l1, plan.l2, plan.selection)
            )
            self._penalties = [
                (layer, (l1, l2, selection if layer in self._input_layers else None))
                for layer in self.dense_layers()
            ]
        strengths = [strength for _, strength in self._penalties]
        weights = [layer.weight for layer, _ in self._penalties]
        total: Tensor = Penalty.apply(strengths, *weights)  # type: ignore[no-untyped-call]
        return total

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Adam, which treats each weight alone and so keeps the members independent."""
        fused = not self.trainer.gradient_clip_val  # mixed precision cannot clip a fused step
        return torch.optim.Adam(self.parameters(), self.blueprint.learning_rate, fused=fused)


class FeedForward(NetworkModule):
    """Eq. 11, with hidden layers of the given widths."""

    def __init__(self, blueprint: Blueprint, widths: tuple[int, ...]) -> None:
        super().__init__(blueprint)
        self.layers = nn.Sequential(self.drop_inputs, self.input_layer(widths[0]))
        for inputs, units in itertools.pairwise((*widths, 1)):
            self.layers.extend([self.activation(inputs), self.dense(inputs, units)])

    def forward(self, z: Tensor) -> Tensor:
        """Members x 1 x rows, from predictors x rows."""
        forecasts: Tensor = self.layers(z)
        return forecasts
