"""CRSP's returns: alone, or joined to the characteristics of GKX or Open Source Asset Pricing."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from premia.core.arrays import MONTH
from premia.core.component import File, Many, register
from premia.core.panel import Panel
from premia.core.source import Source
from premia.data.options import Sample, Selection
from premia.data.summary import noted

if TYPE_CHECKING:
    from premia.data.reading.table import Table


class _FromCrsp(Sample, Source):
    """CRSP's returns are total and decimal, so the factor files must hold RF."""

    path: File
    """CRSP's monthly stock file, legacy or CIZ."""
    factors: Many[File] = Field(min_length=1)
    """French's files; one must hold RF."""
    common_stock: bool = True
    """Keep only ordinary US shares (share codes 10 and 11)."""
    exchanges: Many[Literal["nyse", "amex", "nasdaq"]] | None = ("nyse", "amex", "nasdaq")
    """The exchanges to keep; null keeps all."""
    missing_delisting_return: float | None = Field(default=-0.3, ge=-1, le=0)
    """For a delisting for poor performance that has no dlret; null assumes none."""


@register("crsp")
class Crsp(_FromCrsp):
    """The monthly stock file. Its predictors are price signals, size and industries."""

    industries: File | None = None
    """French's Siccodes48.txt (or the like), which turns SIC codes into his industries."""

    def load(self, seed: int) -> Panel:
        from premia.data.reading import assemble, crsp, formats

        rows = crsp.read_crsp(formats.open_table(self.path), self.missing_delisting_return)
        assemble.within_dates(rows, self)
        # Taken before the screens: a stock that fails one next month keeps that month's return.
        rows["next_ret"] = rows.take("ret", rows.locate(rows, later=1))
        passing = {"delisted or without a price": rows["listed"]}
        passing |= crsp.screens(rows, self.common_stock, self.exchanges)
        rows.columns |= passing
        for reason in passing:
            rows.keep(rows[reason], reason)
        panel = assemble.assemble(rows, self, total=True)
        return assemble.with_industries(panel, rows, self.industries)


class _JoinedToCrsp(_FromCrsp, Selection):
    """A file of characteristics without returns."""

    months_ahead: ClassVar[int]  # of the file's date, over the month in which its row is known
    reserved: ClassVar[tuple[str, ...]] = ()

    path: File
    """The file of characteristics: datashare.csv, or signed_predictors_dl_wide.csv."""
    crsp: File
    """CRSP's monthly stock file, legacy or CIZ."""

    @abstractmethod
    def roles(self, table: "Table") -> dict[str, str | None]:
        """The column of each role."""

    def load(self, seed: int) -> Panel:
        from premia.data.reading import assemble, crsp, formats, rows

        table = formats.open_table(self.path)
        signals = rows.read_rows(table, self.roles(table))
        signals.sort()
        signals["date"] = signals["date"] - MONTH * self.months_ahead
        assemble.within_dates(signals, self)
        returns = crsp.read_crsp(formats.open_table(self.crsp), self.missing_delisting_return)
        returns["ret"][returns["date"] > self.dates()[1]] = float("nan")
        crsp.join(signals, returns, crsp.screens(returns, self.common_stock, self.exchanges))
        signals.ledger.include(returns.ledger, returns.table.label)
        del returns  # makes room for the characteristics
        panel = assemble.assemble(signals, self, total=True)
        return assemble.with_characteristics(panel, signals, self, self.reserved)


@register("gkx")
class Gkx(_JoinedToCrsp):
    """Gu, Kelly and Xiu's `datashare.csv`, whose row dated t is known at the end of t - 1."""

    months_ahead: ClassVar[int] = 1
    # Some releases carry CRSP's values of month t, which are not lagged like the rest.
    reserved: ClassVar[tuple[str, ...]] = ("prc", "shrout", "mve0")

    common_stock: bool = False
    """Keep only ordinary US shares (share codes 10 and 11); the papers keep every code."""

    def load(self, seed: int) -> Panel:
        lacking = (
            "The papers' eight macro predictors are absent: give Welch and Goyal's data.macro."
        )
        return noted(super().load(seed), notes=[] if self.macro else [lacking])

    def roles(self, table: "Table") -> dict[str, str | None]:
        remedy = "Give Gu, Kelly and Xiu's datashare.csv as data.path."
        return {
            "date": table.require("date", remedy=remedy),
            "asset": table.require("permno", remedy=remedy),
            "industry": table.find("sic2"),
            "ivol": table.find("idiovol"),
        }


@register("osap")
class Osap(_JoinedToCrsp):
    """Chen and Zimmermann's wide file of signed predictors, each known at the end of `yyyymm`."""

    months_ahead: ClassVar[int] = 0

    def roles(self, table: "Table") -> dict[str, str | None]:
        remedy = "Give Open Source Asset Pricing's wide file of signed predictors as data.path."
        return {
            "date": table.require("yyyymm", remedy=remedy),
            "asset": table.require("permno", remedy=remedy),
        }
