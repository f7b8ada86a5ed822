"""Decile sorts and accounting beside tidyfinance, which gets an environment of its own."""

import subprocess
import venv
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import ROOT, SCRATCH, print_table, timed
from premia.api import Forecast, Sorts, Trading, build, month_end
from premia.backtest.accounting import open_portfolios
from premia.backtest.sessions import Calendar
from premia.data.market import Market


def peer_python():
    folder = SCRATCH / "tidyfinance"
    if not folder.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "tidyfinance", "pyarrow"], check=True)
    return folder / "bin/python"


def with_premia(panel, forecast):
    """Besides the returns, this gives weights, turnover and costs, which the peer does not."""
    trading, costs = Trading(), build("costs", "flat")
    portfolios = open_portfolios({"hl": build("strategy", "hl")}, Sorts(), panel).values()
    calendar = Calendar(panel, range(panel.n_months), trading, costs)
    returns = []
    for now, mean in enumerate(np.split(forecast, panel.offsets[1:-1])):
        session = calendar.session(now, Forecast(mean), outlook=None, must_trade=False)
        returns.append([portfolio.trade(session).ret for portfolio in portfolios])
    return np.array(returns)


def compare(assets: int, months: int) -> dict:
    raw = Market(assets=assets, months=months + 1, characteristics=1).load(seed=0)
    # Whole hundreds of assets, so that quantile breakpoints and ranks give the same deciles.
    raw = raw.window(0, months).keep(~np.isnan(raw.window(0, months).target))
    place = np.arange(raw.n_rows) - raw.offsets[raw.month_of_row]
    raw = raw.keep(place < (np.diff(raw.offsets) // 100 * 100)[raw.month_of_row])
    panel = replace(raw, realized=raw.target)
    forecast = np.random.default_rng(0).normal(panel.truth, 0.005)
    ours, seconds = timed(lambda: with_premia(panel, forecast), repeats=3)

    source, result = SCRATCH / "sorts_input.parquet", SCRATCH / "sorts_peer.parquet"
    columns = {"permno": panel.asset, "date": month_end(panel.months)[panel.month_of_row]}
    columns |= {"forecast": forecast, "ret_excess": panel.target, "mktcap_lag": panel.market_cap}
    pd.DataFrame(columns).assign(exchange="NYSE").to_parquet(source)
    script = ROOT / "benchmarks/peers/tidyfinance_sorts.py"
    peer_seconds = float(subprocess.check_output([peer_python(), script, source, result]))
    theirs = pd.read_parquet(result).sort_values("date")[["ret_excess_ew", "ret_excess_vw"]]
    gap = np.abs(ours - theirs.to_numpy()).max()
    assert gap < 1e-6, gap
    row = {"size": f"{assets:,} x {months}", "premia, s": seconds, "tidyfinance, s": peer_seconds}
    return row | {"ratio": peer_seconds / seconds, "largest gap": gap}


def main() -> None:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    print_table("HL, equal- and value-weighted", [compare(500, 240), compare(6000, 408)])


if __name__ == "__main__":
    main()
