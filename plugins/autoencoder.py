"""`model=autoencoder`: Gu, Kelly and Xiu's conditional autoencoder, r = beta(z) f + e.

A network gives each stock's betas. The factors are linear in the returns of the portfolios that
the predictors manage. The forecast is the betas times the factors' mean.
"""

from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from premia.api import Grid, LightningModel, Many, register

RIDGE = 0.05  # for predictors that are collinear, or that outnumber the stocks


@register("autoencoder")
class Autoencoder(LightningModel):
    """The conditional autoencoder: a factor model whose betas are a network of the predictors."""

    batches: Literal["months"] = "months"
    """A month's factors come from all its returns."""
    output: Literal["premiums"] = "premiums"
    """The betas times the factors' mean."""
    ensemble: PositiveInt = 3
    """Modules averaged, each from its own random start."""
    patience: PositiveInt = 5
    """Epochs without a better validation loss before training stops."""
    factors: Grid[PositiveInt] = (5,)
    """The number of factors."""
    hidden: Many[PositiveInt] = (32,)
    """The betas' hidden layers: [] is the paper's CA0, 32 its CA1 and [32, 16] its CA2."""
    l1: Grid[NonNegativeFloat] = (1e-4,)
    """The L1 penalty on the betas' weights."""
    learning_rate: Grid[PositiveFloat] = (0.003,)
    """Adam's step size."""

    def build(self, n_predictors: int) -> Any:
        """The beta network and the factor layer."""
        # Imported here, so that runs of other models never wait for torch.
        import torch
        from pytorch_lightning import LightningModule
        from torch import Tensor, nn

        model, widths = self, (n_predictors, *self.hidden)

        class Module(LightningModule):
            total: Tensor
            months: Tensor

            def __init__(self) -> None:
                super().__init__()
                self.betas = nn.Sequential()
                for inputs, units in zip(widths, model.hidden, strict=False):
                    self.betas.extend([nn.Linear(inputs, units), nn.ReLU()])
                self.betas.append(nn.Linear(widths[-1], model.factors[0]))
                self.factors = nn.Linear(n_predictors + 1, model.factors[0], bias=False)
                # The managed portfolios' returns, summed over the training months seen so far.
                self.register_buffer("total", torch.zeros(n_predictors + 1))
                self.register_buffer("months", torch.zeros(()))

            def forward(self, z: Tensor) -> Tensor:
                premiums: Tensor = self.betas(z) @ self.factors(self.total / self.months.clamp(1))
                return premiums

            def managed(self, z: Tensor, target: Tensor) -> Tensor:
                """The market's return, and the slopes of the month's returns on the predictors."""
                z = z - z.mean(0)
                gram = z.T @ z / len(z) + RIDGE * torch.eye(z.shape[1], device=z.device)
                slopes = torch.linalg.solve(gram.float(), (target @ z / len(z)).float())
                return torch.cat([target.mean()[None], slopes])

            def error(self, z: Tensor, target: Tensor, managed: Tensor) -> Tensor:
                return nn.functional.mse_loss(self.betas(z) @ self.factors(managed), target)

            def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
                managed = self.managed(*batch)
                self.total += managed
                self.months += 1
                sizes = [p.abs().sum() for p in self.betas.parameters() if p.dim() == 2]
                return self.error(*batch, managed) + model.l1[0] * torch.stack(sizes).sum()

            def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
                self.log("val_loss", self.error(*batch, self.managed(*batch)))

            def configure_optimizers(self) -> torch.optim.Optimizer:
                return torch.optim.Adam(self.parameters(), model.learning_rate[0])

        return Module()
