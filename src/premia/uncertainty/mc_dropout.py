"""Allena's standard errors for networks: the spread of forecasts under dropout (eq. 18-22)."""

from typing import Protocol, cast

from pydantic import Field

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.errors import ConfigError
from premia.core.estimation import Errors, Fitted, Uncertainty
from premia.core.lowrank import LowRank
from premia.core.model import Capability, Model
from premia.core.panel import Panel


class HasDropout(Protocol):
    """The fit of a model that offers `Capability.DROPOUT`."""

    def dropout_draws(self, month: Panel, draws: int, seed: int) -> Floats:
        """Rows x draws of the month's forecasts, with one mask for each draw."""


@register("mc_dropout")
class MCDropout(Uncertainty):
    """Allena's errors for networks (eq. 18-22). Their intervals are too narrow.

    All stocks share each draw's mask, so covariances and portfolio errors follow (eq. 20-21).
    """

    draws: int = Field(default=100, ge=2)
    """How many dropout masks are drawn."""

    def accepts(self, model: Model) -> bool:
        """Any model that offers `Capability.DROPOUT`."""
        return Capability.DROPOUT in model.offers

    def resolve(self, model: Model) -> Uncertainty:
        """Itself, if the model drops any units."""
        if 0 in model.grid().get("dropout", ()):
            raise ConfigError("uncertainty=mc_dropout needs every model.dropout to be above zero.")
        return self

    def estimate(self, fitted: Fitted) -> Errors:
        """The second moment of the draws about the forecast."""
        network = cast(HasDropout, fitted.fit)

        def covariance(month: Panel) -> LowRank:
            draws = network.dropout_draws(month, self.draws, fitted.window.seed)
            return LowRank.from_draws(draws, fitted.fit.predict(month))

        return Errors(covariance)
