# %% [markdown]
# # Your own Lightning module
#
# A plain LightningModule gets premia's windows, early stopping, ensemble, standard errors and
# portfolios. The market is **simulated**, so the forecasts can be set against the true premium.

# %%
import lightning as L
import torch
from torch import nn

from premia import api

# %% [markdown]
# The class takes the number of predictors first, and `forward` gives one number a row. A batch
# holds standardised predictors and next month's scaled excess return.


# %%
class GatedNet(L.LightningModule):
    """One hidden layer whose units switch each other on and off."""

    def __init__(self, n_predictors, width=8):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(n_predictors, 2 * width), nn.GLU(), nn.Linear(width, 1)
        )

    def forward(self, z):
        return self.layers(z).squeeze(-1)

    def training_step(self, batch, batch_idx):
        z, target = batch
        loss = nn.functional.mse_loss(self(z), target)
        self.log("my_loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.003)


# %% [markdown]
# A list in `params` is searched on each window's validation months. The market, the ensemble
# and the number of refits are small here, so that this takes seconds.

# %%
shared = {"data": "small_market", "split": {"refit_every": 60}, "strategy": ["hl"]}
network = {"name": "lightning", "module": GatedNet, "params": {"width": [4, 16]}, "ensemble": 2}
runs = {
    "GatedNet": api.run(model=network, **shared),
    "Lasso": api.run(model="lasso", **shared),
}
print(runs["GatedNet"])

# %% [markdown]
# What the module logs is kept for each epoch. With the truth at hand, the metrics also give the
# forecasts' real error, and how often the 95% intervals hold the premium.

# %%
print(runs["GatedNet"].diagnostics["curves"].groupby("curve")["value"].last())
for label, results in runs.items():
    error, coverage = results.metrics["truth_rmse"], results.metrics["coverage"]
    print(f"{label} (simulated): error {error:.2%} a month, coverage {coverage:.0%}")
print(runs["GatedNet"].save("outputs/examples/lightning_module"))
