"""Run the benchmarks, one after another, on an otherwise idle machine.

With no argument it runs `speed` and `paper`. Each prints its tables as Markdown.
"""

import argparse
import subprocess
import sys

from benchmarks.harness import ROOT

SUITES = {
    "speed": [
        "startup",
        "pipeline lasso --sizes small medium",
        "pipeline growth",
        "reading --sizes small medium",
        "sorts",
        "networks",
        "posteriors",
        "coco speed",
        "coco kernels",
        "optimisers",
        "backtests",
        "inference speed",
        "engine reuse cores",
        "sweeps strategies workers",
        "comparing speed",
        "tracking cost live",
    ],
    "paper": [
        "vetting cost",
        "reading --sizes paper",
        "pipeline lasso --sizes paper --repeats 1",
        "engine paper",
        "coco paper",
    ],
    "accuracy": [
        "coverage run",
        "coverage report",
        "vetting rates",
        "signal_size",
        "inference size",
        "comparing size",
        "recommended",
        "funds risk",
        "funds mandates",
    ],
    "features": ["features"],
    "survival": ["sweeps launchers cluster kills disk", "engine cluster", "tracking agent"],
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}")
suites = parser.parse_args().suites or ["speed", "paper"]
if unknown := set(suites) - SUITES.keys():
    parser.error(f"there is no suite {', '.join(unknown)}")
failed = []
for job in (job for suite in suites for job in SUITES[suite]):
    print(f"\n## python -m benchmarks.{job}", flush=True)
    if subprocess.run([sys.executable, "-m", *f"benchmarks.{job}".split()], cwd=ROOT).returncode:
        failed.append(job)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
