"""Finding a table's dates, and reading them as days."""

import re

import numpy as np
import pandas as pd
import polars as pl

from premia.core.errors import DataError
from premia.data.tables.cells import as_text, distinct, is_text
from premia.data.tables.table import InputTable, listing

DATE_NAMES = (
    *("date", "eom", "mthcaldt", "dlycaldt", "caldt", "dates", "datetime", "trade_date", "yyyymm"),
    *("yearmonth", "year_month", "month", "ym", "mdate", "period", "time", "observation_date"),
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_LIKE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}([t ].*)?|(18|19|20)\d\d[01]\d([0-3]\d)?(\.0)?"
    rf"|\d{{4}}[-/:mq]\d\d?|\d\d?[-/]\d{{4}}|[-\d ]*{_MONTH}[-., ]*\d[\d, ]+|\d{{4}}[- ]{_MONTH}",
    re.IGNORECASE,
)
# Tried on text whose separators have become single spaces.
_NAMED = ("%d %b %Y", "%d%b%Y", "%b %d %Y", "%b %Y", "%b%Y", "%Y %b", "%d %b %y", "%b %y")
_FORMATS = (
    *("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%m %Y", "%d %m %y", "%m %d %y"),
    *(form.replace("%b", month) for form in _NAMED for month in ("%b", "%B")),
)
# Dates as counts: their origin and unit, and the counts that are taken so without being told.
_COUNTS = {
    "%tm": (np.datetime64("1960-01"), range(-480, 1200)),  # Stata's months
    "%td": (np.datetime64("1960-01-01"), range(2300, 40_000)),  # Stata's and SAS's days
    "excel": (np.datetime64("1899-12-30"), range(9000, 80_000)),
}
_FOOTER_ROWS = 10


