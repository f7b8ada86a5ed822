"""One run, as a comparison holds it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from premia.core.record import Record
from premia.evaluation.accuracy import monthly_scores
from premia.evaluation.confidence import confidence_accuracy
from premia.evaluation.forecasts import scored_months
from premia.evaluation.returns import Returns, equal_weight_returns, main_portfolio, month_earned
from premia.evaluation.table import Unavailable

MOST_IN_DETAIL = 24
"""Up to this many runs get the tables and figures that cost a bootstrap or a pass over all rows."""
DIAGNOSTICS = ("portfolios", "importance", "sizes", "covariance")
"""Those that a comparison reads."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A run without its rows about single assets, so that a large sweep fits in memory."""

    label: str
    record: Record
    returns: Returns
    scored: pd.DataFrame
    """`scored_months`."""
    market: pd.Series
    """1/N's return, by the month earned."""
    main: str
    """The portfolio that stands for the run."""
    by_confidence: pd.DataFrame | None
    """`confidence_accuracy` over all the run's months, if it was asked for and can be had."""

    @classmethod
    def of(cls, record: Record, detailed: bool, portfolio: str | None = None) -> Self:
        """Not yet labelled, and with only the months that have outcomes and portfolio returns."""
        monthly, returns = monthly_scores(record.forecasts), Returns.of(record)
        by_confidence = None
        if detailed:
            with suppress(Unavailable):
                by_confidence = confidence_accuracy(record, monthly).frame
        market = equal_weight_returns(record)
        lean = replace(record, forecasts=pd.DataFrame(), weights=pd.DataFrame(), covariances={})
        main = portfolio if portfolio in returns.names else main_portfolio(record)
        whole = cls("", lean, returns, scored_months(monthly), market, main, by_confidence)
        return whole.during(whole.months.intersection(returns.gross.index))

    @property
    def months(self) -> pd.Index:
        """The test months, dated when their returns were earned."""
        return self.scored.index

    def during(self, months: pd.Index) -> Self:
        """With only what was earned in `months`."""
        if months.equals(self.months) and months.equals(self.returns.gross.index):
            return self
        returns, scored = self.returns.during(months), self.scored.loc[months]
        return replace(self, returns=returns, scored=scored)

    def diagnostic(self, name: str) -> pd.DataFrame | None:
        """The rows of a monthly diagnostics table that belong to the test months."""
        frame = self.record.diagnostics.get(name)
        if frame is None:
            return None
        return frame[month_earned(pd.Index(frame["date"])).isin(self.months)]


def span(months: pd.Index) -> str:
    """Such as `1987-01 to 2020-02`."""
    return f"{months[0]:%Y-%m} to {months[-1]:%Y-%m}" if len(months) else "none"
