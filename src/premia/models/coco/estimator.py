"""Fitting COCO on a window, and what a fit predicts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.design import ScaledColumns
from premia.core.errors import FitError
from premia.core.lowrank import LowRank
from premia.core.model import Fit, Summary
from premia.core.moments import Moments
from premia.core.panel import Panel
from premia.core.regression import Regression
from premia.core.scores import among, dawid_sebastiani
from premia.core.spectrum import eigenpairs
from premia.models.coco.features import CosineFeatures, FeatureMap, learn_features
from premia.models.coco.loss import Loss, MonthlySums
from premia.models.coco.settings import CocoSettings, SolverName
from premia.models.coco.solver import Solution, Solver
from premia.models.coco.symmetric import svec
from premia.models.coco.truncation import TruncatedRegression, residual_scores, truncation_error
from premia.models.coco.variances import MOST_COVARIATES, CovariateSums, RowSums

_NO_RISK = 1e-9  # a factor's variance, as a share of the assets' own, that counts as none
LEAST_MONTHS = 12  # that a feature must be spread over
LEAST_VARIANCE = 0.01  # of sigma_bm^2: keeps Sigma invertible where factors explain everything


@dataclass(frozen=True)
class Training:
    """A window's feature maps and monthly sums, which every penalty and bootstrap draw shares."""

    train: Panel
    phi: FeatureMap
    psi: FeatureMap | None  # None if the idiosyncratic variance is isotropic
    sample: MonthlySums
    scores: Floats | None  # each month's `residual_scores`, where the rows had to be read

    @classmethod
    def of(cls, settings: CocoSettings, train: Panel) -> "Training":
        """Learn the features from the training months, and sum each month's products."""
        phi = learn_features(settings, train, settings.rank[0])
        isotropic = settings.idiosyncratic == "isotropic"
        psi = None if isotropic else learn_features(settings, train, settings.idiosyncratic_rank)
        sample, scores = _sums(train, phi, psi)
        # A new industry's premium would be its last few returns, with too small an error.
        needed = min(LEAST_MONTHS, np.count_nonzero(sample.counts) / 8)
        lasting = sample.effective_months() >= needed
        lasting[0] = True
        if lasting.all():
            return cls(train, phi, psi, sample, scores)
        phi = phi.keep(lasting)
        return cls(train, phi, psi, *_sums(train, phi, psi))

    def penalty(self, lambda_sy: float, lambda_id: float) -> Floats:
        """p with p' theta = lambda_sy tr(K V) + lambda_id (u + tr(K_id U_id))."""
        systematic = svec(np.diag(np.r_[0, self.phi.norms]))
        idiosyncratic = svec(np.diag(np.zeros(0) if self.psi is None else self.psi.norms))
        return np.concatenate([lambda_sy * systematic, [lambda_id], lambda_id * idiosyncratic])

    def fits(
        self, candidates: list[CocoSettings], repeats: Floats | None = None
    ) -> Iterator["CocoFit"]:
        """A fit for each of the candidates, which differ only in their penalties and floor."""
        weights = self.sample.weights(repeats)
        variance = self.sample.benchmark_variance(weights)
        if not variance > 0:
            raise FitError("COCO needs returns that vary, but those of a training window are zero.")
        loss = self.sample.loss(weights)
        solver = Solver(loss, candidates[0].solver)
        floor = LEAST_VARIANCE * variance
        if self.psi is not None:
            isotropic = self._isotropic_variance(weights, floor, candidates[0].solver)
        for settings in candidates:
            penalty = variance * self.penalty(settings.lambda_sy[0], settings.lambda_id[0])
            if self.psi is not None:
                floor = settings.idiosyncratic_floor[0] * isotropic
            yield CocoFit.of(settings, self, loss, penalty, solver.minimise(penalty, floor))

    def _isotropic_variance(self, weights: Floats, floor: float, solver: SolverName) -> float:
        loss = MonthlySums.isotropic(self.sample.products, self.sample.counts).loss(weights)
        return float(Solver(loss, solver).minimise(np.zeros_like(loss.gradient), floor).theta[-1])