def is_dated(cells: pl.Series) -> bool:
    """Whether most of these cells look like dates."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    if not (is_text(cells) or cells.dtype.is_numeric()):
        return False
    text = list(filter(None, (str(cell).strip() for cell in cells.drop_nulls().head(50))))
    return 2 * sum(bool(DATE_LIKE.fullmatch(cell)) for cell in text) > len(text)


def find_date(table: InputTable) -> list[str]:
    """The column of dates, by its name or its cells; or the columns of year, month and day."""
    named = table.find_all(*DATE_NAMES)
    dated = [name for name in named if is_dated(table.head[name])]
    parts = [table.find("year", "yr", "yyyy"), table.find("month", "mon", "mm"), table.find("day")]
    if not dated and all(parts[:2]):
        return list(filter(None, parts))
    if not named:
        first = table.names[:1] if is_dated(table.head.to_series()) else []
        dated = first or [name for name in table.names if is_dated(table.head[name])]
    if len(dated) > 1:
        months = [np.array(read_days(table, table.head[[name]]), "M8[M]") for name in dated]
        if any((abs(other - months[0]).astype(int) > 0).mean() > 0.5 for other in months):
            raise DataError(
                f"{table.label} has dates of different months in {listing(dated)}. Name the one "
                "at whose end the row is known with data.columns.date, or drop the others."
            )
    return (dated or named)[:1]


def read_days(table: InputTable, parts: pl.DataFrame) -> pd.Categorical:
    """The day of each row, among sorted categories; missing if it is empty, or in a footer."""
    cells = parts.to_series()
    if parts.width > 1:
        whole = pl.all().cast(pl.String).str.replace(r"\.0$", "").replace("", None)
        cells = parts.select(pl.concat_str(whole, separator="-")).to_series()
    values, positions = distinct(cells)
    text = as_text(values if values.dtype != pl.Datetime else values.dt.to_string("iso"))

    def fault(wrong: "pd.Series[bool]", problem: str) -> Exception:
        row = int(wrong.to_numpy(bool)[positions].argmax())
        return table.fault(cells.name, row, f"{text[positions[row]]!r} {problem}")

    # Totals and remarks below the table have words where a date should be.
    above = np.bincount(positions[: max(len(cells) - _FOOTER_ROWS, 1)], minlength=len(text))
    words = ~text.str.fullmatch(rf"{DATE_LIKE.pattern}|[-\d.]+", case=False).fillna(True)
    readings = _readings(text, table.date_format)
    best, *others = sorted(readings, key=lambda days: (days.isna().sum(), -_months(days)))
    footer = words & best.isna() & (above == 0)
    if (wrong := best.isna() & text.notna() & ~footer).any():
        raise fault(
            wrong,
            "is not a date in the form of the others, or in a known one. Write dates as 2001-12-31 "
            "or 200112, or give their form, as in \"data.date_format='%d/%m/%y'\".",
        )
    for other in others:
        differs = best.notna() & (other != best)
        if other.count() == best.count() and _months(other) == _months(best) and differs.any():
            raise fault(
                differs,
                'is ambiguous. Write dates as 2001-12-31, or give their form: "data.date_format='
                "'%d/%m/%Y'\" or '%m/%d/%Y'; for counts of days, excel or '%td' (Stata, SAS).",
            )
    return pd.Categorical(_local_midnight(table, text, best)).take(positions)


def _months(days: pd.Series) -> int:
    """Of two readings, the one that fills more months is meant: 2/1/2010 follows 1/1/2010."""
    return int((12 * days.dt.year + days.dt.month).nunique())


def _readings(text: "pd.Series[str]", date_format: str | None) -> list[pd.Series]:
    """The days under each form that may be meant. One setting serves several files."""
    if date_format and (told := _parsed(text, date_format)).count() > text.count() / 2:
        return [told]
    counts = pd.to_numeric(text, errors="coerce").dropna()
    if len(counts) and counts.min() not in (0, 1):  # which would be a mere numbering
        low, high = counts.min(), counts.max()
        if forms := [
            f for f, (_, usual) in _COUNTS.items() if usual.start < low < high < usual.stop
        ]:
            return [_parsed(text, form) for form in forms]
    for old, new in (
        (r"[T ]\d\d?:\d\d.*$", ""),  # the time of day, and its zone
        (r"^(\d{4})(\d\d)(\d\d)?$", r"\1 \2 \3"),
        (r"^(\d{4})[mM](\d\d?)$", r"\1 \2"),  # as Stata shows months
        *((rf"^(\d{{4}})[- ]?[qQ]{n}$", rf"\1 {3 * n}") for n in range(1, 5)),  # a quarter's end
        (r"[-/.,:\s]+", " "),
    ):
        text = text.str.replace(old, new, regex=True).str.strip()
    first = text.dropna().head(_FOOTER_ROWS + 1)
    forms = [form for form in _FORMATS if _parsed(first, form).count()]
    return [_parsed(text, form) for form in forms or _FORMATS[:1]]


def _parsed(text: "pd.Series[str]", form: str) -> pd.Series:
    today = pd.Timestamp.today()
    if form in _COUNTS:
        origin = _COUNTS[form][0]
        counts = np.floor(pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan))
        counts[np.abs(counts) > _COUNTS["excel"][1].stop] = np.nan
        steps = counts.astype(f"m8[{np.datetime_data(origin.dtype)[0]}]")
        days = pd.Series((origin + steps).astype("M8[s]"))
        return days.where(days < today)
    days = pd.to_datetime(text, format=form, errors="coerce", utc="%z" in form)
    days = days.dt.tz_localize(None).dt.normalize()
    if "%y" in form:  # 63 is 1963: a return cannot lie in the future
        days = days.mask(days > today + pd.DateOffset(years=1), days - pd.DateOffset(years=100))
    return days.where(days.dt.year.between(1700, 2200))


def _local_midnight(table: InputTable, text: "pd.Series[str]", days: pd.Series) -> pd.Series:
    """Midnight east of Greenwich, written in UTC, falls on the eve of the day that was meant."""
    evening = r"[T ](?:1\d|2[0-3]):(?:00|15|30)(?::00(?:\.0+)?)? ?(?:Z|UTC|\+00(?::?00)?)$"
    eve = text.str.contains(evening).to_numpy(bool, na_value=False)
    written, meant = days[eve].dt, (days[eve] + pd.Timedelta(days=1)).dt
    on_sundays = (written.day_of_week == 6).any() and (meant.day_of_week < 5).all()
    if not eve.any() or not (on_sundays or meant.is_month_start.all()):
        return days
    table.ledger.notes.append(
        f"In {table.label}, times such as {text[eve].min()} are read as the next day's midnight."
    )
    return days.mask(eve, days + pd.Timedelta(days=1))
