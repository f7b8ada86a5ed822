"""Columns that were worked out backwards from the end of the sample, or from all of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from premia.core.arrays import Floats, Ints
from premia.data.links import values_at
from premia.data.ranks import scaled_ranks
from premia.data.vetting.agreement import Agreement
from premia.data.vetting.sample import Finding, ScreenedColumns

_LEAST_ASSETS, _LEAST_MONTHS = 10, 12
_NEARLY_ALL, _CLEARLY_FEWER = 0.8, 0.2  # a share of the assets, and a difference in such shares
_RANKS_FOLLOW, _FOLLOWS = 0.8, 0.9  # correlations of a price's change with the return
_DRIFTS_WITH, _PERSISTENT = 0.4, 0.93  # the same for what is made from a price, and with itself
_REAL_REVERSION = 0.08  # size, value and long-term reversal have a lower rank correlation
_RANK_VARIANCE = 1 / 3
_NARROWS = 0.5  # the variance that a price loses over the sample, as a share of its mean
_ALIKE = 0.02  # a difference between assets' moments, as a share of their standard deviation
_SAME, _FOLLOWS_HALVES, _OPPOSED = 0.95, 0.4, -0.15  # correlations across assets


class _Histories(NamedTuple):
    """Each asset's values of a column, summed up. The fields are named as pandas names them."""

    first: Floats
    last: Floats
    min: Floats
    max: Floats
    mean: Floats
    std: Floats


def anchors(sample: ScreenedColumns) -> Iterator[Finding]:
    """What each column's course over its asset's whole history gives away."""
    lasting = np.bincount(sample.asset)[sample.asset] >= _LEAST_MONTHS
    assets = np.unique(sample.asset[lasting])
    if len(assets) < _LEAST_ASSETS:
        return
    names, values = sample.with_quotes
    by_asset = pd.DataFrame(values[lasting], dtype=np.float64).groupby(sample.asset[lasting])
    every = _Histories(*(by_asset.agg(how).to_numpy() for how in _Histories._fields))
    foretold = Agreement.of(sample.levels, sample.outcome, sample.offsets)
    predicts = np.abs(foretold.deviations[:, 0]) > Agreement.SURE
    surely_predicts = foretold.beyond(0)[:, 0]
    follows = Agreement.of(sample.changes, sample.past_ranks, sample.offsets).correlation[:, 0]
    undone = (
        (np.abs(follows) > _DRIFTS_WITH)
        & (follows * foretold.correlation[:, 0] < 0)
        & foretold.beyond(_REAL_REVERSION)[:, 0]
        & (_persistence(sample.levels, sample.previous) > _PERSISTENT)
    )
    for column, name in enumerate(sample.names):
        given = ~np.isnan(every.std[:, column])
        own = _Histories(*(table[given, column] for table in every))
        if given.sum() < _LEAST_ASSETS:
            continue
        reason: str | None = None
        if (own.min < own.max).any():
            x = sample.x[:, column].astype(np.float64)
            reason = _ends_at_one_value(sample, x, own, surely_predicts[column])
            if not reason and predicts[column]:
                reason = _scaled_on_all_months(sample, x, own)
            if not reason and abs(follows[column]) > _RANKS_FOLLOW:
                reason = _converges(sample, x)
            if not reason and undone[column]:
                reason = (
                    "drifts with the return as a price does, and foretells that the drift will "
                    "be undone, as a price does that was adjusted backwards from the end"
                )
        elif len(np.unique(own.first)) >= _LEAST_ASSETS:
            reason = _last_value(own.first, names, every.first[given], every.last[given])
            reason = reason or _mean_return(sample, own.first, assets[given])
        if reason:
            yield Finding((name,), reason)


def _persistence(ranks: Floats, previous: Ints) -> Floats:
    """About each column's correlation with its value a month before."""
    steps = ranks - values_at(ranks, previous)
    moved = np.nansum(steps**2, axis=0) / np.maximum((~np.isnan(steps)).sum(axis=0), 1)
    persistence: Floats = 1 - moved / (2 * _RANK_VARIANCE)
    return persistence