@dataclass(frozen=True)
class CocoFit(Fit):
    """mu = Phi b and Sigma = Phi (V - b b') Phi' + Diag(u + psi' U_id psi)."""

    settings: CocoSettings
    training: Training
    solution: Solution
    objective: float
    premiums: Floats  # b
    factor_root: Floats  # R R' = V - b b'
    level: float  # u
    idiosyncratic: Floats  # U_id

    @classmethod
    def of(
        cls,
        settings: CocoSettings,
        training: Training,
        loss: Loss,
        penalty: Floats,
        solution: Solution,
    ) -> "CocoFit":
        """Split the solved program into the factors' premiums, their risk and the assets' own."""
        systematic, level, idiosyncratic = loss.matrices(solution.theta)
        premiums = systematic[0, 1:]
        covariance = systematic[1:, 1:] - np.outer(premiums, premiums)
        values, vectors = eigenpairs(covariance, above=_NO_RISK * level.item())
        root = vectors * np.sqrt(values)
        objective = loss(solution.theta) + float(penalty @ solution.theta)
        return cls(
            settings, training, solution, objective, premiums, root, level.item(), idiosyncratic
        )

    def exposures(self, month: Panel) -> Floats:
        """Phi for one month, rows x features."""
        return self.training.phi(month)

    def predict(self, month: Panel) -> Floats:
        return self.exposures(month) @ self.premiums

    def risk(self, month: Panel) -> LowRank:
        """The covariance of next month's returns: the factors' and each asset's own."""
        variances = np.full(month.n_rows, self.level)
        if self.training.psi is not None:
            psi = self.training.psi(month)
            variances += np.vecdot(psi @ self.idiosyncratic, psi)
        return LowRank(self.exposures(month) @ self.factor_root, variances)

    def score(self, months: Iterable[Panel]) -> float:
        """The Dawid-Sebastiani score for each asset, averaged over the months; NaN without any."""
        scores = []
        for month in months:
            if (known := ~np.isnan(month.target)).any():
                mean, risk = self.predict(month)[known], among(self.risk(month), known)
                scores.append(dawid_sebastiani(month.target[known], mean, risk) / known.sum())
        return float(np.mean(scores)) if scores else np.nan

    def resampled(self, months: Ints) -> "CocoFit":
        """The fit on a bootstrap sample of the months, with the same features and settings."""
        repeats = np.bincount(months, minlength=len(self.training.sample.counts))
        return next(self.training.fits([self.settings], repeats.astype(float)))

    @cached_property
    def regression(self) -> Regression:
        """The first-moment loss: least squares with weights 1 / N, which b all but minimises."""
        training, sample, rank = self.training, self.training.sample, len(self.premiums)
        products = sample.products * (sample.weights() * sample.counts.sum())[:, None, None]
        moments = Moments(
            products, sample.counts, (ScaledColumns(np.arange(rank), np.ones(len(products))),)
        )
        truncation = truncation_error(training.train, training.phi, sample, training.scores)
        return TruncatedRegression(
            moments, self.premiums, np.zeros(rank, bool), 0.0, 0.0, self._project, truncation
        )

    def summary(self) -> Summary:
        settings, gap = self.settings, self.training.phi.gap
        summary: dict[str, float | str] = {
            "rank": len(self.premiums),
            "trace_gap": gap,
            "lambda_sy": settings.lambda_sy[0],
            "lambda_id": settings.lambda_id[0],
            "idiosyncratic_level": self.level,
            "objective": self.objective,
            "solver": self.solution.solver,
            "solver_steps": self.solution.steps,
        }
        if settings.kernel != "cosine":
            summary["bandwidth"] = settings.bandwidth[0]
        if self.training.psi is not None:
            summary["idiosyncratic_floor"] = settings.idiosyncratic_floor[0]
        if 0 < settings.tolerance < gap and len(self.premiums) == settings.rank[0]:
            summary["warning"] = (
                f"COCO reached rank {settings.rank[0]} before its trace tolerance; raise the rank."
            )
        return summary

    def _project(self, month: Panel, coefficients: Floats) -> Floats:
        return self.exposures(month) @ coefficients


def estimate(settings: CocoSettings, train: Panel, validation: Panel) -> CocoFit:
    """The candidate with the best validation score; the first, if nothing can be scored."""
    if np.isnan(train.target).all():
        raise FitError("COCO's training window holds no returns. Train on more months.")
    groups: dict[tuple[int, float], list[CocoSettings]] = {}
    for candidate in settings.candidates():
        groups.setdefault((candidate.rank[0], candidate.bandwidth[0]), []).append(candidate)
    fits = [fit for group in groups.values() for fit in Training.of(group[0], train).fits(group)]
    if len(fits) == 1:
        return fits[0]
    months = list(validation.each_month())
    scores = np.nan_to_num([fit.score(months) for fit in fits])
    return fits[int(np.argmax(scores <= scores.min() + 1e-7))]  # rounding must not break a tie


def _sums(
    train: Panel, phi: FeatureMap, psi: FeatureMap | None
) -> tuple[MonthlySums, Floats | None]:
    """From the covariates' monthly moments if those suffice, and otherwise from the rows."""
    if not isinstance(phi, CosineFeatures) or (psi and len(phi.mixing) > MOST_COVARIATES):
        return _sums_of_rows(train, phi, psi)
    moments = phi.covariates.normalised_moments(train)
    variances = CovariateSums(train, phi.covariates, phi.mixing, psi.mixing) if psi else None
    return MonthlySums(phi.products(moments), moments.counts, variances), None


def _sums_of_rows(
    train: Panel, phi: FeatureMap, psi: FeatureMap | None
) -> tuple[MonthlySums, Floats]:
    products, counts, scores, variances = [], [], [], []
    for month in train.each_month():
        known = ~np.isnan(month.target)
        features, returns = phi(month)[known], month.target[known].astype(np.float64)
        cross = returns @ features
        products.append(np.empty((len(cross) + 1,) * 2))
        products[-1][:-1, :-1] = features.T @ features
        products[-1][-1] = products[-1][:, -1] = np.append(cross, returns @ returns)
        counts.append(float(len(returns)))
        scores.append(residual_scores(month, phi, products[-1]))
        if psi:
            variances.append(RowSums.of_month(features, psi(month)[known], returns))
    sums = RowSums(np.array(variances)) if psi else None
    return MonthlySums(np.array(products), np.array(counts), sums), np.array(scores)
