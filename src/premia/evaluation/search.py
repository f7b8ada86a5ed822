"""What is left of the best result once the search for it is allowed for."""

from statistics import NormalDist

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.sharpe import ANNUAL, sharpe

NORMAL = NormalDist()
MCS_DRAWS = 2000
MOST_FOR_RANGE = 64


def distinct(series: Floats) -> tuple[Ints, Ints]:
    """The first column of each kind, and every column's kind. Rounding error makes no new kind."""
    first: list[int] = []
    kinds = []
    sizes = np.abs(series).sum(0)  # most columns are told apart by these alone
    for position, column in enumerate(series.T):
        near = np.flatnonzero(_close(sizes[first], sizes[position], len(series)))
        same = [kind for kind in near if _close(series[:, first[kind]], column).all()]
        kinds.append(same[0] if same else len(first))
        first += [] if same else [position]
    return np.array(first, int), np.array(kinds, int)


def _close(first: Floats, second: Floats, terms: int = 1) -> Mask:
    close: Mask = abs(first - second) <= 1e-9 * abs(second) + 1e-14 * terms
    return close


def expected_best(variance: float, trials: int) -> float:
    """The expected largest of `trials` Sharpe ratios whose true values are all zero."""
    if trials < 2:
        return 0.0
    low, high = (NORMAL.inv_cdf(1 - 1 / n) for n in (trials, trials * np.e))
    return float(np.sqrt(variance) * ((1 - np.euler_gamma) * low + np.euler_gamma * high))


def probabilistic_sharpe(
    observed: float, hurdle: float, periods: int, skewness: float, kurtosis: float
) -> float:
    """The confidence that a true Sharpe ratio exceeds `hurdle`; both are per period."""
    variance = (1 - skewness * observed + (kurtosis - 1) / 4 * observed**2) / (periods - 1)
    return NORMAL.cdf((observed - hurdle) / variance**0.5)


def deflated_sharpes(returns: Floats, trials: int) -> tuple[Floats, float]:
    """Bailey and López de Prado's ratio for each column (one trial each), and its monthly hurdle.

    `trials` may exceed the columns, for trials that are not at hand.
    """
    sharpes, z = _standardised(returns)
    months = len(returns)
    spread = sharpes.var(ddof=1) if len(sharpes) > 1 else 0.0
    # However alike the series at hand are, the trials not at hand differ by chance at least.
    unseen = trials - len(sharpes)
    hurdle = max(expected_best(spread, trials), expected_best(1 / months, unseen + 1))
    moments = zip(sharpes, (z**3).mean(0), (z**4).mean(0), strict=True)
    return np.array([probabilistic_sharpe(s, hurdle, months, *m) for s, *m in moments]), hurdle


def sharpe_losses(returns: Floats) -> Floats:
    """Monthly losses whose mean is minus the Sharpe ratio, and whose noise is that ratio's."""
    sharpes, z = _standardised(returns)
    losses: Floats = -(sharpes + z - sharpes * (z**2 - 1) / 2)
    return losses


def confidence_set(losses: Floats) -> Floats:
    """Hansen, Lunde and Nason's p-value for each column; the 90% set has those of 0.1 or more."""
    from arch.bootstrap import MCS

    first, kinds = distinct(losses)
    different = losses[:, first].astype(float)
    if len(first) == 1:
        return np.ones(len(kinds))
    # The range statistic has more power, but its cost grows with the cube of the models.
    if len(first) > MOST_FOR_RANGE:
        return set_by_maximum(different)[kinds]
    test = MCS(different, 0.1, MCS_DRAWS, _block(len(losses)), "r", "circular", seed=0)
    test.compute()
    return np.asarray(test.pvalues["Pvalue"].sort_index(), float)[kinds]


def set_by_maximum(losses: Floats) -> Floats:
    """`confidence_set` by the maximum statistic, with the p-values of `arch`'s "max" method.

    To serve thousands of columns, it updates the variances as they drop out, and stops once a
    p-value reaches one.
    """
    from arch.bootstrap import CircularBlockBootstrap

    months, count = losses.shape
    resampler = CircularBlockBootstrap(_block(months), np.arange(months), seed=0)
    drawn = [np.bincount(resampler.update_indices(), minlength=months) for _ in range(MCS_DRAWS)]
    means = losses.mean(0)
    errors = (losses - means).T @ np.transpose(drawn) / months  # columns x draws
    errors -= errors.mean(0)
    covariance = errors @ errors.T / MCS_DRAWS
    error_sum, covariance_sum = errors.sum(0), covariance.sum(0)  # over the columns left
    errors = errors.astype(np.float32)
    p, left, highest = np.ones(count), np.arange(count), 0.0
    while len(left) > 1 and highest < 1:
        size, shared = len(left), covariance_sum[left]
        # Of each column's mean loss, less the mean of those left.
        se = np.sqrt(covariance.diagonal()[left] - 2 * shared / size + shared.sum() / size**2)
        t = (means[left] - means[left].mean()) / se
        simulated = errors[left]
        simulated -= (error_sum / size).astype(np.float32)
        simulated /= se.astype(np.float32)[:, None]
        worst = left[t.argmax()]
        p[worst] = highest = max(highest, (simulated.max(0) > t.max()).mean())
        error_sum, covariance_sum = error_sum - errors[worst], covariance_sum - covariance[worst]
        left = left[left != worst]
    return p


def reality_check(benchmark: Floats, losses: Floats) -> float:
    """The p-value of the claim that no column has lower mean losses than the benchmark.

    This is White's reality check with Hansen's recentring, so it allows for picking the best.
    """
    from arch.bootstrap import SPA

    rivals = losses[:, ~np.isclose(losses, benchmark[:, None]).all(0)]
    test = SPA(benchmark, rivals, _block(len(losses)), MCS_DRAWS, "circular", False, seed=0)
    test.compute()
    return float(test.pvalues["consistent"])


def _block(months: int) -> int:
    """These bootstraps are not studentised, so blocks of a year would reject too often."""
    return max(1, round(months ** (1 / 3) / 2))


def _standardised(returns: Floats) -> tuple[Floats, Floats]:
    """Each column's monthly Sharpe ratio, and its returns as z-scores."""
    sharpes = np.array([sharpe(column) for column in returns.T]) / ANNUAL
    return sharpes, (returns - returns.mean(0)) / returns.std(0)
