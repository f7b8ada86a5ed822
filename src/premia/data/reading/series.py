"""Files with a row for each date: factor returns, the risk-free rate and macro series."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import polars as pl

from premia.core.arrays import Floats, Months
from premia.core.errors import DataError
from premia.data.options import SampleOptions, Units
from premia.data.reading.codes import blank_codes
from premia.data.reading.columns import EXCLUDED_SERIES, is_bookkeeping
from premia.data.reading.daily import last_whole_month, trading_days
from premia.data.reading.french import dated_blocks
from premia.data.reading.units import MONTH_DAYS
from premia.data.summary import Tally
from premia.data.tables.cells import holds_numbers, numbers
from premia.data.tables.dates import find_date, is_dated, read_days
from premia.data.tables.formats import Input, open_table
from premia.data.tables.table import InputTable, plain

SHARED = ("mkt", "rf")  # the same in every file, so one may fill another's gaps
_MARKET = ("mkt_rf", "mktrf", "mkt_excess", "rm_rf", "rmrf", "market", "r_mkt")
_FACTOR_NAMES = dict.fromkeys(_MARKET, "mkt") | dict.fromkeys(("umd", "wml"), "mom")
_FACTOR_NAMES |= dict.fromkeys(("risk_free", "riskfree", "rfree", "r_f"), "rf")
_WELCH_GOYAL = ("d12", "e12", "b/m", "ntis", "tbl", "lty", "aaa", "baa", "svar")
# Monthly rates that the dollar's have stayed under: ever, and since 1995 (month 300).
_HIGHEST_RATE, _HIGHEST_MODERN_RATE, _MODERN = 0.014, 0.008, 300


class Monthly:
    """Series by calendar month, gathered from several files. The first to give a name wins."""

    def __init__(self) -> None:
        self.series: dict[str, pd.Series] = {}  # known values, by months since 1970
        self.labels: dict[str, str] = {}

    def add(self, frame: pd.DataFrame, label: str) -> None:
        """Take the columns of one file."""
        for name, values in frame.items():
            if name in SHARED and name in self.series:
                self.series[str(name)] = self.series[str(name)].combine_first(values.dropna())
            elif name not in self.series and values.notna().any():
                self.series[str(name)], self.labels[str(name)] = values.dropna(), label

    def at(self, names: Sequence[str], months: Months) -> Floats:
        """Months x names; NaN where a series has no value."""
        columns = [self.series[name].reindex(months.view(np.int64)) for name in names]
        return np.array(columns, np.float64).reshape(len(names), len(months)).T.copy()

    def span(self, name: str) -> Months:
        """The first and the last month of a series."""
        return np.sort(self.series[name].index.to_numpy())[[0, -1]].astype("datetime64[M]")


def read_dated(table: InputTable, date: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
    """Columns of numbers, with the table's rows, indexed by day; NaT if blank or a footer."""
    if not names:
        raise DataError(f"{table.label} has no column of numbers beside its dates. Check the file.")
    cells = table.read([*date, *names], dict.fromkeys(names, pl.Float64))
    days = pd.DatetimeIndex(np.asarray(read_days(table, cells[list(date)])))
    values = np.array([numbers(table, cells[name], coded=True) for name in names], np.float64)
    values[np.isinf(values)] = np.nan
    empty = ~cells[date[0]].cast(pl.String).str.contains(r"\S").fill_null(False).to_numpy()
    if (orphans := empty & ~np.isnan(values).all(axis=0)).any():
        raise table.fault(date[0], int(orphans.argmax()), "no date. Fill it in or delete the row.")
    values[:, days.isna()] = np.nan
    return pd.DataFrame(values.T, days, list(names))


def _read_series(table: InputTable, names: Sequence[str] = ()) -> tuple[pd.DataFrame, int]:
    """Series by day, and the trading days from row to row. A long table becomes a wide one."""
    date = find_date(table) or table.names[:1]
    others = [name for name in table.names if name not in date and not is_bookkeeping(name)]
    names = names or [name for name in others if holds_numbers(table.head[name])]
    frame = read_dated(table, date, names)
    for name in names:
        values = frame[name].to_numpy(copy=True)
        blank_codes(values, name, table.ledger)
        frame[name] = values
    rows = np.flatnonzero(frame.notna().any(axis=1))
    if not len(rows):
        raise table.no_rows()
    frame, series = frame.iloc[rows], np.full(len(rows), "")
    keys = [n for n in others if n not in names and not is_dated(table.head[n])]
    value = names[0] if len(names) == 1 else table.find("ret", "return", "value")
    if keys and value and frame.index.has_duplicates:
        cells = table.read(keys)[rows].cast(pl.String).fill_null("")
        varying = [name for name in keys if cells[name].n_unique() > 1] or keys
        series = cells.select(pl.concat_str(varying, separator=" ")).to_series().to_numpy()
    step = trading_days(frame.index[series == series[0]])
    period, periods = ("day", frame.index)
    if step == MONTH_DAYS:
        period, periods = "month", _month_numbers(frame.index)
    if (repeated := pd.MultiIndex.from_arrays([periods, series]).duplicated()).any():
        problem = (
            f"{frame.index[repeated][0]:%Y-%m-%d} is a duplicate {period}. Give one row for each."
        )
        raise table.fault(date[0], int(rows[repeated][0]), problem)
    if (series != series[0]).any():
        frame = frame.assign(_series=series).pivot(columns="_series", values=value)
    return frame.sort_index(), step


def _month_numbers(days: pd.Index) -> pd.Index:
    return pd.Index(days.to_numpy("M8[M]").view(np.int64))


