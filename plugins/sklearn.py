"""Any regressor with scikit-learn's interface."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from premia.api import (
    Fit,
    Floats,
    Ints,
    Model,
    Panel,
    Summary,
    Window,
    labelled_rows,
    predictors,
    register,
)


@dataclass(frozen=True)
class FittedRegressor(Fit):
    """A fitted regressor, and the point of the grid that it was given."""

    regressor: Any
    chosen: dict[str, Any]

    def predict(self, month: Panel) -> Floats:
        return np.ravel(self.regressor.predict(predictors(month).astype(np.float64)))

    def summary(self) -> Summary:
        return {key: str(value) for key, value in self.chosen.items()}


@register("sklearn")
class Sklearn(Model):
    """`model=sklearn model.estimator=sklearn.linear_model.Ridge +model.params.alpha=[1,1000]`.

    A list is searched on validation. Put a value that is itself a list inside another: [[32,16]].
    """

    tuned: ClassVar = True

    estimator: Any = "sklearn.linear_model.BayesianRidge"
    """A regressor or Pipeline: its class, an instance, a path to either, or a `_target_` config."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Its arguments, added as in +model.params.alpha=1; ridge__alpha for a Pipeline's step."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        try:
            regressor = self._regressor(self._points()[0], seed=0)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"cannot build {self.estimator}: {error}") from error
        if not hasattr(regressor, "predict"):
            raise ValueError(f"{self.estimator} is not a regressor")
        return self

    def fit(self, window: Window) -> FittedRegressor:
        fits = [self._fit(window.train, point, window.seed) for point in self._points()]
        if len(fits) == 1:
            return fits[0]
        return min(fits, key=lambda fit: self.validation_loss(fit, window.validation))

    def refit(self, fit: Fit, window: Window, months: Ints) -> FittedRegressor:
        assert isinstance(fit, FittedRegressor)
        return self._fit(window.train.resample(months), fit.chosen, window.seed)

    def _fit(self, train: Panel, point: dict[str, Any], seed: int) -> FittedRegressor:
        x, y = labelled_rows(train)
        return FittedRegressor(self._regressor(point, seed).fit(x.astype(np.float64), y), point)

    def _points(self) -> list[dict[str, Any]]:
        from sklearn.model_selection import ParameterGrid

        lists = {key: v if isinstance(v, list) else [v] for key, v in self.params.items()}
        return list(ParameterGrid(lists))

    def _regressor(self, point: dict[str, Any], seed: int) -> Any:
        """A new, unfitted one. The user's own instance is never changed."""
        from sklearn.base import clone

        found = self.estimator
        if isinstance(found, str):
            found = pkgutil.resolve_name(found)
        elif isinstance(found, Mapping):
            found = _instantiated(found)
        is_instance = hasattr(found, "fit") and not isinstance(found, type)
        regressor = clone(found).set_params(**point) if is_instance else found(**point)
        seeds = {k: v for k, v in regressor.get_params().items() if k.endswith("random_state")}
        return regressor.set_params(**{key: seed for key, given in seeds.items() if given is None})


def _instantiated(config: Mapping[str, Any]) -> Any:
    from hydra.errors import InstantiationException
    from hydra.utils import instantiate

    try:
        return instantiate(config, _convert_="all")
    except InstantiationException as error:
        raise ValueError(str(error)) from error
