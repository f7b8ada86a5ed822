"""The config keys that several sources share."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from premia.core.component import File, Many, Settings
from premia.core.errors import ConfigError

Units = Literal["decimal", "percent"]


def _year_or_month(value: Any) -> str:
    parts = re.fullmatch(r"(\d{4})(?:-?(0[1-9]|1[0-2])(?:-?\d\d)?)?( 00:00:00)?", str(value))
    if not parts:
        raise ValueError("give a month or a year, such as 1987-01 or 1987")
    return "-".join(filter(None, parts.group(1, 2)))


Month = Annotated[str, BeforeValidator(_year_or_month)]
Files = Annotated[Many[File], BeforeValidator(lambda paths: () if paths is None else paths)]
Name = Annotated[str, Field(coerce_numbers_to_str=True)]


class Sample(Settings):
    """The months to use, and the monthly series to join to them."""

    start: Month | None = None
    """The first month to use, such as 1963-07."""
    end: Month | None = None
    """The last month; nothing dated later is read."""
    factors: Files = ()
    """French's files, or your own with a row a month. RF is subtracted from total returns."""
    factor_units: Units | None = None
    """Of the factor files; null tells percent from decimal by size."""
    macro: Files = ()
    """Files with a row a month: Welch and Goyal's, or your own series."""
    macro_lag: int = Field(default=0, ge=0)
    """Months until a macro value is published."""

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


class Selection(Settings):
    """Which of a file's columns become predictors."""

    characteristics: Many[Name] | None = None
    """The columns to use; null takes every characteristic."""
    exclude: Many[Name] = ()
    """Columns to leave out."""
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
    """The price at the date."""


class Layout(Sample, Selection):
    """How to read a user's own table."""

    returns: Literal["total", "excess"] | None = None
    """What the returns are; null means total, and then needs `factors`."""
    units: Units = "decimal"
    """Of the returns."""
    layout: Literal["long", "wide_returns", "wide_prices"] = "long"
    """A wide file has a row a month and a column an asset."""
    columns: Columns = Columns()
    """The file's name for each role; null looks for the usual names."""
    date_format: str | None = Field(default=None, pattern="%[Yy]")
    """Such as '%d/%m/%Y'; needed only if the dates are ambiguous."""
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
        if self.layout == "wide_prices" and self.units == "percent":
            raise ValueError("prices are not in percent; leave units=decimal")
        if self.layout != "long" and (
            self.characteristics or self.industries or self.macro_columns
        ):
            raise ValueError("a wide table has no characteristics, industries or macro_columns")
        return self
