"""One month's forecast, labelled by asset."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from premia.core.arrays import Floats
from premia.core.errors import ConfigError, DataError
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What was predicted at the end of `date` for the month after, in monthly decimals."""

    date: pd.Timestamp
    """The last calendar day of the month in which the forecast was made."""
    assets: NDArray[Any]
    """The name of each row of `forecast`."""
    forecast: Forecast
    """The same numbers as arrays, with the covariances in their low-rank form."""

    @cached_property
    def mean(self) -> "pd.Series[float]":
        """Each asset's risk premium."""
        return pd.Series(self.forecast.mean, self._index, name="mean", copy=True)

    @cached_property
    def error(self) -> pd.DataFrame | None:
        """The covariance of the premiums' errors, assets x assets; None without errors."""
        return self._labelled(self.forecast.error)

    @cached_property
    def risk(self) -> pd.DataFrame | None:
        """The covariance of next month's returns, assets x assets; None without a risk model."""
        return self._labelled(self.forecast.risk)

    def se(self, weights: "pd.Series[float]") -> float:
        """The standard error of a portfolio's premium. An asset left out has no weight."""
        if self.forecast.error is None:
            raise ConfigError("This run has no standard errors. Run it with uncertainty=auto.")
        return float(np.sqrt(self.forecast.error.quad(self._aligned(weights))))

    def volatility(self, weights: "pd.Series[float]") -> float:
        """The volatility of a portfolio's next monthly return. An asset left out has no weight."""
        if self.forecast.risk is None:
            raise ConfigError("This run has no risk model. Run it with risk=factor.")
        return float(np.sqrt(self.forecast.risk.quad(self._aligned(weights))))

    def __repr__(self) -> str:
        return f"Snapshot({self.date:%Y-%m-%d}, {len(self.assets)} assets)"

    @cached_property
    def _index(self) -> "pd.Index[Any]":
        index: pd.Index[Any] = pd.Index(self.assets, name="asset")
        return index

    def _labelled(self, covariance: LowRank | None) -> pd.DataFrame | None:
        if covariance is None:
            return None
        return pd.DataFrame(covariance.dense(), self._index, self._index)

    def _aligned(self, weights: "pd.Series[float]") -> Floats:
        weights = pd.Series(weights, dtype=float)
        if weights.isna().any():
            raise DataError(f"The weight of {weights.index[weights.isna()][0]!r} is missing.")
        held = weights[weights != 0]
        rows = self._index.get_indexer(held.index)
        if (rows < 0).any():
            raise DataError(
                f"The weights hold {held.index[rows < 0][0]!r}, which has no forecast made on "
                f"{self.date:%Y-%m-%d} ({(rows < 0).sum()} such assets)."
            )
        return np.bincount(rows, held.to_numpy(), len(self.assets)).astype(np.float64)
