"""Screens on which assets are modelled and traded, each known at the row's own date."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from premia.core.arrays import Floats, Mask
from premia.core.component import Settings, section
from premia.core.errors import ConfigError
from premia.core.panel import Panel
from premia.data.links import ABSENT, previous_rows
from premia.data.liveness import suspended_rows


@section("universe")
class Universe(Settings):
    """Screens, each known at the time. They apply before ranking, to training and trading alike."""

    min_nyse_size: float = Field(default=0.0, ge=0, lt=1)
    """Drop stocks below this quantile of NYSE market caps; 0.2 drops microcaps."""
    min_price: float = Field(default=0.0, ge=0)
    """Keep stocks priced at this or more."""
    largest: int | None = Field(default=None, ge=1)
    """Keep each month's largest this many; null keeps all."""
    most_liquid: int | None = Field(default=None, ge=1)
    """Keep each month's this many with the highest mean daily dollar volume; null keeps all."""
    max_idle_months: int | None = Field(default=3, ge=1)
    """An asset leaves once its price has not moved for this many months; null keeps it."""

    def screens(self, panel: Panel) -> list[tuple[str, Mask]]:
        """For each screen that is on: whom it drops, and the rows that pass it.

        An asset cannot be sold while it is suspended, so one that was in a month before stays.
        """
        screens, suspended = list(self._screens(panel)), suspended_rows(panel)
        if not screens or not suspended.any():
            return screens
        inside = np.logical_and.reduce([passing for _, passing in screens])
        previous = previous_rows(panel)
        for start, stop in pairwise(panel.offsets):
            links = previous[start:stop]
            inside[start:stop] |= suspended[start:stop] & (links != ABSENT) & inside[links]
        return [(reason, passing | inside) for reason, passing in screens]

    def _screens(self, panel: Panel) -> Iterator[tuple[str, Mask]]:
        if self.min_nyse_size:
            _required(panel.market_cap, "min_nyse_size", "market_cap")
            _required(panel.nyse, "min_nyse_size", "exchange")
            passing = [_above_nyse_size(month, self.min_nyse_size) for month in panel.each_month()]
            yield (
                f"not known to be as large as {self.min_nyse_size:.0%} of NYSE stocks",
                np.concatenate(passing),
            )
        if self.min_price:
            price = _required(panel.price, "min_price", "price")
            yield (
                f"not known to have a price of {self.min_price:g} or more",
                price >= self.min_price,
            )
        if self.largest:
            size = _required(panel.market_cap, "largest", "market_cap")
            yield f"not among the largest {self.largest}", _highest(size, panel, self.largest)
        if self.most_liquid:
            volume = _required(panel.columns.get("dollar_volume"), "most_liquid", "dollar_volume")
            reason = f"not among the {self.most_liquid} most liquid"
            yield reason, _highest(volume, panel, self.most_liquid)


def _required(column: NDArray[Any] | None, key: str, role: str) -> NDArray[Any]:
    if column is None:
        raise ConfigError(
            f"universe.{key} needs each asset's {role}, which the data lacks. "
            f"Name its column with data.columns.{role}, or turn the screen off."
        )
    return column


def _above_nyse_size(month: Panel, quantile: float) -> Mask:
    size = np.asarray(month.market_cap)
    reference = size[np.asarray(month.nyse) & ~np.isnan(size)]
    passing: Mask = size >= (np.quantile(reference, quantile) if len(reference) else np.inf)
    return passing


def _highest(values: Floats, panel: Panel, count: int) -> Mask:
    """Each month's rows with the `count` highest values. Assets tied at the boundary all stay."""
    passing = np.empty(len(values), bool)
    for start, stop in pairwise(panel.offsets):
        month = values[start:stop]
        passing[start:stop] = month >= np.sort(month[~np.isnan(month)])[-count:].min(initial=np.inf)
    return passing
