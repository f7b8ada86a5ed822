"""What the sieve keeps of each month: every candidate term's score, and a sample of the rows.

Both are taken once, however many windows hold the month. A refit then reads no row of the panel,
so its cost does not grow with the number of assets.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from math import comb
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel
from premia.models.sieve.terms import (
    HIGHEST_DEGREE,
    Block,
    Product,
    legendre,
    legendre_coefficients,
    precisions,
    ranks,
)

KEPT_ROWS = 192
"""The most rows of one month from which the terms' Gram matrix is estimated."""
_MOST_CANDIDATES = 16_000  # in pairs and triples, which bounds the memory that scores take
_ROWS_PER_SLOPE = 20  # a month with fewer has no regression of its own
_PAIR_BLOCKS = {
    (1, 1): Block.PAIR,
    (1, 2): Block.BENT_PAIR,
    (2, 2): Block.TWISTED_PAIR,
    (1, 3): Block.TWISTED_PAIR,
}


@dataclass(frozen=True)
class Candidates:
    """Every term in the ranks alone that a fit may choose, in the order of the scores."""

    products: list[Product]
    blocks: Ints
    variables: Ints
    """Candidates x 3; a term with fewer factors repeats its first variable."""
    pair_degrees: list[tuple[int, int]]
    triples: bool


@cache
def candidates(width: int) -> Candidates:
    """For `width` characteristics. The more there are, the fewer kinds of product fit in."""
    degrees = range(1, HIGHEST_DEGREE + 1)
    products: list[Product] = [((j, d),) for d, j in product(degrees, range(width))]
    own = {1: Block.LINEAR, 2: Block.CURVE, 3: Block.CURVE}
    blocks = [own.get(degree, Block.WIGGLE) for ((_, degree),) in products]
    room, pair_degrees = _MOST_CANDIDATES, list[tuple[int, int]]()
    for (first, second), block in _PAIR_BLOCKS.items():
        rows, columns = _pairs(width, first == second)
        room -= len(rows)
        if room >= 0 or not pair_degrees:
            pair_degrees.append((first, second))
            pairs = zip(rows.tolist(), columns.tolist(), strict=True)
            products += [((j, first), (k, second)) for j, k in pairs]
            blocks += [block] * len(rows)
    if triples := comb(width, 3) <= room:
        products += [tuple((j, 1) for j in three) for three in combinations(range(width), 3)]
        blocks += [Block.TRIPLE] * comb(width, 3)
    variables = np.array([[v for v, _ in (p * 3)[:3]] for p in products], int).reshape(-1, 3)
    return Candidates(products, np.array(blocks, int), variables, pair_degrees, triples)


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
    ranked, known = ranks(month), np.flatnonzero(~np.isnan(month.target))
    # Ordered by content, so that neither sums nor the sample depend on the assets' names.
    content = ranked.sum(axis=1, dtype=np.float64)
    order = known[np.lexsort([content[known], month.target[known]])]
    ranked, weights, returns = ranked[order], precisions(month)[order], month.target[order]
    industry = np.full(len(order), -1) if month.industry is None else month.industry[order]
    count, width = ranked.shape
    shares = weights / np.float32(max(weights.sum(dtype=float), 1e-9))
    mean, roots = float(shares @ returns), np.sqrt(count * shares)

    linear = np.zeros((count, width + len(month.industry_names)), np.float32)
    linear[:, :width] = legendre(ranked, 1)
    linear[np.flatnonzero(industry >= 0), width + industry[industry >= 0]] = 1
    present = linear.any(axis=0)  # so that no sum depends on industries that come later
    linear -= shares @ linear
    linear *= roots[:, None]
    deviations = (roots * (returns - mean)).astype(np.float32)
    gram, linear_scores = (linear.T @ linear).astype(float), deviations @ linear
    slopes = np.zeros(len(gram))
    if count > _ROWS_PER_SLOPE * present.sum() > 0:
        own = gram[np.ix_(present, present)]
        ridge = np.diag(np.diag(own) * present.sum() / count + 1e-6)  # the dummies are collinear
        slopes[present] = np.linalg.solve(own + ridge, linear_scores[present])
    residuals = deviations - linear @ slopes.astype(np.float32)
    nonlinear_scores = np.concatenate(_scores(ranked, roots * residuals))[width:]
    scores = linear_scores[:width], nonlinear_scores, linear_scores[width:]

    rng = np.random.default_rng(int(month.months[0].astype(np.int64)) % 2**32)
    chosen, rows = rng.permutation(count)[:KEPT_ROWS], np.zeros((KEPT_ROWS, 2 + width))
    rows[: len(chosen)] = np.column_stack([roots[chosen] ** 2, industry[chosen], ranked[chosen]])
    head, products = [count, mean, deviations @ deviations], gram[~np.tri(*gram.shape, -1, bool)]
    return np.concatenate([head, slopes, products, rows.ravel(), *scores])


def _scores(ranked: Floats, weighted: Floats) -> list[Floats]:
    """Each candidate's sum of term x `weighted`, by matrix products that build no term."""
    width = ranked.shape[1]
    kinds, power, moments = candidates(width), ranked.copy(), []
    for _ in range(HIGHEST_DEGREE):
        moments.append(weighted @ power)
        power *= ranked
    scores = [(legendre_coefficients()[1:, 1:] @ np.array(moments)).ravel()]

    shapes = {degree: legendre(ranked, degree) for _, degree in kinds.pair_degrees}
    left = {degree: shapes[degree].T * weighted for degree in dict(kinds.pair_degrees)}
    for first, second in kinds.pair_degrees:
        scores.append((left[first] @ shapes[second])[_pairs(width, first == second)])
    for j in range(width - 2) if kinds.triples else ():
        later = shapes[1][:, j + 1 :]
        scores.append(((later.T * left[1][j]) @ later)[_pairs(width - j - 1, True)])
    return scores


@cache
def _pairs(width: int, symmetric: bool) -> tuple[Ints, Ints]:
    """The pairs of different characteristics; one order of each if the order makes no odds."""
    rows, columns = np.nonzero(~np.tri(width, dtype=bool) if symmetric else np.eye(width) == 0)
    return rows, columns
