"""What is predicted for one month."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from premia.core.arrays import Floats, percentile, read_only
from premia.core.lowrank import LowRank


@dataclass(frozen=True)
class Forecast:
    """What is predicted for the month after, with an entry for each row of the month."""

    mean: Floats
    """The risk premiums: expected excess returns, monthly and decimal."""
    error: LowRank | None = None
    """The covariance of the premiums' estimation errors; None under `uncertainty=none`."""
    risk: LowRank | None = None
    """The covariance of next month's returns; None where nothing asks for it."""
    exposures: Floats | None = None
    """Rows x factors, if the model has factors of its own."""
    bias_factors: int = 0
    """How many of the first loadings of `error` are a known distance from another estimate."""

    def with_risk(self, risk: LowRank | None) -> "Forecast":
        """With another model's covariance, to which the own exposures no longer belong."""
        return replace(self, risk=risk, exposures=None)

    @property
    def noise(self) -> LowRank | None:
        """`error` without its `bias_factors`: what an optimiser should be averse to.

        One that shunned the distance from another estimate would trade that estimate instead.
        """
        if self.error is None:
            return None
        return LowRank(self.error.loadings[:, self.bias_factors :], self.error.diagonal)

    @cached_property
    def se(self) -> Floats:
        """Each premium's standard error; NaN without an uncertainty method."""
        if self.error is None:
            return read_only(np.full(len(self.mean), np.nan))
        return read_only(np.sqrt(self.error.variance(), dtype=np.float64))

    @cached_property
    def percentile(self) -> Floats:
        """Where each premium stands in the month, from 0 to 1."""
        return read_only(percentile(self.mean))