def _ends_at_one_value(
    sample: ScreenedColumns, x: Floats, own: _Histories, predicts: bool
) -> str | None:
    """As a factor that adjusts for later splits ends at 1, and a countdown at 0."""
    final = np.median(own.last)
    at_start, at_end = np.mean(own.first == final), np.mean(own.last == final)
    if at_end < _NEARLY_ALL or at_start > at_end - _CLEARLY_FEWER:
        return None
    distance = np.abs(x - final)
    before = values_at(distance, sample.previous)
    arrives, leaves = (before > 0) & (distance == 0), (before == 0) & (distance > 0)
    if 2 * leaves.sum() >= arrives.sum():
        return None
    # A series that stops and is filled in arrives at once, from as far away as it ever was.
    at_once = 2 * np.unique(sample.month[arrives], return_counts=True)[1].max() > arrives.sum()
    from_afar = 2 * np.median(before[arrives]) > np.median(distance[distance > 0])
    # A flag or a capped count may honestly end alike for all.
    saturates = final == own.max.max() or len(np.unique(distance[distance > 0])) == 1
    if (at_once and from_afar) or ((saturates or at_once) and not predicts):
        return None
    return f"ends at {final:g} for {at_end:.0%} of the assets, so it is measured from their end"


def _scaled_on_all_months(sample: ScreenedColumns, x: Floats, own: _Histories) -> str | None:
    def alike(moments: Floats, tolerance: float) -> bool:
        gaps = np.abs(moments - np.median(moments))
        return bool(np.mean(gaps <= tolerance * np.median(own.std)) >= _NEARLY_ALL)

    # A row or two may have been dropped since, which moves the mean but hardly the spread.
    if alike(own.mean, _ALIKE**2) or (alike(own.std, _ALIKE / 2) and alike(own.mean, 2 * _ALIKE)):
        return "has the same mean for every asset, so it is scaled on each one's whole history"
    for extremes, word in ((own.max, "highest"), (own.min, "lowest")):
        times_reached = np.bincount(sample.asset[x == np.median(extremes)])
        if alike(extremes, 0) and (times_reached == 1).sum() >= _NEARLY_ALL * len(extremes):
            return f"reaches the same {word} value once for every asset, so it is scaled by that"
    return None


def _converges(sample: ScreenedColumns, x: Floats) -> str | None:
    """Prices drift apart as time passes. Adjusted backwards from the end, they draw together."""
    returns = np.log1p(np.where(sample.past > -1, sample.past, np.nan))
    for level in [x, np.log(x)] if np.nanmin(x) > 0 else [x]:
        columns = {"now": level, "before": values_at(level, sample.previous), "ret": returns}
        frame = pd.DataFrame(columns, index=sample.month.view(np.int64)).dropna()
        frame -= frame.groupby(level=0).transform("mean")
        change = frame["now"] - frame["before"]
        if (change @ frame["ret"]) ** 2 <= _FOLLOWS**2 * (change @ change) * (
            frame["ret"] ** 2
        ).sum():
            continue
        variances = (frame[["before", "now"]] ** 2).groupby(level=0).mean()
        lost = variances["before"] - variances["now"]
        by_chance = 2 * lost.std() * np.sqrt(len(lost))
        if lost.sum() > max(by_chance, _NARROWS * variances["now"].mean()):
            return (
                "moves with the return as a price does, yet its values draw together as time "
                "passes, so it is adjusted backwards from the end"
            )
    return None


def _last_value(fixed: Floats, names: tuple[str, ...], first: Floats, last: Floats) -> str | None:
    """As when today's market cap is joined to every month."""
    ranks, whole = scaled_ranks(fixed[:, None]), np.array([0, len(fixed)])
    at_start, at_end = (
        np.abs(Agreement.of(scaled_ranks(values), ranks, whole).correlation[:, 0])
        for values in (first, last)
    )
    copied = np.flatnonzero((at_end > _SAME) & (at_end - at_start > 1 - _SAME))
    return f"holds in every month the last value of {names[copied[0]]}" if len(copied) else None


def _mean_return(sample: ScreenedColumns, fixed: Floats, assets: Ints) -> str | None:
    """Given a premium, the halves of a history are independent; given their sum, opposed."""
    returns = pd.Series(sample.target - sample.monthly_mean(sample.target))
    halves = returns.groupby([sample.asset, sample.alternate]).mean().unstack()
    table = halves.reindex(index=assets, columns=[0, 1]).assign(fixed=fixed).dropna()
    between, first, second = table.corr("spearman").to_numpy(float)[np.triu_indices(3, 1)]
    if not _FOLLOWS_HALVES**2 < first * second < _SAME:
        return None
    partial = (between - first * second) / np.sqrt((1 - first**2) * (1 - second**2))
    if partial < _OPPOSED - Agreement.SURE / np.sqrt(len(table)):
        return "orders the assets by their returns over the whole sample"
    return None
