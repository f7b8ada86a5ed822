"""A trained ensemble: its forecasts, its dropout draws and its Jacobian."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from premia.core.arrays import Arrays, Floats, Ints
from premia.core.model import Fit, Summary
from premia.core.panel import Panel
from premia.models.network.layers import Dropout
from premia.models.network.module import NetworkModule
from premia.models.network.scaling import Scaling

COLLAPSED = 1e-3  # the forecasts' standard deviation, as a share of the returns'


@dataclass(frozen=True)
class NetworkFit(Fit):
    module: NetworkModule
    scaling: Scaling
    settings: Summary
    history: Mapping[str, Sequence[float]]
    weights: Arrays  # of the whole grid, under `warm_start`
    spread: float  # of the validation forecasts, in units of the targets' standard deviation

    def predict(self, month: Panel) -> Floats:
        return self.predict_rows(month)

    def predict_rows(self, panel: Panel, rows: Ints | slice = slice(None)) -> Floats:
        """The members' mean forecast, without dropout (eq. 15)."""
        forecasts = self.module.forecasts(self.scaling.predictors(panel, rows))
        return self._in_returns(forecasts.double().mean(0))

    def dropout_draws(self, month: Panel, draws: int, seed: int) -> Floats:
        """Rows x draws (eq. 19). The members take turns; a draw's mask is shared by all rows."""
        z, rng = self.scaling.predictors(month), np.random.default_rng(seed)
        layers = [layer for layer in self.module.modules() if isinstance(layer, Dropout)]
        try:
            for layer in layers:
                layer.draws = rng
            passes = [
                self.module(z.T)[:, 0] for _ in range(0, draws, self.module.blueprint.members)
            ]
        finally:
            for layer in layers:
                layer.draws = None
        return self._in_returns(torch.cat(passes)[:draws].T)

    def jacobian(
        self, panel: Panel, rows: Ints | slice = slice(None)
    ) -> list[tuple[Tensor, Tensor]]:
        """Each dense layer's inputs, and the gradient of each member's forecast in its outputs.

        A row's Jacobian in the layer's weights is the outer product of the two. Both are
        (members x) units x rows, in standardised units.
        """
        inputs, outputs = [], []

        def record(layer: nn.Module, arguments: Any, output: Tensor) -> None:
            inputs.append(arguments[0].detach())
            outputs.append(output.requires_grad_())

        hooks = [layer.register_forward_hook(record) for layer in self.module.dense_layers()]
        try:
            with torch.enable_grad():
                total = self.module(self.scaling.predictors(panel, rows).T).sum()
        finally:
            for hook in hooks:
                hook.remove()
        return list(zip(inputs, torch.autograd.grad(total, outputs), strict=True))

    def summary(self) -> Summary:
        if self.spread >= COLLAPSED:
            return self.settings
        return {
            **self.settings,
            "warning": "The network collapsed to a constant, so its ranking of the stocks means "
            "nothing. The predictors may hold no signal, or the penalties may be too high.",
        }

    def curves(self) -> Mapping[str, Sequence[float]]:
        return self.history

    def state(self) -> Arrays:
        return self.weights

    def _in_returns(self, standardised: Tensor) -> Floats:
        values: Floats = standardised.double().numpy()
        return values * self.scaling.target_sd + self.scaling.target_mean
