"""`model=skip_net`: a network plugin with a LightningModule of its own.

It is a linear model plus one hidden layer. Deriving from `Network` gives it the ensemble, the
validated grid, early stopping, `clustered` and `mc_dropout` errors and `trainer=gpu`.
"""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from premia.api import Network, register

if TYPE_CHECKING:
    from premia.api import Blueprint, NetworkModule


@register("skip_net")
class SkipNet(Network):
    """A linear model plus one hidden layer."""

    width: PositiveInt = 32
    """Units of the hidden layer."""

    def build(self, blueprint: "Blueprint") -> "NetworkModule":
        """Both paths read the predictors, so the `selection` penalty falls on both."""
        # Imported here, so that runs of other models never wait for torch.
        from torch import Tensor

        from premia.api import NetworkModule

        class Module(NetworkModule):
            def __init__(self, width: int) -> None:
                super().__init__(blueprint)
                self.linear = self.input_layer(1)
                self.hidden = self.input_layer(width)
                self.bend = self.activation(width)
                self.head = self.dense(width, 1)

            def forward(self, z: Tensor) -> Tensor:
                z = self.drop_inputs(z)
                forecasts: Tensor = self.linear(z) + self.head(self.bend(self.hidden(z)))
                return forecasts

        return Module(self.width)
