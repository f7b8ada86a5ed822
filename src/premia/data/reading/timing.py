"""Checks that a panel is monthly, and that the series joined to it cover and match its months."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from premia.core.arrays import MONTH, Ints, Months
from premia.core.errors import DataError
from premia.data.reading.rows import Rows
from premia.data.reading.series import SHARED, Monthly

_STALE = 12 * MONTH
_PUBLICATION_LAG = 3 * MONTH  # French's files end a month or two before today


def require_monthly(rows: Rows, months: Months, offsets: Ints) -> None:
    """The rows must follow the same assets from month to month."""
    empty = np.diff(offsets) == 0
    if 2 * empty.sum() > len(months):
        raise rows.fault(
            "date",
            offsets[empty.argmax()] - 1,
            f"no row follows in the next month, and {empty.sum()} of the months from {months[0]} "
            f"to {months[-1]} have none. Give monthly data, or cut off stray dates with "
            "data.start and data.end.",
        )
    if np.isnan(rows["next_ret"]).all():
        raise DataError(
            f"{rows.table.label}: the history is too short, for no asset has a return in the "
            f"calendar month after any of its rows ({months[0]} to {months[-1]}). Give monthly "
            "returns over a longer period."
        )
    if len(months) > 2 and np.bincount(rows["asset"].codes).max() == 1:
        problem = "no identifier occurs twice. Name the assets' column with data.columns.asset."
        raise rows.fault("asset", 0, problem)
    rows.ledger.count("months with no rows", empty)


def fit_to_factors(rows: Rows, factors: Monthly) -> None:
    """Drop the rows of up to a year before the risk-free rate starts, as CRSP's of 1925-26."""
    if "rf" in factors.series and "ret" in rows:
        first, start = factors.span("rf")[0], rows["date"][0]
        early = rows["date"] < first
        if first <= min(start + _STALE, rows["date"][-1]) and np.isfinite(rows["ret"][early]).any():
            rows["ret"][early] = np.nan
            # A row of the month before has its target in the factors' first month.
            rows.keep(rows["date"] >= first - MONTH, f"before the factors start, in {first}")


def require_cover(series: Monthly, names: Sequence[str], rows: Rows, role: str) -> None:
    """Each series must be known in every month in which a return in `role` was earned.

    Beside the market, a factor may start late, as profitability does in 1963. Any may lack the
    newest months, which have not been published yet.
    """
    known = ~np.isnan(rows[role])
    earned = (pd.unique(rows["date"][known].view(np.int64)) + (role == "next_ret")).view("M8[M]")
    for name, lacking in zip(names, np.isnan(series.at(names, earned)).T, strict=True):
        first, last = series.span(name)
        if name not in SHARED and "mkt" in names and earned[0] < first <= earned[-1]:
            rows.ledger.count(f"months before the factor {name} starts, in {first}", earned < first)
            lacking = lacking & (earned >= first)
        if earned[0] <= last < earned[-1] <= last + _PUBLICATION_LAG:
            held = ", given its last value" if name == "rf" else ""
            rows.ledger.counts[f"newest months that {name} lacks{held}"] = (
                (earned > last).sum().item()
            )
            lacking = lacking & (earned <= last)
        if lacking.any():
            raise DataError(
                f"{series.labels[name]} does not cover the sample: its column {name!r} runs from "
                f"{first} to {last} and lacks {lacking.sum()} of the months in which "
                f"{rows.table.label} has returns, such as {earned[lacking][0]}. Give a fuller "
                "file in data.factors, or shorten the sample with data.start and data.end."
            )


def require_current(macro: Monthly, months: Months) -> None:
    """A macro series may start late or be quarterly, but not end long before the sample does."""
    for name, label in macro.labels.items():
        first, last = macro.span(name)
        if first > months[-1] or last + _STALE < months[-1]:
            raise DataError(
                f"{label} does not cover the sample: its series {name!r} runs from {first} to "
                f"{last}, and the sample from {months[0]} to {months[-1]}. Give a newer file in "
                "data.macro, drop that column, or shorten the sample with data.end."
            )


def require_aligned(factors: Monthly, rows: Rows, months: Months, offsets: Ints) -> None:
    """Stocks move with the market of their own month, which gives away dates that are one off."""
    if "mkt" not in factors.series:
        return
    month = np.repeat(np.arange(len(months)), np.diff(offsets))
    average = pd.Series(rows["next_ret"].clip(-1, 1)).groupby(month).mean()
    earned = months[average.index] + MONTH
    market = {lead: factors.at(["mkt"], earned + MONTH * lead)[:, 0] for lead in (-1, 0, 1)}
    correlation = pd.DataFrame(market | {"panel": average}).corr(min_periods=36)["panel"]
    for lead, word in ((-1, "before"), (1, "after")):
        if correlation[lead] > 0.7 and correlation[0] < 0.4:
            raise rows.fault(
                "next_ret" if "next_ret" in rows.names else "ret",
                0,
                f"the returns seem to be a month off. Their average follows the market of the "
                f"month {word} (correlation {correlation[lead]:.2f} with {factors.labels['mkt']}), "
                f"not of their own ({correlation[0]:.2f}). `ret` is earned in the date's month and "
                "`next_ret` in the month after: correct data.columns, or shift the dates.",
            )
