"""Allena's long-short sorts (section 4.1.4)."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np

from premia.core.arrays import Floats, Ints, percentile
from premia.core.component import SameAs, register
from premia.core.errors import ConfigError
from premia.core.forecast import Forecast
from premia.core.strategy import Opportunity
from premia.strategies.sorting import SMALLEST_LEG, Legs, Sort, Sorts, bottom, group_size, top

Confidence = Literal["t_ratio", "inverse_se", "precision", "relative"]


@np.errstate(divide="ignore", invalid="ignore")
def confidence(forecast: Forecast, measure: Confidence) -> Floats:
    """How sure each premium's forecast is, by that measure; higher is surer."""
    assert forecast.error is not None
    match measure:
        case "t_ratio":  # eq. 27
            return np.abs(forecast.mean) / forecast.se
        case "inverse_se":  # Table D
            return 1 / forecast.se
        case "precision":  # Table K
            return np.abs(forecast.mean) / forecast.se**2
        case "relative":  # eq. 27 for the premium over the month's mean
            spread: Floats = np.abs(forecast.mean - forecast.mean.mean())
            return spread / np.sqrt(forecast.error.centred_variance())


@register("hl")
class HL(Sort):
    """Long the top group of forecasts, short the bottom one."""

    def legs(self, month: Opportunity, sorts: Sorts) -> Legs:
        return sorts.extremes(month, SMALLEST_LEG)


class DoubleSort(Sort):
    """Within each leg of HL, the top (or bottom) group of a second measure."""

    double: ClassVar = True
    keeps_highest: ClassVar[bool] = True

    @abstractmethod
    def measure(self, month: Opportunity) -> Floats:
        """NaN leaves an asset out."""

    def legs(self, month: Opportunity, sorts: Sorts) -> Legs:
        measure, extreme = self.measure(month), top if self.keeps_highest else bottom

        def narrowed(leg: Ints) -> Ints:
            leg = leg[~np.isnan(measure[leg])]
            return leg[extreme(percentile(measure[leg]), 1 / sorts.inner_groups(len(leg)))]

        long, short = sorts.outer_legs(month)
        return narrowed(long), narrowed(short)


@register("confident_hl")
class ConfidentHL(DoubleSort):
    """The most confident forecasts of each leg."""

    confidence: Confidence = "t_ratio"
    """How a forecast's confidence is measured."""

    @property
    def needs_error(self) -> bool:
        return True

    def measure(self, month: Opportunity) -> Floats:
        return confidence(month.forecast, self.confidence)


@register("low_confident_hl")
class LowConfidentHL(ConfidentHL):
    """The least confident forecasts of each leg."""

    keeps_highest: ClassVar = False

    confidence: Annotated[Confidence, SameAs("strategy.confident_hl.confidence")] = "t_ratio"
    """How confidence is measured; as in `confident_hl` unless set here."""


@register("low_ivol_hl")
class LowIvolHL(DoubleSort):
    """Confident-HL with idiosyncratic volatility in place of the standard error (eq. 28)."""

    def measure(self, month: Opportunity) -> Floats:
        ivol = np.nan if month.ivol is None else np.where(month.ivol > 0, month.ivol, np.nan)
        return np.abs(month.forecast.mean) / ivol


@register("low_confident_ivol_hl")
class LowConfidentIvolHL(LowIvolHL):
    """The lowest |forecast| / ivol of each leg (Table F)."""

    keeps_highest: ClassVar = False


@register("one_percent_hl")
class OnePercentHL(Sort):
    """The most extreme forecasts, as many as Confident-HL holds."""

    double: ClassVar = True

    def legs(self, month: Opportunity, sorts: Sorts) -> Legs:
        sizes = [len(leg) for leg in sorts.outer_legs(month)]
        long, short = (group_size(size, sorts.inner_groups(size)) for size in sizes)
        return _most_extreme(month.forecast, long, short)


@register("matching_hl")
class MatchingHL(ConfidentHL):
    """The plain sort whose predicted return is nearest to Confident-HL's (Table L)."""

    confidence: Annotated[Confidence, SameAs("strategy.confident_hl.confidence")] = "t_ratio"
    """How confidence is measured; as in `confident_hl` unless set here."""

    def legs(self, month: Opportunity, sorts: Sorts) -> Legs:
        long, short = super().legs(month, sorts)
        if not (len(long) and len(short)):
            return long, short
        mean = month.forecast.mean
        ordered, counts = np.sort(mean), np.arange(1, len(mean) // 2 + 1)
        spreads = (ordered[::-1] - ordered)[: len(counts)].cumsum() / counts
        count = int(counts[np.abs(spreads - (mean[long].mean() - mean[short].mean())).argmin()])
        return _most_extreme(month.forecast, count, count)


@register("t_sorted")
class TSorted(Sort):
    """A single sort on the signed t-ratio."""

    @property
    def needs_error(self) -> bool:
        return True

    def legs(self, month: Opportunity, sorts: Sorts) -> Legs:
        forecast = month.forecast
        long, short = sorts.extremes(
            month, SMALLEST_LEG, np.sign(forecast.mean) * confidence(forecast, "t_ratio")
        )
        # With a constant forecast this would be a sort on the standard error alone.
        return (long, short) if np.ptp(forecast.mean) else (long[:0], short[:0])


@register("signal_hl")
class SignalHL(Sort):
    """Long the top group of a column, short the bottom one. It does not look at the forecast."""

    signal: str | None = None
    """A column of the data or a derived signal. An asset whose value is unknown is left out."""
    ascending: bool = False
    """Buy the lowest values instead."""

    @property
    def columns(self) -> tuple[str, ...]:
        if self.signal is None:
            raise ConfigError("Name the column to sort on: strategy.signal_hl.signal=COLUMN.")
        return (self.signal,)

    def legs(self, month: Opportunity, sorts: Sorts) -> Legs:
        values = month.column(*self.columns)
        high, low = sorts.extremes(month, SMALLEST_LEG, values)
        if len(distinct := np.unique(values[~np.isnan(values)])) > 1:
            # Ties that outnumber a group, as in a dummy, would leave its leg empty.
            high = high if len(high) else np.flatnonzero(values == distinct[-1])
            low = low if len(low) else np.flatnonzero(values == distinct[0])
        return (low, high) if self.ascending else (high, low)


def _most_extreme(forecast: Forecast, long: int, short: int) -> Legs:
    u = forecast.percentile
    return top(u, long / len(u)), bottom(u, short / len(u))
