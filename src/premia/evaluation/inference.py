"""Tests on monthly series: Newey-West, Diebold-Mariano and the studentised block bootstrap."""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.lowrank import square_root
from premia.core.sharpe import ANNUAL, sharpe
from premia.evaluation.performance import ratio

FEWEST_MONTHS = 24  # for any test
DRAWS = 4999
LEVEL = 0.05
_ROUNDING = 1e-9  # a deviation below this share of the series' own is no deviation
_ROUNDING_OF_MOMENTS = 1e-12  # likewise, for a variance that is a difference of moments
_RIDGE = 1e-14  # far below rounding in any result; it keeps a degenerate draw from raising
_BATCH_VALUES = 2**17  # so that a batch of draws fits the processor's cache


def newey_west_se(series: Floats) -> float:
    """The standard error of the mean, with Bartlett weights on 4 (T/100)^(2/9) lags."""
    months = len(series)
    if months < FEWEST_MONTHS or not np.ptp(series):
        return np.nan
    width = int(4 * (months / 100) ** (2 / 9)) + 1
    sums = np.convolve(series - series.mean(), np.ones(width))
    return float(np.sqrt(sums @ sums / width) / months)


def newey_west_t(series: Floats) -> float:
    """The mean over its `newey_west_se`."""
    se = newey_west_se(series)
    return series.mean() / se if se > 0 else np.nan


def two_sided_p(t: float, months: int) -> float:
    """The p-value of a t-ratio over so many months, by Student's distribution."""
    from scipy.special import stdtr

    return float(2 * stdtr(months - 1, -abs(t)))


def diebold_mariano(differences: Floats) -> tuple[float, float]:
    """The statistic and two-sided p-value for a zero mean in a series of differences."""
    t = newey_west_t(differences)
    return t, two_sided_p(t, len(differences))


@dataclass(frozen=True)
class Alpha:
    """A regression of one series of monthly returns on factors."""

    alpha: float
    """Monthly."""
    t: float
    """Newey-West."""
    information_ratio: float
    """Yearly."""
    betas: Floats
    """One for each factor. Factors that repeat each other share their slope."""
    explained: float
    """The share of the returns' variance."""


def factor_alpha(returns: Floats, factors: Floats) -> Alpha:
    """Regress `returns` (months) on a constant and `factors` (months x k)."""
    months, means = len(returns), factors.mean(0)
    shifted = factors - factors[0]  # so that a constant factor has no deviation at all
    centred = shifted - shifted.mean(0)
    whitening = _whitening(centred)
    to_betas = whitening.T @ whitening @ centred.T / months
    to_alpha = 1 / months - means @ to_betas
    alpha, betas = float(to_alpha @ returns), to_betas @ returns
    residuals = returns - alpha - factors @ betas
    explained = 1 - ratio(residuals.var(), returns.var())
    sigma = np.sqrt(residuals @ residuals / (months - 1 - len(whitening)))
    if sigma <= _ROUNDING * returns.std():  # the factors span the returns
        return Alpha(alpha, np.nan, np.nan, betas, explained)
    se = newey_west_se(months * to_alpha * residuals)
    return Alpha(alpha, ratio(alpha, se), ratio(ANNUAL * alpha, sigma), betas, explained)


def sharpe_gap(first: Floats, second: Floats) -> tuple[float, float]:
    """The difference of two series' yearly Sharpe ratios, and its two-sided p-value."""
    gap = sharpe(first) - sharpe(second)
    if len(first) < FEWEST_MONTHS:
        return gap, np.nan
    return gap, bootstrap_sharpes(np.column_stack([first, second])).p_value(0, 1)


