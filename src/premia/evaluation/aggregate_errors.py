"""The mean standard error over time: in crises, and beside the market's volatility."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation.inference import FEWEST_MONTHS
from premia.evaluation.returns import equal_weight_returns
from premia.evaluation.table import Table, Unavailable, rows_frame

CRISES = {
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
"""Allena's Table VI: the first and last month of each."""
_VOLATILITY_MONTHS = 12


def crisis_months(record: Record, monthly: pd.DataFrame) -> dict[str, pd.Index]:
    """The forecast dates in each of the paper's crises that the test months reach."""
    spans = {name: monthly.loc[start:stop].index for name, (start, stop) in CRISES.items()}
    return {name: dates for name, dates in spans.items() if len(dates) and not record.simulated}


def crisis_table(record: Record, monthly: pd.DataFrame) -> Table:
    """The mean standard error in each of `CRISES`, and in the other months."""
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
        "The mean across assets, by the month of the forecast.",
        {"Standard error": ".3%"},
        source="Allena (2023), Table VI, with its dates",
    )


def volatility_table(record: Record, monthly: pd.DataFrame) -> Table:
    """The aggregate standard error's correlation with each measure of volatility at hand."""
    analysis, rows = "Standard errors and market volatility", {}
    for name, measure in _volatilities(record).items():
        both = pd.DataFrame({"se": monthly["se"], "measure": measure.reindex(monthly.index)})
        changes, both = both.diff().dropna(), both.dropna()
        if len(changes) >= FEWEST_MONTHS and (changes.std() > 0).all():
            rows[name] = {
                "Months": len(both),
                "Correlation": np.corrcoef(both.to_numpy().T)[0, 1],
                "Of monthly changes": np.corrcoef(changes.to_numpy().T)[0, 1],
            }
    if not rows:
        raise Unavailable(analysis, f"fewer than {FEWEST_MONTHS} test months have both, varying")
    return Table(
        "errors_and_volatility",
        analysis,
        rows_frame(rows, "Market volatility"),
        "Correlations over time with the mean standard error across assets. Each measure ends in "
        "the month of the forecast. Two slow series can be correlated by their trends alone; "
        "their changes cannot.",
        source="Allena (2023), section 5.1",
    )


def _volatilities(record: Record) -> dict[str, pd.Series]:
    """By the month in which each was measured."""
    factors = record.factors.set_index("date")
    market = factors["mkt"] if "mkt" in factors else equal_weight_returns(record)
    trailing = market.rolling(_VOLATILITY_MONTHS).std()
    measures = {
        "The month's absolute return": market.abs(),
        f"Of the last {_VOLATILITY_MONTHS} monthly returns": trailing,
    }
    if "svar" in (stored := record.diagnostics.get("market", pd.DataFrame())):
        return {"Of the month's daily returns": stored.set_index("date")["svar"] ** 0.5, **measures}
    return measures
