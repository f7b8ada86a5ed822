"""Errors that count what a model leaves out, from its forecasts alone."""

from dataclasses import dataclass

from premia.core.component import register
from premia.core.estimation import Errors, Fitted, Uncertainty
from premia.core.lowrank import LowRank
from premia.core.model import Fit
from premia.core.panel import Panel
from premia.models.sieve import SieveFit, posterior


@register("sieve")
class SieveErrors(Uncertainty):
    """The sieve's posterior for the premium, plus the forecast's distance from it. For any model.

    With posterior mean m and covariance V, a forecast f has the error V + (f - m)(f - m)'. The
    posterior has seen all that f has, so this holds for portfolios that f chooses too.
    """

    drift: bool = True
    """Widen the errors where earlier test months show that premiums drift or decay."""

    def estimate(self, fitted: Fitted) -> Errors:
        """The posterior learns from the returns as given, whatever the residual structure."""
        own = fitted.fit
        if isinstance(own, SieveFit) and fitted.hidden_error is None:
            return errors_against(own, own)
        return errors_against(posterior(fitted.history), own)


def errors_against(reference: SieveFit, fit: Fit) -> Errors:
    """The errors of `fit`. One `reference` serves every model that learned from its months."""
    return Errors(_Distance(reference, fit), reference.dof, complete=True, bias_factors=1)


@dataclass(frozen=True)
class _Distance:
    reference: SieveFit
    fit: Fit

    def __call__(self, month: Panel) -> LowRank:
        forecast = None if self.fit is self.reference else self.fit.predict(month)
        return self.reference.error(month, forecast)
