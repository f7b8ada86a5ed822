"""What the standard errors say (Allena, Figures 2, 3 and C, and Tables VI to VIII)."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation.accuracy import by_month
from premia.evaluation.groups import quantile, t_ratio, within
from premia.evaluation.intervals import has_truth
from premia.evaluation.table import Table, Unavailable, rows_frame

CRISES = {  # Table VI
    "Black Monday": ("1987-10", "1987-11"),
    "Russia, LTCM": ("1998-09", "1998-09"),
    "Dot-com crash": ("2000-04", "2000-04"),
    "WorldCom": ("2002-07", "2002-09"),
    "Iraq war": ("2003-03", "2003-03"),
    "Quant crisis": ("2007-08", "2007-08"),
    "Lehman": ("2008-10", "2008-10"),
    "Debt ceiling": ("2011-08", "2011-08"),
    "Covid": ("2020-03", "2020-03"),
}
RANKINGS = ("t-ratio within forecast groups", "t-ratio", "1 / standard error")


def confidence_accuracy(record: Record, monthly: pd.DataFrame) -> Table:
    """Pooled errors by confidence group, under each of `RANKINGS`."""
    analysis, assets = "Accuracy by confidence", monthly["assets"].median()
    groups = next((q for q in (10, 5, 3, 2) if assets >= 2 * q**2), 0)
    if not groups:
        raise Unavailable(analysis, "a month has too few assets to sort twice")
    columns = ("forecast", "se", "realized", "truth" if has_truth(record) else "realized")
    totals = np.zeros((len(RANKINGS), 5, groups))
    for _, values in by_month(record.forecasts, *columns):
        forecast, se, realized, truth = values
        known = np.flatnonzero(~np.isnan(realized))
        if len(known) < groups**2 or not np.ptp(se):
            continue
        confidence = t_ratio(forecast, se)
        nested = within(quantile(forecast, groups), confidence, groups)
        terms = [np.ones(len(se)), se, (realized - forecast) ** 2, realized**2]
        sums = np.array([*terms, (truth - forecast) ** 2])[:, known]
        rankings = (nested, quantile(confidence, groups), quantile(-se, groups))
        totals += [[np.bincount(group[known], row, groups) for row in sums] for group in rankings]
    if not totals.any():
        raise Unavailable(analysis, "no month with outcomes has standard errors that differ")
    count, se, error, size, miss = (pd.Series(totals[:, k].ravel()) for k in range(5))
    frame = pd.DataFrame(
        {
            "Confidence": np.repeat(RANKINGS, groups),
            "Group": np.tile(np.arange(1, groups + 1), len(RANKINGS)),
            "Standard error": se / count,
            "Real error": np.sqrt(miss / count),
            "MSE": error / count,
            "R-squared": 1 - error / size,
        }
    )
    return Table(
        "confidence_accuracy",
        "Forecast errors by confidence",
        frame if has_truth(record) else frame.drop(columns="Real error"),
        f"Each month's assets fall into {groups} groups, from least to most confident; the "
        "t-ratio is |forecast| / standard error (eq. 27). MSE and R-squared are of returns, pooled."
        + " The real error is the root mean square against the true premium."
        * has_truth(record),
        {"Standard error": ".3%", "Real error": ".3%", "MSE": ".5f", "R-squared": ".2%"},
    )


def crisis_months(record: Record, monthly: pd.DataFrame) -> dict[str, pd.Index]:
    """The forecast dates in each of the paper's crises that the test months reach."""
    spans = {name: monthly.loc[start:stop].index for name, (start, stop) in CRISES.items()}
    return {name: dates for name, dates in spans.items() if len(dates) and not record.simulated}


def crisis_table(record: Record, monthly: pd.DataFrame) -> Table:
    analysis, crises = "Standard errors in crises", crisis_months(record, monthly)
    if record.simulated:
        raise Unavailable(analysis, "simulated months have no history")
    if not crises:
        raise Unavailable(analysis, "none of the paper's crises falls in the test months")
    during = monthly.index.isin([date for dates in crises.values() for date in dates])
    periods = {
        **crises,
        "All crises": monthly.index[during],
        "Other months": monthly.index[~during],
        "All months": monthly.index,
    }
    rows = {
        name: {
            "From": dates.min(),
            "To": dates.max(),
            "Months": len(dates),
            "Standard error": monthly["se"].loc[dates].mean(),
        }
        for name, dates in periods.items()
    }
    return Table(
        "crises",
        "The aggregate standard error in crises",
        rows_frame(rows, "Period"),
        "Allena, Table VI, with his dates. The mean across assets, by the month of the forecast.",
        {"Standard error": ".3%"},
    )


def characteristic_tables(record: Record) -> list[Table]:
    if "characteristics" not in record.diagnostics:
        reason = "no month has characteristics and ten assets whose confidence differs"
        raise Unavailable("Characteristics by confidence", reason)
    monthly = record.diagnostics["characteristics"].astype({"characteristic": str})
    names = monthly["characteristic"].unique()
    mean = monthly.drop(columns="date").groupby(["decile", "characteristic"]).mean()

    def across(column: str) -> pd.DataFrame:
        """Characteristics down and deciles across, so that no user's name is a header."""
        wide = mean[column].unstack("decile").reindex(names).rename(columns=str)
        return wide.dropna(how="all").rename_axis("Characteristic").reset_index()

    legs = {"all": "All", "long": "Long leg", "short": "Short leg"}
    blocks = pd.concat({name: across(leg) for leg, name in legs.items()}, names=["Assets"])
    shares = across("most_confident")
    return [
        Table(
            "confidence_characteristics",
            "Characteristics by confidence decile",
            blocks.reset_index("Assets"),
            "Allena, Table VII; decile 10 has the highest t-ratios. Characteristics are as the "
            "model saw them: by default, ranks from -1 to 1. The legs are the extreme forecast "
            "deciles, shown where they hold ten assets.",
        ),
        Table(
            "most_confident",
            "The most confident tenth, by decile of each characteristic",
            shares,
            "Allena, Table VIII. A row of 10% throughout would mean that confidence has nothing "
            "to do with that characteristic. Tied values, such as filled ones, share a decile.",
            dict.fromkeys(shares.columns[1:], ".1%"),
        ),
    ]
