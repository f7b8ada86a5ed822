"""What a fund may hold and trade: its benchmark and its limits, as terms of the optimiser."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from premia.core.arrays import Floats, Mask
from premia.core.component import Many
from premia.core.errors import ConfigError, DataError
from premia.core.strategy import Opportunity, Strategy
from premia.strategies.program.terms import (
    ROUNDING,
    Bounds,
    Exposure,
    Leverage,
    Term,
    TrackingLimit,
    TradingLimit,
)

_BENCHMARKS = ("equal_weight", "value_weight")


class Mandate(Strategy):
    """The limits of an optimised strategy.

    Limits on holdings that conflict stop the run, and are named. Those on trading depend on what
    the market did to last month's portfolio, so a clash there gives way, with a warning.
    """

    net: float | Literal["auto"] | None = "auto"
    """The sum of the weights; null leaves it free. `auto` is 1 for a long-only fund or one with a
    benchmark; otherwise it is free under `hold_market`, and else 0."""
    hold_market: bool = False
    """Under `net=auto`, take the market as one more bet instead of being dollar neutral."""
    long_only: bool = False
    """Hold no short position."""
    leverage: PositiveFloat | None = 10.0
    """The most that absolute weights may sum to; null sets no limit."""
    max_weight: float | None = Field(default=None, gt=0, le=1)
    """The largest position, long or short, as a share of capital; null sets no limit."""
    max_short: float | None = Field(default=0.05, gt=0, le=1)
    """The largest short position, whose loss has no bound; null leaves it to `max_weight`."""
    no_short: tuple[str | int, ...] | str = ()
    """A list of assets that may not be shorted, or a column that is nonzero for such assets."""
    benchmark: str | None = None
    """`equal_weight`, `value_weight` or a column of weights. Risk is then measured against it."""
    tracking_error: float | None = Field(default=None, gt=0, le=1)
    """The most predicted yearly volatility against the benchmark: 0.03 is 3%."""
    neutral: Many[str] = ()
    """What to have no exposure to, or the benchmark's: `industry`, `beta` or any column."""
    max_turnover: NonNegativeFloat | None = None
    """The most turnover in a month, as in returns.csv: half the sum of |weight - held|."""
    max_trade_to_volume: PositiveFloat | None = None
    """The largest trade, as a multiple of its asset's daily dollar volume (`costs=liquidity`)."""
    max_position_to_volume: PositiveFloat | None = None
    """The largest position, as a multiple of its daily dollar volume (`costs=liquidity`)."""

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        net = self.fixed_net
        if self.long_only and net is not None and net <= 0:
            raise ValueError("long_only needs a positive net; set net=1 to be fully invested")
        if self.leverage is not None and abs(net or 0) > self.leverage:
            raise ValueError(f"net={net} needs a leverage at least as large")
        if (self.max_turnover or 0) > (self.leverage or np.inf):
            raise ValueError("max_turnover is above leverage and could never bind: 0.2 is 20%")
        if self.tracking_error is not None and self.benchmark is None:
            raise ValueError("tracking_error needs a benchmark, such as benchmark=equal_weight")
        return self

    @property
    def fixed_net(self) -> float | None:
        """What the weights must sum to, with `auto` resolved."""
        if self.net != "auto":
            return self.net
        if self.long_only or self.benchmark is not None:
            return 1.0
        return None if self.hold_market else 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        names = [name for name in self.neutral if name != "industry"]
        if self.benchmark is not None and self.benchmark not in _BENCHMARKS:
            names.append(self.benchmark)
        if isinstance(self.no_short, str):
            names.append(self.no_short)
        return tuple(dict.fromkeys(names))

    def check(self, assets: NDArray[Any]) -> list[str]:
        listed = set() if isinstance(self.no_short, str) else set(map(str, self.no_short))
        unknown = sorted(listed - set(map(str, assets)))
        if unknown and len(unknown) == len(listed):
            raise ConfigError(
                f"no_short lists no asset of the data, whose names are like {assets[0]}. "
                "To name a column, give it without brackets."
            )
        return [f"no_short lists assets that the data lacks: {', '.join(unknown)}."] * bool(unknown)

    def benchmark_weights(self, month: Opportunity) -> Floats | None:
        if self.benchmark is None:
            return None
        if self.benchmark == "equal_weight":
            sizes: Floats | None = np.ones(len(month.held))
        elif self.benchmark == "value_weight":
            sizes = month.market_cap
        else:
            sizes = month.column(self.benchmark)
        if sizes is None:
            raise ConfigError("benchmark=value_weight needs the data's `market_cap` column.")
        sizes = np.nan_to_num(sizes.astype(np.float64))
        if (sizes < 0).any() or not sizes.any():
            raise DataError(
                f"benchmark={self.benchmark} has a negative weight, or no positive one."
            )
        return sizes / float(sizes.sum())

    def limits(self, month: Opportunity) -> Iterator[Term]:
        """The mandate's terms for this month."""
        assets, benchmark = len(month.held), self.benchmark_weights(month)
        if (net := self.fixed_net) is not None:
            yield Exposure(f"net={net:g}", np.ones((assets, 1)), np.array([net]))
        for name in self.neutral:
            columns = _exposures(month, name)
            required = np.zeros(columns.shape[1]) if benchmark is None else benchmark @ columns
            yield Exposure(f"neutral={name}", columns, required)
        if self.leverage is not None:
            yield Leverage(f"leverage={self.leverage:g}", self.leverage)
        if self.tracking_error is not None:
            assert month.forecast.risk is not None
            assert benchmark is not None
            setting, monthly = (
                f"tracking_error={self.tracking_error:g}",
                self.tracking_error / 12**0.5,
            )
            yield TrackingLimit(setting, month.forecast.risk, benchmark, monthly)
        if self.max_turnover is not None:
            yield TradingLimit(2 * max(self.max_turnover - month.forced, 0), month.held)
        yield from self._bounds(month)

    def warn_of_breaches(self, month: Opportunity, weights: Floats) -> None:
        """Say which limits had to give way."""
        turnover = np.abs(weights - month.held).sum() / 2 + month.forced
        if self.max_turnover is not None and turnover > self.max_turnover + ROUNDING:
            rivals = [term.label for term in self.limits(month) if not term.allows(month.held)]
            rivals += ["the sale of assets that left"] * (month.forced > 0)
            month.warn(
                f"max_turnover={self.max_turnover:g} conflicted with {' and '.join(rivals)}, "
                "and gave way by the least possible."
            )
        for bounds in self._position_bounds(month):
            if not bounds.allows(weights):
                month.warn(
                    f"{bounds.setting} was out of reach for an asset that was suspended or at "
                    "max_trade_to_volume."
                )

    def _bounds(self, month: Opportunity) -> Iterator[Bounds]:
        """A position that cannot be brought within its bounds is brought as near as can be."""
        reaches = {}
        if month.suspended is not None and month.suspended.any():
            reaches["the suspended assets' weights"] = np.where(month.suspended, 0, np.inf)
        if (multiple := self.max_trade_to_volume) is not None:
            reaches[f"max_trade_to_volume={multiple:g}"] = multiple * _volume(month)
        for setting, most in reaches.items():
            yield Bounds(setting, month.held - most, month.held + most)
        reach = np.min([np.full(len(month.held), np.inf), *reaches.values()], axis=0)
        for bounds in self._position_bounds(month):
            lower = np.minimum(bounds.lower, month.held + reach)
            yield Bounds(bounds.setting, lower, np.maximum(bounds.upper, month.held - reach))

    def _position_bounds(self, month: Opportunity) -> Iterator[Bounds]:
        ones, unbounded = np.ones(len(month.held)), np.full(len(month.held), np.inf)
        if self.long_only:
            yield Bounds("long_only", 0 * ones, unbounded)
        elif self.max_short is not None:
            yield Bounds(f"max_short={self.max_short:g}", -self.max_short * ones, unbounded)
        if self.no_short:
            yield Bounds("no_short", np.where(self._not_to_short(month), 0, -np.inf), unbounded)
        if (cap := self.max_weight) is not None:
            yield Bounds(f"max_weight={cap:g}", -cap * ones, cap * ones)
        if (multiple := self.max_position_to_volume) is not None:
            most = multiple * _volume(month)
            yield Bounds(f"max_position_to_volume={multiple:g}", -most, most)

    def _not_to_short(self, month: Opportunity) -> Mask:
        if isinstance(self.no_short, str):
            marked: Mask = np.nan_to_num(month.column(self.no_short)) != 0
            return marked
        return np.isin(month.assets.astype(str), [str(name) for name in self.no_short])


def _exposures(month: Opportunity, name: str) -> Floats:
    """Assets x k. An unknown value counts as the month's mean; unknown industries are one more."""
    if name == "industry":
        if month.industry is None:
            raise ConfigError("neutral=industry needs the data's `industry` column.")
        _, first = np.unique(month.industry, return_index=True)  # in an order free of the codes
        dummies: Floats = np.equal.outer(month.industry, month.industry[np.sort(first)]) * 1.0
        return dummies
    values = month.column(name).astype(np.float64)
    known = np.isfinite(values)
    return np.where(known, values, values[known].mean() if known.any() else 0)[:, None]


def _volume(month: Opportunity) -> Floats:
    if month.rates is None or month.rates.volume is None:
        raise ConfigError(
            "A limit by volume needs the fund's size and each asset's dollar volume. "
            "Set costs=liquidity and costs.aum."
        )
    return month.rates.volume
