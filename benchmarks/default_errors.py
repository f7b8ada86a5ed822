"""What the sieve and the default errors cost: whole runs of the command, on one core."""

import argparse
import sys
import tempfile

from benchmarks.harness import print_table, process_cost
from benchmarks.inputs import SIZES

RUNS = {
    "lasso": ["model=lasso"],
    "lasso-clustered": ["model=lasso", "uncertainty=clustered"],
    "sieve": ["model=sieve"],
    "nn3": ["model=nn3"],
    "lightgbm": ["model=lightgbm"],
    "lightgbm-bootstrap": ["model=lightgbm", "uncertainty=bootstrap"],
}


def measure(name: str, overrides: list[str]) -> dict[str, float | str]:
    with tempfile.TemporaryDirectory() as folder:
        plain = ["tracker=none", "cache.enabled=false", f"hydra.run.dir={folder}/run", "workers=1"]
        cost = process_cost(sys.executable, "-m", "premia.app", *RUNS[name], *plain, *overrides)
    return {"Run": name, "Seconds": cost.seconds, "Peak GB": cost.peak_gb}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="paper")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS)[:4])
    parser.add_argument("--overrides", nargs="*", default=[], help="for every run")
    options = parser.parse_args()
    data = [*SIZES[options.size].overrides(), *options.overrides]
    rows = [measure(name, data) for name in options.runs]
    print_table(f"Runs on {SIZES[options.size]}", rows)
