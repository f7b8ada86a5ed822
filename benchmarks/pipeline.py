"""Whole runs, from a Parquet file to the report, each in a fresh process with an empty cache.

The sides take turns, on all cores, after one run each that is not timed. Times are medians.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SCRATCH, Cost, print_table, process_cost
from benchmarks.inputs import SIZES, Size

FOLDER = SCRATCH / "pipeline"
PEERS = {"plain_lasso": "pandas + scikit-learn", "polars_lasso": "polars + Gram matrices"}
API = """
import sys
from premia import api
path, macro, train, validation, out = sys.argv[1:]
data = {"name": "file", "path": path, "macro": macro, "returns": "excess"}
model = {"name": "lasso", "macro_penalty": 1}
split = {"train": train, "validation": validation}
api.run(data, model=model, uncertainty="clustered", split=split).report(out)
"""
PREMIA = (sys.executable, "-m", "premia.app")
PEERS_JOB = ("model.macro_penalty=1", "uncertainty=clustered")  # their grid and their errors


def fresh(name: str) -> Path:
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    (FOLDER / name).mkdir(parents=True)
    return FOLDER / name


def command_line(
    size: Size, *overrides: str, program: tuple[str, ...] = PREMIA
) -> tuple[Cost, Path]:
    out = fresh("premia")
    shell = [f"hydra.run.dir={out}", f"cache.dir={fresh('cache')}"]
    cost = process_cost(*program, *size.overrides(), *shell, *overrides)
    shutil.rmtree(FOLDER / "cache")
    return cost, out


def agreement(ours: Path, theirs: Path) -> dict[str, float]:
    """Over the months that the peer ran. Its solver stops earlier, so they differ a little."""
    forecasts = [pd.read_parquet(run / "forecasts.parquet") for run in (ours, theirs)]
    returns = [pd.read_csv(run / "returns.csv", parse_dates=["date"]) for run in (ours, theirs)]
    rows = pd.merge(*forecasts, on=["date", "asset"], validate="1:1")
    months = pd.merge(*returns, on=["date", "portfolio"]).query("portfolio == 'hl_ew'")
    assert len(rows) == len(forecasts[1])
    gaps = {
        "forecast gap": (rows["forecast_x"] - rows["forecast_y"]).std() / rows["forecast_x"].std(),
        "se gap": np.median(np.abs(rows["se_x"] / rows["se_y"] - 1)),
        "HL gap": (months["ret_x"] - months["ret_y"]).std() / months["ret_x"].std(),
    }
    assert max(gaps.values()) < 0.1, gaps
    return gaps


def medians(sides: dict[str, Callable[[], Cost]], repeats: int) -> dict[str, Cost]:
    """Each side's median run. They take turns, so that a slow spell hits all alike."""
    rounds = [{name: run() for name, run in sides.items()} for _ in range(repeats)]
    return {
        name: sorted((costs[name] for costs in rounds), key=lambda c: c.seconds)[repeats // 2]
        for name in sides
    }


def _sides(size: Size, peers: list[str], nth: int) -> dict[str, Callable[[], Cost]]:
    split = (str(size.train), str(size.validation))

    def python() -> Cost:
        return process_cost(sys.executable, "-c", API, *size.files(), *split, fresh("api"))

    def peer(module: str) -> Cost:
        arguments = (*size.files(), folder := fresh(module), *split, str(nth))
        cost = process_cost(sys.executable, "-m", f"benchmarks.peers.{module}", *arguments)
        return Cost(cost.seconds + float((folder / "seconds_skipped").read_text()), cost.peak_gb)

    ours = {"premia": lambda: command_line(size, *PEERS_JOB)[0], "premia, Python API": python}
    return ours | {module: partial(peer, module) for module in peers}


def lasso(size: Size, peers: list[str], every_nth_refit: int, repeats: int) -> None:
    size.files()[0].read_bytes()  # into the system's cache, for whichever side comes first
    costs, out, rows = medians(_sides(size, peers, every_nth_refit), repeats), FOLDER / "premia", []
    for job, cost in costs.items():
        rows.append({"job": PEERS.get(job, job), "seconds": cost.seconds, "peak GB": cost.peak_gb})
        if job in PEERS:
            rows[-1] |= {"ratio": cost.seconds / costs["premia"].seconds}
            rows[-1] |= agreement(out, FOLDER / job)
        if job == "plain_lasso" and every_nth_refit > 1:
            rows[-1]["job"] += f" (from every {every_nth_refit}th refit)"
    print_table(f"Lasso with clustered errors and sorts at {size} (median of {repeats})", rows)
    print_table("premia's stages, seconds", [json.loads((out / "run.json").read_text())["timings"]])


def alone(size: Size, *overrides: str) -> dict:
    cost, out = command_line(size, *overrides)
    timings = json.loads((out / "run.json").read_text())["timings"]
    row = {"run": " ".join(overrides), "size": str(size), "seconds": cost.seconds}
    return row | {"peak GB": cost.peak_gb} | timings


def growth() -> None:
    sizes = (Size(600, 360, 50), Size(6000, 360, 50), Size(600, 3600, 50))
    rows = [alone(size, f"uncertainty={name}") for name in ("clustered", "auto") for size in sizes]
    print_table("The lasso with ten times the stocks, and the months", rows)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="?", default="lasso", help="a model, an override, or growth")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "medium"])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    if options.work == "growth":
        growth()
    elif options.work == "lasso":
        medians(_sides(SIZES["small"], options.peers, 1), 1)
        for name in options.sizes:
            nth = {"small": 1, "medium": 5, "paper": 34}[name]
            lasso(SIZES[name], options.peers, nth, options.repeats)
    else:
        work = options.work if "=" in options.work else f"model={options.work}"
        print_table("File to report", [alone(SIZES[name], work) for name in options.sizes])


if __name__ == "__main__":
    main()
