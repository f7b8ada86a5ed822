"""COCO: Filipovic and Schneider's joint estimator of the conditional mean and covariance."""

from typing import TYPE_CHECKING, Any, ClassVar, cast

from premia.core.arrays import Ints
from premia.core.component import register
from premia.core.model import Capability, Fit, Model, Window
from premia.core.panel import Panel
from premia.models.coco.settings import CocoSettings

if TYPE_CHECKING:
    from premia.models.coco.estimator import CocoFit

__all__ = ["Coco", "CocoSettings"]


@register("coco")
class Coco(CocoSettings, Model):
    """Filipovic and Schneider's joint mean and covariance, tuned by the Dawid-Sebastiani score."""

    offers = frozenset({Capability.RISK, Capability.MOMENTS})
    tuned = True
    default_split: ClassVar[dict[str, Any]] = {
        "name": "rolling",
        "train": 96,
        "validation": 1,
        "refit_every": 1,
    }
    extra_strategies: ClassVar[tuple[str, ...]] = ("cmve", "equal_weight")

    def fit(self, window: Window) -> "CocoFit":
        from premia.models.coco.estimator import estimate

        return estimate(self, window.train, window.validation)

    def refit(self, fit: Fit, window: Window, months: Ints) -> "CocoFit":
        return cast("CocoFit", fit).resampled(months)

    def validation_loss(self, fit: Fit, validation: Panel) -> float:
        return cast("CocoFit", fit).score(validation.each_month())
