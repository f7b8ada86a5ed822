"""Taking daily or weekly rows to months, with the measures that only days can give."""

from typing import Any

import numpy as np
import pandas as pd

from premia.core.arrays import MONTH, Floats, Ints
from premia.data.liveness import LONGEST_SUSPENSION
from premia.data.reading.rows import Rows
from premia.data.reading.units import MONTH_DAYS, price_role
from premia.data.threads import thread_map

WINDOW_DAYS = 126  # of dollar volume and daily volatility
_LEAST_DAYS = 10
_MODEL_MONTHS, _LEAST_MODEL_DAYS = 12, 60  # of the market model
_WEEK = np.timedelta64(7, "D")  # longer than a weekend with its holidays
_LARGEST_MOVE = 0.5  # of one stock's day within the market's, so that a bad print is not its move


def trading_days(days: Any) -> int:
    """The trading days from one of these dates to the next: 1, 5, 10, or a month's."""
    gaps = np.diff(np.unique(np.asarray(days, "M8[D]"))).astype(int)
    gap = np.median(gaps) if len(gaps) > 3 else 31
    return 1 if gap < 5 else 5 if gap < 10 else 10 if gap < 20 else MONTH_DAYS


def days_per_row(rows: Rows) -> int:
    """The trading days that a row stands for, judged on the asset with the most rows."""
    assets = rows["asset"].codes
    return trading_days(rows["day"][assets == np.bincount(assets).argmax()])


def last_whole_month(last_day: Any) -> np.datetime64:
    """The last month that data ending on this day cover to its end."""
    month: np.datetime64 = (np.datetime64(last_day, "D") + _WEEK).astype("M8[M]") - MONTH
    return month


def last_known(values: Any, first: Ints, last: Ints) -> Any:
    """The last value that is not missing in each span of positions; missing if there is none."""
    if pd.isna(values[last]).any():
        known = np.maximum.accumulate(np.where(pd.isna(values), -1, np.arange(len(values))))[last]
        last = np.where(known >= first, known, last)
    return values[last]


def to_months(rows: Rows, step: int) -> None:
    """Make rows that are sorted by asset and day into sorted monthly ones.

    Returns compound, and every other role takes its last known value of the month.
    """
    if step == MONTH_DAYS:
        return _from_monthly_volume(rows)
    calendar = rows["day"].categories.to_numpy("M8[D]")
    calendar = calendar[np.bincount(rows["day"].codes, minlength=len(calendar)) > 0]
    rows.keep(rows["date"] <= last_whole_month(calendar[-1]), "in the unfinished last month")
    assets = rows["asset"].codes
    new_asset = np.r_[True, assets[1:] != assets[:-1]]
    starts = np.flatnonzero(new_asset | np.r_[True, rows["date"][1:] != rows["date"][:-1]])
    days = _Days(starts, new_asset)
    if "ret" in rows:
        returns = rows["ret"]
    else:
        returns = np.r_[np.nan, rows[price_role(rows)][1:] / rows[price_role(rows)][:-1] - 1]
        returns[new_asset] = np.nan

    monthly = _trading_measures(rows, days, returns, step)
    monthly["suspended"] = _suspended(rows, days, calendar)
    if "ret" in rows:
        growth = np.multiply.reduceat(1 + np.nan_to_num(returns), starts)
        monthly["ret"] = np.where(days.in_month(~np.isnan(returns)), growth - 1, np.nan)
    others = (role for role in rows.columns if role not in (*monthly, "row"))
    monthly |= {role: last_known(rows[role], starts, days.stops - 1) for role in others}
    period = "daily" if step == 1 else "weekly"
    rows.ledger.counts[f"{period} rows taken to months"] = len(rows)
    rows.days, rows.columns = rows["row"], monthly | {"first": starts, "row": days.stops - 1}
    _bridge_suspensions(rows)
    return rows.sort()


class _Days:
    """Sums of daily values that end with each month of an asset."""

    def __init__(self, starts: Ints, new_asset: Any) -> None:
        self.starts, self.stops = starts, np.append(starts[1:], len(new_asset))
        numbers = np.arange(len(starts))
        self._first_month = np.maximum.accumulate(np.where(new_asset[starts], numbers, 0))

    def in_month(self, values: Any) -> Floats:
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    def over_rows(self, values: Any, length: int) -> Floats:
        starts = np.maximum(self.stops - length, self.starts[self._first_month])
        return _sums(values, starts, self.stops)

    def over_months(self, values: Any, length: int) -> Floats:
        stops = np.arange(len(self.starts)) + 1
        return _sums(self.in_month(values), np.maximum(stops - length, self._first_month), stops)


def _sums(values: Any, starts: Ints, stops: Ints) -> Floats:
    """Each span is summed apart: differences of a running sum would let later rows round it."""
    bounds = np.column_stack([starts, stops]).ravel()[:-1]  # the last span runs to the end
    return np.add.reduceat(values.astype(np.float64, copy=False), bounds)[::2]


