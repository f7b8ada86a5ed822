"""Every term that a fit may choose, and one month's scores for all of them."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from math import comb

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.models.sieve.terms import (
    HIGHEST_DEGREE,
    Block,
    Product,
    legendre,
    legendre_coefficients,
)

_MOST_CANDIDATES = 16_000  # in pairs and triples, which bounds the memory that scores take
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


def candidate_scores(ranked: Floats, weighted: Floats) -> list[Floats]:
    """Each candidate's sum of term x `weighted`, by matrix products that build no term."""
    width = ranked.shape[1]
    kinds, power, moments = candidates(width), np.ones_like(ranked), []
    for _ in range(HIGHEST_DEGREE):
        power *= ranked
        moments.append(weighted @ power)
    scores = [(legendre_coefficients()[1:, 1:] @ np.array(moments)).ravel()]

    shapes = {degree: legendre(ranked, degree) for degree in {d for _, d in kinds.pair_degrees}}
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
