"""The bootstrap tests' size and speed, and the cost of a report at the paper's scale.

python -m benchmarks.inference          the two timings
python -m benchmarks.inference size     rejection rates under a true null
"""

import argparse
import pickle
import sys
from collections.abc import Callable

import numpy as np

from benchmarks.harness import SCRATCH, print_table, process_cost, timed
from premia.core.arrays import Floats
from premia.evaluation import inference

MONTHS = 408  # the paper's 34 years, and a whole number of blocks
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


def size(samples: int = 2000) -> None:
    cases = [(MONTHS, kind) for kind in ("normal", "fat tails", "GARCH", "AR(1)")]
    cases += [(240, "normal"), (120, "normal"), (120, "fat tails"), (60, "normal"), (24, "normal")]
    rows = []
    for months, kind in cases:
        rates = rejection_rates(months, kind, samples, alphas=kind == "normal" and months >= 60)
        rows.append({"months": months, "returns": kind} | {k: f"{v:.1%}" for k, v in rates.items()})
    error = np.sqrt(0.05 * 0.95 / samples)
    print_table(f"Rejections of a true null at 5% (Monte Carlo error {error:.1%})", rows)


def speed() -> None:
    rng = np.random.default_rng(0)
    returns = null_returns(MONTHS, "fat tails", rng)
    factors = rng.normal(0.004, FACTOR_VOLATILITY, (MONTHS, 6))
    tests = {
        "mean": (None, False),
        "Sharpe ratio": (None, True),
        "alpha": (factors, False),
        "information ratio": (factors, True),
    }
    rows = []
    for name, (given, per_risk) in tests.items():
        test = inference.bootstrap_sharpes if per_risk else inference.bootstrap_means
        ours, seconds = timed(lambda t=test, f=given: t(returns, f).p_value(0, 1), repeats=7)
        theirs, peer = timed(
            lambda f=given, r=per_risk: through_arch(returns, f, r, inference.DRAWS), repeats=3
        )
        if abs(ours - theirs) > 1e-9:  # the two draw the same blocks
            raise AssertionError(f"{name}: p = {ours}, but {theirs} through arch")
        rows.append(
            {"test": name, "p": ours, "premia, s": seconds, "arch, s": peer, "x": peer / seconds}
        )
    print_table(f"One pair, {MONTHS} months, {inference.DRAWS:,} draws", rows)


def report() -> None:
    """The report's cost depends on the forecasts' rows, not on the predictors behind them."""
    from premia import api

    data = {"name": "market", "assets": 6000, "months": 120 + MONTHS + 1, "industries": 74}
    results = api.run(data, split={"train": 84, "validation": 36, "refit_every": 12})
    SCRATCH.mkdir(parents=True, exist_ok=True)
    stored = SCRATCH / "report.pickle"
    stored.write_bytes(pickle.dumps(results))
    script = "import pathlib, pickle, sys; pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())"
    cost = process_cost(
        sys.executable, "-c", f"{script}.report(sys.argv[2])", stored, SCRATCH / "report"
    )
    stored.unlink()
    row = {
        "forecast rows": f"{len(results.forecasts):,}",
        "report in a new process, s": cost.seconds,
        "peak, GB": cost.peak_gb,
        "monthly diagnostics, s": results.timings["diagnostics"],
    }
    print_table("The report at the paper's scale", [row])


PARTS: dict[str, Callable[[], None]] = {"size": size, "speed": speed, "report": report}
TIMED = ("speed", "report")


def main(parts: tuple[str, ...] = TIMED) -> None:
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    main(tuple(parser.parse_args().parts) or TIMED)
