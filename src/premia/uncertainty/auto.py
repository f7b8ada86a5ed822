"""The default choice of method, a model's own errors, and no errors at all."""

from premia.core.component import register
from premia.core.errors import ConfigError
from premia.core.estimation import Errors, Fitted, Uncertainty
from premia.core.model import Capability, HasErrors, Model
from premia.uncertainty.sieve import SieveErrors


@register("auto")
class Auto(Uncertainty):
    """`sieve`, unless the model brings standard errors of its own."""

    def resolve(self, model: Model) -> Uncertainty:
        """The method that runs for this model."""
        return Own() if Own().accepts(model) else SieveErrors()

    def estimate(self, fitted: Fitted) -> Errors:
        """By the method that `resolve` gives."""
        return self.resolve(fitted.model).estimate(fitted)


class Own(Uncertainty):
    """The errors that a fit gives itself: see `Capability.ERRORS`."""

    def accepts(self, model: Model) -> bool:
        """Any model that offers `Capability.ERRORS`."""
        return Capability.ERRORS in model.offers

    def estimate(self, fitted: Fitted) -> Errors:
        """The fit's `error`."""
        assert isinstance(fitted.fit, HasErrors)
        return Errors(fitted.fit.error)


@register("none")
class NoErrors(Uncertainty):
    """Point forecasts alone."""

    def resolve(self, model: Model) -> None:
        """No method runs."""
        return

    def estimate(self, fitted: Fitted) -> Errors:
        """Refuses."""
        raise ConfigError("uncertainty=none gives no standard errors.")
