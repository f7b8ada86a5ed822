"""What the standard errors say (Allena, Figures 2 and C, and Tables VII and VIII)."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation.accuracy import by_month
from premia.evaluation.groups import quantile, t_ratio, within
from premia.evaluation.intervals import has_truth
from premia.evaluation.table import Table, Unavailable, significant_digits

LEGS = {"all": "All", "long": "Long leg", "short": "Short leg"}
RANKINGS = ("t-ratio within forecast groups", "t-ratio", "1 / standard error")
_SUMMED = ("rows", "se", "squared error", "squared return", "squared miss")


def confidence_accuracy(record: Record, monthly: pd.DataFrame) -> Table:
    """Pooled errors by confidence group, under each of `RANKINGS`."""
    analysis, assets = "Accuracy by confidence", monthly["assets"].median()
    groups = next((q for q in (10, 5, 3, 2) if assets >= 2 * q**2), 0)
    if not groups:
        raise Unavailable(analysis, "a month has too few assets to sort twice")
    columns = ("forecast", "se", "realized", "truth" if has_truth(record) else "realized")
    totals = np.zeros((len(RANKINGS), len(_SUMMED), groups))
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
    total = {name: pd.Series(totals[:, k].ravel()) for k, name in enumerate(_SUMMED)}
    frame = pd.DataFrame(
        {
            "Confidence": np.repeat(RANKINGS, groups),
            "Group": np.tile(np.arange(1, groups + 1), len(RANKINGS)),
            "Standard error": total["se"] / total["rows"],
            "Real error": np.sqrt(total["squared miss"] / total["rows"]),
            "MSE": total["squared error"] / total["rows"],
            "R-squared": 1 - total["squared error"] / total["squared return"],
        }
    )
    note = (
        f"Each month's assets fall into {groups} groups, from least to most confident; the "
        "t-ratio is |forecast| / standard error. MSE and R-squared are of returns, pooled."
    )
    if has_truth(record):
        note += " The real error is the root mean square against the true premium."
    return Table(
        "confidence_accuracy",
        "Forecast errors by confidence",
        frame if has_truth(record) else frame.drop(columns="Real error"),
        note,
        {"Standard error": ".3%", "Real error": ".3%", "MSE": ".5f", "R-squared": ".2%"},
        source="Allena (2023), Figures 2 and C, and eq. 27",
    )


def characteristic_tables(record: Record) -> list[Table]:
    """Who the confident assets are: their mean characteristics, and their spread over deciles."""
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

    def by_leg(prefix: str) -> pd.DataFrame:
        blocks = {name: across(prefix + leg) for leg, name in LEGS.items()}
        return pd.concat(blocks, names=["Assets"]).reset_index("Assets")

    shares = across("most_confident")
    deciles = shares.columns[1:]
    layout = (
        "Decile 10 has the highest |forecast| / standard error. The legs are the extreme forecast "
        "deciles, shown where they hold ten assets."
    )
    raw = "raw_all" in monthly
    units = "as in the data, without missing values" if raw else "as the model saw them"
    return [
        Table(
            "confidence_characteristics",
            "Characteristics by confidence decile",
            by_leg("raw_" if raw else ""),
            f"Means of the characteristics {units}. {layout}",
            dict.fromkeys(deciles, significant_digits if raw else ".2f"),
            source="Allena (2023), Table VII",
        ),
        Table(
            "most_confident",
            "The most confident tenth, by decile of each characteristic",
            shares,
            "A row of 10% throughout would mean that confidence has nothing to do with that "
            "characteristic. Tied values, such as filled ones, share a decile.",
            dict.fromkeys(deciles, ".1%"),
            source="Allena (2023), Table VIII",
        ),
    ]
