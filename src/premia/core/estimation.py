"""The interfaces around a model: its uncertainty, its residual structure and the risk."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from premia.core.component import Component
from premia.core.model import Covariance, Fit, Model, Summary, Window
from premia.core.panel import Panel


@dataclass(frozen=True)
class Fitted:
    """A `Fit` with the model and the window that made it: what an `Uncertainty` is given."""

    model: Model
    """Its `refit` makes a bootstrap draw."""
    fit: Fit
    """It makes the forecasts."""
    window: Window
    """With the targets that the fit learned, which a `Residual` may have changed."""
    hidden_error: Covariance | None = None
    """The sampling error that the residual structure hides. The engine adds it to the errors."""

    @property
    def history(self) -> Panel:
        """Every month that the refit may see, with its targets as the data gave them."""
        return self.window.train if self.window.history is None else self.window.history


@dataclass(frozen=True)
class Errors:
    """The sampling error of one fit's forecasts: what an `Uncertainty` returns."""

    covariance: Covariance
    """From a month to the covariance of its forecasts' errors, in squared monthly decimals."""
    dof: float = np.inf
    """Intervals take Student's t quantiles with these degrees of freedom."""
    summary: Summary = field(default_factory=dict)
    """Numbers and text for the run's table of refits."""
    complete: bool = False
    """Whether `covariance` holds `Fitted.hidden_error` already."""
    bias_factors: int = 0
    """As `Forecast.bias_factors`."""


class Uncertainty(Component):
    """How far the forecasts may lie from the true premiums: the `uncertainty` group."""

    group: ClassVar[str] = "uncertainty"

    def accepts(self, model: Model) -> bool:
        """Asked before any data is read. Look at `model.offers`, never at its class."""
        return True

    def resolve(self, model: Model) -> "Uncertainty | None":
        """The method that runs for this model; None for no standard errors."""
        return self

    @abstractmethod
    def estimate(self, fitted: Fitted) -> Errors:
        """The errors of one refit, for every month that it will forecast."""


class Residual(Component):
    """What the fit assumes of returns around their premiums: the `residual` group."""

    group: ClassVar[str] = "residual"

    def accepts(self, model: Model) -> bool:
        """Asked before any data is read. Look at `model.offers`, never at its class."""
        return True

    @abstractmethod
    def fit(self, model: Model, window: Window) -> Fitted:
        """Fit `model` on the window, perhaps changed first, as by taking out factor shocks."""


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
