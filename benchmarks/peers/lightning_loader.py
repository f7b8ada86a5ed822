"""A module as Lightning's own tutorial would write it, and its training from a DataLoader."""

import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Net(L.LightningModule):
    def __init__(self, n_predictors):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(n_predictors, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, z):
        return self.layers(z).squeeze(-1)

    def training_step(self, batch, batch_idx):
        z, target = batch
        loss = nn.functional.mse_loss(self(z), target)
        self.log("train_loss", loss)
        return loss

    def validation_step(self, batch, batch_idx):
        z, target = batch
        self.log("val_loss", nn.functional.mse_loss(self(z), target))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-3)


def train(training, validation, batch_size, epochs, accelerator):
    """Each of the two is (z, target). All that would slow the Trainer is turned off."""
    torch.manual_seed(0)
    module = Net(training[0].shape[1])
    trainer = L.Trainer(
        accelerator=accelerator,
        devices=1,
        max_epochs=epochs,
        logger=False,
        num_sanity_val_steps=0,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(
        module,
        DataLoader(TensorDataset(*training), batch_size, shuffle=True),
        DataLoader(TensorDataset(*validation), batch_size),
    )
    return module.eval().requires_grad_(False)
