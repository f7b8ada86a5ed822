"""A module as Lightning's own tutorial would write it. It knows nothing of premia."""

import lightning as L
import torch
from torch import nn


class Net(L.LightningModule):
    def __init__(self, n_predictors, width=64, lr=1e-3):
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(nn.Linear(n_predictors, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, z):
        return self.layers(z).squeeze(-1)

    def training_step(self, batch, batch_idx):
        z, target = batch
        loss = nn.functional.mse_loss(self(z), target)
        self.log("train_loss", loss)
        return loss

    def validation_step(self, batch, batch_idx):
        z, target = batch
        self.log("val_mae", (self(z) - target).abs().mean())

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.hparams.lr)
