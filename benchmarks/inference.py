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
from premia.evaluation import inference
from tests.evaluation.bootstraps import (
    FACTOR_VOLATILITY,
    null_returns,
    rejection_rates,
    through_arch,
)

MONTHS = 408  # the paper's 34 years, and a whole number of blocks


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
