"""Columns that rebuild the target between them, though none gives it away alone."""

from collections.abc import Iterator

import numpy as np

from premia.core.arrays import Floats, Mask
from premia.data.vetting.agreement import Agreement
from premia.data.vetting.foresight import in_some_months, in_the_noise
from premia.data.vetting.sample import Finding, ScreenedColumns

# The rank correlations with the next return that no real pair, and no real model, reaches.
_REAL_PAIR, _REAL_MODEL, _WITH_QUOTE = 0.33, 0.4, 0.5
_RIDGE = 1e-9  # on the scale of correlations: small, as a leak may be the gap between near twins
_KEPT_FIT = 0.9  # the share of a fit that the columns which are named must keep


def rebuilt_target(sample: ScreenedColumns) -> Finding | None:
    """The first set of columns whose sum, ratio or product foretells the return."""
    for forecast, columns, limit in _combinations(sample):
        if not set(columns) & set(sample.names):
            continue
        ranks = sample.ranks(forecast[:, None])
        agreement = Agreement.of(ranks, sample.outcome, sample.offsets)
        verb = "together have" if len(columns) > 1 else "has"
        # A price that is no predictor may itself be adjusted with hindsight, and so tell a little.
        quoted = bool(set(columns) & set(sample.quotes))
        if agreement.beyond(_WITH_QUOTE if quoted else limit).any():
            correlation = f"a rank correlation of {agreement.correlation.item():.2f}"
            return Finding(columns, f"{verb} {correlation} with next month's return")
        screens = (in_some_months, in_the_noise) if sample.across_assets else (in_some_months,)
        for screen in () if quoted else screens:
            if finding := next(screen(sample, verb, ranks, [columns]), None):
                return finding
    return None


def _combinations(sample: ScreenedColumns) -> Iterator[tuple[Floats, tuple[str, ...], float]]:
    """The best forecast of each form, with the columns that it uses and its limit."""
    names, values = sample.with_quotes
    logarithms = np.log(np.abs(np.where(values == 0, np.nan, values)))
    returns, ranks = sample.target.clip(-1, 1), sample.outcome[:, 0]
    drawn = np.random.default_rng(0).integers(sample.pair_step, size=len(returns)) == 0
    for scale, outcome in ((values, returns), (logarithms, returns), (sample.levels, ranks)):
        forecast, used = _best_pair(scale, np.where(drawn, outcome, np.nan))
        yield forecast, tuple(names[column] for column in used), _REAL_PAIR
        forecast, used = _regression(scale, outcome, sample.alternate == 0)
        yield forecast, tuple(names[column] for column in used), _REAL_MODEL
    forecast, used = _best_product(sample.levels, np.where(drawn, ranks, np.nan))
    yield forecast, tuple(names[column] for column in used), _REAL_PAIR


def _learning_rows(values: Floats, outcome: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Centred values, 0 where missing; where they are known; the centred outcome; their means."""
    rows = np.flatnonzero(~np.isnan(outcome))
    known = ~np.isnan(values[rows])
    x = np.where(known, values[rows], 0).astype(np.float64)
    means = x.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    y = outcome[rows] - outcome[rows].sum() / max(len(rows), 1)
    return (x - means) * known, known.astype(np.float64), y, means


def _best_pair(values: Floats, outcome: Floats) -> tuple[Floats, list[int]]:
    """The best regression on two columns, each pair fitted on the rows that have both."""
    x, known, y, _ = _learning_rows(values, outcome)
    # Entry (i, j) is about column i, over the rows on which j is known as well.
    count = np.maximum(known.T @ known, 1)
    total = x.T @ known
    own = (x * x).T @ known - total**2 / count
    shared = x.T @ x - total * total.T / count
    with_y = (x.T * y) @ known - total * ((known.T * y) @ known) / count
    determinant = own * own.T - shared**2
    distinct = (own > 0) & (determinant > _RIDGE * own * own.T)
    slopes = (own.T * with_y - shared * with_y.T) / np.where(distinct, determinant, np.inf)
    explained = slopes * with_y + (slopes * with_y).T
    i, j = np.unravel_index(explained.argmax(), explained.shape)
    forecast = slopes[i, j] * values[:, i].astype(np.float64) + slopes[j, i] * values[:, j]
    return forecast - np.nanmedian(np.r_[forecast, 0]), sorted({int(i), int(j)})


def _best_product(values: Floats, outcome: Floats) -> tuple[Floats, list[int]]:
    """The product of two columns that follows the outcome best."""
    x, _, y, _ = _learning_rows(values, outcome)
    scores = np.abs((x.T * y) @ x) / np.sqrt((x * x).T @ (x * x) + _RIDGE)
    i, j = np.unravel_index(scores.argmax(), scores.shape)
    return values[:, i] * values[:, j], sorted({int(i), int(j)})


def _regression(values: Floats, outcome: Floats, learning: Mask) -> tuple[Floats, list[int]]:
    """The regression on all columns, fitted on the `learning` rows and applied to the others."""
    x, _, y, means = _learning_rows(values, np.where(learning, outcome, np.nan))
    scales = np.sqrt((x * x).sum(axis=0))
    scales[scales == 0] = 1
    x /= scales
    gram, products = x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ y
    used = _needed_columns(gram, products, float(y @ y) / max(len(y), 1))
    slopes = np.linalg.solve(gram[np.ix_(used, used)], products[used]) / scales[used]
    forecast = np.nan_to_num(values[:, used] - means[used]) @ slopes
    return np.where(learning, np.nan, forecast), used


def _needed_columns(gram: Floats, products: Floats, variance: float) -> list[int]:
    """Drop the least useful column for as long as it adds noise or most of the fit stays."""
    inverse = np.linalg.inv(gram)
    slopes, used = inverse @ products, np.ones(len(gram), bool)
    spare = (1 - _KEPT_FIT) * float(slopes @ products)
    while used.sum() > 1:
        losses = np.where(used, slopes**2 / np.where(used, np.diag(inverse), 1), np.inf)
        least = int(losses.argmin())
        spare -= max(losses[least] - 2 * variance, 0)  # any column fits this much by chance
        if spare < 0:
            break
        shift = inverse[:, least] / inverse[least, least]
        slopes, inverse = slopes - shift * slopes[least], inverse - np.outer(shift, inverse[least])
        used[least] = False
    return np.flatnonzero(used).tolist()
