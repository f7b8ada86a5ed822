"""CRSP's returns: alone, or joined to the characteristics of GKX or Open Source Asset Pricing."""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from premia.core.arrays import MONTH, Floats
from premia.core.component import File, Many, register
from premia.core.panel import Panel
from premia.core.source import Source
from premia.data.options import Stocks
from premia.data.summary import noted

if TYPE_CHECKING:
    from premia.data.reading.rows import Rows
    from premia.data.tables.table import InputTable


class _FromCrsp(Stocks, Source):
    """CRSP's returns are total and decimal, so the factor files must hold RF."""

    path: File
    """CRSP's monthly or daily stock file, legacy or CIZ."""
    factors: Many[File] = Field(min_length=1)
    """French's files; one must hold RF."""
    common_stock: bool = True
    """Keep only ordinary US shares (share codes 10 and 11)."""
    exchanges: Many[Literal["nyse", "amex", "nasdaq"]] | None = ("nyse", "amex", "nasdaq")
    """The exchanges to keep; null keeps all."""
    missing_delisting_return: float | None = Field(default=-0.3, ge=-1, le=0)
    """For a delisting for poor performance that has no return; null assumes none."""


@register("crsp")
class Crsp(_FromCrsp):
    """The monthly stock file. Its predictors are price signals, size and industries."""

    def load(self, seed: int) -> Panel:
        """The raw panel; `seed` plays no part."""
        from premia.data.reading import assemble, columns, crsp
        from premia.data.tables.formats import open_table

        rows = crsp.read_crsp(open_table(self.path, self), self.missing_delisting_return, self.keep)
        assemble.within_dates(rows, self)
        # Taken before the screens: a stock that fails one next month keeps that month's return.
        rows["next_ret"] = rows.take("ret", rows.locate(rows, later=1))
        passing = {"delisted or without a price": rows["listed"]}
        passing |= crsp.screens(rows, self.common_stock, self.exchanges)
        rows.columns |= passing
        for reason in passing:
            rows.keep(rows[reason], reason)
        panel = assemble.assemble(rows, self, total=True)
        columns.require_derived(rows.table, self)
        return assemble.with_industries(panel, rows, self.industries)


class _JoinedToCrsp(_FromCrsp):
    """A file of characteristics without returns."""

    months_ahead: ClassVar[int]  # of the file's date, over the month in which its row is known
    date: ClassVar[str]  # the column of dates
    remedy: ClassVar[str]  # for a file that lacks its keys
    reserved: ClassVar[tuple[str, ...]] = ()

    path: File
    """The file of characteristics: datashare.csv, or signed_predictors_dl_wide.csv."""
    crsp: File
    """CRSP's monthly or daily stock file, legacy or CIZ."""

    def roles(self, table: "InputTable") -> dict[str, str | None]:
        """The column of each role but the date and the asset."""
        return {}

    def from_crsp(self, rows: "Rows") -> dict[str, Floats]:
        """The characteristics that the file's authors leave to be added from CRSP."""
        return {}

    def load(self, seed: int) -> Panel:
        """The raw panel; `seed` plays no part."""
        from premia.data.reading import assemble, characteristics, crsp, rows
        from premia.data.tables.formats import open_table

        table = open_table(self.path, self)
        date, asset = (table.require(name, remedy=self.remedy) for name in (self.date, "permno"))
        names = {"asset": asset} | self.roles(table) | rows.kept_roles(table, self.keep)
        signals = rows.read_rows(table, [date], names)
        signals.sort()
        signals["date"] = signals["date"] - MONTH * self.months_ahead
        assemble.within_dates(signals, self)
        returns = crsp.read_crsp(open_table(self.crsp, self), self.missing_delisting_return)
        returns["ret"][returns["date"] > self.dates()[1]] = float("nan")
        crsp.join(signals, returns, crsp.screens(returns, self.common_stock, self.exchanges))
        signals.ledger.include(returns.ledger, returns.table.label)
        del returns  # makes room for the characteristics
        panel = assemble.assemble(signals, self, total=True)
        return characteristics.add(panel, signals, self, self.reserved, self.from_crsp(signals))


@register("gkx")
class Gkx(_JoinedToCrsp):
    """Gu, Kelly and Xiu's `datashare.csv`, whose row dated t is known at the end of t - 1."""

    months_ahead: ClassVar[int] = 1
    date: ClassVar[str] = "date"
    remedy: ClassVar[str] = "Give Gu, Kelly and Xiu's datashare.csv as data.path."
    # Some releases carry CRSP's values of month t, which are not lagged like the rest.
    reserved: ClassVar[tuple[str, ...]] = ("prc", "shrout", "mve0")

    common_stock: bool = False
    """Keep only ordinary US shares (share codes 10 and 11); the papers keep every code."""

    def load(self, seed: int) -> Panel:
        """The raw panel, with a note if the macro series are absent."""
        lacking = (
            "The papers' eight macro predictors are absent: give Welch and Goyal's data.macro."
        )
        return noted(super().load(seed), notes=[] if self.macro else [lacking])

    def roles(self, table: "InputTable") -> dict[str, str | None]:
        """The industry and the idiosyncratic volatility."""
        return {"industry": table.find("sic2"), "ivol": table.find("idiovol")}


@register("osap")
class Osap(_JoinedToCrsp):
    """Chen and Zimmermann's wide file of signed predictors, each known at the end of `yyyymm`."""

    months_ahead: ClassVar[int] = 0
    date: ClassVar[str] = "yyyymm"
    remedy: ClassVar[str] = "Give Open Source Asset Pricing's wide file of predictors as data.path."

    def from_crsp(self, rows: "Rows") -> dict[str, Floats]:
        """Signed like the others: a high value stands for a high expected return."""
        levels = {"Price": rows.columns.get("price"), "Size": rows.columns.get("market_cap")}
        logs = {
            name: np.log(np.abs(np.where(level == 0, np.nan, level)))
            for name, level in levels.items()
            if level is not None
        }
        return {name: -values for name, values in (logs | {"STreversal": rows["ret"]}).items()}
