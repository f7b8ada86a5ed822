"""A known premium planted in a real panel's noise."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats
from premia.core.panel import Panel
from premia.models.sieve.terms import ranks

Shape = Callable[[Floats, np.random.Generator], Floats]
"""Draws a premium, of any scale, from rows x ranks. The last rank stands for volatility."""

_MOST_RANKS = 8  # that one planted premium depends on
_STEPS = 8


def linear(u: Floats, rng: np.random.Generator) -> Floats:
    """A slope on each rank."""
    return u @ rng.standard_normal(u.shape[1])


def tails(u: Floats, rng: np.random.Generator) -> Floats:
    """In the extreme ranks, and larger in volatile assets, as real anomalies are."""
    return np.asarray(linear(np.sign(u) * u**4, rng) * (1.2 + u[:, -1]))


def steps(u: Floats, rng: np.random.Generator) -> Floats:
    """A sum of products of two threshold dummies, as from double sorts."""
    columns = rng.integers(u.shape[1], size=(_STEPS, 2))
    above = u[:, columns] > rng.uniform(-0.6, 0.6, columns.shape)
    return np.asarray(above.all(axis=2) @ rng.standard_normal(_STEPS))


SHAPES: dict[str, Shape] = {"linear": linear, "tails": tails, "steps": steps}


def plant(panel: Panel, shape: Shape, size: float, rng: np.random.Generator) -> Panel:
    """The prepared `panel` with a `truth` whose standard deviation across assets is `size`.

    The noise is each row's return less the overall mean, times one random sign for its month.
    That leaves no premium of the data's own, and keeps its tails, variances and factors.
    """
    chosen = _chosen_columns(panel, rng)
    u = np.concatenate([ranks(month)[:, chosen] for month in panel.each_month()]).astype(float)
    premium, month = shape(u, rng), panel.month_of_row
    premium -= premium.mean()
    spread, level = premium.std(), np.nanmean(panel.target)
    truth = level + premium * (size / spread if spread else 0)
    signs = rng.choice([-1, 1], panel.n_months)
    target = truth + signs[month] * (panel.target - level)
    # A factor's shock is part of the month's noise, so it takes the same sign.
    known = ~np.isnan(panel.factors)
    means = np.where(known, panel.factors, 0).sum(axis=0) / known.sum(axis=0).clip(1)
    factors = means + signs[:, None] * (panel.factors - means)
    return replace(panel, target=target, realized=target, truth=truth, factors=factors)


def _chosen_columns(panel: Panel, rng: np.random.Generator) -> list[int]:
    """Some characteristics at random, and last the one that follows `ivol` most closely."""
    order: list[int] = rng.permutation(len(panel.names)).tolist()
    if panel.ivol is not None:
        known = np.flatnonzero(panel.ivol > 0)[:: max(panel.n_rows // 20_000, 1)]
        if len(known):
            x, ivol = panel.x[known], np.log(panel.ivol[known])
            closeness = (ivol - ivol.mean()) @ x / x.std(axis=0).clip(1e-12)
            order.append(order.pop(order.index(int(closeness.argmax()))))
    return order[-_MOST_RANKS:]
