"""The last month's forecasts, intervals and positions."""

import pandas as pd

from premia.core.record import Record
from premia.evaluation.intervals import critical_values, has_errors
from premia.evaluation.returns import in_order, label
from premia.evaluation.table import Table, Unavailable
from premia.report.page import Section, gather

PERCENT = dict.fromkeys(("Forecast", "Standard error", "Lower", "Upper"), ".2%")
INTERVAL = "Lower and upper bound the 95% interval for the premium, not for the month's return."


def latest_section(record: Record) -> Section:
    date = record.forecasts["date"].max()
    month = record.forecasts[record.forecasts["date"] == date].astype({"asset": str})
    month = month.sort_values(["forecast", "asset"], ascending=[False, True]).set_index("asset")
    critical = critical_values(record, [0.95])[0.95].loc[month["fit_date"].iloc[0]]
    note = INTERVAL * has_errors(record)
    formed = record.diagnostics["portfolios"].astype({"portfolio": str})
    formed = formed[formed["date"] == date].set_index("portfolio")
    formed = formed.loc[in_order(formed.index.to_series())]
    legs = formed[["long", "short"]].rename(columns=str.capitalize)
    return gather(
        "The latest month",
        lambda: (
            f"Forecasts made at the end of {date:%B %Y}, for the month after."
            + " Its returns are not in the data." * bool(month["realized"].isna().all())
        ),
        lambda: Table(
            "latest_portfolios",
            "Portfolios",
            legs.join(_intervals(formed, critical)).rename_axis("Portfolio").reset_index(),
            note,
            {"Portfolio": label, **PERCENT},
        ),
        lambda: Table(
            "latest_forecasts",
            "Forecasts",
            _intervals(month, critical).rename_axis("Asset").reset_index(),
            f"From highest to lowest. {note}",
            PERCENT,
            private=True,
        ),
        lambda: _positions(record.weights[record.weights["date"] == date], month.index),
    )


def _intervals(rows: pd.DataFrame, critical: float) -> pd.DataFrame:
    forecast, se = rows["forecast"], rows["se"]
    bounds = {"Lower": forecast - critical * se, "Upper": forecast + critical * se}
    frame = pd.DataFrame({"Forecast": forecast, "Standard error": se, **bounds})
    return frame.dropna(axis="columns", how="all")


def _positions(weights: pd.DataFrame, assets: pd.Index) -> Table:
    if weights.empty:
        raise Unavailable("Positions", "no portfolio holds any")
    weights = weights.astype({"asset": str, "portfolio": str})
    wide = weights.pivot(index="asset", columns="portfolio", values="weight")
    wide = wide.loc[assets[assets.isin(wide.index)], in_order(weights["portfolio"])]
    wide = wide.fillna(0).rename(columns=label)
    return Table(
        "latest_positions",
        "Positions",
        wide.rename_axis("Asset").reset_index(),
        "Weights in every asset that some portfolio holds, from highest forecast to lowest.",
        dict.fromkeys(wide.columns, lambda weight: f"{weight:.2%}" if weight else ""),
        private=True,
    )
