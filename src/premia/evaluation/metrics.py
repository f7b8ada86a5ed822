"""A run in a few numbers: for metrics.json, the tracker and the terminal."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.core.sharpe import sharpe, volatility
from premia.evaluation import accuracy, intervals, performance
from premia.evaluation.calibration import bias_statistics, calibration_slope, slope_terms
from premia.evaluation.covariance import covariance_metrics
from premia.evaluation.inference import newey_west_t
from premia.evaluation.returns import EQUAL_SIZE, Returns, in_order, mostly_idle
from premia.evaluation.signal import SignalTest
from premia.evaluation.table import Table


def portfolio_metrics(returns: pd.DataFrame) -> pd.DataFrame:
    """A row for each portfolio in `Record.returns`. Means and turnover are monthly."""
    rows = {}
    for name, own in returns.dropna(subset="ret").groupby("portfolio", sort=False, observed=True):
        ret, net, turnover = own.sort_values("date")[["ret", "net", "turnover"]].to_numpy(float).T
        rows[str(name)] = {
            "mean": ret.mean(),
            "t": newey_west_t(ret),
            "volatility": volatility(ret),
            "sharpe": sharpe(ret),
            "turnover": turnover.mean(),
            "net_mean": net.mean(),
            "net_sharpe": sharpe(net),
            "drawdown": performance.drawdown(ret),
        }
    columns = "mean t volatility sharpe turnover net_mean net_sharpe drawdown"
    return pd.DataFrame(list(rows.values()), list(rows), columns.split(), float)


def metrics(record: Record) -> dict[str, float]:
    """Flat, and without what is undefined, so that it is valid JSON."""
    monthly = accuracy.monthly_scores(record.forecasts)
    values = {
        "oos_r2": accuracy.oos_r2(monthly),
        "mse": accuracy.mean_squared_error(monthly),
        "rank_ic": monthly["rank_ic"].mean(),
        "calibration_slope": calibration_slope(slope_terms(record, monthly))[0],
        "mean_se": record.forecasts["se"].mean(),
        "validation_loss": record.validation_loss,
        "test_months": (monthly["known"] > 0).sum(),
        **covariance_metrics(record),
    }
    if signal := SignalTest.of(record):
        values |= signal.metrics()
    if intervals.has_truth(record):
        values |= intervals.truth_metrics(record)
    for portfolio, row in portfolio_metrics(record.returns).iterrows():
        values |= {f"{portfolio}/{key}": value for key, value in row.items()}
    if "risk" in record.choices:
        biases = bias_statistics(record, Returns.of(record))
        values |= {f"{name}/bias": row["Bias statistic"] for name, row in biases.items()}
    return {key: float(value) for key, value in values.items() if np.isfinite(value)}


def headline(record: Record) -> Table:
    """The table of a run's `Headline`."""
    names = {
        "net_sharpe": "Net Sharpe",
        "net_mean": "Net mean",
        "turnover": "Turnover",
        "sharpe": "Sharpe",
        "mean": "Mean",
        "t": "t",
    }
    frame = portfolio_metrics(record.returns)[list(names)].rename(columns=names)
    frame = frame.loc[[name for name in in_order(record) if name in frame.index]]
    note = "Net is after costs. Means and turnover are monthly, Sharpe ratios yearly."
    if f"{EQUAL_SIZE}_ew" in frame.index:
        note += f" {EQUAL_SIZE} is the HL of equal size."
    if not (idle := mostly_idle(record)).empty:
        frame["Holds nothing"] = idle
        note += " A portfolio that held nothing in most months has their share beside it."
    return Table(
        "headline",
        "Out-of-sample results" + (" (simulated data)" if record.simulated else ""),
        frame.rename_axis("Portfolio").reset_index(),
        note,
        {"Mean": ".2%", "Net mean": ".2%", "Holds nothing": ".0%"},
    )
