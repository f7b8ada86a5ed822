"""The rows that a network learns from and is judged on."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from premia.core.arrays import Ints
from premia.core.design import training_order
from premia.core.errors import FitError
from premia.core.model import Window
from premia.models.network import Network
from premia.models.network.scaling import Scaling

MIN_STEPS = 16  # in an epoch; a small panel gets small batches


class Samples:
    """An iterable of one epoch's batches, which all members share.

    An epoch holds at most `epoch_rows` rows, so that its time and memory are bounded. The epochs
    of a larger panel take turns through one shuffle of all its rows.
    """

    def __init__(self, network: Network, window: Window, rng: np.random.Generator) -> None:
        self.panel, self.rng, self.device = window.train, rng, torch.device("cpu")
        self.rows = rng.permutation(training_order(window.train))
        held_out = rng.permutation(training_order(window.validation))[: 2 * network.epoch_rows]
        if len(self.rows) < 2 or not len(held_out):
            raise FitError(
                "A network needs known returns in both its training and its validation months. "
                "Lengthen split.train or split.validation."
            )
        self.size = min(len(self.rows), network.epoch_rows)
        self.batch_size = max(min(network.batch_size, self.size // MIN_STEPS), 2)
        self.scaling = Scaling.of(self.panel, self.rows[: self.size])
        self.validation = (
            self.scaling.predictors(window.validation, held_out),
            self.scaling.targets(window.validation, held_out),
        )
        self._epochs = self._draw_epochs()

    def __len__(self) -> int:
        return self.size // self.batch_size

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        z, target = (part.split(self.batch_size)[: len(self)] for part in next(self._epochs))
        yield from zip(z, target, strict=True)

    def _draw_epochs(self) -> Iterator[tuple[Tensor, Tensor]]:
        while True:
            for start in range(0, len(self.rows) - self.size + 1, self.size):
                yield self._load(self.rows[start : start + self.size])
            self.rng.shuffle(self.rows)

    def _load(self, rows: Ints) -> tuple[Tensor, Tensor]:
        z, target = (
            self.scaling.predictors(self.panel, rows),
            self.scaling.targets(self.panel, rows),
        )
        return z.to(self.device), target.to(self.device)
