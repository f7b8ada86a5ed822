"""The shapes of premium that judge the sieve and the default errors.

The method is developed on `premia.studies.planted.SHAPES` in the 1963-1993 stock panel, and on
seeds under 1000 of the simulated markets. These shapes, and any premium planted in the 1985-2017
panel, are written down before the method is fixed and first run after. Do not tune on them: if
the method changes for their sake, write new ones.
"""

import numpy as np


def few_slopes(u, rng):
    """Linear, in three of the ranks."""
    columns = rng.permutation(u.shape[1])[:3]
    return u[:, columns] @ rng.standard_normal(len(columns))


def deciles(u, rng):
    """Earned only in a rank's top or bottom tenth, each at a rate of its own."""
    extremes = np.hstack([u > 0.8, u < -0.8])
    return extremes @ (
        rng.standard_normal(extremes.shape[1]) * (rng.random(extremes.shape[1]) < 0.6)
    )


def trees(u, rng):
    """The sum of three regression trees of depth three."""
    premium = np.zeros(len(u))
    for _ in range(3):
        columns, cuts = rng.integers(u.shape[1], size=7), rng.uniform(-0.5, 0.5, 7)
        node = np.zeros(len(u), int)
        for _ in range(3):
            node = 2 * node + 1 + (u[np.arange(len(u)), columns[node]] > cuts[node])
        premium += rng.standard_normal(15)[node]
    return premium


def neurons(u, rng):
    """A random network with six rectified units, each of which sees every rank."""
    hidden = u @ rng.standard_normal((u.shape[1], 6)) + rng.standard_normal(6)
    return np.maximum(hidden, 0) @ rng.standard_normal(6)


def bumps(u, rng):
    """Six Gaussian bumps, each in a plane of two ranks."""
    premium = np.zeros(len(u))
    for _ in range(6):
        offsets = u[:, rng.permutation(u.shape[1])[:2]] - rng.uniform(-0.8, 0.8, 2)
        premium += rng.standard_normal() * np.exp(-(offsets**2).sum(axis=1) / (2 * 0.35**2))
    return premium


HELD_OUT = {shape.__name__: shape for shape in (few_slopes, deciles, trees, neurons, bumps)}
