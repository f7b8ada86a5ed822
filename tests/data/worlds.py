"""A small market in months x assets tables, and columns that do or do not know its future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from premia.core.choice import Choice
from premia.core.panel import Panel


@dataclass
class World:
    assets: int = 80
    months: int = 84
    seed: int = 0

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        market = self.rng.normal(0.006, 0.045, (self.months, 1))
        self.beta = self.rng.uniform(0.5, 1.5, self.assets)
        self.volatility = self.rng.uniform(0.04, 0.12, self.assets)
        self.ret = self.noise() * self.volatility + market * self.beta

    def noise(self):
        return pd.DataFrame(self.rng.standard_normal((self.months, self.assets)))

    def slow(self):
        """A persistent column of unit variance."""
        values = self.noise().to_numpy(copy=True)
        for month in range(1, self.months):
            values[month] = 0.95 * values[month - 1] + np.sqrt(1 - 0.95**2) * values[month]
        return pd.DataFrame(values)

    def fixed(self, values):
        return pd.DataFrame(np.tile(values, (self.months, 1)))

    def chance(self, share):
        return self.rng.random((self.months, self.assets)) < share

    def plant(self, signal, slope):
        """Give `signal` a premium."""
        self.ret = self.ret + slope * signal.shift(1).fillna(0)
        return signal

    @property
    def next(self):
        return self.ret.shift(-1)

    @property
    def price(self):
        return (1 + self.ret).cumprod() * np.exp(3 + np.sin(np.arange(self.assets)))

    def forward(self, months):
        return self.price.shift(-months) / self.price - 1

    def panel(self, columns=None, macro=None, target=None, trusted=(), **fields):
        columns, macro = columns or {}, pd.DataFrame(macro, index=range(self.months))
        flat = [np.asarray(values, np.float32).ravel() for values in columns.values()]
        return Panel(
            months=np.datetime64("2000-01") + np.arange(self.months).astype("m8[M]"),
            offsets=self.assets * np.arange(self.months + 1),
            asset=np.tile(np.arange(self.assets), self.months),
            asset_names=np.arange(self.assets),
            x=np.array(flat, np.float32).reshape(len(flat), self.months * self.assets).T.copy(),
            names=tuple(columns),
            target=(self.next if target is None else target).to_numpy().ravel(),
            ret=self.ret.to_numpy().ravel(),
            macro=macro.to_numpy(float),
            macro_names=tuple(macro),
            factors=np.zeros((self.months, 0)),
            choice=Choice(trusted=trusted),
            **fields,
        )


def _hidden(w, gaps=0.0):
    mask = 50 * w.slow()
    return {"a": (mask + w.next).mask(w.chance(gaps)), "b": mask.mask(w.chance(gaps))}


def _ratio(w):
    scale = np.exp(3 * w.noise())
    return {"a": scale * (1 + w.next), "b": scale}


def _three(w):
    a, b = w.noise(), w.noise()
    return {"a": a, "b": b, "c": w.next - a - b}


def _late_pair(w):
    mask = w.noise()
    return {
        "a": mask + w.next.where(w.next.index.to_series() > 55, 0.1 * w.noise(), axis=0),
        "b": mask,
    }


def _adjusted(w):
    return w.price / w.price.iloc[-1] * np.exp(3 + 0.3 * w.noise().iloc[0])


def _split_factor(w):
    later_splits = np.floor(np.log2(w.price.cummax() / w.price.iloc[0]).clip(lower=0))
    return 2 ** (later_splits.iloc[-1] - later_splits)


def _shifted(w, months):
    signal = w.slow()
    return {"a": signal.shift(-months), "honest": signal}


def _calendar_year(w):
    return w.ret.groupby(np.arange(w.months) // 12).transform("sum")


# The columns that must be named, beside any called `honest`.
LEAKS = {
    "copy": lambda w: w.next,
    "noisy copy": lambda w: w.next + 0.2 * w.noise(),
    "rank": lambda w: w.next.rank(axis=1, pct=True),
    "sign": lambda w: np.sign(w.next),
    "sign, often wrong": lambda w: np.sign(w.next) * np.where(w.chance(0.25), -1, 1),
    "size": lambda w: w.next**2,
    "size, with any sign": lambda w: 100 * w.next * np.sign(w.noise()),
    "folded": lambda w: (1 + w.next) * np.sign(w.noise()),
    "flag of a crash": lambda w: w.next < -0.2,
    "missing before a loss": lambda w: w.noise().mask(w.next < -0.1),
    "missing before a crash": lambda w: w.noise().mask(w.next < -0.2),
    "known on few rows": lambda w: w.next.where(w.chance(0.05)),
    "gaps filled with it": lambda w: (0.1 * w.noise()).mask(w.chance(0.05), w.next),
    "in the last year": lambda w: pd.concat([w.noise()[:-12], 100 * w.next[-12:]]),
    "noisy, in two years": lambda w: pd.concat([(w.next + 0.05 * w.noise())[:24], w.noise()[24:]]),
    "for some assets": lambda w: pd.concat(
        [10 * w.next.iloc[:, :12], w.noise().iloc[:, 12:]], axis=1
    ),
    "two months ahead": lambda w: w.ret.shift(-2),
    "3 months forward": lambda w: w.forward(3),
    "12 months forward": lambda w: w.forward(12),
    "36 months forward": lambda w: w.forward(36),
    "the calendar year's return": _calendar_year,
    "next price alone": lambda w: w.price.shift(-1),
    "next book-to-market": lambda w: np.exp(0.2 * w.slow()) / w.price.shift(-1),
    "momentum a month early": lambda w: w.ret.rolling(12).sum().shift(-1),
    "centred average": lambda w: w.ret.rolling(25, center=True).mean(),
    "next value": lambda w: _shifted(w, 1),
    "next quarter's value": lambda w: _shifted(w, 3),
    "difference": _hidden,
    "difference, with gaps": lambda w: _hidden(w, 0.2),
    "difference, in late months": _late_pair,
    "ratio": _ratio,
    "sum of three": _three,
    "price over the last": lambda w: w.price / w.price.iloc[-1],
    "adjusted price": _adjusted,
    "average of an adjusted price": lambda w: _adjusted(w).rolling(3).mean(),
    "rank of an adjusted price": lambda w: _adjusted(w).rank(axis=1),
    "split factor": _split_factor,
    "price over its highest": lambda w: w.price / w.price.max(),
    "price, standardised": lambda w: (w.price - w.price.mean()) / w.price.std(),
    "mean return": lambda w: w.fixed(w.ret.mean()),
    "last market cap": lambda w: {"a": w.fixed(w.price.iloc[-1]), "honest": w.price},
}


def honest_columns(w):
    """Strong but real signals, and ordinary columns that resemble leaks."""
    strong, quick = w.plant(w.slow(), 0.012), w.plant(w.noise(), 0.012)
    for month in range(1, w.months):
        w.ret.iloc[month] -= 0.3 * (w.ret.iloc[month - 1] - w.ret.iloc[month - 1].mean())
    month = w.fixed(np.zeros(w.assets)).add(np.arange(w.months), axis=0)
    return {
        "strong": strong,
        "strong_before": strong.shift(1),
        "quick": quick,
        "quick_lag": quick.shift(1).bfill(),
        "reversal": w.ret,
        "reversal_2": w.ret.shift(1),
        "rounded": w.ret.round(2),
        "size": w.price,
        "size_then": w.price.shift(1),
        "value": np.exp(0.2 * w.slow()) / w.price,
        "momentum": w.ret.rolling(11).sum().shift(1),
        "near_high": w.price / w.price.rolling(12).max(),
        "beta": w.fixed(w.beta),
        "volatility": w.fixed(w.volatility),
        "yearly": w.slow().where(month % 12 == 11),
        "late": w.slow().where(month < w.months - 2),
        "stopped": w.slow().where(month < w.months - 2, 0),
        "adopted": month > w.fixed(w.rng.integers(w.months, size=w.assets)),
        "capped_age": (month + w.fixed(w.rng.integers(30, size=w.assets))).clip(upper=40),
        "rare": w.chance(0.01),
        "sparse": w.noise().where(w.chance(0.05)),
        "ranked": w.noise().rank(axis=1),
    }
