"""The default risk model."""

from premia.core.component import register
from premia.core.estimation import Risk
from premia.core.model import Capability, Covariance, Model
from premia.core.panel import Panel
from premia.risk.factor import FactorRisk


@register("auto")
class AutoRisk(Risk):
    """The model's own covariance, else `factor`."""

    def resolve(self, model: Model) -> Risk | None:
        return None if Capability.RISK in model.offers else FactorRisk(refit_every=self.refit_every)

    def fit(self, history: Panel, seed: int) -> Covariance:
        return FactorRisk().fit(history, seed)
