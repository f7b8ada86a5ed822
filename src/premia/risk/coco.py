"""COCO's covariance, to pair with any model's mean."""

from pydantic import PositiveInt

from premia.core.component import register
from premia.core.model import Covariance, Risk
from premia.core.panel import Panel
from premia.models.coco import CocoSettings


@register("coco")
class CocoRisk(CocoSettings, Risk):
    """Fitted on its own rolling window, or on as much of it as there is."""

    refit_every: PositiveInt = 1
    train: PositiveInt = 96
    validation: PositiveInt = 1

    def fit(self, history: Panel, seed: int) -> Covariance:
        from premia.models.coco.estimator import estimate

        end = history.n_months
        held_out = min(self.validation, end // 2) if len(self.candidates()) > 1 else 0
        split = end - held_out
        train = history.window(max(split - self.train, 0), split)
        return estimate(self, train, history.window(split, end)).risk
