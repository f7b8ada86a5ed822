"""The rows that a network learns from and is judged on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from premia.core.arrays import Floats, Ints
from premia.core.design import training_order
from premia.core.errors import FitError
from premia.core.model import Window
from premia.core.panel import Panel
from premia.models.network import Network
from premia.models.network.scaling import Scaling

MIN_STEPS = 16  # in an epoch; a small panel gets small batches
SCREENING_ROWS = 400_000


class Samples:
    """An iterable of one epoch's batches, which all members share.

    An epoch holds at most `epoch_rows` rows, so that its time and memory are bounded. The epochs
    of a larger panel take turns through a shuffle of all its rows.
    """

    def __init__(self, network: Network, window: Window, rng: np.random.Generator) -> None:
        self.window, self.rng, self.device = window, rng, torch.device("cpu")
        self.rows = rng.permutation(training_order(window.train))
        self.held_out = rng.permutation(training_order(window.validation))[: network.epoch_rows]
        if len(self.rows) < 2 or not len(self.held_out):
            raise FitError(
                "A network needs known returns in both its training and its validation months. "
                "Lengthen split.train or split.validation."
            )
        self.size = min(len(self.rows), network.epoch_rows)
        self.batch_size = max(min(network.batch_size, self.size // MIN_STEPS), 2)
        self.scaling = self._standard = Scaling.of(window.train, self.rows[: self.size])
        self._evidence: Floats = np.ones(len(self.scaling.weight))
        if any(network.screening):
            self._evidence = self.scaling.evidence(window.train, self.rows[:SCREENING_ROWS])
        self._epochs = self._draw_epochs()

    def screen(self, power: float) -> None:
        """From now on, scale each predictor by this power of its evidence."""
        weight = self._standard.weight * self._evidence**power
        self.scaling = replace(self._standard, weight=weight.astype(np.float32))

    def validation(self) -> tuple[Tensor, Tensor]:
        return self._load(self.window.validation, self.held_out)

    def __len__(self) -> int:
        return self.size // self.batch_size

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        # A batch at a time, since a whole epoch would not stay in the processor's cache.
        for rows in next(self._epochs)[: len(self) * self.batch_size].reshape(len(self), -1):
            yield self._load(self.window.train, rows)

    def _draw_epochs(self) -> Iterator[Ints]:
        while True:
            for start in range(0, len(self.rows) - self.size + 1, self.size):
                yield self.rows[start : start + self.size]
            self.rng.shuffle(self.rows)

    def _load(self, panel: Panel, rows: Ints) -> tuple[Tensor, Tensor]:
        z, target = self.scaling.predictors(panel, rows), self.scaling.targets(panel, rows)
        return z.to(self.device), target.to(self.device)
