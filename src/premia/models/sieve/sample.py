"""What the sieve keeps of each month: every candidate term's score, and a sample of the rows.

Both are taken once, however many windows hold the month. A refit then reads no row of the panel,
so its cost does not grow with the number of assets.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel
from premia.models.sieve.candidates import candidate_scores
from premia.models.sieve.terms import (
    precisions,
    ranks,
)

KEPT_ROWS = 192
"""The most rows of one month from which the terms' Gram matrix is estimated."""
_ROWS_PER_SLOPE = 20  # a month with fewer has no regression of its own
_LINEAR = 3**0.5  # a rank times this has unit variance


@dataclass(frozen=True)
class Sample:
    """A window's months, less those without returns. Means and sums are under `precisions`."""

    counts: Floats
    means: Floats
    """Each month's mean return."""
    squares: Floats
    """The sum of squares of its returns about that mean."""
    scores: Floats
    """Months x (candidates, then industries): the sum of term x (return - mean).

    For a term that is not linear, the return is also less what `slopes` fit.
    """
    slopes: Floats
    """Months x (linear terms, then industries): each month's own regression on them."""
    linear_gram: Floats
    """Of the same terms, centred within months and summed over all rows."""
    rows: Floats
    """Months x `KEPT_ROWS` x (weight, industry, ranks), in random order; zero beyond the count."""
    macro: Floats

    @classmethod
    def of(cls, history: Panel) -> Self:
        """From the panel's monthly store."""
        table, macro = history.monthly(_month_summary), history.macro
        if not (used := table[:, 0] > 0).all():
            first, last = used.argmax(), len(used) - used[::-1].argmax()
            kept = slice(first, last) if used[first:last].all() else used  # a slice copies nothing
            table, macro = table[kept], macro[kept]
        width, row = len(history.names) + len(history.industry_names), 2 + len(history.names)
        upper = np.triu_indices(width)
        ends = np.cumsum([3, width, len(upper[0]), KEPT_ROWS * row])
        head, slopes, products, rows, scores = np.split(table, ends, axis=1)
        gram = np.empty((width, width))
        gram[upper] = gram.T[upper] = products.sum(axis=0)
        counts, means, squares = head.T
        rows = rows.reshape(len(table), KEPT_ROWS, row)
        return cls(counts, means, squares, scores, slopes, gram, rows, macro)


def _month_summary(month: Panel) -> Floats:
    """A monthly statistic: all that `Sample` needs of one month, end to end."""
    rows = _Rows.of(month)
    count, width = rows.ranked.shape
    mean = float(rows.weights @ rows.returns / max(count, 1))
    deviations = rows.returns - mean
    gram, linear_scores = rows.linear_gram(), rows.linear_scores(deviations)
    slopes = _own_slopes(gram, linear_scores, count)
    weighted = (rows.weights * (deviations - rows.fitted(slopes))).astype(np.float32)
    other_scores = np.concatenate(candidate_scores(rows.ranked, weighted))[width:]
    scores = linear_scores[:width], other_scores, linear_scores[width:]

    rng = np.random.default_rng(int(month.months[0].astype(np.int64)) % 2**32)
    chosen, kept = rng.permutation(count)[:KEPT_ROWS], np.zeros((KEPT_ROWS, 2 + width))
    columns = (rows.weights, rows.industry, rows.ranked)
    kept[: len(chosen)] = np.column_stack([column[chosen] for column in columns])
    head, upper = [count, mean, rows.weights @ deviations**2], ~np.tri(len(gram), k=-1, dtype=bool)
    return np.concatenate([head, slopes, gram[upper], kept.ravel(), *scores])


def _own_slopes(gram: Floats, scores: Floats, count: int) -> Floats:
    """One month's regression, barely shrunk; zero where it would fit much of the noise."""
    slopes, present = np.zeros(len(gram)), np.diag(gram) > 0
    if count > _ROWS_PER_SLOPE * present.sum() > 0:
        own = gram[np.ix_(present, present)]
        ridge = np.diag(np.diag(own) * present.sum() / count + 1e-6)  # the dummies are collinear
        slopes[present] = np.linalg.solve(own + ridge, scores[present])
    return slopes


@dataclass(frozen=True)
class _Rows:
    """One month's rows with a return. Its linear terms are the scaled ranks, then the dummies."""

    ranked: Floats
    weights: Floats
    """With a mean of one."""
    returns: Floats
    industry: Ints
    industries: int

    @classmethod
    def of(cls, month: Panel) -> Self:
        ranked, known = ranks(month), np.flatnonzero(~np.isnan(month.target))
        # Ordered by content, so that neither sums nor the sample depend on the assets' names.
        content = np.einsum("nk->n", ranked, dtype=np.float64)
        order = known[np.lexsort([content[known], month.target[known]])]
        weights = precisions(month)[order].astype(np.float64)
        weights *= len(order) / max(weights.sum(), 1e-9)
        industry = np.full(len(order), -1) if month.industry is None else month.industry[order]
        industries = len(month.industry_names)
        return cls(ranked.take(order, 0), weights, month.target[order], industry, industries)

    def linear_scores(self, values: Floats) -> Floats:
        """Each linear term's weighted sum of term x `values`, not centred."""
        weighted = self.weights * values
        by_industry = np.bincount(self.industry + 1, weighted, self.industries + 1)[1:]
        return np.append(_LINEAR * (weighted.astype(np.float32) @ self.ranked), by_industry)

    def linear_gram(self) -> Floats:
        """Of the linear terms, centred."""
        from scipy.sparse import csc_array

        count, width = self.ranked.shape
        roots, sums = np.sqrt(self.weights, dtype=np.float32), self.linear_scores(np.ones(count))
        scaled = self.ranked * (_LINEAR * roots)[:, None]
        entries = roots, self.industry + 1, np.arange(count + 1)  # the unknown industry is row 0
        by_industry = (csc_array(entries, (self.industries + 1, count)) @ scaled)[1:]
        gram = np.block([[scaled.T @ scaled, by_industry.T], [by_industry, np.diag(sums[width:])]])
        return np.asarray(gram - np.outer(sums, sums) / max(count, 1))

    def fitted(self, slopes: Floats) -> Floats:
        """The linear terms times `slopes`, centred."""
        on_ranks, on_dummies = np.split(slopes, [self.ranked.shape[1]])
        values = self.ranked @ (_LINEAR * on_ranks).astype(np.float32)
        values = values + np.r_[on_dummies, 0][self.industry]
        return np.asarray(values - self.weights @ values / max(len(values), 1))
