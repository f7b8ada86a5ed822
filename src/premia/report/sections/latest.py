"""The last month's forecasts, intervals, positions and trades."""

import pandas as pd

from premia.core.record import Record
from premia.evaluation.intervals import critical_values, has_errors
from premia.evaluation.returns import in_order, label, main_portfolio
from premia.evaluation.table import Table, Unavailable
from premia.report.page import Section, gather

_PERCENT = dict.fromkeys(("Forecast", "Standard error", "Lower", "Upper"), ".2%")
_INTERVAL = "Lower and upper bound the 95% interval for the premium, not for the month's return."


def latest_section(record: Record) -> Section:
    """Every asset's forecast and interval, and what each portfolio holds and trades of it."""
    date, names, main = record.forecasts["date"].max(), in_order(record), main_portfolio(record)
    month = record.forecasts[record.forecasts["date"] == date].astype({"asset": str})
    month = month.sort_values(["forecast", "asset"], ascending=[False, True]).set_index("asset")
    critical = critical_values(record, [0.95])[0.95].loc[month["fit_date"].iloc[0]]
    note = _INTERVAL * has_errors(record)
    formed = record.diagnostics["portfolios"].astype({"portfolio": str})
    formed = formed[formed["date"] == date].set_index("portfolio").loc[names]
    legs = formed[["long", "short"]].rename(columns=str.capitalize)

    held = record.weights[record.weights["date"] == date]
    weights = {"Position": _by_asset(held, "weight", month.index, names)}
    if "trades" in record.diagnostics:
        weights["Trade"] = _by_asset(record.diagnostics["trades"], "trade", month.index, names)
    assets = _intervals(month, critical).assign(**{k: wide[main] for k, wide in weights.items()})
    return gather(
        "The latest month",
        lambda: (
            f"Forecasts made at the end of {date:%B %Y}, for the month after."
            + (" Its returns are not in the data." if month["realized"].isna().all() else "")
        ),
        lambda: Table(
            "latest_portfolios",
            "Portfolios",
            legs.join(_intervals(formed, critical)).rename_axis("Portfolio").reset_index(),
            note,
            {"Portfolio": label, **_PERCENT},
        ),
        lambda: Table(
            "latest_forecasts",
            "Forecasts",
            assets.rename_axis("Asset").reset_index(),
            f"From highest to lowest, with the {' and '.join(weights).lower()} of {label(main)} as "
            f"a share of capital. {note}",
            {**_PERCENT, **dict.fromkeys(weights, _weight)},
            private=True,
        ),
        lambda: _weight_table("Positions", weights["Position"], "holds"),
        lambda: [_weight_table("Trades", weights["Trade"], "trades")] if "Trade" in weights else [],
    )


def _intervals(rows: pd.DataFrame, critical: float) -> pd.DataFrame:
    forecast, se = rows["forecast"], rows["se"]
    bounds = {"Lower": forecast - critical * se, "Upper": forecast + critical * se}
    frame = pd.DataFrame({"Forecast": forecast, "Standard error": se, **bounds})
    return frame.dropna(axis="columns", how="all")


def _by_asset(rows: pd.DataFrame, column: str, assets: pd.Index, names: list[str]) -> pd.DataFrame:
    """Assets down and portfolios across. Assets that left, and must be sold, come last."""
    rows = rows.astype({"asset": str, "portfolio": str})
    wide = rows.pivot(index="asset", columns="portfolio", values=column)
    every = assets.append(wide.index.difference(assets))
    return wide.reindex(index=every, columns=names).astype(float).fillna(0)


def _weight_table(title: str, wide: pd.DataFrame, verb: str) -> Table:
    used = wide != 0
    if not used.any(axis=None):
        raise Unavailable(title, f"no portfolio {verb} any asset")
    wide = wide.loc[used.any(axis="columns"), used.any()].rename(columns=label)
    return Table(
        f"latest_{title.lower()}",
        title,
        wide.rename_axis("Asset").reset_index(),
        f"Shares of capital in every asset that some portfolio {verb}, from highest forecast to "
        "lowest. Negative is short, or a sale.",
        dict.fromkeys(wide.columns, _weight),
        private=True,
    )


def _weight(weight: float) -> str:
    return f"{weight:z.3%}" if weight else ""
