"""Files with one row a month: factor returns, the risk-free rate and macro series."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from premia.core.arrays import Floats, Ints, Months
from premia.core.errors import DataError
from premia.data.options import Units
from premia.data.reading.cells import holds_numbers, numbers
from premia.data.reading.columns import is_bookkeeping
from premia.data.reading.dates import DATE_NAMES, months
from premia.data.reading.formats import Input, open_table
from premia.data.reading.french import monthly_blocks
from premia.data.reading.table import Table, plain
from premia.data.summary import Ledger

SHARED = ("mkt", "rf")  # the same in every file, so one may fill another's gaps
_FACTOR_NAMES = dict.fromkeys(("mkt_rf", "mktrf", "mkt_excess", "rm_rf", "rmrf", "market"), "mkt")
_FACTOR_NAMES |= {"umd": "mom", "wml": "mom", "risk_free": "rf", "rfree": "rf", "r_f": "rf"}
_WELCH_GOYAL = ("index", "d12", "e12", "b/m", "ntis", "tbl", "lty", "aaa", "baa", "svar")


class Monthly:
    """Series by calendar month, gathered from several files. The first to give a name wins."""

    def __init__(self) -> None:
        self.series: dict[str, pd.Series] = {}  # known values, by months since 1970
        self.labels: dict[str, str] = {}

    def add(self, frame: pd.DataFrame, label: str) -> None:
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


def read_monthly(
    table: Table,
    names: Sequence[str] | None = None,
    date_format: str | None = None,
    date: str | None = None,
) -> tuple[pd.DataFrame, Ints]:
    """Columns of numbers by months since 1970, and where each month is in the table.

    By default: the date has a usual name or comes first, and all numbers but bookkeeping are read.
    """
    date = date or table.find(*DATE_NAMES) or table.names[0]
    if names is None:
        names = [n for n in table.names if holds_numbers(table.head[n]) and not is_bookkeeping(n)]
    cells = table.read([date, *names])
    dates = months(table, date, cells.pop(date), date_format)
    if not cells:
        raise DataError(f"{table.label} has no column of numbers beside {date!r}. Check the file.")
    columns = {name: numbers(table, name, column) for name, column in cells.items()}
    frame = pd.DataFrame(columns, pd.Index(dates.view(np.int64), name=date), dtype=np.float64)
    frame, dated = frame.where(np.isfinite(frame)), ~np.isnat(dates)
    if (orphans := ~dated & frame.notna().any(axis=1).to_numpy()).any():
        raise table.fault(date, int(orphans.argmax()), "no date. Fill it in or delete the row.")
    if (repeated := dated & frame.index.duplicated()).any():
        raise table.fault(
            date,
            int(repeated.argmax()),
            f"{dates[repeated][0]} is a duplicate month. Give monthly data, with one row a month: "
            "compound daily returns, and keep each month's last price or value.",
        )
    return frame[dated], np.flatnonzero(dated)


def read_factors(sources: Sequence[Input], units: Units | None, ledger: Ledger) -> Monthly:
    """Decimal factor returns under lower-case names, with "mkt" and "rf" for the usual two."""
    factors = Monthly()
    for source in sources:
        table = next(iter(monthly_blocks(source).values()), None) or open_table(source)
        frame, _ = read_monthly(table)
        frame = frame.mask(frame.round(2).isin([-99.99, -999]))
        frame.columns = pd.Index([_FACTOR_NAMES.get(plain(n), plain(n)) for n in frame.columns])
        found = _factor_units(frame, units, table.label)
        frame /= 100 if found == "percent" else 1
        if "rf" in frame and frame["rf"].mean() > 0.02:
            raise DataError(
                f"{table.label}, column 'rf', averages {frame['rf'].mean():.1%} a month, which "
                "looks like a yearly rate. Give the return of one month."
            )
        ledger.roles[f"{', '.join(frame.columns)} ({table.label})"] = f"factors, in {found}"
        factors.add(frame, table.label)
    return factors


def _factor_units(frame: pd.DataFrame, stated: Units | None, label: str) -> Units:
    """A factor moves by some 2% a month, so the two units lie a hundredfold apart."""
    sizes = frame.drop(columns="rf", errors="ignore").abs().mean().dropna()
    looks: set[Units] = {"percent" if size > 0.2 else "decimal" for size in sizes}
    if len(looks) > 1:
        raise DataError(
            f"{label} mixes scales: column {sizes.idxmax()!r} is typically {sizes.max():.3g} and "
            f"{sizes.idxmin()!r} {sizes.min():.3g}. Keep only factor returns, in one unit."
        )
    if stated == "decimal" and looks == {"percent"}:
        raise DataError(f"{label} looks like percent. Set data.factor_units=percent.")
    if units := stated or next(iter(looks), None):
        return units
    raise DataError(f"The units of {label} are unclear. Set data.factor_units=percent or decimal.")


def read_macro(sources: Sequence[Input], lag: int, ledger: Ledger) -> Monthly:
    """Each series under the month in which it is known."""
    macro = Monthly()
    for source in sources:
        table = open_table(source)
        raw = [name for name in map(table.find, _WELCH_GOYAL) if name]
        if len(raw) == len(_WELCH_GOYAL):
            frame = _welch_goyal(read_monthly(table, raw)[0].set_axis(list(_WELCH_GOYAL), axis=1))
        else:
            frame, _ = read_monthly(table)
        ledger.roles[f"{', '.join(frame.columns)} ({table.label})"] = "macro series"
        macro.add(frame.set_axis(frame.index + lag), table.label)
    return macro


def _welch_goyal(raw: pd.DataFrame) -> pd.DataFrame:
    """The eight predictors of Gu, Kelly and Xiu (2020), from Welch and Goyal's (2008) columns."""
    levels = raw[["index", "d12", "e12"]]
    log = levels.where(levels > 0).transform("log")
    series = {"dp": log["d12"] - log["index"], "ep": log["e12"] - log["index"], "b/m": raw["b/m"]}
    series |= {"ntis": raw["ntis"], "tbl": raw["tbl"], "tms": raw["lty"] - raw["tbl"]}
    return pd.DataFrame(series | {"dfy": raw["baa"] - raw["aaa"], "svar": raw["svar"]})
