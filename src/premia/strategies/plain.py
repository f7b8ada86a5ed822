"""Portfolios with a closed form and nothing to tune."""

import numpy as np
from pydantic import PositiveFloat

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.strategy import Opportunity, Strategy


@register("equal_weight")
class EqualWeight(Strategy):
    """1/N in every asset present."""

    def weights(self, month: Opportunity) -> Floats:
        return np.ones(len(month.held)) / len(month.held)


@register("cmve")
class ConditionalMVE(Strategy):
    """The conditionally mean-variance efficient portfolio, Sigma^-1 mu (Filipovic, Schneider)."""

    gross: PositiveFloat | None = 2.0
    """The sum of absolute weights; null leaves them unscaled, as in the COCO slides."""

    @property
    def needs_risk(self) -> bool:
        return True

    def weights(self, month: Opportunity) -> Floats:
        assert month.forecast.risk is not None
        weights = month.forecast.risk.solve(month.forecast.mean.astype(np.float64))
        return weights if self.gross is None else scale_to_gross(weights, self.gross)


def scale_to_gross(weights: Floats, gross: float) -> Floats:
    """Weights whose absolute values sum to `gross`; no position stays no position."""
    total = float(np.abs(weights).sum())
    return weights * (gross / total) if total else weights
