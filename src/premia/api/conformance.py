"""Checks that any component must pass: shapes, determinism, no look-ahead, no use of names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from premia.api.experiment import Experiment
from premia.api.results import Results
from premia.core.arrays import month_end
from premia.core.errors import PremiaError
from premia.core.panel import ROW_FIELDS, Panel

TOO_GOOD = 6  # a t-statistic that chance does not reach
TOO_CORRELATED = 0.5  # a rank correlation with returns that no real premium has
_REORDERED = 1e-4  # how far rounding may move a result when its rows come in another order
_KEYS = ["date", "portfolio", "asset"]


@dataclass(frozen=True)
class Check:
    """The outcome of one check."""

    name: str
    """As `premia-check` prints it."""
    fault: str | None
    """What went wrong; None if it passed."""


def conformance(experiment: Experiment) -> Iterator[Check]:
    """Run the experiment several times over, on altered copies of its data."""
    try:
        raw = _load(experiment)
        baseline = replace(experiment, data=raw).run()
    except PremiaError as error:
        yield Check("shapes", str(error))
        return
    yield Check("shapes", None)
    checks: dict[str, Callable[[Experiment, Panel, Results], str | None]] = {
        "same seed, same results": _repeats,
        "no look-ahead": _ignores_the_future,
        "cannot foresee the noise": _misses_the_noise,
        "row order and asset names": _ignores_names,
    }
    for name, check in checks.items():
        try:
            yield Check(name, check(experiment, raw, baseline))
        except PremiaError as error:
            yield Check(name, str(error))


def scrambled_after(raw: Panel, month: int, rng: np.random.Generator) -> Panel:
    """With everything unknown at the end of `month` shuffled, and later assets thinned out."""
    now, later = raw.offsets[month : month + 2]
    starts = {"target": now, "realized": now, "truth": 0}
    changes: dict[str, Any] = {}
    for name in set(ROW_FIELDS) - {"asset"}:
        if (column := getattr(raw, name)) is not None:
            changes[name] = column.copy()
            rng.shuffle(changes[name][starts.get(name, later) :])
    changes["columns"] = {
        name: np.r_[column[:later], rng.permutation(column[later:])]
        for name, column in raw.columns.items()
    }
    for name, start in (("macro", month + 1), ("factors", month)):
        changes[name] = getattr(raw, name).copy()
        changes[name][start:] *= rng.uniform(-2, 2, changes[name][start:].shape)
    kept = (np.arange(raw.n_rows) < later) | (rng.random(raw.n_rows) < 0.9)
    return replace(raw, **changes).keep(kept)


def _load(experiment: Experiment) -> Panel:
    data = experiment.data
    return data if isinstance(data, Panel) else data.load(experiment.seed)


def _repeats(experiment: Experiment, raw: Panel, baseline: Results) -> str | None:
    return _difference(baseline, experiment.run(), tolerance=0)


def _ignores_the_future(experiment: Experiment, raw: Panel, baseline: Results) -> str | None:
    """Cut at the month of a refit, and at the month after."""
    fit_dates = baseline.diagnostics["refits"]["fit_date"].to_numpy("datetime64[M]")
    refit = int(raw.months.searchsorted(fit_dates[len(fit_dates) // 2]))
    for month in range(refit, min(refit + 2, raw.n_months)):
        data = scrambled_after(raw, month, np.random.default_rng(month))
        results, last = replace(experiment, data=data).run(), month_end(raw.months)[month]
        if fault := _difference(baseline, results, tolerance=0, last=last):
            return f"after the data later than {raw.months[month]} was scrambled, {fault}"
    return None


def _misses_the_noise(experiment: Experiment, raw: Panel, baseline: Results) -> str | None:
    """Catches a leak from outside the panel, which scrambling cannot reach."""
    rows = baseline.forecasts.dropna(subset="realized")
    rows = rows.assign(noise=rows["realized"] - rows.get("truth", 0))
    if not baseline.simulated:  # real premiums are foreseeable, but never this well
        ranks = rows.groupby("date")[["forecast", "noise"]].rank(pct=True)
        correlation = ranks["forecast"].corr(ranks["noise"]) if ranks["forecast"].std() else 0
        if correlation > TOO_CORRELATED:
            return f"forecasts have a rank correlation of {correlation:.2f} with the returns"
        return None
    centred = rows["forecast"] - rows.groupby("date")["forecast"].transform("mean")
    bets = pd.concat(
        [rows.assign(portfolio="forecasts", weight=centred), baseline.weights.merge(rows)]
    )
    gains = (bets["weight"] * bets["noise"]).groupby([bets["portfolio"], bets["date"]]).sum()
    t = gains.groupby("portfolio").mean() / gains.groupby("portfolio").sem().clip(lower=1e-12)
    if t.abs().max() > TOO_GOOD:
        return f"{t.abs().idxmax()} move with next month's pure noise (t = {t.abs().max():.0f})"
    return None


def _ignores_names(experiment: Experiment, raw: Panel, baseline: Results) -> str | None:
    """Assets get other positions, so rows come in another order; each keeps its label."""
    new_position = np.random.default_rng(0).permutation(len(raw.asset_names))
    asset = new_position[raw.asset].astype(raw.asset.dtype)
    renamed = replace(raw, asset=asset, asset_names=raw.asset_names[new_position.argsort()])
    order = np.lexsort([asset, raw.month_of_row])
    data = renamed.with_rows(lambda rows: rows[order])
    return _difference(baseline, replace(experiment, data=data).run(), tolerance=_REORDERED)


def _difference(
    ours: Results, theirs: Results, tolerance: float, last: np.datetime64 | None = None
) -> str | None:
    """The first table and column that differ by more than `tolerance` times the column's size."""
    compared = {"forecasts": ["forecast", "se"], "weights": ["weight"], "returns": ["ret", "net"]}
    for name, columns in compared.items():
        frames = [getattr(results, name) for results in (ours, theirs)]
        frames = [frame if last is None else frame[frame["date"] <= last] for frame in frames]
        keys = [key for key in _KEYS if key in frames[0]]
        left, right = (frame.set_index(keys)[columns].astype(float) for frame in frames)
        gaps = left.fillna(0).sub(right.fillna(0), fill_value=0).abs()
        wrong = gaps > tolerance * left.abs().max().fillna(0)
        for column in columns:
            if wrong[column].any():
                date = wrong[column].idxmax()[0]
                return f"`{column}` of the {name} differs, first in {date:%Y-%m}"
    return None
