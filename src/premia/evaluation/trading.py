"""What trading costs, how much a portfolio can take, how fast it decays, and what it bets on."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.core.sharpe import ANNUAL, sharpe, volatility
from premia.evaluation.inference import newey_west_t
from premia.evaluation.performance import ratio
from premia.evaluation.returns import Returns, in_order, label, monthly_positions
from premia.evaluation.table import Table, Unavailable, rows_frame

_COSTS = {"Spread": "spread_cost", "Impact": "impact_cost", "Borrowing": "borrow_cost"}
_DOLLAR_UNITS = {"tn": 1e12, "bn": 1e9, "m": 1e6, "k": 1e3}


def dollars(amount: float) -> str:
    """Such as "$100m"."""
    unit = next((unit for unit, size in _DOLLAR_UNITS.items() if amount >= size), "")
    return f"${amount / _DOLLAR_UNITS.get(unit, 1):.3g}{unit}"


def cost_table(record: Record, returns: Returns) -> Table:
    """Each portfolio's mean monthly costs, by kind."""
    returns.require_months("Costs by kind", 1)
    total = (returns.gross - returns.net).mean()
    kinds = {
        kind: monthly_positions(record, column).reindex(returns.gross.index).mean()
        for kind, column in _COSTS.items()
    }
    traded = 2 * returns.turnover.mean()
    per_dollar = (kinds["Spread"] + kinds["Impact"]) / traded.where(traded > 0)
    frame = pd.DataFrame({**kinds, "All costs": total, "Basis points a dollar": 1e4 * per_dollar})
    return Table(
        "costs",
        "Costs by kind",
        frame.reindex(returns.names).rename_axis("Portfolio").reset_index(),
        "Monthly means, as returns. A flat cost counts as spread. The last column is the spread "
        "and impact of each dollar traded.",
        {
            "Portfolio": label,
            "Basis points a dollar": ",.1f",
            **dict.fromkeys([*_COSTS, "All costs"], ".3%"),
        },
    )


def tracking_table(record: Record, returns: Returns) -> Table:
    """The portfolios that have a benchmark, against it."""
    benchmarks, predictions = (
        monthly_positions(record, column).reindex(returns.gross.index)
        for column in ("benchmark_ret", "tracking_error")
    )
    rows = {}
    for name in returns.names:
        active = (returns.gross[name] - benchmarks[name]).dropna().to_numpy()
        net = (returns.net[name] - benchmarks[name]).dropna().to_numpy()
        if len(active):
            rows[name] = {
                "Predicted tracking error": ANNUAL * np.sqrt((predictions[name] ** 2).mean()),
                "Realised tracking error": volatility(active),
                "Active mean": active.mean(),
                "Net active mean": net.mean(),
                "Net t": newey_west_t(net),
                "Net information ratio": sharpe(net),
            }
    if not rows:
        raise Unavailable("Tracking error", "no portfolio has earned a return against a benchmark")
    percent = ("Predicted tracking error", "Realised tracking error", "Active mean")
    return Table(
        "tracking",
        "Against the benchmark",
        rows_frame(rows, "Portfolio"),
        "The active return is the portfolio's less its benchmark's, which bears no costs. Means "
        "are monthly; tracking errors and the ratio of the two are yearly. t is Newey-West.",
        {"Portfolio": label, **dict.fromkeys((*percent, "Net active mean"), ".2%")},
    )


def capacity_table(record: Record) -> Table:
    """Each portfolio's net Sharpe ratio at each fund size."""
    monthly = record.diagnostics.get("capacity", pd.DataFrame())
    if monthly.empty or monthly["net"].isna().all():
        reason = "no test month has costs that grow with the fund (try costs=liquidity)"
        raise Unavailable("The capacity curve", reason)
    rows = [
        {
            "Portfolio": str(portfolio),
            "Fund size": aum,
            "Sharpe": sharpe(own["ret"].to_numpy()),
            "Turnover": own["turnover"].mean(),
            "Net mean": own["net"].mean(),
            "Net Sharpe": sharpe(own["net"].to_numpy()),
        }
        for (portfolio, aum), own in monthly.dropna(subset="net").groupby(["portfolio", "aum"])
    ]
    return Table(
        "capacity",
        "Capacity",
        _ordered(record, pd.DataFrame(rows)),
        "Each fund size is traded afresh, so a portfolio that weighs costs trades less as it "
        "grows. Means and turnover are monthly, Sharpe ratios yearly.",
        {"Portfolio": label, "Fund size": dollars, "Net mean": ".2%"},
    )


