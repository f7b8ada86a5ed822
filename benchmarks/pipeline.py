"""Whole runs, from a Parquet file to the report, each in a fresh process with an empty cache."""

import argparse
import json
import os
import shutil
import sys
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
api.run(data, model=model, split={"train": train, "validation": validation}).report(out)
"""


def fresh(name: str) -> Path:
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    (FOLDER / name).mkdir(parents=True)
    return FOLDER / name


def command_line(size: Size, *overrides: str) -> tuple[Cost, Path]:
    out = fresh("premia")
    shell = [f"hydra.run.dir={out}", f"cache.dir={fresh('cache')}"]
    cost = process_cost(sys.executable, "-m", "premia.app", *size.overrides(), *shell, *overrides)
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


def lasso(size: Size, every_nth_refit: int) -> None:
    ours, out = command_line(size, "model.macro_penalty=1")  # the peers' grid
    split = (str(size.train), str(size.validation))
    api = process_cost(sys.executable, "-c", API, *size.files(), *split, fresh("api"))
    rows = [
        {"job": job, "seconds": cost.seconds, "peak GB": cost.peak_gb}
        for job, cost in {"premia": ours, "premia, Python API": api}.items()
    ]
    for module, label in PEERS.items():
        folder, nth = fresh(module), every_nth_refit if module == "plain_lasso" else 1
        arguments = (*size.files(), folder, *split, str(nth))
        cost = process_cost(sys.executable, "-m", f"benchmarks.peers.{module}", *arguments)
        seconds = cost.seconds + float((folder / "seconds_skipped").read_text())
        label += f" (from every {nth}th refit)" * (nth > 1)
        row = {"job": label, "seconds": seconds, "peak GB": cost.peak_gb}
        rows.append(row | {"ratio": seconds / ours.seconds} | agreement(out, folder))
    print_table(f"Lasso with errors and sorts at {size}", rows)
    print_table("premia's stages, seconds", [json.loads((out / "run.json").read_text())["timings"]])


def alone(size: Size, model: str) -> dict:
    threads = [f"threads={os.cpu_count()}"] * (model != "lasso")
    cost, out = command_line(size, f"model={model}", *threads)
    timings = json.loads((out / "run.json").read_text())["timings"]
    row = {"model": model, "size": str(size), "seconds": cost.seconds, "peak GB": cost.peak_gb}
    return row | timings


def growth() -> None:
    sizes = (Size(600, 360, 50), Size(6000, 360, 50), Size(600, 3600, 50))
    print_table("Ten times the stocks, and the months", [alone(size, "lasso") for size in sizes])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="?", default="lasso", help="a model, or growth")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "medium"])
    options = parser.parse_args(arguments)
    if options.work == "growth":
        growth()
    elif options.work == "lasso":
        for name in options.sizes:
            lasso(SIZES[name], {"small": 1, "medium": 5, "paper": 34}[name])
    else:
        print_table("File to report", [alone(SIZES[name], options.work) for name in options.sizes])


if __name__ == "__main__":
    main()
