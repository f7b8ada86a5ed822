"""How close the forecasts came, month by month."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from premia.core.arrays import MONTH, Floats, percentile
from premia.core.record import Record
from premia.evaluation.performance import ratio


def by_month(forecasts: pd.DataFrame, *columns: str) -> Iterator[tuple[np.datetime64, Floats]]:
    """Each month's date, and its rows of the given columns as a columns x assets array."""
    dates = forecasts["date"].to_numpy()
    order = np.argsort(dates.view(np.int64), kind="stable")
    values = [forecasts[column].to_numpy(np.float64, na_value=np.nan) for column in columns]
    for rows in np.split(order, np.flatnonzero(np.diff(dates[order])) + 1):
        if len(rows):
            yield dates[rows[0]], np.array([column[rows] for column in values])


def rank_ic(forecast: Floats, realized: Floats) -> float:
    """Spearman's correlation; NaN where either side is constant."""
    first, second = percentile(forecast) - 0.5, percentile(realized) - 0.5
    return ratio(float(first @ second), np.sqrt((first @ first) * (second @ second)))


def scores(forecast: Floats, realized: Floats) -> dict[str, float]:
    """One cross-section's scores, over the assets whose return is known."""
    known = ~np.isnan(realized)
    forecast, realized = forecast[known], realized[known].astype(np.float64, copy=False)
    errors = realized - forecast
    return {
        "known": len(realized),
        "squared_error": float(errors @ errors),
        "squared_return": float(realized @ realized),
        **_slope_terms(forecast, realized),
        "rank_ic": rank_ic(forecast, realized),
    }


def _slope_terms(forecast: Floats, realized: Floats) -> dict[str, float]:
    """The sums whose ratio is the slope of returns on forecasts."""
    varies = len(forecast) and np.ptp(forecast)
    centred = forecast - forecast.mean() if varies else np.zeros(len(forecast))
    return {"forecast_spread": float(centred @ centred), "comovement": float(centred @ realized)}


def horizon_scores(forecasts: pd.DataFrame, horizon: int) -> pd.DataFrame:
    """The slope's terms for forecasts that each stand for `horizon` months, in rows like `scores`.

    A row sets one month's returns against every forecast that covers that month. Each return is
    then in one row, so the rows do not overlap as the forecasts' outcomes do (Hodrick, 1992).
    """
    codes, assets = pd.factorize(forecasts["asset"])
    standing: dict[np.datetime64, Floats] = {}  # month -> its forecast for each asset
    rows = {}
    months = by_month(forecasts.assign(code=codes), "forecast", "realized", "code")
    for date, (forecast, realized, code) in months:
        month, present = date.astype("datetime64[M]"), code.astype(int)
        standing = {made: old for made, old in standing.items() if month - made < horizon * MONTH}
        standing[month] = np.full(len(assets), np.nan)
        standing[month][present] = forecast
        totals: Counter[str] = Counter(known=int(np.isfinite(realized).sum()))
        for old in standing.values():
            both = np.isfinite(old[present] + realized)
            totals.update(_slope_terms(old[present][both], realized[both]))
        rows[date] = totals
    return pd.DataFrame(list(rows.values()), pd.DatetimeIndex(list(rows), name="date"))


def horizon_of(record: Record) -> int:
    """The months over which each forecast is a mean."""
    return int(record.config.get("horizon", 1))


def monthly_scores(forecasts: pd.DataFrame) -> pd.DataFrame:
    """`scores`, the number of assets and their mean standard error, indexed by forecast date."""
    rows = {
        date: {"assets": len(se), "se": se.mean(), **scores(forecast, realized)}
        for date, (forecast, se, realized) in by_month(forecasts, "forecast", "se", "realized")
    }
    return pd.DataFrame(list(rows.values()), pd.DatetimeIndex(list(rows), name="date"))


def oos_r2(scored: pd.DataFrame) -> float:
    """Against a forecast of zero, pooled over rows of `scores`."""
    return 1 - ratio(scored["squared_error"].sum(), scored["squared_return"].sum())


def mean_squared_error(scored: pd.DataFrame) -> float:
    """Pooled over rows of `scores`."""
    return ratio(scored["squared_error"].sum(), scored["known"].sum())
