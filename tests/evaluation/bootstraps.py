"""Returns under a true null, and the bootstrap tests written plainly through arch."""

import numpy as np

from premia.core.arrays import Floats
from premia.evaluation import inference

FACTOR_VOLATILITY, VOLATILITY = 0.04, 0.05


def null_returns(months: int, kind: str, rng: np.random.Generator) -> Floats:
    """Two series, correlated by 0.5, with the same mean and a yearly Sharpe ratio of 1."""
    burn = 100
    shocks = rng.standard_normal((burn + months, 2)) @ np.linalg.cholesky([[1, 0.5], [0.5, 1]]).T
    if kind == "fat tails":  # Student's t(5)
        shocks *= np.sqrt(3 / rng.chisquare(5, (len(shocks), 1)))
    if kind == "GARCH":
        variance = np.ones(2)
        for shock in shocks:
            shock *= np.sqrt(variance)
            variance = 0.05 + 0.1 * shock**2 + 0.85 * variance
    if kind == "AR(1)":
        for month in range(1, len(shocks)):
            shocks[month] = 0.2 * shocks[month - 1] + np.sqrt(1 - 0.2**2) * shocks[month]
    return VOLATILITY * (shocks[burn:] + 12**-0.5)


def rejection_rates(months: int, kind: str, samples: int, alphas: bool) -> dict[str, float]:
    """How often each test rejects at 5%. With 199 draws, p <= 0.05 has exactly that level."""
    rng = np.random.default_rng(months)
    tests = (inference.bootstrap_means, inference.bootstrap_sharpes)
    p_values = []
    for seed in range(samples):
        returns = null_returns(months, kind, rng)
        cases = [(returns, None)]
        if alphas:
            factors = rng.normal(0.004, FACTOR_VOLATILITY, (months, 6))
            cases.append((returns + factors @ rng.normal(0, 0.3, (6, 2)), factors))
        p_values.append(
            [test(*case, draws=199, seed=seed).p_value(0, 1) for case in cases for test in tests]
        )
    rates = (np.array(p_values) <= 0.05).mean(0)
    return dict(zip(("mean", "Sharpe", "alpha", "IR"), rates, strict=False))


def through_arch(
    returns: Floats, factors: Floats | None, per_risk: bool, draws: int, seed: int = 0
) -> float:
    """The same test, written plainly: one statistic a draw, through arch's `apply`."""
    from arch.bootstrap import CircularBlockBootstrap

    months = len(returns)
    block = (inference.sharpe_block if per_risk else inference.mean_block)(months)
    data = returns if factors is None else np.column_stack([returns, factors])

    def gap_and_influence(sample: Floats) -> tuple[float, Floats]:
        pair = sample[:, :2]
        if factors is None:
            value = pair.mean(0)
            influence = residuals = pair - value
        else:
            x = np.column_stack([np.ones(months), sample[:, 2:]])
            projection = np.linalg.solve(x.T @ x, x.T)
            residuals = pair - x @ (projection @ pair)
            value, influence = projection[0] @ pair, months * projection[0, :, None] * residuals
        if per_risk:
            sigma = np.sqrt((residuals**2).mean(0))
            value = value / sigma
            influence = influence / sigma - value * ((residuals / sigma) ** 2 - 1) / 2
        return value[0] - value[1], influence[:, 0] - influence[:, 1]

    gap, influence = gap_and_influence(data)
    overlapping = np.convolve(np.r_[influence, influence[: block - 1]], np.ones(block), "valid")
    t = gap * months / np.sqrt(overlapping @ overlapping / block)

    def studentised(sample: Floats) -> float:
        drawn, influence = gap_and_influence(sample)
        return (drawn - gap) * months / np.linalg.norm(influence.reshape(-1, block).sum(1))

    drawn = CircularBlockBootstrap(block, data, seed=seed).apply(studentised, draws)
    return float((1 + (abs(drawn) >= abs(t)).sum()) / (draws + 1))
