"""The default choice of method, a model's own errors, and no errors at all."""

from premia.core.component import register
from premia.core.errors import ConfigError
from premia.core.model import Capability, Errors, Fitted, HasErrors, Model, Uncertainty
from premia.uncertainty.bootstrap import Bootstrap
from premia.uncertainty.clustered import Clustered


@register("auto")
class Auto(Uncertainty):
    """The model's own errors, else `clustered`, else `bootstrap`."""

    def resolve(self, model: Model) -> Uncertainty | None:
        return next((m for m in (Own(), Clustered(), Bootstrap()) if m.accepts(model)), None)

    def estimate(self, fitted: Fitted) -> Errors:
        return (self.resolve(fitted.model) or NoErrors()).estimate(fitted)


class Own(Uncertainty):
    def accepts(self, model: Model) -> bool:
        return Capability.ERRORS in model.offers

    def estimate(self, fitted: Fitted) -> Errors:
        assert isinstance(fitted.fit, HasErrors)
        return Errors(fitted.fit.error)


@register("none")
class NoErrors(Uncertainty):
    """Point forecasts alone."""

    def resolve(self, model: Model) -> None:
        return None

    def estimate(self, fitted: Fitted) -> Errors:
        raise ConfigError("uncertainty=none gives no standard errors.")
