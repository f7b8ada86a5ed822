"""A prepared panel as it looked in each month. The engine alone slices time, and does it here."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from premia.core.arrays import Floats, Ints
from premia.core.fingerprint import digest
from premia.core.panel import ROW_FIELDS, DataSummary, Panel
from premia.data.links import ABSENT, following_rows, previous_rows


class View(NamedTuple):
    """What a component sees besides the characteristics. Nothing else changes its fit or key."""

    columns: tuple[str, ...] = ()
    horizon: int = 1


class Timelines(dict[View, "Timeline"]):
    """A panel's timeline for each view, without the truth or the returns that portfolios earn."""

    def __init__(self, panel: Panel) -> None:
        summary = DataSummary(panel.summary.label)
        self.panel = replace(panel, realized=None, truth=None, summary=summary)

    def __missing__(self, view: View) -> "Timeline":
        return self.setdefault(view, Timeline(self.panel, view))


class Timeline:
    """Read-only views of the past, and digests of what they hold."""

    def __init__(self, panel: Panel, view: View) -> None:
        columns = {name: panel.columns[name] for name in view.columns if name in panel.columns}
        self.panel, self._horizon = replace(panel, columns=columns), view.horizon
        self._latest: Panel | None = None  # kept for its monthly statistics

    def as_of(self, now: int) -> Panel:
        """The panel to cut a fit's windows from: it knows no industry that appears from `now` on.

        Its targets and factors are means over the horizon.
        """
        names = self._industries(now)
        if self._latest is None or self._latest.industry_names != names:
            panel = _over_horizon(self.panel, self._horizon) if self._horizon > 1 else self.panel
            self._latest = _with_industries(panel, names).read_only()
        return self._latest

    def blind_months(self, now: int, count: int) -> list[Panel]:
        """The months that a fit made at `now` forecasts, without their outcomes."""
        ahead = self.as_of(now).window(now, now + count)
        return [month.without_outcomes() for month in ahead.each_month()]

    def seed(self, seed: int, now: int) -> int:
        """By calendar month, so that a refit is the same whichever others were run before it."""
        month = int(self.panel.months[now].astype(np.int64)) % 2**32
        return int(np.random.default_rng([seed, month]).integers(2**31))

    def history_digest(self, start: int, now: int) -> str:
        """Of all that a fit can learn from the months `start:now`, whatever else the panel has."""
        panel, (known, outcomes) = self.panel, self._digests
        names = (panel.names, panel.macro_names, panel.factor_names, self._industries(now))
        return digest(
            names, panel.interactions, self._horizon, known[start:now], outcomes[start:now]
        )

    def blind_digest(self, now: int, count: int) -> str:
        """Of `blind_months`."""
        return digest(self._digests[0][now : now + count])

    def _industries(self, now: int) -> tuple[str, ...]:
        names, first_months = self.panel.industry_names, self._first_months
        return tuple(name for name, first in zip(names, first_months, strict=True) if first < now)

    @cached_property
    def _first_months(self) -> Ints:
        """Of each industry."""
        panel = self.panel
        first = np.full(len(panel.industry_names) + 1, panel.n_months)  # the last is for unknown
        if panel.industry is not None:
            for month, rows in reversed(list(enumerate(pairwise(panel.offsets)))):
                first[panel.industry[slice(*rows)]] = month
        return first[:-1]

    @cached_property
    def _digests(self) -> tuple[NDArray[np.bytes_], NDArray[np.bytes_]]:
        """For each month, of what is known at its end and of what it goes on to earn.

        Assets and industries enter by name, since a new listing changes their codes.
        """
        panel, known, outcomes = self.panel, [], []
        labels = {"asset": _hashed(panel.asset_names), "industry": _hashed(panel.industry_names)}
        for month in panel.each_month():
            rows = {name: getattr(month, name) for name in ROW_FIELDS if name != "target"}
            rows |= {name: labels[name][rows[name]] for name in labels if rows[name] is not None}
            known.append(digest(month.months, month.macro, rows, month.columns))
            outcomes.append(digest(month.target, month.factors))
        return np.array(known, bytes), np.array(outcomes, bytes)


def _hashed(names: Any) -> NDArray[np.uint64]:
    """A number for each name, and then one for the code -1."""
    texts = np.array([*map(repr, np.asarray(names).tolist()), ""], object)
    return pd.util.hash_array(texts, categorize=False)


def _with_industries(panel: Panel, names: tuple[str, ...]) -> Panel:
    if panel.industry is None or names == panel.industry_names:
        return panel
    codes = pd.Index(names).get_indexer(pd.Index(panel.industry_names))
    industry = np.r_[codes, -1].astype(panel.industry.dtype)[panel.industry]
    return replace(panel, industry=industry if names else None, industry_names=names)


def _over_horizon(panel: Panel, horizon: int) -> Panel:
    """Targets become the mean return of holding an asset for `horizon` months, or until it leaves.

    To ask for all of those months would drop the assets that fail, and so look ahead.
    """
    earned = np.r_[np.nan_to_num(panel.target), 0]  # the last entry, ABSENT, stands for cash
    following = np.r_[following_rows(previous_rows(panel)), ABSENT]
    rows = np.arange(panel.n_rows)
    total: Floats = panel.target.copy()
    for _ in range(horizon - 1):
        rows = following[rows]
        total += earned[rows]
    padded = np.pad(panel.factors, ((0, horizon - 1), (0, 0)), constant_values=np.nan)
    factors = np.mean([padded[lag : lag + panel.n_months] for lag in range(horizon)], axis=0)
    return replace(panel, target=total / horizon, factors=factors, horizon=horizon)
