"""The covariance of the summed scores, from fewer months than there are terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.lowrank import LowRank
from premia.models.sieve.terms import Block

_BORROWED_MONTHS = 8  # of its block's mean variance, which steady each score's own
_MONTHS_PER_FACTOR = 4


@dataclass(frozen=True)
class Noise:
    """The covariance of the column sums of months x terms of surprises, in two forms."""

    steady: LowRank
    """To weigh the evidence by: each score's own variance, and a few factors."""
    observed: LowRank
    """To judge the result by: the same variances, with every correlation that the months show."""

    @classmethod
    def of(cls, surprises: Floats, blocks: Ints, floor: Floats, horizon: int) -> Self:
        """The variances `floor` are added to both."""
        months, squares = len(surprises), _squares(surprises)
        varies = squares > 1e-6 * floor
        usual = np.bincount(blocks, squares) / np.bincount(blocks, varies).clip(1)
        own, overlap = months / (months + _BORROWED_MONTHS), _overlap(surprises, horizon)
        variances = (own * squares + (1 - own) * usual[blocks]) * overlap
        variances *= months / max(months - horizon, 1)
        deviations = np.sqrt(variances)[:, None]

        standard = surprises / np.sqrt(np.where(varies, squares, np.inf))
        # A timed term's score holds a sampled share of the factors: see `likelihood._scores`.
        hedged, independent = varies & (blocks < Block.TIMING), months / overlap.mean()
        common, alone = _factors(standard[:, hedged], independent)
        loadings, unexplained = np.zeros((len(blocks), common.shape[1])), np.ones(len(blocks))
        loadings[hedged], unexplained[hedged] = common, alone
        # A hedge with estimated loadings leaves more noise than it seems to, as a regression does.
        optimism = hedged * unexplained * 2 * common.shape[1] / (independent - common.shape[1])
        return cls(
            LowRank(loadings * deviations, (unexplained + optimism) * variances + floor),
            LowRank(standard.T * deviations, (optimism + ~varies) * variances + floor),
        )


def _factors(standard: Floats, months: float) -> tuple[Floats, Floats]:
    """The loadings and own variances of columns with unit length, over `months` independent rows.

    With c terms a month, chance adds about 2c times the bulk of the eigenvalues to one that stands
    out. The bulk is the level at which the eigenvalues, so corrected, keep their sum.
    """
    terms = standard.shape[1]
    wide = len(standard) < standard.shape[1]
    values, vectors = np.linalg.eigh(standard @ standard.T if wide else standard.T @ standard)
    values, vectors = values[::-1], vectors[:, ::-1]
    chance, bulks = 2 * terms / months, np.linspace(1, 0.05, 96)[:, None]
    spectrum = np.pad(values, (0, terms))[:terms]
    traces = np.maximum(spectrum - chance * bulks, bulks).sum(axis=1)
    bulk = bulks[np.argmax(np.r_[traces[:-1] <= terms, True]), 0]
    count = min(int((values > (1 + chance) * bulk).sum()), int(months / _MONTHS_PER_FACTOR))
    values, vectors = values[:count], vectors[:, :count]

    loadings = standard.T @ vectors if wide else vectors * np.sqrt(values)
    return loadings * np.sqrt(1 - chance * bulk / values), (1 - _squares(loadings.T)).clip(0.01)


def _overlap(surprises: Floats, horizon: int) -> Floats:
    """The variance of each column's sum, over what independent months would give.

    Targets k months apart share 1 - k/h of their returns. That correlates the scores as far as
    the term persists, which the first autocorrelation tells.
    """
    if horizon == 1:
        return np.ones(surprises.shape[1])
    first = np.einsum("tk,tk->k", surprises[1:], surprises[:-1]) / _squares(surprises).clip(1e-300)
    unbiased = first + (1 + 3 * first) / len(surprises)  # Kendall's correction
    persistence, lags = (unbiased / (1 - 1 / horizon)).clip(0, 1), np.arange(1, horizon)
    return np.asarray(1 + 2 * persistence[:, None] ** lags @ (1 - lags / horizon))


def _squares(matrix: Floats) -> Floats:
    """Each column's sum of squares."""
    return np.asarray(np.einsum("tk,tk->k", matrix, matrix))
