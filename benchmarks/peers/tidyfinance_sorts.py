"""Decile long-short returns, equal- and value-weighted, with tidyfinance. Prints its seconds."""

import sys
import time

import polars as pl
import tidyfinance as tf

tf.set_backend("polars")
data, times = pl.read_parquet(sys.argv[1]), []
for _ in range(3):
    start = time.perf_counter()
    deciles = tf.compute_portfolio_returns(
        data, "forecast", "univariate", breakpoint_options_main={"n_portfolios": 10}, quiet=True
    )
    spreads = tf.compute_long_short_returns(deciles)
    times.append(time.perf_counter() - start)
spreads.write_parquet(sys.argv[2])
print(min(times))
