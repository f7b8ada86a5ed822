"""From a file to a monthly panel: premia beside polars, on Parquet, CSV and daily rows."""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import SCRATCH, print_table, process_cost
from benchmarks.inputs import SIZES, Size

COMPARED_EVERY = 997  # rows
CSV_SIZES = {"csv": Size(2500, 360, 94), "large_csv": Size(6000, 766, 94)}
DAILY_SIZES = {"daily": (3000, 5000)}  # stocks and days


def ranks_with_premia(path: Path) -> list[np.ndarray]:
    """The ranked characteristics and the target."""
    from premia.data.features import Rank
    from premia.data.file import PanelFile
    from premia.data.prepare import prepare
    from premia.data.universe import Universe

    raw = PanelFile(path=path, returns="excess").load(seed=0)
    # A longer idle time is the same work, and drops no row that polars keeps.
    panel = prepare(raw, Rank(), Universe(max_idle_months=12))
    return [panel.x, panel.realized]


def ranks_with_polars(path: Path) -> list[np.ndarray]:
    """The same, reading the characteristics as float32."""
    import polars as pl

    keys = ("date", "asset", "ret", "industry")
    if path.suffix == ".csv":
        names = pl.scan_csv(path).collect_schema().names()
        types = {name: pl.Float32 for name in names if name not in keys} | {"date": pl.Date}
        frame = pl.read_csv(path, schema_overrides=types)
    else:
        frame = pl.read_parquet(path)
    values = pl.exclude(keys)
    ranks = ((values.rank() * 2 - 1) / values.count() - 1).fill_null(0).cast(pl.Float32)
    x = frame.select(ranks.over("date")).to_numpy(order="c")
    earlier = pl.col("date").dt.offset_by("-1mo").dt.month_end()
    following = frame.select(earlier, "asset", "ret")
    target = frame.select("date", "asset").join(
        following, on=["date", "asset"], how="left", maintain_order="left"
    )
    return [x, target["ret"].to_numpy()]


MEASURES = ("total_ret", "dollar_volume", "daily_volatility", "daily_beta", "daily_ivol")
MEASURES += ("daily_maxret", "illiquidity")


def months_with_premia(path: Path) -> list[np.ndarray]:
    """The monthly return and the measures of daily rows."""
    from premia.data.file import PanelFile

    panel = PanelFile(path=path, returns="excess").load(seed=0)
    return [panel.columns[name] for name in MEASURES]


def months_with_polars(path: Path) -> list[np.ndarray]:
    """The same, as one lazy query."""
    import polars as pl

    r, m, close = pl.col("r"), pl.col("m"), pl.col("close").cast(pl.Float64)
    days = (
        pl.scan_parquet(path)
        .sort("ticker", "date")
        .with_columns(r=close.pct_change().over("ticker"), dollars=close * pl.col("volume"))
        .with_columns(
            m=pl.when(r.is_not_null()).then(r.mean().over("date")),
            dollar_volume=pl.col("dollars").rolling_mean(126, min_samples=1).over("ticker"),
            daily_volatility=r.rolling_std(126, min_samples=10).over("ticker"),
        )
    )
    sums = {"n": r.count(), "r": r.sum(), "m": m.sum()}
    sums |= {"mm": (m * m).sum(), "rm": (r * m).sum(), "rr": (r * r).sum()}
    n, mm, rm, rr = map(pl.col, ("n", "mm", "rm", "rr"))
    beta = pl.when(n >= 60).then((rm - r * m / n) / (mm - m * m / n))
    months = (
        days.group_by("ticker", pl.col("date").dt.truncate("1mo"))
        .agg(
            close.last(),
            pl.col("dollar_volume", "daily_volatility").last(),
            daily_maxret=r.max(),
            illiquidity=(r.abs() / pl.col("dollars")).mean(),
            **sums,
        )
        .sort("date", "ticker")
        .with_columns(
            pl.col(*sums).cast(pl.Float64).rolling_sum(12, min_samples=1).over("ticker"),
            total_ret=close.pct_change().over("ticker"),
        )
        .with_columns(
            daily_beta=beta,
            daily_ivol=(21 * (rr - r * r / n - beta * (rm - r * m / n)) / (n - 2)).sqrt(),
        )
        .drop_nulls("total_ret")
        .collect()
    )
    return [months[name].to_numpy() for name in MEASURES]


