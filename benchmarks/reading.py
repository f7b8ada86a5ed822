"""From a Parquet file to ranked characteristics: premia beside polars.

The default is the paper's scale, 4.6 million rows x 94; `--months 120` makes it smaller.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.harness import SCRATCH, print_table, process_cost

COMPARED_EVERY = 997  # rows


def write_file(path: Path, assets: int, months: int, characteristics: int) -> None:
    """A simulated market, with a share of its values missing, as float32 in yearly row groups."""
    from premia.core.arrays import month_end
    from premia.data.market import Market

    panel = Market(assets=assets, months=months, characteristics=characteristics, industries=74)
    raw = panel.load(seed=0)
    years = (raw.window(start, min(start + 12, months)) for start in range(0, months, 12))
    writer = None
    for year in years:
        columns = {"date": month_end(year.months)[year.month_of_row], "ret": year.ret}
        columns |= {"asset": year.asset_names[year.asset], "industry": year.industry}
        columns |= dict(zip(year.names, year.x.T, strict=True))
        table = pa.table({name: pa.array(v, from_pandas=True) for name, v in columns.items()})
        writer = writer or parquet.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table.sort_by([("date", "ascending"), ("asset", "ascending")]))
    writer.close()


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=6000)
    parser.add_argument("--months", type=int, default=766)
    parser.add_argument("--characteristics", type=int, default=94)
    parser.add_argument("--step", choices=["write", *READERS], help=argparse.SUPPRESS)
    options = parser.parse_args()
    size = (options.assets, options.months, options.characteristics)
    path = SCRATCH / "reading_{}x{}x{}.parquet".format(*size)

    # Each step is a process of its own, so that its peak memory is its own.
    if options.step == "write":
        SCRATCH.mkdir(parents=True, exist_ok=True)
        write_file(path.with_suffix(".part"), *size)
        path.with_suffix(".part").replace(path)
        return
    if options.step:
        x, target = READERS[options.step](path)
        sample = np.column_stack([x[::COMPARED_EVERY], target[::COMPARED_EVERY]])
        np.save(path.with_suffix(f".{options.step}.npy"), sample)
        return
    command = [sys.executable, "-m", "benchmarks.reading"]
    command += [f"--{key}={value}" for key, value in vars(options).items() if key != "step"]
    if not path.exists():
        process_cost(*command, "--step=write")
    costs = {name: process_cost(*command, f"--step={name}") for name in READERS}
    ours, theirs = (np.load(path.with_suffix(f".{name}.npy")) for name in READERS)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    rows = [
        {"reader": name, "seconds": cost.seconds, "peak GB": cost.peak_gb}
        | {"time over premia's": cost.seconds / costs["premia"].seconds}
        for name, cost in costs.items()
    ]
    print_table("Reading and ranking {:,} assets x {} months x {} columns".format(*size), rows)


if __name__ == "__main__":
    main()
