"""The interface of trading strategies."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass, replace
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from premia.core.arrays import Floats, Ints, Mask, month_end, read_only
from premia.core.component import Component
from premia.core.errors import ConfigError
from premia.core.forecast import Forecast
from premia.core.outlook import Outlook
from premia.core.panel import Panel
from premia.core.rates import Rates
from premia.core.validation import suggestion


def _ignore(warning: str) -> None:
    """Nobody reads the warnings of a portfolio that is only tried on paper."""


@dataclass(frozen=True)
class Opportunity:
    """All that a strategy knows when it trades. Arrays are read-only, with an entry per asset.

    Under `trading.lag`, the forecast and what is known of the assets are that many months old.
    `date`, `held`, `rates` and `suspended` are always those of the trade.
    """

    forecast: Forecast
    """The premiums for the month after, with their errors and risk."""
    held: Floats
    """Its own previous weights, drifted by last month's returns."""
    cost: float = 0.0
    """Per unit of turnover, which is half the sum of `|weight - held|`: the median asset's."""
    market_cap: Floats | None = None
    """In the data's own units; None if the data has none."""
    ivol: Floats | None = None
    """Idiosyncratic volatility, not ranked; None if the data has none."""
    nyse: Mask | None = None
    """The assets that set breakpoints; None if the data does not say."""
    industry: Ints | None = None
    """Positions in `industry_names`; -1 if unknown."""
    _: KW_ONLY
    date: np.datetime64 = field(default_factory=lambda: np.datetime64("NaT", "ns"))
    """The end of the month in which it trades. The weights earn the next month's return."""
    assets: NDArray[Any] = field(default_factory=lambda: np.zeros(0, str))
    """The assets' names, as in the data."""
    industry_names: tuple[str, ...] = ()
    """Of the industries that `industry` points to."""
    characteristics: Mapping[str, Floats] = field(default_factory=dict)
    """The predictors by name, as models see them: by default, ranks from -1 to 1."""
    columns: Mapping[str, Floats] = field(default_factory=dict)
    """The columns that `Strategy.columns` names, as in the data; NaN where unknown."""
    rates: Rates | None = None
    """Each asset's costs; None stands for `cost` on all."""
    suspended: Mask | None = None
    """The assets that cannot be traded. They stay at `held`, whatever the strategy returns."""
    forced: float = 0.0
    """Turnover that it cannot avoid, from selling the assets that have left."""
    months_to_hold: int = 1
    """Until it can trade again."""
    outlook: Outlook | None = None
    """What past months say of the forecast; given where `Strategy.needs_outlook`."""
    warn: Callable[[str], None] = _ignore
    """Takes a sentence for the run's notes, which count the months that have it."""

    @classmethod
    def of(cls, month: Panel, forecast: Forecast, cost: float, **more: Any) -> Self:
        """From a panel of one month, with nothing held."""
        known = (month.market_cap, month.ivol, month.nyse, month.industry)
        opportunity = cls(
            forecast,
            np.zeros(month.n_rows),
            cost,
            *known,
            date=month_end(month.months)[0],
            assets=month.asset_names[month.asset],
            industry_names=month.industry_names,
            characteristics=dict(zip(month.names, month.x.T, strict=True)),
            columns=month.columns,
            **more,
        )
        shared: Self = locked(opportunity)
        return shared

    def column(self, name: str) -> Floats:
        """The named column as in the data, or else the characteristic of that name."""
        known = {**self.characteristics, **self.columns}
        if name not in known:
            raise ConfigError(f"The data has no column {name}. {suggestion(name, list(known))}")
        return known[name]


def locked(value: Any) -> Any:
    """`value` with views that refuse writes in place of its arrays, however deep they lie."""
    if isinstance(value, np.ndarray):
        return read_only(value)
    if isinstance(value, Mapping):
        return MappingProxyType({key: locked(item) for key, item in value.items()})
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: locked(getattr(value, f.name)) for f in fields(value)})
    return value


class Strategy(Component):
    """Turns a forecast into weights: the `strategy` group.

    Say what it reads, as in `needs_risk = True`, or by a property where its settings decide that.
    To be tuned, declare `Grid` fields. The engine runs every candidate, each with one value
    per field, and follows the best net Sharpe ratio so far; at first, the first candidate.

    Examples
    --------
    >>> from premia import api
    >>> class Best(api.Strategy):
    ...     count: int = 10
    ...
    ...     def weights(self, month):
    ...         weights = np.zeros(len(month.assets))
    ...         weights[np.argsort(-month.forecast.mean)[: self.count]] = 1 / self.count
    ...         return weights
    >>> results = api.run("small_market", model="ols", strategy=Best(count=4), workers=1)
    >>> results.weights[["portfolio", "weight"]].drop_duplicates().to_numpy().tolist()
    [['best', 0.25]]
    """

    group: ClassVar[str] = "strategy"

    # Typed `Any`, so that a subclass may give either a value or a property.
    needs_error: ClassVar[Any] = False
    """Whether it reads `forecast.error` or `forecast.se`."""
    needs_risk: ClassVar[Any] = False
    """Whether it reads `forecast.risk`."""
    needs_outlook: ClassVar[Any] = False
    """Whether it reads `month.outlook`, which takes a risk model."""
    columns: ClassVar[Any] = ()
    """The names of the columns that it reads from `month.columns`. They need not be predictors."""

    def check(self, assets: NDArray[Any]) -> list[str]:
        """Sees the name of every asset in the data, once. Raises `ConfigError`, or gives notes."""
        return []

    def benchmark_weights(self, month: Opportunity) -> Floats | None:
        """The portfolio that it is measured against, if any."""
        return None

    @abstractmethod
    def weights(self, month: Opportunity) -> Floats:
        """One for each asset, as shares of capital, to hold over the next month."""
