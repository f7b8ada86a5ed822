"""A run's portfolios side by side, and their names in print."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation.inference import FEWEST_MONTHS, Resampled, bootstrap_means, bootstrap_sharpes
from premia.evaluation.table import Unavailable

CONFIDENT, EQUAL_SIZE = "confident_hl", "one_percent_hl"
EQUAL_WEIGHT = "equal_weight"
WEIGHTINGS = {"_ew": "Equal-weighted", "_vw": "Value-weighted", "": "Portfolios"}
PRINTED = {
    CONFIDENT: "Confident-HL",
    EQUAL_SIZE: "Equal-size HL",
    "hl": "HL",
    "low_confident_hl": "Low-Confident-HL",
    "low_ivol_hl": "Low-Ivol-HL",
    "low_confident_ivol_hl": "Ivol-Low-Confident-HL",
    "matching_hl": "Matching HL",
    "signal_hl": "Signal HL",
    "t_sorted": "t-sorted",
    "ambiguity_averse": "Ambiguity-averse",
    "mean_variance": "Mean-variance",
    "adaptive_lasso": "Adaptive lasso",
    "cmve": "cMVE",
    "robust": "Robust",
    EQUAL_WEIGHT: "1/N",
}


def split_name(portfolio: str) -> tuple[str, str]:
    """The strategy, and the key in `WEIGHTINGS`."""
    weighting = next(suffix for suffix in WEIGHTINGS if portfolio.endswith(suffix))
    return portfolio.removesuffix(weighting), weighting


def label(portfolio: str) -> str:
    """A portfolio's name in print, such as "Confident-HL (VW)"."""
    strategy, weighting = split_name(portfolio)
    name = PRINTED.get(strategy, strategy)
    return f"{name} ({weighting[1:].upper()})" if weighting else name


def is_sort(portfolio: str) -> bool:
    """Only a sort's name has a weighting."""
    return bool(split_name(portfolio)[1])


def main_portfolio(record: Record) -> str:
    """The first strategy listed that is neither a sort nor 1/N; failing that, the first sort."""
    listed = map(str, record.diagnostics["portfolios"]["portfolio"].unique())
    return min(listed, key=lambda name: (name == EQUAL_WEIGHT, is_sort(name)))


def in_order(record: Record) -> list[str]:
    """The portfolios by weighting, the main one's first. Sorts start with Confident-HL."""
    main = main_portfolio(record)
    weightings = [split_name(main)[1], *WEIGHTINGS]

    def key(portfolio: str) -> tuple[int, bool, int, str]:
        strategy, weighting = split_name(portfolio)
        leads = portfolio == main and not weighting
        return (
            weightings.index(weighting),
            not leads,
            [*PRINTED, strategy].index(strategy),
            strategy,
        )

    return sorted(map(str, record.diagnostics["portfolios"]["portfolio"].unique()), key=key)


def monthly_positions(record: Record, column: str) -> pd.DataFrame:
    """A column of the `portfolios` diagnostics: months earned down, and portfolios across.

    It is NaN throughout if the run did not store that column.
    """
    formed = record.diagnostics["portfolios"]
    wide = _wide(formed, formed.get(column, np.nan))
    return wide.set_axis(month_earned(wide.index))


def equal_weight_returns(record: Record) -> "pd.Series[float]":
    """1/N before costs, by the month earned: the mean return of the assets that were forecast."""
    mean = record.forecasts.groupby("date")["realized"].mean().dropna()
    return mean.astype(float).set_axis(month_earned(mean.index))


def mostly_idle(record: Record) -> "pd.Series[float]":
    """The share of test months without a position, of the portfolios for which it is over half."""
    idle = ~_invested(record)
    shares = idle[idle.index.isin(record.returns["date"])].mean()
    return shares[shares > 0.5]


def _invested(record: Record) -> pd.DataFrame:
    formed = record.diagnostics["portfolios"]
    assets = _wide(formed, formed["long"] + formed["short"])
    return assets.set_axis(month_earned(assets.index)) > 0


def _wide(rows: pd.DataFrame, values: "pd.Series[float] | float") -> pd.DataFrame:
    """Dates down and portfolios across; several times faster than `pivot` at these sizes."""
    month, dates = pd.factorize(rows["date"], sort=True)
    column, names = pd.factorize(rows["portfolio"])
    table = np.full((len(dates), len(names)), np.nan)
    table[month, column] = values
    return pd.DataFrame(table, pd.DatetimeIndex(dates, name="date"), names.astype(str))


def month_earned(formed: pd.Index) -> pd.DatetimeIndex:
    """The end of the month after each date."""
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
        """A run's returns, with its portfolios as `in_order` puts them."""
        names = in_order(record)
        gross, net, turnover = (
            _wide(record.returns, record.returns[column]).reindex(columns=names)
            for column in ("ret", "net", "turnover")
        )
        gross = gross.dropna()
        return cls(
            gross,
            net.loc[gross.index],
            turnover.loc[gross.index],
            _invested(record).reindex(gross.index, fill_value=False)[names],
            record.factors.set_index("date").reindex(gross.index).dropna(axis=1, how="all"),
        )

    @property
    def names(self) -> list[str]:
        """The portfolios."""
        return list(self.gross.columns)

    @cached_property
    def mean_draws(self) -> Resampled:
        """The bootstrap of every portfolio's mean before costs, which several tables share."""
        return bootstrap_means(self.gross.to_numpy())

    @cached_property
    def sharpe_draws(self) -> Resampled:
        """The same for the Sharpe ratios before costs."""
        return bootstrap_sharpes(self.gross.to_numpy())

    @cached_property
    def information_draws(self) -> Resampled:
        """The same for the information ratios against all the factors. Ask `with_factors` first."""
        return bootstrap_sharpes(self.gross.to_numpy(), self.factors.to_numpy(float))

    def during(self, months: pd.Index) -> Self:
        """The same for the given months alone."""
        return type(self)(*(getattr(self, field.name).loc[months] for field in fields(self)))

    def require_months(self, analysis: str, fewest: int = FEWEST_MONTHS) -> None:
        """Raise `Unavailable` unless there are this many test months."""
        if self.gross.empty:
            raise Unavailable(analysis, "no portfolio has earned a return yet")
        if len(self.gross) < fewest:
            raise Unavailable(analysis, f"{len(self.gross)} test months are fewer than {fewest}")

    def with_factors(self, analysis: str) -> Self:
        """The same in the months that have every factor."""
        if not len(self.factors.columns):
            raise Unavailable(analysis, "the data has no factors (see data.factors)")
        fewest = FEWEST_MONTHS + len(self.factors.columns)
        self.require_months(analysis, fewest)
        complete = self.factors.dropna().index
        known = self if len(complete) == len(self.gross) else self.during(complete)
        if len(known.gross) < fewest:
            reason = f"{len(known.gross)} test months have every factor, fewer than {fewest}"
            raise Unavailable(analysis, reason)
        return known

    def factor_note(self) -> str:
        """The factors of `with_factors`, and its months if those are not all."""
        known, months = len(self.factors.dropna()), len(self.factors)
        note = f"The factors are {', '.join(self.factors.columns)}"
        if known < months:
            note += f", in the {known} of {months} test months that have them all"
        return f"{note}."
