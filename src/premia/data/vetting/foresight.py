"""Single columns that foretell returns far better than any real signal does."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from premia.core.arrays import Floats, Ints, percentile
from premia.data.links import values_at
from premia.data.ranks import scaled_ranks
from premia.data.vetting.agreement import Agreement
from premia.data.vetting.sample import Finding, ScreenedColumns

# Rank correlations with a later month's return. Real characteristics stay below the first.
_UNLIKELY = 0.12
_DOUBTFUL, _REAL_SIGNAL = 0.23, 0.25  # leave room for simulated premiums, such as Allena's at 0.21
_REAL_CHANGE = 0.15  # for a column's change, where its level tells less
_IN_PART = 0.4  # in the months, or for the assets, where it is highest
_IN_ONE_MONTH = 0.9
_OVER_MONTHS = 0.42  # for a change, with several months' return
_CHANGE_IN_RISK = 0.33  # for a change, with a return's size
_CERTAIN = 0.8  # for what real signals do foretell in part: a return's size, and the extremes

_TAIL = 0.9  # the scaled rank beyond which a value is extreme
_BEST_ASSETS = 0.1  # the share of assets among which a leak is looked for
_MONTHS, _YEARS = (6, 12, 24, 60), (3, 6, 12)  # the parts of a sample that are tried
_LEADS = (*range(1, 37), 48, 60)  # months ahead; a forward return ends at one of them
_SUMMED = (3, 12)
# Normal returns in the outer 1% lie this many times as far out as those from 5% to 15%.
_FAR, _NEAR, _NORMAL_RATIO = 0.01, (0.05, 0.15), 2.05
_NEXT = "next month's return"


def foresight(sample: ScreenedColumns) -> Iterator[Finding]:
    """What each column gives away alone. A column may be found in several ways."""
    later = _months_ahead(sample, sample.outcome[:, 0])
    labels = [_NEXT, *(f"the return {lead} months ahead" for lead in _LEADS[1:])]
    yield from _beyond(sample, "has", sample.levels, sample.outcome, [_NEXT], _REAL_SIGNAL)
    least = _REAL_CHANGE if sample.across_assets else _REAL_SIGNAL
    limit = _level_tells(sample, sample.outcome).clip(least, _REAL_SIGNAL)
    yield from _beyond(sample, "changes with", sample.changes, later, labels, limit)
    columns = [(name,) for name in sample.names]
    for verb, values in (("has", sample.levels), ("changes with", sample.changes)):
        yield from in_some_months(sample, verb, values, columns)
    if not sample.across_assets:
        return
    summed = sample.ranks(np.column_stack([later[:, :months].sum(axis=1) for months in _SUMMED]))
    labels = [f"the return of the next {months} months" for months in _SUMMED]
    limit = _level_tells(sample, summed).clip(_OVER_MONTHS, _CERTAIN)
    yield from _beyond(sample, "changes with", sample.changes, summed, labels, limit)
    yield from in_the_noise(sample, "has", sample.levels, columns)
    yield from _in_some_assets(sample)
    yield from _in_disguise(sample)
    yield from _in_sizes(sample)


def doubts(sample: ScreenedColumns) -> Iterator[Finding]:
    """Columns that foretell more than is likely, though a real signal might."""
    agreement = Agreement.of(sample.levels, sample.outcome, sample.offsets)
    correlation = agreement.correlation
    for column in np.flatnonzero(agreement.beyond(_UNLIKELY) & (np.abs(correlation) > _DOUBTFUL)):
        yield Finding((sample.names[column],), _correlated("has", correlation[column, 0], _NEXT))


def in_some_months(
    sample: ScreenedColumns, verb: str, values: Floats, columns: Sequence[tuple[str, ...]]
) -> Iterator[Finding]:
    """The columns of `values` that foretell the return in some run of months."""
    agreement = Agreement.of(values, sample.outcome, sample.offsets)
    limits = dict.fromkeys(_MONTHS if sample.across_assets else _YEARS, _IN_PART)
    spans = agreement.strongest_spans({1: _IN_ONE_MONTH} | limits)
    for column, (groups, correlation) in spans.items():
        first, last = sample.month[[sample.offsets[groups.start], sample.offsets[groups.stop] - 1]]
        when = f"in {first}" if first == last else f"from {first} to {last}"
        yield Finding(columns[column], f"{_correlated(verb, correlation, _NEXT)} {when}")


def in_the_noise(
    sample: ScreenedColumns, verb: str, values: Floats, columns: Sequence[tuple[str, ...]]
) -> Iterator[Finding]:
    """Strong columns of `values` that follow the return far out into its fat tails.

    A huge return is mostly luck, so it says little more of a premium than a large one does; at
    most as much as if returns were normal. Of a noisy copy, it says more in step with its size.
    """
    place = percentile(sample.target - sample.monthly_mean(sample.target))
    weights = np.zeros(len(place))
    for depth, sign in ((1 - place, 1), (place, -1)):
        far, near = depth < _FAR, (depth > _NEAR[0]) & (depth < _NEAR[1])
        weights += sign * (far / max(far.sum(), 1) - _NORMAL_RATIO * near / max(near.sum(), 1))
    agreement = Agreement.of(values, sample.outcome, sample.offsets)
    excess = Agreement.of(values, weights[:, None] * len(weights), sample.offsets)
    sure = excess.deviations * np.sign(agreement.correlation) > Agreement.SURE
    for column in np.flatnonzero(sure & agreement.beyond(_UNLIKELY)).tolist():
        reason = _correlated(verb, agreement.correlation[column, 0], _NEXT)
        yield Finding(columns[column], f"{reason}, even where that is mostly luck")


def _beyond(
    sample: ScreenedColumns,
    verb: str,
    values: Floats,
    outcomes: Floats,
    labels: Sequence[str],
    limit: float | Floats,
) -> Iterator[Finding]:
    agreement = Agreement.of(values, outcomes, sample.offsets)
    correlation = np.where(agreement.beyond(limit), agreement.correlation, 0)
    for column in np.flatnonzero(correlation.any(axis=1)):
        best = np.abs(correlation[column]).argmax()
        reason = _correlated(verb, correlation[column, best], labels[best])
        yield Finding((sample.names[column],), reason)


def _level_tells(sample: ScreenedColumns, outcomes: Floats) -> Floats:
    """A real signal's change tells less than its level does."""
    return np.abs(Agreement.of(sample.levels, outcomes, sample.offsets).correlation)


