"""Independent residuals: the model is fitted on the returns as they are."""

from premia.core.component import register
from premia.core.estimation import Fitted, Residual
from premia.core.model import Model, Window


@register("iid")
class IID(Residual):
    """The model is fitted on the returns as they are."""

    def fit(self, model: Model, window: Window) -> Fitted:
        return Fitted(model, model.fit(window), window)
