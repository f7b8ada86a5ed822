"""`premia-compare` on a large sweep, and the size of its test against 1/N."""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import SCRATCH, print_table, process_cost
from premia import api
from premia.core.sharpe import sharpe
from premia.data.market import Market
from premia.evaluation import search
from premia.evaluation.comparison.design import sharpe_se
from premia.evaluation.inference import LEVEL
from premia.store import save

FOLDER = SCRATCH / "comparing"
COMPARE = (sys.executable, "-c", "from premia.app.compare import main; main()")
PENALTIES, WINDOWS, GROUPS = np.geomspace(1e-3, 10, 10), (24, 36, 48, 60), (2, 3, 4, 5, 6)


def sweep() -> Path:
    """200 runs of ridge, each with ten portfolios and 167 test months that all share."""
    market = Market(assets=100, months=240, characteristics=6)
    for number, (l2, train, groups) in enumerate(itertools.product(PENALTIES, WINDOWS, GROUPS)):
        if not (folder := FOLDER / "runs" / str(number)).exists():
            record = api.run(
                market,
                model={"name": "ridge", "l2": float(l2)},
                uncertainty="clustered",
                split={"name": "rolling", "train": train, "validation": 12, "refit_every": 60},
                sorts={"groups": groups},
                workers=1,
            )
            typed = [f"model.l2={l2:.3g}", f"split.train={train}", f"sorts.groups={groups}"]
            save(record, folder, report=False, overrides=typed)
    return FOLDER / "runs"


def speed() -> None:
    runs, rows = sweep(), []
    for count in (12, 200):
        folders = [runs / str(number) for number in range(count)]
        cost = process_cost(*COMPARE, *folders, "-o", FOLDER / f"page_{count}")
        rows.append({"runs": count, "seconds": cost.seconds, "peak GB": cost.peak_gb})
    print_table("premia-compare", rows)


def size(samples: int = 400, portfolios: int = 20) -> None:
    """All have the benchmark's Sharpe ratio of 0.5, Student's t(5) noise and a common factor."""
    generator, rows = np.random.default_rng(0), []
    for months in (60, 240):
        rejected = covered = 0
        for _ in range(samples):
            noise = generator.standard_t(5, (months, portfolios + 2)) / np.sqrt(5 / 3)
            returns = 0.5 / 12**0.5 + (noise[:, :1] + noise[:, 1:]) / 2**0.5
            losses = search.sharpe_losses(returns)
            rejected += search.reality_check(losses[:, 0], losses[:, 1:]) < LEVEL
            covered += np.mean([abs(sharpe(r) - 0.5) < 1.96 * sharpe_se(r) for r in returns.T])
        rates = {"best called better, %": rejected, "Sharpe interval covers, %": covered}
        rows.append({"months": months} | {key: 100 * n / samples for key, n in rates.items()})
    print_table(f"The best of {portfolios} equals against the benchmark, {samples} samples", rows)


if __name__ == "__main__":
    parts = {"speed": speed, "size": size}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for part in parser.parse_args().parts:
        parts[part]()
