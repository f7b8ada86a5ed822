"""The terms' second moments G for an average row, with each term centred in its month.

They are exact among the linear terms and industries, and otherwise come from a sample of the rows.
"""

import numpy as np

from premia.core.arrays import Floats
from premia.core.panel import Panel
from premia.core.spectrum import symmetric_inverse_root
from premia.models.sieve.sample import KEPT_ROWS, Sample
from premia.models.sieve.selection import Selection

COLLINEAR = 1e-4
"""Below this mean square, what is left of a term is rounding error: G is summed in float32."""
_ROWS = 10_000  # about as many are sampled; more would change little
_CHUNK = 1_000  # rows at a time, so that their terms stay in the processor's cache


def cross_sectional_gram(
    sample: Sample, selection: Selection, history: Panel
) -> tuple[Floats, int]:
    """G, zero for the terms that move all assets alike, and the number of rows sampled."""
    gram, rows = _sampled(sample, selection, history)
    gram[selection.level] = gram[:, selection.level] = 0
    linear, positions = selection.linear, selection.linear_positions(sample)
    exact = sample.linear_gram[np.ix_(positions, positions)] / sample.counts.sum()
    sampled = gram[np.ix_(linear, linear)]
    # The other terms keep their sampled slopes on the linear ones, and what those leave.
    root = symmetric_inverse_root(sampled, COLLINEAR)
    slopes = root @ (root @ gram[linear])
    slopes[:, linear] = np.eye(len(exact))
    return gram + slopes.T @ (exact - sampled) @ slopes, rows


def _sampled(sample: Sample, selection: Selection, history: Panel) -> tuple[Floats, int]:
    terms, months = selection.terms, len(sample.counts)
    each = int(min(max(_ROWS // months, 8), KEPT_ROWS, sample.counts.max()))
    rows, used = sample.rows[:, :each].astype(np.float32), np.minimum(sample.counts, each)
    weights, ranked = rows[:, :, 0], rows[:, :, 2:]
    industry = terms.industry_of(history, rows[:, :, 1].astype(int))
    shares = weights / weights.sum(axis=1, keepdims=True)
    stands_for = (sample.counts - 1) / np.maximum(used - 1, 1) / sample.counts.sum()
    roots = np.sqrt(weights * stands_for[:, None], dtype=np.float32)

    gram, step = np.zeros((len(terms.products),) * 2), _CHUNK // each
    for some in (slice(start, start + step) for start in range(0, months, step)):
        macro = sample.macro[some].repeat(each, axis=0)
        values = terms.of_rows(np.concatenate(ranked[some]), macro, industry[some].ravel())
        by_month = values.reshape(len(values), -1, each)
        by_month -= np.einsum("ktn,tn->kt", by_month, shares[some])[:, :, None]
        values *= roots[some].ravel()
        gram += values @ values.T
    return gram, int(used.sum())
