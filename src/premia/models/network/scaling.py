"""The units in which a network sees a panel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core import design
from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel


@dataclass(frozen=True)
class Scaling:
    """Standardises predictors and targets by their moments in the training rows."""

    centre: Floats
    weight: Floats
    sd: Floats  # before weighting
    target_mean: float
    target_sd: float
    rows: int  # the number of training rows

    @classmethod
    def of(cls, panel: Panel, rows: Ints, centre_targets: bool) -> Self:
        """From a sample of the training rows."""
        z, target = design.predictors(panel, rows), panel.target[rows].astype(np.float64)
        centre = z.mean(0, np.float64).astype(np.float32)
        z -= centre
        sd = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        varies = sd > 1e-6 * np.abs(centre)
        weight = np.divide(1, sd, out=np.zeros_like(sd), where=varies)

        # A rare industry is no stronger a predictor for being rare.
        industries = slice(len(panel.names), len(panel.names) + len(panel.industry_names))
        weight[industries] = varies[industries]
        # A macro series has one value a month, however many stocks share it. At full scale a
        # network would use it to tell the months apart and learn each month's market return.
        macro = np.isin(design.predictor_names(panel), panel.macro_names)
        weight[macro] /= np.sqrt(_design_effect(panel))
        mean, spread = float(target.mean()) * centre_targets, float(target.std()) or 1.0
        return cls(centre, weight, sd, mean, spread, int(np.count_nonzero(~np.isnan(panel.target))))

    def evidence(self, panel: Panel, rows: Ints) -> Floats:
        """Each predictor's largest t-ratio, alone, squared or times another; the best gets 1.

        Gradient descent cannot find a square or a product among hundreds of idle predictors,
        since neither has a slope. The t-ratios are clustered by month, and each is divided by
        the size that the largest of its kind reaches by chance.
        """
        months = by_month(panel, rows)
        width = len(self.centre) + 1
        total, squares = np.zeros((2, width, width), np.float32)
        level = self.targets(panel, rows).mean()
        for month in months:
            z = np.ones((len(month), width), np.float32)
            z[:, 1:] = self.predictors(panel, rows[month])
            scores = (z.T * (self.targets(panel, rows[month]) - level)) @ z
            total += scores
            squares += scores * scores
        variance = np.maximum(squares - total**2 / len(months), 1e-4 * squares) + 1e-12
        chi2 = (total**2 / variance)[1:]
        best = np.maximum(chi2[:, 0], chi2[:, 1:].max(1) / 2)
        evidence: Floats = np.sqrt(best / (best.max() or 1.0))
        return evidence

    def predictors(self, panel: Panel, rows: Ints | slice = slice(None)) -> Floats:
        """Rows x predictors, in float32."""
        z = design.predictors(panel, rows)
        z -= self.centre
        z *= self.weight
        return z

    def targets(self, panel: Panel, rows: Ints) -> Floats:
        """The rows' targets in these units, in float32."""
        return np.asarray((panel.target[rows] - self.target_mean) / self.target_sd, np.float32)

    def returns(self, standardised: Floats) -> Floats:
        """Back from the targets' units, in float64."""
        return standardised.astype(np.float64) * self.target_sd + self.target_mean


def by_month(panel: Panel, rows: Ints) -> list[Ints]:
    """For each month that has some of the given rows, their positions in `rows`."""
    months = panel.offsets.searchsorted(rows, "right")
    order = months.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(months[order])) + 1)


def _design_effect(panel: Panel) -> float:
    """The variance of the mean target, over what it would be if stocks were independent."""
    known = ~np.isnan(panel.target)
    deviations = panel.target[known] - panel.target[known].mean()
    monthly = np.bincount(panel.month_of_row[known], deviations)
    return max(float(monthly @ monthly / (deviations @ deviations or 1.0)), 1.0)
