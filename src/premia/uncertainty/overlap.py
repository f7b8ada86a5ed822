"""Targets that are means over several months overlap, and so do their months' scores."""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Overlap:
    """Newey and West's remedy, in blocks of twice the horizon. A horizon of 1 needs none."""

    horizon: int
    months: int
    """How many have targets."""

    @property
    def block(self) -> int:
        """The number of consecutive months that are kept together."""
        return 1 if self.horizon == 1 else max(min(2 * self.horizon, self.months // 2), 1)

    @property
    def correction(self) -> float:
        """Undoes what blocks miss of a persistent predictor's variance, and what fitting hides."""
        if self.horizon == 1:
            return 1.0
        lags = np.abs(np.arange(1 - self.horizon, self.horizon))
        seen = (1 - lags / self.horizon) @ (1 - lags / self.block).clip(0) / self.horizon
        return float(self.months / max(self.months - self.block, 1) / seen)

    @property
    def dof(self) -> float:
        """For Student's t. Overlapping blocks are worth half as much again as separate ones."""
        return max(self.months / max(self.block / 1.5, 1) - 1, 1)

    def long_run(self, scores: Floats) -> Floats:
        """Rows whose outer products sum to the covariance of the sum of months x k `scores`."""
        if self.horizon == 1:
            return scores
        sums = np.pad(scores, ((self.block, self.block - 1), (0, 0))).cumsum(axis=0)
        moving = sums[self.block :] - sums[: -self.block]
        return np.asarray(moving * np.sqrt(self.correction / self.block))

    def resample(self, rng: np.random.Generator) -> Ints:
        """The positions of a circular block bootstrap's months."""
        starts = rng.integers(self.months, size=-(-self.months // self.block))
        return (starts[:, None] + np.arange(self.block)).ravel()[: self.months] % self.months