def mean_block(months: int) -> int:
    """A year, but short samples keep twelve blocks."""
    return max(1, min(12, months // 12))


def sharpe_block(months: int) -> int:
    """Two years at 400 months, growing with the cube root; short samples keep twelve blocks."""
    return max(1, min(round(24 * (months / 400) ** (1 / 3)), months // 12))


@dataclass(frozen=True)
class Resampled:
    """A statistic of each of P series, in the sample (row 0) and in every bootstrap draw."""

    estimates: Floats  # (1 + draws) x P
    sample_influence: Floats  # of each overlapping block, scaled so that squares sum to a variance
    draw_influence: Floats  # draws x blocks x P, likewise

    def p_value(self, first: int, second: int) -> float:
        """Two-sided, for equal values of the statistic in two series."""
        gap = self.estimates[:, first] - self.estimates[:, second]
        sample = self.sample_influence[:, first] - self.sample_influence[:, second]
        draws = self.draw_influence[..., first] - self.draw_influence[..., second]
        se = np.linalg.norm(sample)
        if not se > _ROUNDING * np.linalg.norm(self.sample_influence[:, first]):
            return np.nan  # the same series twice, or one without a statistic
        # A draw whose statistic is undefined counts against rejection.
        within = abs(gap[1:] - gap[0]) * se < abs(gap[0]) * np.linalg.norm(draws, axis=1)
        return float((1 + (~within).sum()) / len(gap))


def bootstrap_means(
    returns: Floats, factors: Floats | None = None, *, draws: int = DRAWS, seed: int = 0
) -> Resampled:
    """The mean of each column of `returns` (months x P) or, given factors, its alpha."""
    return _bootstrap(returns, factors, mean_block(len(returns)), False, draws, seed)


def bootstrap_sharpes(
    returns: Floats, factors: Floats | None = None, *, draws: int = DRAWS, seed: int = 0
) -> Resampled:
    """The monthly Sharpe ratio of each column or, given factors, its information ratio."""
    return _bootstrap(returns, factors, sharpe_block(len(returns)), True, draws, seed)


def _bootstrap(
    returns: Floats, factors: Floats | None, block: int, per_risk: bool, draws: int, seed: int
) -> Resampled:
    """The paired circular block bootstrap, studentised as by Ledoit and Wolf (2008).

    Every statistic is a smooth function of the moments of [1, factors, returns]. So the moments
    of each of the T possible blocks are taken once, and a draw is a mean of some of them.
    """
    months = len(returns)
    x = np.ones((months, 1)) if factors is None else _design(factors)
    window = (np.arange(months)[:, None] + np.arange(block)) % months
    xx, rx, rr = (
        product[window].mean(1)
        for product in (x[:, :, None] * x[:, None], returns[:, :, None] * x[:, None], returns**2)
    )

    def statistic(starts: Ints) -> tuple[Floats, Floats]:
        return _intercepts(xx.take(starts, 0), rx.take(starts, 0), rr.take(starts, 0), per_risk)

    estimate, sample = statistic(np.arange(months)[None])
    starts = np.random.default_rng(seed).integers(months, size=(draws, months // block))
    batches = np.array_split(starts, 1 + starts.size * (xx[0].size + rx[0].size) // _BATCH_VALUES)
    estimates, influences = zip(*map(statistic, batches), strict=True)
    return Resampled(
        np.concatenate([estimate, *estimates]),
        sample[0] * np.sqrt(block) / months,
        np.concatenate(influences) / starts.shape[1],
    )


def _intercepts(xx: Floats, rx: Floats, rr: Floats, per_risk: bool) -> tuple[Floats, Floats]:
    """Alpha, or alpha / sigma, of each draw, and each block's influence on it (delta method).

    The arguments are the blocks' moments: draws x blocks x (k x k, P x k, P).
    """
    draws, blocks, k, _ = xx.shape
    gram = _over_blocks(xx) + _RIDGE * np.eye(k)
    first = np.broadcast_to(np.eye(k, 1), (draws, k, 1))
    solved = np.linalg.solve(gram, np.concatenate([first, _over_blocks(rx).mT], axis=2))
    to_alpha, beta = solved[..., :1], solved[..., 1:]
    alpha = beta[:, 0]

    def times(moments: Floats, columns: Floats) -> Floats:
        """One product a draw, for all its blocks."""
        return (moments.reshape(draws, -1, k) @ columns).reshape(draws, blocks, -1)

    influence = times(rx, to_alpha) - times(xx, to_alpha) @ beta
    if not per_risk:
        return alpha, influence
    fitted = times(xx, beta).reshape(draws, blocks, k, -1).mT
    squares = rr - np.einsum("dkp,dbpk->dbp", beta, 2 * rx - fitted)  # e^2
    variance = _over_blocks(squares)[:, None]
    variance[variance <= _ROUNDING_OF_MOMENTS * _over_blocks(rr)[:, None]] = np.nan
    sigma = np.sqrt(variance)
    influence -= alpha[:, None] * (squares / variance - 1) / 2
    return alpha / sigma[:, 0], influence / sigma


def _over_blocks(moments: Floats) -> Floats:
    """The mean over axis 1, several times faster than `mean` on these shapes."""
    mean: Floats = np.einsum("db...->d...", moments) / moments.shape[1]
    return mean


def _design(factors: Floats) -> Floats:
    """[1, factors], less any direction in which they do not vary; alpha is unchanged."""
    independent = factors @ _whitening(factors - factors[0]).T
    return np.column_stack([np.ones(len(factors)), independent])


def _whitening(deviations: Floats) -> Floats:
    """Rows that turn the columns into as many uncorrelated ones as vary."""
    return np.linalg.pinv(square_root(deviations.T @ deviations / len(deviations)))
