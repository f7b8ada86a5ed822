"""The rows on which columns are judged: whole histories of some assets, or the months."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from premia.core.arrays import Floats, Ints, Months
from premia.core.panel import Panel
from premia.data.links import ABSENT, following_rows, previous_rows, values_at
from premia.data.ranks import ranks_by_group

_MOST_ROWS, _MOST_VALUES = 60_000, 1_800_000  # beyond these, only some assets are judged
_LEAST_ROWS = 15_000
_PAIR_ROWS, _PAIR_PRODUCTS = (1500, 15_000), 60_000_000
_MACRO_GROUP = 12  # months


@dataclass(frozen=True)
class Finding:
    """Columns that know the future, and how they show it."""

    columns: tuple[str, ...]
    reason: str
    """A sentence that lacks only its subject, the columns."""


@dataclass(frozen=True, eq=False)
class ScreenedColumns:
    """Columns beside the next month's return, in groups of rows that err independently."""

    names: tuple[str, ...]
    x: Floats
    """Rows x names, NaN where missing."""
    target: Floats
    """Next month's return, less its premium where that is known."""
    past: Floats
    """The return of the month that ends at the row's date."""
    risk_free: Floats
    """The rate that was taken from `past`; 0 or NaN if none is known."""
    quotes: Mapping[str, Floats]
    """Prices and market caps: known at their dates, but they can help a column to the future."""
    asset: Ints
    month: Months
    previous: Ints
    offsets: Ints
    """Group i holds the rows `offsets[i]:offsets[i + 1]`: a month's assets, or a year's months."""
    across_assets: bool
    """Whether values are ranked within their group, as characteristics are, or over all rows."""

    def ranks(self, values: Floats) -> Floats:
        """Rows x columns of ranks in [-1, 1]; NaN stays NaN."""
        ranks = ranks_by_group(
            values, self.offsets if self.across_assets else self.offsets[[0, -1]]
        )
        ranks[np.isnan(values)] = np.nan
        return ranks

    def only(self, names: Sequence[str]) -> Self:
        """This sample with fewer columns."""
        if tuple(names) == self.names:
            return self
        return replace(self, names=tuple(names), x=self.x[:, [self.names.index(n) for n in names]])

    @property
    def pair_step(self) -> int:
        """Taking one row in so many keeps the work on all pairs of columns small."""
        rows = np.clip(_PAIR_PRODUCTS // max(len(self.names), 1) ** 2, *_PAIR_ROWS)
        return len(self.x) // int(rows) + 1

    def later(self, months: int) -> Ints:
        """For each row, its asset's row so many months on."""
        links = self._following
        for _ in range(months - 1):
            links = self.month_after(links)
        return links

    def month_after(self, links: Ints) -> Ints:
        """The rows that follow the linked ones."""
        return np.where(links == ABSENT, ABSENT, self._following[links])

    def less_asset_means(self, values: Floats) -> Floats:
        """Each value less the mean of its asset's."""
        means = pd.DataFrame(values).groupby(self.asset).transform("mean").to_numpy()
        centred: Floats = values - means
        return centred

    def monthly_mean(self, values: Floats) -> Floats:
        """For each row, the mean of its month's values."""
        means: Floats = (
            pd.Series(values).groupby(self.month.view(np.int64)).transform("mean").to_numpy()
        )
        return means

    @property
    def with_quotes(self) -> tuple[tuple[str, ...], Floats]:
        """The names and values of the columns, and then of the quotes."""
        values = _finite(np.column_stack([self.x, *self.quotes.values()]))
        return (*self.names, *self.quotes), values

    @cached_property
    def levels(self) -> Floats:
        """The ranks of the columns."""
        return self.ranks(self.x)

    @cached_property
    def strays(self) -> Floats:
        """The ranks of how far each value lies from its column's median."""
        return self.ranks(np.abs(self.levels))

    @cached_property
    def changes(self) -> Floats:
        """The ranks of each column's change since its last known value; NaN if it did not move."""
        latest = pd.DataFrame(self.x).groupby(self.asset).ffill().to_numpy()
        with np.errstate(over="ignore"):
            changes = self.x - values_at(latest, self.previous)
        changes[changes == 0] = np.nan
        return self.ranks(changes)

    @cached_property
    def past_ranks(self) -> Floats:
        """The rank of `past`, as a column."""
        return self.ranks(self.past[:, None])

    @cached_property
    def outcome(self) -> Floats:
        """The target's rank as a column, less what the past return tells: reversal is no leak."""
        outcome, past = self.ranks(self.target[:, None]), np.nan_to_num(self.past_ranks)
        slope = np.nansum(outcome * past) / max(float(np.square(past[~np.isnan(outcome)]).sum()), 1)
        unexplained: Floats = outcome - slope * past
        return unexplained

    @cached_property
    def alternate(self) -> Ints:
        """0 and 1 in turn by month, to learn on one half and judge on the other."""
        return self.month.astype(np.int64) % 2

    @cached_property
    def _following(self) -> Ints:
        return following_rows(self.previous)


def characteristic_sample(panel: Panel, others: Mapping[str, Floats]) -> ScreenedColumns:
    """The panel's characteristics and the `others`, for as many assets as are cheap to judge."""
    names = (*panel.names, *others)
    rows = np.clip(_MOST_VALUES // max(len(names), 1), _LEAST_ROWS, _MOST_ROWS)
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.bincount(panel.asset)))
    kept = np.isin(panel.asset, order[: len(order) * rows // panel.n_rows + 1])
    part = panel.keep(kept)
    past = np.asarray(part.ret)
    quotes = {"the price": part.price, "the market cap": part.market_cap}
    return ScreenedColumns(
        names=names,
        x=_finite(np.column_stack([part.x, *(values[kept] for values in others.values())])),
        target=_surprises(part),
        past=past,
        risk_free=part.columns.get("total_ret", past) - past,
        quotes={name: values for name, values in quotes.items() if values is not None},
        asset=part.asset,
        month=part.months[part.month_of_row],
        previous=previous_rows(part),
        offsets=np.unique(part.offsets),
        across_assets=True,
    )


def macro_sample(panel: Panel) -> ScreenedColumns:
    """The macro series, beside the next month's return of the average asset."""
    surprises = pd.Series(_surprises(panel).clip(-1, 1))
    average = surprises.groupby(panel.month_of_row).mean().reindex(range(panel.n_months)).to_numpy()
    previous = np.r_[ABSENT, np.arange(panel.n_months - 1)]
    return ScreenedColumns(
        names=panel.macro_names,
        x=_finite(panel.macro),
        target=average,
        past=values_at(average, previous),
        risk_free=np.zeros(panel.n_months),
        quotes={},
        asset=np.zeros(panel.n_months, int),
        month=panel.months,
        previous=previous,
        offsets=np.r_[np.arange(0, panel.n_months, _MACRO_GROUP), panel.n_months],
        across_assets=False,
    )


def _surprises(panel: Panel) -> Floats:
    """A predictor may know a simulated premium, however large, but not the noise around it."""
    return panel.target if panel.truth is None else panel.target - panel.truth


def _finite(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    values[np.isinf(values)] = np.nan
    return values
