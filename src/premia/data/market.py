"""A simulated stock market whose true risk premiums are known."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from premia.core.arrays import MONTH, Floats, Ints, Mask
from premia.core.choice import Choice
from premia.core.component import register
from premia.core.panel import DataSummary, Panel
from premia.core.source import Source
from premia.data.features import standardize_on_history
from premia.data.memory import simulated_matrix
from premia.data.ranks import scaled_ranks

# The monthly premium per unit of scaled rank. Later characteristics (c15, c16, ...) earn none.
SLOPES = {
    **{"market_cap": -0.003, "bm": 0.004, "mom12m": 0.005, "mom1m": -0.005, "idiovol": -0.002},
    **{"beta": 0.0, "acc": -0.003, "roaq": 0.004, "agr": -0.003, "chcsho": -0.002},
    **{"dy": 0.0, "turn": 0.0, "lev": 0.0, "sp": 0.0},
}
SIZE, BM, MOMENTUM, REVERSAL, IVOL, BETA = range(6)
# Each factor's monthly mean and volatility.
FACTORS = {"mkt": (0.006, 0.044), "smb": (0.002, 0.03), "hml": (0.003, 0.03), "mom": (0.005, 0.04)}
LAST_MONTH = np.datetime64("2020-12")
_WORKING_BYTES = 4  # for each value, beside the panel: room for one copy


@register("market")
class Market(Source):
    """Stocks list, move with common factors and their industry, and delist.

    With `nonlinear=0` the premium is exactly linear in the default predictors: ranked
    characteristics with missing values at 0, industries, and standardised macro series.
    """

    simulated: ClassVar[bool] = True

    assets: int = Field(default=500, ge=2, le=100_000)
    """At most this many are listed in a month; up to 100,000."""
    months: int = Field(default=360, ge=2, le=3000)
    """The sample's length; up to 3,000."""
    characteristics: int = Field(default=20, ge=1, le=5000)
    """How many each stock has; up to 5,000."""
    industries: int = Field(default=10, ge=0, le=1000)
    """How many industries there are; up to 1,000."""
    macro: int = Field(default=2, ge=0, le=1000)
    """How many macro series there are; up to 1,000."""
    nonlinear: float = Field(default=0.5, ge=0, le=10)
    """Weight of the premium's nonlinear part; 0 makes it exactly linear."""
    missing: float = Field(default=0.1, ge=0, le=0.5)
    """Average share of firms that do not report an accounting characteristic."""
    macro_correlation: float = Field(default=0.0, ge=-1, le=1)
    """Between the first macro series' news and the market's return."""

    def load(self, seed: int) -> Panel:
        rng = np.random.default_rng(seed)
        x = simulated_matrix(self.assets, self.months, self.characteristics, _WORKING_BYTES)
        economy = _Economy(self, rng)
        firms = _Firms(self, rng)
        offsets, months = [0], []
        for month in range(self.months):
            listed = firms.listed.copy()
            observed = firms.characteristics()[listed]
            offsets.append(offsets[-1] + len(observed))
            x[offsets[-2] : offsets[-1]] = observed[:, : self.characteristics]
            ranks = scaled_ranks(observed[:, : len(SLOPES)]).astype(np.float64)
            truth = economy.premium(month, ranks, firms.industry[listed])
            noise = economy.surprise(month, ranks, firms.industry[listed], firms.ivol[listed])
            known_now = {name: values[listed] for name, values in firms.columns().items()}
            vanished = firms.advance(truth + noise)
            target = np.where(vanished[listed], np.nan, truth + noise)
            months.append(known_now | {"truth": truth, "target": target})
        months[-1]["target"][:] = economy.factors[-1] = np.nan  # the live forecast's month

        rows: dict[str, Any] = {key: np.concatenate([m[key] for m in months]) for key in months[0]}
        industry = rows.pop("industry")
        names = (*SLOPES, *(f"c{j + 1}" for j in range(len(SLOPES), self.characteristics)))
        macro_names = tuple(f"macro{k + 1}" for k in range(self.macro))
        return Panel(
            months=LAST_MONTH + MONTH * np.arange(1 - self.months, 1),
            offsets=np.array(offsets),
            asset_names=10_001 + np.arange(rows["asset"].max() + 1),
            x=x[: offsets[-1]],
            names=names[: self.characteristics],
            industry=industry if self.industries else None,
            industry_names=tuple(str(k + 1) for k in range(self.industries)),
            macro=economy.macro,
            macro_names=macro_names,
            factors=economy.factors,
            factor_names=tuple(FACTORS),
            choice=Choice(trusted=("ret", *names, *macro_names)),  # drawn before their returns
            summary=DataSummary(label="Simulated market"),
            **rows,
        )