def decay_table(record: Record) -> Table:
    """How much of a forecast is left when it is used some months late."""
    if "decay" not in record.diagnostics:
        raise Unavailable("Decay with delay", "no month has forecasts that differ")
    rows = {
        delay: {
            "Months": int(own["correlation"].notna().sum()),
            "Persistence": own["persistence"].mean(),
            "Correlation": own["correlation"].mean(),
            "t": newey_west_t(own["correlation"].dropna().to_numpy()),
            "Slope": own["slope"].mean(),
        }
        for delay, own in record.diagnostics["decay"].groupby("delay")
    }
    return Table(
        "decay",
        "How forecasts decay with delay",
        rows_frame(rows, "Delay"),
        "Monthly means across assets, for a forecast made so many months earlier. Persistence is "
        "its correlation with the current forecast. The correlation and the slope are those of the "
        "coming return on it; t is Newey-West, for the correlation.",
        {"Correlation": ".3f"},
    )


def delayed_table(record: Record) -> Table:
    """Each portfolio's Sharpe ratio if its weights are held some months late."""
    analysis, monthly = "Returns after a delay", record.diagnostics.get("delayed_returns")
    if monthly is None or monthly["ret"].isna().all():
        raise Unavailable(analysis, "no portfolio has earned a return yet")
    wide = monthly.astype({"portfolio": str}).set_index(["date", "portfolio", "delay"])["ret"]
    shared = wide.unstack(["portfolio", "delay"]).dropna(axis="columns", how="all").dropna()
    ratios = pd.Series([sharpe(series) for series in shared.to_numpy().T], shared.columns)
    frame = ratios.unstack("delay").rename(columns="Delay {}".format)
    return Table(
        "delayed_returns",
        "Sharpe ratios when the weights are held late",
        _ordered(record, frame.rename_axis("Portfolio").reset_index()),
        f"Yearly and before costs, over the {len(shared)} months that every delay has. A delay is "
        "the months between forming the weights and holding them.",
        {"Portfolio": label},
    )


def attribution_table(record: Record) -> Table:
    """Each portfolio's exposure to each of the risk model's factors, and what that brought."""
    analysis, monthly = "Attribution of risk and return", record.diagnostics.get("attribution")
    if monthly is None or monthly["ret"].isna().all():
        raise Unavailable(analysis, "no test month has a risk model (try risk=factor)")
    monthly = monthly.dropna(subset="ret").astype({"portfolio": str, "factor": str})
    exposure, earned, share = (
        monthly.pivot(index="date", columns=["portfolio", "factor"], values=column)
        for column in ("exposure", "ret", "risk_share")
    )
    earned = earned.fillna(0)  # a factor that a month lacks earns nothing in it
    totals = earned.T.groupby("portfolio").transform("sum").to_numpy()
    parts = earned.to_numpy().T
    frame = pd.DataFrame(
        {
            "Exposure": exposure.mean(),
            "Return": earned.mean(),
            "t": [newey_west_t(part) for part in parts],
            "Predicted risk": share.mean(),
            "Realised risk": [
                _share_of_variance(*pair) for pair in zip(parts, totals, strict=True)
            ],
        }
    )
    return Table(
        "attribution",
        analysis,
        _ordered(record, frame.rename_axis(["Portfolio", "Factor"]).reset_index()),
        "Monthly means before costs, by the risk model's factors. A portfolio's returns add up to "
        "its mean return, and its shares of variance to 100%: as predicted, and as realised (a "
        "part's covariance with the whole). t is Newey-West.",
        {"Portfolio": label, "Return": ".3%", "Predicted risk": ".1%", "Realised risk": ".1%"},
    )


def _share_of_variance(part: np.ndarray, whole: np.ndarray) -> float:
    return ratio(float(part @ (whole - whole.mean())), len(whole) * whole.var())


def _ordered(record: Record, frame: pd.DataFrame) -> pd.DataFrame:
    place = {name: number for number, name in enumerate(in_order(record))}
    return frame.sort_values("Portfolio", key=lambda names: names.map(place), kind="stable")
