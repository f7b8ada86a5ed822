"""What every model that is trained by Lightning shares."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveInt

from premia.core.arrays import Ints
from premia.core.component import Grid, SameAs
from premia.core.model import Fit, Model, Summary, Window
from premia.models.implied import ImpliedFit
from premia.models.network.fit import NetworkFit
from premia.models.network.scaling import Scaling
from premia.models.network.trainer import TrainerSettings

if TYPE_CHECKING:
    from premia.models.network.learner import Learner


class Trainable(Model):
    """An ensemble of networks on standardised rows, stopped early and tuned on validation."""

    tuned: ClassVar[bool] = True
    fit_type: ClassVar[type[NetworkFit]] = NetworkFit
    """The class of its fits."""
    centres_targets: ClassVar[bool] = False
    """Whether the mean return is taken out of the targets. That takes a loss that is known."""

    ensemble: PositiveInt = 10
    """Networks averaged, each from its own random start."""
    screening: Grid[NonNegativeFloat] = (1.0,)
    """Each standardised predictor is scaled by this power of its evidence, the best one's being 1.

    Not under `batches=months`, where a predictor may matter only through other stocks.
    """
    batch_size: int = Field(default=2048, ge=2)
    """The most rows in a batch of rows. An epoch always has 16 steps or more."""
    epochs: PositiveInt = 100
    """Epochs, at most."""
    epoch_rows: int = Field(default=100_000, ge=2)
    """Rows in an epoch, at most. The epochs of a larger panel take turns through its rows."""
    patience: PositiveInt = 5
    """Epochs without a better validation loss before training stops."""
    averaging: bool = True
    """Judge and keep a moving average of the weights, which is free of most gradient noise."""
    warm_start: bool = False
    """Start each refit from the last one's weights. Refits then run in order."""
    trainer: Annotated[TrainerSettings, SameAs("trainer")] = TrainerSettings()
    """The arguments of Lightning's Trainer."""

    @property
    def sees_months(self) -> bool:
        """Whether a batch is one month's cross-section, and not rows of any months."""
        return False

    @property
    def runs(self) -> int:
        """How many modules are trained, one after another, for each stack."""
        return self.ensemble

    def stacks(self) -> list[list[Self]]:
        """The grid's candidates, in the groups that one module trains side by side."""
        return [[candidate] for candidate in self.candidates()]

    @abstractmethod
    def learner(self, stack: Sequence[Self], scaling: Scaling, seed: int) -> "Learner":
        """A new, untrained module for the candidates of one stack."""

    def chosen(self) -> Summary:
        """The grid point of a candidate, for `diagnostics/refits.csv`."""
        return {key: values[0] for key, values in self.grid().items()}

    def fit(self, window: Window) -> Fit:
        """The ensemble, among the grid's, whose mean does best on the validation months."""
        from premia.models.network.training import train

        return train(self, window)

    def refit(self, fit: Fit, window: Window, months: Ints) -> Fit:
        """A bootstrap draw keeps the hyperparameters that the full sample chose."""
        network = fit.rule if isinstance(fit, ImpliedFit) else fit
        assert isinstance(network, NetworkFit)
        return network.model.fit(replace(window, train=window.train.resample(months), previous={}))
