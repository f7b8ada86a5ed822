"""The rows that a network learns from and is judged on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from premia.core.arrays import Floats, Ints
from premia.core.design import training_order
from premia.core.errors import FitError
from premia.core.model import Window
from premia.core.panel import Panel
from premia.models.network.scaling import Scaling, by_month
from premia.models.network.trainable import Trainable

MIN_STEPS = 16  # in an epoch; a small panel gets small batches
SCREENING_ROWS = 400_000
VALIDATION_BATCH = 8192
HELD_VALUES = 2**26  # the most predictor values that are kept ready: 256 MB

Batch = tuple[Tensor, Tensor]


class StandardisedRows:
    """Standardised rows of a panel: kept on the device if they fit, else made for each batch."""

    def __init__(self, panel: Panel, rows: Ints, scaling: Scaling, device: torch.device) -> None:
        self.panel, self.rows, self.scaling, self.device = panel, rows, scaling, device
        self.held = self._make(rows) if len(rows) * len(scaling.centre) <= HELD_VALUES else None

    def take(self, positions: Ints) -> Batch:
        """A copy of the predictors and targets at these positions of `rows`."""
        if self.held is None:
            return self._make(self.rows[positions])
        (z, target), index = self.held, torch.from_numpy(positions).to(self.device)
        return z.index_select(0, index), target.index_select(0, index)

    def _make(self, rows: Ints) -> Batch:
        z = torch.from_numpy(self.scaling.predictors(self.panel, rows))
        target = torch.from_numpy(self.scaling.targets(self.panel, rows))
        return z.to(self.device), target.to(self.device)


@dataclass(frozen=True)
class FixedBatches:
    """The same batches at every pass. Lightning would take a list for a list of loaders."""

    rows: StandardisedRows
    batches: Sequence[Ints]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.rows.take, self.batches)


class Samples:
    """An iterable of one epoch's batches: rows from any months, or whole months.

    An epoch holds about `epoch_rows` rows at most, so that its time is bounded. The epochs of a
    larger panel take turns through a shuffle of all its rows or months. Call `prepare` first.
    """

    def __init__(self, model: Trainable, window: Window, rng: np.random.Generator) -> None:
        self.window, self.rng = window, rng
        self.rows, held_out = training_order(window.train), training_order(window.validation)
        if len(self.rows) < 2 or not len(held_out):
            raise FitError(
                "A network needs known returns in both its training and its validation months. "
                "Lengthen split.train or split.validation."
            )
        self.months: list[Ints] | None = None
        if model.sees_months:
            self.months = _cross_sections(window.train, self.rows)
            self.units, self.batch_size = len(self.months), 1
            fitting = model.epoch_rows * self.units // len(self.rows)
            self.steps = min(self.units, max(fitting, MIN_STEPS))
            self.held_out = held_out[np.concatenate(_cross_sections(window.validation, held_out))]
            self.validation_batches = by_month(window.validation, self.held_out)
        else:
            self.units, size = len(self.rows), min(len(self.rows), model.epoch_rows)
            self.batch_size = max(min(model.batch_size, size // MIN_STEPS), 2)
            self.steps = size // self.batch_size
            self.held_out = rng.permutation(held_out)[: model.epoch_rows]
            pieces = -(-len(self.held_out) // VALIDATION_BATCH)
            self.validation_batches = np.array_split(np.arange(len(self.held_out)), pieces)

        sample = rng.permutation(self.rows)
        self.standard = Scaling.of(window.train, sample[: model.epoch_rows], model.centres_targets)
        self._evidence: Floats = np.ones(len(self.standard.weight))
        if any(model.screening) and not model.sees_months:
            self._evidence = self.standard.evidence(window.train, sample[:SCREENING_ROWS])
        self._epochs = self._draw_epochs()
        self._prepared: Scaling | None = None

    @property
    def steps_in_a_pass(self) -> int:
        """The batches that it takes to see every training row."""
        return self.units // self.batch_size

    def scaling(self, screening: float) -> Scaling:
        """With each predictor scaled by this power of its evidence."""
        weight = self.standard.weight * self._evidence**screening
        return replace(self.standard, weight=weight.astype(np.float32))

    def prepare(self, scaling: Scaling, device: torch.device) -> None:
        """From now on, serve batches in these units and on this device."""
        if scaling is self._prepared:
            return
        self._prepared = scaling
        self._train = StandardisedRows(self.window.train, self.rows, scaling, device)
        held_out = StandardisedRows(self.window.validation, self.held_out, scaling, device)
        self.validation = FixedBatches(held_out, self.validation_batches)

    def example(self) -> Floats:
        """The standardised predictors of the largest training month."""
        train = self.window.train
        return self.standard.predictors(train.month(int(np.diff(train.offsets).argmax())))

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        for units in next(self._epochs).reshape(self.steps, -1):
            yield self._train.take(units if self.months is None else self.months[units[0]])

    def _draw_epochs(self) -> Iterator[Ints]:
        size = self.steps * self.batch_size
        while True:
            order = self.rng.permutation(self.units)
            for start in range(0, self.units - size + 1, size):
                yield order[start : start + size]


def _cross_sections(panel: Panel, rows: Ints) -> list[Ints]:
    """As `by_month`, less any month of one stock, in which a spread or a correlation is NaN."""
    months = by_month(panel, rows)
    return [month for month in months if len(month) > 1] or months
