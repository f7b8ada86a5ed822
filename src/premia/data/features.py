"""How raw characteristics and macro series become predictors."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from premia.core.arrays import Floats
from premia.core.component import Component, register
from premia.data.ranks import scaled_ranks


class Features(Component):
    """A plugin overrides `transform`, which sees one month and so cannot look ahead."""

    group: ClassVar[str] = "features"

    price_signals: bool | None = None
    """Derive momentum, volatility and so on; null: only if the file has no characteristics."""
    interactions: bool = False
    """Add every characteristic x macro series."""
    winsorize: float = Field(default=0.0, ge=0, lt=0.5)
    """Clip this share of each month's training targets at both ends, such as 0.01."""
    max_return: float | None = Field(default=10.0, gt=0)
    """A larger return (10 is 1,000%) is reported and not learned from; null sets no limit."""
    omit_extreme_returns: bool = False
    """Take returns above `max_return` for bad prints: they, and falls that undo them, earn 0%."""
    hold_months: int = Field(default=12, ge=0)
    """How long a value holds in a column that is known only in some months; 0 holds none."""

    @abstractmethod
    def transform(self, x: Floats) -> Floats:
        """One month's characteristics (assets x columns, NaN if missing) as finite predictors.

        The result has the same shape. Months are transformed on several threads at once.
        """


@register("rank")
class Rank(Features):
    """Ranks within the month, scaled to [-1, 1]; a missing value becomes 0."""

    def transform(self, x: Floats) -> Floats:
        return scaled_ranks(x)


@register("standardize")
class Standardize(Features):
    """Mean 0 and variance 1 within the month; a missing value becomes 0."""

    def transform(self, x: Floats) -> Floats:
        # Summing in sorted order makes the result independent of the order of the rows.
        ordered = np.sort(x.T.astype(np.float64, order="C"))
        count = np.maximum((~np.isnan(ordered)).sum(axis=1), 1)
        mean = np.nansum(ordered, axis=1) / count
        spread = np.sqrt(np.nansum((ordered - mean[:, None]) ** 2, axis=1) / count)
        scores: Floats = np.nan_to_num((x - mean) / np.where(spread > 0, spread, np.inf))
        return scores


@register("none")
class Untransformed(Features):
    """The values as they came; a missing value becomes the month's median."""

    def transform(self, x: Floats) -> Floats:
        missing = np.isnan(x)
        partial = missing.any(axis=0) & ~missing.all(axis=0)
        medians = np.zeros(x.shape[1], x.dtype)
        medians[partial] = np.nanmedian(x[:, partial], axis=0)
        return np.where(missing, medians, x)


def standardize_on_history(macro: Floats) -> Floats:
    """Each series less its mean so far, over its standard deviation so far.

    A gap holds the last known value. A series is 0 until it has varied.
    """
    series = pd.DataFrame(macro, dtype=np.float64).ffill()
    history = series.expanding()
    spread = history.std()
    return ((series - history.mean()) / spread.where(spread > 0)).fillna(0).to_numpy(copy=True)
