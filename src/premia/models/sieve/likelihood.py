"""What the months say of the terms' coefficients: the month-clustered sandwich as a likelihood.

With G the terms' Gram matrix, the summed score s is normal about G beta, with the covariance S
that the months' scores show. So the information is G S^-1 G, and the evidence G S^-1 s.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.core.spectrum import symmetric_inverse_root
from premia.models.sieve.gram import COLLINEAR, cross_sectional_gram
from premia.models.sieve.noise import Noise
from premia.models.sieve.sample import Sample
from premia.models.sieve.selection import Selection

_MARKET_ASSETS = 5  # a month with this many assets says half as much of the level as a full one


@dataclass(frozen=True)
class Likelihood:
    """log p(returns | beta) = evidence'beta - beta'information beta / 2, plus a constant.

    The coefficients beta are in units of `volatility`.
    """

    information: Floats
    evidence: Floats
    noise: Floats
    """R with R R' the covariance of `evidence`, which would be `information` if S were known."""
    gram: Floats
    """The terms' second moments for an average row."""
    riskiness: Floats
    """The variance of each term's own monthly slope, up to a constant; 0 if it never varied."""
    volatility: float
    """The root mean square of one month's returns, whatever the horizon."""

    @classmethod
    def of(cls, sample: Sample, selection: Selection, history: Panel) -> Self:
        """For the selected terms, from the months of `sample`."""
        level, series = selection.level, selection.series
        rows, counts = sample.counts.sum(), sample.counts[:, None]
        mean_square = (sample.squares.sum() + sample.counts @ sample.means**2) / rows
        volatility = (
            float(np.sqrt(history.horizon * mean_square)) or 1e-8
        )  # for returns that never move
        # The market's noise does not fall with the number of assets, as the rest does.
        fullness = counts / (counts + _MARKET_ASSETS)
        shares = np.where(level, fullness / fullness.sum(), counts / rows)
        gram, sampled = cross_sectional_gram(sample, selection, history)
        gram[np.ix_(level, level)] = (shares * series)[:, level].T @ series[:, level]

        scores = _scores(sample, selection, gram) / volatility
        scores[:, level] = shares[:, level] * sample.means[:, None] / volatility
        surprises = (scores - shares * scores.sum(axis=0)) * series
        surprises -= shares * surprises.sum(axis=0)
        sizes = np.diag(gram)
        riskiness = np.square(surprises).sum(axis=0) / np.where(sizes > COLLINEAR, sizes, np.inf)

        whiten, design = _whitened(gram, selection.blocks)
        total, surprises = (scores * series).sum(axis=0) @ whiten, surprises @ whiten
        # A sampled G mistakes some of one term's premium for another's.
        curved = ~level & ~selection.linear
        signal = total[curved] @ total[curved] - np.square(surprises[:, curved]).sum()
        floor = ~level * max(signal, 0) * (1 / sampled - 1 / rows) + 1e-8 / rows
        noise = Noise.of(surprises, selection.blocks, floor, history.horizon)

        weights = _solve(noise.steady, design)
        observed = noise.observed
        root = np.hstack([weights.T @ observed.loadings, weights.T * observed.diagonal**0.5])
        return cls(design.T @ weights, total @ weights, root, gram, riskiness, volatility)


def _scores(sample: Sample, selection: Selection, gram: Floats) -> Floats:
    """Months x terms, over the number of rows, and not yet times their series.

    What a month's linear slopes give to another term's score is put back through the sampled G.
    Were it not, G's error would look like a hedge for the slopes' factors, and the premiums on
    those factors would be hedged away with them.
    """
    rows, linear = sample.counts.sum(), selection.linear
    scores = np.zeros_like(selection.series)
    scores[:, ~selection.level] = sample.scores[:, selection.columns[~selection.level]] / rows
    slopes = sample.slopes[:, selection.linear_positions(sample)] * sample.counts[:, None] / rows
    _, first, same = np.unique(selection.columns, return_index=True, return_inverse=True)
    untimed = first[same]  # the term in the ranks alone, which comes before its timed forms
    return np.asarray(scores + slopes @ (gram[linear][:, untimed] * ~linear[untimed]))


def _whitened(gram: Floats, blocks: Ints) -> tuple[Floats, Floats]:
    """W with W'GW = I, but for collinear terms, whose directions are dropped; and W'G.

    Each block is taken less the earlier ones, and then whitened with the least change. So a score
    still belongs to its term, and the order within a block makes no difference.
    """
    whiten, design = np.zeros_like(gram), np.zeros_like(gram)
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(blocks)) + 1, len(blocks)]):
        own, shared = slice(start, stop), design[:start, start:stop]
        left = gram[own, start:] - shared.T @ design[:start, start:]
        whiten[own, own] = root = symmetric_inverse_root(left[:, : stop - start], COLLINEAR)
        whiten[:start, own] = -whiten[:start, :start] @ (shared @ root)
        design[own, start:] = root @ left
    return whiten, design


def _solve(covariance: LowRank, matrix: Floats) -> Floats:
    """covariance^-1 matrix, by Woodbury's identity."""
    weighted = covariance.loadings / covariance.diagonal[:, None]
    capacitance = np.eye(weighted.shape[1]) + covariance.loadings.T @ weighted
    correction = weighted @ np.linalg.inv(capacitance) @ (weighted.T @ matrix)
    return np.asarray(matrix / covariance.diagonal[:, None] - correction)