def read_factors(sample: SampleOptions, ledger: Tally, more: Sequence[Input] = ()) -> Monthly:
    """Decimal monthly factor returns under lower-case names; "mkt" and "rf" are the usual two."""
    factors = Monthly()
    for source in (*sample.factors, *more):
        table = next(iter(dated_blocks(source, sample).values()), None) or open_table(
            source, sample
        )
        frame, step = _read_series(table)
        frame.columns = pd.Index([_FACTOR_NAMES.get(plain(n), plain(n)) for n in frame.columns])
        frame = frame.loc[:, ~frame.columns.duplicated()]
        units = _factor_units(frame, step, sample, table.label)
        scale = pd.Series(100.0 if units == "percent" else 1.0, frame.columns)
        if "rf" in frame and sample.rf_units:
            per_year = 12 * MONTH_DAYS / step if "yearly" in sample.rf_units else 1
            scale["rf"] = per_year * (100 if "percent" in sample.rf_units else 1)
        months = _month_numbers(frame.index)
        monthly = (frame / scale).set_axis(months)
        if step < MONTH_DAYS:
            monthly = (1 + monthly).groupby(level=0).prod(min_count=1) - 1
            monthly = monthly.loc[: last_whole_month(frame.index[-1]).astype(int)]
        else:
            monthly = monthly.groupby(level=0).last()
        if "rf" in monthly and not sample.rf_units:
            _check_rate(monthly["rf"].dropna(), units, table.label)
        ledger.include(table.ledger, table.label)
        ledger.roles[f"{', '.join(frame.columns)} ({table.label})"] = f"factors, in {units}"
        factors.add(monthly, table.label)
    return factors


def _factor_units(frame: pd.DataFrame, step: int, sample: SampleOptions, label: str) -> Units:
    """A factor moves by some 2% a month, so the two units lie a hundredfold apart."""
    sizes = frame.drop(columns="rf", errors="ignore").abs().mean().dropna()
    limit = 0.2 * np.sqrt(step / MONTH_DAYS)
    looks: set[Units] = {"percent" if size > limit else "decimal" for size in sizes}
    if len(looks) > 1:
        raise DataError(
            f"{label} mixes scales: column {sizes.idxmax()!r} is typically {sizes.max():.3g} and "
            f"{sizes.idxmin()!r} {sizes.min():.3g}. Keep only factor returns, in one unit."
        )
    if sample.factor_units == "decimal" and looks == {"percent"}:
        raise DataError(f"{label} looks like percent. Set data.factor_units=percent.")
    if units := next(iter(looks), None) or sample.factor_units:
        return sample.factor_units if len(sample.factors) < 2 and sample.factor_units else units
    if sample.rf_units:
        return "percent" if "percent" in sample.rf_units else "decimal"
    raise DataError(f"The units of {label} are unclear. Set data.factor_units=percent or decimal.")


def _check_rate(rate: pd.Series, units: Units, label: str) -> None:
    """A rate that is too high is likely a yearly one; one too low, a decimal among percents."""
    high = rate > np.where(rate.index < _MODERN, _HIGHEST_RATE, _HIGHEST_MODERN_RATE)
    if high.any():
        month = rate.index.to_numpy("M8[M]")[np.argmax(rate * high)]
        raise DataError(
            f"{label}, column 'rf', is {rate[high].max():.2%} in {month}, which looks like a "
            "yearly rate or another unit. Say what it is: data.rf_units=yearly_percent or "
            "yearly_decimal; or percent or decimal if it is a month's return."
        )
    as_written = 100 * rate
    in_hundredths = np.allclose(as_written, as_written.round(2))  # as French writes 2009 to 2015
    if units == "percent" and as_written.abs().max() < _HIGHEST_RATE and not in_hundredths:
        raise DataError(
            f"{label} is in percent, but its column 'rf' is at most {as_written.max():g}, which "
            "looks like a decimal. Say what it is: data.rf_units=decimal or percent."
        )


def read_macro(sample: SampleOptions, ledger: Tally, more: Sequence[Input] = ()) -> Monthly:
    """Each series' last value of a month, under the month in which it is known."""
    macro = Monthly()
    for source in (*sample.macro, *more):
        table = open_table(source, sample)
        raw = [table.find("index", "price"), *map(table.find, _WELCH_GOYAL)]
        if all(raw):
            frame = _read_series(table, list(filter(None, raw)))[0]
            frame = _welch_goyal(frame.set_axis(["index", *_WELCH_GOYAL], axis=1))
        else:
            frame = _read_series(table)[0]
        ledger.include(table.ledger, table.label)
        unwanted = [name for name in frame.columns if plain(name) in map(plain, sample.exclude)]
        ledger.roles |= dict.fromkeys(unwanted, EXCLUDED_SERIES)
        if (frame := frame.drop(columns=unwanted)).empty:
            continue
        ledger.roles[f"{', '.join(frame.columns)} ({table.label})"] = "macro series"
        macro.add(frame.groupby(_month_numbers(frame.index) + sample.macro_lag).last(), table.label)
    return macro


def _welch_goyal(raw: pd.DataFrame) -> pd.DataFrame:
    """The eight predictors of Gu, Kelly and Xiu (2020), from Welch and Goyal's (2008) columns."""
    levels = raw[["index", "d12", "e12"]]
    log = levels.where(levels > 0).transform("log")
    series = {"dp": log["d12"] - log["index"], "ep": log["e12"] - log["index"], "b/m": raw["b/m"]}
    series |= {"ntis": raw["ntis"], "tbl": raw["tbl"], "tms": raw["lty"] - raw["tbl"]}
    return pd.DataFrame(series | {"dfy": raw["baa"] - raw["aaa"], "svar": raw["svar"]})
