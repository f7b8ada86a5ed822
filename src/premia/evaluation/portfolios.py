"""What each portfolio earned, held and cost (Allena, Tables I and V)."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.record import Record
from premia.evaluation import performance
from premia.evaluation.inference import factor_alpha, newey_west_t
from premia.evaluation.returns import Returns, label
from premia.evaluation.table import Table, Unavailable, rows_frame


def performance_table(returns: Returns) -> Table:
    returns.require_months("Performance", 1)
    rows = {}
    for name in returns.names:
        gross, net = returns.gross[name].to_numpy(), returns.net[name].to_numpy()
        rows[name] = {
            "Mean": gross.mean(),
            "t": newey_west_t(gross),
            "Volatility": performance.volatility(gross),
            "Sharpe": performance.sharpe(gross),
            "Turnover": returns.turnover[name].mean(),
            "Net mean": net.mean(),
            "Net Sharpe": performance.sharpe(net),
            "Break-even cost": performance.break_even_cost(
                gross, returns.turnover[name].to_numpy()
            ),
        }
    percent = dict.fromkeys(("Mean", "Net mean", "Break-even cost"), ".2%")
    return Table(
        "performance",
        "Returns before and after costs",
        rows_frame(rows, "Portfolio"),
        "Allena, Tables I and V. Means and turnover are monthly, volatilities and Sharpe ratios "
        "yearly; t is Newey-West. Turnover is half the sum of absolute trades. The break-even "
        "cost, per unit of turnover, would use up the mean.",
        {"Portfolio": label, "Volatility": ".1%", **percent},
    )


def alpha_table(returns: Returns) -> Table:
    gross, factors = returns.with_factors("Alphas and information ratios")
    alphas = [factor_alpha(series, factors) for series in gross.T]
    rows = {
        name: {"Alpha": alpha.alpha, "t": alpha.t, "Information ratio": alpha.information_ratio}
        for name, alpha in zip(returns.names, alphas, strict=True)
    }
    return Table(
        "alphas",
        "Alphas",
        rows_frame(rows, "Portfolio"),
        "Allena, Table I. Monthly and before costs; t is Newey-West and the information ratio is "
        f"yearly. {returns.factor_note()}",
        {"Portfolio": label, "Alpha": ".2%"},
    )


def downside_table(returns: Returns) -> Table:
    returns.require_months("Downside risk", 2)
    measures: dict[str, Callable[[Floats], float]] = {
        "Worst month": np.min,
        "Drawdown": performance.drawdown,
        "Log drawdown": performance.log_drawdown,
        "Omega": performance.omega,
        "Sortino": performance.sortino,
        "Upside potential": performance.upside_potential,
    }
    rows = {
        name: {key: measure(returns.gross[name].to_numpy()) for key, measure in measures.items()}
        for name in returns.names
    }
    return Table(
        "downside",
        "Downside risk",
        rows_frame(rows, "Portfolio"),
        "Allena, Table V; before costs. The drawdown is the largest fall from a peak, in wealth "
        "and in cumulative log returns; a month that loses everything makes the latter infinite. "
        "The three ratios are monthly, with a threshold of zero.",
        {"Portfolio": label, "Worst month": ".1%", "Drawdown": ".0%"},
    )


def holdings_table(record: Record, returns: Returns) -> Table:
    returns.require_months("Holdings", 1)
    formed = record.diagnostics["portfolios"].astype({"portfolio": str})
    held = formed[formed["long"] + formed["short"] > 0].groupby("portfolio")
    columns = ["long", "short", "forecast", "se", "vanished"]
    mean = held[columns].mean().reindex(returns.names)
    frame = pd.DataFrame(
        {
            "Long": mean["long"],
            "Short": mean["short"],
            "Months without a position": (~returns.invested).sum(),
            "Forecast": mean["forecast"],
            "Standard error": mean["se"],
            "Vanished weight": mean["vanished"],
        }
    )
    percent = dict.fromkeys(("Forecast", "Standard error", "Vanished weight"), ".2%")
    return Table(
        "holdings",
        "What the portfolios held",
        frame.dropna(axis="columns", how="all").rename_axis("Portfolio").reset_index(),
        "Means over the months with a position: the assets in each leg, the portfolio's forecast "
        "premium and its standard error (eq. 21), and the absolute weight in assets that had no "
        "return the month after. A month without a position earns zero before costs.",
        {"Portfolio": label, "Long": ".1f", "Short": ".1f", **percent},
    )


def size_weight_table(record: Record, returns: Returns) -> Table:
    if "size_weights" not in record.diagnostics:
        raise Unavailable("Weights by size group", "the data has no market caps")
    monthly = record.diagnostics["size_weights"].astype({"portfolio": str})
    totals = monthly.drop(columns="date").groupby("portfolio").sum().reindex(returns.names)
    shares = totals.div(totals.sum(axis="columns"), axis="index").rename(columns=str.capitalize)
    return Table(
        "size_weights",
        "Where the weight lies",
        shares.rename_axis("Portfolio").reset_index(),
        "Shares of absolute weight. Micro is below the 20th percentile of market cap and large "
        "above the median: those of NYSE stocks, where the data marks them.",
        {"Portfolio": label, **dict.fromkeys(shares.columns, ".0%")},
    )


def subperiods(months: pd.Index, analysis: str) -> dict[str, pd.Index]:
    """Two to four equal spans of the test months, by name."""
    if len(months) < 48:
        raise Unavailable(analysis, f"{len(months)} test months are fewer than 48")
    parts = np.array_split(np.arange(len(months)), np.clip(len(months) // 60, 2, 4))
    return {f"{months[p[0]]:%Y-%m} to {months[p[-1]]:%Y-%m}": months[p] for p in parts}


def subperiod_table(returns: Returns) -> Table:
    spans = subperiods(returns.gross.index, "Sharpe ratios by subperiod")
    rows = {
        name: {
            span: performance.sharpe(returns.gross[name].loc[months].to_numpy())
            for span, months in spans.items()
        }
        for name in returns.names
    }
    return Table(
        "subperiods",
        "Sharpe ratios by subperiod",
        rows_frame(rows, "Portfolio"),
        "Yearly and before costs, over equal spans of the test months.",
        {"Portfolio": label},
    )