READERS = {
    "ranks": {"premia": ranks_with_premia, "polars": ranks_with_polars},
    "months": {"premia": months_with_premia, "polars": months_with_polars},
}


def write_csv(source: Path, path: Path) -> None:
    """The Parquet panel as text."""
    import polars as pl

    pl.scan_parquet(source).with_columns(pl.col("date").cast(pl.Date)).sink_csv(path)


def write_daily(path: Path, stocks: int, days: int) -> None:
    """Random walks with a common factor, in the order of dates, ending with a month."""
    import polars as pl

    rng = np.random.default_rng(0)
    dates = np.busday_offset("2019-12-31", np.arange(1 - days, 1))
    returns = rng.normal(0, 0.02, (days, stocks)) + rng.normal(0, 0.01, (days, 1))
    tickers = pl.Series([f"T{n:04}" for n in range(stocks)])
    columns = {"date": dates.repeat(stocks), "ticker": tickers[np.tile(range(stocks), days)]}
    columns["close"] = (30 * np.exp(returns.cumsum(axis=0))).astype(np.float32).ravel()
    columns["volume"] = rng.integers(100, 10**6, days * stocks)
    pl.DataFrame(columns).write_parquet(path)


def input_file(name: str) -> Path:
    """Written once, in a process of its own, which takes its memory with it."""
    if name in SIZES:
        return SIZES[name].files()[0]
    path = SCRATCH / f"reading_{name}.{'csv' if name in CSV_SIZES else 'parquet'}"
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        process_cost(sys.executable, "-m", "benchmarks.reading", "--write", name, path)
    return path


def compare(name: str, repeats: int) -> dict:
    """Each reader runs in a process of its own, imports included, and they must agree."""
    path, work = input_file(name), "months" if name in DAILY_SIZES else "ranks"
    costs = {}
    for reader in READERS[work]:
        command = (sys.executable, "-m", "benchmarks.reading", "--read", work, reader, path)
        runs = (process_cost(*command) for _ in range(repeats))
        costs[reader] = min(runs, key=lambda cost: cost.seconds)
    ours, theirs = (np.load(SCRATCH / f"{reader}.npy") for reader in READERS[work])
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6 if work == "ranks" else 1e-14)
    size = (SIZES | CSV_SIZES).get(name) or "{:,} x {:,} days".format(*DAILY_SIZES[name])
    row = {"input": f"{size}, {path.suffix[1:]}, {path.stat().st_size / 1e9:.2f} GB"}
    row |= {"ratio": costs["polars"].seconds / costs["premia"].seconds}
    for reader, cost in costs.items():
        row |= {f"{reader}, s": cost.seconds, f"{reader}, GB": cost.peak_gb}
    return row


def main() -> None:
    """Print the table."""
    names = [*SIZES, *CSV_SIZES, *DAILY_SIZES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=names, default=names)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--read", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        work, reader, path = options.read
        columns = [values[::COMPARED_EVERY] for values in READERS[work][reader](Path(path))]
        np.save(SCRATCH / f"{reader}.npy", np.column_stack(columns))
    elif options.write:
        name, path = options.write
        partial = Path(path).with_suffix(".part")
        if name in CSV_SIZES:
            write_csv(CSV_SIZES[name].files()[0], partial)
        else:
            write_daily(partial, *DAILY_SIZES[name])
        partial.replace(path)
    else:
        print_table("Reading", [compare(name, options.repeats) for name in options.sizes])


if __name__ == "__main__":
    main()
