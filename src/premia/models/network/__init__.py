"""Neural networks (Allena, eq. 11-15). Torch is imported only when one is fitted."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from premia.core.arrays import Ints
from premia.core.component import Grid, SameAs, Settings, register, section
from premia.core.model import Capability, Fit, Model, Window

if TYPE_CHECKING:
    from premia.models.network.module import Blueprint, NetworkModule

Rate = Annotated[float, Field(ge=0, lt=1)]


@section("trainer")
class TrainerSettings(Settings):
    """The config group `trainer`."""

    accelerator: Literal["cpu", "gpu"] = "cpu"
    precision: Literal["auto", "32-true", "bf16-mixed"] = "auto"


class Network(Model):
    """An ensemble of any `NetworkModule`, with its training, tuning and uncertainty.

    Targets are standardised and the penalties are divided by the root of the number of training
    rows, so that one setting suits panels of any size.
    """

    offers: ClassVar[frozenset[Capability]] = frozenset({Capability.JACOBIAN, Capability.DROPOUT})
    tuned: ClassVar[bool] = True

    ensemble: PositiveInt = 10
    screening: Grid[NonNegativeFloat] = (0.5, 2.0)
    selection: Grid[NonNegativeFloat] = (0.3,)
    l1: Grid[NonNegativeFloat] = (0.0,)
    l2: Grid[NonNegativeFloat] = (0.1,)
    dropout: Grid[Rate] = (0.05,)
    dropout_inputs: bool = False
    batch_norm: bool = False
    learning_rate: Grid[PositiveFloat] = (0.01,)
    batch_size: int = Field(default=2048, ge=2)
    epochs: PositiveInt = 100
    epoch_rows: int = Field(default=100_000, ge=2)
    patience: PositiveInt = 5
    warm_start: bool = False
    trainer: Annotated[TrainerSettings, SameAs("trainer")] = TrainerSettings()

    @abstractmethod
    def build(self, blueprint: "Blueprint") -> "NetworkModule":
        """A new, untrained module."""

    def fit(self, window: Window) -> Fit:
        from premia.models.network.training import train

        return train(self, window)

    def refit(self, fit: Fit, window: Window, months: Ints) -> Fit:
        """A bootstrap draw keeps the hyperparameters that the full sample chose."""
        chosen = self.model_copy(update={key: (fit.summary()[key],) for key in self.grid()})
        return chosen.fit(replace(window, train=window.train.resample(months), previous={}))


class Pyramid(Network):
    """Gu, Kelly and Xiu's feed-forward networks: each layer is half as wide as the last."""

    depth: ClassVar[int]

    def build(self, blueprint: "Blueprint") -> "NetworkModule":
        from premia.models.network.module import FeedForward

        return FeedForward(blueprint, (32, 16, 8, 4, 2)[: self.depth])


@register("nn1")
class NN1(Pyramid):
    depth: ClassVar[int] = 1


@register("nn2")
class NN2(Pyramid):
    depth: ClassVar[int] = 2


@register("nn3")
class NN3(Pyramid):
    depth: ClassVar[int] = 3


@register("nn4")
class NN4(Pyramid):
    depth: ClassVar[int] = 4


@register("nn5")
class NN5(Pyramid):
    depth: ClassVar[int] = 5
