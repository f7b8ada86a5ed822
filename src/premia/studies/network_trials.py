"""What Tables J and L share: NN-3 on Allena's simulated markets, as he fits it and as we do."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from premia import api
from premia.core.component import SameAs
from premia.data.allena_sim import AllenaSim
from premia.models.network import NN3, TrainerSettings
from premia.studies.base import Simulation

# Eq. 14: one network, with L2 and dropout on every layer. The paper gives no values, so they
# are chosen on validation.
PAPER_NETWORK: dict[str, Any] = {
    "ensemble": 1,
    "screening": 0,
    "selection": 0,
    "l2": (0.1, 0.5, 2.0),
    "dropout": (0.1, 0.25, 0.5),
    "dropout_inputs": True,
}
RECIPES = {"MC dropout": (PAPER_NETWORK, "mc_dropout"), "premia's default": ({}, "auto")}


class NetworkTrials(Simulation):
    """NN-3, fitted once on each replication of a simulated market."""

    replications: int = Field(default=5, ge=2)
    """How many markets of each kind are simulated."""
    assets: int = Field(default=200, ge=20)
    """How many assets each month has."""
    characteristics: int = Field(default=180, ge=3)
    """How many there are; only the first three matter."""
    months: int = Field(default=60, ge=2)
    """Each of training, validation and testing."""
    epochs: PositiveInt = 100
    """The most epochs that a network trains for."""
    trainer: Annotated[TrainerSettings, SameAs("trainer")] = TrainerSettings()
    """Where and how it trains; the group `trainer` unless set here."""

    def trials(self, model: int, seed: int) -> Iterator[tuple[str, api.Results]]:
        """Both recipes' results on each replication of one of Models 1-4."""
        data = AllenaSim.numbered(
            model, assets=self.assets, characteristics=self.characteristics, months=3 * self.months
        )
        split = dict.fromkeys(("train", "validation", "refit_every"), self.months)
        for replication in range(self.replications):
            for recipe, (settings, uncertainty) in RECIPES.items():
                results = api.run(
                    data,
                    model=NN3(**settings, epochs=self.epochs, trainer=self.trainer),
                    uncertainty=uncertainty,
                    strategy="hl",
                    split=split,
                    seed=seed * self.replications + replication,
                )
                yield recipe, results
