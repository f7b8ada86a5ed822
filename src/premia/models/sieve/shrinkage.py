"""The posterior of the coefficients, under a prior whose scales are integrated out.

A coefficient is normal given its variance. That variance is its block's scale, times its share in
the block, times a heavy-tailed factor of its own. A fitted scale would collapse to zero where the
evidence is weak, and claim to know that the block is empty.

So the scales are integrated, on a grid, by expectation propagation: each term in turn is given
the likelihood that the others leave for it. Nothing is drawn at random.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.models.sieve.likelihood import Likelihood
from premia.models.sieve.selection import Selection
from premia.models.sieve.shares import Shares
from premia.models.sieve.terms import Block

_SWEEPS = 5
_VARIANCES = np.geomspace(1e-11, 1e-1, 32)  # of a coefficient, over the returns' mean square
_TAILS = (2.0, 8.0)  # degrees of freedom: a few strong terms among idle ones, or many alike
_MEDIANS = {Block.INTERCEPT: 0.1, Block.CURVE: 0.02, Block.TIMING: 0.05}
"""From each of these blocks on: the prior median of a block's volatility over that of returns."""
_DAMPING = 0.2


@dataclass(frozen=True)
class ShrunkSlopes:
    """The mean and covariance of the coefficients."""

    mean: Floats
    covariance: Floats
    """In float32."""
    effective_terms: float
    """How many coefficients the data, rather than the prior, have decided."""


def shrink(likelihood: Likelihood, selection: Selection) -> ShrunkSlopes:
    """The posterior for the terms of `selection`."""
    unit, blocks = likelihood.volatility, selection.blocks
    information, evidence = likelihood.information, likelihood.evidence
    sizes = np.diag(likelihood.gram)
    shares_given = Shares.of(selection, likelihood.riskiness)
    variances = _MEDIANS[Block.CURVE] ** 2 / np.bincount(blocks)[blocks]
    for sweep in range(_SWEEPS + 1):
        variances[blocks == Block.INTERCEPT] = 1e4  # as good as flat
        root = _covariance_root(information, variances)
        mean, own = root @ (evidence @ root), np.einsum("kj,kj->k", root, root)
        # The likelihood that is left for each coefficient once the others are integrated out.
        precision, pull = (1 / own - 1 / variances).clip(0), mean / own
        shares = shares_given(sizes * (mean**2 + own))
        tilted = _Tilted.of(precision, pull, shares, blocks, sizes)
        if sweep < _SWEEPS:
            matching = tilted.variance / (1 - precision * tilted.variance).clip(1e-9)
            variances = matching if sweep == 0 else matching * (variances / matching) ** _DAMPING

    given_scales = root.astype(np.float32) @ root.T.astype(np.float32)
    # Doubt about the scales moves each mean, and the other terms make up for it as they can.
    doubt = np.column_stack([tilted.own_doubt, tilted.shared_doubt]) / own[:, None]
    doubt[blocks == Block.INTERCEPT] = 0
    # The sandwich: the evidence's noise, the prior's pull, and that doubt.
    shocks = np.hstack([likelihood.noise, doubt[:, 1:]], dtype=np.float32)
    meat = shocks @ shocks.T + np.diag(1 / variances + doubt[:, 0] ** 2).astype(np.float32)
    covariance = given_scales @ meat @ given_scales * np.float32(unit**2)
    return ShrunkSlopes(unit * mean, covariance, float((1 - own / variances).sum()))


def _covariance_root(information: Floats, variances: Floats) -> Floats:
    """R with R R' = (information + diag(1 / variances))^-1."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    deviations = np.sqrt(variances)
    scaled = information * deviations * deviations[:, None]
    scaled[np.diag_indices_from(scaled)] += 1
    upper, _ = dpotrf(scaled.T, overwrite_a=True)
    inverse, _ = dtrtri(upper, overwrite_c=True)
    return np.asarray(deviations[:, None] * inverse)


@dataclass(frozen=True)
class _Tilted:
    """Each coefficient's posterior under its full prior. Given v, it is N(pull c, c), with
    c = v / (1 + v precision)."""

    variance: Floats
    """The mean of c."""
    own_doubt: Floats
    """How far the coefficient's own factor leaves its mean in doubt."""
    shared_doubt: Floats
    """Terms x blocks: how far the block's scale does, for all its terms at once."""

    @classmethod
    def of(
        cls, precision: Floats, pull: Floats, shares: Floats, blocks: Ints, sizes: Floats
    ) -> "_Tilted":
        prior = shares[:, None] * _VARIANCES
        given = prior / (1 + prior * precision[:, None])
        log_fit = (pull[:, None] ** 2 * given + np.log(given / prior)) / 2
        fit = np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
        scales, kernel = _variance_given_scale()
        marginal = fit @ kernel  # terms x scales
        first, second = fit * given @ kernel / marginal, fit * given**2 @ kernel / marginal

        member = blocks[:, None] == np.unique(blocks)
        # Each block's volatility has a half-Cauchy prior.
        kind = np.searchsorted(list(_MEDIANS), np.unique(blocks), "right") - 1
        medians = np.array(list(_MEDIANS.values()))[kind, None]
        relative = ((sizes * shares) @ member).clip(1e-3)[:, None] * scales / medians**2
        log_mass = member.T @ np.log(marginal) + np.log(relative) / 2 - np.log1p(relative)
        mass = member @ np.exp(log_mass - log_mass.max(axis=1, keepdims=True))
        mass /= mass.sum(axis=1, keepdims=True)

        variance = (mass * first).sum(axis=1)
        shared = (mass * (first - variance[:, None]) ** 2).sum(axis=1)
        own = (mass * (second - first**2)).sum(axis=1).clip(0)
        return cls(variance, pull * own**0.5, member * (pull * shared**0.5)[:, None])


@cache
def _variance_given_scale() -> tuple[Floats, Floats]:
    """Each scale and tail's typical variance, and grid x scales: the inverse gamma's weights."""
    scales, tails = (grid.ravel() for grid in np.meshgrid(_VARIANCES[:-2], _TAILS))
    ratio = scales / _VARIANCES[:, None]
    kernel = np.exp(tails / 2 * (np.log(ratio) - ratio)) + 1e-300
    return scales * (tails + 2) / tails, kernel / kernel.sum(axis=0)
