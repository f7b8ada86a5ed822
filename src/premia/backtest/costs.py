"""What portfolios pay to trade and to borrow."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from premia.core.arrays import Floats
from premia.core.component import Component, Many, register
from premia.core.errors import DataError
from premia.core.panel import Panel
from premia.core.rates import Rates

Dollars = Annotated[float, Field(gt=0, le=1e15)]

_HALF_SPREAD = 4.0  # times volatility^(2/3) / volume^(1/3), as in Chen and Velikov
_IMPACT = 0.1  # trading 1% of a day's volume costs 0.1% (Jensen, Kelly, Malamud and Pedersen)
_DEAR = 0.9  # an asset whose liquidity is unknown pays what this quantile of the others pays
_WIDEST_SPREAD = 0.2  # for the median asset; a wider one is in percent or in dollars
_HIGHEST_FEE = 0.5  # likewise


class Costs(Component):
    """A model of trading costs. Every portfolio pays them, and optimisers plan with them."""

    group: ClassVar[str] = "costs"
    columns: ClassVar[Any] = ()  # `Any`, so that a subclass may give a value or a property
    """The data's columns that it reads from `month.columns`, beside `TRADING_COLUMNS`."""

    def other_sizes(self) -> dict[float, Self]:
        """The same costs for funds of these sizes in dollars, if size matters: a capacity curve."""
        return {}

    @abstractmethod
    def rates(self, month: Panel, cost: float) -> Rates:
        """For trades at the end of this month. `cost` is `trading.cost`."""


@register("flat")
class Flat(Costs):
    """`trading.cost` on every unit of turnover, whatever the asset and the fund's size."""

    def rates(self, month: Panel, cost: float) -> Rates:
        return Rates.flat(month.n_rows, cost)


@register("liquidity")
class Liquidity(Costs):
    """Each asset's spread and price impact, and a fee on shorts, in place of `trading.cost`.

    Trading d = |weight - drifted weight| costs d 4 s^(2/3) / V^(1/3) + 0.1 aum d^2 / V, with V the
    asset's `dollar_volume` and s its `daily_volatility`. Where the data has a `spread`, half of it
    replaces the first rate.
    """

    aum: Dollars = 1e8
    """The fund's size in dollars, the same in every month."""
    borrow_fee: Annotated[float, Field(ge=0, le=_HIGHEST_FEE)] | str = 0.005
    """Yearly, on short positions: 0.005 is 50 bp. Or the column that has each asset's."""
    capacity: Many[Dollars] = Field(default=(1e7, 1e8, 1e9, 1e10), max_length=20)
    """The sizes of the capacity curve, beside `aum`. Each repeats the trading; [] saves that."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.borrow_fee,) if isinstance(self.borrow_fee, str) else ()

    def other_sizes(self) -> dict[float, Self]:
        sizes = sorted({self.aum, *self.capacity}) if self.capacity else []
        return {aum: self.model_copy(update={"aum": aum}) for aum in sizes}

    def rates(self, month: Panel, cost: float) -> Rates:
        volume = _positive(month, "dollar_volume")
        impact = _dear_where_unknown(_IMPACT * self.aum / volume, month, "dollar_volume")
        return Rates(_half_spreads(month, volume), impact, self._fees(month) / 12, _IMPACT / impact)

    def _fees(self, month: Panel) -> Floats:
        if not isinstance(name := self.borrow_fee, str):
            return np.full(month.n_rows, name)
        fees = month.columns[name].astype(np.float64).clip(0)
        return _as_decimals(_dear_where_unknown(fees, month, name), _HIGHEST_FEE, month, name)


def _half_spreads(month: Panel, volume: Floats) -> Floats:
    """The data's own, and the estimate from volatility and volume where it has none."""
    if not {"spread", "daily_volatility"} & month.columns.keys():
        raise _lacking("spread or daily_volatility")
    spreads = np.full(month.n_rows, np.nan)
    if "daily_volatility" in month.columns:
        spreads = _HALF_SPREAD * np.cbrt(_positive(month, "daily_volatility") ** 2 / volume)
    if "spread" in month.columns:
        given = month.columns["spread"].astype(np.float64)
        _as_decimals(given[given >= 0], _WIDEST_SPREAD, month, "spread")
        spreads = np.where(given >= 0, given / 2, spreads)
    return _dear_where_unknown(spreads, month, "spread or daily_volatility")


def _positive(month: Panel, name: str) -> Floats:
    """The column, with NaN for zero: an asset that has not traded or moved is not a cheap one."""
    if name not in month.columns:
        raise _lacking(name)
    values = month.columns[name].astype(np.float64)
    return np.where((values > 0) & np.isfinite(values), values, np.nan)


def _dear_where_unknown(rates: Floats, month: Panel, name: str) -> Floats:
    known = np.isfinite(rates)
    if known.all():
        return rates
    if not known.any():
        raise DataError(
            f"costs=liquidity needs {name}, and no asset has it in {month.months[0]}. "
            "Trade from a later month (split.test_start), or use costs=flat."
        )
    return np.where(known, rates, np.quantile(rates[known], _DEAR))


def _as_decimals(values: Floats, most: float, month: Panel, name: str) -> Floats:
    if len(values) and (typical := np.median(values)) > most:
        raise DataError(
            f"The median {name} is {typical:.3g} in {month.months[0]}, which as a decimal is "
            f"{typical:.0%}. Give it as a decimal: 0.002 for 20 bp."
        )
    return values


def _lacking(name: str) -> DataError:
    return DataError(
        f"costs=liquidity needs each asset's {name}. Daily rows with prices and volumes give it, "
        "and so does a column of that name. Or use costs=flat."
    )
