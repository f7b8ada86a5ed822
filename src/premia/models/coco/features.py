"""Low-rank feature maps phi, whitened: over the window, Phi'Phi / N is close to the identity."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from premia.core.arrays import Floats, Mask
from premia.core.moments import Moments
from premia.core.panel import Panel
from premia.models.coco.covariates import Covariates
from premia.models.coco.settings import CocoSettings, Kernel

# Below this share of the kernel's trace, a direction is the rounding of float32 characteristics.
NEGLIGIBLE = 1e-9

# Each takes e = -|z - z'|^2 / (2 bandwidth^2), which it may overwrite.
RADIAL: dict[Kernel, Callable[[Floats], Floats]] = {
    "gaussian": lambda e: np.exp(e, out=e),
    # The square root would magnify the rounding of a distance of zero.
    "laplace": lambda e: np.exp(-np.sqrt(np.where(e < -1e-12, -2 * e, 0))),
    "inverse_multiquadric": lambda e: 1 / np.sqrt(1 - 2 * e),
}


@dataclass(frozen=True)
class FeatureMap(ABC):
    """The map Phi from an asset's covariates to its exposures: a low-rank root of the kernel."""

    covariates: Covariates
    mixing: Floats  # a column for each feature
    norms: Floats  # each feature's squared RKHS norm: the diagonal, and all, of the penalty's K
    gap: float  # the Nystrom trace gap, as a share of the gap that the market feature leaves

    def __call__(self, month: Panel) -> Floats:
        """Phi, rows x features. A month's mean, errors and risk all ask for it."""
        if month not in self._months:
            self._months[month] = self._evaluate(month)
            self._months[month].flags.writeable = False
        return self._months[month]

    def keep(self, features: Mask) -> Self:
        """With only the marked features."""
        return replace(self, mixing=self.mixing[:, features], norms=self.norms[features])

    @cached_property
    def _months(self) -> WeakKeyDictionary[Panel, Floats]:
        return WeakKeyDictionary()

    @abstractmethod
    def _evaluate(self, month: Panel) -> Floats: ...


@dataclass(frozen=True)
class CosineFeatures(FeatureMap):
    """phi(z) = z' mixing / |z|."""

    def _evaluate(self, month: Panel) -> Floats:
        features = self.covariates.inner(month, self.mixing)
        features /= np.sqrt(self.covariates.squared_norms(month))[:, None]
        return features

    def products(self, moments: Moments) -> Floats:
        """Each month's [Phi, x]'[Phi, x], from the moments of the normalised covariates."""
        ends = np.cumsum([len(term.columns) for term in moments.terms])
        base, *blocks = np.split(self.mixing, ends[:-1])
        maps = np.pad(base, (0, 1))
        maps[-1, -1] = 1
        if blocks:  # macro series make the map from the base columns differ by month
            maps = np.tile(maps, (len(moments.counts), 1, 1))
        for term, block in zip(moments.terms[1:], blocks, strict=True):
            maps[:, : len(block), :-1] += term.series[:, None, None] * block
        products: Floats = maps.mT @ (moments.products @ maps)
        return products


@dataclass(frozen=True)
class RadialKernel:
    """A kernel that depends only on the distance between two assets' covariates."""

    name: Kernel
    bandwidth: float

    def vectors(self, pivots: Floats) -> Floats:
        """A column v for each pivot p, with z'v = (z'p - |p|^2 / 2) / bandwidth^2."""
        vectors = pivots.T.copy()
        vectors[0] -= np.vecdot(pivots, pivots) / 2  # z starts with a one
        return vectors / self.bandwidth**2

    def __call__(self, inner: Floats, squared_norms: Floats) -> Floats:
        """k(z, pivot), given |z|^2 and z' `vectors`, which it overwrites."""
        inner -= (squared_norms / (2 * self.bandwidth**2))[:, None]
        return RADIAL[self.name](inner)


@dataclass(frozen=True)
class RadialFeatures(FeatureMap):
    """phi(z) = [1, k(z, pivots)] mixing. Distances ignore a constant covariate, hence the 1."""

    kernel: RadialKernel
    pivots: Floats

    def _evaluate(self, month: Panel) -> Floats:
        inner = self.covariates.inner(month, self.kernel.vectors(self.pivots))
        values = self.kernel(inner, self.covariates.squared_norms(month))
        features: Floats = values @ self.mixing[1:]
        features += self.mixing[0]
        return features


