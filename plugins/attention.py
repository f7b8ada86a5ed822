"""`model=attention`: a small transformer over each month's stocks, trained on its portfolio.

After Kelly, Kuznetsov, Malamud and Xu. A stock's weight depends on its own predictors and on those
of its peers, and the model learns which predictors make two stocks peers.
"""

import math
from typing import Any, ClassVar, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from premia.api import Grid, LightningModel, register

SHARPNESS = 10  # lets the predictors' relevance to a head change faster than the other weights


@register("attention")
class Attention(LightningModel):
    """Attention across a month's stocks, under the loss (1 - w'r)^2 of `msrr`."""

    extra_strategies: ClassVar = ("cmve",)

    batches: Literal["months"] = "months"
    """The module always sees one whole month."""
    output: Literal["weights"] = "weights"
    """It gives a portfolio, whose premiums are its risk times its weights."""
    ensemble: PositiveInt = 3
    """Modules averaged, each from its own random start."""
    patience: PositiveInt = 5
    """Epochs without a better validation loss before training stops."""
    heads: PositiveInt = 2
    """The number of kinds of peers."""
    width: PositiveInt = 32
    """Units of the feed-forward layer."""
    learning_rate: Grid[PositiveFloat] = (0.003,)
    """Adam's step size."""
    weight_decay: Grid[NonNegativeFloat] = (0.1,)
    """AdamW's decay of the weights that give the portfolio."""

    def build(self, n_predictors: int) -> Any:
        """One block of attention, and a feed-forward layer beside a linear one."""
        # Imported here, so that runs of other models never wait for torch.
        import torch
        from pytorch_lightning import LightningModule
        from torch import Tensor, nn

        model, inputs = self, n_predictors * (1 + self.heads)

        def standardised(x: Tensor) -> Tensor:
            centred = x - x.mean(-2, keepdim=True)
            return centred * (centred.square().mean(-2, keepdim=True) + 1e-3).rsqrt()

        def neighbours(places: Tensor, values: Tensor) -> Tensor:
            """The other stocks' values, weighted by exp(-distance^2 / 2) between their places."""
            lengths = places.square().sum(-1, keepdim=True)
            queries = nn.functional.pad(places, (0, 1), value=1.0)
            keys = torch.cat([places, -lengths / 2], dim=-1)
            itself = torch.full_like(values[:, 0], -1e4).diag()
            padded = nn.functional.pad(values, (0, 1)).expand_as(keys)
            return nn.functional.scaled_dot_product_attention(
                queries[None], keys[None], padded[None], itself, scale=1.0
            )[0, :, :, :-1]

        class Module(LightningModule):
            def __init__(self) -> None:
                super().__init__()
                self.relevance = nn.Parameter(0.01 * torch.randn(model.heads, 1, n_predictors))
                self.linear = nn.Linear(inputs, 1)
                self.hidden = nn.Sequential(nn.Linear(inputs, model.width), nn.ReLU())
                self.head = nn.Linear(model.width, 1, bias=False)
                for parameter in (*self.linear.parameters(), self.head.weight):
                    nn.init.zeros_(parameter)  # it starts from holding nothing

            def forward(self, z: Tensor) -> Tensor:
                own = standardised(z)
                # Standardised, industries decide who is near. Every other head leaves them small.
                places = torch.stack([z if head % 2 else own for head in range(model.heads)])
                reach = (SHARPNESS * self.relevance).exp() * n_predictors**-0.25
                peers = neighbours(places * reach, own)
                # Peers resemble the stock itself. Only the rest is news.
                news = peers - own * (peers * own).mean(1, keepdim=True)
                both = torch.cat([z, *standardised(news)], dim=1)
                weights: Tensor = (self.linear(both) + self.head(self.hidden(both)))[:, 0]
                # The market is so much riskier than a long-short bet that it would drown the rest.
                return weights - weights.mean() * (1 - 1 / math.sqrt(len(z)))

            def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
                z, target = batch
                return (1 - torch.dot(self(z), target) / math.sqrt(len(z))).square()

            def configure_optimizers(self) -> torch.optim.Optimizer:
                decayed = [p for p in self.parameters() if p is not self.relevance]
                groups: list[dict[str, Any]] = [
                    {"params": decayed},
                    {"params": [self.relevance], "weight_decay": 0.0},
                ]
                rate, decay = model.learning_rate[0], model.weight_decay[0]
                return torch.optim.AdamW(groups, rate, weight_decay=decay)

        return Module()
