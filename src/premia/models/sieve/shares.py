"""How a block's prior variance is shared among its terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.models.sieve.selection import Selection
from premia.models.sieve.terms import Block

_INHERITED = 0.75  # of a share; the rest is equal, so that a term can matter on its own
_BY_RISK = 0.95  # likewise
# Between equal Sharpe ratios (1) and Kozak, Nagel and Santosh's prior (2).
_RISK_POWER = 1.75


@dataclass(frozen=True)
class Shares:
    """A premium is likelier where the simpler terms have one, and where a factor moves."""

    blocks: Ints
    by_risk: Floats
    simpler: Floats
    """Terms x terms: marks the earlier blocks' terms in the very same variables."""
    uses: Floats
    """Terms x variables."""

    @classmethod
    def of(cls, selection: Selection, riskiness: Floats) -> Self:
        """`riskiness` is the variance of each term's monthly slope."""
        (variables, degrees), blocks = selection.terms.array, selection.blocks
        uses = np.zeros((len(blocks), variables.max() + 1))
        uses[np.nonzero(degrees)[0], variables[degrees > 0]] = 1
        named = np.sort(np.where(degrees, variables, -1))
        _, family = np.unique(named, axis=0, return_inverse=True)
        simpler = (family[:, None] == family) & (blocks[:, None] > blocks)
        by_risk = _relative(riskiness**_RISK_POWER, blocks, _BY_RISK)
        return cls(blocks, by_risk, simpler.astype(float), uses)

    def __call__(self, energy: Floats) -> Floats:
        """Each term's prior variance over its block's, given the terms' mean squared premiums."""
        of_one_rank = np.isin(self.blocks, (Block.LINEAR, Block.CURVE, Block.WIGGLE))
        by_variable = (energy * of_one_rank) @ self.uses
        parents = by_variable[self.uses[self.blocks >= Block.WIGGLE].any(axis=0)]
        relevance = by_variable + (parents.mean() if parents.any() else 1)
        from_parents = np.exp(self.uses @ np.log(relevance)) * (self.blocks >= Block.PAIR)
        inherited = np.where(self.simpler.any(axis=1), self.simpler @ energy, from_parents)
        return self.by_risk * _relative(inherited, self.blocks, _INHERITED)


def _relative(values: Floats, blocks: Ints, weight: float) -> Floats:
    """One, moved by `weight` towards each value over its block's mean. Zero counts as unknown."""
    usual = np.bincount(blocks, values) / np.bincount(blocks, values > 0).clip(1)
    relative = np.divide(values, usual[blocks], np.ones(len(values)), where=values > 0)
    return np.asarray(1 - weight + weight * relative)
