"""The lasso job written plainly, with pandas and scikit-learn."""

import time

import numpy as np
import pandas as pd
from sklearn.linear_model import Lasso

from benchmarks.peers.shared import KEYS, L1, error_root, options, read_macro, write_report


def load(args):
    frame = pd.read_parquet(args.panel)
    frame["date"] = pd.to_datetime(frame["date"])
    following = frame[["date", "asset", "ret"]].rename(columns={"ret": "realized"})
    following["date"] -= pd.offsets.MonthEnd()
    rows = frame[["date", "asset", "market_cap", "idiovol"]].merge(following, how="left")
    macro = read_macro(args.macro).reindex(frame["date"]).set_axis(frame.index)
    columns = [pd.get_dummies(frame["industry"], dtype="float32"), macro.astype("float32")]
    for name in frame.columns.difference(KEYS):
        by_month = frame.groupby("date")[name]
        ranks = (2 * by_month.rank() - 1) / by_month.transform("count") - 1
        columns.append(ranks.fillna(0).astype("float32"))
    del frame
    return rows, pd.concat(columns, axis=1).to_numpy()


def refit(rows, x, month, now, validation):
    y, known = rows["realized"].to_numpy(), rows["realized"].notna().to_numpy()
    train, test = known & (month < now - validation), (month >= now) & (month < now + 12)
    held_out = known & (month >= now - validation) & (month < now)
    x_train, x_held = x[train].astype(float), x[held_out]
    model, fits = Lasso(warm_start=True), []
    for l1 in L1:
        model.set_params(alpha=l1 / 2).fit(x_train, y[train])
        loss = np.mean((y[held_out] - model.predict(x_held)) ** 2)
        fits.append((loss, l1, np.r_[model.intercept_, model.coef_]))
    _, l1, beta = min(fits, key=lambda fit: fit[:2])
    z = np.column_stack([np.ones(len(x_train)), x_train])
    del x_train
    residuals = y[train] - z @ beta
    scores = pd.DataFrame(z * residuals[:, None], copy=False).groupby(month[train]).sum()
    root = error_root(z.T @ z, scores.to_numpy(), beta, l1, np.mean(residuals**2))
    z = np.column_stack([np.ones(test.sum()), x[test]])
    return rows[test].assign(forecast=z @ beta, se=np.linalg.norm(z @ root, axis=1))


def portfolios(f):
    def percentile(values, by):
        groups = values.groupby(by)
        return (groups.rank() - 0.5) / groups.transform("count")

    u = percentile(f["forecast"], f["date"])
    f = f.assign(side=(u > 0.9) * 1 - (u < 0.1)).query("side != 0")
    leg, size = [f["date"], f["side"]], f["forecast"].abs()
    confidence = percentile(size / f["se"], leg)
    members = {
        "hl": f["side"] != 0,
        "confident_hl": confidence > 0.9,
        "low_confident_hl": confidence < 0.1,
        "one_percent_hl": percentile(f["forecast"] * f["side"], leg) > 0.9,
        "low_ivol_hl": percentile(size / f["idiovol"], leg) > 0.9,
    }
    for name, member in members.items():
        for suffix in ("ew", "vw"):
            held = f[member].assign(size=1.0 if suffix == "ew" else f["market_cap"].astype(float))
            total = held.groupby(["date", "side"])["size"].transform("sum")
            weight = (held["side"] * held["size"] / total).fillna(0)
            yield held.assign(portfolio=f"{name}_{suffix}", weight=weight)


def account(weights):
    keys = ["portfolio", "date"]
    weights["ret"] = weights["weight"] * weights["realized"].fillna(0)
    growth = 1 + weights.groupby(keys)["ret"].transform("sum")
    drifted = weights.assign(weight=-(weights["weight"] + weights["ret"]) / growth)
    drifted["date"] += pd.offsets.MonthEnd()
    trades = pd.concat([weights, drifted]).groupby([*keys, "asset"])["weight"].sum()
    returns = weights.groupby(keys)[["ret"]].sum()
    returns["turnover"] = trades.abs().groupby(keys).sum() / 2
    returns = returns.assign(net=returns["ret"] - 0.005 * returns["turnover"]).reset_index()
    return returns.assign(date=returns["date"] + pd.offsets.MonthEnd())


def main():
    args = options()
    rows, x = load(args)
    start, month = time.perf_counter(), pd.factorize(rows["date"])[0]
    dates = range(args.train + args.validation, month.max() + 1, 12)
    chosen = dates[args.every_nth_refit // 2 :: args.every_nth_refit]
    forecasts = pd.concat([refit(rows, x, month, now, args.validation) for now in chosen])
    weights = pd.concat(portfolios(forecasts))
    returns = account(weights)
    forecasts.to_parquet(args.out / "forecasts.parquet")
    weights[["date", "portfolio", "asset", "weight"]].to_parquet(args.out / "weights.parquet")
    skipped = (time.perf_counter() - start) * (len(dates) / len(chosen) - 1)
    (args.out / "seconds_skipped").write_text(str(skipped))
    write_report(returns, args.out)


if __name__ == "__main__":
    main()
