"""Tables on the forecasts themselves: accuracy, deciles, size groups and predictors."""

import pandas as pd

from premia.core.record import Record
from premia.evaluation.accuracy import mean_squared_error, oos_r2
from premia.evaluation.inference import diebold_mariano, newey_west_t
from premia.evaluation.performance import sharpe
from premia.evaluation.portfolios import subperiods
from premia.evaluation.returns import month_earned
from premia.evaluation.table import Format, Table, Unavailable, p_value, rows_frame

FORMATS: dict[str, Format] = {
    "R-squared": ".2%",
    "MSE": ".5f",
    "Rank IC": ".3f",
    "p (zero forecast)": p_value,
    "Standard error": ".2%",
}


def scored_months(monthly: pd.DataFrame) -> pd.DataFrame:
    """The rows of `monthly_scores` that have outcomes, indexed by the month earned."""
    scored = monthly[monthly["known"] > 0]
    return scored.set_axis(month_earned(scored.index))


def accuracy_row(scored: pd.DataFrame) -> dict[str, float]:
    gain = (scored["squared_return"] - scored["squared_error"]) / scored["known"]
    return {
        "R-squared": oos_r2(scored),
        "p (zero forecast)": diebold_mariano(gain.dropna().to_numpy())[1],
        "MSE": mean_squared_error(scored),
        "Rank IC": scored["rank_ic"].mean(),
        "t (IC)": newey_west_t(scored["rank_ic"].dropna().to_numpy()),
    }


def accuracy_table(monthly: pd.DataFrame) -> Table:
    scored = scored_months(monthly)
    if scored.empty:
        raise Unavailable("Forecast accuracy", "no forecast has an outcome yet")
    spans = {"All test months": scored.index}
    if len(scored) >= 48:
        spans |= subperiods(scored.index, "Accuracy by subperiod")
    rows = {
        name: {"Months": len(months), **accuracy_row(scored.loc[months])}
        for name, months in spans.items()
    }
    return Table(
        "accuracy",
        "Forecast accuracy",
        rows_frame(rows, "Period"),
        "R-squared is out of sample, against a forecast of zero, and p is Diebold and Mariano's "
        "for that comparison. Rank IC is the mean monthly Spearman correlation of forecasts and "
        "returns, over the months in which the forecasts differ; t is Newey-West.",
        FORMATS,
    )


def decile_table(record: Record) -> Table:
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
        f"Over the {len(series['1'])} months in which the forecasts differ, with breakpoints from "
        "all assets. An asset without a return earns what it does in the portfolios. Tied "
        "forecasts stay together, and a decile that this leaves empty skips the month.",
        dict.fromkeys(("Forecast", "Mean EW", "Mean VW"), ".2%"),
    )


def size_table(record: Record) -> Table:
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
