"""The bootstrap over months, for any model."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from premia.core.component import register
from premia.core.estimation import Errors, Fitted, Uncertainty
from premia.core.lowrank import LowRank
from premia.core.model import Capability, Model
from premia.core.panel import Panel
from premia.uncertainty.overlap import Overlap


@register("bootstrap")
class Bootstrap(Uncertainty):
    """Refit on resampled months. Single months, or blocks of them where targets overlap."""

    draws: int = Field(default=50, ge=2)
    """How many resamples are fitted."""

    def accepts(self, model: Model) -> bool:
        """Any model that learns from its window."""
        return Capability.FIXED not in model.offers

    def estimate(self, fitted: Fitted) -> Errors:
        """The second moment of the refits' forecasts about the fit's own."""
        window, rng = fitted.window, np.random.default_rng(fitted.window.seed)
        train = window.train
        months = np.unique(train.month_of_row[~np.isnan(train.target)])
        overlap = Overlap(window.horizon, len(months))
        fits = [
            fitted.model.refit(
                fitted.fit,
                replace(window, seed=int(rng.integers(2**31))),
                np.sort(months[overlap.resample(rng)]),
            )
            for _ in range(self.draws)
        ]

        def covariance(month: Panel) -> LowRank:
            draws = np.column_stack([fit.predict(month) for fit in fits])
            return LowRank.from_draws(draws, fitted.fit.predict(month)).scaled(overlap.correction)

        return Errors(covariance, dof=min(self.draws, overlap.dof))