def _correlated(verb: str, correlation: float, outcome: str) -> str:
    return f"{verb} a rank correlation of {correlation:.2f} with {outcome}"


def _months_ahead(sample: ScreenedColumns, outcome: Floats) -> Floats:
    """Rows x leads: the outcome of the asset's later rows, its own row's first."""
    outcomes = []
    links: Ints = np.arange(len(outcome))
    for lead in range(1, _LEADS[-1] + 1):
        if lead in _LEADS:
            outcomes.append(values_at(outcome, links))
        links = sample.month_after(links)
    return np.column_stack(outcomes)


def _in_some_assets(sample: ScreenedColumns) -> Iterator[Finding]:
    """The assets that look best in alternate months are judged on the months between."""
    values, learning = sample.less_asset_means(sample.levels), sample.alternate == 0
    products = pd.DataFrame(values[learning] * sample.outcome[learning])
    by_asset = products.groupby(sample.asset[learning])
    scores = (by_asset.sum() / by_asset.count() ** 0.5).reindex(range(sample.asset.max() + 1))
    places = scaled_ranks(scores.to_numpy())
    for best in (places > 1 - 2 * _BEST_ASSETS, places < 2 * _BEST_ASSETS - 1):
        judged = np.where(best[sample.asset] & ~learning[:, None], values, np.nan)
        verb = "has, for some assets,"
        yield from _beyond(sample, verb, judged, sample.outcome, [_NEXT], _IN_PART)


def _in_disguise(sample: ScreenedColumns) -> Iterator[Finding]:
    """Leaks that no straight line shows: in a fold, in gaps, and in rare flags."""
    levels, outcome = sample.levels, sample.outcome
    gaps = sample.ranks(np.isnan(sample.x).astype(np.float32))
    for verb, values in (("strays from its median with", sample.strays), ("is missing with", gaps)):
        yield from _beyond(sample, verb, values, outcome, [_NEXT], _REAL_SIGNAL)
    extremes = {"highest": levels > _TAIL, "lowest": levels < -_TAIL, "missing": gaps > _TAIL}
    for word, marked in extremes.items():
        flags = np.where(marked, np.float32(1), np.float32("nan"))
        for column in np.flatnonzero(Agreement.of(flags, outcome, sample.offsets).beyond(_CERTAIN)):
            reason = f"is {word} for just those assets whose next return is extreme"
            yield Finding((sample.names[column],), reason)


def _in_sizes(sample: ScreenedColumns) -> Iterator[Finding]:
    """Which assets are the risky ones is no secret; when they will move is."""
    sizes = sample.ranks(np.abs(np.column_stack([sample.target, sample.outcome])))
    sizes, labels = sample.less_asset_means(sizes), [f"the size of {_NEXT}"] * 2
    for verb, values in (("has", sample.levels), ("strays from its median with", sample.strays)):
        yield from _beyond(sample, verb, sample.less_asset_means(values), sizes, labels, _CERTAIN)
    later, labels = _months_ahead(sample, sizes[:, 0]), ["a later return's size"] * len(_LEADS)
    yield from _beyond(sample, "changes with", sample.changes, later, labels, _CHANGE_IN_RISK)
