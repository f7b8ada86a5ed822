"""What is left of the best result once the search for it is allowed for."""

from statistics import NormalDist
from typing import Literal

import numpy as np

from premia.core.arrays import Floats, Ints, Mask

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
    sharpe: float, hurdle: float, periods: int, skewness: float, kurtosis: float
) -> float:
    """The confidence that a true Sharpe ratio exceeds `hurdle`; both are per period."""
    variance = (1 - skewness * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (periods - 1)
    return NORMAL.cdf((sharpe - hurdle) / variance**0.5)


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
    if len(first) == 1:
        return np.ones(len(kinds))
    block = _block(len(losses))
    # The range statistic has more power, but its cost grows with the cube of the models.
    method: Literal["r", "max"] = "r" if len(first) <= MOST_FOR_RANGE else "max"
    test = MCS(losses[:, first].astype(float), 0.1, MCS_DRAWS, block, method, "circular", seed=0)
    test.compute()
    return np.asarray(test.pvalues["Pvalue"].sort_index(), float)[kinds]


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
    mean = returns.mean(0)
    return mean / returns.std(0, ddof=1), (returns - mean) / returns.std(0)
