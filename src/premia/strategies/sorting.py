"""What every sort shares: groups, breakpoints and the weights within a leg."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from premia.core.arrays import Floats, Ints, percentile
from premia.core.component import Settings, section
from premia.core.errors import ConfigError
from premia.core.strategy import Opportunity, Strategy

Legs = tuple[Ints, Ints]
"""The rows held long and the rows held short."""

SMALLEST_LEG = 2
MOST_GROUPS = 1000
_TIE = 1e-12  # an asset exactly on a breakpoint is outside the group, whatever the rounding


def top(u: Floats, share: float) -> Ints:
    """The rows whose percentile `u` is in the highest `share`."""
    return np.flatnonzero(u > 1 - share + _TIE)


def bottom(u: Floats, share: float) -> Ints:
    """The rows whose percentile `u` is in the lowest `share`."""
    return np.flatnonzero(u < share - _TIE)


def group_size(assets: int, groups: int) -> int:
    """How many of `assets` distinct values fall in an extreme group."""
    return math.ceil(assets / groups + 0.5) - 1


def usable_groups(assets: int, groups: int, smallest: int) -> int:
    """The most groups, up to `groups`, whose extremes hold `smallest` assets; 2 if none does."""
    return next((q for q in range(groups, 2, -1) if group_size(assets, q) >= smallest), 2)


@section("sorts")
class Sorts(Settings):
    """What all sorts share."""

    groups: int = Field(default=10, ge=2, le=MOST_GROUPS)
    """Of the sort on the forecast, up to 1,000; fewer in a small universe."""
    subgroups: int = Field(default=10, ge=2, le=MOST_GROUPS)
    """Of the second sort, within each leg; up to 1,000."""
    breakpoints: Literal["all", "nyse"] = "all"
    """Whose forecasts set the groups' boundaries."""
    cap_percentile: float | None = Field(default=None, gt=0, le=100)
    """Cap value weights at this percentile of (NYSE) market cap, such as 80."""

    def extremes(self, month: Opportunity, smallest: int, by: Floats | None = None) -> Legs:
        """The top and bottom groups of the forecast, or of `by`, where NaN leaves an asset out.

        They are empty in too small a month.
        """
        values = month.forecast.mean if by is None else by
        if self.breakpoints == "all":
            u = month.forecast.percentile if by is None else percentile(by)
        elif month.nyse is None:
            raise ConfigError("sorts.breakpoints=nyse needs the data's `exchange` column.")
        else:
            u = percentile(values, values[month.nyse] if month.nyse.any() else None)
        known = int(np.count_nonzero(~np.isnan(values)))
        groups = usable_groups(known, self.groups, smallest)
        share = 1 / groups if group_size(known, groups) >= smallest else -1
        return top(u, share), bottom(u, share)

    def outer_legs(self, month: Opportunity) -> Legs:
        """The first stage of a double sort, wide enough to be halved."""
        return self.extremes(month, 2 * SMALLEST_LEG)

    def inner_groups(self, assets: int) -> int:
        """How many groups the second sort cuts a leg of that many assets into."""
        return usable_groups(assets, self.subgroups, SMALLEST_LEG)

    def notes(self, assets: Ints, strategies: Iterable[Strategy]) -> list[str]:
        """Says so if months with these numbers of assets were sorted into fewer groups."""
        sorts = [strategy for strategy in strategies if isinstance(strategy, Sort)]
        double = any(sort.double for sort in sorts)
        legs = [group_size(count, self.groups) for count in assets]
        small = np.array([group_size(n, self.subgroups) if double else n for n in legs]) < 2
        if not (sorts and small.any()):
            return []
        typical = int(np.median(assets[small]))
        outer = usable_groups(typical, self.groups, 2 * SMALLEST_LEG)
        inner = self.inner_groups(group_size(typical, outer))
        return [
            f"In {small.sum()} of {len(small)} months the sorts use fewer groups, so that each leg "
            f"holds two assets: with {typical} assets, "
            f"{usable_groups(typical, self.groups, SMALLEST_LEG)} for a single sort"
            + (f" and {outer} x {inner} for a double sort." if double else ".")
        ]

    def value_weights(self, month: Opportunity) -> Floats:
        """Market caps, capped at `cap_percentile`; zero where unknown."""
        assert month.market_cap is not None
        caps = np.where(month.market_cap > 0, month.market_cap, 0).astype(np.float64)
        if self.cap_percentile is None or not caps.any():
            return caps
        listed = caps if month.nyse is None or not caps[month.nyse].any() else caps[month.nyse]
        capped: Floats = np.minimum(caps, np.percentile(listed[listed > 0], self.cap_percentile))
        return capped


class Sort(Strategy):
    """A long-short sort. It gives an equal-weighted and, with caps, a value-weighted portfolio."""

    double: ClassVar[bool] = False
    """Whether its legs have the size of a double sort's."""

    @abstractmethod
    def legs(self, month: Opportunity, sorts: Sorts) -> Legs:
        """The rows to hold long and the rows to hold short."""

    def weights(
        self, month: Opportunity, sorts: Sorts | None = None, by_value: bool = False
    ) -> Floats:
        """Each leg sums to +1 or -1. If either is empty there is no position."""
        sorts = sorts or Sorts()
        weights = np.zeros(len(month.forecast.mean))
        long, short = self.legs(month, sorts)
        sizes = sorts.value_weights(month) if by_value else np.ones(len(weights))
        bought, sold = sizes[long], sizes[short]
        if bought.any() and sold.any():
            weights[long], weights[short] = bought / bought.sum(), sold / -sold.sum()
        return weights
