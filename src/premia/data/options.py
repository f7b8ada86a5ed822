"""The config keys that several sources share."""

import codecs
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from premia.core.component import File, Many, Settings
from premia.core.errors import ConfigError
from premia.core.source import Trust

Units = Literal["decimal", "percent"]
ReturnUnits = Literal["decimal", "percent", "log"]
RateUnits = Literal["decimal", "percent", "yearly_decimal", "yearly_percent"]


def _year_or_month(value: Any) -> str:
    parts = re.fullmatch(r"(\d{4})(?:-?(0[1-9]|1[0-2])(?:-?\d\d)?)?( 00:00:00)?", str(value))
    if not parts:
        raise ValueError("give a month or a year, such as 1987-01 or 1987")
    return "-".join(filter(None, parts.group(1, 2)))


_NoneIsEmpty = BeforeValidator(lambda values: () if values is None else values)
Month = Annotated[str, BeforeValidator(_year_or_month)]
Files = Annotated[Many[File], _NoneIsEmpty]
Name = Annotated[str, Field(coerce_numbers_to_str=True)]
_DATE_FORMAT = "^(%tm|%td|excel|([^%]|%[aAbBdfHIjmMpSz])*%[Yy]([^%]|%[aAbBdfHIjmMpSz])*)$"


class FileOptions(Settings):
    """What a file may not tell of itself. Each key serves those of a run's files that it fits."""

    encoding: str | None = None
    """Of text that is not Unicode, such as cp1250; null finds it."""
    sheet: Annotated[Many[Name], _NoneIsEmpty] = ()
    """The sheet to read, or one for each workbook; by default the first with a dated table."""
    date_format: str | None = Field(default=None, pattern=_DATE_FORMAT)
    """Such as '%d/%m/%Y', '%tm', '%td' or excel; needed only if the dates are ambiguous."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError as error:
            raise ValueError(str(error)) from error
        return encoding and codecs.lookup(encoding).name


class PredictorOptions(Settings):
    """Which columns, derived signals and macro series become predictors."""

    characteristics: Many[Name] | None = None
    """The columns or derived signals to use; null takes every characteristic."""
    exclude: Many[Name] = ()
    """Columns, derived signals or macro series to leave out."""


class SampleOptions(PredictorOptions, FileOptions, Trust):
    """The months to use, and the monthly series to join to them."""

    start: Month | None = None
    """The first month to use, such as 1963-07."""
    end: Month | None = None
    """The last month; nothing dated later is read."""
    factors: Files = ()
    """French's files, or your own with a row a month. RF is subtracted from total returns."""
    factor_units: Units | None = None
    """Of the factor files; null tells percent from decimal by size."""
    rf_units: RateUnits | None = None
    """Of the column RF, where they are not the factors' or its size is unusual."""
    macro: Files = ()
    """Files with a row a month: Welch and Goyal's, or your own series."""
    macro_lag: int = Field(default=0, ge=0)
    """Months until a macro value is published."""
    keep: Many[Name] = ()
    """Columns to carry unranked in `Panel.columns`, besides those that the components ask for."""

    def keeping(self, names: Sequence[str]) -> Self:
        """These settings, with the named columns kept too."""
        return self.model_copy(update={"keep": tuple(dict.fromkeys((*self.keep, *names)))})

    def dates(self) -> tuple[np.datetime64, np.datetime64]:
        """The first and the last month. A year as the end includes its December."""
        start, end = self.start or "0001", self.end or "9998"
        return np.datetime64(start, "M"), np.datetime64(end if "-" in end else f"{end}-12", "M")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        first, last = self.dates()
        if first > last:
            raise ValueError(f"start ({self.start}) is after end ({self.end})")
        return self


class Stocks(SampleOptions):
    """A sample of assets that may have industries."""

    industries: File | None = None
    """French's Siccodes48.txt (or the like), which turns SIC codes into his industries."""


class Columns(Settings):
    """The file's name for each role; by default, a usual one."""

    date: Name | None = None
    """The row's date."""
    asset: Name | None = None
    """What identifies an asset."""
    ret: Name | None = None
    """The return earned in the month that ends at the date."""
    next_ret: Name | None = None
    """The return earned in the month after: already the target."""
    market_cap: Name | None = None
    """Market capitalisation at the date."""
    exchange: Name | None = None
    """The exchange, for NYSE breakpoints."""
    industry: Name | None = None
    """The industry's name or code."""
    ivol: Name | None = None
    """Idiosyncratic volatility."""
    price: Name | None = None
    """The price at the date. Where there are no returns, they are its changes."""
    volume: Name | None = None
    """Shares traded in the row's day, week or month."""
    dollar_volume: Name | None = None
    """Mean daily dollars traded; in daily rows, the day's."""
    daily_volatility: Name | None = None
    """The standard deviation of daily returns, as a decimal."""
    spread: Name | None = None
    """The whole bid-ask spread, as a decimal of the price."""
    suspended: Name | None = None
    """1 where the asset cannot be traded at the date."""


class Layout(Stocks):
    """How to read a user's own table."""

    returns: Literal["total", "excess"] | None = None
    """What the returns are; null means total, and then needs `factors`."""
    units: ReturnUnits = "decimal"
    """Of the returns. A column named like log_ret is taken as logarithms in any case."""
    layout: Literal["long", "wide_returns", "wide_prices"] | None = None
    """A wide file has a column, or a row, for each asset; null finds the layout."""
    columns: Columns = Columns()
    """The file's name for each role; null looks for the usual names."""
    macro_columns: Many[Name] = ()
    """Columns of the panel itself that are macro series."""

    def is_total(self, has_factors: bool) -> bool:
        """Whether the risk-free rate has yet to be subtracted."""
        if self.returns != "excess" and not has_factors:
            raise ConfigError(
                "Total returns need the risk-free rate: give a file with a column RF as "
                "data.factors. If the returns are excess already, set data.returns=excess."
            )
        return self.returns != "excess"

    @model_validator(mode="after")
    def _fits_layout(self) -> Self:
        if self.layout == "wide_prices" and self.units != "decimal":
            raise ValueError("units are those of returns, not prices; leave units=decimal")
        if self.layout not in (None, "long") and (self.industries or self.macro_columns):
            raise ValueError("a wide table has no industries or macro_columns")
        return self
