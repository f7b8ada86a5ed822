"""Ordinary LightningModules as models."""

import inspect
import itertools
import pkgutil
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PositiveInt, model_validator

from premia.core.component import register
from premia.core.model import Capability, Summary
from premia.models.network.scaling import Scaling
from premia.models.network.trainable import Trainable

if TYPE_CHECKING:
    from premia.models.network.learner import Learner

Batches = Literal["rows", "months"]
Output = Literal["auto", "premiums", "scores", "weights"]


class LightningModel(Trainable):
    """An ensemble of the LightningModule that `build` makes, with its own loss and optimiser.

    `forward` maps standardised predictors (rows x predictors) to one number a row. A batch is
    `(z, target)`, where `target` is next month's excess return over its standard deviation.
    """

    ensemble: PositiveInt = 5
    """Modules averaged, each from its own random start."""
    patience: PositiveInt = 10
    """Epochs without a better validation loss before training stops."""
    batches: Batches = "rows"
    """`rows` mixes months in a batch. With `months`, the module always sees one whole month."""
    output: Output = "auto"
    """What `forward` gives: `premiums`, `scores` of any scale, or a portfolio's `weights`.

    `auto` takes premiums if the module's loss is least where the target equals its output, and
    otherwise scores.
    """
    monitor: str | None = None
    """The module's own metric that stops training. By default `val_loss`, if it logs one."""
    monitor_mode: Literal["min", "max"] = "min"
    """Whether the least or the greatest value of `monitor` is best."""

    @abstractmethod
    def build(self, n_predictors: int) -> Any:
        """A new, untrained LightningModule. Each `Grid` field holds one value by now."""

    @property
    def offers(self) -> frozenset[Capability]:  # type: ignore[override]
        """Weights imply premiums only together with a covariance."""
        return frozenset({Capability.RISK} if self.output == "weights" else ())

    @property
    def sees_months(self) -> bool:
        """Whether a batch is one month's cross-section."""
        return self.batches == "months"

    def learner(self, stack: Sequence[Self], scaling: Scaling, seed: int) -> "Learner":
        """One member of one candidate."""
        from premia.models.network.learner import PlainLearner

        return PlainLearner(stack[0], scaling, seed)


def _module_class(module: Any) -> Any:
    if isinstance(module, str):
        try:
            module = pkgutil.resolve_name(module)
        except Exception as error:  # the user's file may fail in any way
            raise ValueError(f"cannot import {module}: {error!r}") from error
    # By name, since `lightning` and `pytorch_lightning` each have a class of their own.
    if not any(base.__name__ == "LightningModule" for base in getattr(module, "__mro__", ())):
        raise ValueError(f"{module!r} is not a subclass of LightningModule")
    return module


def _import_path(module: type) -> str:
    return f"{module.__module__}.{module.__qualname__}"


@register("lightning")
class Lightning(LightningModel):
    """Your own LightningModule, with its layers, loss, optimiser, scheduler and logging."""

    module: Annotated[
        type, BeforeValidator(_module_class), PlainSerializer(_import_path, when_used="json")
    ]
    """The class, as `package.Class`. It is built as `Class(n_predictors, **params)`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Its other arguments. A list is searched, unless the argument itself takes a list."""

    @model_validator(mode="after")
    def _params_suit_the_module(self) -> Self:
        try:
            inspect.signature(self.module).bind(1, **self.params)
        except TypeError as error:
            raise ValueError(
                f"{self.module.__name__}(n_predictors, **model.params) cannot be built: {error}"
            ) from error
        if empty := [key for key in self.params if not self._choices(key)]:
            raise ValueError(f"params.{empty[0]} has no values to search")
        return self

    def build(self, n_predictors: int) -> Any:
        """The module, with the first choice of each argument."""
        return self.module(n_predictors, **{key: self._choices(key)[0] for key in self.params})

    def candidates(self) -> list[Self]:
        """Every combination of the model's own grid and the listed `params`."""
        options = [[(key, choice) for choice in self._choices(key)] for key in self.params]
        return [
            candidate.model_copy(update={"params": {key: _fixed(value) for key, value in point}})
            for candidate in super().candidates()
            for point in itertools.product(*options)
        ]

    def chosen(self) -> Summary:
        """The grid point, with the module's arguments as `params.NAME`."""
        values = {f"params.{key}": self._choices(key)[0] for key in self.params}
        numbers = {k: v if isinstance(v, int | float) else str(v) for k, v in values.items()}
        return {**super().chosen(), **numbers}

    def _choices(self, key: str) -> list[Any]:
        value = self.params[key]
        if not isinstance(value, list):
            return [value]
        nested = bool(value) and all(isinstance(item, list | tuple) for item in value)
        return [value] if _takes_a_list(self.module, key) and not nested else value


def _fixed(value: Any) -> Any:
    """As a setting that is not searched again."""
    return [value] if isinstance(value, list) else value


def _takes_a_list(module: type, key: str) -> bool:
    """Whether the argument's default or annotation says so, as in `widths=(32, 16)`."""
    argument = inspect.signature(module).parameters.get(key)
    if argument is None:
        return False
    annotation = str(argument.annotation).lower()
    return isinstance(argument.default, list | tuple) or any(
        word in annotation for word in ("list", "tuple", "sequence")
    )
