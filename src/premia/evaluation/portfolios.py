"""What each portfolio earned, held and cost (Allena, Tables I and V)."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.record import Record
from premia.core.sharpe import sharpe, volatility
from premia.evaluation import performance
from premia.evaluation.inference import FEWEST_MONTHS, newey_west_t
from premia.evaluation.returns import Returns, label
from premia.evaluation.table import Table, Unavailable, rows_frame


def performance_table(returns: Returns) -> Table:
    """Each portfolio's mean, risk and Sharpe ratio, before and after costs."""
    returns.require_months("Performance", 1)
    rows = {}
    for name in returns.names:
        gross, net = returns.gross[name].to_numpy(), returns.net[name].to_numpy()
        rows[name] = {
            "Mean": gross.mean(),
            "t": newey_west_t(gross),
            "Volatility": volatility(gross),
            "Sharpe": sharpe(gross),
            "Turnover": returns.turnover[name].mean(),
            "Net mean": net.mean(),
            "Net Sharpe": sharpe(net),
            "Break-even cost": performance.break_even_cost(
                gross, returns.turnover[name].to_numpy()
            ),
        }
    percent = dict.fromkeys(("Mean", "Net mean", "Break-even cost"), ".2%")
    return Table(
        "performance",
        "Returns before and after costs",
        rows_frame(rows, "Portfolio"),
        "Means and turnover are monthly, volatilities and Sharpe ratios "
        "yearly; t is Newey-West. Turnover is half the sum of absolute trades. The break-even "
        "cost, per unit of turnover, would use up the mean.",
        {"Portfolio": label, "Volatility": ".1%", **percent},
        source="Allena (2023), Tables I and V",
    )


def downside_table(returns: Returns) -> Table:
    """Each portfolio's worst month, drawdown and downside ratios."""
    returns.require_months("Downside risk", 2)
    measures: dict[str, Callable[[Floats], float]] = {
        "Worst month": np.min,
        "Drawdown": performance.drawdown,
        "Log drawdown": performance.log_drawdown,
        "Omega": performance.omega,
        "Sortino": performance.sortino,
        "Upside potential": performance.upside_potential,
    }
    after_costs = {
        "Net worst month": "Worst month",
        "Net drawdown": "Drawdown",
        "Net Omega": "Omega",
        "Net Sortino": "Sortino",
    }
    rows = {}
    for name in returns.names:
        gross, net = returns.gross[name].to_numpy(), returns.net[name].to_numpy()
        rows[name] = {key: measure(gross) for key, measure in measures.items()}
        rows[name] |= {key: measures[measure](net) for key, measure in after_costs.items()}
    worst = dict.fromkeys(("Worst month", "Net worst month"), ".1%")
    return Table(
        "downside",
        "Downside risk before and after costs",
        rows_frame(rows, "Portfolio"),
        "The drawdown is the largest fall from a peak, in wealth "
        "and in cumulative log returns; a month that loses everything makes the latter infinite. "
        "The three ratios are monthly, with a threshold of zero.",
        {"Portfolio": label, "Drawdown": ".0%", "Net drawdown": ".0%", **worst},
        source="Allena (2023), Table V",
    )


def holdings_table(record: Record, returns: Returns) -> Table:
    """Each portfolio's leg sizes, leverage, net exposure and idle months."""
    returns.require_months("Holdings", 1)
    formed = record.diagnostics["portfolios"].astype({"portfolio": str})
    held = formed[formed["long"] + formed["short"] > 0].groupby("portfolio")
    mean = held[["long", "short", "forecast", "se", "vanished"]].mean()
    weights = record.weights.assign(size=record.weights["weight"].abs())
    monthly = weights.groupby(["portfolio", "date"], observed=True).agg(
        leverage=("size", "sum"), net=("weight", "sum"), largest=("size", "max")
    )
    exposure = monthly.rename(index=str, level="portfolio").groupby("portfolio")
    frame = pd.DataFrame(
        {
            "Long": mean["long"],
            "Short": mean["short"],
            "Leverage": exposure["leverage"].mean(),
            "Highest leverage": exposure["leverage"].max(),
            "Net exposure": exposure["net"].mean(),
            "Largest position": exposure["largest"].max(),
            "Months without a position": (~returns.invested).sum(),
            "Forecast": mean["forecast"],
            "Standard error": mean["se"],
            "Vanished weight": mean["vanished"],
        }
    ).reindex(returns.names)
    percent = dict.fromkeys(
        ("Largest position", "Forecast", "Standard error", "Vanished weight"), ".2%"
    )
    return Table(
        "holdings",
        "What the portfolios held",
        frame.dropna(axis="columns", how="all").rename_axis("Portfolio").reset_index(),
        "Means over the months with a position: the assets in each leg, the sum of absolute "
        "weights (leverage), the sum of weights (net exposure), the portfolio's forecast premium "
        "and its standard error, and the absolute weight in assets that had no return the month "
        "after. The highest leverage and the largest position are those of any month. "
        "A month without a position earns zero before costs.",
        {"Portfolio": label, "Long": ".1f", "Short": ".1f", **percent},
    )


def size_weight_table(record: Record, returns: Returns) -> Table:
    """The share of each portfolio's absolute weight in each size group."""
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
    """Two to four equal spans of the test months, of about five years or more, by name."""
    if len(months) < 2 * FEWEST_MONTHS:
        raise Unavailable(analysis, f"{len(months)} test months are fewer than {2 * FEWEST_MONTHS}")
    parts = np.array_split(np.arange(len(months)), np.clip(len(months) // 60, 2, 4))
    return {f"{months[p[0]]:%Y-%m} to {months[p[-1]]:%Y-%m}": months[p] for p in parts}


def subperiod_table(returns: Returns) -> Table:
    """Each portfolio's Sharpe ratio in each of `subperiods`, before and after costs."""
    spans = subperiods(returns.gross.index, "Sharpe ratios by subperiod")
    columns = {
        prefix + span: [sharpe(series) for series in frame.loc[months].to_numpy().T]
        for prefix, frame in {"": returns.gross, "Net ": returns.net}.items()
        for span, months in spans.items()
    }
    return Table(
        "subperiods",
        "Sharpe ratios by subperiod, before and after costs",
        pd.DataFrame({"Portfolio": returns.names, **columns}),
        "Yearly, over equal spans of the test months.",
        {"Portfolio": label},
    )
