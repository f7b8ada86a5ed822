"""The sieve's terms: products of simple functions of ranks, macro series and industries."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.panel import Panel
from premia.data.ranks import scaled_ranks

HIGHEST_DEGREE = 8
"""Of the polynomials in one rank."""
MOST_FACTORS = 3
"""In one term."""
_TERMS_AT_A_TIME = 32  # so that no temporary array leaves the processor's cache

Product = tuple[tuple[int, int], ...]
"""A term's factors as (variable, degree). The characteristics are numbered first, then the
macro series, then the industries. The intercept has no factors."""


class Block(IntEnum):
    """Terms of one block share a prior. A later block refines the earlier ones."""

    INTERCEPT = 0
    MACRO = 1
    LINEAR = 2
    INDUSTRY = 3
    CURVE = 4  # degrees 2 and 3 of one rank
    WIGGLE = 5  # its higher degrees
    PAIR = 6  # one rank times another
    BENT_PAIR = 7  # degrees 1 x 2
    TWISTED_PAIR = 8  # degrees 2 x 2 and 1 x 3
    TRIPLE = 9
    TIMING = 10  # a rank times a macro series
    BENT_TIMING = 11  # the same, with either of them bent


@dataclass(frozen=True)
class Terms:
    """A list of terms, and their values in any month."""

    products: tuple[Product, ...]
    industries: tuple[str, ...] = ()
    """By name, since an industry's code differs from panel to panel."""

    def __call__(self, month: Panel) -> Floats:
        """Rows x terms, float32, for one month.

        A term that differs between assets has a mean of zero under `precisions`.
        """
        values = self.of_rows(ranks(month), month.macro, self.industry_of(month, month.industry))
        if month.n_rows:
            means = values @ precisions(month) / np.float32(month.n_rows)
            values -= np.where(self.is_level(month), 0, means)[:, None]
        return values.T

    def of_rows(self, ranked: Floats, macro: Floats, industry: Ints) -> Floats:
        """Terms x rows, not centred. `macro` has a row for each of `ranked`, or one for all."""
        (variables, degrees), slots = self._factors
        series, first_industry = ranked.shape[1], ranked.shape[1] + macro.shape[1]
        columns = np.ascontiguousarray(ranked.T)
        table = np.empty((len(variables), len(ranked)), np.float32)
        for degree in np.unique(degrees[degrees > 0]):
            own = (degrees == degree) & (variables < series)
            table[own] = legendre(columns[variables[own]], degree)
            timed = (degrees == degree) & (variables >= series) & (variables < first_industry)
            if timed.any():
                table[timed] = macro_shape(macro.T[variables[timed] - series], degree)
        dummies = variables >= first_industry
        table[dummies] = industry == variables[dummies, None] - first_industry
        table[degrees == 0] = 1
        values = table[slots[:, 0]]
        for slot in slots.T[1:]:
            present = np.flatnonzero(degrees[slot])
            for start in range(0, len(present), _TERMS_AT_A_TIME):
                some = present[start : start + _TERMS_AT_A_TIME]
                values[some] *= table[slot[some]]
        return values

    def industry_of(self, panel: Panel, codes: Ints | None) -> Ints:
        """The panel's industry codes as positions in `industries`; -1 for any other."""
        position = {name: number for number, name in enumerate(self.industries)}
        lookup = np.array([*(position.get(name, -1) for name in panel.industry_names), -1])
        return lookup[-1:] if codes is None else lookup[codes]

    def is_level(self, panel: Panel) -> Mask:
        """Marks the terms that move all of a month's assets alike."""
        variables, degrees = self.array
        series = len(panel.names)
        shared = (variables >= series) & (variables < series + len(panel.macro_names))
        return np.asarray((shared | (degrees == 0)).all(axis=1))

    def names(self, panel: Panel) -> list[str]:
        """Such as "bm x mom12m^2", where the power stands for the function of that degree."""
        labels = [*panel.names, *panel.macro_names, *(f"industry {n}" for n in self.industries)]
        return [
            " x ".join(labels[v] + (f"^{d}" if d > 1 else "") for v, d in product) or "intercept"
            for product in self.products
        ]

    @cached_property
    def array(self) -> Ints:
        """The variables and the degrees, each terms x `MOST_FACTORS`; degree 0 is no factor."""
        padded = [(*p, *[(0, 0)] * (MOST_FACTORS - len(p))) for p in self.products]
        return np.array(padded, int).reshape(-1, MOST_FACTORS, 2).transpose(2, 0, 1)

    @cached_property
    def _factors(self) -> tuple[tuple[Ints, Ints], Ints]:
        """The distinct factors, so that each is computed once, and each term's among them."""
        variables, degrees = self.array
        codes, slots = np.unique(variables * (HIGHEST_DEGREE + 1) + degrees, return_inverse=True)
        return np.divmod(codes, HIGHEST_DEGREE + 1), slots.reshape(variables.shape)


def ranks(month: Panel) -> Floats:
    """The characteristics as ranks from -1 to 1, which under `features=rank` they already are."""
    if not month.x.size:
        return month.x
    low, high = month.x.min(axis=0), month.x.max(axis=0)
    spans = (high - low)[high > low]
    spread = low.min() >= -1 and high.max() <= 1 and len(spans) and np.median(spans) > 1
    return month.x if spread else scaled_ranks(month.x)


def precisions(month: Panel) -> Floats:
    """1 / ivol^2 with a mean of one. An ivol is held within half and twice the month's median."""
    if month.ivol is None or not (known := month.ivol > 0).any():
        return np.ones(month.n_rows, np.float32)
    relative = np.where(known, month.ivol / np.median(month.ivol[known]), 1).astype(np.float64)
    weights = relative.clip(0.5, 2) ** -2
    return np.asarray(weights / weights.mean(), np.float32)


@cache
def legendre_coefficients() -> Floats:
    """Row d holds the power series of the Legendre polynomial of degree d, at unit variance."""
    size = HIGHEST_DEGREE + 1
    table = np.zeros((size, size))
    for degree, unit in enumerate(np.eye(size)):
        table[degree, : degree + 1] = np.polynomial.legendre.leg2poly(unit)
    return table * np.sqrt(2 * np.arange(size) + 1)[:, None]


def legendre(ranked: Floats, degree: int) -> Floats:
    """The polynomial of that degree at each rank, by Horner's rule in the square."""
    highest, *lower = legendre_coefficients()[degree, degree::-2].tolist()
    if not lower:
        return ranked * highest if degree else np.ones_like(ranked)
    values = np.square(ranked)
    square = values.copy() if len(lower) > 1 else values
    values *= highest
    for coefficient in lower[:-1]:
        values += coefficient
        values *= square
    values += lower[-1]
    if degree % 2:
        values *= ranked
    return values


def macro_shape(series: Floats, degree: int) -> Floats:
    """Degree 1 is a standardised series itself, 2 its size, and 3 a step at its mean.

    The numbers leave the last two, for a normal series, with about unit variance, a mean of zero
    and no correlation with the first.
    """
    tame = series.clip(-3, 3)
    if degree == 1:
        return series
    if degree == 2:
        return np.asarray((np.abs(tame) - 0.8) / 0.6)
    return np.asarray((np.tanh(4 * tame) - 0.78 * tame) / 0.44)
