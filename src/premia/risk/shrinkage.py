"""Estimators that trust a sample only as far as its size allows.

Samples are months x series, with NaN where a value is unknown; `weights` has one per month.
"""

import numpy as np

from premia.core.arrays import Floats

_FEWEST_MONTHS = 6  # a shorter record says nothing about an asset
_SQUARE_VARIANCE = 4.0  # Var(e^2) / E(e^2)^2 at a kurtosis of 5, usual for monthly returns


def decay(months: int, half_life: float) -> Floats:
    """Exponential weights, oldest month first, that sum to one."""
    weights = 0.5 ** (np.arange(months)[::-1] / half_life)
    return weights / float(weights.sum())


def shrink(estimates: Floats, noise: Floats) -> Floats:
    """Empirical Bayes: the posterior means of zero-centred effects, given their error variances."""
    signal = max(float(np.mean(estimates**2 - noise)), 0.0) if len(estimates) else 0.0
    return estimates * signal / (signal + noise) if signal else np.zeros(len(estimates))


def correlations(sample: Floats, weights: Floats) -> Floats:
    """Of a complete, centred sample, shrunk to zero by their noise (Schafer and Strimmer)."""
    scale = np.sqrt(weights @ sample**2)
    z = sample / np.where(scale > 0, scale, 1)
    raw = (z.T * weights) @ z
    noise = ((z.T**2 * weights) @ z**2 - raw**2) * (weights @ weights)
    apart = ~np.eye(len(raw), dtype=bool)
    size = (raw[apart] ** 2).sum()
    kept = max(1 - noise[apart].sum() / size, 0) if size else 0
    return np.where(apart, kept * raw, 1.0)


def betas(sample: Floats, factor: Floats, weights: Floats) -> Floats:
    """Each series' slope on a centred factor, shrunk to zero (Vasicek)."""
    known, values = ~np.isnan(sample), np.nan_to_num(sample)
    spread = (weights * factor**2) @ known
    seen = (known.sum(0) >= _FEWEST_MONTHS) & (spread > 0)
    slopes = ((weights * factor) @ values)[seen] / spread[seen]
    errors = known[:, seen] * (values[:, seen] - np.outer(factor, slopes))
    noise = (weights * factor) ** 2 @ errors**2 / spread[seen] ** 2
    shrunk = np.zeros(sample.shape[1])
    shrunk[seen] = shrink(slopes, noise)
    return shrunk


def variances(sample: Floats, weights: Floats, traits: Floats, fallback: float) -> Floats:
    """Each series' mean square, shrunk in logs to what its `traits` (a row each) predict.

    A series with too short a record gets the prediction; if all have, they get `fallback`.
    """
    known = ~np.isnan(sample)
    mass, squares = weights @ known, weights @ np.nan_to_num(sample) ** 2
    seen = (known.sum(0) >= _FEWEST_MONTHS) & (squares > 0)
    if not seen.any():
        return np.full(sample.shape[1], fallback)
    own = squares[seen] / mass[seen]
    level, rows = np.log(own).mean(), traits[seen]
    # A ridge of one asset keeps a trait that few seasoned assets share from being extrapolated.
    gram = rows.T @ rows + np.eye(traits.shape[1])
    logs = level + traits @ np.linalg.solve(gram, (np.log(own) - level) @ rows)
    noise = _SQUARE_VARIANCE * (weights**2 @ known)[seen] / mass[seen] ** 2
    logs[seen] += shrink(np.log(own) - logs[seen], noise)
    shrunk: Floats = np.exp(logs) * own.sum() / np.exp(logs[seen]).sum()  # logs lose the level
    return shrunk


def components(sample: Floats, most: int) -> Floats:
    """The series' correlations with those principal components that stand above noise.

    Each keeps the part of its eigenvalue that the spiked model credits to its sample direction
    (Donoho, Gavish and Johnstone's shrinker for Frobenius loss).
    """
    known, z = ~np.isnan(sample), np.nan_to_num(sample)
    for axis in (0, 1, 0):  # so that no wild series or month passes for a factor
        scale = np.sqrt((z**2).sum(axis) / known.sum(axis).clip(1))
        z = z / np.expand_dims(np.where(scale > 0, scale, 1), axis)
    months, series = len(z), known.sum() / len(z)
    count = int(min(most, months // 4, series // 4))
    if count == 0 or not z.any():
        return np.zeros((z.shape[1], 0))
    values, vectors = np.linalg.eigh(z @ z.T / months)
    top, vectors = values[-count:], vectors[:, -count:]
    noise = max(values[:-count].sum() / (series - count) / (1 - count / months), 1e-6)
    ratio = series / months
    real = top > noise * (1 + np.sqrt(ratio)) ** 2
    half = (top[real] / noise - 1 - ratio) / 2
    spike = half + np.sqrt(np.clip(half**2 - ratio, 0, None))
    credited = noise * np.clip(spike**2 - ratio, 0, None) / (spike + ratio)
    loadings: Floats = z.T @ vectors[:, real] * np.sqrt(credited / (top[real] * months))
    return loadings
