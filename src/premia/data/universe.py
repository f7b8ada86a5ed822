"""Screens on which assets are modelled and traded, each known at the row's own date."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from premia.core.arrays import Floats, Mask
from premia.core.component import Settings, section
from premia.core.errors import ConfigError
from premia.core.panel import Panel


@section("universe")
class Universe(Settings):
    """Screens, each known at the time. They apply before ranking, to training and trading alike."""

    min_nyse_size: float = Field(default=0.0, ge=0, lt=1)
    """Drop stocks below this quantile of NYSE market caps; 0.2 drops microcaps."""
    min_price: float = Field(default=0.0, ge=0)
    """Keep stocks priced at this or more."""
    largest: int | None = Field(default=None, ge=1)
    """Keep each month's largest this many; null keeps all."""

    def screens(self, panel: Panel) -> Iterator[tuple[str, Mask]]:
        """For each screen that is on: whom it drops, and the rows that pass it."""
        if self.min_nyse_size:
            _require(panel.market_cap, "min_nyse_size", "market_cap")
            _require(panel.nyse, "min_nyse_size", "exchange")
            passing = [_above_nyse_size(month, self.min_nyse_size) for month in panel.each_month()]
            yield (
                f"not known to be as large as {self.min_nyse_size:.0%} of NYSE stocks",
                np.concatenate(passing),
            )
        if self.min_price:
            _require(panel.price, "min_price", "price")
            yield (
                f"not known to have a price of {self.min_price:g} or more",
                np.asarray(panel.price) >= self.min_price,
            )
        if self.largest:
            _require(panel.market_cap, "largest", "market_cap")
            passing = [_among_largest(month, self.largest) for month in panel.each_month()]
            yield f"not among the largest {self.largest}", np.concatenate(passing)


def _require(column: Floats | Mask | None, key: str, role: str) -> None:
    if column is None:
        raise ConfigError(
            f"universe.{key} needs each asset's {role}, which the data lacks. "
            f"Name its column with data.columns.{role}, or turn the screen off."
        )


def _above_nyse_size(month: Panel, quantile: float) -> Mask:
    size = np.asarray(month.market_cap)
    reference = size[np.asarray(month.nyse) & ~np.isnan(size)]
    passing: Mask = size >= (np.quantile(reference, quantile) if len(reference) else np.inf)
    return passing


def _among_largest(month: Panel, count: int) -> Mask:
    """Assets tied at the boundary all stay."""
    size = np.asarray(month.market_cap)
    passing: Mask = size >= np.sort(size[~np.isnan(size)])[-count:].min(initial=np.inf)
    return passing
