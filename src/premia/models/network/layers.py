"""Layers that hold many networks at once.

Activations are members x units x rows, and every parameter has the members on its first axis.
The predictors, which all members share, are units x rows: the first layer of the whole ensemble
is then one large matrix product.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from premia.models.network.kernels import SharedProduct


class Dense(nn.Module):
    """A linear layer for each member, started with normal weights of sd `gain / sqrt(inputs)`."""

    def __init__(
        self, members: int, inputs: int, outputs: int, gain: float, rng: np.random.Generator
    ) -> None:
        super().__init__()
        start = rng.standard_normal((members, outputs, inputs), np.float32)
        self.weight = nn.Parameter(torch.from_numpy(start) * (gain / math.sqrt(inputs)))
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1))

    def forward(self, x: Tensor) -> Tensor:
        """Members x outputs x rows, from (members x) inputs x rows."""
        if x.dim() == 3:
            return torch.baddbmm(self.bias, self.weight, x)
        bias, weight = self.bias.flatten(0, 1), self.weight.flatten(0, 1)
        product = SharedProduct.apply if SharedProduct.suits(self.weight, x) else torch.addmm
        stacked: Tensor = product(bias, weight, x)
        return stacked.view(*self.weight.shape[:2], -1)


class Dropout(nn.Module):
    """Inverted dropout: a mask for each row in training (eq. 14), none in a forecast (eq. 15).

    While `draws` holds a generator, all rows share one mask for each member (eq. 19).
    """

    SLACK = 2**18  # the number of different training masks
    MEMBER_SHIFT = 1009  # members' masks overlap in the pool, so that all fit in the cache

    def __init__(self, members: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.members, self.rate, self.rng = members, rate, rng
        self.draws: np.random.Generator | None = None
        self.pool = torch.empty(0)

    def forward(self, x: Tensor) -> Tensor:
        """Of the same shape."""
        if self.rate and self.draws:
            return x * self._mask(self.draws, (self.members, x.shape[-2], 1)).to(x)
        return x * self.training_mask(x) if self.rate and self.training else x

    def training_mask(self, x: Tensor) -> Tensor:
        """A slice of a pool drawn once: drawing a mask costs more than the layer before it."""
        strides = (self.MEMBER_SHIFT, x.shape[2], 1) if x.dim() == 3 else x.stride()
        span = self.SLACK + sum(n * stride for n, stride in zip(x.shape, strides, strict=True))
        if len(self.pool) < span:
            self.pool = self._mask(self.rng, (span,)).to(x)
        return self.pool.as_strided(x.shape, strides, int(self.rng.integers(self.SLACK)))

    def _mask(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Tensor:
        return torch.from_numpy(rng.random(shape, np.float32) >= self.rate) / (1 - self.rate)


class Activation(nn.Module):
    """ReLU, then batch normalisation if there is one, then dropout."""

    def __init__(self, norm: nn.Module | None, drop: Dropout) -> None:
        super().__init__()
        self.norm, self.drop = norm, drop

    def forward(self, x: Tensor) -> Tensor:
        """Of the same shape."""
        if self.norm is None and self.training and self.drop.rate:
            return (x * self.drop.training_mask(x)).relu_()  # the same, with one array fewer
        dropped: Tensor = self.drop(x.relu() if self.norm is None else self.norm(x.relu()))
        return dropped


class BatchNorm(nn.Module):
    """Batch normalisation of each member's units. The next layer gives the scale and shift."""

    mean: Tensor
    variance: Tensor

    def __init__(self, members: int, units: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(members, units))
        self.register_buffer("variance", torch.ones(members, units))

    def forward(self, x: Tensor) -> Tensor:
        """Of the same shape."""
        channels = x.reshape(1, self.mean.numel(), -1)
        statistics = self.mean.view(-1), self.variance.view(-1)
        return nn.functional.batch_norm(channels, *statistics, training=self.training).view(x.shape)
