"""What the months say of the terms' coefficients: the month-clustered sandwich as a likelihood.

With G the terms' Gram matrix, the summed score s is normal about G beta, with the covariance S
that the months' scores show. So the information is G S^-1 G, and the evidence G S^-1 s.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.models.sieve.noise import Noise
from premia.models.sieve.sample import KEPT_ROWS, Sample
from premia.models.sieve.selection import Selection
from premia.models.sieve.terms import Block

_GRAM_ROWS = 20_000  # about as many rows estimate G; more would change little
_COLLINEAR = 1e-4  # of a term's usual sum of squares; G is summed in float32
_MARKET_ASSETS = 5  # a month with this many assets says half as much of the level as a full one


@dataclass(frozen=True)
class Likelihood:
    """log p(returns | beta) = evidence'beta - beta'information beta / 2, plus a constant."""

    information: Floats
    evidence: Floats
    noise: Floats
    """The covariance of `evidence`, which `information` would be were the weights the best."""
    gram: Floats
    """The terms' second moments for an average row."""
    riskiness: Floats
    """The variance of each term's own monthly slope, up to a constant; 0 if it never varied."""
    volatility: float
    """The root mean square of the returns, which sets the priors' unit."""

    @classmethod
    def of(cls, sample: Sample, selection: Selection, history: Panel) -> Self:
        """For the selected terms, from the months of `sample`."""
        level, series = selection.columns < 0, selection.series
        rows, counts = sample.counts.sum(), sample.counts[:, None]
        # The market's noise does not fall with the number of assets, as the rest does.
        fullness = counts / (counts + _MARKET_ASSETS)
        shares = np.where(level, fullness / fullness.sum(), counts / rows)
        gram, sampled = _sampled_gram(sample, selection, history)
        gram[level] = gram[:, level] = 0
        gram = _with_exact_linear_part(gram, sample, selection)
        gram[np.ix_(level, level)] = (shares * series)[:, level].T @ series[:, level]

        scores = _scores(sample, selection, gram)
        scores[:, level] = shares[:, level] * sample.means[:, None]
        total = (scores * series).sum(axis=0)
        surprises = (scores - shares * scores.sum(axis=0)) * series
        surprises -= shares * surprises.sum(axis=0)

        whiten = _whitener(gram, selection.blocks)
        volatility = np.sqrt((sample.squares.sum() + sample.counts @ sample.means**2) / rows)
        volatility = float(volatility) or 1e-8  # returns that never move
        total, whitened = total @ whiten, surprises @ whiten
        # A sampled G mistakes some of one term's premium for another's.
        signal = total[~level] @ total[~level] - np.square(whitened[:, ~level]).sum()
        floor = ~level * max(signal, 0) * (1 / sampled - 1 / rows) + 1e-8 * volatility**2 / rows
        noise = Noise.of(whitened, selection.blocks, floor, history.horizon)
        design, sizes = whiten.T @ gram, np.diag(gram)
        weights = _solve(noise.steady, design)
        root = np.vstack(
            [noise.observed.loadings.T @ weights, noise.observed.diagonal[:, None] ** 0.5 * weights]
        )
        riskiness = np.square(surprises).sum(axis=0) / np.where(sizes > _COLLINEAR, sizes, np.inf)
        return cls(design.T @ weights, total @ weights, root.T @ root, gram, riskiness, volatility)


def _linear_terms(sample: Sample, selection: Selection) -> tuple[Mask, Ints]:
    """Marks the linear terms and the industries, and gives their columns in `Sample.slopes`."""
    linear = np.isin(selection.blocks, (Block.LINEAR, Block.INDUSTRY))
    skipped = sample.scores.shape[1] - len(sample.linear_gram)  # the industries' scores come last
    return linear, (selection.columns - skipped * (selection.blocks == Block.INDUSTRY))[linear]


def _scores(sample: Sample, selection: Selection, gram: Floats) -> Floats:
    """Months x terms, over the number of rows, and not yet times their series.

    What a month's linear slopes give to another term's score is put back through the sampled G.
    Were it not, G's error would look like a hedge for the slopes' factors, and the premiums on
    those factors would be hedged away with them.
    """
    rows, (linear, positions) = sample.counts.sum(), _linear_terms(sample, selection)
    scores = sample.scores[:, selection.columns.clip(0)] / rows
    slopes = sample.slopes[:, positions] * sample.counts[:, None] / rows
    _, first, same = np.unique(selection.columns, return_index=True, return_inverse=True)
    untimed = first[same]  # the term in the ranks alone, which comes before its timed forms
    return np.asarray(scores + slopes @ (gram[linear][:, untimed] * ~linear[untimed]))


def _with_exact_linear_part(gram: Floats, sample: Sample, selection: Selection) -> Floats:
    """The other terms keep their sampled slopes on the linear ones, and what those leave."""
    linear, positions = _linear_terms(sample, selection)
    exact = sample.linear_gram[np.ix_(positions, positions)] / sample.counts.sum()
    sampled = gram[np.ix_(linear, linear)]
    root = _inverse_root(sampled)
    slopes = root @ (root @ gram[linear])
    slopes[:, linear] = np.eye(len(exact))
    return np.asarray(gram + slopes.T @ (exact - sampled) @ slopes)


def _sampled_gram(sample: Sample, selection: Selection, history: Panel) -> tuple[Floats, int]:
    """The second moments of the terms, centred within months, and the number of rows used."""
    months = len(sample.counts)
    each = int(min(max(_GRAM_ROWS // months, 8), KEPT_ROWS, sample.counts.max()))
    rows = sample.rows[:, :each].astype(np.float32)
    weights, used = rows[:, :, 0], np.minimum(sample.counts, each)
    flat = rows.reshape(months * each, -1)
    industry = selection.terms.industry_of(history, flat[:, 1].astype(int))
    values = selection.terms.of_rows(flat[:, 2:], sample.macro.repeat(each, axis=0), industry)
    values = values.reshape(-1, months, each)
    shares = weights / weights.sum(axis=1, keepdims=True)
    values -= np.einsum("ktn,tn->kt", values, shares)[:, :, None]
    stands_for = (sample.counts - 1) / np.maximum(used - 1, 1) / sample.counts.sum()
    values *= np.sqrt(weights * stands_for[:, None], dtype=np.float32)
    values = values.reshape(len(values), -1)
    return (values @ values.T).astype(np.float64), int(used.sum())


def _whitener(gram: Floats, blocks: Ints) -> Floats:
    """W with W'GW = I, but for collinear terms, whose directions are dropped.

    Each block is taken less the earlier ones, and then whitened with the least change. So a score
    still belongs to its term, and the order within a block makes no difference.
    """
    whiten = np.zeros_like(gram)
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(blocks)) + 1, len(blocks)]):
        earlier, own = whiten[:start, :start], slice(start, stop)
        shared = earlier.T @ gram[:start, own]
        whiten[own, own] = _inverse_root(gram[own, own] - shared.T @ shared)
        whiten[:start, own] = -earlier @ (shared @ whiten[own, own])
    return whiten


def _inverse_root(gram: Floats) -> Floats:
    """The symmetric one, which is zero in the directions of collinear terms."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > _COLLINEAR
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T)


def _solve(covariance: LowRank, matrix: Floats) -> Floats:
    """covariance^-1 matrix, by Woodbury's identity."""
    weighted = covariance.loadings / covariance.diagonal[:, None]
    capacitance = np.eye(weighted.shape[1]) + covariance.loadings.T @ weighted
    correction = weighted @ np.linalg.solve(capacitance, weighted.T @ matrix)
    return np.asarray(matrix / covariance.diagonal[:, None] - correction)
