"""The max-min investor of Allena's eq. 25-26."""

import numpy as np
from pydantic import Field, NonNegativeFloat

from premia.core.arrays import Floats
from premia.core.component import Grid, register
from premia.core.errors import ConfigError
from premia.core.strategy import Opportunity, Strategy
from premia.strategies.sorting import MOST_GROUPS, SMALLEST_LEG, Sorts, group_size


@register("ambiguity_averse")
class AmbiguityAverse(Strategy):
    """Within each leg of HL, the best return if every premium is at its interval's worse end.

    The long leg maximises w'(mu - k se) and the short leg w'(-mu - k se), each with
    sum(w) = 1 and 0 <= w <= `max_weight`; k is `width`.
    """

    width: Grid[NonNegativeFloat] = (2.0, 1.0, 0.5)
    """Of the interval, in standard errors."""
    groups: int = Field(default=10, ge=2, le=MOST_GROUPS)
    """Of the sort on the forecast."""
    max_weight: float | None = Field(default=None, gt=0, le=1)
    """Null holds as many assets as Confident-HL; 1 is the paper's one asset a leg."""

    @property
    def needs_error(self) -> bool:
        return True

    def weights(self, month: Opportunity) -> Floats:
        forecast, sorts = month.forecast, Sorts(groups=self.groups)
        weights = np.zeros(len(forecast.mean))
        long, short = sorts.outer_legs(month)
        if min(len(long), len(short)) < SMALLEST_LEG:
            return weights
        for sign, leg in ((1, long), (-1, short)):
            cap = self.max_weight or 1 / group_size(len(leg), sorts.inner_groups(len(leg)))
            if cap * len(leg) < 1 - 1e-12:
                raise ConfigError(
                    f"strategy.ambiguity_averse: a leg has {len(leg)} assets, too few to fill with "
                    f"max_weight={cap}. Raise max_weight, or lower groups."
                )
            worst_case = sign * forecast.mean[leg] - self.width[0] * forecast.se[leg]
            weights[leg] = sign * _fill_from_best(worst_case, cap)
        return weights


def _fill_from_best(values: Floats, cap: float) -> Floats:
    """The solution of max w'values with sum(w) = 1 and 0 <= w <= cap; ties share alike."""
    _, place, ties = np.unique(-values, return_inverse=True, return_counts=True)
    filled = cap * ties.cumsum()
    filled[filled > 1 - 1e-12] = 1
    weights: Floats = (np.diff(filled, prepend=0) / ties)[place]
    return weights
