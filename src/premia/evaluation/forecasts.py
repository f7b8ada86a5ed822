"""Tables on the forecasts themselves: accuracy, deciles, size groups and predictors."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.core.sharpe import sharpe
from premia.evaluation.accuracy import horizon_of, mean_squared_error, oos_r2
from premia.evaluation.inference import FEWEST_MONTHS, diebold_mariano, newey_west_t
from premia.evaluation.performance import ratio
from premia.evaluation.portfolios import subperiods
from premia.evaluation.returns import month_earned
from premia.evaluation.table import Format, Table, Unavailable, p_value, rows_frame

FORMATS: dict[str, Format] = {
    "R-squared": ".2%",
    "R-squared (mean)": ".2%",
    "p (mean)": p_value,
    "MSE": ".5f",
    "Rank IC": ".3f",
    "p (zero forecast)": p_value,
    "Standard error": ".2%",
}


def scored_months(monthly: pd.DataFrame) -> pd.DataFrame:
    """The rows of `monthly_scores` that have outcomes, indexed by the month earned."""
    scored = monthly[monthly["known"] > 0]
    return scored.set_axis(month_earned(scored.index))


def periods(months: pd.Index) -> dict[str, pd.Index]:
    """All the test months and, if they are enough, their `subperiods`."""
    enough = len(months) >= 2 * FEWEST_MONTHS
    return {"All test months": months, **(subperiods(months, "Subperiods") if enough else {})}


def horizon_note(record: Record) -> str:
    """A sentence for tables that judge a longer forecast by one month's return."""
    if (horizon := horizon_of(record)) == 1:
        return ""
    return (
        f" Forecasts are means over {horizon} months, and are judged here on the first alone, so "
        "no outcomes overlap."
    )


def accuracy_row(scored: pd.DataFrame) -> dict[str, float]:
    """Pooled measures of rows of `scores`; against the historical mean too, where they have it."""
    known, errors, ics = (scored[c].to_numpy(float) for c in ("known", "squared_error", "rank_ic"))

    def p_against(column: str) -> float:
        gains = scored[column].to_numpy(float) - errors
        return diebold_mariano(gains[known > 0] / known[known > 0])[1]

    row = {"R-squared": oos_r2(scored), "p (zero forecast)": p_against("squared_return")}
    if "historical_error" in scored:
        row["R-squared (mean)"] = 1 - ratio(errors.sum(), scored["historical_error"].sum())
        row["p (mean)"] = p_against("historical_error")
    return row | {
        "MSE": mean_squared_error(scored),
        "Rank IC": scored["rank_ic"].mean(),
        "t (IC)": newey_west_t(ics[~np.isnan(ics)]),
    }


def accuracy_table(record: Record, monthly: pd.DataFrame) -> Table:
    """`accuracy_row` over all test months and by subperiod, from `monthly_scores`."""
    if "market" in record.diagnostics:
        monthly = monthly.join(record.diagnostics["market"].set_index("date")["historical_error"])
    scored = scored_months(monthly)
    if scored.empty:
        raise Unavailable("Forecast accuracy", "no forecast has an outcome yet")
    rows = {
        name: {"Months": len(months), **accuracy_row(scored.loc[months])}
        for name, months in periods(scored.index).items()
    }
    mean = " and (mean) against the mean of all earlier returns, one number for all assets"
    return Table(
        "accuracy",
        "Forecast accuracy",
        rows_frame(rows, "Period"),
        "R-squared is out of sample, against a forecast of zero"
        + mean * ("historical_error" in scored)
        + ". Each p is Diebold and Mariano's, two-sided. Rank IC is the mean monthly Spearman "
        "correlation of forecasts and returns, over the months in which the forecasts differ; t is "
        f"Newey-West.{horizon_note(record)}",
        FORMATS,
    )


def decile_table(record: Record) -> Table:
    """Each forecast decile's mean forecast, mean return and Sharpe ratio."""
    if "deciles" not in record.diagnostics:
        reason = "no month with an outcome has ten assets and forecasts that differ"
        raise Unavailable("Returns by forecast decile", reason)
    monthly = record.diagnostics["deciles"].set_index(["date", "decile"])
    series = {str(decile): own.droplevel("decile") for decile, own in monthly.groupby("decile")}
    series["High less low"] = series["10"] - series["1"]
    rows = {}
    for decile, own in series.items():
        rows[decile] = {"Forecast": own["forecast"].mean()}
        for weighting in own.columns.drop("forecast"):
            returns = own[weighting].dropna().to_numpy()
            rows[decile] |= {
                f"Mean {weighting.upper()}": own[weighting].mean(),
                f"t {weighting.upper()}": newey_west_t(returns),
                f"Sharpe {weighting.upper()}": sharpe(returns),
            }
    return Table(
        "forecast_deciles",
        "Returns by forecast decile",
        rows_frame(rows, "Decile"),
        f"Before costs, over the {len(series['1'])} months in which the forecasts differ, with "
        "breakpoints from all assets. An asset without a return earns what it does in the "
        "portfolios. Tied forecasts stay together, and a decile that this leaves empty skips "
        "the month.",
        dict.fromkeys(("Forecast", "Mean EW", "Mean VW"), ".2%"),
        source="Allena (2023), Figures A and B",
    )


def size_table(record: Record) -> Table:
    """Accuracy and the HL spread within each size group."""
    if "sizes" not in record.diagnostics:
        raise Unavailable("Size groups", "no month has both market caps and outcomes")
    rows = {}
    for size, own in record.diagnostics["sizes"].groupby("size", sort=False, observed=True):
        spread = own["spread"].dropna().to_numpy()
        rows[str(size).capitalize()] = {
            "Assets": own["assets"].mean(),
            **accuracy_row(own),
            "Standard error": own["se"].mean(),
            "HL mean": own["spread"].mean(),
            "t (HL)": newey_west_t(spread),
            "HL Sharpe": sharpe(spread),
        }
    return Table(
        "size_groups",
        "Forecasts by size group",
        rows_frame(rows, "Size").dropna(axis="columns", how="all"),
        "One fit, judged within each group. Micro is below the 20th percentile of market cap and "
        "large above the median: those of NYSE stocks, where the data marks them. HL is the "
        "equal-weighted spread of the group's own extreme deciles.",
        {**FORMATS, "Assets": ",.0f", "HL mean": ".2%"},
    )


def importance_table(record: Record) -> Table:
    """How far each predictor moves the forecasts, largest first."""
    importance = record.diagnostics["importance"]
    if importance.empty or not (importance["importance"] > 0).any():
        raise Unavailable("Predictor importance", "no predictor moved the forecasts")
    effects = importance["importance"].groupby(importance["predictor"].astype(str))
    frame = pd.DataFrame(
        {
            "Effect": effects.mean(),
            "Share": effects.mean() / effects.mean().sum(),
            "Largest effect": effects.max(),
            "Refits used": effects.agg(lambda effect: (effect > 0).mean()),
        }
    ).sort_values("Effect", ascending=False, kind="stable")
    return Table(
        "importance",
        "Predictor importance",
        frame.rename_axis("Predictor").reset_index(),
        "The effect is the root mean square change in the monthly forecast when the predictor is "
        "set to its mean, averaged over the refits. It says what the model uses, not what works.",
        {"Effect": ".3%", "Share": ".1%", "Largest effect": ".3%", "Refits used": ".0%"},
    )