class _Economy:
    """What all stocks share: macro series, factor and industry shocks, and the price of risk."""

    def __init__(self, market: Market, rng: np.random.Generator) -> None:
        self.rng, self.nonlinear = rng, market.nonlinear
        months, industries = market.months, max(market.industries, 1)
        means, volatilities = np.array(list(FACTORS.values())).T
        self.turbulence = np.exp(0.25 * _persistent(rng.standard_normal(months), 0.9) - 0.25**2)
        surprises = _fat_tailed(rng, 8, (months, len(FACTORS)))
        self.shocks = surprises * volatilities * self.turbulence[:, None]
        self.industry_shocks = 0.025 * _fat_tailed(rng, 8, (months, industries))

        # Like a dividend yield, the first series may move with the month's market return.
        news = rng.standard_normal((months, market.macro))
        link = market.macro_correlation
        news[1:, :1] = link * surprises[:-1, :1] + np.sqrt(1 - link**2) * news[1:, :1]
        self.macro = _persistent(news, 0.95)
        self.cycle = standardize_on_history(self.macro)[:, :1].sum(axis=1)

        self.factors = means + self.shocks
        self.factors[:, 0] += 0.002 * self.cycle
        self.level = means[0] + 0.002 * self.cycle
        self.industry_premium = 0.001 * rng.standard_normal(industries)
        self.observed = np.arange(len(SLOPES)) < market.characteristics

    def premium(self, month: int, ranks: Floats, industry: Ints) -> Floats:
        z = ranks * self.observed
        bends = z[:, BM] ** 2 - 1 / 3 - z[:, MOMENTUM] * (z[:, SIZE] + self.cycle[month] / 2)
        linear = self.industry_premium[industry] + z @ np.array(list(SLOPES.values()))
        premium: Floats = self.level[month] + linear + 0.012 * self.nonlinear * bends
        return premium

    def surprise(self, month: int, ranks: Floats, industry: Ints, ivol: Floats) -> Floats:
        """Return less premium. Its cap is symmetric, so that its mean stays zero."""
        size, bm, momentum = ranks[:, [SIZE, BM, MOMENTUM]].T
        beta = 1 + 0.3 * ranks[:, BETA] - 0.15 * size - 0.1 * bm + 0.1 * momentum
        common = np.column_stack([beta, 0.4 - 0.7 * size, 0.6 * bm, 0.5 * momentum])
        own = ivol * self.turbulence[month] * _fat_tailed(self.rng, 5, ivol.shape)
        total: Floats = common @ self.shocks[month] + self.industry_shocks[month, industry] + own
        return total.clip(-0.9, 0.9)