def learn_features(settings: CocoSettings, train: Panel, rank: int) -> FeatureMap:
    """At most `rank` features: fewer, if the kernel's rank or the trace tolerance is met."""
    covariates = Covariates.of(settings, train)
    if settings.kernel != "cosine":
        kernel = RadialKernel(settings.kernel, settings.bandwidth[0])
        return _radial_features(covariates, train, rank, settings.tolerance, kernel)
    learn = _eigen_features if settings.basis == "auto" else _cosine_pivot_features
    return learn(covariates, train, rank, settings.tolerance)


def _eigen_features(
    covariates: Covariates, train: Panel, rank: int, tolerance: float
) -> CosineFeatures:
    """The leading eigenvectors of the pooled moments: the cosine kernel's best features."""
    moments = covariates.normalised_moments(train)
    pooled = moments.total(1 / np.maximum(moments.counts, 1))[:-1, :-1]
    values, vectors = _principal_axes(pooled / pooled.trace())
    gaps = np.clip(1 - values.cumsum(), 0, None) / max(1 - values[0], NEGLIGIBLE)
    count = min(rank, len(values), 1 + int(np.sum(gaps > tolerance)))
    # Equal eigenvalues stay or go together, or rounding would choose among them.
    while 1 < count < len(values) and values[count - 1] - values[count] < NEGLIGIBLE:
        count -= 1
    values, vectors = values[:count], vectors[:, :count]
    return CosineFeatures(covariates, vectors / np.sqrt(values), 1 / values, gaps[count - 1])


def _cosine_pivot_features(
    covariates: Covariates, train: Panel, rank: int, tolerance: float
) -> CosineFeatures:
    """Nystrom features. The first pivot is the constant alone, which gives the market factor."""
    rows = covariates.candidates(train)
    rows = np.vstack([np.eye(1, rows.shape[1]), rows / np.linalg.norm(rows, axis=1)[:, None]])
    pivots, factor, gap = pivoted_cholesky(lambda i: rows @ rows[i], len(rows), rank, tolerance)
    values, vectors = _principal_axes(factor.T @ factor / len(rows))
    mixing = np.linalg.solve(factor[pivots].T, vectors / np.sqrt(values))
    return CosineFeatures(covariates, rows[pivots].T @ mixing, 1 / values, gap)


def _radial_features(
    covariates: Covariates, train: Panel, rank: int, tolerance: float, kernel: RadialKernel
) -> RadialFeatures:
    """A constant and `rank` - 1 Nystrom features. The first pivot is the most central row."""
    rows = covariates.candidates(train)
    norms = np.vecdot(rows, rows)
    central = int(np.argmin((norms - 2 * rows @ rows.mean(0)).round(9)))
    pivots, factor, gap = pivoted_cholesky(
        lambda i: kernel(rows @ kernel.vectors(rows[[i]]), norms)[:, 0],
        len(rows),
        rank - 1,
        tolerance,
        first=central,
    )
    orthonormal = np.column_stack([np.ones(len(rows)), factor])
    values, vectors = _principal_axes(orthonormal.T @ orthonormal / len(rows))
    mixing = vectors / np.sqrt(values)
    mixing[1:] = np.linalg.solve(factor[pivots].T, mixing[1:])
    return RadialFeatures(covariates, mixing, 1 / values, gap, kernel, rows[pivots])


def pivoted_cholesky(
    column: Callable[[int], Floats], size: int, rank: int, tolerance: float, first: int = 0
) -> tuple[list[int], Floats, float]:
    """The pivots, L with K ~ L L', and tr(K - L L') as a share of its value after one pivot.

    `column` gives a column of K, whose diagonal is one.
    """
    residual = np.ones(size)
    factor = np.zeros((rank, size))
    pivots: list[int] = []
    pivot, gap, first_gap = first, 1.0, 0.0
    while len(pivots) < rank and gap > tolerance and residual[pivot] > NEGLIGIBLE:
        done = factor[: len(pivots)]
        factor[len(pivots)] = (column(pivot) - done[:, pivot] @ done) / np.sqrt(residual[pivot])
        residual -= factor[len(pivots)] ** 2
        pivots.append(pivot)
        first_gap = first_gap or max(residual.mean(), NEGLIGIBLE)
        gap = max(residual.mean(), 0) / first_gap
        pivot = int(np.argmax(residual.round(9)))  # ties go to the earlier row, not to rounding
    return pivots, factor[: len(pivots)].T, gap


def _principal_axes(gram: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues that are not negligible, largest first, and vectors with a settled sign."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > NEGLIGIBLE * values.sum())[::-1]
    signs = np.sign(vectors[np.abs(vectors).round(9).argmax(0), np.arange(len(values))])
    return values[kept], (vectors * signs)[:, kept]
