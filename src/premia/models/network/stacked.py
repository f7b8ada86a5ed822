"""Networks whose ensemble is one stack of batched layers (Allena, eq. 11-15)."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat

from premia.core.component import Grid, register
from premia.core.model import Capability
from premia.models.network.fit import NetworkFit, StackedFit
from premia.models.network.scaling import Scaling
from premia.models.network.trainable import Trainable

if TYPE_CHECKING:
    from premia.models.network.learner import Learner
    from premia.models.network.module import Blueprint, NetworkModule

Rate = Annotated[float, Field(ge=0, lt=1)]
PENALTIES = ("selection", "l1", "l2")


class Network(Trainable):
    """An ensemble of any `NetworkModule`, with its training, tuning and uncertainty.

    Targets are standardised and the penalties are divided by the root of the number of training
    rows, so that one setting suits panels of any size.
    """

    offers: ClassVar[frozenset[Capability]] = frozenset({Capability.JACOBIAN, Capability.DROPOUT})
    fit_type: ClassVar[type[NetworkFit]] = StackedFit
    centres_targets: ClassVar[bool] = True

    screening: Grid[NonNegativeFloat] = (0.5, 2.0)
    """The power of its evidence (its largest t-ratio) that scales each predictor; 0 is none."""
    selection: Grid[NonNegativeFloat] = (0.3,)
    """A group lasso on each predictor's first-layer weights, over the root of the rows."""
    l1: Grid[NonNegativeFloat] = (0.0,)
    """The L1 penalty on all weights, over the root of the training rows."""
    l2: Grid[NonNegativeFloat] = (0.1,)
    """The L2 penalty on all weights, over the root of the training rows."""
    dropout: Grid[Rate] = (0.05,)
    """The share of hidden units that are dropped in training."""
    dropout_inputs: bool = False
    """Drop predictors too, at the same rate."""
    batch_norm: bool = False
    """Normalise each hidden layer by its batch."""
    learning_rate: Grid[PositiveFloat] = (0.01,)
    """Adam's step size."""

    @abstractmethod
    def build(self, blueprint: "Blueprint") -> "NetworkModule":
        """A new, untrained module."""

    @property
    def runs(self) -> int:
        """One module holds all the members."""
        return 1

    def stacks(self) -> list[list[Self]]:
        """Candidates that differ only in their penalties are trained as one."""
        stacks: dict[tuple[Any, ...], list[Self]] = {}
        for candidate in self.candidates():
            rest = tuple(value for key, value in candidate.grid().items() if key not in PENALTIES)
            stacks.setdefault(rest, []).append(candidate)
        return list(stacks.values())

    def learner(self, stack: Sequence[Self], scaling: Scaling, seed: int) -> "Learner":
        """One module, with the members of each candidate in turn on its first axis."""
        from premia.models.network.learner import StackedLearner

        return StackedLearner(stack, scaling, seed)


class Pyramid(Network):
    """Gu, Kelly and Xiu's feed-forward networks: each layer is half as wide as the last."""

    depth: ClassVar[int]

    def build(self, blueprint: "Blueprint") -> "NetworkModule":
        """The first `depth` of the hidden layers of 32, 16, 8, 4 and 2 units."""
        from premia.models.network.module import FeedForward

        return FeedForward(blueprint, (32, 16, 8, 4, 2)[: self.depth])


@register("nn1")
class NN1(Pyramid):
    """Feed-forward networks with one hidden layer of 32 units."""

    depth: ClassVar[int] = 1


@register("nn2")
class NN2(Pyramid):
    """Feed-forward networks with hidden layers of 32 and 16 units."""

    depth: ClassVar[int] = 2


@register("nn3")
class NN3(Pyramid):
    """Feed-forward networks with hidden layers of 32, 16 and 8 units."""

    depth: ClassVar[int] = 3


@register("nn4")
class NN4(Pyramid):
    """Feed-forward networks with hidden layers of 32, 16, 8 and 4 units."""

    depth: ClassVar[int] = 4


@register("nn5")
class NN5(Pyramid):
    """Feed-forward networks with hidden layers of 32, 16, 8, 4 and 2 units."""

    depth: ClassVar[int] = 5