class _Firms:
    """A fixed number of places. A delisting leaves one empty until a new firm takes it."""

    def __init__(self, market: Market, rng: np.random.Generator) -> None:
        self.rng, self.industries = rng, max(market.industries, 1)
        places, width = market.assets, max(market.characteristics, len(SLOPES))
        self.persistence = rng.uniform(0.9, 0.99, width).astype(np.float32)
        self.missing_share = rng.uniform(0, 2 * market.missing, width)
        self.missing_share[[SIZE, MOMENTUM, REVERSAL, IVOL]] = 0
        self.state = np.empty((places, width), np.float32)  # NaN where a firm does not report
        self.history = np.empty((12, places))  # returns, the latest first
        self.asset, self.industry = np.zeros((2, places), np.int32)
        self.size, self.price = np.zeros((2, places))  # size is log market cap less the mean
        self.listed, self.nyse = np.zeros((2, places), bool)
        self.log_index, self.n_firms = 6.0, 0
        self._list(np.arange(places))
        self.history[:] = 0.006 + self.ivol * rng.standard_normal(self.history.shape)

    @property
    def ivol(self) -> Floats:
        return 0.095 * np.exp(0.3 * self.state[:, IVOL] - 0.2 * np.tanh(self.size / 2))

    def characteristics(self) -> Floats:
        x = self.state.copy()
        x[:, SIZE], x[:, IVOL] = np.exp(self.log_index + self.size), self.ivol
        x[:, MOMENTUM], x[:, REVERSAL] = (1 + self.history[1:]).prod(axis=0) - 1, self.history[0]
        x[:, BM], x[:, BETA] = np.exp(0.7 * x[:, BM] - 0.5), 1 + 0.2 * x[:, BETA]
        return x

    def columns(self) -> dict[str, NDArray[Any]]:
        named = {name: getattr(self, name) for name in ("asset", "industry", "price", "nyse")}
        market_cap = np.exp(self.log_index + self.size)
        return named | {"ret": self.history[0], "market_cap": market_cap, "ivol": self.ivol}

    def advance(self, returns: Floats) -> Mask:
        """Move a month on, given the listed firms' returns. Says who left with no last return."""
        rng, places = self.rng, len(self.listed)
        self.history = np.roll(self.history, 1, axis=0)
        self.history[0] = 0
        self.history[0, self.listed] = returns
        growth = np.log(np.maximum(1 + self.history[0], 0.01))
        self.log_index += growth.mean()
        self.size += growth - growth.mean()
        self.price *= np.exp(growth)
        self.price[self.price > 200] /= 4  # a stock split
        news = rng.standard_normal(self.state.shape, np.float32)
        self.state = self.persistence * self.state + np.sqrt(1 - self.persistence**2) * news

        luck = rng.random(places)
        hazard = 0.006 * (1 - 0.8 * np.tanh(self.size / 2))  # small firms delist more often
        vanished = self.listed & (luck < hazard / 4)
        entering = np.flatnonzero(~self.listed & (luck < 0.25))
        self.listed &= luck >= hazard
        self._list(entering)
        return vanished

    def _list(self, places: Ints) -> None:
        rng, count = self.rng, len(places)
        self.asset[places] = self.n_firms + np.arange(count)
        self.n_firms += count
        self.listed[places] = True
        self.industry[places] = rng.integers(self.industries, size=count)
        self.size[places] = size = 1.6 * rng.standard_normal(count)
        self.price[places] = np.exp(2.8 + 0.3 * size + 0.5 * rng.standard_normal(count))
        self.nyse[places] = size + rng.logistic(size=count) > 0.8
        self.history[:, places] = np.nan
        state = rng.standard_normal((count, self.state.shape[1]))
        state[:, 1:] = 0.9 * state[:, 1:] + np.sqrt(0.19) * state[:, :1]  # correlated at listing
        self.state[places] = np.where(rng.random(state.shape) < self.missing_share, np.nan, state)


def _persistent(news: Floats, persistence: float) -> Floats:
    """A stationary AR(1) of unit variance along the first axis."""
    series = news.copy()
    for month in range(1, len(series)):
        series[month] = persistence * series[month - 1] + np.sqrt(1 - persistence**2) * news[month]
    return series


def _fat_tailed(rng: np.random.Generator, dof: int, shape: tuple[int, ...]) -> Floats:
    """Student's t, scaled to unit variance."""
    return rng.standard_t(dof, shape) * float(np.sqrt((dof - 2) / dof))
