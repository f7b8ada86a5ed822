"""Monthly summaries of what the run folder does not keep: characteristics, caps, covariances.

Each gives equal-length columns for one month, or None where it does not apply.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from premia.backtest.step import Step
from premia.core.arrays import Floats, Ints
from premia.core.described import described_columns, raw_name
from premia.core.panel import Panel
from premia.evaluation import covariance, drivers
from premia.evaluation.accuracy import scores
from premia.evaluation.groups import means, quantile, t_ratio, value_weights
from premia.evaluation.industries import industry_premiums

Columns = Mapping[str, ArrayLike]

DECILES = np.arange(1, 11)
SIZES = ("micro", "small", "large")


def forecast_deciles(step: Step) -> Columns | None:
    """Allena's Figures A and B."""
    forecast, returns, caps = step.forecast.mean, step.returns, value_weights(step.month)
    if returns is None or len(forecast) < 10 or not np.ptp(forecast):
        return None
    decile = quantile(forecast)
    columns = {"decile": DECILES, "forecast": means(decile, forecast), "ew": means(decile, returns)}
    return columns if caps is None else {**columns, "vw": means(decile, returns, weights=caps)}


def confident_characteristics(step: Step) -> Columns | None:
    """Allena's Tables VII and VIII: ten rows for each characteristic described."""
    month, forecast = step.month, step.forecast
    described = described_columns(month)
    if forecast.error is None or month.n_rows < 10 or not described:
        return None
    confidence = t_ratio(forecast.mean, forecast.se)
    if confidence.min() == confidence.max():
        return None
    names, seen = [month.names[column] for column in described], month.x[:, described].T.copy()
    decile, premium = quantile(confidence), quantile(forecast.mean)
    legs: dict[str, tuple[slice | Ints, Ints]] = {"all": (slice(None), decile)}
    for leg, members in (("long", premium == 9), ("short", premium == 0)):
        rows = np.flatnonzero(members & (members.sum() >= 10))
        legs[leg] = rows, quantile(confidence[rows])
    units = {"": seen}
    if all(raw_name(name) in month.columns for name in names):
        units["raw_"] = np.array([month.columns[raw_name(name)] for name in names])
    surest = np.flatnonzero(decile == 9)
    counts = np.array([np.bincount(quantile(values)[surest], minlength=10) for values in seen])
    return {
        "characteristic": np.repeat(names, 10),
        "decile": np.tile(DECILES, len(names)),
        **{
            prefix + leg: _decile_means(groups, values[:, rows]).ravel()
            for prefix, values in units.items()
            for leg, (rows, groups) in legs.items()
        },
        "most_confident": counts.ravel() / (len(surest) or np.nan),
    }


def _decile_means(decile: Ints, values: Floats) -> Floats:
    """Series x deciles, from series x assets; of the finite values only."""
    members, known = np.eye(10)[decile], np.isfinite(values)
    counts = known @ members
    averages: Floats = np.where(known, values, 0) @ members / np.where(counts > 0, counts, np.nan)
    return averages


def market(step: Step) -> Columns:
    """The mean of all earlier returns, and its squared errors as this month's forecast.

    Also the market's variance within the month, where the macro series have it (`svar`).
    """
    month, history = step.month, step.history
    total, count = history.monthly(_return_totals).sum(0) if history.n_months else (0, 0)
    mean = total / count if count else 0.0
    assert month.realized is not None
    errors = month.realized.astype(np.float64) - mean
    svar = {"svar": month.columns[raw_name("svar")][0]} if raw_name("svar") in month.columns else {}
    return {"historical_mean": mean, "historical_error": np.nansum(errors**2), **svar}


def _return_totals(month: Panel) -> Floats:
    assert month.realized is not None
    known = month.realized[~np.isnan(month.realized)]
    return np.array([known.sum(dtype=np.float64), len(known)])


def size_groups(step: Step) -> Columns | None:
    """Forecast accuracy and the extreme deciles' spread, within each size group."""
    group, returns = _size_group(step.month), step.returns
    if group is None or returns is None or step.month.realized is None:
        return None
    rows = []
    for number in range(len(SIZES)):
        members = np.flatnonzero(group == number)
        forecast = step.forecast.mean[members]
        spread = means(quantile(forecast), returns[members])
        rows.append(
            {
                "assets": len(members),
                "se": step.forecast.se[members].sum() / (len(members) or np.nan),
                "spread": spread[-1] - spread[0],
                **scores(forecast, step.month.realized[members]),
            }
        )
    return {"size": SIZES, **{key: [row[key] for row in rows] for key in rows[0]}}


def size_weights(step: Step) -> Columns | None:
    """Each portfolio's absolute weight in each size group."""
    group = _size_group(step.month)
    if group is None or not step.weights:
        return None
    held = abs(np.array(list(step.weights.values()))) @ (group == np.arange(3)[:, None]).T
    return {"portfolio": list(step.weights), **dict(zip(SIZES, held.T, strict=True))}


def _size_group(month: Panel) -> Ints | None:
    """Split at the 20th and 50th percentiles, of NYSE stocks if marked; -1 without a cap."""
    caps = month.market_cap
    if caps is None or np.isnan(caps).all():
        return None
    known = ~np.isnan(caps)
    on_nyse = known if month.nyse is None else known & month.nyse
    reference = np.sort(caps[on_nyse if on_nyse.any() else known])
    places = np.array([0.2, 0.5]) * len(reference) - 0.5
    small, large = np.interp(places, np.arange(len(reference)), reference)
    group: Ints = known.astype(int) - 1 + (caps >= small) + (caps >= large)
    return group


DIAGNOSTICS: dict[str, Callable[[Step], Columns | None]] = {
    "deciles": forecast_deciles,
    "characteristics": confident_characteristics,
    "market": market,
    "sizes": size_groups,
    "size_weights": size_weights,
    "industries": industry_premiums,
    "drivers": drivers.drivers,
    **covariance.DIAGNOSTICS,
}