def _trading_measures(rows: Rows, days: _Days, returns: Floats, step: int) -> dict[str, Floats]:
    """Each measure that the rows allow, unless the file has it."""
    length, least = WINDOW_DAYS // step, max(_LEAST_DAYS // step, 3)
    known = ~np.isnan(returns)
    r = np.where(known, returns, 0)
    dollars = rows.columns.get("dollar_volume")
    if dollars is None and "volume" in rows and "price" in rows:
        dollars = np.abs(rows["price"]) * rows["volume"] / step

    def volatility() -> dict[str, Floats]:
        n, total, squares = (days.over_rows(terms, length) for terms in (known, r, r * r))
        n[n < least] = np.nan
        return {"daily_volatility": np.sqrt(np.maximum(squares - total**2 / n, 0) / (n - 1) / step)}

    def liquidity() -> dict[str, Floats]:
        if dollars is None:
            return {}
        n, total = (days.over_rows(terms, length) for terms in (dollars >= 0, np.fmax(dollars, 0)))
        traded = known & (dollars > 0)
        impact = np.divide(np.abs(r), dollars, out=np.zeros(len(r)), where=traded)  # Amihud (2002)
        with np.errstate(invalid="ignore"):
            illiquidity = days.in_month(impact) / days.in_month(traded)
            return {"dollar_volume": total / n} | (
                {"illiquidity": illiquidity} if step == 1 else {}
            )

    def market_model() -> dict[str, Floats]:
        if step > 1:
            return {}
        m = _market(rows, r, known)
        terms = (lambda: known, lambda: m, lambda: r, lambda: m * m, lambda: r * m, lambda: r * r)
        n, sm, sr, mm, rm, rr = (days.over_months(term(), _MODEL_MONTHS) for term in terms)
        n[n < _LEAST_MODEL_DAYS] = np.nan
        variation, covariation = mm - sm * sm / n, rm - sr * sm / n
        beta = covariation / np.where(variation > 1e-12, variation, np.nan)
        residual = np.maximum(rr - sr * sr / n - beta * covariation, 0) / (n - 2)
        return {
            "daily_beta": beta,
            "daily_ivol": np.sqrt(MONTH_DAYS * residual),  # Allena, eq. 28; in a month's units
            "daily_maxret": np.fmax.reduceat(returns, days.starts),
        }

    parts = thread_map(lambda measure: measure(), (market_model, liquidity, volatility))
    found = {role: values for part in parts for role, values in part.items()}
    return {role: v for role, v in found.items() if role not in rows or role == "dollar_volume"}


def _market(rows: Rows, returns: Floats, known: Any) -> Floats:
    """The mean return of each row's day, weighted by the market caps of the day before if any."""
    weights, day = known.astype(np.float64), rows["day"].codes.astype(np.intp)
    if "market_cap" in rows:
        same = rows["asset"].codes[1:] == rows["asset"].codes[:-1]
        weights *= np.r_[0, np.fmax(rows["market_cap"][:-1], 0) * same]
    total = np.bincount(day, weights * returns.clip(-_LARGEST_MOVE, _LARGEST_MOVE))
    market: Floats = (total / np.maximum(np.bincount(day, weights), 1e-300))[day]
    market *= known
    return market


def _suspended(rows: Rows, days: _Days, calendar: Any) -> Floats:
    """1 where a stock did not trade in the last week in which the market did, or is marked so."""
    traded = rows["day"].codes + 1
    for role in {"volume", "dollar_volume"} & rows.columns.keys():
        traded = traded * (rows[role] != 0)
    dates = np.r_[np.datetime64("0001-01-01"), rows["day"].categories.to_numpy("M8[D]")]
    latest = dates[np.maximum.reduceat(traded, days.starts)]
    close = calendar[calendar.searchsorted(rows["date"][days.starts] + MONTH) - 1]
    marked = rows["suspended"][days.stops - 1] > 0 if "suspended" in rows else False
    suspended: Floats = ((close - latest >= _WEEK) | marked).astype(np.float64)
    return suspended


def _bridge_suspensions(rows: Rows) -> None:
    """Repeat a stock's last row through the months without any, so that a holder bears the jump."""
    same = rows["asset"].codes[1:] == rows["asset"].codes[:-1]
    gaps = np.append(np.diff(rows["date"]).astype(int) * same - 1, 0)
    counts = 1 + np.where((gaps > 0) & (gaps <= LONGEST_SUSPENSION), gaps, 0)
    later = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    rows.select(np.repeat(np.arange(len(rows)), counts))
    rows["date"] += later * MONTH
    rows["suspended"][later > 0] = 1
    for role, value in (("ret", 0), ("daily_maxret", np.nan), ("illiquidity", np.nan)):
        if role in rows:
            rows[role][later > 0] = value
    rows.ledger.count("asset-months that end suspended", rows["suspended"] > 0)


def _from_monthly_volume(rows: Rows) -> None:
    """A month's shares traded give its mean daily dollars; a month with none was a suspension."""
    if "volume" in rows and "price" in rows and "dollar_volume" not in rows:
        rows["dollar_volume"] = np.abs(rows["price"]) * rows["volume"] / MONTH_DAYS
    if "volume" in rows and "suspended" not in rows and (rows["volume"] > 0).any():
        rows["suspended"] = (rows["volume"] == 0).astype(np.float64)
