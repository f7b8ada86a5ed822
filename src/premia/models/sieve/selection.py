"""Which terms a fit takes, from the training months alone.

Terms that were picked for a large t-ratio would look larger than they are. So a fit takes all
the products of a few parents, and a term's own t-ratio helps its parents only by what it has
beyond the largest that chance gives among so many candidates.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.panel import Panel
from premia.models.sieve.candidates import candidates
from premia.models.sieve.sample import KEPT_ROWS, Sample
from premia.models.sieve.terms import Block, Product, Terms, macro_shape

_MOST_PARENTS = 10
_MOST_TWISTED = 8  # parents of twisted pairs and triples, which are many
_MOST_CURVED = {2: 100, 3: 30}  # the characteristics that get a term of each degree
_MOST_TIMED = 40  # terms in each block of products with macro series
_ROWS_PER_PAIR = 250  # sampled rows for each pair of parents, which brings about eight terms
_BENT_TIMING = ((2, 1), (3, 1), (1, 2), (1, 3), (3, 3))  # degrees of the rank and of the series
_LEAST_SQUARES = 1.0  # of a rank that varies, which adds about one for each row
_NO_PLACE = 10**6
_FACTOR_WORTH = 4.0  # in squared t-ratios, for a slope with e times the usual variance
_BEYOND_CHANCE = 4.0  # added to 2 log(candidates), it lets through one null block in twenty


@dataclass(frozen=True)
class Selection:
    """A fit's terms. Each one's monthly score is a column of `Sample.scores` times a series."""

    terms: Terms
    blocks: Ints
    columns: Ints
    """Of `Sample.scores`; -1 for a term that moves all assets alike."""
    series: Floats
    """Months x terms."""

    @property
    def level(self) -> Mask:
        """Marks the terms that move all assets alike."""
        return self.blocks < Block.LINEAR

    @property
    def linear(self) -> Mask:
        """Marks the linear terms and the industries."""
        return ~self.level & (self.blocks < Block.CURVE)

    def linear_positions(self, sample: Sample) -> Ints:
        """The columns of `sample.slopes` that belong to the `linear` terms."""
        skipped = sample.scores.shape[1] - len(sample.linear_gram)  # the industries come last
        return np.asarray(self.columns - skipped * (self.blocks == Block.INDUSTRY))[self.linear]


def select(sample: Sample, history: Panel) -> Selection:
    """The terms, sorted by block."""
    width, n_macro = len(history.names), len(history.macro_names)
    kinds, shapes = candidates(width), [macro_shape(sample.macro, d) for d in (1, 2, 3)]
    timing = _timing_evidence(sample.scores[:, :width], sample.macro)
    place = _places(sample, width, timing)

    pairs = np.minimum(sample.counts, KEPT_ROWS).sum() / _ROWS_PER_PAIR
    parents = min(int(0.5 + np.sqrt(0.25 + 2 * pairs)), _MOST_PARENTS)
    room = np.where(kinds.blocks < Block.TWISTED_PAIR, parents, min(parents, _MOST_TWISTED))
    taken = (place[kinds.variables].max(axis=1) < room) | (kinds.blocks == Block.LINEAR)
    for degree, most in _MOST_CURVED.items():
        taken[(degree - 1) * width : degree * width] |= place < min(parents**2, most)

    # Each entry: block, product, column of the scores, and series.
    ones, level = np.ones(len(sample.counts)), -1
    entries: list[tuple[int, Product, int, Floats]] = [(Block.INTERCEPT, (), level, ones)]
    entries += [(Block.MACRO, ((width + m, 1),), level, shapes[0][:, m]) for m in range(n_macro)]
    for column in np.flatnonzero(taken).tolist():
        entries.append((kinds.blocks[column], kinds.products[column], column, ones))

    present = sample.scores[:, len(kinds.products) :].any(axis=0)
    codes = sorted(np.flatnonzero(present).tolist(), key=lambda code: history.industry_names[code])
    for number, code in enumerate(codes, width + n_macro):
        entries.append((Block.INDUSTRY, ((number, 1),), len(kinds.products) + code, ones))

    timed = sorted(
        product(np.flatnonzero(place < parents).tolist(), range(n_macro)),
        key=lambda pair: (-timing[pair], place[pair[0]]),
    )
    bent = timed[: _MOST_TIMED // len(_BENT_TIMING)]
    choices = [(Block.TIMING, pair, (1, 1)) for pair in timed[:_MOST_TIMED]]
    choices += [(Block.BENT_TIMING, *choice) for choice in product(bent, _BENT_TIMING)]
    for block, (j, m), (own, other) in choices:
        factors = (j, own), (width + m, other)
        entries.append((block, factors, (own - 1) * width + j, shapes[other - 1][:, m]))

    blocks, products, columns, series = zip(*sorted(entries, key=lambda e: e[0]), strict=True)
    terms = Terms(products, tuple(history.industry_names[code] for code in codes))
    return Selection(terms, np.array(blocks), np.array(columns), np.column_stack(series))


def _places(sample: Sample, width: int, timing: Floats) -> Ints:
    """Each characteristic's place as a parent, from 0; none for one that has not varied yet."""
    kinds = candidates(width)
    squared_t = _squared_t(sample.scores[:, : len(kinds.products)])
    excess = _beyond_chance(squared_t, np.bincount(kinds.blocks)[kinds.blocks])
    strongest = timing.max(axis=1, initial=0)
    for variables in kinds.variables[excess > 0].T:
        np.maximum.at(strongest, variables, excess[excess > 0])
    # Every linear term is taken anyway, so its t-ratio can count in full.
    # So can the swings of its slope, since premiums tend to lie where factors do.
    swings = sample.scores[:, :width].var(axis=0)
    usual = np.median(swings[swings > 0]) if swings.any() else 1
    relevance = squared_t[:width] + 2 * strongest + _FACTOR_WORTH * np.log((swings / usual).clip(1))
    places = np.argsort(np.argsort(-relevance, kind="stable"))
    varied = np.diag(sample.linear_gram)[:width] > _LEAST_SQUARES
    return np.where(varied, places, _NO_PLACE)


def _timing_evidence(linear: Floats, macro: Floats) -> Floats:
    """Characteristics x series: how far beyond chance the slope moves with the series."""
    products = (linear - linear.mean(0))[:, :, None] * (macro - macro.mean(0))[:, None]
    squared_t = _squared_t(products.reshape(len(macro), -1)).reshape(products.shape[1:])
    return _beyond_chance(squared_t, max(squared_t.size, 1))


def _squared_t(scores: Floats) -> Floats:
    """Of each column's mean, on the normal's scale however few the months."""
    months, squares = len(scores), np.einsum("tk,tk->k", scores, scores)
    explained = scores.sum(axis=0) ** 2 / (months * np.where(squares > 0, squares, np.inf))
    return np.asarray(-(months - 1.5) * np.log1p(-explained.clip(0, 1 - 1e-12)))


def _beyond_chance(squared_t: Floats, tried: Ints | int) -> Floats:
    return np.asarray(np.maximum(squared_t - 2 * np.log(tried) - _BEYOND_CHANCE, 0))
