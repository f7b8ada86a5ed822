"""The LightningModule that every network derives from, and the feed-forward one."""

import itertools
from dataclasses import dataclass

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from premia.models.network.layers import BatchNorm, Dense, Dropout


@dataclass(frozen=True)
class Blueprint:
    """What a module is built from. Each penalty has one entry for each member."""

    predictors: int
    predictor_variance: float  # their mean
    selection: Tensor
    l1: Tensor
    l2: Tensor
    dropout: float
    dropout_inputs: bool
    batch_norm: bool
    learning_rate: float
    rng: np.random.Generator

    @property
    def members(self) -> int:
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
        return Dense(self.blueprint.members, inputs, units, gain, self.blueprint.rng)

    def activation(self, units: int) -> nn.Module:
        """ReLU, then batch normalisation if it is on, then dropout."""
        norm = [BatchNorm(self.blueprint.members, units)] if self.blueprint.batch_norm else []
        return nn.Sequential(nn.ReLU(), *norm, self.drop)

    def dense_layers(self) -> list[Dense]:
        return [layer for layer in self.modules() if isinstance(layer, Dense)]

    def forecasts(self, z: Tensor) -> Tensor:
        """Members x rows, from rows x predictors, in pieces that stay in the processor's cache."""
        pieces = torch.split(z, 1024 if z.is_cpu else 2**16)
        return torch.cat([self(piece.T)[:, 0] for piece in pieces], dim=1)

    def training_step(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        """Eq. 14, summed over the members, so that each gets the gradient it would get alone."""
        z, target = batch
        errors = (self(z.T)[:, 0] - target).square().mean(1)
        return {"loss": errors.sum() + self.penalty(), "errors": errors.detach()}

    def penalty(self) -> Tensor:
        """L1 and L2 on all weights, and a group lasso on those that leave each predictor."""
        weights = [layer.weight for layer in self.dense_layers()]
        plan, total = self.blueprint, torch.zeros((), device=self.device)
        if plan.l1.any():
            total = total + plan.l1.to(total) @ sum(w.abs().sum((1, 2)) for w in weights)
        if plan.l2.any():
            total = total + plan.l2.to(total) @ sum(w.square().sum((1, 2)) for w in weights)
        if plan.selection.any():
            for layer in self._input_layers:
                norms = (layer.weight.square().sum(1) + 1e-12).sqrt()
                total = total + plan.selection.to(total) @ norms.sum(1)
        return total

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.blueprint.learning_rate, fused=True)


class FeedForward(NetworkModule):
    """Eq. 11, with hidden layers of the given widths."""

    def __init__(self, blueprint: Blueprint, widths: tuple[int, ...]) -> None:
        super().__init__(blueprint)
        self.layers = nn.Sequential(self.drop_inputs, self.input_layer(widths[0]))
        for inputs, units in itertools.pairwise((*widths, 1)):
            self.layers.extend([self.activation(inputs), self.dense(inputs, units)])

    def forward(self, z: Tensor) -> Tensor:
        forecasts: Tensor = self.layers(z)
        return forecasts
