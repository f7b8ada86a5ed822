"""Columns that were worked out backwards from the end of the sample, or from all of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.data.links import values_at
from premia.data.vetting.agreement import Agreement
from premia.data.vetting.sample import Finding, Sample

_LEAST_ASSETS, _LEAST_MONTHS = 10, 12
_NEARLY_ALL = 0.8  # a share of the assets
_CLEARLY_FEWER = 0.2  # a difference in such shares
_FOLLOWS_RETURNS = 0.9  # the correlation of a price's change with the return
_NARROWS = 0.5  # the variance that a price loses over the sample, as a share of its mean
_SAME = 0.95  # a correlation across assets
_FOLLOWS_HALVES, _PULL_APART = 0.4, 0.15  # correlations across assets
_ALIKE = 0.02  # a difference between assets' moments, as a share of their standard deviation


def anchors(sample: Sample) -> Iterator[Finding]:
    """What each column's course over its asset's whole history gives away."""
    lasting = np.bincount(sample.asset)[sample.asset] >= _LEAST_MONTHS
    if len(np.unique(sample.asset[lasting])) < _LEAST_ASSETS:
        return
    histories = pd.DataFrame(sample.x[lasting], dtype=np.float64).groupby(sample.asset[lasting])
    ends = {how: histories.agg(how) for how in ("first", "last", "min", "max", "mean", "std")}
    foretold = Agreement.of(sample.levels, sample.outcome, sample.offsets)
    predicts = np.abs(foretold.deviations[:, 0]) > Agreement.SURE
    follows = Agreement.of(sample.changes, sample.past_ranks, sample.offsets).correlation[:, 0]
    for column, name in enumerate(sample.names):
        values = sample.x[:, column].astype(np.float64)
        by_asset = pd.DataFrame({how: table[column] for how, table in ends.items()}).dropna()
        if len(by_asset) < _LEAST_ASSETS:
            continue
        if (by_asset["min"] == by_asset["max"]).all():
            fixed = by_asset["first"]
            varied = fixed.nunique() >= _LEAST_ASSETS
            reason = varied and (_last_value(sample, fixed, ends) or _mean_return(sample, fixed))
        else:
            reason = (
                _ends_at_one_value(sample, values, by_asset, predicts[column])
                or (predicts[column] and _scaled_on_all_months(sample, values, by_asset))
                or (abs(follows[column]) > _FOLLOWS_RETURNS**2 and _converges(sample, values))
            )
        if reason:
            yield Finding((name,), reason)


def _ends_at_one_value(
    sample: Sample, values: Floats, by_asset: pd.DataFrame, predicts: bool
) -> str | None:
    """As a factor that adjusts for later splits ends at 1, and a countdown at 0."""
    final = by_asset["last"].mode().iloc[0]
    at_start, at_end = (by_asset[["first", "last"]] == final).mean()
    if at_end < _NEARLY_ALL or at_start > at_end - _CLEARLY_FEWER:
        return None
    distance = np.abs(values - final)
    before = values_at(distance, sample.previous)
    arrives, leaves = (before > 0) & (distance == 0), (before == 0) & (distance > 0)
    if 2 * leaves.sum() >= arrives.sum():
        return None
    # A series that stops and is filled in arrives at once, from as far away as it ever was.
    months = np.unique(sample.month[arrives], return_counts=True)[1]
    from_afar = 2 * np.median(before[arrives]) > np.median(distance[distance > 0])
    # A flag or a capped count may honestly end alike for all.
    saturates = final == np.nanmax(values) or len(np.unique(distance[distance > 0])) == 1
    at_once = 2 * months.max() > months.sum()
    if (at_once and from_afar) or ((saturates or at_once) and not predicts):
        return None
    return f"ends at {final:g} for {at_end:.0%} of the assets, so it is measured from their end"


def _scaled_on_all_months(sample: Sample, values: Floats, by_asset: pd.DataFrame) -> str | None:
    spread = by_asset["std"].median()

    def alike(moment: str, tolerance: float) -> bool:
        gaps = (by_asset[moment] - by_asset[moment].median()).abs()
        return bool((gaps <= tolerance * spread).mean() >= _NEARLY_ALL)

    if alike("mean", _ALIKE**2) or (alike("std", _ALIKE / 2) and alike("mean", 2 * _ALIKE)):
        return "has the same mean for every asset, so it is scaled on each one's whole history"
    for extreme, word in (("max", "highest"), ("min", "lowest")):
        reached = np.bincount(sample.asset[values == by_asset[extreme].median()])
        if alike(extreme, 0) and (reached == 1).sum() >= _NEARLY_ALL * len(by_asset):
            return f"reaches the same {word} value once for every asset, so it is scaled by that"
    return None


def _converges(sample: Sample, values: Floats) -> str | None:
    """Prices drift apart as time passes. Adjusted backwards from the end, they draw together."""
    returns = np.log1p(sample.past.clip(-0.99))
    for level in [values, np.log(values)] if np.nanmin(values) > 0 else [values]:
        frame = pd.DataFrame({"now": level, "before": values_at(level, sample.previous)})
        frame = frame.assign(ret=returns).set_index(sample.month.astype(np.int64)).dropna()
        frame -= frame.groupby(level=0).transform("mean")
        change = frame["now"] - frame["before"]
        scale = np.sqrt((change**2).sum() * (frame["ret"] ** 2).sum())
        if abs(change @ frame["ret"]) <= _FOLLOWS_RETURNS * scale:
            continue
        variances = (frame[["before", "now"]] ** 2).groupby(level=0).mean()
        lost = variances["before"] - variances["now"]
        if lost.sum() > max(
            _NARROWS * variances["now"].mean(), Agreement.SURE * lost.std() * len(lost) ** 0.5
        ):
            return (
                "moves with the return as a price does, yet its values draw together as time "
                "passes, so it is adjusted backwards from the end"
            )
    return None


def _last_value(
    sample: Sample, fixed: "pd.Series[float]", ends: dict[str, pd.DataFrame]
) -> str | None:
    """As when today's market cap is joined to every month."""
    quotes = pd.DataFrame(sample.quotes, index=range(len(sample.x))).groupby(sample.asset)

    def distance(end: str) -> "pd.Series[float]":
        table = ends[end].set_axis(sample.names, axis=1).join(quotes.agg(end))
        table = table.loc[:, table.nunique() > 1]
        with np.errstate(invalid="ignore", divide="ignore"):  # too few assets have both
            return 1 - table.rank().corrwith(fixed.rank()).abs()

    at_start, at_end = distance("first").align(distance("last"))
    copied = at_end.index[(at_end < 1 - _SAME) & (at_start > 1 - _SAME) & (at_start > 5 * at_end)]
    return f"holds in every month the last value of {copied[0]}" if len(copied) else None


def _mean_return(sample: Sample, fixed: "pd.Series[float]") -> str | None:
    """Given a premium, the halves of a history are independent; given their sum, opposed."""
    returns = pd.Series(sample.target - sample.monthly_mean(sample.target))
    halves = returns.groupby([sample.asset, sample.alternate]).mean().unstack()
    table = halves.reindex(columns=[0, 1]).assign(fixed=fixed).dropna().corr("spearman")
    between, first, second = table.to_numpy(float)[np.triu_indices(3, 1)]
    if not _FOLLOWS_HALVES**2 < first * second < _SAME:
        return None
    partial = (between - first * second) / np.sqrt((1 - first**2) * (1 - second**2))
    if partial < -_PULL_APART - Agreement.SURE / np.sqrt(len(fixed)):
        return "orders the assets by their returns over the whole sample"
    return None
