"""COCO's error on a simulated truth, beside the bounds of Filipovic and Schneider's theorems."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.services import Progress
from premia.evaluation.table import Table
from premia.models.coco.loss import Loss, MonthlySums
from premia.models.coco.symmetric import svec
from premia.report.figure import Figure, Panels
from premia.report.page import Section
from premia.studies.base import Simulation

CROSS_SECTIONS = 16
POPULATION_MONTHS = 10_000  # from which sigma and tau are estimated
DELTA = 0.05
Length = Annotated[int, Field(ge=2)]


@register("coco_consistency")
class CocoConsistency(Simulation):
    """COCO's estimation error on a simulated truth, beside the bounds of the slides' theorems."""

    assets: int = Field(default=50, ge=30)
    """On average; each month has between half and one and a half times as many."""
    factors: int = Field(default=3, ge=1, le=10)
    """How many factors the truth has."""
    months: tuple[Length, ...] = Field(default=(24, 96, 384, 1536), min_length=2)
    """The sample lengths T."""
    replications: int = Field(default=400, ge=2)
    """Samples of each length."""

    def run(self, seed: int, progress: Progress) -> list[Section]:
        """The errors by sample length, beside their bounds."""
        economy = Economy(self.assets, self.factors, np.random.default_rng(seed))
        months = np.sort(self.months)
        errors = np.empty((len(months), self.replications))
        for done, index in enumerate(np.ndindex(errors.shape), 1):
            errors[index] = economy.estimation_error(months[index[0]])
            progress("Estimating", done, errors.size)

        alpha, sigma, tau, limit = economy.constants(POPULATION_MONTHS)
        squared = errors**2
        frame = pd.DataFrame(
            {
                "Months": months,
                "Mean squared error": squared.mean(1),
                "Monte Carlo error": squared.std(1, ddof=1) / np.sqrt(self.replications),
                "Large-sample value": limit / months,
                "Bound on the mean": sigma**2 / (alpha**2 * months),
                "95th percentile": np.quantile(squared, 1 - DELTA, axis=1),
                "Bound on the percentile": 3 * np.log(2 / DELTA) * tau**2 / (alpha**2 * months),
            }
        )
        slope = np.polyfit(np.log(months), np.log(squared.mean(1)), 1)[0]
        text = (
            f"The mean squared error of the estimated (b, V, u) goes as T to the power "
            f"{slope:.2f}; the theory says -1. Each row has {self.replications} samples. "
            f"The bounds use alpha = {alpha:.3g}, sigma = {sigma:.3g} and tau = {tau:.3g}."
        )
        table = Table(
            "coco_consistency",
            "Squared estimation error, by sample length",
            frame,
            "The large-sample value is tr(A⁻¹ S A⁻¹) / T, with S the covariance of a month's "
            "gradient. The two bounds are the slides' theorems.",
            dict.fromkeys(frame.columns[1:], ".2e"),
        )
        return [Section("Consistency of COCO", text, [table], [_figure(frame)])]


class Economy:
    """Independent months that meet the theorems' assumptions, with the features known.

    Each month takes one of a few cross-sections of unequal size, so that every month's loss is
    strongly convex with a known modulus. Shocks are uniform, so that returns are bounded.
    """

    def __init__(self, assets: int, factors: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._exposures = []
        for size in rng.integers(assets // 2, 3 * assets // 2, CROSS_SECTIONS):
            z = np.column_stack([np.ones(size), rng.uniform(-1, 1, (size, factors - 1))])
            self._exposures.append(z / np.linalg.norm(z, axis=1)[:, None])
        self._premiums = np.r_[0.008, np.full(factors - 1, 0.004)]
        self._volatilities = np.r_[0.06, np.full(factors - 1, 0.04)]
        self._own_volatility = 0.08
        first = np.r_[1, self._premiums]
        systematic = np.outer(first, first) + np.diag(np.r_[0, self._volatilities**2])
        self.theta = np.append(svec(systematic), self._own_volatility**2)

    def estimation_error(self, months: int) -> float:
        """|estimate - theta|, from a fresh sample of that many months."""
        from premia.models.coco.solver import Solver

        sample = MonthlySums.isotropic(*self._draw(months))
        solver = Solver(sample.loss(sample.weights()), "admm")
        estimate = solver.minimise(np.zeros_like(self.theta), floor=0.0).theta
        return float(np.linalg.norm(estimate - self.theta))

    def constants(self, months: int) -> tuple[float, float, float, float]:
        """The theorems' alpha, sigma (eq. 4) and tau (eq. 5), and tr(A^-1 S A^-1)."""
        from scipy.optimize import brentq

        losses = [_loss_of_month(*month) for month in zip(*self._draw(months), strict=True)]
        # The first unknown is fixed at one. The population's gradient is zero at the truth.
        hessians = np.array([loss.hessian[1:, 1:] for loss in losses])
        gradients = np.array([(loss.hessian @ self.theta + loss.gradient)[1:] for loss in losses])
        squares = np.vecdot(gradients, gradients)
        tau_squared = brentq(
            lambda scale: np.logaddexp.reduce(squares / scale) - np.log(months) - 1,
            squares.mean(),
            squares.max(),
        )
        limit = np.sum(np.linalg.solve(hessians.mean(0), gradients.T) ** 2) / months
        return np.linalg.eigvalsh(hessians).min(), squares.mean() ** 0.5, tau_squared**0.5, limit

    def _draw(self, months: int) -> tuple[Floats, Floats]:
        """Each month's [Phi, x]'[Phi, x] and number of assets."""
        repeats = self._rng.multinomial(months, np.full(CROSS_SECTIONS, 1 / CROSS_SECTIONS))
        products = []
        for phi, count in zip(self._exposures, repeats, strict=True):
            factors = self._premiums + self._volatilities * self._shocks(count, phi.shape[1])
            returns = factors @ phi.T + self._own_volatility * self._shocks(count, len(phi))
            both = np.dstack([np.broadcast_to(phi, (count, *phi.shape)), returns])
            products.append(both.mT @ both)
        sizes = np.array([len(phi) for phi in self._exposures], float)
        return np.concatenate(products), sizes.repeat(repeats)

    def _shocks(self, *shape: int) -> Floats:
        return self._rng.uniform(-(3**0.5), 3**0.5, shape)


def _loss_of_month(products: Floats, count: float) -> Loss:
    sample = MonthlySums.isotropic(products[None], np.array([count]))
    return sample.loss(sample.weights())


def _figure(frame: pd.DataFrame) -> Figure:
    def draw(panels: Panels) -> None:
        months = frame["Months"]
        panels[0].loglog(months, frame["Mean squared error"], "o-", label="simulated")
        panels[0].loglog(months, frame["Large-sample value"], "k:", label="large-sample value")
        panels[0].loglog(months, frame["Bound on the mean"], "--", label="the slides' bound")
        panels[1].loglog(months, frame["95th percentile"], "o-")
        panels[1].loglog(months, frame["Bound on the percentile"], "--")
        for panel, title in zip(panels, ("mean", "95th percentile"), strict=True):
            panel.set(title=f"Squared error, {title}", xlabel="Months, T")
            panel.minorticks_off()
            panel.set_xticks(months, map(str, months))
            panel.yaxis.set_major_formatter("{x:.0e}")

    return Figure("coco_consistency", "Estimation error against sample length", draw, columns=2)
