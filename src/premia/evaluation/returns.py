"""A run's portfolios side by side, and their names in print."""

from dataclasses import dataclass, fields
from typing import Self

import pandas as pd

from premia.core.arrays import Floats
from premia.core.record import Record
from premia.evaluation.inference import FEWEST_MONTHS
from premia.evaluation.table import Unavailable

CONFIDENT, EQUAL_SIZE = "confident_hl", "one_percent_hl"
WEIGHTINGS = {"_ew": "Equal-weighted", "_vw": "Value-weighted", "": "Other portfolios"}
PRINTED = {
    CONFIDENT: "Confident-HL",
    EQUAL_SIZE: "Equal-size HL",
    "hl": "HL",
    "low_confident_hl": "Low-Confident-HL",
    "low_ivol_hl": "Low-Ivol-HL",
    "matching_hl": "Matching HL",
    "t_sorted": "t-sorted",
    "ambiguity_averse": "Ambiguity-averse",
    "mean_variance": "Mean-variance",
    "adaptive_lasso": "Adaptive lasso",
    "cmve": "cMVE",
    "robust": "Robust",
    "equal_weight": "1/N",
}


def split_name(portfolio: str) -> tuple[str, str]:
    """The strategy, and the key in `WEIGHTINGS`."""
    weighting = next(suffix for suffix in WEIGHTINGS if portfolio.endswith(suffix))
    return portfolio.removesuffix(weighting), weighting


def label(portfolio: str) -> str:
    strategy, weighting = split_name(portfolio)
    name = PRINTED.get(strategy, strategy)
    return f"{name} ({weighting[1:].upper()})" if weighting else name


def in_order(portfolios: pd.Series) -> list[str]:
    """By weighting, then with Confident-HL and its benchmark first."""

    def key(portfolio: str) -> tuple[int, int, str]:
        strategy, weighting = split_name(portfolio)
        return list(WEIGHTINGS).index(weighting), [*PRINTED, strategy].index(strategy), strategy

    return sorted(map(str, portfolios.unique()), key=key)


def month_earned(formed: pd.Index) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(formed) + pd.offsets.MonthEnd()


@dataclass(frozen=True)
class Returns:
    """Frames indexed by the month earned. A month without a position earns zero."""

    gross: pd.DataFrame
    net: pd.DataFrame
    turnover: pd.DataFrame
    invested: pd.DataFrame
    factors: pd.DataFrame

    @classmethod
    def of(cls, record: Record) -> Self:
        names = in_order(record.returns["portfolio"])

        def wide(frame: pd.DataFrame, column: str) -> pd.DataFrame:
            table = frame.pivot(index="date", columns="portfolio", values=column)
            return table.reindex(columns=names).astype(float)

        gross = wide(record.returns, "ret").dropna()
        formed = record.diagnostics["portfolios"]
        held = wide(formed.assign(held=formed["long"] + formed["short"]), "held")
        return cls(
            gross,
            wide(record.returns, "net").loc[gross.index],
            wide(record.returns, "turnover").loc[gross.index],
            held.set_axis(month_earned(held.index)).reindex(gross.index) > 0,
            record.factors.set_index("date").reindex(gross.index).dropna(axis=1, how="all"),
        )

    @property
    def names(self) -> list[str]:
        return list(self.gross.columns)

    def during(self, months: pd.Index) -> Self:
        return type(self)(*(getattr(self, field.name).loc[months] for field in fields(self)))

    def require_months(self, analysis: str, fewest: int = FEWEST_MONTHS) -> None:
        if self.gross.empty:
            raise Unavailable(analysis, "no portfolio has earned a return yet")
        if len(self.gross) < fewest:
            raise Unavailable(analysis, f"{len(self.gross)} test months are fewer than {fewest}")

    def with_factors(self, analysis: str) -> tuple[Floats, Floats]:
        """Gross returns and factors, in the months that have every factor."""
        if not len(self.factors.columns):
            raise Unavailable(analysis, "the data has no factors (see data.factors)")
        fewest = FEWEST_MONTHS + len(self.factors.columns)
        self.require_months(analysis, fewest)
        known = self.during(self.factors.dropna().index)
        if len(known.gross) < fewest:
            reason = f"{len(known.gross)} test months have every factor, fewer than {fewest}"
            raise Unavailable(analysis, reason)
        return known.gross.to_numpy(), known.factors.to_numpy(float)

    def factor_note(self) -> str:
        """The factors of `with_factors`, and its months if those are not all."""
        known, months = len(self.factors.dropna()), len(self.factors)
        cut = f", in the {known} of {months} test months that have them all" * (known < months)
        return f"The factors are {', '.join(self.factors.columns)}{cut}."
