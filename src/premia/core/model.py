"""The interfaces of estimation: models, their uncertainty, residual structure and risk."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from pydantic import PositiveInt

from premia.core.arrays import Arrays, Floats, Ints, Mask
from premia.core.component import Component
from premia.core.factors import Shocks
from premia.core.lowrank import LowRank, square_root
from premia.core.moments import Moments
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
    values: Floats
    se: Floats | None = None
    """Left unset, the engine takes them from the run's errors."""
    units: Floats | float = 1.0
    """`values` over the first `Regression.coefficients`, where the fit rescaled a predictor."""


class Fit(ABC):
    """A fitted model."""

    @abstractmethod
    def predict(self, month: Panel) -> Floats:
        """The risk premium of each row of one month."""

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
    group: ClassVar[str] = "model"
    offers: ClassVar[frozenset[Capability]] = frozenset()
    # A tuned model gets training and validation months apart; any other gets both as `train`.
    tuned: ClassVar[bool] = False
    # What the Python API uses where the caller names no split, and adds to the default sorts.
    default_split: ClassVar[dict[str, Any]] = {"name": "expanding"}
    extra_strategies: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def fit(self, window: Window) -> Fit: ...

    def refit(self, fit: Fit, window: Window, months: Ints) -> Fit:
        """Fit again on the given training months, repeats included: one bootstrap draw."""
        shocks = window.shocks and replace(window.shocks, values=window.shocks.values[months])
        return self.fit(
            Window(window.train.resample(months), window.validation, window.seed, shocks)
        )

    def validation_loss(self, fit: Fit, validation: Panel) -> float:
        return mean_squared_error(fit, validation)


def mean_squared_error(fit: Fit, panel: Panel) -> float:
    """Over the rows of `panel` whose target is known."""
    months = [month for month in panel.each_month() if month.n_rows]
    errors = [month.target - fit.predict(month.without_outcomes()) for month in months]
    return float(np.nanmean(np.concatenate(errors) ** 2))


@dataclass(frozen=True)
class Regression:
    """The minimum of |r - Z beta|^2 / n + l1 |beta|_1 + l2 |beta|^2 (Allena, eq. 3)."""

    moments: Moments
    coefficients: Floats
    penalised: Mask
    l1: float
    l2: float
    # Z @ coefficients (a vector or a matrix) for one month, with any factor shocks at zero.
    project: Callable[[Panel, Floats], Floats]

    def prior(self, variance: float) -> tuple[float, float]:
        """Eq. 4's lambda1 and lambda2, whose posterior mode is this estimate."""
        rows = float(self.moments.counts.sum())
        return rows * self.l1 / (2 * variance**0.5), rows * self.l2

    def forecast_error(self, covariance: Floats) -> Covariance:
        """Z V Z' for the coefficients' covariance V."""
        return LinearError(self.project, square_root(covariance))


@dataclass(frozen=True)
class LinearError:
    """A `Covariance` that comes from that of a regression's coefficients, `root @ root.T`."""

    project: Callable[[Panel, Floats], Floats]
    root: Floats

    def __call__(self, month: Panel) -> LowRank:
        return LowRank.from_loadings(self.project(month, self.root))


@runtime_checkable
class HasRegression(Protocol):
    @property
    def regression(self) -> Regression: ...


@runtime_checkable
class HasErrors(Protocol):
    def error(self, month: Panel) -> LowRank: ...


@runtime_checkable
class HasRisk(Protocol):
    def risk(self, month: Panel) -> LowRank: ...

    def exposures(self, month: Panel) -> Floats: ...


@dataclass(frozen=True)
class Fitted:
    """A fit with what made it. `window` holds the targets that the fit learned."""

    model: Model
    fit: Fit
    window: Window
    hidden_error: Covariance | None = None  # hidden by the residual structure; the engine adds it

    @property
    def history(self) -> Panel:
        """Every month that the refit may see, with its targets as the data gave them."""
        return self.window.train if self.window.history is None else self.window.history


@dataclass(frozen=True)
class Errors:
    """The sampling error of one fit's forecasts."""

    covariance: Covariance
    dof: float = np.inf  # intervals take Student's t quantiles with these degrees of freedom
    summary: Summary = field(default_factory=dict)
    complete: bool = False  # whether `covariance` holds `Fitted.hidden_error` already
    bias_factors: int = 0  # see `Forecast`


class Uncertainty(Component):
    group: ClassVar[str] = "uncertainty"

    def accepts(self, model: Model) -> bool:
        """Asked before any data is read. Look at `model.offers`, never at its class."""
        return True

    def resolve(self, model: Model) -> "Uncertainty | None":
        """The method that runs for this model; None for no standard errors."""
        return self

    @abstractmethod
    def estimate(self, fitted: Fitted) -> Errors: ...


class Residual(Component):
    group: ClassVar[str] = "residual"

    def accepts(self, model: Model) -> bool:
        return True

    @abstractmethod
    def fit(self, model: Model, window: Window) -> Fitted: ...


class Risk(Component):
    """A covariance of next month's returns, on a schedule of its own."""

    group: ClassVar[str] = "risk"

    refit_every: PositiveInt = 1
    """Months between refits."""

    def resolve(self, model: Model) -> "Risk | None":
        """The risk model that runs beside this model; None for the model's own."""
        return self

    @abstractmethod
    def fit(self, history: Panel, seed: int) -> Covariance:
        """`history` holds every month whose targets are known; take as many as needed."""
