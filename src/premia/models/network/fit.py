"""A trained ensemble as a value: plain arrays, from which its modules are rebuilt on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from premia.core.arrays import Arrays, Floats, Ints
from premia.core.model import Fit, Summary
from premia.core.panel import Panel
from premia.models.network.scaling import Scaling

if TYPE_CHECKING:
    from torch import Tensor

    from premia.models.network.learner import Learner
    from premia.models.network.module import NetworkModule
    from premia.models.network.trainable import Trainable


@dataclass(frozen=True)
class NetworkFit(Fit):
    """The mean of the trained modules of one grid point."""

    model: "Trainable"  # the chosen candidate
    scaling: Scaling
    seeds: tuple[int, ...]  # of each module
    weights: tuple[Arrays, ...]  # each module's `state_dict`
    notes: Summary
    history: Mapping[str, Sequence[float]]
    carried: Arrays  # the weights of the whole grid, under `warm_start`

    @cached_property
    def learners(self) -> list["Learner"]:
        """Each trained module, on the processor, with the means to run it."""
        return [
            self.model.learner([self.model], self.scaling, seed).restored(weights)
            for seed, weights in zip(self.seeds, self.weights, strict=True)
        ]

    @property
    def modules(self) -> list[Any]:
        """The trained LightningModules. They take `scaling.predictors(month)`."""
        return [learner.module for learner in self.learners]

    def __getstate__(self) -> dict[str, Any]:
        """A fit travels between processes without its modules."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def predict(self, month: Panel) -> Floats:
        """The members' mean forecast, without dropout (eq. 15)."""
        if not month.n_rows:
            return np.zeros(0)
        # Rows are ordered by content: rounding, or the module, may depend on a row's position.
        z = self.scaling.predictors(month)
        content = z.view(f"V{z.itemsize * z.shape[1]}").ravel()
        if self.model.sees_months:
            order = content.argsort()
            return self._mean(z[order])[order.argsort()]
        _, distinct, places = np.unique(content, return_index=True, return_inverse=True)
        return self._mean(z[distinct])[places]

    def predict_rows(self, panel: Panel, rows: Ints | slice = slice(None)) -> Floats:
        """For rows of any months, where the modules look at one row at a time."""
        return self._mean(self.scaling.predictors(panel, rows))

    def summary(self) -> Summary:
        """The chosen grid point, its best epoch, and any warning."""
        return self.notes

    def curves(self) -> Mapping[str, Sequence[float]]:
        """The chosen grid point's losses and the module's own metrics, by epoch."""
        return self.history

    def state(self) -> Arrays:
        """What a warm start begins from."""
        return self.carried

    def _mean(self, z: Floats) -> Floats:
        return self.scaling.returns(np.mean([each.predict(z) for each in self.learners], axis=0))


@dataclass(frozen=True)
class StackedFit(NetworkFit):
    """A `Network`'s fit, which also gives dropout draws and its Jacobian."""

    @property
    def module(self) -> "NetworkModule":
        """The one module that holds all members."""
        return cast("NetworkModule", self.modules[0])

    def dropout_draws(self, month: Panel, draws: int, seed: int) -> Floats:
        """Rows x draws (eq. 19). The members take turns; a draw's mask is shared by all rows."""
        z, rng = self.scaling.predictors(month), np.random.default_rng(seed)
        return self.scaling.returns(self.module.dropout_draws(z, draws, rng))

    def jacobian(
        self, panel: Panel, rows: Ints | slice = slice(None)
    ) -> list[tuple["Tensor", "Tensor"]]:
        """See `NetworkModule.jacobian`."""
        return self.module.jacobian(self.scaling.predictors(panel, rows))
