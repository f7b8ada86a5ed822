"""When models are refitted, and on which months."""

from typing import ClassVar

from pydantic import Field, PositiveInt

from premia.core.component import Component, register
from premia.core.errors import DataError
from premia.core.panel import Panel


class Split(Component):
    """A fit made at month t sees rows dated up to t - 1; the last of them are for validation."""

    group: ClassVar[str] = "split"

    train: int = Field(default=84, ge=2)
    """Months of training in the first window."""
    validation: PositiveInt = 36
    """Months after those, which choose the hyperparameters."""
    refit_every: PositiveInt = 12
    """Months between refits."""

    def training_start(self, training_end: int) -> int:
        """The first training month, given the month after the last."""
        return 0

    def forecast_months(self, panel: Panel) -> range:
        needed = self.train + self.validation
        if panel.n_months <= needed:
            span = f" ({panel.months[0]} to {panel.months[-1]})" if panel.n_months else ""
            raise DataError(
                f"{panel.summary.label or 'The data'} has too short a history: {panel.n_months} "
                f"usable months{span} in its date column, but split.train={self.train} and "
                f"split.validation={self.validation} need {needed + 1}. Lower them, or give more "
                "months."
            )
        return range(needed, panel.n_months)


@register("expanding")
class Expanding(Split):
    """Training starts at the panel's first month."""


@register("rolling")
class Rolling(Split):
    """Training always spans `train` months."""

    def training_start(self, training_end: int) -> int:
        return training_end - self.train
