"""The kernel's covariates z: a constant and the predictors, weighted block by block."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from premia.core import design
from premia.core.arrays import Floats, Ints
from premia.core.design import ScaledColumns
from premia.core.moments import Moments, base_products
from premia.core.panel import Panel
from premia.models.coco.settings import CocoSettings

CANDIDATES_A_MONTH = 128


@dataclass(frozen=True)
class Covariates:
    """What each block of predictors is multiplied by, beside a constant of one.

    Unweighted, a hundred characteristics would drown the constant, which carries the market
    factor, and a macro series far from its mean would shrink every exposure of its month.
    """

    characteristics: float
    industries: float
    macro: float

    @classmethod
    def of(cls, settings: CocoSettings, train: Panel) -> Self:
        """The multipliers that make each block about as long as its weight."""
        squared_length = train.monthly(_sum_of_squares).sum() / train.n_rows
        # Rounded to a power of two, so that neighbouring windows share their monthly moments.
        length = 2 ** (round(math.log2(squared_length)) / 2) if squared_length else 1
        return cls(
            settings.characteristic_weight / length,
            settings.industry_weight,
            settings.macro_weight / math.sqrt(max(len(train.macro_names), 1)),
        )

    def inner(self, month: Panel, vectors: Floats) -> Floats:
        """z'v for each row z of a month and each column v."""
        scaled = self._scales(month)[:, None] * vectors
        return design.project(month, scaled, self._terms(month))

    def sums(self, month: Panel, values: Floats) -> Floats:
        """The sum over a month's rows of z times the row's value."""
        return self._scales(month) * design.sums(month, values, self._terms(month))

    def squared_norms(self, month: Panel) -> Floats:
        """|z|^2 for each row of one month, without building z."""
        characteristics = _squares(month) * self.characteristics**2
        macro = np.sum((month.macro[0] * self.macro) ** 2)
        norms: Floats = 1 + characteristics + macro * (1 + month.interactions * characteristics)
        if month.industry is not None:
            norms += self.industries**2 * (month.industry >= 0)
        return norms

    def candidates(self, panel: Panel) -> Floats:
        """z for a sample of each month's rows, chosen and ordered by content alone."""
        positions = panel.monthly(_candidate_positions).astype(int)
        months, slots = np.nonzero(positions >= 0)
        return self.rows(panel, panel.offsets[months] + positions[months, slots])

    def rows(self, panel: Panel, rows: Ints) -> Floats:
        """z for the given rows: [1, predictors], each column with its weight."""
        predictors = design.predictors(self._used(panel), rows)
        return np.column_stack([np.ones(len(rows)), predictors]) * self._scales(panel)

    def normalised_moments(self, panel: Panel) -> Moments:
        """The monthly moments of [z / |z|, x]. A month's rows are read once for all windows."""
        base, *macro = self._terms(panel)
        scaled = (ScaledColumns(term.columns, term.series * self.macro) for term in macro)
        products = panel.monthly(_NormalisedProducts(self))
        return Moments(products, panel.monthly(_known_targets), (base, *scaled))

    def base_scales(self, panel: Panel) -> Floats:
        """The multiplier of each of the base columns [1, characteristics, industries]."""
        widths = [1, len(panel.names), len(panel.industry_names)]
        return np.repeat([1.0, self.characteristics, self.industries], widths)

    def _scales(self, panel: Panel) -> Floats:
        base = self.base_scales(panel)
        macro = (base[term.columns] * self.macro for term in self._terms(panel)[1:])
        return np.concatenate([base, *macro])

    def _terms(self, panel: Panel) -> tuple[ScaledColumns, ...]:
        """Macro series of no weight are left out of z, which spares their columns of zeros."""
        return design.terms(panel)[: None if self.macro else 1]

    def _used(self, panel: Panel) -> Panel:
        return panel if self.macro else replace(panel, macro=panel.macro[:, :0], macro_names=())


@dataclass(frozen=True)
class _NormalisedProducts:
    covariates: Covariates

    def __call__(self, month: Panel) -> Floats:
        inverse_norms = 1 / np.sqrt(self.covariates.squared_norms(month))
        scales = np.append(self.covariates.base_scales(month), 1.0)
        products: Floats = base_products(month, inverse_norms) * np.outer(scales, scales)
        return products


def _squares(month: Panel) -> Floats:
    x = month.x.astype(np.float64)
    squares: Floats = np.einsum("nk,nk->n", x, x)
    return squares


def _sum_of_squares(month: Panel) -> Floats:
    return np.asarray(_squares(month).sum())


def _known_targets(month: Panel) -> Floats:
    return np.array(np.count_nonzero(~np.isnan(month.target)), float)


def _candidate_positions(month: Panel) -> Floats:
    """Evenly spaced rows of `training_order`, padded with -1."""
    order: Ints = design.training_order(month)
    count = min(len(order), CANDIDATES_A_MONTH)
    positions = np.full(CANDIDATES_A_MONTH, -1.0)
    positions[:count] = order[((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)]
    return positions
