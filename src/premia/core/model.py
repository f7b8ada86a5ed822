"""The interface of models: a `Model` learns from a `Window` and returns a `Fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from premia.core.arrays import Arrays, Floats, Ints
from premia.core.component import Component
from premia.core.factors import Shocks
from premia.core.lowrank import LowRank
from premia.core.panel import Panel

Summary = Mapping[str, float | str]
Covariance = Callable[[Panel], LowRank]
"""Gives the covariance for the rows of one month."""


@dataclass(frozen=True)
class Window:
    """All that a refit may see. Its targets are known, but for NaN where an asset vanished."""

    train: Panel
    """The months to learn from."""
    validation: Panel
    """The later months, to tune on. It has none unless the model is `tuned`."""
    seed: int
    """The only source of randomness. It differs between refits."""
    shocks: Shocks | None = None
    """For models that offer LOADINGS, under `residual=factor`."""
    previous: Arrays = field(default_factory=dict)
    """The last refit's `Fit.state()`."""
    history: Panel | None = None
    """Training and validation months as one view, whatever the residual does to `train`."""

    @property
    def horizon(self) -> int:
        """How many months a target averages. Above 1, the targets of nearby months overlap."""
        return self.train.horizon


class Capability(StrEnum):
    """What a model's fits can give beyond a forecast."""

    MOMENTS = "monthly moments"  # `HasRegression`
    PRIOR = "a linear model whose penalty is a prior"  # `HasRegression`, intercept first
    LOADINGS = "jointly fitted factor loadings"  # `HasRegression`, with `Window.shocks` last
    JACOBIAN = "a Jacobian"
    DROPOUT = "dropout draws"
    ERRORS = "its own standard errors"  # `HasErrors`
    FIXED = "forecasts that no training data changes"  # refuses `bootstrap` and `residual=factor`
    RISK = "its own factors and covariance"  # `HasRisk`; refuses `residual=factor`


@dataclass(frozen=True)
class Coefficients:
    """The slopes of a linear fit, in monthly return for each unit of a transformed predictor."""

    names: tuple[str, ...]
    """Of the predictors, as in `predictor_names`, and of the intercept if there is one."""
    values: Floats
    """One slope for each name."""
    se: Floats | None = None
    """Left unset, the engine takes them from the run's errors."""
    units: Floats | float = 1.0
    """`values` over the first `Regression.coefficients`, where the fit rescaled a predictor."""


class Fit(ABC):
    """A fitted model: what `Model.fit` returns. Only `predict` must be written.

    Make it a frozen dataclass of arrays, numbers and text, and the cache keeps it.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from premia import api
    >>> @dataclass(frozen=True)
    ... class Line(api.Fit):
    ...     slope: float
    ...
    ...     def predict(self, month):
    ...         return self.slope * month.x[:, 0]
    >>> month = api.Experiment.from_config({"data": "small_market"}).panel().month(-1)
    >>> Line(0.01).predict(month).shape == (month.n_rows,)
    True
    """

    @abstractmethod
    def predict(self, month: Panel) -> Floats:
        """The expected excess return over the next month, as a decimal, for each row.

        `month` is a panel of one month, whose targets are hidden. Every value must be finite.
        """

    def summary(self) -> Summary:
        """Chosen hyperparameters and checks, for `diagnostics/refits.csv`.

        The key "warning" is also shown in the terminal and the report.
        """
        return {}

    def curves(self) -> Mapping[str, Sequence[float]]:
        """Training curves, by epoch."""
        return {}

    def coefficients(self) -> Coefficients | None:
        """For `results.coefficients`, if the forecast is linear in the predictors."""
        return None

    def state(self) -> Arrays:
        """What the next refit gets as `Window.previous`, for a warm start."""
        return {}


class Model(Component):
    """How premiums are estimated: the `model` group. Its fields are its config keys.

    At each refit the engine calls `fit` with the months whose targets are known, and the `Fit`
    then forecasts each month until the next refit.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from premia import api
    >>> @dataclass(frozen=True)
    ... class Level(api.Fit):
    ...     premium: float
    ...
    ...     def predict(self, month):
    ...         return np.full(month.n_rows, self.premium)
    >>> class PastMean(api.Model):
    ...     shrinkage: float = 0.0
    ...
    ...     def fit(self, window):
    ...         return Level((1 - self.shrinkage) * np.nanmean(window.train.target))
    >>> results = api.run("small_market", model=PastMean(), uncertainty="none", workers=1)
    >>> set(results.forecasts.groupby("fit_date")["forecast"].nunique())  # one for each refit
    {1}
    """

    group: ClassVar[str] = "model"
    offers: ClassVar[frozenset[Capability]] = frozenset()
    """What its fits give beyond a forecast. Each `Capability` names the methods that it takes."""
    tuned: ClassVar[bool] = False
    """Whether it gets the training and validation months apart, or else both as `Window.train`."""
    default_split: ClassVar[dict[str, Any]] = {"name": "expanding"}
    """The split of a run that names none, as a name and its settings."""
    extra_strategies: ClassVar[tuple[str, ...]] = ()
    """What a run that names no strategy trades, besides the default sorts."""

    @abstractmethod
    def fit(self, window: Window) -> Fit:
        """Learn from one window.

        Refits run in any order and in other processes, so the fit must depend on the window alone.
        """

    def refit(self, fit: Fit, window: Window, months: Ints) -> Fit:
        """Fit again on the given training months, repeats included: one bootstrap draw."""
        shocks = window.shocks and replace(window.shocks, values=window.shocks.values[months])
        return self.fit(
            Window(window.train.resample(months), window.validation, window.seed, shocks)
        )

    def validation_loss(self, fit: Fit, validation: Panel) -> float:
        """What tuning minimises: by default, the mean squared error of the monthly forecasts."""
        return mean_squared_error(fit, validation)


def mean_squared_error(fit: Fit, panel: Panel) -> float:
    """Over the rows of `panel` whose target is known."""
    months = [month for month in panel.each_month() if month.n_rows]
    errors = [month.target - fit.predict(month.without_outcomes()) for month in months]
    return float(np.nanmean(np.concatenate(errors) ** 2))


@runtime_checkable
class HasErrors(Protocol):
    """The fit of a model that offers `Capability.ERRORS`."""

    def error(self, month: Panel) -> LowRank:
        """The covariance of the errors in one month's forecasts, rows x rows."""


@runtime_checkable
class HasRisk(Protocol):
    """The fit of a model that offers `Capability.RISK`."""

    def risk(self, month: Panel) -> LowRank:
        """The covariance of next month's returns, rows x rows."""

    def exposures(self, month: Panel) -> Floats:
        """One month's exposures to the model's own factors, rows x factors."""
