"""How closely columns follow outcomes, and whether that is beyond a limit by more than chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from premia.core.arrays import Floats, Ints, Mask

# In standard errors. Thousands of pairs are tried, so chance alone reaches four.
_BEYOND_LIMIT, _BEYOND_ZERO = 3.0, 6.0
_BETWEEN_GROUPS = 4.0  # the most that is asked of the groups, which may be few
_LEAST_ROWS, _LEAST_GROUPS = 30, 8
_PERFECT = 0.995  # a correlation of one is no more than this evidence
_LOWER_QUARTILE = 0.319  # of the size of a standard normal variable


@dataclass(frozen=True)
class Agreement:
    """Sums over the rows on which both are known: groups x columns x outcomes."""

    SURE: ClassVar[float] = 3.5
    """The `deviations` that count, where they only confirm another sign."""

    products: Floats
    squares: Floats
    outcome_squares: Floats
    freedom: Floats
    """The rows, less one for each group."""

    @classmethod
    def of(cls, columns: Floats, outcomes: Floats, offsets: Ints) -> Self:
        """From centred values, NaN where unknown. A column that is all 0 in a group sits it out."""
        sums = np.empty((4, len(offsets) - 1, columns.shape[1], outcomes.shape[1]), np.float32)
        (z, z_known), (y, y_known) = _zero_filled(columns), _zero_filled(outcomes)
        for group, (start, stop) in enumerate(pairwise(offsets)):
            rows = slice(start, stop)
            a, a_known, b, b_known = z[rows].T, z_known[rows].T, y[rows], y_known[rows]
            sums[:, group] = a @ b, (a * a) @ b_known, a_known @ (b * b), a_known @ b_known
        sums[3] -= 1
        sums *= sums[1] > 0
        return cls(*sums)

    @property
    def correlation(self) -> Floats:
        """Columns x outcomes, over all groups."""
        return _correlation(*(sums.sum(axis=0) for sums in self._moments))

    @property
    def deviations(self) -> Floats:
        """The correlation in standard errors, were the rows independent."""
        deviations: Floats = self.correlation * np.sqrt(self.freedom.sum(axis=0))
        return deviations

    def beyond(self, limit: float | Floats) -> Mask:
        """Columns x outcomes: whether the correlation is surely larger in size than `limit`.

        Assets move together, so both the rows and the spread between groups must bear that out.
        """
        products, squares, outcome_squares = self._moments
        scales = np.sqrt(squares * outcome_squares)
        surprises = products - self.correlation * scales
        freedom = np.maximum((scales > 0).sum(axis=0) - 1, 1)
        between = np.sqrt((surprises**2).sum(axis=0) * (1 + 1 / freedom))
        between /= np.maximum(scales.sum(axis=0), np.finfo(np.float32).tiny)
        rows = self.freedom.sum(axis=0)

        def margin(deviations: float) -> Floats:
            by_groups = _student(min(deviations, _BETWEEN_GROUPS), freedom) * between
            by_rows = deviations / np.sqrt(np.maximum(rows, 1))
            wider: Floats = np.maximum(by_rows, by_groups)
            return wider

        least = np.maximum(np.arctanh(limit) + margin(_BEYOND_LIMIT), margin(_BEYOND_ZERO))
        beyond: Mask = (_evidence(self.correlation) > least) & (rows >= _LEAST_ROWS)
        return beyond

    def strongest_spans(self, limits: Mapping[int, float]) -> dict[int, tuple[range, float]]:
        """For each column that is surely beyond a limit in some run of groups: where, and how far.

        `limits` is by the run's length. The first outcome counts.
        """
        moments = np.stack([*self._moments, self.freedom, self.freedom > 0])[..., 0]
        totals = np.pad(moments.cumsum(axis=1, dtype=np.float64), [(0, 0), (1, 0), (0, 0)])
        spread, found = self._quiet_spread(), {}
        for span, limit in limits.items():
            *sums, rows, groups = totals[:, span:] - totals[:, :-span]
            error = np.maximum(1 / np.sqrt(rows.clip(1)), spread / np.sqrt(groups.clip(1)))
            correlation = _correlation(*sums)
            excess = _evidence(correlation) - np.arctanh(limit) - _BEYOND_ZERO * error
            excess[(rows < _LEAST_ROWS) | (2 * groups < span)] = -np.inf
            for column in np.flatnonzero((excess > 0).any(axis=0)).tolist():
                start = int(excess[:, column].argmax())
                found[column] = range(start, start + span), float(correlation[start, column])
        return found

    def _quiet_spread(self) -> Floats:
        """A group's correlation's standard deviation, from the groups that no leak touches."""
        counted, correlations = self.freedom[..., 0] > 0, _correlation(*self._moments)[..., 0]
        quartile = counted.sum(axis=0) // 4, np.arange(counted.shape[1])
        spreads = [
            np.sort(np.where(counted, np.abs(correlations - centre), np.inf), axis=0)[quartile]
            for centre in (0, self.correlation[:, 0])
        ]
        few = counted.sum(axis=0) < _LEAST_GROUPS
        return np.where(few, np.inf, np.minimum(*spreads) / _LOWER_QUARTILE)

    @property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        return self.products, self.squares, self.outcome_squares


def _zero_filled(values: Floats) -> tuple[Floats, Floats]:
    known = ~np.isnan(values)
    return np.where(known, values, 0).astype(np.float32, copy=False), known.astype(np.float32)


def _correlation(products: Floats, squares: Floats, outcome_squares: Floats) -> Floats:
    scale = np.sqrt(np.maximum(squares * outcome_squares, 0))
    return np.divide(products, scale, out=np.zeros_like(products), where=scale > 0)


def _evidence(correlation: Floats) -> Floats:
    """Fisher's transform of the size: its standard error does not depend on the correlation."""
    return np.arctanh(np.minimum(np.abs(correlation), _PERFECT))


def _student(deviations: float, freedom: Ints) -> Floats:
    """About the value of Student's t that is as rare as so many normal deviations."""
    return np.sqrt(freedom * np.expm1(deviations**2 / (freedom - 0.5)))
