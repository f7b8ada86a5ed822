"""COCO's covariance, to pair with any model's mean."""

from pydantic import PositiveInt

from premia.core.component import register
from premia.core.estimation import Risk
from premia.core.model import Covariance
from premia.core.panel import Panel
from premia.models.coco import CocoSettings


@register("coco")
class CocoRisk(CocoSettings, Risk):
    """COCO's covariance beside any model's mean.

    Fitted on its own rolling window, or on as much of it as there is.
    """

    refit_every: PositiveInt = 1
    """Months between refits."""
    train: PositiveInt = 96
    """Months of its own rolling window, or as many as there are."""
    validation: PositiveInt = 1
    """Months after those, held out only if there is a list to search."""

    def fit(self, history: Panel, seed: int) -> Covariance:
        from premia.models.coco.estimator import estimate

        end = history.n_months
        held_out = min(self.validation, end // 2) if len(self.candidates()) > 1 else 0
        split = end - held_out
        train = history.window(max(split - self.train, 0), split)
        return estimate(self, train, history.window(split, end)).risk
