"""From a Parquet file to ranked characteristics: premia beside polars."""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import SCRATCH, print_table, process_cost
from benchmarks.inputs import SIZES, Size

COMPARED_EVERY = 997  # rows


def with_premia(path: Path) -> tuple[np.ndarray, np.ndarray]:
    from premia.data.features import Rank
    from premia.data.file import PanelFile
    from premia.data.prepare import prepare
    from premia.data.universe import Universe

    panel = prepare(PanelFile(path=path, returns="excess").load(seed=0), Rank(), Universe())
    return panel.x, panel.realized


def with_polars(path: Path) -> tuple[np.ndarray, np.ndarray]:
    import polars as pl

    frame = pl.read_parquet(path)
    values = pl.exclude("date", "asset", "ret", "industry")
    ranks = ((values.rank() * 2 - 1) / values.count() - 1).fill_null(0).cast(pl.Float32)
    x = frame.select(ranks.over("date")).to_numpy(order="c")
    earlier = pl.col("date").dt.offset_by("-1mo").dt.month_end()
    following = frame.select(earlier, "asset", "ret")
    keys = frame.select("date", "asset")
    target = keys.join(following, on=["date", "asset"], how="left", maintain_order="left")["ret"]
    return x, target.to_numpy()


READERS = {"premia": with_premia, "polars": with_polars}


def compare(size: Size) -> dict:
    """Each reader runs in a process of its own, imports included."""
    path, _ = size.files()
    costs = {}
    for name in READERS:
        command = (sys.executable, "-m", "benchmarks.reading", "--read", name, path)
        costs[name] = min((process_cost(*command) for _ in range(2)), key=lambda c: c.seconds)
    np.testing.assert_allclose(*(np.load(SCRATCH / f"{name}.npy") for name in READERS), atol=1e-6)
    row = {"size": str(size), "ratio": costs["polars"].seconds / costs["premia"].seconds}
    for name, cost in costs.items():
        row |= {f"{name}, s": cost.seconds, f"{name}, GB": cost.peak_gb}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--read", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        name, path = options.read
        columns = [values[::COMPARED_EVERY] for values in READERS[name](Path(path))]
        np.save(SCRATCH / f"{name}.npy", np.column_stack(columns))
    else:
        print_table("Reading and ranking", [compare(SIZES[name]) for name in options.sizes])


if __name__ == "__main__":
    main()
