"""The lasso job written well, with polars and scikit-learn on Gram matrices taken once."""

from itertools import pairwise

import numpy as np
import polars as pl
from sklearn.linear_model import lasso_path

from benchmarks.peers.shared import KEYS, L1, error_root, options, read_macro, write_report

NEXT_MONTH = pl.col("date").dt.offset_by("1mo").dt.month_end()


def load(args):
    frame = pl.read_parquet(args.panel)
    values = pl.exclude(KEYS)
    ranks = ((values.rank() * 2 - 1) / values.count() - 1).fill_null(0).cast(pl.Float32)
    x = frame.select(ranks.over("date")).to_numpy(order="c")
    earlier = pl.col("date").dt.offset_by("-1mo").dt.month_end()
    rows = frame.select("date", "asset", "industry", "market_cap", "idiovol").join(
        frame.select(earlier, "asset", realized="ret"),
        on=["date", "asset"],
        how="left",
        maintain_order="left",
    )
    return rows, x


def forecasts(args, rows, x):
    macro, y = read_macro(args.macro).to_numpy(), rows["realized"].to_numpy()
    industry = rows["industry"].rank("dense").to_numpy() - 1
    dummies = np.eye(industry.max() + 1)
    offsets = np.r_[0, rows["date"].rle().struct.field("len").cum_sum()]
    months = [slice(*bounds) for bounds in pairwise(offsets)]

    def design(t):
        n = len(y[months[t]])
        return np.column_stack(
            [np.ones(n), x[months[t]], dummies[industry[months[t]]], np.tile(macro[t], (n, 1))]
        )

    def moments(t):
        z = np.column_stack([design(t), y[months[t]]])[~np.isnan(y[months[t]])]
        return z.T @ z

    grams, mean, se = np.stack([moments(t) for t in range(len(months))]), [], []
    first = args.train + args.validation
    for now in range(first, len(months), 12):
        train = grams[: now - args.validation]
        total, held_out = train.sum(0), grams[now - args.validation : now].sum(0)
        n, means = total[0, 0], total[0, 1:] / total[0, 0]
        c = total[1:, 1:] / n - np.outer(means, means)
        _, slopes, _ = lasso_path(
            np.zeros((1, len(c) - 1)),
            np.sqrt(c[-1, -1:]),
            alphas=L1 / 2,
            precompute=c[:-1, :-1].copy(),
            Xy=c[:-1, -1].copy(),
            check_input=False,
            tol=1e-8,
            max_iter=20_000,
        )
        paths = np.vstack([means[-1] - means[:-1] @ slopes, slopes, -np.ones(len(L1))]).T
        best = min(range(len(L1)), key=lambda k: (paths[k] @ held_out @ paths[k], L1[k]))
        b = paths[best]
        root = error_root(
            total[:-1, :-1], -(train @ b)[:, :-1], b[:-1], L1[best], b @ total @ b / n
        )
        for t in range(now, min(now + 12, len(months))):
            z = design(t)
            loadings = z.astype(np.float32) @ root.astype(np.float32)
            mean.append(z @ b[:-1])
            se.append(np.sqrt(np.einsum("ij,ij->i", loadings, loadings)))
    return rows[int(offsets[first]) :].with_columns(
        forecast=np.concatenate(mean), se=np.concatenate(se)
    )


def portfolios(frame):
    def percentile(values, *by):
        return ((values.rank() - 0.5) / values.count()).over("date", *by)

    forecast, side = pl.col("forecast"), pl.col("side")
    u = percentile(forecast)
    legs = frame.with_columns(side=(u > 0.9).cast(int) - (u < 0.1).cast(int)).filter(side != 0)
    legs = legs.with_columns(confidence=percentile(forecast.abs() / pl.col("se"), "side")).lazy()
    members = {
        "hl": side != 0,
        "confident_hl": pl.col("confidence") > 0.9,
        "low_confident_hl": pl.col("confidence") < 0.1,
        "one_percent_hl": percentile(forecast * side, "side") > 0.9,
        "low_ivol_hl": percentile(forecast.abs() / pl.col("idiovol"), "side") > 0.9,
    }
    sizes = {"ew": side.abs(), "vw": pl.col("market_cap").fill_null(0).cast(float)}
    return pl.concat(
        legs.filter(member).select(
            "date",
            "asset",
            pl.col("realized").fill_null(0),
            portfolio=pl.lit(f"{name}_{suffix}"),
            weight=side * size / size.sum().over("date", "side"),
        )
        for name, member in members.items()
        for suffix, size in sizes.items()
    ).collect()


def account(weights):
    keys, weight = ["portfolio", "date"], pl.col("weight")
    earned = weight * pl.col("realized")
    drifted = -(weight + earned) / (1 + earned.sum().over(keys))
    lazy = weights.lazy()
    trades = pl.concat(
        [
            lazy.select("portfolio", "date", "asset", "weight"),
            lazy.select("portfolio", NEXT_MONTH, "asset", weight=drifted),
        ]
    )
    trades = trades.group_by(*keys, "asset").agg(weight.sum())
    turnover = trades.group_by(keys).agg(turnover=weight.abs().sum() / 2)
    returns = lazy.group_by(keys).agg(ret=earned.sum()).join(turnover, on=keys)
    return returns.with_columns(
        NEXT_MONTH, net=pl.col("ret") - 0.005 * pl.col("turnover")
    ).collect()


def main():
    args = options()
    frame = forecasts(args, *load(args))
    weights = portfolios(frame)
    frame.select("date", "asset", "forecast", "se", "realized").write_parquet(
        args.out / "forecasts.parquet"
    )
    weights.drop("realized").write_parquet(args.out / "weights.parquet")
    (args.out / "seconds_skipped").write_text("0")
    write_report(account(weights).to_pandas(), args.out)


if __name__ == "__main__":
    main()
