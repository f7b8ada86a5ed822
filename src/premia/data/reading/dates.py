"""Reading a column of dates as calendar months."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa

from premia.core.arrays import MONTH, Months
from premia.data.reading.cells import decoded, labels
from premia.data.reading.table import Table

DATE_NAMES = (
    *("date", "eom", "yyyymm", "mthcaldt", "caldt", "dates", "yearmonth", "year_month"),
    *("month", "ym", "mdate", "period", "time", "observation_date"),
)
# Tried on text whose separators have become single spaces.
_NAMED = ("%d %b %Y", "%d%b%Y", "%b %d %Y", "%b %Y", "%b%Y", "%Y %b")
_FORMATS = (
    *("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%m %Y"),
    *(form.replace("%b", month) for form in _NAMED for month in ("%b", "%B")),
)


def months(table: Table, name: str, cells: pa.Array, date_format: str | None = None) -> Months:
    """The month of each cell, whichever of its days is given; NaT if the cell is empty."""
    cells = decoded(cells)
    if isinstance(cells.type, pa.BaseExtensionType):  # pandas periods
        frequency = json.loads(cells.type.__arrow_ext_serialize__())["freq"]
        ordinals = cells.storage.fill_null(pd.NaT.value).to_numpy()
        cells = pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp())
    if pa.types.is_temporal(cells.type):
        date_format = None
    # A panel has few distinct dates, so each is parsed once.
    column = labels(cells)
    text = pd.Series(column.categories.astype(str))

    def fault(position: int, problem: str) -> Exception:
        row = int(np.argmax(column.codes == position))
        return table.fault(name, row, f"{text[position]!r} {problem}")

    readings = [_as_told(text, date_format)] if date_format else _readings(text)
    readings.sort(key=lambda reading: np.isnat(reading).sum())
    best = readings[0]
    if np.isnat(best).any():
        raise fault(
            int(np.isnat(best).argmax()),
            "is not a date in the form of the others, or in a known one. Write dates as 2001-12-31 "
            "or 200112, or give their form, as in \"data.date_format='%d/%m/%y'\".",
        )
    for other in readings[1:]:
        if not np.isnat(other).any() and (other != best).any():
            raise fault(
                int((other != best).argmax()),
                "is ambiguous: the day or the month could come first. Write dates as 2001-12-31, "
                "or give data.path's form: \"data.date_format='%d/%m/%Y'\" or '%m/%d/%Y'.",
            )
    dates: Months = np.append(best, np.datetime64("NaT", "M"))[column.codes]
    return dates


def _readings(text: pd.Series) -> list[Months]:
    for old, new in (
        (r"[T ]\d\d?:\d\d.*$", ""),  # the time of day, and its zone
        (r"^(\d{4})(\d\d)(\d\d)?$", r"\1 \2 \3"),
        (r"^(\d{4})[mM](\d\d?)$", r"\1 \2"),  # as Stata shows months
        (r"[-/.,\s]+", " "),
    ):
        text = text.str.replace(old, new, regex=True)
    return [_parsed(text.str.strip(), form) for form in _FORMATS]


def _as_told(text: pd.Series, date_format: str) -> Months:
    parsed = _parsed(text, date_format)
    if "%y" in date_format:  # 63 is 1963: a return cannot lie in the future
        parsed[parsed > np.datetime64("today", "M")] -= 1200 * MONTH
    return parsed


def _parsed(text: pd.Series, form: str) -> Months:
    dates = pd.to_datetime(text, format=form, errors="coerce").dt.tz_localize(None)
    return dates.where(dates.dt.year.between(1700, 2200)).to_numpy().astype("datetime64[M]")
